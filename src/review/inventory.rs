//! What runs: operators, their versions, what they watch, and their webhooks.

use std::collections::{BTreeMap, BTreeSet};

use super::{Class, Finding, Side};
use crate::diagnostic::listed;
use crate::inventory::Installed;
use crate::yaml::Node;

/// Each key whose value differs between the sides, with the two values.
fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key))).filter(|(_, before, after)| before != after)
}

/// The bundle of each operator, or "" if its folder does not say.
fn installed<'a>(side: &Side<'a>) -> BTreeMap<&'a str, &'a str> {
    let inventory = &side.rendered.inventory;
    let operators = inventory.folders.keys().filter(|name| inventory.is_operator(name));
    operators.map(|name| (name.as_str(), inventory.operator(name).map_or("", |installed| &installed.bundle))).collect()
}

pub fn operators(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (name, before, after) in differences(&installed(old), &installed(new)) {
        findings.push(match (before, after) {
            (Some(before), Some(after)) => Finding::new(Class::Version, name, "moves", format!("{before} -> {after}")),
            (Some(before), None) => Finding::new(Class::OperatorRemoved, name, "is uninstalled", *before),
            (None, after) => {
                Finding::new(Class::OperatorAdded, name, "is installed", after.copied().unwrap_or_default())
            }
        });
    }
}

pub fn watches(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (name, after) in new.rendered.inventory.operators() {
        let inventory = &old.rendered.inventory;
        let is_renamed = |(_, before): &(&str, &Installed)| {
            before.namespace == after.namespace && before.likely_package() == after.likely_package()
        };
        let Some(before) = inventory.operator(name).or_else(|| Some(inventory.operators().find(is_renamed)?.1)) else {
            continue;
        };
        let had = before.watch.namespaces(&before.namespace);
        let has = after.watch.namespaces(&after.namespace);
        if had == has {
            continue;
        }
        let narrows =
            has.as_ref().is_some_and(|has| had.as_ref().is_none_or(|had| had.iter().any(|name| !has.contains(name))));
        let why = if narrows {
            "objects in the namespaces that it leaves are no longer looked after"
        } else {
            "it acts on more namespaces"
        };
        let spell =
            |namespaces: Option<Vec<&str>>| namespaces.map_or("all namespaces".into(), |names| names.join(", "));
        let detail = format!("{} -> {}", spell(had), spell(has));
        findings.push(Finding::new(Class::WatchScope, &name, "changes what it watches:", detail).because(why));
    }
}

/// By what they are called and where they are served, whatever their configuration is named.
fn hooks<'a>(side: &Side<'a>) -> BTreeMap<(String, &'a str), &'a Node> {
    let mut hooks = BTreeMap::new();
    for object in side.objects.values() {
        if let Some(sort) = object.kind().strip_suffix("WebhookConfiguration") {
            for hook in object.body["webhooks"].items() {
                hooks.insert(
                    (
                        format!("{sort} webhook {}", hook["name"].str()),
                        hook["clientConfig"]["service"]["namespace"].str(),
                    ),
                    hook,
                );
            }
        } else if object.is("apiregistration.k8s.io", "APIService") {
            hooks.insert((format!("APIService {}", object.name()), ""), object.spec());
        } else if object.is_crd() && object.spec()["conversion"]["webhook"].is_map() {
            hooks.insert(
                (format!("Conversion webhook of {}", object.name()), ""),
                &object.spec()["conversion"]["webhook"],
            );
        }
    }
    hooks
}

pub fn webhooks(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for ((name, _), before, after) in differences(&hooks(old), &hooks(new)) {
        let (change, detail) = match (before, after) {
            (Some(before), Some(after)) => {
                let before: BTreeMap<_, _> = before.entries().collect();
                let after: BTreeMap<_, _> = after.entries().collect();
                let field = |(key, _, now): (&&str, _, Option<&&Node>)| {
                    format!("{key} to {}", now.map_or("none".into(), ToString::to_string))
                };
                ("changes", listed(differences(&before, &after).map(field)))
            }
            (_, Some(hook)) if hook["rules"].is_list() => {
                let resources = hook["rules"].items().iter().flat_map(|rule| rule["resources"].strings());
                ("is added for", listed(resources.collect::<BTreeSet<_>>()))
            }
            (_, Some(_)) => ("is added", String::new()),
            (_, None) => ("is removed", String::new()),
        };
        findings.push(Finding::new(Class::Webhook, name, change, detail));
    }
}
