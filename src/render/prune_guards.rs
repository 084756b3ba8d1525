//! Protects CRDs and Namespaces from pruning, which would delete everything in them, and whatever else the user has
//! protected as one of OLM's objects.

use std::collections::BTreeSet;

use crate::config::{COMPARE_OPTIONS, FLUX_PRUNE, PruneGuard, Tool};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::{Object, SYNC_OPTIONS};
use crate::yaml::Node;

/// One option in an annotation that lists options.
#[derive(Clone, Copy)]
struct Guard {
    annotation: &'static str,
    option: &'static str,
    /// Whether it keeps the object from being deleted, and does not just make a sync work.
    protects: bool,
}

const GUARDS: [Guard; 5] = [
    // Client-side apply copies the object into an annotation, which a large CRD overflows.
    Guard { annotation: SYNC_OPTIONS, option: "ServerSideApply=true", protects: false },
    Guard { annotation: SYNC_OPTIONS, option: "Prune=false", protects: true },
    Guard { annotation: SYNC_OPTIONS, option: "Delete=false", protects: true },
    // Otherwise an object that is not pruned holds its app out of sync for ever.
    Guard { annotation: COMPARE_OPTIONS, option: "IgnoreExtraneous", protects: false },
    Guard { annotation: FLUX_PRUNE, option: "disabled", protects: true },
];

fn guards(object: &Object) -> &'static [Guard] {
    match object {
        _ if object.is_crd() => &GUARDS,
        _ if object.is_namespace() => &GUARDS[1..],
        _ => &[],
    }
}

impl Guard {
    /// Whether this is our option, with any value.
    fn is_about(self, option: &str) -> bool {
        self.annotation == FLUX_PRUNE || option.split('=').next() == self.option.split('=').next()
    }

    /// What the object has in the place of our option.
    fn stated(self, object: &Object) -> Option<&str> {
        object.options(self.annotation).find(|option| self.is_about(option))
    }
}

/// Sets every guard that is not `exempt`. Ours come first in each annotation.
fn set(object: &mut Object, exempt: impl Fn(Guard) -> bool) {
    let wanted: Vec<Guard> = guards(object).iter().copied().filter(|guard| !exempt(*guard)).collect();
    for ours in wanted.chunk_by(|a, b| a.annotation == b.annotation) {
        let annotation = ours[0].annotation;
        let theirs = object.options(annotation).filter(|option| !ours.iter().any(|guard| guard.is_about(option)));
        let all = ours.iter().map(|guard| guard.option).chain(theirs).collect::<Vec<_>>().join(",");
        object.annotate(annotation, &all);
    }
}

/// For what a bundle ships or we generate: the guards win over whatever is there.
pub fn guard(object: &mut Object) {
    set(object, |_| false);
}

/// For an object of the user's: an option that they have named stays as they have it.
pub fn guard_input(object: &mut Object, found: &mut Diagnostics) {
    let stated = object.clone();
    for guard in guards(&stated).iter().filter(|guard| guard.protects) {
        if let Some(option) = guard.stated(&stated).filter(|option| *option != guard.option) {
            warn(&stated, guard.annotation, option, stated.at(&stated.annotations()[guard.annotation]), found);
        }
    }
    set(object, |guard| guard.stated(&stated).is_some_and(|option| option != guard.option));
}

/// Gives an object the guards of what it was made from. An option that it names stays as it is.
pub fn inherit(object: &mut Object, inherited: &BTreeSet<PruneGuard>) {
    if !guards(object).is_empty() {
        return;
    }
    for PruneGuard { annotation, option } in inherited.iter().copied() {
        if (Guard { annotation, option, protects: true }).stated(object).is_none() {
            let all = object.options(annotation).chain([option]).collect::<Vec<_>>().join(",");
            object.annotate(annotation, &all);
        }
    }
}

/// Puts back what `patch` took from `before` in passing. Only naming an option turns it off.
pub fn outlive_patch(before: &Object, after: &mut Object, patch: &Node, place: &Place, found: &mut Diagnostics) {
    let patched = after.clone();
    let names = |annotation: &str| {
        let removes =
            |step: &Node| step["op"].str() == "remove" && step["path"].str().ends_with(&annotation.replace('/', "~1"));
        patch["metadata"]["annotations"].get(annotation).is_some() || patch.items().iter().any(removes)
    };
    let is_removed = |annotation: &str| names(annotation) && patched.annotations().get(annotation).is_none();
    for guard in guards(&patched).iter().filter(|guard| guard.protects && guard.stated(before) == Some(guard.option)) {
        match guard.stated(&patched) {
            Some(option) if option != guard.option => warn(&patched, guard.annotation, option, place.clone(), found),
            None if guard.annotation == FLUX_PRUNE && is_removed(FLUX_PRUNE) => {
                warn(&patched, FLUX_PRUNE, "null", place.clone(), found);
            }
            None if is_removed(guard.annotation) => {
                let message =
                    format!("this patch removes {SYNC_OPTIONS} from {}, and it is put back", patched.identity());
                found.add(Id::PruneGuard, place.clone(), message, "to turn a guard off, name it, as in `Prune=true`");
            }
            _ => {}
        }
    }
    let was_off = |guard: Guard| !guards(before).is_empty() && guard.stated(before).is_none();
    set(after, |guard| match guard.stated(&patched) {
        Some(option) => option != guard.option,
        None => was_off(guard) || (guard.annotation == FLUX_PRUNE && is_removed(FLUX_PRUNE)),
    });
}

fn warn(object: &Object, annotation: &str, option: &str, place: Place, found: &mut Diagnostics) {
    let message = format!(
        "`{annotation}: {option}` turns off a prune guard of {}, so a sync can delete it with everything in it",
        object.identity()
    );
    found.add(Id::PruneGuard, place, message, "remove that, or `ignore` prune-guard if you mean it");
}

/// Whether neither Argo CD nor Flux will prune it.
pub fn is_guarded(object: &Object) -> bool {
    let mut protecting = GUARDS.iter().filter(|guard| guard.protects);
    protecting.all(|guard| guard.stated(object) == Some(guard.option))
}

/// Where the config states its tool, the guard of that tool is enough.
pub fn is_pruned(object: &Object, tool: &Tool) -> bool {
    match tool {
        Tool::ArgoCd => !is_kept_by_argo_cd(object),
        Tool::Flux(_) => !is_kept_by_flux(object),
        Tool::Unstated => !(is_kept_by_argo_cd(object) && is_kept_by_flux(object)),
    }
}

pub fn is_kept_by_flux(object: &Object) -> bool {
    object.options(FLUX_PRUNE).any(|option| option == "disabled")
}

fn is_kept_by_argo_cd(object: &Object) -> bool {
    object.options(SYNC_OPTIONS).any(|option| option == "Prune=false")
}
