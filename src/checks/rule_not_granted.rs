//! OLM's requirement check: every rule of a CSV must hold for its account, given all the rendered RBAC.

use std::collections::BTreeSet;

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::Object;
use crate::k8s::rbac::{Access, Scope, Subject, expand, scope_of};
use crate::render::is_dropped;
use crate::yaml::Node;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let csv = install.csv();
    let sections =
        [(&csv.permissions, install.permission_scopes()), (&csv.cluster_permissions, BTreeSet::from([None]))];
    for (section, scopes) in &sections {
        for (name, rules) in *section {
            let account = Subject::Account { namespace: install.namespace(), name };
            if is_bound_as_written(&cluster.access, account, rules, scopes) {
                continue;
            }
            let held = cluster.access.effective(account, &[]);
            for rule in rules {
                let mut needed = scopes.iter().flat_map(|scope| expand(rule, *scope));
                let is_missing = |permission: &_| !held.allows(*permission) && !is_dropped(install, name, *permission);
                let Some(missing) = needed.find(is_missing) else { continue };
                let scope = missing.namespace.map_or("cluster-wide".into(), |namespace| format!("in {namespace}"));
                let message = format!(
                    "{name} of {} cannot {} {} {scope}, which its CSV needs",
                    install.name(),
                    missing.verb,
                    missing.target
                );
                let help =
                    "undo the `exclude` or patch that took it away; `rbac.drop` takes a permission away on purpose";
                found.add(Id::RuleNotGranted, csv.at(rule), message, help);
            }
        }
    }
}

/// Nearly always the generated roles are untouched, and there is no need to split them into single permissions.
fn is_bound_as_written(access: &Access, account: Subject, rules: &[Node], scopes: &BTreeSet<Scope>) -> bool {
    let has_rules =
        |role: &Object| role.body["aggregationRule"].is_null() && role.body["rules"].items().starts_with(rules);
    let bindings = access.bindings_of(account).into_iter();
    let bound: BTreeSet<Scope> =
        bindings.filter(|binding| access.role_of(binding).is_some_and(has_rules)).map(scope_of).collect();
    bound.is_superset(scopes)
}
