//! Where a rendered Deployment, webhook or CRD is something else than the live one.

use std::collections::BTreeSet;

use crate::k8s::{Object, pod, selector};
use crate::yaml::{Node, Value};

/// Fields that the API server does not fill in, so that one which only the cluster has was put there by someone.
const OF_POD: [&str; 12] = [
    "affinity",
    "hostAliases",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "imagePullSecrets",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "securityContext",
    "tolerations",
    "topologySpreadConstraints",
];
const OF_CONTAINER: [&str; 6] = ["args", "command", "envFrom", "image", "securityContext", "workingDir"];
/// Fields in which the API server fills in defaults.
const DEFAULTED_OF_CONTAINER: [&str; 5] = ["lifecycle", "livenessProbe", "ports", "readinessProbe", "startupProbe"];
/// How the labels and annotations begin that OLM or a restart puts on a pod.
const TRANSIENT: [&str; 4] = ["olm", "operatorframework.io/", "operators.operatorframework.io/", "kubectl."];

/// The fields that differ, in words. OLM copies the annotations of `csv` to its pods.
pub fn of_deployment(live: &Object, rendered: &Object, csv: &Object) -> Vec<String> {
    let mut changes = Vec::new();
    let [was, is] = [live, rendered].map(|deployment| deployment.spec()["replicas"].int().unwrap_or(1));
    if was != is {
        changes.push(format!("replicas ({was} -> {is})"));
    }
    let [live, rendered] = [live, rendered].map(|deployment| &deployment.spec()["template"]);
    for (section, word) in [("labels", "label"), ("annotations", "annotation")] {
        let [live, rendered] = [live, rendered].map(|template| &template["metadata"][section]);
        let is_olms = |key: &str| {
            TRANSIENT.iter().any(|start| key.starts_with(start)) || csv.annotations().get(key) == live.get(key)
        };
        let keys = live.entries().map(|(key, _)| key).filter(|key| !is_olms(key) && live[*key] != rendered[*key]);
        changes.extend(keys.map(|key| format!("the pod's {word} {key}")));
    }
    if pod::account(live) != pod::account(rendered) {
        changes.push("serviceAccountName".into());
    }
    changes.extend(differing(&live["spec"], &rendered["spec"], &OF_POD).map(String::from));
    changes.extend(
        by_key(&live["spec"]["volumes"], &rendered["spec"]["volumes"], "name").map(|name| format!("the volume {name}")),
    );
    let names: BTreeSet<&str> =
        pod::containers(live).chain(pod::containers(rendered)).map(|c| c["name"].str()).collect();
    for name in names {
        let [Some(live), Some(rendered)] =
            [live, rendered].map(|pod| pod::containers(pod).find(|c| c["name"].str() == name))
        else {
            changes.push(format!("the container {name}"));
            continue;
        };
        changes.extend(differing(live, rendered, &OF_CONTAINER).map(|field| format!("{field} of {name}")));
        let is_changed = |field: &&str| !is_defaulted_from(&live[*field], &rendered[*field]);
        changes.extend(DEFAULTED_OF_CONTAINER.into_iter().filter(is_changed).map(|field| format!("{field} of {name}")));
        let resources = differing(&live["resources"], &rendered["resources"], &["limits", "requests"]);
        changes.extend(resources.map(|field| format!("resource {field} of {name}")));
        changes
            .extend(by_key(&live["env"], &rendered["env"], "name").map(|variable| format!("the variable {variable}")));
        changes.extend(
            by_key(&live["volumeMounts"], &rendered["volumeMounts"], "mountPath")
                .map(|path| format!("the mount {path}")),
        );
    }
    changes
}

/// The fields of one webhook that differ.
pub fn of_webhook(live: &Node, rendered: &Node) -> Vec<&'static str> {
    let defaults =
        [("failurePolicy", Node::from("Fail")), ("matchPolicy", "Equivalent".into()), ("timeoutSeconds", 10.into())];
    let is_changed =
        |(field, default): &(&str, Node)| live.get(field).unwrap_or(default) != rendered.get(field).unwrap_or(default);
    let mut changes: Vec<&str> = defaults.into_iter().filter(is_changed).map(|(field, _)| field).collect();
    changes.extend(differing(live, rendered, &["objectSelector", "matchConditions"]));
    if !is_defaulted_from(&live["rules"], &rendered["rules"]) {
        changes.push("rules");
    }
    // OLM picks the watched namespaces by a label of its own, and the render by their names.
    if selector::is_empty(&live["namespaceSelector"]) != selector::is_empty(&rendered["namespaceSelector"]) {
        changes.push("namespaceSelector");
    }
    changes
}

fn is_defaulted_from(live: &Node, rendered: &Node) -> bool {
    live.is_empty() == rendered.is_empty() && agrees(live, rendered)
}

fn differing(live: &Node, rendered: &Node, fields: &[&'static str]) -> impl Iterator<Item = &'static str> {
    let is_same = |field: &str| agrees(&live[field], &rendered[field]) && agrees(&rendered[field], &live[field]);
    fields.iter().copied().filter(move |field| !is_same(field))
}

/// The keys of the items that only one list has, or that differ.
fn by_key<'a>(live: &'a Node, rendered: &'a Node, key: &'a str) -> impl Iterator<Item = &'a str> {
    let keys: BTreeSet<&str> = live.items().iter().chain(rendered.items()).map(|item| item[key].str()).collect();
    keys.into_iter().filter(move |wanted| {
        match [live, rendered].map(|list| list.items().iter().rfind(|item| item[key].str() == *wanted)) {
            [Some(live), Some(rendered)] => {
                // Which kind of volume it is, or that a variable has a source, shows in a key whose map may be empty.
                let has_other_source = rendered.entries().any(|(key, value)| value.is_map() && !live[key].is_map());
                has_other_source || !agrees(live, rendered) || live["value"].str() != rendered["value"].str()
            }
            _ => true,
        }
    })
}

/// Whether `whole` has all that `part` states. It may have more, as defaults are.
fn agrees(whole: &Node, part: &Node) -> bool {
    match &part.value {
        Value::Map(_) => part.entries().all(|(key, value)| agrees(&whole[key], value)),
        Value::List(items) => {
            items.len() == whole.items().len()
                && whole.items().iter().zip(items.iter()).all(|(whole, part)| agrees(whole, part))
        }
        _ => part.is_empty() || whole == part || (part.is_false() && whole.is_null()),
    }
}
