//! An entry of `accept` for a permission or privilege that is gone. It would let that come back unseen.

use super::RenderedCluster;
use crate::class::Class;
use crate::config::Located;
use crate::config::spec::Acceptance;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::rbac::{Held, Permission, Target, USER_ROLES};
use crate::k8s::{pod, privileges};

pub fn check(cluster: &RenderedCluster, found: &mut Diagnostics) {
    let gains = [Class::Escalation, Class::PermissionAdded, Class::UserAccessGained];
    for entry in cluster.config.accepted.iter().filter(|entry| gains.contains(&entry.class)) {
        // An entry of a base may be for an operator that only other clusters run.
        let is_inherited = entry.place.file != cluster.config.place.file;
        if !is_held(cluster, entry).unwrap_or(is_inherited) {
            let message = format!("{} does not hold what this entry accepts: {}", entry.subject, entry.detail);
            found.add(Id::UnusedAccept, entry.place.clone(), message, "remove the entry, so that a return is reviewed");
        }
    }
}

/// `None` if the cluster has no such subject.
fn is_held(cluster: &RenderedCluster, entry: &Located<Acceptance>) -> Option<bool> {
    let mut workloads = cluster.rendered.objects().filter_map(|object| Some((object, pod::template(object)?)));
    if let Some((_, template)) = workloads.find(|(object, _)| object.identity().to_string() == entry.subject) {
        return Some(privileges::is_true_of(template, &entry.detail));
    }
    let role = entry.subject.strip_prefix("ClusterRole ").filter(|role| USER_ROLES.contains(role));
    let held = match role {
        Some(role) => cluster.access.of_user_role(role, None),
        None => cluster.access.direct(cluster.access.subjects().find(|subject| subject.to_string() == entry.subject)?),
    };
    Some(holds_any(&held, &entry.detail))
}

/// `detail` is as `diff` writes it: `VERBS on TARGET`, and then `, cluster-wide` or `, in NAMESPACES`.
fn holds_any(held: &Held, detail: &str) -> bool {
    let (what, scopes) = match detail.rsplit_once(", in ") {
        Some((what, namespaces)) => (what, namespaces.split(", ").map(Some).collect()),
        None => (detail.trim_end_matches(", cluster-wide"), vec![None]),
    };
    let (verbs, target) = what.split_once(" on ").unwrap_or(("use", what));
    let target = Target::parse(target);
    verbs.split(", ").any(|verb| scopes.iter().any(|&namespace| held.allows(Permission { namespace, target, verb })))
}
