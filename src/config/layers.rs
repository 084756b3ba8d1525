//! Merges an OperatorSet over the bases that it extends, before anything is checked or typed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::located::Located;
use crate::diagnostic::{Diagnostic, Id, Place, Pos};
use crate::k8s::Object;
use crate::yaml::Node;

/// An OperatorSet as one file has it.
pub struct Layer {
    pub set: Object,
    /// Where its relative paths start.
    pub folder: PathBuf,
}

/// The keys of a base's `spec` that say where one cluster's files go.
const NEVER_INHERITED: [&str; 2] = ["output", "lock"];

/// How the list at a path joins the one of a base. Any list that is not named here replaces it.
const LISTS: [(&str, Joining); 17] = [
    ("spec.operators", Joining::MergeBy("name")),
    ("spec.catalogs", Joining::MergeBy("name")),
    ("spec.registries", Joining::MergeBy("host")),
    ("spec.mirrors", Joining::MergeBy("source")),
    ("spec.operators.config.env", Joining::ReplaceBy("name")),
    ("spec.defaults.config.env", Joining::ReplaceBy("name")),
    ("spec.accept", Joining::Add),
    ("spec.catalogServer.patches", Joining::Add),
    ("spec.extends", Joining::Add),
    ("spec.ignore", Joining::Add),
    ("spec.kustomizations", Joining::Add),
    ("spec.operators.exclude", Joining::Add),
    ("spec.operators.ignore", Joining::Add),
    ("spec.operators.patches", Joining::Add),
    ("spec.operators.rbac.drop", Joining::Add),
    ("spec.provided", Joining::Add),
    ("spec.resources", Joining::Add),
];

/// For an entry at a path: a key that names its source, and the inherited keys that this source displaces.
const SOURCES: [(&str, &str, &[&str]); 7] = [
    ("spec.operators", "bundle", &["package", "subscription", "catalog", "channel", "version", "manage"]),
    ("spec.operators", "package", &["bundle", "subscription", "manage"]),
    ("spec.operators", "subscription", &["bundle", "package"]),
    ("spec.catalogs", "image", &["path"]),
    ("spec.catalogs", "path", &["image"]),
    ("spec.sync", "flux", &["argocd"]),
    ("spec.sync", "argocd", &["flux"]),
];

