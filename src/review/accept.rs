//! The one matcher of `accept` entries and findings, and the entries that we print for it.

use std::collections::HashSet;

use foldhash::HashMap;

use super::{Class, Finding, Step};
use crate::config::{Acceptance, Covered, Located, PLACEHOLDER};
use crate::version;
use crate::yaml::{self, Node};

/// The reason of each entry, by all that the entry names.
#[derive(Default)]
struct Reasons<'a> {
    findings: HashMap<(Class, &'a str, Option<&'a str>, &'a str), &'a str>,
    moves: HashMap<(&'a str, Option<&'a str>, &'a str), &'a str>,
}

/// Release notes and CSV names put a `v` before a version.
fn bare(version: &str) -> &str {
    version.strip_prefix('v').unwrap_or(version)
}

impl<'a> Reasons<'a> {
    fn new(entries: &'a [Located<Acceptance>]) -> Self {
        let mut reasons = Self::default();
        for entry in entries.iter().rev() {
            match &entry.covers {
                Covered::Finding { class, subject, change, detail } => {
                    reasons.findings.insert((*class, subject, change.as_deref(), detail), &entry.reason)
                }
                Covered::Move { operator, from, to } => {
                    reasons.moves.insert((operator, from.as_deref().map(bare), bare(to)), &entry.reason)
                }
            };
        }
        reasons
    }

    fn of_finding(&self, finding: &Finding) -> Option<String> {
        let subject = finding.subject.to_string();
        let reason = |class, change| self.findings.get(&(class, &*subject, change, &*finding.detail));
        // An entry that names no change may have been written for the milder one.
        let unnamed = || reason(finding.class, None).filter(|_| !finding.follows_milder);
        reason(finding.class, Some(finding.change.words())).or_else(unnamed).map(|reason| (*reason).into())
    }

    fn of_move(&self, finding: &Finding) -> Option<String> {
        let (operator, Step { from, to }) = finding.operator.as_deref().zip(finding.step.as_ref())?;
        let reason = |from| self.moves.get(&(operator, from, bare(to)));
        // The record of the way up to a version must not accept a later fall back to it.
        let is_forward = || from.as_deref().and_then(version::lenient) <= version::lenient(to);
        let from_anywhere = || reason(None).filter(|_| is_forward());
        reason(from.as_deref().map(bare)).or_else(from_anywhere).map(|reason| (*reason).into())
    }
}

/// Marks each finding that an entry covers as accepted, with that entry's reason.
pub fn mark(findings: &mut [Finding], entries: &[Located<Acceptance>]) {
    let reasons = Reasons::new(entries);
    for finding in findings.iter_mut().filter(|_| !entries.is_empty()) {
        finding.reason = reasons.of_finding(finding).or_else(|| reasons.of_move(finding));
        finding.accepted = finding.reason.is_some();
    }
}

/// What to paste under `spec` so that these findings are accepted: the key, and then one line for each entry.
pub fn lines<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<String> {
    let (moves, others): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.step.is_some());
    let mut seen = HashSet::new();
    let entries = moves.into_iter().chain(others).map(entry).filter(|entry| seen.insert(entry.clone()));
    ["  accept:".into()].into_iter().chain(entries).collect()
}

fn entry(finding: &Finding) -> String {
    let quoted = |text: &str| yaml::escape_json_strings(Node::from(text).to_string());
    let keys = if let Some((operator, Step { from, to })) = finding.operator.as_ref().zip(finding.step.as_ref()) {
        let from = from.as_ref().map(|from| format!(", from: {}", quoted(from))).unwrap_or_default();
        format!("operator: {}, version: {}{from}", quoted(operator), quoted(to))
    } else {
        let subject = quoted(&finding.subject.to_string());
        let change = quoted(finding.change.words());
        format!(
            "class: {}, subject: {subject}, change: {change}, detail: {}",
            finding.class.slug(),
            quoted(&finding.detail)
        )
    };
    format!("    - {{{keys}, reason: {PLACEHOLDER}}}")
}
