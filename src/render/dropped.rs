//! `rbac.drop`: takes permissions away from an operator's accounts by meaning.

use std::collections::BTreeSet;

use super::Draft;
use crate::config::Located;
use crate::config::spec::DroppedRule;
use crate::diagnostic::{Diagnostic, Id, did_you_mean, listed};
use crate::install::Install;
use crate::k8s::rbac::{Access, Permission, Subject, Target, is_aggregated};
use crate::k8s::{Identity, Object, pod};
use crate::yaml::Node;

/// What `verbs: ["*"]` becomes when some verbs are taken out of it.
const STANDARD_VERBS: [&str; 8] = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
const OTHER_VERBS: [&str; 9] = ["*", "approve", "attest", "bind", "escalate", "impersonate", "proxy", "sign", "use"];

pub fn permissions(install: &Install, draft: &mut Draft) {
    let entries = &install.operator.settings.dropped;
    // Each entry is judged against what the bundle grants, so two that overlap both match.
    let unmatched: Vec<_> = entries.iter().filter_map(|entry| unmatched(entry, install, draft)).collect();
    for entry in entries {
        for identity in own_roles(entry, install, draft) {
            if let Some(rules) = draft.objects.get_mut(&identity).and_then(|role| role.body.get_mut("rules")) {
                *rules = Node::list(rules.items().iter().flat_map(|rule| carve(rule, entry)));
            }
        }
    }
    let kept: Vec<_> = entries.iter().flat_map(|entry| still_granted(entry, install, draft)).collect();
    unmatched.into_iter().chain(kept).for_each(|fault| draft.found.push(fault));
}

/// Whether the user has taken some or all of this permission away from this account.
pub fn is_dropped(install: &Install, account: &str, permission: Permission) -> bool {
    let mut entries = install.operator.settings.dropped.iter();
    entries.any(|entry| is_for(entry, account) && overlaps(entry, &entry.resources, permission))
}

fn is_for(entry: &DroppedRule, account: &str) -> bool {
    entry.service_account.as_ref().is_none_or(|name| name == account)
}

fn account_names<'a>(draft: &'a Draft) -> BTreeSet<&'a str> {
    draft.objects.values().filter_map(pod::account_of).collect()
}

fn accounts<'a>(entry: &DroppedRule, install: &'a Install, draft: &'a Draft) -> BTreeSet<Subject<'a>> {
    let names = account_names(draft).into_iter().chain(install.csv().accounts()).filter(|name| is_for(entry, name));
    names.map(|name| Subject::Account { namespace: install.namespace(), name }).collect()
}

/// Whether one request could be both named by the entry, with these of its resources, and granted by the permission.
fn overlaps(entry: &DroppedRule, resources: &[String], permission: Permission) -> bool {
    let Target::Resource { group, resource, .. } = permission.target else { return false };
    let meets = |listed: &[String], held: &str| held == "*" || names(listed, held);
    let by_subresource = resource.strip_prefix('*').is_some_and(|end| resources.iter().any(|name| name.ends_with(end)));
    meets(&entry.api_groups, group)
        && meets(&entry.verbs, permission.verb)
        && (by_subresource || meets(resources, resource))
}

fn names(listed: &[String], word: &str) -> bool {
    listed.iter().any(|name| name == "*" || name == word)
}

fn unmatched(entry: &Located<DroppedRule>, install: &Install, draft: &Draft) -> Option<Diagnostic> {
    let access = Access::new(draft.objects.values());
    let accounts = accounts(entry, install, draft);
    let held = access.granted_by(accounts.iter().flat_map(|account| access.bindings_reaching(*account)));
    let is_known = |verb: &&String| {
        STANDARD_VERBS.iter().chain(&OTHER_VERBS).any(|known| known == verb)
            || held.iter().any(|permission| permission.verb == *verb)
    };
    if let Some(verb) = entry.verbs.iter().find(|verb| !is_known(verb)) {
        let help = did_you_mean(verb, STANDARD_VERBS, format!("the usual verbs are: {}", listed(STANDARD_VERBS)));
        return Some(Id::NoMatch.at(entry.place.clone(), format!("the verb `{verb}` matches nothing"), help));
    }
    let is_held =
        |resource: &&String| held.iter().any(|permission| overlaps(entry, std::slice::from_ref(resource), permission));
    let (matched, missed): (Vec<_>, Vec<_>) = entry.resources.iter().partition(is_held);
    if let Some((written, meant)) =
        missed.iter().find_map(|written| Some((written, meant_by(written, entry, held.iter())?)))
    {
        let message = format!("`{written}` matches nothing in this entry, so {} keeps {meant}", install.name());
        let help = "name the resource as its rule does: in the plural, in lower case, and with its own API group";
        return Some(Id::NoMatch.at(entry.place.clone(), message, help));
    }
    let help = if accounts.is_empty() {
        format!("the operator's accounts are: {}", listed(account_names(draft)))
    } else {
        "correct or remove it; with the entry taken out, `olmrender permissions` lists what is granted".into()
    };
    let message = format!("{} is not granted {} on {}", install.name(), listed(&entry.verbs), listed(&missed));
    match (matched.is_empty(), missed.is_empty()) {
        (true, _) => Some(Id::NoMatch.at(entry.place.clone(), format!("this entry matches nothing: {message}"), help)),
        (false, false) => Some(Id::IgnoredSetting.at(entry.place.clone(), message, help)),
        (false, true) => None,
    }
}

