//! One cluster or a fleet, from config to gated files. Every command that reads a config goes this way.

mod claims;
mod cluster;
mod directory;
mod fleet;
mod flux_path;
mod inputs;
mod mode;
mod owner;
mod stream;

pub use cluster::{Built, Cluster, Selection, lock_at, name_for, pulls};
pub use directory::{Comparison, refuse_inside_render};
pub use fleet::{Fleet, lock_options};
pub use inputs::{Inputs, Network, OneBundle, Permits};
pub use mode::{Mode, Origin};
