//! Roles and bindings of a bundle that give an escalation to people at large, who never asked for the operator.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Handout, consent};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, listed};
use crate::k8s::rbac::{self, Access};
use crate::k8s::{Identity, Object};
use crate::render::{self, Rendered};
use crate::resolve::Resolved;
use crate::review::{self, Finding, Subject};

/// `old` gives what the directory holds, and is seldom needed.
pub fn guard<'a>(handout: &Handout, old: impl FnOnce() -> &'a Rendered, found: &mut Diagnostics) {
    let of_bundles = || handout.with_makers().filter_map(|(maker, object)| Some((maker?, object)));
    let is_shipped = |object: &Object| object.group() == rbac::GROUP && !render::is_generated(object);
    if !of_bundles().any(|(_, object)| is_shipped(object) && review::may_escalate(object)) {
        return;
    }
    let shipped = of_bundles().filter(|(_, object)| is_shipped(object));
    let makers: HashMap<Identity, &Resolved> = shipped.map(|(maker, object)| (object.identity(), maker)).collect();
    let access = Access::new(handout.rendered.objects());
    let findings = review::escalations_of_users(old(), handout.rendered, handout.context());
    let mut by_operator: BTreeMap<&str, Escalations> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| !finding.accepted) {
        for giver in givers(finding, &access) {
            let Some(maker) = makers.get(&giver.identity()) else { continue };
            let escalations = by_operator.entry(&maker.operator.name).or_default();
            escalations.givers.insert(giver.identity(), giver);
            escalations.findings.insert(finding);
        }
    }
    for (operator, escalations) in by_operator {
        found.push_about(Some(operator), escalations.refusal(operator));
    }
}

/// The roles or bindings through which the subject has what it gains.
fn givers<'a>(finding: &Finding, access: &Access<'a>) -> Vec<&'a Object> {
    let Some(grant) = &finding.permission else { return Vec::new() };
    let is_gained = |permission: rbac::Permission| {
        grant.verbs.iter().any(|verb| verb == permission.verb) && permission.target.to_string() == grant.target
    };
    let mut givers;
    match &finding.subject {
        Subject::UserRole(role) => {
            givers = access.parts_of_user_role(role);
            givers.retain(|part| access.rules(part).flat_map(|rule| rbac::expand(rule, None)).any(is_gained));
        }
        Subject::Grantee(group) => {
            givers = access.bindings_of(group.borrowed());
            givers.retain(|binding| access.granted_by([*binding]).iter().any(is_gained));
        }
        _ => givers = Vec::new(),
    }
    givers
}

#[derive(Default)]
struct Escalations<'a> {
    givers: BTreeMap<Identity, &'a Object>,
    findings: BTreeSet<&'a Finding>,
}

impl Escalations<'_> {
    fn refusal(&self, operator: &str) -> Diagnostic {
        let subjects: BTreeSet<_> = self.findings.iter().map(|finding| &finding.subject).collect();
        let powers: BTreeSet<_> = self.findings.iter().map(|finding| finding.why).collect();
        let message = format!(
            "{operator} ships {}, which gives {} an escalation: {}",
            listed(self.givers.keys()),
            listed(subjects),
            listed(powers)
        );
        let targets =
            self.givers.values().map(|giver| format!("{{kind: {}, name: \"{}\"}}", giver.kind(), giver.name()));
        let help = format!(
            "leave that out with `exclude: [{}]`; to keep it, add this under `spec`, with your reason:",
            targets.collect::<Vec<_>>().join(", ")
        );
        let place = self.givers.values().next().map(|giver| giver.place.clone()).unwrap_or_default();
        // An entry for the version would not outlast the next one in a stream, which has no past.
        Id::UserEscalation.at(place, message, help).with_lines(consent::exact(&Vec::from_iter(self.findings.clone())))
    }
}
