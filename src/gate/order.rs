//! Steps from one directory to the next that no tool can take in one sync, though each end is sound.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Write, removals};
use crate::config::Tool;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::k8s::crd::{Definitions, Fault, Problem};
use crate::k8s::{Identity, Object, rbac};
use crate::layout::Folder;
use crate::render::{self, Rendered};
use crate::review;
use crate::sync::{self, Part, is_custom, wave_of};

/// Argo CD compares an object that exists with the cluster's schema before it applies any CRD.
pub fn ahead_of_their_crds(Write { config, old, new, .. }: &Write, found: &mut Diagnostics) {
    if config.sync.flux().is_some() {
        return;
    }
    let existing: HashMap<Identity, &Object> =
        old.in_folder(&Folder::Resources).iter().map(|object| (object.identity(), object)).collect();
    let before = Definitions::new(old.objects());
    let after = Definitions::new(new.objects());
    let is_edited = |object: &&Object| existing.get(&object.identity()).is_some_and(|was| was.body != object.body);
    for object in new.in_folder(&Folder::Resources).iter().filter(is_edited) {
        let is_unknown = |fault: &Fault| matches!(fault.problem, Problem::UnknownField | Problem::UnservedVersion);
        let mut unknown: Vec<Fault> = before.faults(object).into_iter().flatten().filter(is_unknown).collect();
        if unknown.is_empty() {
            continue;
        }
        let lasting: HashSet<String> =
            after.faults(object).into_iter().flatten().filter(is_unknown).map(|fault| fault.path).collect();
        unknown.retain(|fault| !lasting.contains(&fault.path));
        let Some(first) = unknown.first() else { continue };
        let name = |fault: &Fault| match fault.problem {
            Problem::UnservedVersion => format!("the version {}", object.version()),
            _ => fault.path.clone(),
        };
        let message = format!(
            "{} gains {} in the same render as its CRD does, and Argo CD would then start no sync",
            object.identity(),
            listed(unknown.iter().map(name))
        );
        let help =
            "sync the upgrade first, and change the object in the next commit; Flux and kubectl need no such step";
        found.add(Id::SyncOrder, object.place.at(first.pos), message, help);
    }
}

pub fn renamed_units(Write { old, new, place, .. }: &Write, found: &mut Diagnostics) {
    let Some((before, after)) = old.inventory.units.as_ref().zip(new.inventory.units.as_ref()) else { return };
    if before != after {
        let message = format!(
            "the Flux units {before} would be replaced by {after}, and a unit that is pruned deletes its objects, yours too"
        );
        let steps = [
            "  1. Undo this change. In one commit, remove `sync.flux` and restore the `path` of your Flux Kustomization.",
            "  2. Once that has synced, make this change, and move to units again.",
        ];
        found.push(Id::SyncOrder.at(place.clone(), message, "go back to one Kustomization first:").with_lines(steps));
    }
}

/// The unit that an object leaves can prune it before the one that it joins has taken it over, unless that is
/// `base`, for which all others wait. This must see each operator under its old name.
pub fn moved_between_units(Write { config, old, new, place, .. }: &Write, found: &mut Diagnostics) {
    if old.inventory.units.is_none() || old.inventory.units != new.inventory.units {
        return;
    }
    let parts = |rendered: &Rendered, is_at_risk: fn(&Object) -> bool| -> BTreeMap<Identity, Part> {
        let at_risk = rendered.placed().filter(|(_, object)| is_at_risk(object));
        at_risk.map(|(folder, object)| (object.identity(), Part::of(folder, object, config.platform))).collect()
    };
    let after = parts(new, keeps_state);
    for (identity, from) in parts(old, |object| keeps_state(object) && !render::is_kept_by_flux(object)) {
        let Some(to) = after.get(&identity).filter(|to| ![&from, &Part::Base].contains(to)) else { continue };
        let [from, to] = [&from, to].map(|part| sync::unit_name(&config.name, part));
        let message =
            format!("{identity} moves from the Flux unit {from} to {to}, and the first can delete it on the way");
        let help = "first give it the annotation `kustomize.toolkit.fluxcd.io/prune: disabled`, and sync that";
        found.add(Id::SyncOrder, place.clone(), message, help);
    }
}

fn keeps_state(object: &Object) -> bool {
    !render::is_generated(object) && review::holds_data(object)
}

