//! The API server as a tool sees it, and a record of what was applied to it.

use std::collections::BTreeMap;
use std::fmt;

use super::webhooks::Webhooks;
use crate::support::cluster::Cluster;
use crate::support::process::eventually;
use crate::support::*;

pub const CRD: &str = "CustomResourceDefinition";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn of(object: &Value) -> Self {
        Self {
            group: text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group).into(),
            kind: text(&object["kind"]).into(),
            namespace: text(&object["metadata"]["namespace"]).into(),
            name: text(&object["metadata"]["name"]).into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Healthy,
    Progressing,
    Degraded,
}

pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.message
    }
}

pub struct Plane {
    pub cluster: Cluster,
    pub webhooks: Webhooks,
    manager: &'static str,
    /// Each object as it was last applied. Nobody else edits these fields, so it stands in for a comparison.
    pub applied: BTreeMap<Key, Value>,
    /// Objects that were deleted, and that a finalizer may still hold.
    pub leaving: Vec<Value>,
    /// Entries of discovery, by API version and kind.
    resources: BTreeMap<(String, String), Value>,
}

fn prefix(api_version: &str) -> String {
    if api_version == "v1" { "/api/v1".into() } else { format!("/apis/{api_version}") }
}

pub fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

impl Plane {
    pub fn start(manager: &'static str) -> Self {
        let webhooks = Webhooks::start();
        let cluster = Cluster::with_flags(&webhooks.server_flag());
        Self { cluster, webhooks, manager, applied: BTreeMap::new(), leaving: Vec::new(), resources: BTreeMap::new() }
    }

    fn resource(&mut self, api_version: &str, kind: &str) -> Option<&Value> {
        let key = (api_version.into(), kind.into());
        if !self.resources.contains_key(&key) {
            let listing = self.cluster.api().find(&prefix(api_version))?;
            for entry in items(&listing["resources"]).iter().filter(|entry| !text(&entry["name"]).contains('/')) {
                self.resources.insert((api_version.into(), text(&entry["kind"]).into()), entry.clone());
            }
        }
        self.resources.get(&key)
    }

    pub fn knows_kind(&mut self, object: &Value) -> bool {
        self.resource(text(&object["apiVersion"]), text(&object["kind"])).is_some()
    }

    /// `rest` follows the object's path.
    pub fn send(&mut self, method: &str, object: &Value, rest: &str, body: &Value) -> Result<Value, Refusal> {
        let (key, api_version) = (Key::of(object), text(&object["apiVersion"]));
        let refusal = |status, message: &str| Refusal { status, message: format!("{key}: {message}") };
        let resource = self.resource(api_version, &key.kind).ok_or_else(|| refusal(404, "no matches for kind"))?;
        let scope =
            if resource["namespaced"] == true { format!("/namespaces/{}", key.namespace) } else { String::new() };
        let path = format!("{}{scope}/{}/{}{rest}", prefix(api_version), text(&resource["name"]), key.name);
        let (status, answer) = self.cluster.request(method, &path, body);
        if status < 300 { Ok(answer) } else { Err(refusal(status, text(&answer["message"]))) }
    }

    pub fn get(&mut self, object: &Value) -> Result<Value, Refusal> {
        self.send("GET", object, "", &Value::Null)
    }

    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        let listed = self.cluster.api().list(&format!("{}/{}s", prefix(api_version), kind.to_lowercase()));
        listed.into_iter().map(|object| merged(object, json!({"apiVersion": api_version, "kind": kind}))).collect()
    }

    pub fn dry_run(&mut self, object: &Value) -> Result<Value, Refusal> {
        self.send("APPLY", object, &format!("?fieldManager={}&force=true&dryRun=All", self.manager), object)
    }

    pub fn apply(&mut self, object: &Value) -> Result<(), Refusal> {
        self.send("APPLY", object, &format!("?fieldManager={}&force=true", self.manager), object)?;
        self.applied.insert(Key::of(object), object.clone());
        Ok(())
    }

    pub fn is_current(&self, object: &Value) -> bool {
        self.applied.get(&Key::of(object)) == Some(object)
    }

    pub fn delete(&mut self, key: &Key) -> Result<(), Refusal> {
        let Some(object) = self.applied.get(key).cloned() else { return Ok(()) };
        match self.send("DELETE", &object, "?propagationPolicy=Background", &Value::Null) {
            Err(refusal) if refusal.status != 404 => return Err(refusal),
            _ => {}
        }
        self.applied.remove(key);
        if !object["metadata"]["finalizers"].is_null() {
            self.leaving.push(object);
        }
        Ok(())
    }

    /// Both tools wait for a CRD to be established.
    pub fn await_kinds<'a>(&mut self, objects: impl IntoIterator<Item = &'a Value>) {
        for spec in objects.into_iter().filter(|object| object["kind"] == CRD).map(|crd| &crd["spec"]) {
            for version in items(&spec["versions"]).iter().filter(|version| version["served"] == true) {
                let api_version = format!("{}/{}", text(&spec["group"]), text(&version["name"]));
                eventually(&api_version, || self.resource(&api_version, text(&spec["names"]["kind"])).is_some());
            }
        }
    }

    /// The two tools agree on the kinds that matter here.
    pub fn health(&mut self, object: &Value) -> Health {
        let key = Key::of(object);
        let (condition, can_fail) = match (key.group.as_str(), key.kind.as_str()) {
            _ if !self.applied.contains_key(&key) => return Health::Degraded,
            ("apps", "Deployment") => ("Available", true),
            ("cert-manager.io", "Issuer") => ("Ready", true),
            ("cert-manager.io", "Certificate") => ("Ready", false),
            _ => return Health::Healthy,
        };
        let Ok(live) = self.get(object) else { return Health::Progressing };
        let status = &live["status"];
        let found = items(&status["conditions"]).iter().find(|found| found["type"] == condition);
        let observed = found.and_then(|found| found.get("observedGeneration")).unwrap_or(&status["observedGeneration"]);
        match found.filter(|_| *observed == live["metadata"]["generation"]).map(|found| text(&found["status"])) {
            Some("True") => Health::Healthy,
            Some("False") if can_fail => Health::Degraded,
            _ => Health::Progressing,
        }
    }

    /// Deletes all that was applied, but for Namespaces, which no controller here would finish deleting.
    pub fn clear(&mut self) {
        let mut objects: Vec<Value> =
            self.applied.values().filter(|object| object["kind"] != "Namespace").cloned().collect();
        objects.sort_by_key(|object| (!text(&object["kind"]).ends_with("WebhookConfiguration"), object["kind"] == CRD));
        for object in &objects {
            eventually("a deletion", || self.delete(&Key::of(object)).is_ok());
        }
        for crd in objects.iter().filter(|object| object["kind"] == CRD) {
            eventually("a CRD to go", || self.get(crd).is_err());
        }
        self.resources.clear();
    }
}
