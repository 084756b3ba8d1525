//! What is left to do by hand after a write, because no file can make a tool do it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::gets_past;
use crate::baseline::Inventory;
use crate::config::Config;
use crate::k8s::immutable::{self, Remedy};
use crate::k8s::{Identity, Object};
use crate::layout::Folder;
use crate::render::Rendered;

/// The move from one Flux Kustomization to units, or back.
pub fn for_flux(config: &Config, before: &Inventory) -> Vec<String> {
    let root = config.output.display();
    match (config.sync.flux(), &before.units) {
        (Some(flux), None) => vec![
            format!(
                "ACTION NEEDED for {root}: it now has Flux units. If one Flux Kustomization syncs it today, take these steps \
                 in order, or Flux DELETES your resources:"
            ),
            "  1. Commit this render, and leave that Kustomization as it is. It sees no change.".into(),
            format!(
                "  2. In ONE edit of it, set `path: {}/{}` and `prune: false`. With `prune: true`, that edit deletes \
                 everything but CRDs and Namespaces.",
                flux.path,
                Folder::Flux
            ),
            "  3. Once it is Ready, set `prune: true`, `retryInterval: 1m` and `deletionPolicy: Orphan`.".into(),
            "  A new Kustomization starts with that `path` and the settings of step 3.".into(),
        ],
        (None, Some(_)) => vec![
            format!(
                "ACTION NEEDED for {root}: it no longer has Flux units, and a unit that is deleted DELETES its objects:"
            ),
            format!(
                "  In this same commit, take `/{}` off the `path` of the Flux Kustomization that syncs them. It takes \
                 every object over before it prunes the units. Do not delete a unit by hand.",
                Folder::Flux
            ),
        ],
        _ => Vec::new(),
    }
}

/// A CRD outlives its operator, and so would a conversion webhook that nothing serves. OLM turns that off too.
pub fn for_uninstall(config: &Config, old: &Rendered, new: &Rendered) -> Vec<String> {
    let staying: HashSet<Identity> = new.objects().map(Object::identity).collect();
    let ours = old.folders.iter().filter(|(folder, _)| !folder.is_users()).flat_map(|(_, objects)| objects);
    let leaves = |identity: Identity| !staying.contains(&identity);
    let orphans = ours.filter(|crd| crd.is_crd() && crd.has_conversion_webhook() && leaves(crd.identity()));
    let orphans = orphans.filter(|crd| leaves(crd.conversion_service()));
    let heading = "these CRDs stay in the cluster, and reading their objects fails once their conversion webhook is gone. \
                   After the sync, run:";
    under(config, heading, orphans.map(|crd| immutable::reset_conversion(crd.name())))
}

/// Changes that the API server refuses, which the user has accepted and the tool will not get past.
pub fn for_conflicts(config: &Config, old: &Rendered, new: &Rendered) -> Vec<String> {
    let existing: HashMap<Identity, &Object> = old.objects().map(|object| (object.identity(), object)).collect();
    let mut steps = BTreeSet::new();
    for after in new.objects() {
        let identity = after.identity();
        let Some(before) = existing.get(&identity).filter(|before| before.body != after.body) else { continue };
        let remedies = immutable::conflicts(before, after).into_iter().map(|conflict| conflict.remedy);
        steps.extend(remedies.filter(|remedy| !gets_past(&config.sync, after, *remedy)).map(|remedy| match remedy {
            Remedy::Recreate | Remedy::OwnDefaults => format!("delete {identity}, so that the sync makes it again"),
            Remedy::ResetConversion => immutable::reset_conversion(after.name()),
            Remedy::MoveData => format!("save the data of {identity}, and replace it by hand"),
        }));
        steps.extend(for_stored_version(before, after));
    }
    under(
        config,
        "the API server refuses part of this render, so after the merge the sync fails until you do this:",
        steps,
    )
}

/// The server keeps a version on its list of stored ones until someone takes it off, even with no object in it.
fn for_stored_version(before: &Object, after: &Object) -> Option<String> {
    let stored = before.storage_version().unwrap_or_default();
    let mut versions = after.spec()["versions"].items().iter();
    let is_dropped = after.is_crd() && versions.all(|version| version["name"].str() != stored);
    let name = after.name();
    is_dropped.then(|| format!("move what {name} stores out of {stored}; `olmrender diff --context NAME` prints how"))
}

fn under(config: &Config, heading: &str, steps: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<String> = steps.into_iter().map(|step| format!("  {step}")).collect();
    if !lines.is_empty() {
        lines.insert(0, format!("ACTION NEEDED for {}: {heading}", config.output.display()));
    }
    lines
}
