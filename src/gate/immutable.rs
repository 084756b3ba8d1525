//! A write that the API server is known to refuse, on this sync and on every later one.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Write, consent};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, listed};
use crate::k8s::immutable::{self, ARGO_FORCE, FLUX_FORCE, Remedy};
use crate::k8s::{Identity, Object, SYNC_OPTIONS};
use crate::layout::Folder;
use crate::resolve::Resolved;
use crate::review::{self, Change, Finding, Subject};
use crate::sync;
use crate::yaml::{Node, map};

/// An object as it would be written, and one change of it that is refused.
type Refused<'a> = (&'a Object, &'a Finding);

pub fn guard(write: &Write, found: &mut Diagnostics) {
    let findings = review::conflicts(write.old, write.new, write.handout().context());
    if findings.is_empty() {
        return;
    }
    let sources = sources(write);
    let mut groups: BTreeMap<(&Folder, Remedy), Vec<Refused>> = BTreeMap::new();
    for finding in findings.iter().filter(|finding| !finding.accepted) {
        let (Subject::Object(identity), Some(remedy)) = (&finding.subject, finding.remedy) else { continue };
        let Some((object, makers)) = sources.get(identity) else { continue };
        if sync::gets_past(&write.config.sync, object, remedy) {
            continue;
        }
        for maker in makers {
            groups.entry((maker, remedy)).or_default().push((object, finding));
        }
    }
    let operators = write.handout().by_name();
    for ((maker, remedy), refused) in groups {
        let operator = maker.operator_name().and_then(|name| operators.get(name).copied());
        found.push_about(maker.operator_name(), refusal(write, maker, operator, remedy, &refused));
    }
}

/// One change takes one consent, and [`guard`] asks for that of a conversion which must be turned off by hand.
pub fn leave_out_resets(write: &Write, losses: &mut Vec<Finding>) {
    if losses.iter().all(|loss| loss.change != Change::LosesConversion) {
        return;
    }
    let conflicts = review::conflicts(write.old, write.new, write.handout().context());
    let reset_crd = |conflict: Finding| match (conflict.subject, conflict.remedy) {
        (Subject::Object(crd), Some(Remedy::ResetConversion)) => Some(Subject::Crd(crd.name.into())),
        _ => None,
    };
    let reset: Vec<Subject> = conflicts.into_iter().filter_map(reset_crd).collect();
    losses.retain(|loss| loss.change != Change::LosesConversion || !reset.contains(&loss.subject));
}

/// Each object, with the folder of everyone who makes it. A patch must go onto every copy of what is shared.
fn sources<'a>(write: &Write<'a>) -> HashMap<Identity, (&'a Object, Vec<Folder>)> {
    let mut makers: HashMap<&Identity, Vec<Folder>> = HashMap::default();
    for (name, made) in &write.new.made_by {
        for identity in made {
            makers.entry(identity).or_default().push(Folder::operator(name));
        }
    }
    let source = |(folder, object): (&Folder, &'a Object)| {
        let identity = object.identity();
        let makers = makers.remove(&identity).unwrap_or_else(|| vec![folder.clone()]);
        (identity, (object, makers))
    };
    write.new.placed().map(source).collect()
}

fn refusal(
    write: &Write,
    maker: &Folder,
    operator: Option<&Resolved>,
    remedy: Remedy,
    refused: &[Refused],
) -> Diagnostic {
    let changes = refused.iter().map(|(_, finding)| format!("{} ({})", finding.subject, finding.detail));
    let message = format!("the API server will refuse this change to {}", listed(changes));
    let mut objects: Vec<&Object> = refused.iter().map(|(object, _)| *object).collect();
    objects.sort_by_key(|object| object.identity());
    objects.dedup_by_key(|object| object.identity());
    let accept = || consent::exact(&refused.iter().map(|(_, finding)| *finding).collect::<Vec<_>>());
    let (help, lines) = match remedy {
        Remedy::Recreate => recreate(maker, operator, &objects),
        Remedy::OwnDefaults => {
            let first = if objects.iter().all(|object| object.kind() == "Deployment") && !maker.is_users() {
                "render and sync the old version once first, which spells out its `rollingUpdate`"
            } else {
                "spell out all of its present `rollingUpdate`, and sync that first"
            };
            let (otherwise, lines) = recreate(maker, operator, &objects);
            (format!("{first}; or {otherwise}"), lines)
        }
        Remedy::ResetConversion => {
            let commands = objects.iter().map(|crd| format!("  # {}", immutable::reset_conversion(crd.name())));
            let help = "stored objects will no longer be converted, and no manifest can remove the injected \
                        `caBundle`; add this under `spec`, with your reason, and run the command after the merge:";
            (help.into(), accept().into_iter().chain(commands).collect())
        }
        Remedy::MoveData => {
            let help = "deleting it would lose data, so undo the change or give the new object another name; \
                        if you will replace it by hand, add this under `spec`, with your reason:";
            (help.into(), accept())
        }
    };
    let place = if maker.is_users() { &objects[0].place } else { &write.place };
    Id::ImmutableField.at(place.clone(), message, help).with_lines(lines)
}

/// The help and the lines that make Flux and Argo CD delete these objects and make them again.
fn recreate(maker: &Folder, operator: Option<&Resolved>, objects: &[&Object]) -> (String, Vec<String>) {
    let patch = |object: &&Object| {
        let mut target = map! { "kind" => object.kind(), "name" => object.name(), "namespace" => object.namespace() };
        target.remove_if_empty("namespace");
        let patch = map! { "metadata" => map! { "annotations" => forcing(object) } };
        [format!("        - target: {target}"), format!("          patch: {patch}")]
    };
    let patches = || ["      patches:".into()].into_iter().chain(objects.iter().flat_map(patch)).collect();
    let annotations = || objects.iter().map(|object| format!("  annotations: {}", forcing(object))).collect();
    let (place, lines) = match (operator, maker) {
        (Some(resolved), _) => consent::in_entry(resolved, patches()),
        (None, Folder::CatalogServer(_)) => ("to `spec.catalogServer`".into(), patches()),
        (None, _) => ("to its `metadata`".into(), annotations()),
    };
    let help = format!(
        "have Flux or Argo CD delete it and make it again (with kubectl, delete it yourself): \
         until it has synced, add this {place}:"
    );
    (help, lines)
}

fn forcing(object: &Object) -> Node {
    let is_other = |option: &&str| !option.starts_with("Force=") && !option.starts_with("Replace=");
    let options: Vec<&str> = object.options(SYNC_OPTIONS).filter(is_other).chain(ARGO_FORCE).collect();
    map! { FLUX_FORCE => "enabled", SYNC_OPTIONS => options.join(",") }
}
