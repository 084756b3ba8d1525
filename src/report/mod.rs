//! Diagnostics, reviews and tables as text for people and as formats for programs.

pub mod diagnostics;
mod excerpt;
pub mod health;
pub mod images;
mod inquiries;
pub mod markdown;
pub mod moves;
mod overview;
pub mod permissions;
pub mod review;
pub mod sarif;
pub mod status;
mod wording;

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

/// The `version` of every JSON document that we print. Fields may be added within a version.
pub const JSON_VERSION: u32 = 1;

/// Someone else's text on one line, with nothing in it that a terminal or a CI log would act on.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Someone else's text, cut to what a line of a report can bear.
fn shortened(text: &str) -> String {
    cut_to(text, 600)
}

fn cut_to(text: &str, bytes: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(bytes));
    format!("{kept}{}", if rest.is_empty() { "" } else { "…" })
}

pub fn json(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).unwrap_or_default() + "\n"
}

/// Rows in aligned columns.
pub fn table<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> String {
    let cells = |row: Row| row.as_ref().iter().map(|cell| inert(cell).into_owned()).collect();
    let rows: Vec<Vec<String>> = rows.into_iter().map(cells).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(200)).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (cell, width) in row.iter().zip(&widths) {
            _ = write!(text, "{cell:width$}  ");
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}
