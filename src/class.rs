//! The classes of findings, which the config, the command line and the review all name.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Harm {
    Critical,
    High,
    Medium,
    Low,
}

macro_rules! classes {
    ($($needs_review:literal => { $($name:ident = $slug:literal, $harm:ident, $title:literal;)* })*) => {
        /// In the order of a report.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Class {
            $($(#[serde(rename = $slug)] $name,)*)*
        }

        impl Class {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn needs_review(self) -> bool {
                match self { $($(Self::$name)|* => $needs_review,)* }
            }

            /// As JSON, `accept` and `--fail-on` spell it.
            pub fn slug(self) -> &'static str {
                match self { $($(Self::$name => $slug,)*)* }
            }

            pub fn usual_harm(self) -> Harm {
                match self { $($(Self::$name => Harm::$harm,)*)* }
            }

            pub fn title(self) -> &'static str {
                match self { $($(Self::$name => $title,)*)* }
            }
        }
    };
}

// Those that need review, and then those that are for information.
classes! {
    true => {
        OperandBroken = "operand-broken", Critical, "Your objects that break";
        StoredObject = "stored-object", Critical, "Stored objects that break";
        StoredVersion = "stored-version", Critical, "Versions that are still stored";
        Refused = "refused", Critical, "Refused by the server";
        NotUpgradeable = "not-upgradeable", Critical, "Not upgradeable";
        Escalation = "escalation", High, "Escalations";
        WebhookReach = "webhook-reach", High, "Webhooks on others' resources";
        WatchScope = "watch-scope", Critical, "Watched namespaces";
        UserAccessLost = "user-access-lost", Medium, "User access lost";
        ObjectRemoved = "object-removed", Critical, "Objects removed";
        CrdRemoved = "crd-removed", High, "CRDs removed";
        CrdBreaking = "crd-breaking", High, "Breaking CRD changes";
        StorageVersion = "storage-version", Critical, "Storage versions";
        OrphanedConversion = "orphaned-conversion", Critical, "Orphaned conversions";
        ImmutableField = "immutable-field", Critical, "Immutable fields changed";
        FluxUnits = "flux-units", Critical, "Flux units";
        Prerequisite = "prerequisite", Critical, "New prerequisites";
        Downgrade = "downgrade", Critical, "Downgrades";
        VersionSkipped = "version-skipped", High, "Versions passed over";
        OperatorRemoved = "operator-removed", Critical, "Operators removed";
        Renamed = "renamed", High, "Renamed";
        PermissionAdded = "permission-added", Medium, "Permissions added";
    }
    false => {
        OperandUnchecked = "operand-unchecked", Medium, "Your objects that were not checked";
        DeprecatedVersion = "deprecated-version", Medium, "Deprecated versions";
        PermissionRemoved = "permission-removed", Low, "Permissions removed";
        UserAccessGained = "user-access-gained", Low, "User access gained";
        OperatorAdded = "operator-added", Medium, "Operators added";
        Version = "version", High, "Versions";
        Image = "image", Medium, "Images";
        Webhook = "webhook", Medium, "Webhooks";
        CrdAdded = "crd-added", Low, "CRDs added";
        CrdStatus = "crd-status", Low, "Changes under .status";
        Routine = "routine", Low, "Routine changes";
    }
}

impl Class {
    pub fn named(slug: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|class| class.slug() == slug)
    }
}

impl JsonSchema for Class {
    fn schema_name() -> Cow<'static, str> {
        "Class".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let slugs: Vec<&str> = Self::ALL.iter().map(|class| class.slug()).collect();
        json_schema!({"type": "string", "enum": slugs})
    }
}

/// The classes that one word of `--fail-on` stands for.
#[derive(Clone)]
pub struct Classes(Vec<Class>);

impl Classes {
    pub fn words() -> impl Iterator<Item = &'static str> {
        Class::ALL.iter().map(|class| class.slug()).chain(["review", "any"])
    }

    pub fn named(word: &str) -> Self {
        Self(match Class::named(word) {
            Some(Class::PermissionAdded) => vec![Class::PermissionAdded, Class::Escalation],
            Some(class) => vec![class],
            None if word == "review" => Class::ALL.iter().copied().filter(|class| class.needs_review()).collect(),
            None => Class::ALL.into(),
        })
    }

    pub fn contains(&self, class: Class) -> bool {
        self.0.contains(&class)
    }
}
