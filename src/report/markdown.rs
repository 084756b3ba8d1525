//! A review as a comment on a pull request.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::json;

use super::inert;
use super::review::{by_class, sentence, verdict};
use crate::diagnostic::{Id, Place, Result};
use crate::review::Review;

/// GitHub's limit of 65,536 characters, less ample room for the verdict and the headings.
const BUDGET: usize = 60_000;
/// What each class may use before the first classes take the rest, so that a long one cannot hide the others.
const FIRST_SHARE: usize = 3_000;
const MAX_QUOTE: usize = 600;

#[derive(Serialize)]
struct Section {
    title: &'static str,
    count: usize,
    lines: Vec<String>,
}

pub fn markdown(review: &Review) -> Result<String> {
    let groups: Vec<_> = by_class(review).collect();
    let mut sections: Vec<_> = groups
        .iter()
        .map(|group| Section { title: group[0].class.title(), count: group.len(), lines: Vec::new() })
        .collect();
    let mut left = BUDGET;
    for share in [FIRST_SHARE, BUDGET] {
        for (section, group) in sections.iter_mut().zip(&groups) {
            let floor = left.saturating_sub(share);
            for line in group[section.lines.len()..].iter().map(|finding| sentence(finding, code)) {
                let Some(after) = left.checked_sub(line.len() + "- \n".len()).filter(|after| *after >= floor) else {
                    break;
                };
                left = after;
                section.lines.push(line);
            }
        }
    }
    let cut: usize = sections.iter().map(|section| section.count - section.lines.len()).sum();
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let values = json!({"verdict": verdict(review), "sections": sections, "cut": cut});
    let text = environment.render_str(include_str!("../../templates/review.md.j2"), Serde(values));
    text.map(|text| text + "\n").map_err(|error| {
        Id::Internal.at(Place::default(), format!("the report's template failed: {error}"), "report this")
    })
}

/// A code span, in which no markup, link or mention is live.
fn code(text: &str) -> String {
    let text = inert(text);
    let (kept, rest) = text.split_at(text.floor_char_boundary(MAX_QUOTE));
    let longest_run = kept.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{kept}{}{pad}{fence}", if rest.is_empty() { "" } else { "…" })
}
