//! One Flux Kustomization for each part of a render. Flux applies nothing of a Kustomization in which one object fails.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::needs::Needs;
use super::part::Part;
use crate::config::{Config, Flux};
use crate::k8s::{Identity, Object, names};
use crate::layout::{self, Folder};
use crate::render::Rendered;
use crate::resolve::Resolved;
use crate::yaml::{Node, map};

pub struct Unit {
    /// The name of its folder.
    pub name: String,
    /// Flux's object.
    pub kustomization: Object,
    /// What it applies: each object's folder, and its position there.
    pub members: Vec<(Folder, usize)>,
}

pub fn plan(config: &Config, flux: &Flux, operators: &[Resolved], needs: &Needs, rendered: &Rendered) -> Vec<Unit> {
    let mut parts: BTreeMap<Part, Vec<(Folder, usize)>> = BTreeMap::new();
    for (folder, objects) in &rendered.folders {
        for (position, object) in objects.iter().enumerate() {
            parts.entry(Part::of(folder, object, config.platform)).or_default().push((folder.clone(), position));
        }
    }
    let mut waits = waits(operators, &needs.without_cycles(), rendered);
    let unit = |(part, members): (&Part, &Vec<(Folder, usize)>)| {
        let mut after = waits.remove(part).unwrap_or_default();
        match part {
            Part::Base => {}
            Part::Extras(folder) if parts.contains_key(&Part::Main(folder.clone())) => {
                after.insert(Part::Main(folder.clone()));
            }
            _ => _ = after.insert(Part::Base),
        }
        after.retain(|other| parts.contains_key(other));
        let kustomization = Object::new(kustomization(&config.name, flux, part, &after), &config.place);
        Unit { name: part.to_string(), kustomization, members: members.clone() }
    };
    parts.iter().map(unit).collect()
}

/// The operators that each part waits for.
fn waits(operators: &[Resolved], needs: &Needs, rendered: &Rendered) -> HashMap<Part, BTreeSet<Part>> {
    let main = |position: usize| Part::Main(Folder::operator(&operators[position].operator.name));
    let mut waits: HashMap<Part, BTreeSet<Part>> = HashMap::default();
    for (position, resolved) in operators.iter().enumerate() {
        waits.insert(main(position), needs.of(position).map(main).collect());
        for group in served_groups(resolved, rendered) {
            waits.entry(Part::Group(group.into())).or_default().insert(main(position));
        }
    }
    waits
}

/// A CRD, an APIService and an entry of `access.apis` all have the API's group after the first dot of their name.
fn served_groups<'a>(resolved: &'a Resolved, rendered: &'a Rendered) -> impl Iterator<Item = &'a str> {
    let defines = |made: &&Identity| made.kind == "CustomResourceDefinition" || made.kind == "APIService";
    let made = rendered.made_by.get(&resolved.operator.name).into_iter().flatten().filter(defines);
    let at_run_time = resolved.operator.settings.access.apis.iter().map(|api| api.as_str());
    let owned = resolved.bundle.offer.apis.iter().map(|api| api.group.as_str());
    let named = made.map(|made| made.name.as_str()).chain(at_run_time);
    named.filter_map(|name| Some(name.split_once('.')?.1)).chain(owned)
}

/// Flux puts the name into a label of each object.
pub fn name(set: &str, part: &Part) -> String {
    names::fit(&format!("{set}-{part}"), names::MAX_LABEL)
}

fn kustomization(set: &str, flux: &Flux, part: &Part, after: &BTreeSet<Part>) -> Node {
    let mut spec = map! {
        "interval" => "10m",
        "path" => format!("{}/{}", flux.path, layout::unit_folder(&part.to_string())),
        "prune" => true,
        "retryInterval" => "1m",
        "sourceRef" => &flux.source,
        "timeout" => "5m",
    };
    if matches!(part, Part::Main(_)) {
        spec.set("wait", true);
    }
    spec.overlay(&flux.spec);
    let ours = after.iter().map(|other| map! { "name" => name(set, other) });
    spec.set("dependsOn", Node::list(ours.chain(flux.spec["dependsOn"].items().iter().cloned())));
    spec.remove_if_empty("dependsOn");
    map! {
        "apiVersion" => "kustomize.toolkit.fluxcd.io/v1",
        "kind" => "Kustomization",
        "metadata" => map! { "name" => name(set, part), "namespace" => &flux.namespace },
        "spec" => spec,
    }
}
