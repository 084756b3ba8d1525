//! Lays objects out as files.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::{Files, mark, plan, record};
use crate::baseline::{Owner, Units};
use crate::bundle::is_manifest;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::Object;
use crate::layout::{self, Folder, KUSTOMIZATION};
use crate::render::Rendered;
use crate::sync::Unit;
use crate::yaml::{self, Node, map};

/// What the directory should hold, by path.
pub struct Tree<'a> {
    pub set: &'a str,
    pub files: BTreeMap<String, Content<'a>>,
}

pub enum Content<'a> {
    Object(&'a Object),
    /// What tells a tool how to sync the objects, below a comment that may be empty.
    Guide(&'static str, Node),
}

const USUAL_FILE_BYTES: usize = 2048;

/// Whoever looks for the path of the units reads this first.
const BEFORE_POINTING_HERE: &str = "\
# Point one Flux Kustomization at this folder. If it synced the folder above until now, set `prune: false` in the
# same edit as its `path`, or Flux DELETES your resources. Set `prune: true` again once it is Ready.
";

impl<'a> Tree<'a> {
    pub fn new(owner: &'a Owner, rendered: &'a Rendered, units: &[Unit]) -> Self {
        let mut files = BTreeMap::new();
        let mut names_by_folder = HashMap::new();
        for (folder, objects) in &rendered.folders {
            let identities: Vec<_> = objects.iter().map(|object| rendered.identity_as_written(object)).collect();
            let names = layout::file_names(&identities);
            files.extend(names.iter().zip(objects).map(|(name, object)| (folder.path(name), Content::Object(object))));
            let installed = folder.operator_name().and_then(|name| rendered.inventory.operator(name));
            let record = installed.map(record::of_operator).unwrap_or_default();
            files.insert(folder.path(KUSTOMIZATION), Content::Guide("", kustomization(names.clone(), &record)));
            names_by_folder.insert(folder, names);
        }
        let folders = rendered.folders.keys().map(ToString::to_string).collect();
        files.insert(KUSTOMIZATION.into(), Content::Guide("", kustomization(folders, &record::of_owner(owner))));
        let mut tree = Self { set: &owner.set, files };
        if let Some(common) = &rendered.inventory.units {
            tree.add_units(units, common, &names_by_folder);
        }
        tree
    }

    fn add_units(&mut self, units: &[Unit], common: &Units, names_by_folder: &HashMap<&Folder, Vec<String>>) {
        let identities: Vec<_> = units.iter().map(|unit| unit.kustomization.identity()).collect();
        let names = layout::file_names(&identities);
        for (unit, name) in units.iter().zip(&names) {
            self.files.insert(Folder::Flux.path(name), Content::Guide("", unit.kustomization.body.clone()));
            let path = |(folder, position): &(Folder, usize)| folder.path(&names_by_folder[folder][*position]);
            let members = unit.members.iter().map(|member| format!("../../{}", path(member))).collect();
            let list = Content::Guide("", kustomization(members, &Node::default()));
            self.files.insert(format!("{}/{KUSTOMIZATION}", layout::unit_folder(&unit.name)), list);
        }
        let list = Content::Guide(BEFORE_POINTING_HERE, kustomization(names, &record::of_units(common)));
        self.files.insert(Folder::Flux.path(KUSTOMIZATION), list);
    }

    fn has_folder(&self, name: &str) -> bool {
        self.has(&format!("{name}/{KUSTOMIZATION}"))
    }
}

impl Files for Tree<'_> {
    const AUTHOR: &'static str = "OperatorSet";

    fn author(&self) -> &str {
        self.set
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    fn text(&self, path: &str) -> Option<String> {
        let (comment, node) = match self.files.get(path)? {
            Content::Object(object) => ("", &object.body),
            Content::Guide(comment, node) => (*comment, node),
        };
        let mut text = String::with_capacity(USUAL_FILE_BYTES);
        text.extend(mark::line(self.set));
        text.push_str(comment);
        yaml::write(node, &mut text);
        Some(text)
    }

    fn may_have_written(path: &str) -> bool {
        Path::new(path).extension().is_some_and(|extension| extension == "yaml")
            || plan::file_name(path) == KUSTOMIZATION
    }

    fn author_of<'a>(_: &str, bytes: &'a [u8]) -> Option<&'a str> {
        mark::owner(bytes)
    }

    fn report_foreign(&self, root: &Path, path: &str, found: &mut Diagnostics) {
        let place = Place::file(root.join(path).display());
        let folder = path.rsplit_once('/').map(|(folder, _)| folder);
        // macOS and Windows would take a name that differs only by case for ours.
        let folded = path.to_ascii_lowercase().replace("kustomization", KUSTOMIZATION);
        if self.has(path) || self.has(&folded) || self.has_folder(path) {
            found.push(plan::in_the_way(root, path));
        } else if mark::is_kustomization(Path::new(path)) && folder.is_none_or(|folder| self.has_folder(folder)) {
            let message = format!("{path} would be a rival to the Kustomization that olmrender writes beside it");
            found.add(
                Id::FileInTheWay,
                place,
                message,
                "move it to a folder above, and list the output directory in its `resources`",
            );
        } else if is_manifest(path) && !path.split('/').any(|part| part.starts_with('.')) {
            let message = format!("the Kustomization does not list {path}, so only some tools will apply it");
            found.add(
                Id::UnlistedManifest,
                place,
                message,
                "move it out of the output directory, and name it in `spec.resources`",
            );
        }
    }
}

fn kustomization(mut resources: Vec<String>, record: &Node) -> Node {
    resources.sort();
    let mut kustomization = map! {
        "apiVersion" => "kustomize.config.k8s.io/v1beta1",
        "kind" => "Kustomization",
        "resources" => Node::list(resources),
    };
    if !record.is_empty() {
        kustomization.set("metadata", map! { "annotations" => record });
    }
    kustomization
}
