//! The part of a review that says what each cluster was asked, what was not checked, and what to do.

use std::fmt::Write;

use super::{inert, markdown, shortened, table};
use crate::diagnostic::counted;
use crate::review::{Inquiry, Remedy};

/// In bytes, for all that follows the table, unless everything is asked for.
const BUDGET: usize = 20_000;

/// What the verdict must add, so that it is not taken for more than it is.
pub fn reservation(inquiries: &[Inquiry]) -> String {
    match inquiries.iter().filter(|inquiry| inquiry.error.is_some()).count() {
        0 if inquiries.iter().all(|inquiry| inquiry.not_checked.is_empty()) => String::new(),
        0 => "; not everything was checked".into(),
        count => format!("; {} not reached", counted(count, "cluster")),
    }
}

fn rows(inquiries: &[Inquiry], header: [&str; 3]) -> Vec<Vec<String>> {
    let row = |inquiry: &Inquiry| {
        let stored = counted(inquiry.stored_objects, "stored object");
        let checked = format!("{stored}, and {} in a dry run", counted(inquiry.tried_objects, "object"));
        let result = if inquiry.error.is_some() { "unreachable".into() } else { checked };
        vec![inquiry.cluster.clone(), inquiry.context.clone(), result]
    };
    [header.map(String::from).into()].into_iter().chain(inquiries.iter().map(row)).collect()
}

fn script(remedy: &Remedy, indent: &str) -> String {
    let commands: Vec<String> = remedy.commands.iter().map(|command| format!("{indent}{}", inert(command))).collect();
    commands.join(" &&\n")
}

/// The paragraphs below the table. `quote` is for what is not our own words.
fn details(inquiries: &[Inquiry], budget: usize, quote: impl Fn(&str) -> String) -> String {
    let mut paragraphs = Vec::new();
    for Inquiry { cluster, error, not_checked, remedies, .. } in inquiries {
        let cluster = quote(cluster);
        paragraphs.extend(error.iter().map(|error| format!("{cluster} was not reached: {}", quote(error))));
        if !not_checked.is_empty() {
            let lines: Vec<String> = not_checked.iter().map(|line| format!("  - {}", quote(line))).collect();
            paragraphs.push(format!("Not checked in {cluster}:\n{}", lines.join("\n")));
        }
        for remedy in remedies {
            let advice = format!("Remedy for {} in {cluster}. {}", quote(&remedy.subject), remedy.advice);
            // The indent makes it a block of code in Markdown.
            let end = if remedy.commands.is_empty() { ".".into() } else { format!(":\n\n{}", script(remedy, "    ")) };
            paragraphs.push(advice + &end);
        }
    }
    let mut out = String::new();
    for (shown, paragraph) in paragraphs.iter().enumerate() {
        if out.len() + paragraph.len() > budget {
            _ = writeln!(
                out,
                "\n`olmrender diff --all` prints the other {}.",
                counted(paragraphs.len() - shown, "note")
            );
            break;
        }
        _ = writeln!(out, "\n{paragraph}");
    }
    out
}

pub fn text(inquiries: &[Inquiry], is_whole: bool) -> String {
    if inquiries.is_empty() {
        return String::new();
    }
    let quote = |text: &str| if is_whole { inert(text).into() } else { shortened(&inert(text)) };
    let details = details(inquiries, if is_whole { usize::MAX } else { BUDGET }, quote);
    format!("\n{}{details}", table(rows(inquiries, ["CLUSTER", "CONTEXT", "CHECKED"])))
}

pub fn markdown(inquiries: &[Inquiry]) -> String {
    if inquiries.is_empty() {
        return String::new();
    }
    let table = markdown::table(&rows(inquiries, ["Cluster", "Context", "Checked"]));
    format!("\n{table}{}", details(inquiries, BUDGET, markdown::code))
}
