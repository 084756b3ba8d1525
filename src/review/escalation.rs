//! The permissions with which a subject can get further permissions.

use crate::k8s::rbac::{self, Permission, Target};

const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];
/// A WebSocket client opens these with GET.
const CONNECT: &[&str] = &["create", "get"];

/// Verbs, API group, resources, and what they allow.
const RISKS: &[(&[&str], &str, &[&str], &str)] = &[
    (READ, "", &["secrets"], "reads Secrets"),
    (CONNECT, "", &["pods/exec", "pods/attach", "nodes/proxy"], "runs commands in pods"),
    (&["update", "patch"], "", &["pods/ephemeralcontainers"], "runs commands in pods"),
    (&["create"], "", &["serviceaccounts/token"], "creates tokens"),
    (WRITE, rbac::GROUP, &["roles", "clusterroles", "rolebindings", "clusterrolebindings"], "writes RBAC"),
    (
        WRITE,
        "admissionregistration.k8s.io",
        &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
        "writes webhook configurations",
    ),
    (&["use"], "security.openshift.io", &["securitycontextconstraints"], "uses an SCC"),
    (&["impersonate"], "", &["users", "groups", "serviceaccounts"], "impersonates others"),
];

/// Why this permission is an escalation, if it is one. Every verb on one resource is what the admin role is for, so
/// for a `user_role` that alone is none.
pub fn why(permission: Permission, user_role: bool) -> Option<&'static str> {
    let verb = permission.verb;
    let (group, resource) = match permission.target {
        Target::Resource { group, resource, .. } => (group, resource),
        Target::Url(url) => return (url == "*" || verb == "*").then_some("a wildcard"),
        Target::UnknownRole(name) => return name.starts_with("system:openshift:scc:").then_some("uses an SCC"),
    };
    let risk = RISKS.iter().find(|(verbs, of, resources, _)| {
        (verb == "*" || verbs.contains(&verb)) && *of == group && resources.contains(&resource)
    });
    risk.map(|(.., why)| *why).or(match verb {
        _ if group == "*" || resource.starts_with('*') || (verb == "*" && !user_role) => Some("a wildcard"),
        "bind" => Some("binds roles that it does not hold"),
        "escalate" => Some("grants what it does not hold"),
        "impersonate" => Some("impersonates others"),
        _ => None,
    })
}
