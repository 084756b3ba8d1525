//! What we know about Kubernetes itself: objects, their fields, names, RBAC and patches.

pub mod admission;
pub mod certificate;
pub mod conform;
pub mod crd;
pub mod image;
pub mod image_text;
pub mod image_uses;
pub mod immutable;
pub mod names;
mod object;
pub mod patch;
pub mod pod;
pub mod privileges;
pub mod quantity;
pub mod rbac;
pub mod references;
pub mod schema;
pub mod secrets;
pub mod selector;
mod snapshot;
pub mod stored;
pub mod workload;

pub use object::{Identity, Object, flatten};
pub use snapshot::{Seen, Snapshot, Target};

/// The annotation by which Argo CD orders a sync.
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
/// The annotation that lists Argo CD's options for an object.
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// Annotations, by prefix, that ask a controller to fill in `caBundle`.
pub const CA_INJECTORS: [&str; 3] = [
    "cert-manager.io/inject-",
    "service.alpha.openshift.io/inject-cabundle",
    "service.beta.openshift.io/inject-cabundle",
];
