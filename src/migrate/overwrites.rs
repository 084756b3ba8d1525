//! What applying a render would change or remove that someone other than OLM has written.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fields::{OLM_MANAGERS, OWN_MANAGER};
use super::live::Live;
use crate::diagnostic::{Place, listed};
use crate::k8s::{Object, Target};
use crate::yaml::Node;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Labels and annotations that a tool or the server writes again by itself.
const BOOKKEEPING: [&str; 6] = [
    LAST_APPLIED,
    "argocd.argoproj.io/installation-id",
    "argocd.argoproj.io/tracking-id",
    "kubernetes.io/metadata.name",
    "kustomize.toolkit.fluxcd.io/name",
    "kustomize.toolkit.fluxcd.io/namespace",
];

/// One field, with what a rollback needs to put it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overwrite {
    object: Node,
    /// As `managedFields` spells it: `f:` names a field, and `k:` and `v:` pick an item by its keys or its value.
    path: Vec<String>,
    value: Node,
    manager: String,
}

pub fn is_bookkeeping(key: &str, manager: &str) -> bool {
    BOOKKEEPING.contains(&key) || (key == "app.kubernetes.io/instance" && manager.starts_with("argocd"))
}

/// `applied` is what a dry run under the field manager `own` made of the objects of `now`. A migration that is carried
/// on may have given OLM's fields to `own`, so what that manager has written itself is read from `at_start`.
pub fn find(at_start: &Live, now: &Live, applied: &[Object], own: &str) -> Vec<Overwrite> {
    let of_object = |after: &Object| {
        let before = now.get(&after.identity())?;
        let is_own = |entry: &&Node| is_applier(entry, own);
        let of_own = at_start.get(&after.identity()).into_iter().flat_map(entries).filter(is_own);
        let of_others = entries(before).iter().filter(|entry| !is_own(entry) && !is_olms_or_ours(entry));
        let trial = Trial { before, after, own };
        Some(of_own.chain(of_others).flat_map(|entry| trial.lost_by(entry)).collect::<Vec<_>>())
    };
    applied.iter().filter_map(of_object).flatten().collect()
}

/// A sentence for each object. It names fields, and no value.
pub fn in_words(overwrites: &[Overwrite]) -> impl Iterator<Item = String> {
    overwrites.chunk_by(|one, other| one.object == other.object).map(|fields| {
        format!("the render overwrites what OLM did not set in {}: {}", fields[0].target(), listed(fields))
    })
}

struct Trial<'a> {
    before: &'a Object,
    after: &'a Object,
    own: &'a str,
}

impl Trial<'_> {
    fn lost_by(&self, entry: &Node) -> Vec<Overwrite> {
        let manager = entry["manager"].str();
        let last_applied = is_client_side(entry).then(|| parsed(self.before.annotations()[LAST_APPLIED].str()));
        let overwrite = |path: Vec<String>| {
            let value = value_at(&self.before.body, &path)?;
            let is_kept_up = matches!(&path[..], [_, _, key] if is_bookkeeping(&key[2..], manager));
            if is_kept_up || (value.is_map() && value.is_empty()) {
                return None;
            }
            let holders = || entries(self.after).iter().filter(|other| holds(other, &path));
            let is_changed = value_at(&self.after.body, &path) != Some(value);
            // A dry run does not show what goes once other fields have been given to `own`: OLM's by us, and those of a
            // client-side apply by kubectl.
            let is_dropped = holders().next().is_some()
                && holders()
                    .all(|other| is_olms_or_ours(other) && !is_applier(other, self.own) || is_client_side(other));
            let is_lost = if is_applier(entry, self.own) {
                is_changed || is_dropped
            } else {
                let is_stated = last_applied.as_ref().is_some_and(|stated| value_at(stated, &path).is_some());
                (is_changed && !holders().any(|other| is_same_writer(other, entry))) || (is_stated && is_dropped)
            };
            let object = Target::named_as(self.before).stub();
            is_lost.then(|| Overwrite { object, path: path.clone(), value: value.clone(), manager: manager.into() })
        };
        leaves(&entry["fieldsV1"]).into_iter().filter_map(overwrite).collect()
    }
}

impl Overwrite {
    pub fn target(&self) -> Target {
        Target::named_as(&Object::new(self.object.clone(), &Place::default()))
    }

    pub fn put_back(&self, body: &mut Node) {
        *self.path.iter().fold(body, |node, step| make_child(node, step)) = self.value.clone();
    }
}

impl fmt::Display for Overwrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in &self.path {
            match step.split_once(':') {
                Some(("f", field)) => write!(f, ".{field}")?,
                Some((_, item)) => write!(f, "[{item}]")?,
                None => {}
            }
        }
        write!(f, " (set by {})", self.manager)
    }
}

fn entries(object: &Object) -> &[Node] {
    object.body["metadata"]["managedFields"].items()
}

fn is_applier(entry: &Node, manager: &str) -> bool {
    entry["manager"].str() == manager && entry["operation"].str() == "Apply" && entry["subresource"].is_empty()
}

fn is_olms_or_ours(entry: &Node) -> bool {
    OLM_MANAGERS.contains(&entry["manager"].str()) || entry["manager"].str() == OWN_MANAGER
}

fn is_client_side(entry: &Node) -> bool {
    let annotations = entry["fieldsV1"].path(&["f:metadata", "f:annotations"]);
    entry["operation"].str() == "Update" && annotations.get(&format!("f:{LAST_APPLIED}")).is_some()
}

fn is_same_writer(one: &Node, other: &Node) -> bool {
    ["manager", "operation", "subresource"].iter().all(|key| one[*key] == other[*key])
}

/// Whether an entry of `managedFields` has this field.
pub fn holds(entry: &Node, path: &[String]) -> bool {
    path.iter().try_fold(&entry["fieldsV1"], |set, step| set.get(step)).is_some()
}

/// The paths of a set of fields that have nothing below them. `.` stands for a parent itself.
fn leaves(set: &Node) -> Vec<Vec<String>> {
    let of_child = |(step, child): (&str, &Node)| {
        let below = if child.is_empty() { vec![Vec::new()] } else { leaves(child) };
        below.into_iter().map(|rest| [vec![step.to_owned()], rest].concat()).collect::<Vec<_>>()
    };
    set.entries().filter(|(step, _)| *step != ".").flat_map(of_child).collect()
}

fn parsed(json: &str) -> Node {
    serde_json::from_str(json).unwrap_or_default()
}

/// The item that a step picks, or its keys.
fn picked_by(step: &str) -> Node {
    parsed(step.split_once(':').map_or("", |(_, json)| json))
}

/// A key that the server fills in, such as a port's protocol, may be left out of a manifest.
fn position(list: &Node, step: &str) -> Option<usize> {
    let wanted = picked_by(step);
    let has_keys = |item: &Node| wanted.entries().all(|(key, value)| item.get(key).is_none_or(|own| own == value));
    list.items().iter().position(|item| if wanted.is_map() { has_keys(item) } else { *item == wanted })
}

fn value_at<'a>(body: &'a Node, path: &[String]) -> Option<&'a Node> {
    path.iter().try_fold(body, |node, step| match step.strip_prefix("f:") {
        Some(field) => node.get(field),
        None => node.items().get(position(node, step)?),
    })
}

fn make_child<'a>(node: &'a mut Node, step: &str) -> &'a mut Node {
    if let Some(field) = step.strip_prefix("f:") {
        return node.make(field);
    }
    let index = position(node, step).unwrap_or(node.items().len());
    let items = node.list_mut();
    if index == items.len() {
        items.push(picked_by(step));
    }
    &mut items[index]
}