/// What is held and stays, that this resource of the entry looks like a slip for: a letter off, or in another group.
fn meant_by<'a>(written: &str, entry: &DroppedRule, held: impl Iterator<Item = Permission<'a>>) -> Option<Target<'a>> {
    let written = written.to_lowercase();
    let plurals = [format!("{written}es"), format!("{}ies", written.trim_end_matches('y'))];
    let is_alike =
        |resource: &str| strsim::osa_distance(&written, resource) <= 1 || plurals.iter().any(|it| it == resource);
    held.filter(|permission| names(&entry.verbs, permission.verb) && !overlaps(entry, &entry.resources, *permission))
        .map(|permission| permission.target)
        .find(|target| matches!(target, Target::Resource { resource, .. } if is_alike(resource)))
}

/// The roles that nobody holds but the entry's accounts, so that a change to them takes nothing from anyone else.
fn own_roles(entry: &DroppedRule, install: &Install, draft: &Draft) -> BTreeSet<Identity> {
    let access = Access::new(draft.objects.values());
    let (own, others): (Vec<_>, Vec<_>) = {
        let accounts = accounts(entry, install, draft);
        access.subjects().partition(|subject| accounts.contains(subject))
    };
    let roles_of = |subjects: Vec<Subject>| -> BTreeSet<Identity> {
        let bindings = subjects.into_iter().flat_map(|subject| access.bindings_of(subject));
        bindings
            .filter_map(|binding| access.role_of(binding))
            .filter(|role| !is_aggregated(role))
            .map(Object::identity)
            .collect()
    };
    &roles_of(own) - &roles_of(others)
}

/// The rules that grant what `rule` does, less what the entry names.
fn carve(rule: &Node, entry: &DroppedRule) -> Vec<Node> {
    let split =
        |key: &str, listed| -> (Vec<&str>, Vec<&str>) { rule[key].strings().partition(|word| names(listed, word)) };
    let (groups, other_groups) = split("apiGroups", &entry.api_groups);
    let (resources, other_resources) = split("resources", &entry.resources);
    let has_every_verb = rule["verbs"].strings().any(|verb| verb == "*");
    let spelled_out = STANDARD_VERBS.into_iter().filter(|_| has_every_verb);
    let further =
        rule["verbs"].strings().filter(|verb| *verb != "*" && !(has_every_verb && STANDARD_VERBS.contains(verb)));
    let (verbs, other_verbs): (Vec<&str>, Vec<&str>) =
        spelled_out.chain(further).partition(|verb| names(&entry.verbs, verb));
    if groups.is_empty() || resources.is_empty() || (verbs.is_empty() && !has_every_verb) {
        return vec![rule.clone()];
    }
    let with = |lists: &[(&str, &[&str])]| {
        let mut part = rule.clone();
        for (key, words) in lists {
            part.set(key, Node::list(words.iter().copied()));
        }
        lists.iter().all(|(_, words)| !words.is_empty()).then_some(part)
    };
    let parts = [
        with(&[("apiGroups", &other_groups)]),
        with(&[("apiGroups", &groups), ("resources", &other_resources)]),
        with(&[("apiGroups", &groups), ("resources", &resources), ("verbs", &other_verbs)]),
    ];
    parts.into_iter().flatten().collect()
}

fn still_granted(entry: &Located<DroppedRule>, install: &Install, draft: &Draft) -> Vec<Diagnostic> {
    let access = Access::new(draft.objects.values());
    let mut faults = Vec::new();
    for account in accounts(entry, install, draft) {
        for binding in access.bindings_reaching(account) {
            let held = access.granted_by([binding]);
            let role = binding.body["roleRef"]["name"].str();
            if held.unknown_roles().any(|name| !name.starts_with("system:")) {
                let message = format!("{account} is also bound to {role}, whose rules are not known here");
                let help = format!("check that role in the cluster, or `exclude` {}", binding.identity());
                faults.push(Id::IgnoredSetting.at(entry.place.clone(), message, help));
            }
            let Some(kept) = held.iter().find(|permission| overlaps(entry, &entry.resources, *permission)) else {
                continue;
            };
            let (why, help) = if kept.target.to_string().contains('*') {
                (
                    "nothing can be carved out of a wildcard",
                    "drop the wildcard itself, and grant what is needed with a role of your own",
                )
            } else {
                ("others hold that role too", "`exclude` the binding, and grant what is needed with a role of your own")
            };
            let message =
                format!("{account} keeps {} on {} through {}: {why}", kept.verb, kept.target, binding.identity());
            faults.push(Id::CannotDrop.at(entry.place.clone(), message, help));
        }
    }
    faults
}
