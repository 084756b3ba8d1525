//! OLM's own objects as config. They are known by group and kind: Dapr and Knative have a Subscription too.

mod group;
mod ineffective;
mod input;
pub mod prune_guard;
mod subscription;

pub use group::{Group, join_groups};
pub use ineffective::warn as warn_of_ineffective_fields;
pub use input::Input;
pub use subscription::{namespace, operator, package, range};
