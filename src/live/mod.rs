//! Reads a cluster, and never changes it.

mod drift;
mod failure;
mod gaps;
mod health;
mod kubectl;
mod reader;
pub mod status;
mod survey;
pub mod upgrade;

pub use failure::Cause;
pub use kubectl::Kubectl;