/// Operators that leave together with their custom resources, whose finalizers nobody would then take off.
pub fn leavers(write: &Write, found: &mut Diagnostics) {
    let Write { config, old, new, place, .. } = write;
    let leavers = removals::uninstalled(write);
    if leavers.is_empty() {
        return;
    }
    let staying: HashSet<Identity> = new.objects().map(Object::identity).collect();
    let mut deleted: HashMap<(&str, Option<&str>), Vec<&Object>> = HashMap::default();
    for object in old.in_folder(&Folder::Resources) {
        if is_custom(object) && render::is_pruned(object, &config.sync) && !staying.contains(&object.identity()) {
            for namespace in [Some(object.namespace()), None] {
                deleted.entry((object.group(), namespace)).or_default().push(object);
            }
        }
    }
    let definers: HashMap<(&str, &str), &Folder> = old
        .placed()
        .filter(|(_, object)| object.is_crd())
        .map(|(folder, crd)| ((crd.spec()["group"].str(), crd.spec()["names"]["kind"].str()), folder))
        .collect();
    for name in leavers {
        let folder = Folder::operator(name);
        let own = old.in_folder(&folder);
        let watched = old.inventory.operator(name).and_then(|record| record.watch.namespaces(&record.namespace));
        let namespaces = watched.map_or(vec![None], |names| names.into_iter().chain([""]).map(Some).collect());
        let last_wave = own.iter().filter(|object| !is_custom(object)).map(wave_of).max().unwrap_or(0);
        let goes_first = |object: &Object| matches!(config.sync, Tool::ArgoCd) && wave_of(object) > last_wave;
        let mut stranded: Vec<Identity> = Vec::new();
        for (group, tie) in groups_of(own) {
            let is_its = |object: &Object| match definers.get(&(group, object.kind())) {
                Some(Folder::Shared) => true,
                Some(definer) => **definer == folder,
                None => tie == Tie::Serves,
            };
            let objects = namespaces.iter().filter_map(|namespace| deleted.get(&(group, *namespace))).flatten();
            stranded
                .extend(objects.filter(|object| is_its(object) && !goes_first(object)).map(|object| object.identity()));
        }
        if !stranded.is_empty() {
            let message = format!(
                "{name} leaves together with {}; if it goes first, their finalizers stay for ever",
                listed(stranded)
            );
            let help = "remove the resources and sync first, and remove the operator in the next commit";
            found.add(Id::SyncOrder, place.clone(), message, help);
        }
    }
}

/// Resources that stay while the operator that served them goes. They may be meant to, so this only warns.
pub fn left_behind(write: &Write, found: &mut Diagnostics) {
    fn defined(crd: &Object) -> Option<(&str, &str)> {
        crd.is_crd().then(|| (crd.spec()["group"].str(), crd.spec()["names"]["kind"].str()))
    }
    let Write { old, new, place, .. } = write;
    let still_served: HashSet<_> = new.objects().filter_map(defined).collect();
    let mut servers = HashMap::default();
    for name in removals::uninstalled(write) {
        let kinds = old.in_folder(&Folder::operator(name)).iter().filter_map(defined);
        servers.extend(kinds.filter(|kind| !still_served.contains(kind)).map(|kind| (kind, name)));
    }
    let mut staying: BTreeMap<&str, Vec<Identity>> = BTreeMap::new();
    for object in new.in_folder(&Folder::Resources) {
        if let Some(name) = servers.get(&(object.group(), object.kind())) {
            staying.entry(name).or_default().push(object.identity());
        }
    }
    for (name, objects) in staying {
        let message = format!("{name} leaves, and nothing will look after {}", listed(objects));
        let help =
            "to be rid of them, remove them and sync first: only the running operator takes their finalizers off";
        found.push(Id::SyncOrder.at(place.clone(), message, help).only_warning());
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Tie {
    /// Its roles name the group. With a CRD that is shared, nothing else in its folder does.
    Uses,
    Serves,
}

/// The API groups that an operator's folder speaks of.
fn groups_of(objects: &[Object]) -> BTreeMap<&str, Tie> {
    let mut groups = BTreeMap::new();
    for object in objects {
        let defined = (object.is_crd() || object.kind() == "APIService").then(|| object.spec()["group"].str());
        let granted = object.body["rules"].items().iter().flat_map(|rule| rule["apiGroups"].strings());
        // The roles for users are all that shows an API which the operator installs at run time.
        let tie = if defined.is_some() || rbac::is_aggregated(object) { Tie::Serves } else { Tie::Uses };
        for group in granted.chain(defined) {
            groups.entry(group).and_modify(|known| *known = tie.max(*known)).or_insert(tie);
        }
    }
    groups
}
