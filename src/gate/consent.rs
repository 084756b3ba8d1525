//! The lines that a refusal prints: `accept` entries, and settings of an operator.

use crate::resolve::Resolved;
use crate::review::{self, Finding};

/// With more findings than this, nobody reads one entry for each.
const MOST_ENTRIES: usize = 6;

/// One entry for each finding.
pub fn exact(findings: &[&Finding]) -> Vec<String> {
    let alone: Vec<Finding> = findings.iter().map(|&finding| Finding { step: None, ..finding.clone() }).collect();
    review::accept_lines(&alone)
}

/// The end of a help, and its lines: an entry for each of a few findings, or the one for the version that brings many.
pub fn cheapest(findings: &[&Finding]) -> (&'static str, Vec<String>) {
    if findings.len() > MOST_ENTRIES && findings.iter().any(|finding| finding.step.is_some()) {
        let help = "read `olmrender diff`, then accept all of this move under `spec`, with your reason:";
        (help, review::accept_lines(findings.iter().copied()))
    } else {
        ("add this under `spec`, with your reason:", exact(findings))
    }
}

/// Where to paste these settings of an operator, and the lines. One that has no entry in `operators` gets one.
pub fn in_entry(resolved: &Resolved, settings: Vec<String>) -> (String, Vec<String>) {
    let operator = &resolved.operator;
    let name = &operator.name;
    let source = if resolved.is_dependency() {
        vec![format!("      package: {}", resolved.package()), format!("      namespace: {}", operator.namespace)]
    } else if let Some(subscription) = &operator.lacks_entry {
        vec![format!("      subscription: {subscription}")]
    } else {
        return (format!("to the entry of {name}"), settings);
    };
    let start = ["  operators:".to_owned(), format!("    - name: {name}")];
    ("under `spec`".into(), start.into_iter().chain(source).chain(settings).collect())
}
