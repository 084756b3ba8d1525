//! The sentences of a review, which text and Markdown share.

use std::collections::HashSet;
use std::fmt::Write;
use std::hash::Hash;

use super::excerpt::{Line, Topic};
use super::inquiries;
use crate::diagnostic::{counted, listed};
use crate::review::{Change, Finding, Review, Tally};

pub fn objects_changed(review: &Review) -> usize {
    review.objects_changed.values().sum()
}

/// It says what was found, and never that an upgrade is safe.
pub fn verdict(review: &Review, topics: &[Topic]) -> String {
    let serious = topics.iter().filter(|topic| topic.class.needs_review() && topic.open() > 0);
    let counts: Vec<String> = serious.map(|topic| format!("{} ({})", topic.title(), topic.open())).collect();
    let accepted = review.findings.iter().filter(|finding| finding.accepted).count();
    let verdict = match (review.findings.len(), objects_changed(review)) {
        _ if !counts.is_empty() => format!("Needs review: {}", counts.join(", ")),
        (0, 0) => "No findings".into(),
        (0, changed) => format!("No findings; {} changed in other ways", counted(changed, "object")),
        (count, _) => {
            format!("No open finding of a class that needs review; {}", counted(count - accepted, "other finding"))
        }
    };
    let verdict = verdict + &inquiries::reservation(&review.inquiries);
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

pub fn line(review: &Review, line: Line, quote: impl Fn(&str) -> String) -> String {
    let first = line[0];
    let text = if first.is_stricter { stricter(review, line, &quote) } else { sentence(first, &quote) };
    let mut text = text + &standing(review, first, &quote);
    if line.len() > 1 && !first.is_stricter {
        _ = write!(text, "; and {} more like it", line.len() - 1);
    }
    text
}

/// What happens, without why it matters.
pub fn clause(finding: &Finding, quote: impl Fn(&str) -> String) -> String {
    let mut text = format!("{} {}", quote(&finding.subject.to_string()), finding.change.words());
    if !finding.detail.is_empty() {
        _ = write!(text, " {}", quote(&finding.detail));
    }
    text
}

pub fn sentence(finding: &Finding, quote: impl Fn(&str) -> String) -> String {
    let clause = clause(finding, quote);
    if finding.why.is_empty() { clause } else { format!("{clause}: {}", finding.why) }
}

/// Whether a finding is accepted, and where it is true.
fn standing(review: &Review, finding: &Finding, quote: impl Fn(&str) -> String) -> String {
    let mut text = finding.reason.as_ref().map(|reason| format!(" (accepted: {})", quote(reason))).unwrap_or_default();
    match finding.clusters.len() {
        0 => {}
        count if count == review.clusters.len() && count > 3 => _ = write!(text, " (in all {count} clusters)"),
        _ => _ = write!(text, " (in {})", quote(&listed(&finding.clusters))),
    }
    text
}

/// All that makes one CRD stricter, of which the worst comes first.
fn stricter(review: &Review, findings: Line, quote: impl Fn(&str) -> String) -> String {
    const NAMED: usize = 3;
    let crd = findings[0].subject.to_string();
    let paths = distinct(findings.iter().filter_map(|finding| finding.path.as_deref()));
    let changes = distinct(findings.iter().map(|finding| match finding.change {
        Change::NewlyRequires => "newly requires a field",
        Change::RefusesNull => "no longer allows null",
        change => change.words(),
    }));
    let named = quote(&listed(paths.iter().take(NAMED))) + if paths.len() > NAMED { ", …" } else { "" };
    let objects = tally(review.operands.get(&crd).copied().unwrap_or_default());
    format!("{} is stricter at {} ({named}): {}; {objects}", quote(&crd), counted(paths.len(), "path"), listed(changes))
}

fn distinct<T: Copy + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

fn tally(Tally { checked, fitting, unchecked }: Tally) -> String {
    let text = match checked {
        0 if unchecked == 0 => return "your input has no object of it to check".into(),
        0 => return format!("{unchecked} of your objects could not be checked"),
        1 => "1 of your objects was checked".into(),
        _ => format!("{checked} of your objects were checked"),
    };
    let text = format!("{text} and {fitting} still {}", if fitting == 1 { "fits" } else { "fit" });
    if unchecked == 0 { text } else { format!("{text}, and {unchecked} could not be checked") }
}
