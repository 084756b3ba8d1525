//! The user's settings for the operator's pods.

use super::Draft;
use crate::install::Install;
use crate::k8s::Object;
use crate::k8s::pod::{self, REQUIRED_SCC};
use crate::yaml::{Node, map};

const POD_SPEC: &[&str] = &["spec", "template", "spec"];
pub const POD_ANNOTATIONS: &[&str] = &["spec", "template", "metadata", "annotations"];

pub fn subscription_config(install: &Install, draft: &mut Draft) {
    for config in install.operator.settings.configs.iter().filter(|config| !config.is_empty()) {
        draft.each_deployment(install, |deployment| configure(deployment, config));
    }
}

/// A variable of the set's `defaults` replaces only its namesake.
pub fn proxy(install: &Install, draft: &mut Draft) {
    let settings = &install.operator.settings;
    if settings.has_own_proxy {
        return;
    }
    let unset = install.proxy.variables.iter().filter(|(name, _)| !settings.sets_variable(name));
    let variables = unset.map(|(name, value)| map! { "name" => *name, "value" => value });
    let config = map! { "env" => Node::list(variables) };
    draft.each_deployment(install, |deployment| configure(deployment, &config));
}

fn configure(deployment: &mut Object, config: &Node) {
    for (key, value) in config["annotations"].entries() {
        for path in [&["metadata", "annotations"], POD_ANNOTATIONS] {
            set_default(deployment.body.make_path(path), key, value);
        }
    }
    let pod = deployment.body.make_path(POD_SPEC);
    replace_by_name(pod, config, "volumes");
    append_missing(pod, config, "tolerations");
    replace(pod, config, "nodeSelector");
    affinity(pod, config);
    // OLM parity: init containers are left alone.
    for container in pod.each_mut("containers") {
        replace_by_name(container, config, "env");
        replace_by_name(container, config, "volumeMounts");
        append_missing(container, config, "envFrom");
        replace(container, config, "resources");
    }
}

pub fn set_default(map: &mut Node, key: &str, value: impl Into<Node>) {
    if map.get(key).is_none() {
        map.set(key, value);
    }
}

pub fn replace(target: &mut Node, config: &Node, key: &str) {
    if let Some(value) = config.get(key) {
        target.set(key, value);
        target.remove_if_empty(key);
    }
}

/// Only the target's own items are replaced, so that the config may mount one volume at two paths.
fn replace_by_name(target: &mut Node, config: &Node, key: &str) {
    let own = target[key].clone();
    for item in config[key].items() {
        if key != "volumeMounts" || own.items().iter().any(|other| other["name"] == item["name"]) {
            pod::upsert(target.make(key), "name", item);
        } else {
            pod::upsert(target.make(key), "mountPath", item);
        }
    }
}

fn append_missing(target: &mut Node, config: &Node, key: &str) {
    for item in config[key].items() {
        if !target[key].items().contains(item) {
            target.make(key).list_mut().push(item.clone());
        }
    }
}

/// Each part replaces its twin, an empty part erases it, and an empty whole erases all three.
fn affinity(pod: &mut Node, config: &Node) {
    let Some(wanted) = config.get("affinity") else { return };
    let affinity = pod.make("affinity");
    affinity.overlay(wanted);
    affinity.retain(|_, part| !wanted.is_empty() && !part.is_empty());
    pod.remove_if_empty("affinity");
}

/// A variable that the user replaces keeps the bundle's place in the list, which may be ahead of one that it refers to.
pub fn order_variables(install: &Install, draft: &mut Draft) {
    let templates = install.csv().deployments.iter().map(|entry| &entry.spec["template"]);
    let of_bundle: Vec<&Node> =
        templates.flat_map(pod::containers).flat_map(|container| container["env"].items()).collect();
    draft.each_deployment(install, |deployment| {
        let containers = deployment.body.path_mut(POD_SPEC).into_iter().flat_map(|pod| pod.each_mut("containers"));
        for variables in containers.filter_map(|container| container.get_mut("env")).map(Node::list_mut) {
            let is_users = |variable: &&Node| variable["value"].str().contains("$(") && !of_bundle.contains(variable);
            for own in variables.iter().filter(is_users).cloned().collect::<Vec<_>>() {
                let position = variables.iter().position(|variable| *variable == own).unwrap_or_default();
                pod::follow_references(variables, position);
            }
        }
    });
}

pub fn pull_secrets(install: &Install, draft: &mut Draft) {
    for secret in install.operator.settings.image_pull_secrets.iter().flatten() {
        draft.each_deployment(install, |deployment| {
            pod::upsert(
                deployment.body.make_path(POD_SPEC).make("imagePullSecrets"),
                "name",
                &map! { "name" => secret },
            );
        });
    }
}

pub fn required_scc(install: &Install, draft: &mut Draft) {
    if let Some(scc) = &install.operator.settings.required_scc {
        draft.each_deployment(install, |deployment| {
            set_default(deployment.body.make_path(POD_ANNOTATIONS), REQUIRED_SCC, scc);
        });
    }
}
