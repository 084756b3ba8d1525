//! Offers the server each object that the sync would change, in a dry run.

use std::collections::{BTreeMap, HashMap};

use super::{Results, Scene, refusal, stored_versions};
use crate::diagnostic::Result;
use crate::k8s::crd::Definitions;
use crate::k8s::{Identity, Object, Seen};
use crate::live::gaps::is_secret;
use crate::live::{Cause, drift};
use crate::review::{Change, Class, Finding, Subject};

pub fn check(scene: &Scene, results: &mut Results) -> Result<()> {
    let crds = Crds {
        live: Definitions::new(scene.crds().map(|(live, _)| live)),
        new: Definitions::new(scene.upgrade.new.objects()),
    };
    let mut by_manager: BTreeMap<&str, Vec<&Object>> = BTreeMap::new();
    for object in scene.upgrade.new.objects().filter(|object| is_changed(scene, object)) {
        let live = scene.live(object).present();
        if live.is_some_and(|live| stored_versions::dropped(live, object).next().is_some()) {
            // That refusal has a finding of its own.
            continue;
        }
        match obstacle(scene, &crds, object) {
            Some(why) => results.gaps.add(format_args!("the dry run of {}", object.identity()), why),
            // Only under the name that has applied an object does a dry run remove what the render no longer has.
            None => by_manager.entry(live.and_then(main_applier).unwrap_or("olmrender")).or_default().push(object),
        }
    }
    by_manager.into_iter().try_for_each(|(manager, objects)| offer(scene, &objects, manager, results))
}

struct Crds<'a> {
    live: Definitions<'a>,
    new: Definitions<'a>,
}

fn is_changed(scene: &Scene, object: &Object) -> bool {
    let is_edited = scene.old.get(&object.identity()).is_none_or(|old| old.body != object.body);
    is_edited
        || match scene.live(object) {
            Seen::Present(live) => !drift::of(object, live).is_empty(),
            Seen::Absent => true,
            Seen::Unknown => !is_secret(object),
        }
}

/// Why a dry run could not tell what the sync will meet.
fn obstacle(scene: &Scene, crds: &Crds, object: &Object) -> Option<&'static str> {
    let is_replaced = object.annotations()["kustomize.toolkit.fluxcd.io/force"].str() == "enabled"
        || object.options("argocd.argoproj.io/sync-options").any(|option| option == "Force=true");
    let namespace = Identity::new("", "Namespace", "", object.namespace());
    if is_secret(object) {
        Some("no Secret is ever read")
    } else if drift::is_template(object) {
        Some("the sync fills in or decrypts part of it")
    } else if is_replaced {
        Some("the sync deletes it and makes it again")
    } else if scene.survey.snapshot.look(&namespace).is_absent() {
        Some("its namespace is new")
    } else {
        let coming = crds.new.faults(object)?;
        match crds.live.faults(object) {
            None => Some("its kind is new, or its CRD cannot be read"),
            Some(faults) => faults.iter().any(|fault| !coming.contains(fault)).then_some("it needs the new CRD"),
        }
    }
}

/// The manager that holds the most of a live object by server-side apply.
fn main_applier(live: &Object) -> Option<&str> {
    let entry = live.apply_entries().max_by_key(|entry| entry["fieldsV1"].to_string().len())?;
    entry["manager"].text()
}

/// kubectl does not say which object an error is about, so those that fail are offered again in halves.
fn offer(scene: &Scene, objects: &[&Object], manager: &str, results: &mut Results) -> Result<()> {
    let Err(failure) = scene.reader.kubectl.rehearse(objects, manager) else {
        results.inquiry.tried_objects += objects.len();
        return Ok(());
    };
    let cause = scene.reader.cause_of(&failure)?;
    let failed = not_among(objects, &String::from_utf8_lossy(&failure.printed));
    results.inquiry.tried_objects += objects.len() - failed.len();
    match failed[..] {
        _ if cause != Cause::Refused => {
            for object in failed {
                results.gaps.add(format_args!("the dry run of {}", object.identity()), cause.words());
            }
        }
        [] => {}
        [object] => {
            results.inquiry.tried_objects += 1;
            let detail = refusal::without_values(&failure.error.message);
            let finding = Finding::new(Class::Refused, Subject::object(object), Change::IsRefused, detail);
            results.findings.push(scene.owned(object, finding));
        }
        _ => {
            let (first, second) = failed.split_at(failed.len() / 2);
            offer(scene, first, manager, results)?;
            offer(scene, second, manager, results)?;
        }
    }
    Ok(())
}

/// kubectl prints no namespace, so objects of one name have passed only if all of them have.
fn not_among<'a>(objects: &[&'a Object], passed: &str) -> Vec<&'a Object> {
    let printed_as = |object: &Object| {
        let dot = if object.group().is_empty() { "" } else { "." };
        format!("{}{dot}{}/{}", object.kind().to_lowercase(), object.group(), object.name())
    };
    let mut open: HashMap<String, usize> = HashMap::new();
    for object in objects {
        *open.entry(printed_as(object)).or_default() += 1;
    }
    for line in passed.lines() {
        open.entry(line.into()).and_modify(|count| *count = count.saturating_sub(1));
    }
    objects.iter().copied().filter(|object| open[&printed_as(object)] > 0).collect()
}
