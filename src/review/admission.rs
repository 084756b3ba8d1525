//! What admission lets pods do: SCCs that name their users, and the Pod Security level of a Namespace.

use super::{Change, Class, Finding, Harm, Side, Subject};
use crate::k8s::{Object, pod};

/// The loosest first.
const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (identity, object) in &new.objects {
        let before = old.objects.get(identity).map(|before| admitted(before)).unwrap_or_default();
        findings.extend(admitted(object).into_iter().filter(|finding| !before.contains(finding)));
    }
    for (_, before, after) in old.changed(new).filter(|(_, object, _)| object.is_namespace()) {
        let [was, is] = [before, after].map(pod::enforced_level);
        let strictness = |level: Option<&str>| LEVELS.iter().position(|known| Some(*known) == level);
        if strictness(was) > strictness(is).max(Some(0)) {
            let detail = format!("{} -> {}", was.unwrap_or_default(), is.unwrap_or("none"));
            let finding = Finding::new(Class::Escalation, Subject::object(after), Change::LoosensPodSecurity, detail);
            findings.push(finding.ranked(Harm::Medium).because("its pods are less confined"));
        }
    }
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
