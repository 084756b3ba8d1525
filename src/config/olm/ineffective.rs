//! The fields of OLM's objects that do something under OLM and nothing here.
//!
//! Every other field has its effect, or is listed in `docs/subscriptions.md` as needing none.

use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::Object;
use crate::yaml::Node;

struct Field {
    kinds: &'static [&'static str],
    path: &'static [&'static str],
    /// Whether this value of it would have done something.
    matters: fn(&Node) -> bool,
    id: Id,
    /// Follows the field's name.
    message: &'static str,
    help: &'static str,
}

const NO_CAP: &str =
    "caps the rights that an install may grant, and that cap is gone: the bundle gets all that it asks for";
const REVIEW_RIGHTS: &str = "review what the operator may do, then remove the field or ignore this";

fn is_set(value: &Node) -> bool {
    !value.is_empty()
}

const FIELDS: &[Field] = &[
    Field {
        kinds: &["OperatorGroup"],
        path: &["spec", "serviceAccountName"],
        matters: is_set,
        id: Id::ScopedInstall,
        message: NO_CAP,
        help: REVIEW_RIGHTS,
    },
    Field {
        kinds: &["ClusterExtension"],
        path: &["spec", "serviceAccount"],
        matters: is_set,
        id: Id::ScopedInstall,
        message: NO_CAP,
        help: REVIEW_RIGHTS,
    },
    Field {
        kinds: &["OperatorGroup"],
        path: &["spec", "staticProvidedAPIs"],
        matters: Node::is_true,
        id: Id::IgnoredSetting,
        message: "has no effect: the group's roles cover the APIs of its operators, and no API is reserved for it",
        help: "remove it",
    },
    Field {
        kinds: &["OperatorGroup"],
        path: &["spec", "upgradeStrategy"],
        matters: |value| is_set(value) && value.str() != "Default",
        id: Id::IgnoredSetting,
        message: "has no effect: a failed version never holds up `olmrender update`",
        help: "remove it",
    },
    Field {
        kinds: &["ClusterExtension"],
        path: &["spec", "install", "preflight", "crdUpgradeSafety", "enforcement"],
        matters: |value| value.str() == "Strict",
        id: Id::IgnoredSetting,
        message: "has no effect: `render` refuses a CRD change that can lose data, and only warns of a stricter schema",
        help: "gate on the rest with `olmrender diff --fail-on review`, and remove the field",
    },
    Field {
        kinds: &["ClusterExtension"],
        path: &["spec", "progressDeadlineMinutes"],
        matters: is_set,
        id: Id::IgnoredSetting,
        message: "has no effect: your GitOps tool waits for the rollout",
        help: "remove it, and set a timeout there",
    },
    Field {
        kinds: &["CatalogSource"],
        path: &["spec", "updateStrategy", "registryPoll"],
        matters: |value| !value.is_null(),
        id: Id::RegistryPoll,
        message: "has no effect: nothing polls the image",
        help: "remove it, and run `olmrender update` or change the image to move on",
    },
    Field {
        kinds: &["ClusterCatalog"],
        path: &["spec", "source", "image", "pollIntervalMinutes"],
        matters: is_set,
        id: Id::RegistryPoll,
        message: "has no effect: nothing polls the image",
        help: "remove it, and run `olmrender update` to move on",
    },
    Field {
        kinds: &["CatalogSource"],
        path: &["metadata", "annotations", "olm.catalogImageTemplate"],
        matters: is_set,
        id: Id::IgnoredSetting,
        message: "has no effect: the image does not follow the cluster's version",
        help: "change `spec.image` when you upgrade the cluster, and remove the annotation",
    },
];

/// Fields that take one of a few words. To read another as the default could move a version.
const WORDS: &[(&str, &[&str], &[&str])] = &[
    ("Subscription", &["spec", "installPlanApproval"], &["Automatic", "Manual"]),
    ("ClusterExtension", &["spec", "source", "sourceType"], &["Catalog"]),
    (
        "ClusterExtension",
        &["spec", "source", "catalog", "upgradeConstraintPolicy"],
        &["CatalogProvided", "SelfCertified"],
    ),
    ("ClusterExtension", &["spec", "config", "configType"], &["Inline"]),
    ("ClusterCatalog", &["spec", "source", "type"], &["Image"]),
    ("ClusterCatalog", &["spec", "availabilityMode"], &["Available", "Unavailable"]),
];

/// For an object that we stand in for. One that passes through to OLM keeps its meaning.
pub fn warn(object: &Object, found: &mut Diagnostics) {
    let named = |path: &[&str]| format!("`{}` of {}", path[path.len() - 1], object.identity());
    for field in FIELDS.iter().filter(|field| field.kinds.contains(&object.kind())) {
        let value = object.body.path(field.path);
        if (field.matters)(value) {
            found.add(field.id, object.at(value), format!("{} {}", named(field.path), field.message), field.help);
        }
    }
    for (_, path, words) in WORDS.iter().filter(|(kind, ..)| *kind == object.kind()) {
        let value = object.body.path(path);
        if let Some(word) = value.text().filter(|word| !words.contains(word)) {
            let message = format!("{} cannot be `{word}`", named(path));
            found.add(Id::InvalidConfig, object.at(value), message, format!("use one of: {}", words.join(", ")));
        }
    }
}
