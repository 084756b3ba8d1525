//! One migration, as a user would run it, under a watchman.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::stand_in::StandIn;
use super::watchman::Watchman;
use super::{Export, OLM_V1, RBAC, name, namespace, path};
use crate::support::cluster::Cluster;
use crate::support::{BINARY, Project, Run, Value, documents, fixture, items, json, merged, stream, text};

pub const ROLLBACK: &str = "migrate rollback --context c --backup backup";

/// A cluster that has an export's objects, a garbage collector and a stand-in for OLM.
pub struct Stage {
    pub cluster: Cluster,
    pub export: Export,
}

pub struct Trial<'a> {
    stage: &'a Stage,
    subscriptions: Vec<&'a str>,
    watchman: Watchman,
    pub project: Project,
}

impl Stage {
    pub fn new(export: Export) -> Self {
        let mut cluster = Cluster::start();
        export.load(&cluster);
        cluster.collect_garbage();
        StandIn::start(cluster.api());
        Self { cluster, export }
    }

    /// Writes a config for these Subscriptions with `migrate init`. `catalog` is the folder of their catalog, `test`.
    pub fn trial<'a>(&'a self, subscriptions: &'a str, catalog: &str) -> Trial<'a> {
        let project = Project::new();
        project.write(".home/.kube/config", self.cluster.home.read(".home/.kube/config"));
        // No default of the user's may change what a call does.
        let asks_first = json!({"command": "delete", "options": [{"name": "interactive", "default": "true"}]});
        let preferences =
            json!({"apiVersion": "kubectl.config.k8s.io/v1beta1", "kind": "Preference", "defaults": [asks_first]});
        project.write(".home/.kube/kuberc", preferences.to_string());
        project.run(&format!("migrate init {subscriptions} --context c --catalog test={catalog}")).ok();
        let subscriptions: Vec<&str> = subscriptions.split(' ').collect();
        let csvs: Vec<&Value> = subscriptions.iter().map(|subscription| self.export.csv_of(subscription)).collect();
        Trial {
            stage: self,
            watchman: Watchman::start(self.cluster.api(), &self.export, &csvs),
            subscriptions,
            project,
        }
    }
}

