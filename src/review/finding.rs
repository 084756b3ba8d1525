//! One thing that a review has found, and how much it matters.

use serde::Serialize;

use super::{Change, Subject};
use crate::class::{Class, Harm};
use crate::k8s::immutable::Remedy;

/// Reads as a sentence: subject, change, detail, and why it matters. The order of the fields is that of a report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub class: Class,
    /// Whether it only narrows the values that a CRD takes, which harms no object that keeps within them.
    #[serde(rename = "stricter", skip_serializing_if = "std::ops::Not::not")]
    pub is_stricter: bool,
    pub accepted: bool,
    pub harm: Harm,
    pub subject: Subject,
    pub change: Change,
    pub why: &'static str,
    /// Users have committed this text in `accept` entries: it must not change.
    pub detail: String,
    /// The operator whose objects or API it is about. Any other about the user's own input has none.
    pub operator: Option<String>,
    /// The move of that operator, if this finding comes with it and from no edit of the config.
    #[serde(skip)]
    pub step: Option<Step>,
    /// Whether the old side shows that a milder change with this subject and detail may have come first.
    #[serde(skip)]
    pub follows_milder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<Grant>,
    /// The way past a change that the API server refuses.
    #[serde(skip)]
    pub remedy: Option<Remedy>,
    /// Of a stricter schema, the field, whichever version of the CRD it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Why it was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In a review of several clusters, those that it is true of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<String>,
}

/// From one version of an operator to another. An install comes from none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    pub from: Option<String>,
    pub to: String,
}

/// The parts of a finding about permissions, for programs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Grant {
    pub verbs: Vec<String>,
    pub target: String,
    /// `*` stands for cluster-wide.
    pub namespaces: Vec<String>,
    /// The target's group and resource, unless it is a URL or a role.
    #[serde(skip)]
    pub api: Option<(String, String)>,
}

impl Grant {
    pub fn only_reads(&self) -> bool {
        self.verbs.iter().all(|verb| matches!(verb.as_str(), "get" | "list" | "watch"))
    }
}

impl Finding {
    pub fn new(class: Class, subject: Subject, change: Change, detail: impl Into<String>) -> Self {
        Self {
            class,
            is_stricter: false,
            accepted: false,
            harm: class.usual_harm(),
            subject,
            change,
            why: "",
            detail: detail.into(),
            operator: None,
            step: None,
            follows_milder: false,
            permission: None,
            remedy: None,
            path: None,
            reason: None,
            clusters: Vec::new(),
        }
    }

    /// Whether stored objects can lose data by it, or can no longer be read.
    pub fn loses_data(&self) -> bool {
        use Change::{ChangesKind, ChangesScope, RemovesField, Retypes, StartsPruning, StopsServing};
        use Change::{RemovesServedVersion, RemovesStoredVersion, RemovesUnservedVersion};
        let loses_version =
            matches!(self.change, RemovesServedVersion | RemovesStoredVersion | RemovesUnservedVersion | StopsServing);
        let loses_fields = matches!(self.change, ChangesKind | ChangesScope | RemovesField | Retypes | StartsPruning);
        self.class == Class::OrphanedConversion || (self.class == Class::CrdBreaking && (loses_version || loses_fields))
    }

    pub fn because(self, why: &'static str) -> Self {
        Self { why, ..self }
    }

    pub fn routine(self, why: &'static str) -> Self {
        Self { class: Class::Routine, harm: Harm::Low, why, ..self }
    }

    pub fn ranked(self, harm: Harm) -> Self {
        Self { harm, ..self }
    }
}
