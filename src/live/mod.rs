//! Reads a cluster, and never changes it.

mod failure;
mod kubectl;

pub use failure::Cause;
pub use kubectl::Kubectl;
