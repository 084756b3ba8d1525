//! The operator's Deployments, as the CSV describes them.

use std::collections::HashSet;

use super::Draft;
use crate::bundle::advice;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::{Object, pod};
use crate::yaml::{Node, map};

pub fn deployments(install: &Install, draft: &mut Draft) {
    for entry in &install.csv().deployments {
        let values = map! { "name" => &entry.name, "namespace" => install.namespace(), "labels" => &entry.labels };
        let Some(mut deployment) = draft.make("deployment", &values, &entry.place) else { continue };
        let mut spec = entry.spec.clone();
        spec.overlay(deployment.spec());
        let template = spec.make("template");
        let annotations = pod_annotations(install, template);
        template.make_path(&["metadata", "annotations"]).overlay(&annotations);
        make_keys_unique(install, template.make("spec"), draft.found);
        deployment.body.set("spec", spec);
        draft.add(deployment);
    }
}

/// Operators read these through the downward API.
fn pod_annotations(install: &Install, template: &Node) -> Node {
    let mut annotations = install.csv().annotations.clone();
    // Differs from OLM: the examples are up to 70 KB that only a console shows.
    annotations.retain(|key, _| {
        let path = format!("metadata.annotations['{key}']");
        let reads = |node: &Node| node.any_text(&|text| text == "metadata.annotations" || text == path);
        !key.starts_with("alm-examples") || reads(template) || install.operator.settings.configs.iter().any(reads)
    });
    annotations.set("olm.operatorNamespace", install.namespace());
    annotations.set("olm.targetNamespaces", install.watched().join(","));
    match &install.group {
        Some(group) => annotations.set("olm.operatorGroup", group),
        None => _ = annotations.remove("olm.operatorGroup"),
    }
    annotations
}

/// OLM creates a Deployment with a repeated variable or port; server-side apply refuses it.
fn make_keys_unique(install: &Install, pod: &mut Node, found: &mut Diagnostics) {
    let mut unique = |owner: &mut Node, list: &str, key: fn(&Node) -> String| {
        let Some(items) = owner.get_mut(list) else { return };
        let mut kept: Vec<Node> = Vec::new();
        let mut seen = HashSet::new();
        for item in items.items() {
            let earlier =
                (!seen.insert(key(item))).then(|| kept.iter().position(|other| key(other) == key(item))).flatten();
            let Some(position) = earlier else {
                kept.push(item.clone());
                continue;
            };
            let message = format!("{} is in `{list}` twice; this later entry wins", key(item));
            found.add(Id::DuplicateEntry, install.csv().at(item), message, advice::LIVE_WITH);
            kept[position].clone_from(item);
            pod::follow_references(&mut kept, position);
        }
        *items.list_mut() = kept;
    };
    let name = |item: &Node| item["name"].str().into();
    unique(pod, "imagePullSecrets", name);
    for list in pod::CONTAINER_LISTS {
        for container in pod.each_mut(list) {
            unique(container, "env", name);
            unique(container, "ports", |port| {
                format!("{}/{}", port["containerPort"], port["protocol"].text().unwrap_or("TCP"))
            });
        }
    }
}

/// Nobody owns a default that the server fills in, so no apply could remove it, and `Recreate` is refused beside it.
pub fn spell_out_strategy(object: &mut Object) {
    if !object.is("apps", "Deployment") || object.spec()["strategy"]["type"].str() == "Recreate" {
        return;
    }
    let strategy = object.body.make_path(&["spec", "strategy"]);
    let fill = |node: &mut Node, default: &str| {
        if node.is_empty() {
            *node = default.into();
        }
    };
    fill(strategy.make("type"), "RollingUpdate");
    for limit in ["maxSurge", "maxUnavailable"] {
        fill(strategy.make_path(&["rollingUpdate", limit]), "25%");
    }
}

/// OLM parity: this comes after the Subscription's `config`, which cannot override it.
pub fn condition_name(install: &Install, draft: &mut Draft) {
    let variable = map! { "name" => "OPERATOR_CONDITION_NAME", "value" => &install.csv().name };
    draft.each_deployment(install, |deployment| {
        for container in deployment.body.make_path(&["spec", "template", "spec"]).each_mut("containers") {
            pod::upsert(container.make("env"), "name", &variable);
        }
    });
}
