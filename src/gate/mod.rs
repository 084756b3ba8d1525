//! The one gate before a write: whatever the step from the directory to the new render loses or changes is said here.

mod immutable;
mod consent;
pub mod escalation;
mod handout;
mod losses;
mod order;
mod removals;
pub mod secrets;
mod summary;
pub mod watch;

pub use handout::Handout;

use crate::baseline::Baseline;
use crate::config::Config;
use crate::diagnostic::{Diagnostics, Place};
use crate::render::Rendered;
use crate::resolve::Resolved;

/// A write that is about to happen.
pub struct Write<'a> {
    pub config: &'a Config,
    /// What the directory holds now.
    pub old: &'a Rendered,
    pub new: &'a Rendered,
    pub operators: &'a [Resolved],
    /// The operators whose folders the user lets go.
    pub allowed_removals: &'a [String],
    /// The directory.
    pub place: Place,
}

const GUARDS: &[fn(&Write, &mut Diagnostics)] = &[
    removals::replaced_installs,
    removals::objects,
    watch::guard,
    losses::guard,
    immutable::guard,
    order::ahead_of_their_crds,
    order::leavers,
    order::renamed_units,
];

/// Reports what the write would lose, and returns a line for each change that was asked for.
pub fn check(write: &Write, found: &mut Diagnostics) -> Vec<String> {
    let baseline = Baseline::between(&write.old.inventory, &write.new.inventory);
    removals::operators(write, &baseline, found);
    order::moved_between_units(write, found);
    let write = Write { old: &write.old.renamed(&baseline), place: write.place.clone(), ..*write };
    for guard in GUARDS {
        guard(&write, found);
    }
    let renamed = baseline.renames().map(|(old, new)| format!("{old} is renamed to {new}"));
    renamed.chain(summary::summary(&write)).collect()
}
