//! The one gate before a write: whatever the step from the directory to the new render loses or changes is said here.

mod access;
mod consent;
mod crds;
mod data;
pub mod escalation;
mod handout;
mod immutable;
mod order;
mod removals;
pub mod secrets;
mod summary;
pub mod watch;

pub use handout::Handout;

use crate::baseline::Baseline;
use crate::config::Config;
use crate::diagnostic::{Diagnostics, Place};
use crate::k8s::rbac;
use crate::layout::Folder;
use crate::render::Rendered;
use crate::resolve::Resolved;
use crate::review;

/// A write that is about to happen.
pub struct Write<'a> {
    pub config: &'a Config,
    /// What the directory holds now.
    pub old: &'a Rendered,
    pub new: &'a Rendered,
    pub operators: &'a [Resolved],
    /// The operators and objects that the user lets go.
    pub allowed_removals: &'a [String],
    /// The directory.
    pub place: Place,
}

impl<'a> Write<'a> {
    fn handout(&self) -> Handout<'a> {
        Handout { config: self.config, operators: self.operators, rendered: self.new }
    }
}

const GUARDS: &[fn(&Write, &mut Diagnostics)] = &[
    removals::replaced_installs,
    removals::objects,
    watch::guard,
    losses,
    immutable::guard,
    order::ahead_of_their_crds,
    order::leavers,
    order::left_behind,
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

/// What a review finds that users or their stored objects lose, unless it is accepted.
fn losses(write: &Write, found: &mut Diagnostics) {
    // Rights that go with an operator are meant to. Its CRDs stay in the cluster, so they still count.
    let mut old = write.old.clone();
    for name in removals::uninstalled(write) {
        old.folders.entry(Folder::operator(name)).or_default().retain(|object| object.group() != rbac::GROUP);
    }
    let mut findings = review::losses(&old, write.new, Some(write.handout().context()));
    findings.retain(|finding| !finding.accepted);
    immutable::leave_out_resets(write, &mut findings);
    access::report(write, &findings, found);
    crds::report(write, &findings, found);
}
