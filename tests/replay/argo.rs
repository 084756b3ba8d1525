//! The order of Argo CD 3.6 for one Application: `Sync`, `getSyncTasks` and `runTasks` in `sync_context.go`, the sort in
//! `sync_tasks.go`, and the comparison and retries of its controller.

use std::collections::{BTreeMap, BTreeSet};

use super::plane::{CRD, Health, Key, Plane, annotation};
use super::{Commit, Tool};
use crate::support::*;

const FIRST: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap \
    StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role \
    RoleBinding Service DaemonSet Pod ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass \
    Ingress APIService";

#[derive(Default)]
struct Wave {
    prune: Vec<Key>,
    apply: Vec<Value>,
}

#[derive(Default)]
struct Operation {
    waves: BTreeMap<i32, Wave>,
    /// Without several waves, nothing is waited for.
    has_waves: bool,
    /// What the last wave applied.
    running: Vec<Value>,
    failures: Vec<String>,
}

pub struct Argo {
    pub application: Value,
    tracked: BTreeSet<Key>,
    operation: Option<Operation>,
}

fn wave(object: &Value) -> i32 {
    annotation(object, "argocd.argoproj.io/sync-wave").parse().unwrap_or_default()
}

fn has_option(object: &Value, option: &str) -> bool {
    annotation(object, "argocd.argoproj.io/sync-options").split(',').any(|listed| listed.trim() == option)
}

fn defines(crd: &Value, key: &Key) -> bool {
    crd["kind"] == CRD && crd["spec"]["group"] == key.group && crd["spec"]["names"]["kind"] == key.kind
}

impl Argo {
    /// A comparison that fails starts no sync.
    fn compare(&self, plane: &mut Plane, targets: &[Value]) -> Result<(), String> {
        let on_server =
            annotation(&self.application, "argocd.argoproj.io/compare-options").contains("ServerSideDiff=true");
        for target in targets {
            if plane.applied.contains_key(&Key::of(target))
                && (on_server || (target["kind"] != CRD && !plane.is_current(target)))
                && let Err(refusal) = plane.dry_run(target)
                && (on_server || refusal.message.contains("not declared in schema"))
            {
                return Err(format!("the comparison fails: {}", refusal.message));
            }
        }
        Ok(())
    }

    /// `None` if all is in sync.
    fn plan(&self, plane: &mut Plane, targets: &[Value]) -> Result<Option<Operation>, String> {
        self.compare(plane, targets)?;
        let wanted = targets.iter().map(Key::of).collect();
        let extra = self.tracked.difference(&wanted).filter_map(|key| plane.applied.get(key));
        let extra = Vec::from_iter(extra.map(|live| (Key::of(live), wave(live), has_option(live, "Prune=false"))));
        if extra.iter().all(|(.., is_kept)| *is_kept) && targets.iter().all(|target| plane.is_current(target)) {
            return Ok(None);
        }
        let mut waves = BTreeMap::<i32, Wave>::new();
        let pruned_waves = Vec::from_iter(BTreeSet::from_iter(extra.iter().map(|(_, wave, _)| *wave)));
        for (key, wave, is_kept) in extra {
            let mirrored = pruned_waves[pruned_waves.len() - 1 - pruned_waves.binary_search(&wave).unwrap()];
            waves.entry(mirrored).or_default().prune.extend((!is_kept).then_some(key));
        }
        let options = items(&self.application["spec"]["syncPolicy"]["syncOptions"]);
        let skips_synced = options.contains(&json!("ApplyOutOfSyncOnly=true"));
        for target in targets {
            let key = Key::of(target);
            let may_be_unknown =
                has_option(target, "SkipDryRunOnMissingResource=true") || targets.iter().any(|crd| defines(crd, &key));
            if !may_be_unknown && !plane.knows_kind(target) {
                return Err(format!("one or more tasks are not valid: {key} is of an unknown kind"));
            }
            // A Namespace or CRD moves up to the first object that needs it.
            let needs = |other: &&Value| match key.kind.as_str() {
                "Namespace" => other["metadata"]["namespace"] == key.name,
                CRD => defines(target, &Key::of(other)),
                _ => false,
            };
            let wave = waves.entry(targets.iter().filter(needs).map(wave).fold(wave(target), i32::min)).or_default();
            if !skips_synced || !plane.is_current(target) {
                wave.apply.push(target.clone());
            }
        }
        let has_waves = waves.len() > 1;
        waves.retain(|_, wave| !wave.prune.is_empty() || !wave.apply.is_empty());
        Ok(Some(Operation { waves, has_waves, ..Operation::default() }))
    }
}

