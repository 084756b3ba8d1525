//! Lays objects out as files.

use std::collections::BTreeMap;

use super::{mark, record};
use crate::baseline::Owner;
use crate::k8s::Object;
use crate::layout::{self, KUSTOMIZATION};
use crate::render::Rendered;
use crate::yaml::{self, Node, map};

/// What the directory should hold, by path.
pub struct Tree<'a> {
    pub set: &'a str,
    pub files: BTreeMap<String, Content<'a>>,
}

pub enum Content<'a> {
    Object(&'a Object),
    Kustomization(Node),
}

impl<'a> Tree<'a> {
    pub fn new(owner: &'a Owner, rendered: &'a Rendered) -> Self {
        let mut files = BTreeMap::new();
        for (folder, objects) in &rendered.folders {
            let mut names = layout::file_names(objects);
            files.extend(names.iter().zip(objects).map(|(name, object)| (folder.path(name), Content::Object(object))));
            names.sort();
            let record = folder.operator_name().and_then(|name| rendered.inventory.operator(name));
            files.insert(
                folder.path(KUSTOMIZATION),
                kustomization(names, &record.map(record::of_operator).unwrap_or_default()),
            );
        }
        let folders = rendered.folders.keys().map(ToString::to_string);
        files.insert(KUSTOMIZATION.into(), kustomization(folders, &record::of_owner(owner)));
        Self { set: &owner.set, files }
    }

    /// A file's text in two parts. The first is made when it is needed and then dropped, and the second is shared, so the
    /// whole output is never in memory twice.
    pub fn parts<'c>(&self, content: &'c Content) -> (String, &'c str) {
        let mut head = mark::line(self.set);
        head.reserve(1024);
        let (node, tail) = match content {
            Content::Object(object) => object.head_and_tail(),
            Content::Kustomization(node) => (node.clone(), ""),
        };
        yaml::write(&node, &mut head);
        (head, tail)
    }
}

fn kustomization<'a>(resources: impl IntoIterator<Item = String>, record: &Node) -> Content<'a> {
    let mut kustomization = map! {
        "apiVersion" => "kustomize.config.k8s.io/v1beta1",
        "kind" => "Kustomization",
        "resources" => Node::list(resources),
    };
    if !record.is_empty() {
        kustomization.set("metadata", map! { "annotations" => record });
    }
    Content::Kustomization(kustomization)
}
