//! Keys with nothing after them, where to read that as "not set" would widen, move or remove something.
//!
//! A list whose last item is commented out looks like this, and so does a template whose value was missing. Any other
//! blank key, such as `env` or `patches`, means what it seems to.

use crate::diagnostic::{Diagnostic, Id, Place};
use crate::k8s::Object;
use crate::yaml::Node;

const WATCHES_ALL: &str = "it could watch every namespace";
const ANY_VERSION: &str = "another version could be installed";
const ANY_OBJECT: &str = "objects that were not meant would match";

/// A kind, a path that runs through lists, and what comes of it if that key is not set.
const HARMFUL: &[(&str, &str, &str)] = &[
    ("OperatorSet", "spec.operators.watch", WATCHES_ALL),
    ("OperatorSet", "spec.operators.catalog", ANY_VERSION),
    ("OperatorSet", "spec.operators.channel", ANY_VERSION),
    ("OperatorSet", "spec.operators.version", ANY_VERSION),
    ("OperatorSet", "spec.operators.enabled", "the operator would be installed"),
    ("OperatorSet", "spec.operators.access.aggregate", "admin, edit and view would gain the operator's APIs"),
    ("OperatorSet", "spec.operators.exclude.kind", ANY_OBJECT),
    ("OperatorSet", "spec.operators.exclude.name", ANY_OBJECT),
    ("OperatorSet", "spec.operators.patches.target.kind", ANY_OBJECT),
    ("OperatorSet", "spec.operators.patches.target.name", ANY_OBJECT),
    ("OperatorGroup", "spec.targetNamespaces", WATCHES_ALL),
    ("OperatorGroup", "spec.selector", WATCHES_ALL),
    ("OperatorGroup", "spec.selector.matchLabels", WATCHES_ALL),
    ("OperatorGroup", "spec.selector.matchExpressions", WATCHES_ALL),
    ("Subscription", "spec.source", ANY_VERSION),
    ("Subscription", "spec.channel", ANY_VERSION),
    ("Subscription", "spec.installPlanApproval", ANY_VERSION),
    ("Subscription", "spec.startingCSV", ANY_VERSION),
    ("ClusterExtension", "spec.config.inline.watchNamespace", WATCHES_ALL),
    ("ClusterExtension", "spec.source.catalog.channels", ANY_VERSION),
    ("ClusterExtension", "spec.source.catalog.version", ANY_VERSION),
    ("ClusterExtension", "spec.source.catalog.selector", ANY_VERSION),
    ("ClusterExtension", "spec.source.catalog.selector.matchLabels", ANY_VERSION),
];

/// Whether the rest of the object makes this key count for nothing.
fn is_moot(path: &str, spec: &Node) -> bool {
    match path {
        "spec.installPlanApproval" => spec["startingCSV"].is_empty(),
        "spec.startingCSV" => spec["installPlanApproval"].str() != "Manual",
        _ => path.starts_with("spec.selector") && !spec["targetNamespaces"].is_empty(),
    }
}

/// `is_blank` tells a blank from a `null` that was written on purpose, where that can still be told.
pub fn harmful(object: &Object, is_blank: fn(&Node) -> bool) -> Vec<Diagnostic> {
    let rows = HARMFUL.iter().filter(|(kind, path, _)| *kind == object.kind() && !is_moot(path, object.spec()));
    let mut faults = Vec::new();
    for (_, path, harm) in rows {
        let key = path.rsplit('.').next().unwrap_or_default();
        for (node, operator) in at_path(&object.body, path) {
            let blank = std::iter::once(node).chain(node.items()).find(|node| is_blank(node));
            faults.extend(blank.map(|blank| fault(object.at(blank), key, harm, operator)));
        }
    }
    faults
}

fn fault(place: Place, key: &str, harm: &str, operator: Option<&str>) -> Diagnostic {
    let message = format!("`{key}` has no value, so {harm}");
    let fault = Id::BlankKey.at(place, message, "fill it in, or delete the line if you mean that");
    Diagnostic { operator: operator.map(Into::into), ..fault }
}

/// Each with the name of the entry of `operators` that it is in.
fn at_path<'a>(root: &'a Node, path: &str) -> Vec<(&'a Node, Option<&'a str>)> {
    let mut reached = vec![(root, None)];
    for key in path.split('.') {
        let mut next = Vec::new();
        for (node, operator) in reached {
            let holders = if node.is_list() { node.items() } else { std::slice::from_ref(node) };
            for holder in holders {
                let operator = operator.or(holder["name"].text().filter(|_| node.is_list()));
                next.extend(holder.get(key).map(|child| (child, operator)));
            }
        }
        reached = next;
    }
    reached
}