#[derive(Clone, Copy)]
enum Joining {
    Add,
    MergeBy(&'static str),
    /// A variable has either a `value` or a `valueFrom`, so its keys must not be mixed with a base's.
    ReplaceBy(&'static str),
}

/// What a set's `extends` names. A value of the wrong type is left for the check of the merged set to report.
pub fn bases(set: &Object) -> impl Iterator<Item = Located<&str>> {
    set.spec()["extends"].items().iter().filter_map(|item| Some(Located::new(item.text()?, set.at(item))))
}

/// The merged set. Its lines are counted on from one layer to the next, so that each position has one meaning.
pub struct Merged {
    pub body: Node,
    /// Each layer's place, after the number of lines that come before it.
    files: Vec<(u32, Place)>,
    blanks: Vec<Blank>,
}

/// A key with nothing after it, which has removed what a base set.
struct Blank {
    key: String,
    pos: Pos,
    removed: Pos,
    /// The entry of `operators` that it is in.
    operator: Option<Arc<str>>,
}

impl Merged {
    /// `bases` are in the order in which they apply.
    pub fn new(bases: &[Layer], own: Object) -> Self {
        if bases.is_empty() {
            return Self { body: own.body, files: vec![(0, own.place)], blanks: Vec::new() };
        }
        let mut merged = Self { body: Node::default(), files: Vec::new(), blanks: Vec::new() };
        let mut lines = 0;
        for mut layer in bases.iter().map(|base| inheritable(base.set.clone())).chain([own]) {
            merged.files.push((lines, layer.place));
            lines = shift(&mut layer.body, lines);
            merge(&mut merged.body, &layer.body, "", &mut merged.blanks);
        }
        merged
    }

    /// Commenting out the last item of a list leaves its key blank, and is seldom meant to take the base's items too.
    pub fn blanks(&self) -> impl Iterator<Item = Diagnostic> {
        self.blanks.iter().map(|Blank { key, pos, removed, operator }| {
            let removed = self.locate(*removed);
            let message = format!("`{key}` has nothing after it, which removes what is set at {removed}");
            let help = "delete the line to keep that, or write `null` to remove it";
            let fault = Id::BlankKey.at(self.locate(*pos), message, help).clashing_with(&removed);
            Diagnostic { operator: operator.clone(), ..fault }
        })
    }

    pub fn locate(&self, pos: Pos) -> Place {
        let holder = self.files.iter().rfind(|(before, _)| pos.line > *before).or(self.files.last());
        let within = |(before, file): &(u32, Place)| file.at(Pos { line: pos.line.saturating_sub(*before), ..pos });
        holder.map(within).unwrap_or_default()
    }
}

fn inheritable(mut set: Object) -> Object {
    set.body.remove("metadata");
    if let Some(spec) = set.body.get_mut("spec") {
        spec.retain(|key, _| !NEVER_INHERITED.contains(&key));
    }
    set
}

/// Moves every position down by `lines`, and returns the last line.
fn shift(node: &mut Node, lines: u32) -> u32 {
    node.pos.line = node.pos.line.max(1).saturating_add(lines);
    let own = node.pos.line;
    node.children_mut().map(|child| shift(child, lines)).fold(own, u32::max)
}

/// A base's value that has the wrong shape stays, so that it is reported and not lost.
fn merge(base: &mut Node, over: &Node, path: &str, blanks: &mut Vec<Blank>) {
    let joining = LISTS.iter().find(|(list, _)| *list == path).map(|(_, joining)| *joining);
    match joining {
        Some(joining) if over.is_list() && (base.is_list() || base.is_null()) => {
            join(base, over, joining, path, blanks);
        }
        Some(_) if over.is_list() => {}
        None if over.is_map() && (base.is_map() || base.is_null()) => merge_map(base, over, path, blanks),
        None if over.is_map() => {}
        _ => base.clone_from(over),
    }
}

fn merge_map(base: &mut Node, over: &Node, path: &str, blanks: &mut Vec<Blank>) {
    if base.is_null() {
        *base = Node::empty_map();
    }
    base.pos = over.pos;
    for (.., displaced) in SOURCES.iter().filter(|(at, source, _)| *at == path && !over[*source].is_null()) {
        base.retain(|key, _| !displaced.contains(&key));
    }
    for (key, value) in over.entries() {
        if !value.is_null() {
            merge(base.make(key), value, format!("{path}.{key}").trim_start_matches('.'), blanks);
        } else if let Some(removed) = base.remove(key) {
            if value.is_blank() && !removed.is_empty() {
                blanks.push(Blank { key: key.into(), pos: value.pos, removed: removed.pos, operator: None });
            }
        } else if path.matches('.').count() < 2 {
            // It removes nothing, and may be a slip that the check can name.
            base.set(key, value);
        }
    }
}

fn join(base: &mut Node, over: &Node, joining: Joining, path: &str, blanks: &mut Vec<Blank>) {
    base.pos = over.pos;
    let items = base.list_mut();
    let (Joining::MergeBy(key) | Joining::ReplaceBy(key)) = joining else {
        return items.extend_from_slice(over.items());
    };
    // Two entries of one name in one file stay two, and are reported as that.
    let names = items.iter().enumerate().filter_map(|(position, item)| Some((item[key].spelling()?.into(), position)));
    let mut unmatched: HashMap<String, usize> = names.collect();
    for item in over.items() {
        let twin = item[key].spelling().and_then(|name| unmatched.remove(name));
        let position = twin.unwrap_or_else(|| {
            items.push(Node::default());
            items.len() - 1
        });
        let before = blanks.len();
        match joining {
            Joining::MergeBy(_) if item.is_map() => merge_map(&mut items[position], item, path, blanks),
            _ => items[position].clone_from(item),
        }
        for blank in blanks[before..].iter_mut().filter(|_| path == "spec.operators") {
            blank.operator = item["name"].text().map(Arc::from);
        }
    }
}
