//! Fields that the API server will not change in place.

use super::{Change, Class, Finding, Side, Subject};
use crate::k8s::{Object, schema};
use crate::yaml::Node;

/// Kinds, a field of theirs, and what it is when it is not set.
const FIELDS: &[(&[&str], &[&str], &str)] = &[
    (&["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet"], &["spec", "selector", "matchLabels"], ""),
    (&["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet"], &["spec", "selector", "matchExpressions"], ""),
    (&["RoleBinding", "ClusterRoleBinding"], &["roleRef", "kind"], ""),
    (&["RoleBinding", "ClusterRoleBinding"], &["roleRef", "name"], ""),
    (&["CustomResourceDefinition"], &["spec", "scope"], ""),
    (&["Service"], &["spec", "clusterIP"], ""),
    (&["Secret"], &["type"], "Opaque"),
    (&["PriorityClass"], &["value"], ""),
    (&["Job"], &["spec", "template"], ""),
];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (identity, before, after) in old.changed(new).filter(|(identity, ..)| schema::is_builtin_group(&identity.group))
    {
        let mut report = |detail: String| {
            let why = "the sync fails until the object is deleted and made again";
            findings.push(
                Finding::new(Class::ImmutableField, Subject::Object(identity.clone()), Change::Changes, detail)
                    .because(why),
            );
        };
        for (_, path, default) in FIELDS.iter().filter(|(kinds, ..)| kinds.contains(&before.kind())) {
            let value = |object: &Object| {
                Some(object.body.path(path).clone())
                    .filter(|node| !node.is_empty())
                    .unwrap_or_else(|| Node::from(*default))
            };
            match path.join(".") {
                _ if value(before) == value(after) => {}
                // A pod's variables may hold passwords, and a report is posted on a pull request.
                field if field == "spec.template" => report(field),
                field => report(format!("{field}: {} -> {}", value(before), value(after))),
            }
        }
        if before.body["immutable"].is_true()
            && ["data", "binaryData", "stringData", "immutable"].iter().any(|key| before.body[key] != after.body[key])
        {
            report("its data, which is marked immutable".into());
        }
    }
}
