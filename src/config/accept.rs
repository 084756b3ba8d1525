//! The entries of `accept`, each of which is one of two kinds.

use super::located::Located;
use super::spec;
use crate::class::Class;
use crate::diagnostic::{Diagnostics, Result};

/// The reason in each entry that we print.
pub const PLACEHOLDER: &str = "say why this is safe";

#[derive(Debug)]
pub struct Acceptance {
    pub covers: Covered,
    pub reason: String,
}

#[derive(Debug)]
pub enum Covered {
    /// One finding, in the words of the JSON report.
    Finding { class: Class, subject: String, change: Option<String>, detail: String },
    /// What an operator's move to this version brings.
    Move { operator: String, from: Option<String>, to: String },
}

pub fn entries(written: &[Located<spec::Acceptance>], found: &mut Diagnostics) -> Vec<Located<Acceptance>> {
    written.iter().filter_map(|written| found.take(entry(written))).collect()
}

fn entry(written: &Located<spec::Acceptance>) -> Result<Located<Acceptance>> {
    let spec::Acceptance { class, subject, change, detail, operator, version, from, reason } = written.value.clone();
    if is_placeholder(&reason) {
        let help = "replace it with why this change is safe here: the entry is the record of the review";
        return Err(reason.invalid(format!("`{reason}` is a placeholder, and no reason"), help));
    }
    let has_wording = change.is_some() || detail.is_some();
    let covers = match (class, subject, operator, version) {
        (Some(class), Some(subject), None, None) if from.is_none() => {
            Covered::Finding { class, subject, change, detail: detail.unwrap_or_default() }
        }
        (None, None, Some(operator), Some(version)) if !has_wording => {
            Covered::Move { operator, from: from.map(|from| from.0), to: version.0 }
        }
        _ => {
            let help = "give it `class`, `subject`, `change` and `detail`, or else `operator` and `version`";
            return Err(written.invalid("this entry of `accept` names neither one finding nor one version", help));
        }
    };
    Ok(written.with(Acceptance { covers, reason: reason.value }))
}

fn is_placeholder(reason: &str) -> bool {
    let words = reason.trim_matches(|c: char| c.is_whitespace() || c.is_ascii_punctuation());
    ["", PLACEHOLDER, "todo", "tbd", "fixme"].iter().any(|placeholder| words.eq_ignore_ascii_case(placeholder))
}
