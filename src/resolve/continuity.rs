//! The last word on versions: no operator leaves the bundle that the directory holds, except along an edge or on request.
//!
//! Choosing follows the lock. This compares with the directory, and so catches a lock that was lost, edited or merged.

use super::context::Context;
use super::directory::DirectoryRole;
use super::load::Loaded;
use super::options::Reach;
use super::way;
use crate::baseline::Installed;
use crate::bundle::Description;
use crate::config::Operator;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::image;
use crate::lock::Entry;

/// Checks the step from the directory to this bundle, and notes in its entry a step that a later run could not check.
pub fn check(context: &Context, loaded: &mut Loaded, found: &mut Diagnostics) {
    let Loaded { operator, bundle, entry: Some(entry), has_moved } = loaded else { return };
    let baseline = &context.baseline;
    let previous = baseline.previous(Some(&operator.name), &entry.namespace, entry.package());
    let before = entry.reference().map_or(previous.entry, |reference| baseline.of_reference(operator, reference));
    let unmoved = before.filter(|before| before.bundle.name == entry.bundle.name);
    let earlier =
        before.map(|before| &before.bundle.name).or(previous.installed.map(|(_, installed)| &installed.bundle));
    *has_moved = earlier.is_some_and(|earlier| *earlier != entry.bundle.name);
    entry.moved_from = unmoved.and_then(|before| before.moved_from.clone());
    let Some((_, installed)) = previous.installed else {
        if context.options.force && unmoved.is_none() {
            entry.moved_from = before.map(|before| before.moved_from.as_ref().unwrap_or(&before.bundle.name).clone());
        }
        return;
    };
    if installed.bundle == entry.bundle.name {
        if before.is_none() {
            warn_of_recovery(context, operator, installed, found);
        }
        return;
    }
    let step = Step { context, operator, installed, from: installed.describe(entry.package()) };
    let claims_edge =
        bundle.csv.edges.lead_from(bundle.offer.version.as_ref(), &installed.bundle, installed.semver().as_ref());
    match before {
        _ if context.options.force => {}
        Some(before) if before.bundle.name == installed.bundle || (unmoved.is_some() && claims_edge) => {}
        Some(before) => {
            let is_sound = found.strictly(|found| {
                step.check_locked(before, found);
                Some(())
            });
            if is_sound.is_some() && unmoved.is_none() && !claims_edge {
                step.check_second_move(before, entry, found);
            }
        }
        None => {
            step.check_unlocked(entry, found);
            if context.options.update().is_some() {
                warn_of_recovery(context, operator, installed, found);
            }
        }
    }
    let is_asked = unmoved.is_none() || context.options.force;
    if is_asked
        && context.directory.role == DirectoryRole::Bystander
        && !claims_edge
        && !step.is_edge(entry).unwrap_or(false)
    {
        entry.moved_from = Some(installed.bundle.clone());
    }
}

fn warn_of_recovery(context: &Context, operator: &Operator, installed: &Installed, found: &mut Diagnostics) {
    let message = format!(
        "{} has no entry for {}, so it starts from {}, which the output directory holds",
        context.config.lock.display(),
        operator.name,
        installed.bundle
    );
    let help = "if the lock was lost or renamed, restore it, since only the lock holds the content's digest";
    found.add(Id::RecoveredVersion, operator.place.clone(), message, help);
}

/// A step away from the bundle that the directory holds.
struct Step<'a> {
    context: &'a Context<'a>,
    operator: &'a Operator,
    installed: &'a Installed,
    from: Description,
}

impl Step<'_> {
    /// The lock was not at the directory's bundle when this run began.
    fn check_locked(&self, locked: &Entry, found: &mut Diagnostics) {
        if locked.moved_from.as_ref() == Some(&self.installed.bundle) {
            return;
        }
        let name = &self.operator.name;
        let held = &self.installed.bundle;
        let lock = self.context.config.lock.display();
        let to = &locked.bundle.name;
        let is_forward = locked.bundle.offer.version > self.from.offer.version;
        let place = Place::file(&lock);
        match self.is_edge(locked) {
            Ok(true) => {}
            Err(error) if is_forward => {
                let message = format!(
                    "{name} moves from {held} to {to}, and the edge between them was not checked: {}",
                    error.message
                );
                let help = format!("{}; or take the step unchecked with this flag:", error.help);
                found.push(Id::UncheckedMove.at(place, message, help).with_lines(["  --force"]));
            }
            _ => {
                let step = if is_forward { "no single upgrade edge leads there" } else { "that is no upgrade" };
                let message = format!("the output directory holds {held} for {name}, but {lock} has {to}, and {step}");
                let help = "restore the lock or the directory from git, so that they agree; or jump with --force";
                found.add(Id::NoUpgradeEdge, place, message, help);
            }
        }
    }

    /// The lock was ahead of the directory, and this run moves it again, as an edit of the config can.
    fn check_second_move(&self, locked: &Entry, to: &Entry, found: &mut Diagnostics) {
        if self.context.options.reaches(Reach::Latest) || to.listing().is_none() || self.is_edge(to) == Ok(true) {
            return;
        }
        let message = format!(
            "the output directory still holds {} for {}, so a move on to {} would pass over {}",
            self.installed.bundle, self.operator.name, to.bundle.name, locked.bundle.name
        );
        let help = "render and sync that version first, or jump with --force";
        found.add(Id::NoUpgradeEdge, self.operator.place.clone(), message, help);
    }

    /// The lock had no entry. A catalog's choice started from the directory; a tag may have moved anywhere.
    fn check_unlocked(&self, entry: &Entry, found: &mut Diagnostics) {
        let had_other_source = !self.context.old.at(&self.installed.namespace, entry.package()).is_empty();
        let Some(reference) = entry.reference().filter(|_| !had_other_source) else { return };
        if names_its_version(reference, entry) || self.context.options.updates(&self.operator.name, entry.package()) {
            return;
        }
        let message = format!(
            "the output directory holds {}, the lock has no entry for it, and {reference} is now {}",
            self.installed.bundle, entry.bundle.name
        );
        let help = "restore the lock from git, or take the new bundle with `olmrender update`";
        found.add(Id::NoUpgradeEdge, self.operator.source_place().clone(), message, help);
    }

    /// Where the directory may have missed several moves that were each asked for, a path of edges will do.
    fn is_edge(&self, to: &Entry) -> Result<bool> {
        let may_lag = self.context.directory.role == DirectoryRole::Other || self.installed.may_lag();
        if to.listing().is_none() {
            let is_forward = to.bundle.offer.version > self.from.offer.version;
            return Ok(
                to.reference().is_some_and(|reference| names_its_version(reference, to)) || (may_lag && is_forward)
            );
        }
        let policy = self.operator.request().map(|request| request.policy).unwrap_or_default();
        let route = way::route(self.context, self.operator, policy, &self.from, to)?;
        Ok(route.is_some_and(|route| may_lag || route.len() == 1))
    }
}

/// Whether the config itself says which version it wants, by a digest or by a tag.
fn names_its_version(reference: &str, entry: &Entry) -> bool {
    let tag = reference[image::repository(reference).len()..].trim_start_matches([':', 'v']);
    image::digest(reference).is_some() || tag == entry.bundle.version
}
