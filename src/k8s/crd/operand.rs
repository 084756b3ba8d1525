//! Checks a custom resource as the API server does on a strict create: unknown fields, then defaults, then values.

use std::collections::HashMap;

use super::fault::{Fault, Problem};
use super::schema::schema_of;
use super::values::ValueChecker;
use crate::diagnostic::{Pos, listed, nearest};
use crate::k8s::Object;
use crate::yaml::Node;

const HEADER: [&str; 3] = ["apiVersion", "kind", "metadata"];
const METADATA: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// CRDs by the group and kind that they define.
pub struct Definitions<'a>(HashMap<(&'a str, &'a str), &'a Object>);

impl<'a> Definitions<'a> {
    pub fn new(objects: impl Iterator<Item = &'a Object>) -> Self {
        let key = |crd: &'a Object| (crd.spec()["group"].str(), crd.spec()["names"]["kind"].str());
        Self(objects.filter(|object| object.is_crd()).map(|crd| (key(crd), crd)).collect())
    }

    /// The CRD that defines this object's kind.
    pub fn of(&self, object: &'a Object) -> Option<&'a Object> {
        self.0.get(&(object.group(), object.kind())).copied()
    }

    /// `None` if none of the CRDs defines this kind.
    pub fn faults(&self, object: &'a Object) -> Option<Vec<Fault>> {
        Some(faults(object, self.of(object)?))
    }

    /// The paths of the fields that differ between two forms of an object, and that its CRD declares immutable.
    pub fn frozen_changes(&self, before: &'a Object, after: &'a Object) -> Vec<String> {
        let crd = self.0.get(&(after.group(), after.kind())).filter(|_| before.version() == after.version());
        let versions = crd.into_iter().flat_map(|crd| crd.spec()["versions"].items());
        let mut paths = Vec::new();
        for version in versions.filter(|version| version["name"].str() == after.version()) {
            let spec = &version["schema"]["openAPIV3Schema"]["properties"]["spec"];
            super::frozen::changed(spec, [before.spec(), after.spec()], "spec", &mut paths);
        }
        paths
    }
}

fn faults(object: &Object, crd: &Object) -> Vec<Fault> {
    let asked = object.api_version().rsplit('/').next().unwrap_or_default();
    let served = || crd.spec()["versions"].items().iter().filter(|version| version["served"].is_true());
    let Some(version) = served().find(|version| version["name"].str() == asked) else {
        let names = listed(served().map(|version| version["name"].str()));
        let what = format!("is {asked}, which is not served");
        let fault = Fault::new(Problem::UnservedVersion, &object.body["apiVersion"], ".apiVersion", what);
        return vec![fault.hinting(Some(format!("the CRD serves {names}")))];
    };
    let schema = &version["schema"]["openAPIV3Schema"];
    let mut faults = Vec::new();
    let mut body = object.body.clone();
    prune(&mut body, schema, "", &mut faults);
    fill_in(&mut body, schema);
    if version["subresources"]["status"].is_map() {
        body.remove("status");
    }
    if let Some(path) = version["subresources"]["scale"]["specReplicasPath"].text() {
        let replicas = body.path(&path.split('.').skip(1).collect::<Vec<_>>());
        faults.extend(
            replicas
                .int()
                .filter(|count| *count < 0)
                .map(|_| Fault::new(Problem::Invalid, replicas, path, "is a negative count of replicas")),
        );
    }
    let mut checker = ValueChecker { faults };
    checker.check(&body, schema, "");
    checker.faults
}

/// Reports and removes the fields that the schema does not know.
fn prune(node: &mut Node, schema: &Node, path: &str, faults: &mut Vec<Fault>) {
    prune_below(node, schema, path, false, faults);
}

/// A list that keeps unknown fields keeps those of its items, which is what `is_kept` says.
fn prune_below(node: &mut Node, schema: &Node, path: &str, is_kept: bool, faults: &mut Vec<Fault>) {
    let is_kept = is_kept || schema["x-kubernetes-preserve-unknown-fields"].is_true();
    if node.is_list() && schema["items"].is_map() {
        for (index, item) in node.children_mut().enumerate() {
            prune_below(item, &schema["items"], &format!("{path}[{index}]"), is_kept, faults);
        }
    }
    // A map where something else belongs is one fault, of its type.
    if !matches!(schema["type"].str(), "object" | "") {
        return;
    }
    let is_resource = path.is_empty() || schema["x-kubernetes-embedded-resource"].is_true();
    node.retain(|key, value| {
        let path = format!("{path}.{key}");
        if is_resource && HEADER.contains(&key) {
            for (key, field) in value.entries().filter(|(key, _)| !METADATA.contains(key)) {
                faults.push(unknown(field, &format!("{path}.{key}"), nearest(key, METADATA)));
            }
        } else if let Some(schema) = schema_of(schema, key) {
            prune(value, schema, &path, faults);
        } else if !is_kept && !schema["additionalProperties"].is_true() {
            faults.push(unknown(value, &path, nearest(key, schema["properties"].entries().map(|(key, _)| key))));
            return false;
        }
        true
    });
}

fn unknown(node: &Node, path: &str, near: Option<&str>) -> Fault {
    let hint = near.map(|near| format!("there is `{near}`"));
    Fault::new(Problem::UnknownField, node, path, "is not a known field").hinting(hint)
}

/// Drops each null that the schema does not allow, and sets the defaults.
fn fill_in(node: &mut Node, schema: &Node) {
    let is_unset = |value: &Node, schema: &Node| value.is_null() && !schema["nullable"].is_true();
    if node.is_list() {
        for item in node.children_mut() {
            if is_unset(item, &schema["items"]) {
                item.value = schema["items"]["default"].value.clone();
            }
            fill_in(item, &schema["items"]);
        }
    } else if node.is_map() {
        node.retain(|key, value| schema_of(schema, key).is_none_or(|schema| !is_unset(value, schema)));
        for (key, property) in schema["properties"].entries().filter(|(_, property)| !property["default"].is_null()) {
            if node.get(key).is_none() {
                node.set(key, placed(&property["default"], node.pos));
            }
        }
        node.retain(|key, value| {
            schema_of(schema, key).inspect(|schema| fill_in(value, schema));
            true
        });
    }
}

/// A default's own lines are in the CRD's file, and a fault is reported in the object's.
fn placed(default: &Node, pos: Pos) -> Node {
    let mut node = Node { pos, ..default.clone() };
    node.children_mut().for_each(|child| *child = placed(child, pos));
    node
}
