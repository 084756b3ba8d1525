//! APIs that the operator brings without owning them get no user roles from OLM, and nobody is told.

use std::collections::BTreeSet;

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::rbac::may_create;
use crate::k8s::schema;

/// Domains that unrelated projects share, so that the label before them tells projects apart.
const SHARED_DOMAINS: [&str; 6] = ["coreos.com", "github.io", "k8s.io", "openshift.io", "redhat.com", "x-k8s.io"];

fn domain(group: &str) -> &str {
    let last_labels =
        |count: usize| group.rmatch_indices('.').nth(count - 1).map_or(group, |(dot, _)| &group[dot + 1..]);
    if SHARED_DOMAINS.contains(&last_labels(2)) { last_labels(3) } else { last_labels(2) }
}

pub fn check(_: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let csv = install.csv();
    let mut apis: BTreeSet<String> = install.bundle.crds().map(|crd| crd.name().into()).collect();
    if may_create(csv.rules(), "apiextensions.k8s.io", &["customresourcedefinitions"]) {
        let domains: BTreeSet<&str> = csv.owned_apis().map(|api| domain(&api.group)).collect();
        for rule in csv.rules() {
            for group in rule["apiGroups"]
                .strings()
                .filter(|group| domains.contains(domain(group)) && !schema::is_builtin_group(group))
            {
                let resources = rule["resources"].strings().filter(|resource| !resource.contains(['/', '*']));
                apis.extend(resources.map(|resource| format!("{resource}.{group}")));
            }
        }
    }
    let declared = csv.owned_apis().chain(&csv.required).map(|api| format!("{}.{}", api.resource, api.group));
    for known in declared.chain(install.operator.settings.access.apis.iter().map(ToString::to_string)) {
        apis.remove(&known);
    }
    if !apis.is_empty() {
        let all = apis.into_iter().collect::<Vec<_>>().join(", ");
        let message = format!(
            "{} may install APIs that it does not own, so admin, edit and view get no access to them: {all}",
            install.name()
        );
        found.add(
            Id::RuntimeApi,
            install.operator.place.clone(),
            message,
            "list those that users need in `access.apis`, or ignore this",
        );
    }
}
