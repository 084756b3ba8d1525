//! What admission lets pods do: SCCs that name their users, and the Pod Security level of a Namespace.

use std::collections::BTreeSet;

use super::{Change, Class, Finding, Harm, Side, Subject};
use crate::k8s::{Object, pod};

/// The loosest first.
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (identity, object) in new.of_kind("SecurityContextConstraints") {
        let before: BTreeSet<Finding> = old.objects.get(identity).into_iter().flat_map(|it| admitted(it)).collect();
        findings.extend(admitted(object).into_iter().filter(|finding| !before.contains(finding)));
    }
    for (before, after) in old.changed_of("Namespace", new).filter(|(object, _)| object.is_namespace()) {
        findings.extend(loosened(after, pod::enforced_level(before), pod::enforced_level(after)));
    }
}

/// A Namespace with no level is as loose as any.
fn strictness(level: Option<&str>) -> usize {
    LEVELS.iter().position(|known| Some(*known) == level).unwrap_or(0)
}

fn loosened(namespace: &Object, was: Option<&str>, is: Option<&str>) -> Option<Finding> {
    let detail = format!("{} -> {}", was?, is.unwrap_or("none"));
    let finding = Finding::new(Class::Escalation, Subject::object(namespace), Change::LoosensPodSecurity, detail);
    (strictness(was) > strictness(is)).then(|| finding.ranked(Harm::Medium).because("its pods are less confined"))
}

/// Each finding that a review can have made of this object, and that is still true of it.
pub fn standing(object: &Object) -> Vec<Finding> {
    if !object.is_namespace() {
        return admitted(object);
    }
    let now = strictness(pod::enforced_level(object));
    let reached = LEVELS.map(Some).into_iter().chain([None]).filter(|level| strictness(*level) >= now);
    reached.flat_map(|is| LEVELS.into_iter().filter_map(move |was| loosened(object, Some(was), is))).collect()
}

/// Whom an SCC admits by name, with no role, and what it lets them do.
pub fn admitted(object: &Object) -> Vec<Finding> {
    if !object.is("security.openshift.io", "SecurityContextConstraints") {
        return Vec::new();
    }
    let body = &object.body;
    let allowed = body.entries().filter(|(key, value)| key.starts_with("allow") && value.is_true());
    let allowed = allowed.map(|(key, _)| (Change::Sets, key));
    let named = body["users"].strings().chain(body["groups"].strings()).map(|name| (Change::Admits, name));
    let finding = |(change, detail)| {
        Finding::new(Class::Escalation, Subject::object(object), change, detail).because("uses an SCC")
    };
    named.chain(allowed).map(finding).collect()
}
