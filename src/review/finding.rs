//! One thing that a review has found, and how much it matters.

use serde::Serialize;

/// In the order of a report: what needs a reviewer's eye comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    OperandBroken,
    Escalation,
    WatchScope,
    UserAccessLost,
    ObjectRemoved,
    CrdRemoved,
    CrdBreaking,
    StorageVersion,
    OrphanedConversion,
    ImmutableField,
    OperatorRemoved,
    Renamed,
    PermissionAdded,
    PermissionRemoved,
    UserAccessGained,
    OperatorAdded,
    Version,
    Image,
    Webhook,
    CrdAdded,
    CrdStatus,
}

impl Class {
    pub fn needs_review(self) -> bool {
        self <= Self::PermissionAdded
    }

    /// As `accept` and `--fail-on` spell it.
    pub fn slug(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|value| value.get_name().into()).unwrap_or_default()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::OperandBroken => "Your objects that break",
            Self::Escalation => "Escalations",
            Self::WatchScope => "Watched namespaces",
            Self::UserAccessLost => "User access lost",
            Self::ObjectRemoved => "Objects removed",
            Self::CrdRemoved => "CRDs removed",
            Self::CrdBreaking => "Breaking CRD changes",
            Self::StorageVersion => "Storage versions",
            Self::OrphanedConversion => "Orphaned conversions",
            Self::ImmutableField => "Immutable fields changed",
            Self::OperatorRemoved => "Operators removed",
            Self::Renamed => "Renamed",
            Self::PermissionAdded => "Permissions added",
            Self::PermissionRemoved => "Permissions removed",
            Self::UserAccessGained => "User access gained",
            Self::OperatorAdded => "Operators added",
            Self::Version => "Versions",
            Self::Image => "Images",
            Self::Webhook => "Webhooks",
            Self::CrdAdded => "CRDs added",
            Self::CrdStatus => "Changes under .status",
        }
    }

    fn usual_harm(self) -> Harm {
        match self {
            Self::OperandBroken | Self::ObjectRemoved | Self::StorageVersion | Self::OrphanedConversion => {
                Harm::Critical
            }
            Self::WatchScope | Self::ImmutableField | Self::OperatorRemoved => Harm::Critical,
            Self::Escalation | Self::CrdRemoved | Self::CrdBreaking | Self::Renamed | Self::Version => Harm::High,
            Self::UserAccessLost | Self::PermissionAdded | Self::OperatorAdded | Self::Image | Self::Webhook => {
                Harm::Medium
            }
            Self::PermissionRemoved | Self::UserAccessGained | Self::CrdAdded | Self::CrdStatus => Harm::Low,
        }
    }
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Harm {
    Critical,
    High,
    Medium,
    Low,
}

/// Reads as a sentence: subject, change, detail, and why it matters. The order of the fields is that of a report.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub class: Class,
    pub accepted: bool,
    pub harm: Harm,
    pub subject: String,
    pub change: &'static str,
    pub why: &'static str,
    pub detail: String,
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
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Grant {
    pub verbs: Vec<String>,
    pub target: String,
    /// `*` stands for cluster-wide.
    pub namespaces: Vec<String>,
}

impl Finding {
    pub(super) fn new(class: Class, subject: &impl ToString, change: &'static str, detail: impl Into<String>) -> Self {
        Self {
            class,
            accepted: false,
            harm: class.usual_harm(),
            subject: subject.to_string(),
            change,
            why: "",
            detail: detail.into(),
            permission: None,
            reason: None,
            clusters: Vec::new(),
        }
    }

    pub(super) fn because(self, why: &'static str) -> Self {
        Self { why, ..self }
    }

    pub(super) fn ranked(self, harm: Harm) -> Self {
        Self { harm, ..self }
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::Class;

    #[test]
    fn accept_knows_every_class() {
        let slugs: Vec<String> = Class::value_variants().iter().map(|class| class.slug()).collect();
        assert_eq!(slugs, crate::config::spec::CLASSES);
    }
}
