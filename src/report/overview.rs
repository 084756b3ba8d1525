//! The table with which a review starts: each operator that changes, its versions, its verdict and its worst finding.

use std::fmt::Write;

use super::markdown::code;
use super::{cut_to, inert, table, wording};
use crate::diagnostic::{counted, listed};
use crate::review::{Finding, Review, Row, Verdict};

/// The finding stands whole further down.
const MAX_CELL: usize = 120;

/// As many rows as `most` allows, below a blank line.
pub fn text(review: &Review, most: usize) -> String {
    let mut rows = cells(review, |text| inert(&cut_to(text, MAX_CELL)).into());
    let Some(count) = rows.len().checked_sub(1) else { return String::new() };
    rows.truncate(1 + count.min(most));
    let rest = (count > most).then(|| format!("and {}\n", counted(count - most, "more operator")));
    format!("\n{}{}", table(rows), rest.unwrap_or_default())
}

/// As many rows as fit in `budget` bytes, below a blank line.
pub fn markdown(review: &Review, budget: usize) -> String {
    let rows = cells(review, |text| code(&cut_to(text, MAX_CELL)).replace('|', "\\|"));
    let Some((header, rows)) = rows.split_first() else { return String::new() };
    let line = |cells: &Vec<String>| format!("\n| {} |", cells.join(" | "));
    let mut out = format!("\n{}{}", line(header), line(&vec!["---".into(); header.len()]));
    for (shown, row) in rows.iter().enumerate() {
        if out.len() > budget {
            _ = write!(out, "\n\n… and {}", counted(rows.len() - shown, "more operator"));
            break;
        }
        out += &line(row);
    }
    out
}

/// With a header, unless no operator changes. `quote` is applied to the parts that are not our own words.
fn cells(review: &Review, quote: impl Fn(&str) -> String) -> Vec<Vec<String>> {
    let version = |version: Option<&str>| match version {
        None => "none".into(),
        Some("") => "unknown".into(),
        Some(version) => quote(version),
    };
    let worst = |finding: &Finding| {
        if finding.is_stricter {
            format!("{} has a stricter schema", quote(&finding.subject.to_string()))
        } else {
            wording::clause(finding, &quote)
        }
    };
    let cells = |row: Row| {
        let verdict = match row.verdict {
            Verdict::NeedsReview => "needs review",
            Verdict::Accepted => "accepted",
            Verdict::NothingToReview => "nothing to review",
        };
        let mut cells = vec![quote(row.name), version(row.from), version(row.to), verdict.into()];
        cells.extend((!row.clusters.is_empty()).then(|| quote(&listed(&row.clusters))));
        cells.push(row.worst.map_or("none".into(), worst));
        cells
    };
    let mut rows: Vec<_> = review.rows().into_iter().map(cells).collect();
    if !rows.is_empty() {
        let clusters = (!review.clusters.is_empty()).then_some("Clusters");
        let header = ["Operator", "From", "To", "Verdict"].into_iter().chain(clusters).chain(["Worst finding"]);
        rows.insert(0, header.map(String::from).collect());
    }
    rows
}