impl Trial<'_> {
    pub fn apply_command(&self) -> String {
        format!(
            "migrate apply {} --context c --config olmrender.yaml --backup backup --field-manager gitops",
            self.subscriptions.join(" ")
        )
    }

    pub fn apply(&self, flags: &str) -> Run {
        self.project.run(&format!("{} {flags}", self.apply_command()))
    }

    /// Kills `migrate apply`, or the rollback, as it begins this step. False if it has no such step.
    pub fn kill_at(&self, is_rollback: bool, step: usize) -> bool {
        let arguments = if is_rollback { ROLLBACK.into() } else { self.apply_command() };
        let mut child = self
            .project
            .command(&BINARY)
            .args(arguments.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let is_reached = lines.any(|line| line.unwrap().starts_with(&format!("Step {step} of")));
        if is_reached {
            child.kill().unwrap();
        }
        assert!(child.wait().unwrap().success() || is_reached, "{arguments}");
        is_reached
    }

    pub fn edit_config(&self, edit: impl FnOnce(&mut Vec<Value>)) {
        let mut all = documents(&self.project.read("olmrender.yaml"));
        edit(&mut all);
        self.project.write("olmrender.yaml", stream(&all));
    }

    /// Puts a stored backup of the same move in place of this one's, with the UIDs that this cluster has given out.
    pub fn swap_backup_for(&self, stored: &str) {
        let mut text = std::fs::read_to_string(fixture(stored)).unwrap();
        let uids = |backup: &str| {
            let backup: Value = serde_json::from_str(backup).unwrap();
            let of_object = |object: &Value| (path(object), object["metadata"]["uid"].clone());
            let mut uids: BTreeMap<String, Value> = items(&backup["live"]).iter().map(of_object).collect();
            uids.insert("cluster".into(), backup["cluster"].clone());
            uids
        };
        let current = uids(&self.project.read("backup/backup.json"));
        for (object, old) in uids(&text) {
            text = text.replace(&old.to_string(), &current[&object].to_string());
        }
        self.project.write("backup/backup.json", text);
    }

    pub fn lapses(&self) -> BTreeSet<String> {
        self.watchman.lapses()
    }

    fn csvs(&self) -> impl Iterator<Item = &Value> {
        self.subscriptions.iter().map(|subscription| self.stage.export.csv_of(subscription))
    }

    /// As a GitOps tool would, but with no force.
    pub fn sync(&self) {
        self.project.run("render").ok();
        self.stage.cluster.apply(self.project.path("rendered"), "--field-manager=gitops").ok();
    }

    #[track_caller]
    pub fn assert_left_olm(&self) {
        assert_eq!(self.lapses(), BTreeSet::new(), "{:?}", self.subscriptions);
        let api = self.stage.cluster.api();
        for csv in self.csvs() {
            assert_eq!(api.find(&path(csv)), None);
            for label in csv["metadata"]["labels"].as_object().unwrap().keys() {
                if let Some(operator) = label.strip_prefix("operators.coreos.com/") {
                    assert_eq!(api.find(&format!("{OLM_V1}/operators/{operator}")), None);
                }
            }
            for kind in ["roles", "rolebindings", "clusterroles", "clusterrolebindings"] {
                assert_eq!(api.list(&format!("{RBAC}/{kind}?labelSelector=olm.owner={}", name(csv))), [] as [Value; 0]);
            }
        }
        self.sync();
    }

    #[track_caller]
    pub fn roll_back(&self) {
        self.project.run(ROLLBACK).ok();
        self.assert_back_with_olm();
    }

    #[track_caller]
    pub fn assert_back_with_olm(&self) {
        assert_eq!(self.lapses(), BTreeSet::new(), "{:?}", self.subscriptions);
        let api = self.stage.cluster.api();
        let spec_of = |saved: &Value| api.find(&path(saved)).unwrap_or_default()["spec"].clone();
        for csv in self.csvs() {
            let now = api.find(&path(csv)).unwrap();
            assert_eq!(
                (&now["status"]["phase"], &now["metadata"]["finalizers"]),
                (&json!("Succeeded"), &csv["metadata"]["finalizers"])
            );
            let is_setting = |object: &&Value| {
                matches!(text(&object["kind"]), "Subscription" | "OperatorGroup" | "ClusterServiceVersion")
            };
            let settings =
                self.stage.export.0.iter().filter(is_setting).filter(|object| namespace(object) == namespace(csv));
            for saved in settings.filter(|saved| saved["status"]["reason"] != "Copied") {
                assert_eq!(spec_of(saved), saved["spec"], "{}", path(saved));
            }
        }
    }

    /// Drops the variables that the Subscription has set, and that OLM wrote into the Deployment.
    pub fn assert_git_can_drop_variables(&self) {
        let mut dropped = Vec::new();
        self.edit_config(|all| {
            let subscription = &mut all[1];
            dropped.extend(items(&subscription["spec"]["config"]["env"]).iter().cloned());
            *subscription = merged(subscription.take(), json!({"spec": {"config": {"env": null}}}));
        });
        let csv = self.csvs().next().unwrap();
        let deployment = text(&csv["spec"]["install"]["spec"]["deployments"][0]["name"]);
        let variables = || {
            let live = self
                .stage
                .cluster
                .get(&format!("/apis/apps/v1/namespaces/{}/deployments/{deployment}", namespace(csv)));
            items(&live["spec"]["template"]["spec"]["containers"][0]["env"]).to_vec()
        };
        assert!(!dropped.is_empty() && dropped.iter().all(|variable| variables().contains(variable)));
        self.sync();
        assert!(!dropped.iter().any(|variable| variables().contains(variable)));
    }
}
