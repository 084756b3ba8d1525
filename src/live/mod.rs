//! Reads a cluster, and never changes it.

mod kubectl;

pub use kubectl::Kubectl;
