//! Access that users lose, and CRD changes that can break what is stored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Write, removals};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, counted, listed};
use crate::k8s::Object;
use crate::k8s::rbac::{expand, is_aggregated};
use crate::render::Rendered;
use crate::review::{self, Class, Finding};

pub fn guard(write: &Write, found: &mut Diagnostics) {
    // What goes with an operator that is removed by name is meant.
    let mut old = write.old.clone();
    for name in removals::uninstalled(write) {
        old.folders.remove(name);
    }
    let findings = review::losses(&old, write.new);
    let mut report = |owner: Option<&str>, diagnostic: Diagnostic| match owner {
        Some(operator) => found.about(operator, |found| found.push(diagnostic)),
        None => found.push(diagnostic),
    };
    for (owner, lost) in lost_access(&old, &findings) {
        let subjects: BTreeSet<_> = lost.iter().map(|finding| &finding.subject).collect();
        let apis: BTreeSet<_> = lost.iter().filter_map(|finding| Some(&finding.permission.as_ref()?.target)).collect();
        let message = format!("this render takes access to {} away from {}", listed(apis), listed(subjects));
        let help = "list APIs that are now installed at run time in `access.apis`; see `olmrender diff --base HEAD`";
        report(owner, Id::UserAccessLost.at(write.place.clone(), message, help));
    }
    let mut breaking: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in
        findings.iter().filter(|finding| matches!(finding.class, Class::CrdBreaking | Class::OrphanedConversion))
    {
        breaking.entry(&finding.subject).or_default().push(finding);
    }
    for (crd, changes) in breaking {
        let Finding { change, detail, why, .. } = changes[0];
        let why = if why.is_empty() { String::new() } else { format!(": {why}") };
        let count = counted(changes.len(), "breaking change");
        let message = format!("this render makes {count} to {crd}; the worst: it {change} {detail}{why}");
        let help = "check stored objects against it; `olmrender diff --base HEAD` has the details";
        let holds_it =
            |(_, objects): &(_, &Vec<Object>)| objects.iter().any(|object| object.is_crd() && object.name() == crd);
        let owner = old.folders.iter().find(holds_it).map(|(folder, _)| folder.as_str());
        report(owner, Id::CrdBreaking.at(write.place.clone(), message, help));
    }
}

/// By the operator whose ClusterRoles gave that access.
fn lost_access<'a>(old: &'a Rendered, findings: &'a [Finding]) -> BTreeMap<Option<&'a str>, Vec<&'a Finding>> {
    let lost: Vec<&Finding> = findings.iter().filter(|finding| finding.class == Class::UserAccessLost).collect();
    let mut owners = HashMap::new();
    for (folder, objects) in
        old.folders.iter().filter(|(folder, _)| !lost.is_empty() && old.inventory.is_operator(folder))
    {
        let roles = objects.iter().filter(|object| object.kind() == "ClusterRole");
        for role in roles {
            let is_for_users = is_aggregated(role);
            for permission in role.body["rules"].items().iter().flat_map(|rule| expand(rule, None)) {
                let owner = owners.entry(permission.target.to_string()).or_insert(folder.as_str());
                if is_for_users {
                    *owner = folder;
                }
            }
        }
    }
    let mut by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in lost {
        let owner = finding.permission.as_ref().and_then(|grant| owners.get(&grant.target)).copied();
        by_owner.entry(owner).or_default().push(finding);
    }
    by_owner
}
