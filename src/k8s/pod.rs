//! Finds the pod inside a workload.

use super::Object;
use crate::yaml::Node;

pub const REQUIRED_SCC: &str = "openshift.io/required-scc";
pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// The keys that lead to the pod's `metadata` and `spec`, if this object runs pods.
fn template_path(object: &Object) -> Option<&'static [&'static str]> {
    let (group, path): (_, &[_]) = match object.kind() {
        "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet" => ("apps", &["spec", "template"]),
        "Job" => ("batch", &["spec", "template"]),
        "CronJob" => ("batch", &["spec", "jobTemplate", "spec", "template"]),
        "Pod" => ("", &[]),
        _ => return None,
    };
    (object.group() == group).then_some(path)
}

pub fn template(object: &Object) -> Option<&Node> {
    template_path(object).map(|path| object.body.path(path))
}

pub fn template_mut(object: &mut Object) -> Option<&mut Node> {
    object.body.path_mut(template_path(object)?)
}

/// Init containers, then the others.
pub fn containers(template: &Node) -> impl Iterator<Item = &Node> + Clone {
    CONTAINER_LISTS.into_iter().flat_map(|list| template["spec"][list].items())
}

pub fn account(template: &Node) -> &str {
    let spec = &template["spec"];
    spec["serviceAccountName"].text().or(spec["serviceAccount"].text()).unwrap_or("default")
}

/// The account that this object is, or that its pods run as.
pub fn account_of(object: &Object) -> Option<&str> {
    if object.is("", "ServiceAccount") { Some(object.name()) } else { template(object).map(account) }
}

/// The pod's security context, then each container's.
pub fn security_contexts(template: &Node) -> impl Iterator<Item = &Node> {
    std::iter::once(&template["spec"]).chain(containers(template)).map(|owner| &owner["securityContext"])
}

/// The ways in which a pod reaches into its node, which every restricted policy forbids.
pub fn host_access(template: &Node) -> Vec<&'static str> {
    let spec = &template["spec"];
    let mut ports = containers(template).flat_map(|container| container["ports"].items());
    let uses = [
        ("hostNetwork", spec["hostNetwork"].is_true()),
        ("hostPID", spec["hostPID"].is_true()),
        ("hostIPC", spec["hostIPC"].is_true()),
        ("a hostPath volume", spec["volumes"].items().iter().any(|volume| !volume["hostPath"].is_null())),
        ("a hostPort", ports.any(|port| port["hostPort"].int().is_some_and(|number| number != 0))),
        ("a privileged container", security_contexts(template).any(|context| context["privileged"].is_true())),
    ];
    uses.into_iter().filter_map(|(what, used)| used.then_some(what)).collect()
}

pub fn added_capabilities(template: &Node) -> impl Iterator<Item = &str> {
    security_contexts(template).flat_map(|context| context["capabilities"]["add"].strings())
}

/// Puts `item` in place of the one that has the same text under `key`, or else at the end.
pub fn upsert(list: &mut Node, key: &str, item: &Node) {
    let list = list.list_mut();
    match list.iter_mut().find(|other| other[key] == item[key]) {
        Some(other) => other.clone_from(item),
        None => list.push(item.clone()),
    }
}

/// The Pod Security level that a Namespace enforces.
pub fn enforced_level(namespace: &Object) -> Option<&str> {
    namespace.labels()["pod-security.kubernetes.io/enforce"].text()
}

/// `$(NAME)` in a variable is filled in only from an earlier one. This moves the variable at `position` behind the last
/// that it refers to, together with those in between that refer to it.
pub fn follow_references(variables: &mut Vec<Node>, position: usize) {
    let refers = |from: &Node, to: &Node| from["value"].str().contains(&format!("$({})", to["name"].str()));
    let Some(last) =
        variables.iter().rposition(|other| refers(&variables[position], other)).filter(|last| *last > position)
    else {
        return;
    };
    let mut staying = Vec::new();
    let mut moving = vec![variables[position].clone()];
    for variable in &variables[position + 1..=last] {
        let follows = moving.iter().any(|moved| refers(variable, moved));
        if follows { &mut moving } else { &mut staying }.push(variable.clone());
    }
    variables.splice(position..=last, staying.into_iter().chain(moving));
}
