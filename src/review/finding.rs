//! One thing that a review has found, and how much it matters.

use serde::Serialize;

use super::{Change, Subject};
use crate::class::{Class, Harm};

/// Reads as a sentence: subject, change, detail, and why it matters. The order of the fields is that of a report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub class: Class,
    pub accepted: bool,
    pub harm: Harm,
    pub subject: Subject,
    pub change: Change,
    pub why: &'static str,
    /// Users have committed this text in `accept` entries: it must not change.
    pub detail: String,
    /// The operator whose objects it is about. One about the user's own input has none.
    #[serde(skip)]
    pub operator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<Grant>,
    /// Why it was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In a review of several clusters, those that it is true of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<String>,
}

/// The parts of a finding about permissions, for programs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Grant {
    pub verbs: Vec<String>,
    pub target: String,
    /// `*` stands for cluster-wide.
    pub namespaces: Vec<String>,
}

impl Finding {
    pub fn new(class: Class, subject: Subject, change: Change, detail: impl Into<String>) -> Self {
        Self {
            class,
            accepted: false,
            harm: class.usual_harm(),
            subject,
            change,
            why: "",
            detail: detail.into(),
            operator: None,
            permission: None,
            reason: None,
            clusters: Vec::new(),
        }
    }

    pub fn because(self, why: &'static str) -> Self {
        Self { why, ..self }
    }

    pub fn ranked(self, harm: Harm) -> Self {
        Self { harm, ..self }
    }
}
