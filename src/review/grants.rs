//! Puts single permissions together as findings.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::escalation::{self, OwnGroups};
use super::role_changes::Beyond;
use super::{Change, Class, Finding, Grant, Harm, Subject};
use crate::diagnostic::listed;
use crate::k8s::rbac::{Permission, Target};

#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Operator(&'a OwnGroups<'a>),
    User,
    /// admin, edit or view: it holds wherever someone is bound to it.
    Role,
}

pub fn gains(subject: &Subject, holder: Holder, gained: &[Beyond]) -> Vec<Finding> {
    let no_groups = OwnGroups::new();
    findings(subject, holder, Change::Gains, gained, |permission| {
        let risk = match holder {
            Holder::Operator(own_groups) => escalation::risk(permission, own_groups),
            Holder::User => escalation::risk(permission, &no_groups),
            Holder::Role => escalation::risk_in_user_role(permission),
        };
        match (risk, holder) {
            (Some(risk), _) => (Class::Escalation, risk.harm, risk.why),
            (None, Holder::Role) if !escalation::writes_builtin(permission) => (Class::UserAccessGained, Harm::Low, ""),
            (None, _) => (Class::PermissionAdded, Harm::Medium, ""),
        }
    })
}

pub fn losses(subject: &Subject, holder: Holder, lost: &[Beyond]) -> Vec<Finding> {
    findings(subject, holder, Change::Loses, lost, |_| match holder {
        Holder::Operator(_) => (Class::PermissionRemoved, Harm::Low, ""),
        Holder::User | Holder::Role => (Class::UserAccessLost, Harm::Medium, ""),
    })
}

/// One finding has all the verbs on a target, and all the namespaces in which those verbs are the same.
/// They come in no order.
fn findings(
    subject: &Subject,
    holder: Holder,
    change: Change,
    changes: &[Beyond],
    classify: impl Fn(Permission) -> (Class, Harm, &'static str),
) -> Vec<Finding> {
    let mut namespaces: HashMap<_, BTreeSet<&str>> = HashMap::default();
    for Beyond { permissions, scopes } in changes {
        let mut verbs: HashMap<_, BTreeSet<&str>> = HashMap::default();
        let riskiest = scopes.iter().copied().find(|scope| *scope == Some("kube-system")).unwrap_or(scopes[0]);
        for &permission in permissions.iter() {
            let rank = classify(Permission { namespace: riskiest, ..permission });
            verbs.entry((rank, permission.target)).or_default().insert(permission.verb);
        }
        for (what, verbs) in verbs {
            let is_everywhere = scopes[0].is_none();
            namespaces
                .entry((what, verbs, is_everywhere))
                .or_default()
                .extend(scopes.iter().map(|scope| scope.unwrap_or("*")));
        }
    }
    let mut findings = Vec::new();
    for ((((class, harm, why), target), verbs, is_everywhere), namespaces) in namespaces {
        let scope = match holder {
            Holder::Role => String::new(),
            _ if is_everywhere => ", cluster-wide".into(),
            _ => format!(", in {}", listed(&namespaces)),
        };
        let what = match target {
            Target::UnknownRole(_) => target.to_string(),
            _ => format!("{} on {target}", listed(&verbs)),
        };
        let grant = Grant {
            verbs: verbs.into_iter().map(String::from).collect(),
            target: target.to_string(),
            namespaces: namespaces.into_iter().map(String::from).collect(),
            api: match target {
                Target::Resource { group, resource, .. } => Some((group.into(), resource.into())),
                Target::Url(_) | Target::UnknownRole(_) => None,
            },
        };
        let finding = Finding::new(class, subject.clone(), change, what + &scope).ranked(harm).because(why);
        findings.push(Finding { permission: Some(grant), ..finding });
    }
    findings
}

/// The permissions in the `detail` of an `accept` entry, which is stored as [`findings`] writes it.
pub fn named_by(detail: &str) -> impl Iterator<Item = Permission<'_>> {
    let (what, scopes) = match detail.rsplit_once(", in ") {
        Some((what, namespaces)) => (what, namespaces.split(", ").map(Some).collect()),
        None => (detail.trim_end_matches(", cluster-wide"), vec![None]),
    };
    let (verbs, target) = what.split_once(" on ").unwrap_or(("use", what));
    let target = Target::parse(target);
    scopes
        .into_iter()
        .flat_map(move |namespace| verbs.split(", ").map(move |verb| Permission { namespace, target, verb }))
}
