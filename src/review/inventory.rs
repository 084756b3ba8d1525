//! What runs: operators, their versions and what they watch.

use super::{Change, Class, Finding, Side, Subject};
use crate::baseline::{Baseline, Pair};

pub fn baseline<'a>(old: &Side<'a>, new: &Side<'a>) -> Baseline<'a> {
    Baseline::between(&old.rendered.inventory, &new.rendered.inventory)
}

/// An operator's bundle, or "" if its folder does not say.
fn bundle<'a>(side: &Side<'a>, name: &str) -> &'a str {
    side.rendered.inventory.operator(name).map_or("", |installed| &installed.bundle)
}

pub fn operators(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let finding =
        |class, name: &str, change, detail: &str| Finding::new(class, Subject::Operator(name.into()), change, detail);
    for pair in baseline(old, new).pairs {
        findings.extend(match pair {
            Pair::Kept(_) => None,
            Pair::Renamed { from, to } => {
                let why = "its folder and its roles are replaced";
                Some(finding(Class::Renamed, from, Change::IsRenamed, to).because(why))
            }
            Pair::Added(name) => Some(finding(Class::OperatorAdded, name, Change::IsInstalled, bundle(new, name))),
            Pair::Removed(name) => {
                Some(finding(Class::OperatorRemoved, name, Change::IsUninstalled, bundle(old, name)))
            }
        });
        let Some((former, name)) = pair.before().zip(pair.now()) else { continue };
        let before = bundle(old, former);
        let after = bundle(new, name);
        if before != after {
            findings.push(finding(Class::Version, name, Change::Moves, &format!("{before} -> {after}")));
        }
    }
}

pub fn watches(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let baseline = baseline(old, new);
    for (name, after) in new.rendered.inventory.operators() {
        let Some((_, before)) = baseline.before(name) else { continue };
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
