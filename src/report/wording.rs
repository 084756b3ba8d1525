//! The sentences of a review, which text and Markdown share.

use std::fmt::Write;

use super::excerpt::Line;
use crate::diagnostic::{counted, listed};
use crate::review::{Finding, Review};

pub fn objects_changed(review: &Review) -> usize {
    review.objects_changed.values().sum()
}

/// It says what was found, and never that an upgrade is safe.
pub fn verdict(review: &Review) -> String {
    let open = |findings: &[Finding]| findings.iter().filter(|finding| !finding.accepted).count();
    let serious = review.by_class().filter(|findings| findings[0].class.needs_review() && open(findings) > 0);
    let counts: Vec<String> =
        serious.map(|findings| format!("{} ({})", findings[0].class.title(), open(findings))).collect();
    let accepted = review.findings.len() - open(&review.findings);
    let verdict = match (review.findings.len(), objects_changed(review)) {
        _ if !counts.is_empty() => format!("Needs review: {}", counts.join(", ")),
        (0, 0) => "No findings".into(),
        (0, changed) => format!("No findings; {} changed in other ways", counted(changed, "object")),
        (count, _) => {
            format!("No open finding of a class that needs review; {}", counted(count - accepted, "other finding"))
        }
    };
    if accepted == 0 { verdict } else { format!("{verdict}; {accepted} accepted") }
}

/// `quote` is applied to the parts that are not our own words.
pub fn other_changes(review: &Review, quote: impl Fn(&str) -> String) -> String {
    let count = objects_changed(review);
    let mut text = format!("Other changes: {} besides RBAC changed", counted(count, "object"));
    if count > 0 {
        let kinds = listed(review.objects_changed.iter().map(|(kind, count)| format!("{kind} {count}")));
        _ = write!(text, " ({}). What no finding names in them is not reviewed", quote(&kinds));
    }
    text + "."
}

pub fn sentence(review: &Review, Line { finding, folded }: &Line, quote: impl Fn(&str) -> String) -> String {
    let mut text = format!("{} {}", quote(&finding.subject.to_string()), finding.change.words());
    if !finding.detail.is_empty() {
        _ = write!(text, " {}", quote(&finding.detail));
    }
    if !finding.why.is_empty() {
        _ = write!(text, ": {}", finding.why);
    }
    if let Some(reason) = &finding.reason {
        _ = write!(text, " (accepted: {})", quote(reason));
    }
    match finding.clusters.len() {
        0 => {}
        count if count == review.clusters.len() && count > 3 => _ = write!(text, " (in all {count} clusters)"),
        _ => _ = write!(text, " (in {})", quote(&listed(&finding.clusters))),
    }
    if *folded > 0 {
        _ = write!(text, "; and {folded} more like it");
    }
    text
}
