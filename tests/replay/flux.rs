//! The order of kustomize-controller: `reconcile`, `checkDependencies` and `finalize` in its controller, and
//! `ApplyAllStaged` and `DeleteAll` in fluxcd/pkg. The Kustomizations are stored under Flux's own CRD.

use std::collections::{BTreeMap, BTreeSet};

use super::plane::{CRD, Health, Key, Plane, annotation};
use super::{Commit, Tool};
use crate::support::*;

const API: &str = "kustomize.toolkit.fluxcd.io/v1";
const OWNER: &str = "kustomize.toolkit.fluxcd.io/name";
const FIRST: &str = "CustomResourceDefinition Namespace ClusterRole ClusterRoleBinding ResourceQuota ServiceAccount Role \
    RoleBinding ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget";

#[derive(Default)]
struct Unit {
    spec: Value,
    inventory: BTreeSet<Key>,
    /// The revision that was applied with this spec.
    applied: Option<u32>,
    ready: Option<u32>,
}

#[derive(Default)]
pub struct Flux {
    units: BTreeMap<String, Unit>,
}

impl Flux {
    /// Sets the user's one Kustomization, which is the example's with these changes to its `spec`.
    pub fn point(plane: &mut Plane, changes: &Value) {
        let example = std::fs::read_to_string(format!("{ROOT}/examples/flux/operators.yaml")).unwrap();
        let root = merged(documents(&example).remove(0), json!({"spec": changes}));
        plane.apply(&root).map_err(String::from).unwrap();
    }

    /// The objects that a Kustomization applies.
    fn build(name: &str, spec: &Value, commit: &Commit) -> Result<Vec<Value>, String> {
        let labels = json!({OWNER: name, "kustomize.toolkit.fluxcd.io/namespace": "flux-system"});
        let objects = commit.build(text(&spec["path"]))?.into_iter();
        Ok(objects.map(|object| merged(object, json!({"metadata": {"labels": labels}}))).collect())
    }

    fn reconcile(&mut self, name: &str, plane: &mut Plane, commit: &Commit) -> Result<(), String> {
        let revision = Some(commit.revision);
        if self.units[name].ready == revision {
            return Ok(());
        }
        for dependency in items(&self.units[name].spec["dependsOn"]).iter().map(|entry| text(&entry["name"])) {
            if self.units.get(dependency).is_none_or(|other| other.ready != revision) {
                return Err(format!("the dependency {dependency} is not ready"));
            }
        }
        let unit = self.units.get_mut(name).unwrap();
        let mut objects = Self::build(name, &unit.spec, commit)?;
        if unit.applied != revision {
            objects.sort_by_cached_key(|object| (stage(object), order(&Key::of(object))));
            for objects in objects.chunk_by(|one, other| stage(one) == stage(other)) {
                apply_stage(plane, objects)?;
            }
            let inventory = objects.iter().map(Key::of).collect();
            if unit.spec["prune"] == true {
                prune(plane, name, unit.inventory.difference(&inventory))?;
            }
            (unit.inventory, unit.applied) = (inventory, revision);
        }
        if unit.spec["wait"] == true
            && let Some(object) = objects.iter().find(|object| plane.health(object) != Health::Healthy)
        {
            return Err(format!("{} is not healthy", Key::of(object)));
        }
        unit.ready = revision;
        Ok(())
    }
}

impl Tool for Flux {
    const NAME: &str = "kustomize-controller";

    fn install(plane: &mut Plane) {
        let install = plane.cluster.home.shell("flux install --export --components=kustomize-controller").ok();
        let mut objects = documents(&install.stdout);
        objects.retain(|object| object["kind"] == CRD || object["kind"] == "Namespace");
        plane.cluster.put(&objects);
        plane.await_kinds(&objects);
    }

    fn start(plane: &mut Plane) -> Self {
        Self::point(plane, &json!({}));
        Self::default()
    }

    fn setting() -> Value {
        json!({"flux": {"source": {"kind": "GitRepository", "name": "flux-system"}, "path": "rendered"}})
    }

    fn step(&mut self, plane: &mut Plane, commit: &Commit) -> Vec<String> {
        let specs = |plane: &Plane| -> BTreeMap<String, Value> {
            let stored = plane.applied.values().filter(|object| object["apiVersion"] == API);
            stored.map(|object| (Key::of(object).name, object["spec"].clone())).collect()
        };
        let stored = specs(plane);
        let mut problems = Vec::new();
        self.units.retain(|name, unit| {
            if stored.contains_key(name) || unit.spec["prune"] != true || unit.spec["deletionPolicy"] == "Orphan" {
                return stored.contains_key(name);
            }
            prune(plane, name, &unit.inventory).map_err(|problem| problems.push(format!("{name}: {problem}"))).is_err()
        });
        for (name, spec) in &stored {
            let unit = self.units.entry(name.clone()).or_default();
            if unit.spec != *spec {
                (unit.spec, unit.applied, unit.ready) = (spec.clone(), None, None);
            }
        }
        // Each sees a new revision at once, so a unit can run before the user's Kustomization has updated it.
        for name in stored.keys().rev() {
            problems.extend(self.reconcile(name, plane, commit).err().map(|problem| format!("{name}: {problem}")));
        }
        if specs(plane) != stored {
            problems.push("the Kustomizations have changed".into());
        }
        problems
    }
}

fn stage(object: &Value) -> u8 {
    match text(&object["kind"]) {
        CRD | "Namespace" | "ClusterRole" => 0,
        kind if kind.ends_with("Class") => 1,
        _ => 2,
    }
}

fn order(key: &Key) -> (bool, usize, Key) {
    let position = FIRST.split_whitespace().position(|kind| kind == key.kind);
    (key.kind.ends_with("WebhookConfiguration"), position.unwrap_or(usize::MAX), key.clone())
}

/// All are tried on the server, changed or not, before any is applied.
fn apply_stage(plane: &mut Plane, objects: &[Value]) -> Result<(), String> {
    let is_forced = |object: &Value| annotation(object, "kustomize.toolkit.fluxcd.io/force") == "enabled";
    for object in objects {
        let Err(refusal) = plane.dry_run(object) else { continue };
        let key = Key::of(object);
        let may_recreate = plane.applied.get(&key).is_some_and(|live| is_forced(live) || is_forced(object));
        if !may_recreate || !matches!(refusal.status, 409 | 422) {
            return Err(format!("the dry run fails: {}", refusal.message));
        }
        plane.delete(&key)?;
        plane.dry_run(object)?;
    }
    for object in objects {
        if !plane.is_current(object) {
            plane.apply(object)?;
        }
    }
    plane.await_kinds(objects);
    Ok(())
}

fn prune<'a>(plane: &mut Plane, owner: &str, stale: impl IntoIterator<Item = &'a Key>) -> Result<(), String> {
    let is_prunable = |live: &Value| {
        live["metadata"]["labels"][OWNER] == owner
            && annotation(live, "kustomize.toolkit.fluxcd.io/prune") != "disabled"
    };
    let mut stale = Vec::from_iter(stale.into_iter().filter(|key| plane.applied.get(key).is_some_and(is_prunable)));
    stale.sort_by_cached_key(|key| order(key));
    let refusals = Vec::from_iter(stale.iter().rev().filter_map(|key| plane.delete(key).err().map(String::from)));
    if refusals.is_empty() { Ok(()) } else { Err(refusals.join("; ")) }
}
