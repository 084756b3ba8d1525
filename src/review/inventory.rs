//! What runs: operators, their versions and what they watch.

use super::{Change, Class, Finding, Side, Subject};
use crate::baseline::{Baseline, Pair, Units};
use crate::k8s::Identity;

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

/// A move to Flux units, or away from them, takes steps that a reviewer must see to.
pub fn units(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let (units, change, detail, why) = match (&old.rendered.inventory.units, &new.rendered.inventory.units) {
        (None, Some(units)) if !old.objects.is_empty() => {
            let why = "set `prune: false` on your Flux Kustomization in the same edit that points it at 02-flux, \
                       or Flux deletes your resources";
            (units, Change::IsAdded, String::new(), why)
        }
        (Some(units), None) => {
            let why = "restore the `path` of your Flux Kustomization in this same commit, and delete no unit by hand";
            (units, Change::IsRemoved, String::new(), why)
        }
        (Some(units), Some(others)) if units != others => {
            (units, Change::IsReplaced, others.to_string(), "a unit that is pruned deletes its objects, yours too")
        }
        _ => return,
    };
    let Units { set, namespace } = units;
    let all = Identity::new("kustomize.toolkit.fluxcd.io", "Kustomization", namespace, &format!("{set}-*"));
    findings.push(Finding::new(Class::FluxUnits, Subject::Object(all), change, detail).because(why));
}
