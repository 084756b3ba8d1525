//! Workloads, followed through a rename: the privileges of their pods, and their images.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Class, Finding, Harm, Side, Subject};
use crate::diagnostic::listed;
use crate::k8s::privileges::{self, Reach};
use crate::k8s::{Object, image, image_text, pod};
use crate::layout::Folder;
use crate::yaml::Node;

/// A workload before and after. One of the two may be missing.
pub struct Pair<'a> {
    pub old: Option<&'a Object>,
    pub new: Option<&'a Object>,
    /// Whether its two names differ by nothing but the bundle's version.
    pub is_named_after_version: bool,
}

impl<'a> Pair<'a> {
    fn new(old: Option<&'a Object>, new: Option<&'a Object>) -> Self {
        Self { old, new, is_named_after_version: false }
    }
}

pub fn pairs<'a>(old: &Side<'a>, new: &Side<'a>) -> Vec<Pair<'a>> {
    let is_workload = |object: &&Object| pod::template(object).is_some();
    let workloads = old.objects.iter().filter(|(_, object)| is_workload(object));
    let kept = workloads.filter_map(|(identity, before)| Some((*before, *new.objects.get(identity)?)));
    let changed = kept.filter(|(before, after)| before.body != after.body);
    let mut pairs: Vec<_> = changed.map(|(before, after)| Pair::new(Some(before), Some(after))).collect();
    let only_in = |folder: &Folder, own: &Side<'a>, other: &Side| -> Vec<&'a Object> {
        let workloads = own.rendered.in_folder(folder).iter().filter(is_workload);
        workloads.filter(|object| !other.objects.contains_key(&object.identity())).collect()
    };
    for folder in old.rendered.folders.keys().chain(new.rendered.folders.keys()).collect::<BTreeSet<_>>() {
        let mut gone = only_in(folder, old, new);
        let mut added = only_in(folder, new, old);
        if !folder.is_users() {
            let version = |side: &Side<'a>| {
                let installed = folder.operator_name().and_then(|name| side.rendered.inventory.operator(name));
                installed.map_or("", |installed| installed.version.as_str())
            };
            pairs.extend(renames(&mut gone, &mut added, [version(old), version(new)]));
        }
        pairs.extend(added.into_iter().map(|after| Pair::new(None, Some(after))));
        pairs.extend(gone.into_iter().map(|before| Pair::new(Some(before), None)));
    }
    pairs
}

/// Takes out the workloads of one folder that only have another name.
fn renames<'a>(gone: &mut Vec<&'a Object>, added: &mut Vec<&'a Object>, versions: [&str; 2]) -> Vec<Pair<'a>> {
    let is_only_one = gone.len() == 1 && added.len() == 1;
    let mut pairs = Vec::new();
    for is_named_after_version in [true, false] {
        added.retain(|after| {
            let is_same = |before: &&Object| {
                let is_related = if is_named_after_version {
                    differ_by_version([before.name(), after.name()], versions)
                } else {
                    is_only_one || repositories(before) == repositories(after)
                };
                is_related && before.kind() == after.kind() && before.namespace() == after.namespace()
            };
            let old = gone.iter().position(is_same).map(|index| gone.remove(index));
            pairs.extend(old.map(|_| Pair { old, new: Some(*after), is_named_after_version }));
            old.is_none()
        });
    }
    pairs
}

fn differ_by_version([old, new]: [&str; 2], [was, is]: [&str; 2]) -> bool {
    let mut spelled = spellings(was).zip(spellings(is));
    spelled.any(|(was, is)| !was.is_empty() && old.contains(&was) && old.replace(&was, &is) == new)
}

/// How a name can hold a version: whole, without its suffix, or without its patch level, with dots or with dashes.
fn spellings(version: &str) -> impl Iterator<Item = String> {
    let release = version.split(['-', '+']).next().unwrap_or(version);
    let minor = release.rsplit_once('.').map_or(release, |(minor, _)| minor);
    [version, release, minor].into_iter().flat_map(|text| [text.replace('+', "-"), text.replace(['.', '+'], "-")])
}

fn repositories(workload: &Object) -> BTreeSet<&str> {
    let containers = pod::template(workload).into_iter().flat_map(pod::containers);
    containers.map(|container| image::repository(container["image"].str())).collect()
}

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    let no_pod = Node::default();
    for pair in pairs(old, new) {
        let Some(subject) = pair.new.or(pair.old).map(Object::identity) else { continue };
        let before = pair.old.and_then(pod::template).unwrap_or(&no_pod);
        let after = pair.new.and_then(pod::template).unwrap_or(&no_pod);
        if let Some(former) = pair.old.map(Object::identity).filter(|former| *former != subject) {
            let why = "the old one runs beside it until a sync prunes it";
            let renamed = Finding::new(Class::Renamed, Subject::Object(former), Change::IsRenamed, &*subject.name);
            findings.push(if pair.is_named_after_version { renamed.routine(why) } else { renamed.because(why) });
        }
        let subject = Subject::Object(subject);
        findings.extend(gained_privileges(&subject, before, after));
        findings.extend(changed_images(&subject, before, after));
    }
}

pub fn gained_privileges(subject: &Subject, before: &Node, after: &Node) -> Vec<Finding> {
    let before = &privileges::with_new_names(before, after);
    let had = privileges::of(before);
    let gained = privileges::of(after).into_iter().filter(|(what, _)| !had.contains_key(what)).map(|(what, reach)| {
        let (harm, why) = match reach {
            Reach::Node => (Harm::Critical, "reaches into its node"),
            Reach::Container => (Harm::High, "is less confined"),
        };
        Finding::new(Class::Escalation, subject.clone(), Change::Gains, what).ranked(harm).because(why)
    });
    let lifted = privileges::lifted(before, after).into_iter().map(|what| {
        Finding::new(Class::Escalation, subject.clone(), Change::NoLongerSets, what)
            .ranked(Harm::Medium)
            .because("is less confined")
    });
    gained.chain(lifted).collect()
}

/// By the container, variable or flag that names them.
fn images(template: &Node) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut images: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, image) in image_text::in_pod(template) {
        images.entry(name).or_default().insert(image);
    }
    images
}

fn changed_images(subject: &Subject, before: &Node, after: &Node) -> Vec<Finding> {
    let old = images(before);
    let new = images(after);
    let none = BTreeSet::new();
    let mut findings = Vec::new();
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let had = old.get(name).unwrap_or(&none);
        let has = new.get(name).unwrap_or(&none);
        let dropped = had - has;
        let added = has - had;
        let (change, images) = match (dropped.is_empty(), added.is_empty()) {
            (true, true) => continue,
            (true, false) => (Change::Adds, listed(added)),
            (false, true) => (Change::Drops, listed(dropped)),
            (false, false) => (Change::Changes, format!("{} -> {}", listed(dropped), listed(added))),
        };
        let is_container = pod::containers(after).any(|container| container["name"].str() == *name);
        let harm = if is_container { Harm::Medium } else { Harm::Low };
        findings.push(Finding::new(Class::Image, subject.clone(), change, format!("{name}: {images}")).ranked(harm));
    }
    findings
}
