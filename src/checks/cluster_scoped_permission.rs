//! A namespaced install has rules on cluster-scoped resources under `permissions`, where they grant nothing.

use std::collections::{BTreeSet, HashSet};

use super::RenderedCluster;
use crate::config::Watch;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::install::Install;
use crate::k8s::rbac::{Permission, Subject, Target, expand};
use crate::k8s::schema;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    if install.watch == Watch::All {
        return;
    }
    let shipped = install.bundle.crds().filter(|crd| crd.spec()["scope"].str() == "Cluster");
    let shipped = shipped.map(|crd| (crd.spec()["group"].str(), crd.spec()["names"]["plural"].str()));
    let cluster_scoped: HashSet<(&str, &str)> =
        schema::cluster_scoped().map(|(group, _, resource)| (group, resource)).chain(shipped).collect();
    for (name, rules) in &install.csv().permissions {
        let held = cluster.access.effective(Subject::Account { namespace: install.namespace(), name }, &[]);
        let is_void = |permission: &Permission| {
            let Target::Resource { group, resource, .. } = permission.target else { return false };
            let resource = resource.split('/').next().unwrap_or(resource);
            cluster_scoped.contains(&(group, resource))
                && !works_in_a_role(resource, permission.verb)
                && !held.allows(*permission)
        };
        let void: Vec<_> =
            rules.iter().flat_map(|rule| expand(rule, None).filter(is_void).map(move |p| (rule, p.target))).collect();
        if let Some((first, _)) = void.first() {
            let targets: BTreeSet<_> = void.iter().map(|(_, target)| target).collect();
            let message =
                format!("a Role cannot give {name} access to these cluster-scoped resources: {}", listed(targets));
            found.add(
                Id::ClusterScopedPermission,
                install.csv().at(first),
                message,
                "if it needs them, watch all namespaces or add a ClusterRole to `resources`",
            );
        }
    }
}

/// The API server asks about these within a namespace, although the resource has none.
fn works_in_a_role(resource: &str, verb: &str) -> bool {
    match resource {
        "namespaces" => !matches!(verb, "list" | "watch" | "create"),
        "securitycontextconstraints" | "podsecuritypolicies" => matches!(verb, "use" | "*"),
        "clusterroles" => verb == "bind",
        _ => false,
    }
}
