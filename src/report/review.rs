//! A review as text and as JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde_json::json;

pub use super::markdown::markdown;
use super::{JSON_VERSION, inert};
use crate::diagnostic::counted;
use crate::review::{Finding, Review};

pub(super) fn by_class(review: &Review) -> impl Iterator<Item = &[Finding]> {
    review.findings.chunk_by(|a, b| a.class == b.class)
}

pub(super) fn verdict(review: &Review) -> String {
    let serious = by_class(review).filter(|group| group[0].class.needs_review());
    let counts: Vec<String> = serious.map(|group| format!("{} ({})", group[0].class.title(), group.len())).collect();
    match (counts.is_empty(), review.findings.len(), review.objects_changed) {
        (false, ..) => format!("Needs review: {}", counts.join(", ")),
        (true, 0, 0) => "No findings".into(),
        (true, 0, changed) => format!("No findings; {} changed in other ways", counted(changed, "object")),
        (true, count, _) => {
            format!("No permission added, no access lost and nothing broken; {}", counted(count, "other finding"))
        }
    }
}

/// A finding as a sentence, with `quote` applied to the parts that are not our own words.
pub(super) fn sentence(finding: &Finding, quote: impl Fn(&str) -> String) -> String {
    let mut text = format!("{} {}", quote(&finding.subject), finding.change);
    if !finding.detail.is_empty() {
        _ = write!(text, " {}", quote(&finding.detail));
    }
    if !finding.why.is_empty() {
        _ = write!(text, ": {}", finding.why);
    }
    text
}

pub fn text(review: &Review) -> String {
    let bold = Style::new().bold();
    let mut out = format!("{bold}{}{bold:#}\n", verdict(review));
    for group in by_class(review) {
        let style = if group[0].class.needs_review() { AnsiColor::Red.on_default().bold() } else { bold };
        _ = writeln!(out, "\n{style}{}{style:#}", group[0].class.title());
        for finding in group {
            _ = writeln!(out, "  - {}", sentence(finding, |text| inert(text).into()));
        }
    }
    out
}

pub fn json(review: &Review) -> String {
    super::json(&json!({
        "version": JSON_VERSION,
        "verdict": verdict(review),
        "counts": by_class(review).map(|group| (group[0].class, group.len())).collect::<BTreeMap<_, _>>(),
        "findings": review.findings,
        "objectsChanged": review.objects_changed,
    }))
}
