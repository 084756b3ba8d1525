//! Something works through OLM, which is no longer there to answer.

use super::RenderedCluster;
use crate::bundle::Csv;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::install::Install;
use crate::k8s::rbac::{self, may_create};
use crate::k8s::{Object, pod};
use crate::yaml::Node;

const GROUP: &str = "operators.coreos.com";
/// What OLM makes for a Subscription, and the Subscription itself.
const REPLACED: [&str; 3] = ["installplans", "clusterserviceversions", "subscriptions"];
/// How a script for kubectl or oc names those.
const IN_SCRIPTS: [(&str, &str); 5] = [
    ("installplan", "installplans"),
    ("clusterserviceversion", "clusterserviceversions"),
    ("get csv", "clusterserviceversions"),
    (" csv/", "clusterserviceversions"),
    ("subscriptions.operators.coreos.com", "subscriptions"),
];

/// A rule on every API group says nothing about OLM, so only one that names OLM's group counts.
pub fn rule_that_needs_olm(csv: &Csv) -> Option<&Node> {
    let names_olm = |rule: &&Node| rule["apiGroups"].strings().any(|group| group == GROUP);
    let creates =
        |rule: &&Node| may_create(std::iter::once(*rule), GROUP, &["subscriptions", "clusterserviceversions"]);
    csv.rules().filter(names_olm).find(creates)
}

pub fn check(_: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    if let Some(rule) = rule_that_needs_olm(install.csv()) {
        let message = format!("{} may create Subscriptions or CSVs, which do nothing without OLM", install.name());
        found.add(
            Id::NeedsOlm,
            install.csv().at(rule),
            message,
            "if it installs other operators, leave it to OLM with `manage: olm`",
        );
    }
}

/// Overlays often have a Job that approves an InstallPlan or waits for a CSV. It would wait for ever, and hold up a sync.
pub fn check_input(cluster: &RenderedCluster, found: &mut Diagnostics) {
    let config = cluster.config;
    let is_ours = |namespace: &str| config.operators.iter().any(|operator| operator.namespace == namespace);
    let has_lost_olm = |object: &&Object| {
        !config.operators.is_empty()
            && (config.olm_namespaces.is_empty()
                || (is_ours(object.namespace()) && !config.olm_namespaces.contains(object.namespace())))
    };
    for object in config.resources.iter().filter(has_lost_olm) {
        let named = if object.group() == rbac::GROUP { in_rules(cluster, object) } else { in_script(object) };
        if !named.is_empty() {
            let message = format!(
                "{} works on OLM's {}, which will never exist for a rendered operator",
                object.identity(),
                listed(named)
            );
            let help = "take the approver or waiter out of the overlay: a merged pull request is the approval now";
            found.add(Id::NeedsOlm, object.place.clone(), message, help);
        }
    }
}

/// A role that only people hold waits for nothing.
fn in_rules(cluster: &RenderedCluster, role: &Object) -> Vec<&'static str> {
    let rules =
        role.body["rules"].items().iter().filter(|rule| rule["apiGroups"].strings().any(|group| group == GROUP));
    let named: Vec<&str> = rules.flat_map(|rule| rule["resources"].strings()).collect();
    if named.is_empty() {
        return Vec::new();
    }
    let refers = |binding: &&Object| {
        binding.body["roleRef"]["kind"].str() == role.kind() && binding.body["roleRef"]["name"].str() == role.name()
    };
    let mut subjects =
        cluster.config.resources.iter().filter(refers).flat_map(|binding| binding.body["subjects"].items()).peekable();
    let is_unbound_role = subjects.peek().is_none() && role.kind() == "Role";
    let is_for_a_program = is_unbound_role || subjects.any(|subject| subject["kind"].str() == "ServiceAccount");
    REPLACED.into_iter().filter(|resource| is_for_a_program && named.contains(resource)).collect()
}

fn in_script(object: &Object) -> Vec<&'static str> {
    let containers = pod::template(object).into_iter().flat_map(pod::containers);
    let script = containers.flat_map(|container| container["command"].strings().chain(container["args"].strings()));
    let script = script.collect::<Vec<_>>().join(" ").to_lowercase();
    IN_SCRIPTS.into_iter().find(|(words, _)| script.contains(words)).map(|(_, name)| name).into_iter().collect()
}
