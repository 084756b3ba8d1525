//! OLM's requirement check: every rule of a CSV must hold for its account, given all the rendered RBAC.

use std::collections::BTreeSet;

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::rbac::{Subject, expand};
use crate::render::is_dropped;

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let csv = install.csv();
    let sections =
        [(&csv.permissions, install.permission_scopes()), (&csv.cluster_permissions, BTreeSet::from([None]))];
    for name in csv.accounts().collect::<BTreeSet<_>>() {
        let held = cluster.access.effective(Subject::Account { namespace: install.namespace(), name }, &[]);
        for (section, scopes) in &sections {
            for rule in section.get(name).into_iter().flatten() {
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
