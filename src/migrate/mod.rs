//! Takes running operators over from OLM, and gives them back.
//!
//! Everything here is a plain function of a [`Live`] snapshot and of rendered objects, except for [`cluster`], which
//! reads a cluster and runs a [`Plan`] on it.

pub mod agreement;
mod certificate;
mod changes;
pub mod cluster;
mod counterparts;
pub mod effects;
mod fields;
mod handover;
mod index;
mod leaving;
mod live;
mod marks;
pub mod overwrites;
mod plan;
pub mod readiness;
mod running;
mod secrets;
pub mod starter;

pub use counterparts::Counterparts;
pub use handover::Handover;
pub use leaving::Leaving;
pub use live::{Live, SubscriptionName};
pub use plan::{Action, Plan, rollback, takeover};
pub use running::Running;

/// The API group of OLM v0.
const OLM: &str = "operators.coreos.com";

/// Keeps a deleted CSV in being until OLM can do no more harm on its account.
const FINALIZER: &str = "olmrender.dev/migrate";
