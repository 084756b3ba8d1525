//! The permissions with which a subject can get further permissions.

use std::collections::HashSet;

use super::Harm;
use crate::k8s::rbac::{self, Permission, Target};
use crate::k8s::{Object, schema};

const READ: &[&str] = &["get", "list", "watch"];
const WRITE: &[&str] = &["create", "update", "patch"];
const WRITE_OR_DELETE: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];
/// A WebSocket client opens these with GET.
const CONNECT: &[&str] = &["create", "get"];
const WEBHOOKS: &[&str] = &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];

/// Verbs, API group, resources, and what they allow.
type Risky = (&'static [&'static str], &'static str, &'static [&'static str], &'static str);

const ANYWHERE: &[Risky] = &[
    (READ, "", &["secrets"], "reads Secrets"),
    (CONNECT, "", &["pods/exec", "pods/attach", "nodes/proxy"], "runs commands in pods"),
    (&["update", "patch"], "", &["pods/ephemeralcontainers"], "runs commands in pods"),
    (&["create"], "", &["serviceaccounts/token"], "creates tokens"),
    (&["escalate"], rbac::GROUP, &["roles", "clusterroles"], "grants what it does not hold"),
    (&["bind"], rbac::GROUP, &["roles", "clusterroles"], "binds roles that it does not hold"),
    (WRITE_OR_DELETE, rbac::GROUP, &["roles", "clusterroles", "rolebindings", "clusterrolebindings"], "writes RBAC"),
    (WRITE_OR_DELETE, "admissionregistration.k8s.io", WEBHOOKS, "writes webhook configurations"),
    (WRITE, "admissionregistration.k8s.io", &["mutatingadmissionpolicies"], "writes admission policies"),
    (&["use"], "security.openshift.io", &["securitycontextconstraints"], "uses an SCC"),
    (WRITE, "security.openshift.io", &["securitycontextconstraints"], "writes SCCs"),
    (&["impersonate"], "", &["users", "groups", "serviceaccounts"], "impersonates others"),
    (&["impersonate"], "authentication.k8s.io", &["uids", "userextras"], "impersonates others"),
    (&["approve"], "certificates.k8s.io", &["signers"], "approves certificates"),
];

/// A pod can run as any account of its namespace, so these reach every account only when they are cluster-wide.
const CLUSTER_WIDE: &[Risky] = &[
    (&["create"], "", &["pods", "replicationcontrollers"], WORKLOADS),
    (WRITE, "apps", &["deployments", "daemonsets", "statefulsets", "replicasets"], WORKLOADS),
    (WRITE, "batch", &["jobs", "cronjobs"], WORKLOADS),
    (WRITE, "apps.openshift.io", &["deploymentconfigs"], WORKLOADS),
];
const WORKLOADS: &str = "runs workloads as any account";

/// Groups in which every verb on every resource leads no further.
const HARMLESS_GROUPS: [&str; 3] = ["coordination.k8s.io", "events.k8s.io", "monitoring.coreos.com"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Risk {
    pub harm: Harm,
    pub why: &'static str,
}

/// The API groups that an operator defines.
pub type OwnGroups<'a> = HashSet<&'a str>;

pub fn defined_group(object: &Object) -> Option<&str> {
    let defines = object.is_crd() || object.is("apiregistration.k8s.io", "APIService");
    object.spec()["group"].text().filter(|group| defines && !schema::is_builtin_group(group))
}

/// admin, edit and view hold wherever someone is bound to them, so the riskiest namespace counts.
pub fn risk_in_user_role(permission: Permission) -> Option<Risk> {
    risk(Permission { namespace: Some("kube-system"), ..permission }, &OwnGroups::new())
}

/// Whether it changes objects of Kubernetes itself, which no operator's users need for its API.
pub fn writes_builtin(permission: Permission) -> bool {
    let is_builtin = matches!(permission.target, Target::Resource { group, .. } if schema::is_builtin_group(group));
    is_builtin && !READ.contains(&permission.verb)
}

/// `permission` has no namespace if it is cluster-wide.
pub fn risk(permission: Permission, own_groups: &OwnGroups) -> Option<Risk> {
    let is_everywhere = permission.namespace.is_none();
    let verb = permission.verb;
    let (group, resource, name) = match permission.target {
        Target::Resource { group, resource, name } => (group, resource, name),
        Target::Url(url) => return (url == "*").then_some(Risk { harm: Harm::Medium, why: "a wildcard" }),
        Target::UnknownRole(name) => {
            let roles =
                [("system:openshift:scc:", "uses an SCC"), ("system:controller:", "acts as a built-in controller")];
            return roles
                .into_iter()
                .find(|(start, _)| name.starts_with(start))
                .map(|(_, why)| Risk { harm: Harm::High, why });
        }
    };
    let covers = |risky: &str| resource == risky || resource.strip_prefix('*').is_some_and(|end| risky.ends_with(end));
    let grants = |(verbs, of, resources, _): &&Risky| {
        (verb == "*" || verbs.contains(&verb))
            && (group == "*" || group == *of)
            && resources.iter().copied().any(covers)
    };
    let reaches_accounts = is_everywhere && name.is_none();
    // The accounts of the control plane are there.
    let reaches_powerful_accounts = reaches_accounts || (permission.namespace == Some("kube-system") && name.is_none());
    let known = ANYWHERE.iter().chain(CLUSTER_WIDE.iter().filter(|_| reaches_powerful_accounts)).find(grants);
    if let Some((.., why)) = known {
        let is_everything = (group, resource) == ("*", "*");
        let harm = match (is_everywhere, name) {
            (true, None) if is_everything || *why != WORKLOADS => Harm::Critical,
            (false, _) if is_everything => Harm::High,
            (true, _) => Harm::High,
            (false, _) => Harm::Medium,
        };
        return Some(Risk {
            harm,
            why: if is_everything && verb == "*" { "a wildcard that grants everything" } else { why },
        });
    }
    let is_harmless = own_groups.contains(group)
        || HARMLESS_GROUPS.contains(&group)
        || matches!(resource, "events" | "leases")
        || resource.ends_with("/status")
        || resource.ends_with("/finalizers");
    // Writing all of someone else's API may amount to anything.
    let is_open_ended = verb == "*" || (resource == "*" && !READ.contains(&verb));
    (reaches_accounts && is_open_ended && !is_harmless).then_some(Risk { harm: Harm::Low, why: "a wildcard" })
}
