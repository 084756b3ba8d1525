//! The `accept` entries that a refusal prints.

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
