//! What runs: operators, their versions and what they watch.

use std::collections::BTreeMap;

use super::side::differences;
use super::{Change, Class, Finding, Side, Subject};
use crate::baseline::Installed;

/// The bundle of each operator, or "" if its folder does not say.
fn installed<'a>(side: &Side<'a>) -> BTreeMap<&'a str, &'a str> {
    let folders = side.rendered.inventory.folders.iter();
    folders
        .map(|(name, installed)| (name.as_str(), installed.as_ref().map_or("", |installed| &installed.bundle)))
        .collect()
}

pub fn operators(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (name, before, after) in differences(&installed(old), &installed(new)) {
        let subject = Subject::Operator((*name).into());
        findings.push(match (before, after) {
            (Some(before), Some(after)) => {
                Finding::new(Class::Version, subject, Change::Moves, format!("{before} -> {after}"))
            }
            (Some(before), None) => Finding::new(Class::OperatorRemoved, subject, Change::IsUninstalled, *before),
            (None, after) => {
                Finding::new(Class::OperatorAdded, subject, Change::IsInstalled, after.copied().unwrap_or_default())
            }
        });
    }
}

pub fn watches(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (name, after) in new.rendered.inventory.operators() {
        let inventory = &old.rendered.inventory;
        let is_renamed =
            |(_, before): &(&str, &Installed)| before.namespace == after.namespace && before.package == after.package;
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
        findings.push(
            Finding::new(Class::WatchScope, Subject::Operator(name.into()), Change::ChangesWatch, detail).because(why),
        );
    }
}
