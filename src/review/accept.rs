//! The one matcher of `accept` entries and findings.

use foldhash::HashMap;

use super::Finding;
use crate::config::Located;
use crate::config::spec::Acceptance;

/// Marks each finding that an entry covers as accepted, with that entry's reason.
pub fn mark(findings: &mut [Finding], entries: &[Located<Acceptance>]) {
    let reasons: HashMap<_, _> =
        entries.iter().rev().map(|entry| ((entry.class, &*entry.subject, &*entry.detail), &entry.reason)).collect();
    for finding in findings {
        let subject = finding.subject.to_string();
        let reason = reasons.get(&(finding.class, &*subject, &*finding.detail)).map(|reason| (*reason).clone());
        finding.accepted = reason.is_some();
        finding.reason = reason;
    }
}
