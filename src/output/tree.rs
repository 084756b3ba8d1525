//! Lays objects out as files.

use std::collections::{BTreeMap, HashMap};

use super::{mark, record};
use crate::baseline::{Owner, Units};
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

    /// A file's text in two parts. The first is made when it is needed and then dropped, and the second is shared, so the
    /// whole output is never in memory twice.
    pub fn parts<'c>(&self, content: &'c Content) -> (String, &'c str) {
        let mut head = mark::line(self.set);
        head.reserve(1024);
        let (node, tail) = match content {
            Content::Object(object) => object.head_and_tail(),
            Content::Guide(comment, node) => {
                head.push_str(comment);
                (node.clone(), "")
            }
        };
        yaml::write(&node, &mut head);
        (head, tail)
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
