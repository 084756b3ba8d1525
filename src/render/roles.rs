//! The operator's own RBAC.
//!
//! Differs from OLM: it names a role by a hash of its rules, so accounts with equal rules lost their roles and each
//! upgrade renamed them. Ours are named by identity.

use std::collections::BTreeSet;

use super::Draft;
use crate::config::Watch;
use crate::diagnostic::{Id, Place};
use crate::install::Install;
use crate::k8s::pod;
use crate::k8s::rbac::{Access, Subject, expand};
use crate::yaml::{Node, map};

pub fn rule(group: &str, resource: &str, name: Option<&str>, verbs: &[&str]) -> Node {
    let mut rule = map! {
        "apiGroups" => Node::list([group]),
        "resources" => Node::list([resource]),
        "verbs" => Node::list(verbs.iter().copied()),
    };
    if let Some(name) = name {
        rule.set("resourceNames", Node::list([name]));
    }
    rule
}

pub fn account_subjects<'a>(install: &Install, accounts: impl IntoIterator<Item = &'a str>) -> Node {
    Node::list(
        accounts
            .into_iter()
            .map(|name| map! { "kind" => "ServiceAccount", "name" => name, "namespace" => install.namespace() }),
    )
}

/// `role` is a kind and a name. With no namespace the binding is cluster-wide.
pub fn bind(
    draft: &mut Draft,
    name: &str,
    namespace: Option<&str>,
    role: (&str, &str),
    subjects: &Node,
    place: &Place,
) {
    let values = map! {
        "name" => name,
        "namespace" => namespace.unwrap_or_default(),
        "role_kind" => role.0,
        "role" => role.1,
    };
    if let Some(mut binding) = draft.make("binding", &values, place) {
        binding.body.set("subjects", subjects);
        draft.add(binding);
    }
}

pub fn role(draft: &mut Draft, name: &str, namespace: Option<&str>, rules: &Node, place: &Place) {
    let values = map! { "name" => name, "namespace" => namespace.unwrap_or_default() };
    if let Some(mut role) = draft.make("role", &values, place) {
        role.body.set("rules", rules);
        draft.add(role);
    }
}

/// A role, and a binding of the same name.
pub fn grant(draft: &mut Draft, name: &str, namespace: Option<&str>, rules: &Node, subjects: &Node, place: &Place) {
    role(draft, name, namespace, rules, place);
    bind(draft, name, namespace, (if namespace.is_some() { "Role" } else { "ClusterRole" }, name), subjects, place);
}

pub fn cluster_permissions(install: &Install, draft: &mut Draft) {
    for (account, rules) in &install.csv().cluster_permissions {
        let name = install.role_name(account, "clusterPermissions");
        grant(
            draft,
            &name,
            None,
            &Node::list(rules),
            &account_subjects(install, [account.as_str()]),
            &install.csv().place,
        );
    }
}

pub fn permissions(install: &Install, draft: &mut Draft) {
    let everywhere = install.watch == Watch::All;
    // OLM parity: it lifts the roles to the cluster, all or none, only if something in them is not yet granted there.
    if everywhere && already_granted(install, draft) {
        return;
    }
    for (account, rules) in &install.csv().permissions {
        let mut rules = rules.clone();
        if everywhere {
            rules.push(rule("", "namespaces", None, &["get", "list", "watch"]));
        } else {
            for rule in rules.extract_if(.., |rule| !rule["nonResourceURLs"].is_empty()) {
                let message = "this rule is left out, since a Role cannot grant a URL";
                draft.found.add(
                    Id::InvalidRule,
                    install.csv().at(&rule),
                    message,
                    "if the operator needs it, grant it with a ClusterRole in `resources`",
                );
            }
        }
        let name = install.role_name(account, "permissions");
        let rules = Node::list(rules);
        let subjects = account_subjects(install, [account.as_str()]);
        for namespace in install.permission_scopes() {
            grant(draft, &name, namespace, &rules, &subjects, &install.csv().place);
        }
    }
}

fn already_granted(install: &Install, draft: &Draft) -> bool {
    let access = Access::new(draft.objects.values());
    install.csv().permissions.iter().all(|(name, rules)| {
        let held = access.effective(Subject::Account { namespace: install.namespace(), name }, &[]);
        rules.iter().flat_map(|rule| expand(rule, None)).all(|permission| held.allows(permission))
    })
}

pub fn operator_condition(install: &Install, draft: &mut Draft) {
    if !install.operator_condition {
        return;
    }
    let csv = install.csv();
    let running = csv.deployments.iter().map(|entry| pod::account(&entry.spec["template"]));
    let accounts: BTreeSet<&str> = csv.accounts().chain(running).collect();
    let values = map! {
        "name" => &csv.name,
        "namespace" => install.namespace(),
        "deployments" => Node::list(csv.deployments.iter().map(|entry| &entry.name)),
        "accounts" => Node::list(accounts.iter().copied()),
    };
    draft.generate("operator-condition", &values, &csv.place);
    let rules =
        Node::list([rule("operators.coreos.com", "operatorconditions", Some(&csv.name), &["get", "update", "patch"])]);
    let name = install.role_name("condition", "operatorCondition");
    grant(draft, &name, Some(install.namespace()), &rules, &account_subjects(install, accounts), &csv.place);
}
