//! A review as text, Markdown and JSON.

use std::collections::BTreeMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use serde_json::json;

use super::excerpt::{self, Limits, Section};
use super::markdown::{self, code};
use super::wording::{self, objects_changed, other_changes, sentence, verdict};
use super::{JSON_VERSION, inert, inquiries, overview, shortened};
use crate::diagnostic::Result;
use crate::review::{Finding, Review, accept_lines};

const MAX_LINES: usize = 120;
/// The verdict, the other changes and the closing note, and room for the entries that a failing `diff` prints.
const FRAME_LINES: usize = 4 + MAX_ENTRIES + 4;
/// A blank line, a title, and the count of what is cut.
const SECTION_LINES: usize = 3;
const MAX_ENTRIES: usize = 10;
const MAX_OPERATORS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Folded,
    All,
}

pub fn text(review: &Review, extent: Extent) -> String {
    let topics = excerpt::topics(review);
    let overview = overview::text(review, if extent == Extent::All { usize::MAX } else { MAX_OPERATORS });
    let limits = match extent {
        Extent::Folded => {
            let budget =
                MAX_LINES.saturating_sub(FRAME_LINES + overview.lines().count() + SECTION_LINES * topics.len());
            Limits { budget: budget.max(topics.len()), repeats: 3 }
        }
        Extent::All => Limits { budget: usize::MAX, repeats: usize::MAX },
    };
    let quote = |text: &str| if extent == Extent::All { inert(text).into() } else { shortened(&inert(text)) };
    let sections = excerpt::choose(&topics, &limits, |_| 1);
    let bold = Style::new().bold();
    let mut out = format!("{bold}{}{bold:#}\n", verdict(review, &topics));
    if !review.findings.is_empty() || objects_changed(review) > 0 {
        _ = writeln!(out, "{}", other_changes(review, quote));
    }
    out += &overview;
    for Section { topic, lines, cut } in &sections {
        let style = if topic.class.needs_review() { AnsiColor::Red.on_default().bold() } else { bold };
        _ = writeln!(out, "\n{style}{}{style:#}", topic.title());
        for line in lines {
            _ = writeln!(out, "  - {}", wording::line(review, line, quote));
            for finding in line.iter().filter(|finding| finding.is_stricter && extent == Extent::All) {
                _ = writeln!(out, "    - {}", sentence(finding, quote));
            }
        }
        if *cut > 0 {
            _ = writeln!(out, "  - and {cut} more");
        }
    }
    if let (hidden @ 1.., Extent::Folded) = (excerpt::hidden(review, &sections), extent) {
        _ = writeln!(out, "\n{hidden} more are folded or cut. `--all` lists every finding.");
    }
    out + &inquiries::text(&review.inquiries, extent == Extent::All)
}

pub fn markdown(review: &Review) -> Result<String> {
    let asked = inquiries::markdown(&review.inquiries);
    let topics = excerpt::topics(review);
    let overview = overview::markdown(review, markdown::BUDGET / 3);
    let limits = Limits { budget: markdown::BUDGET.saturating_sub(overview.len() + asked.len()), repeats: 10 };
    let sections = excerpt::choose(&topics, &limits, |line| wording::line(review, line, code).len() + "- \n".len());
    let section = |Section { topic, lines, cut }: &Section| {
        let lines: Vec<_> = lines.iter().map(|line| wording::line(review, line, code)).collect();
        let open = topic.class.needs_review();
        json!({"title": topic.title(), "open": open, "count": topic.count(), "lines": lines, "cut": cut})
    };
    let values = json!({
        "verdict": verdict(review, &topics),
        "other_changes": other_changes(review, code),
        "overview": overview,
        "sections": sections.iter().map(section).collect::<Vec<_>>(),
        "cut": excerpt::hidden(review, &sections),
    });
    markdown::fill(include_str!("../../templates/review.md.j2"), &values).map(|report| report + &asked)
}

pub fn json(review: &Review) -> String {
    let mut document = json!({
        "version": JSON_VERSION,
        "verdict": verdict(review, &excerpt::topics(review)),
        "counts": review.by_class().map(|group| (group[0].class, group.len())).collect::<BTreeMap<_, _>>(),
        "operators": review.rows(),
        "findings": review.findings,
        "objectsChanged": objects_changed(review),
        "objectsChecked": review.operands,
    });
    if !review.clusters.is_empty() {
        document["clusters"] = json!(review.clusters);
    }
    if !review.inquiries.is_empty() {
        document["live"] = json!(review.inquiries);
    }
    super::json(&document)
}

/// The lines to paste into a config, with which these findings no longer fail `diff`.
pub fn acceptances(failing: &[&Finding], extent: Extent) -> Vec<String> {
    let most = if extent == Extent::All { usize::MAX } else { 1 + MAX_ENTRIES };
    let mut lines = accept_lines(failing.iter().copied());
    if lines.len() > most {
        let others = lines.split_off(most).len();
        lines.push(format!("`--all` prints the other {others} entries."));
    }
    lines.insert(0, "Once you have reviewed these, add this under `spec` in the config, with your own reason:".into());
    lines
}
