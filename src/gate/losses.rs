//! Access that users lose, and CRD changes that can break what is stored.

use std::collections::{BTreeMap, BTreeSet};

use super::{Write, removals};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, counted, listed};
use crate::layout::Folder;
use crate::review::{self, Class, Finding, Subject};

pub fn guard(write: &Write, found: &mut Diagnostics) {
    // What goes with an operator that is removed by name is meant.
    let mut old = write.old.clone();
    for name in removals::uninstalled(write) {
        old.folders.remove(&Folder::operator(name));
    }
    let findings = review::losses(&old, write.new, None);
    let mut report = |owner: Option<&str>, diagnostic: Diagnostic| match owner {
        Some(operator) => found.about(operator, |found| found.push(diagnostic)),
        None => found.push(diagnostic),
    };
    for (owner, lost) in lost_access(&findings) {
        let subjects: BTreeSet<_> = lost.iter().map(|finding| &finding.subject).collect();
        let apis: BTreeSet<_> = lost.iter().filter_map(|finding| Some(&finding.permission.as_ref()?.target)).collect();
        let message = format!("this render takes access to {} away from {}", listed(apis), listed(subjects));
        let help = "list APIs that are now installed at run time in `access.apis`; see `olmrender diff --base HEAD`";
        report(owner, Id::UserAccessLost.at(write.place.clone(), message, help));
    }
    let mut breaking: BTreeMap<&Subject, Vec<&Finding>> = BTreeMap::new();
    for finding in
        findings.iter().filter(|finding| matches!(finding.class, Class::CrdBreaking | Class::OrphanedConversion))
    {
        breaking.entry(&finding.subject).or_default().push(finding);
    }
    for (crd, changes) in breaking {
        let worst = changes.iter().find(|finding| finding.loses_data()).unwrap_or(&changes[0]);
        let Finding { change, detail, why, operator, .. } = worst;
        let change = change.words();
        let why = if why.is_empty() { String::new() } else { format!(": {why}") };
        let count = counted(changes.len(), "breaking change");
        let message = format!("this render makes {count} to {crd}; the worst: it {change} {detail}{why}");
        let help = "check stored objects against it; `olmrender diff --base HEAD` has the details";
        report(operator.as_deref(), Id::CrdBreaking.at(write.place.clone(), message, help));
    }
}

/// By the operator whose roles gave that access.
fn lost_access(findings: &[Finding]) -> BTreeMap<Option<&str>, Vec<&Finding>> {
    let mut by_owner: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| finding.class == Class::UserAccessLost) {
        by_owner.entry(finding.operator.as_deref()).or_default().push(finding);
    }
    by_owner
}