impl Operation {
    /// What it waits for. Even a wave that has failed first waits for the health of what it did apply.
    fn waits(&mut self, plane: &mut Plane) -> Vec<String> {
        let mut waits =
            Vec::from_iter(plane.leaving.iter().map(|object| format!("waiting for {} to go", Key::of(object))));
        for object in std::mem::take(&mut self.running) {
            match plane.health(&object) {
                Health::Healthy => {}
                Health::Degraded => self.failures.push(format!("{} is degraded", Key::of(&object))),
                Health::Progressing => {
                    waits.push(format!("waiting for {} to be healthy", Key::of(&object)));
                    self.running.push(object);
                }
            }
        }
        waits
    }

    fn run(&mut self, mut wave: Wave, plane: &mut Plane, tracked: &mut BTreeSet<Key>) {
        self.failures.extend(wave.prune.iter().filter_map(|key| plane.delete(key).err().map(String::from)));
        if !self.failures.is_empty() {
            return;
        }
        wave.apply.sort_by_cached_key(|object| {
            let position = FIRST.split_whitespace().position(|kind| object["kind"] == kind);
            (position.unwrap_or(usize::MAX), Key::of(object).name)
        });
        for group in wave.apply.chunk_by(|one, other| one["kind"] == other["kind"]) {
            let mut applied = Vec::new();
            for object in group {
                match apply(plane, object) {
                    Ok(()) => applied.push(object.clone()),
                    Err(refusal) => self.failures.push(refusal),
                }
            }
            plane.await_kinds(&applied);
            tracked.extend(applied.iter().map(Key::of));
            self.running.extend(applied);
        }
        if !self.has_waves || (self.waves.is_empty() && self.failures.is_empty()) {
            self.running.clear();
        }
    }
}

fn apply(plane: &mut Plane, object: &Value) -> Result<(), String> {
    let key = Key::of(object);
    let states =
        |option| plane.applied.get(&key).is_some_and(|live| has_option(live, option) || has_option(object, option));
    if states("Force=true") && states("Replace=true") && !matches!(key.kind.as_str(), CRD | "Namespace") {
        plane.delete(&key)?;
    }
    Ok(plane.apply(object)?)
}

impl Tool for Argo {
    const NAME: &str = "argocd-controller";

    fn start(_: &mut Plane) -> Self {
        let example = std::fs::read_to_string(format!("{ROOT}/examples/argocd/application.yaml")).unwrap();
        let application = documents(&example).remove(0);
        // A failed sync is planned afresh from the latest commit, without end. That takes these settings.
        assert_eq!(application["spec"]["syncPolicy"]["retry"]["limit"], -1);
        assert_eq!(application["spec"]["syncPolicy"]["retry"]["refresh"], true);
        Self { application, tracked: BTreeSet::new(), operation: None }
    }

    fn setting() -> Value {
        json!({"argocd": {}})
    }

    fn step(&mut self, plane: &mut Plane, commit: &Commit) -> Vec<String> {
        if self.operation.is_none() {
            let targets = commit.build(text(&self.application["spec"]["source"]["path"])).unwrap();
            match self.plan(plane, &targets) {
                Ok(Some(operation)) => self.operation = Some(operation),
                Ok(None) => {
                    let unwell = targets.iter().filter(|target| plane.health(target) != Health::Healthy);
                    return unwell.map(|target| format!("{} is not healthy", Key::of(target))).collect();
                }
                Err(problem) => return vec![problem],
            }
        }
        let operation = self.operation.as_mut().unwrap();
        let waits = operation.waits(plane);
        if !waits.is_empty() {
            return [waits, operation.failures.clone()].concat();
        }
        if operation.failures.is_empty()
            && let Some((number, wave)) = operation.waves.pop_first()
        {
            operation.run(wave, plane, &mut self.tracked);
            return vec![format!("wave {number} has run")];
        }
        let failures = self.operation.take().unwrap().failures;
        [vec!["the sync has ended".into()], failures].concat()
    }
}
