//! Takes running operators over from OLM, and gives them back.
//!
//! Everything here is a plain function of a [`Live`] snapshot and of rendered objects, except for [`cluster`], which
//! reads a cluster and runs a [`Plan`] on it.

pub mod agreement;
mod certificate;
mod changes;
pub mod cluster;
pub mod effects;
mod fields;
mod handover;
mod live;
mod marks;
pub mod overwrites;
mod plan;
pub mod readiness;
mod running;
mod secrets;
pub mod starter;

pub use handover::{Handover, rendered_for};
pub use live::{Live, SubscriptionName};
pub use plan::{Action, Plan, rollback, takeover};
pub use running::Running;

/// The API group of OLM v0.
const OLM: &str = "operators.coreos.com";

/// Keeps a deleted CSV in being until OLM can do no more harm on its account.
const FINALIZER: &str = "olmrender.dev/migrate";
