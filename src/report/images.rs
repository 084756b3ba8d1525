//! The list of images that a fleet needs, in each format.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{JSON_VERSION, inert};
use crate::k8s::image;
use crate::yaml::{self, Node, map};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ImageKind {
    /// What a container runs
    Workload,
    /// What an operator may start: relatedImages, and references in variables and arguments
    Related,
    Bundle,
    Catalog,
}

#[derive(Default, Serialize)]
pub struct Need {
    pub kinds: BTreeSet<ImageKind>,
    pub clusters: BTreeSet<String>,
    /// Its names in the mirrors.
    pub mirrors: BTreeSet<String>,
}

/// By each image's name at its source.
pub type Images = BTreeMap<String, Need>;

fn lines(all: impl Iterator<Item = String>) -> String {
    all.collect::<BTreeSet<_>>().iter().map(|line| inert(line).into_owned() + "\n").collect()
}

pub fn text(images: &Images) -> String {
    lines(images.keys().cloned())
}

pub fn mapping(images: &Images) -> String {
    let pairs = images.iter().flat_map(|(source, need)| need.mirrors.iter().map(move |mirror| (source, mirror)));
    lines(pairs.map(|(source, mirror)| format!("{}={mirror}", image::qualified(source))))
}

pub fn json(images: &Images) -> String {
    #[derive(Serialize)]
    struct Row<'a> {
        image: &'a str,
        #[serde(flatten)]
        need: &'a Need,
    }
    let rows: Vec<Row> = images.iter().map(|(image, need)| Row { image, need }).collect();
    super::json(&serde_json::json!({"version": JSON_VERSION, "images": rows}))
}

/// For oc-mirror, which wants each name in full, and skips one that has neither a tag nor a digest.
pub fn image_set(images: &Images) -> String {
    let in_full = |name: &String| image::qualified(name) + if image::repository(name) == name { ":latest" } else { "" };
    let names: BTreeSet<String> = images.keys().map(in_full).collect();
    let additional = Node::list(names.into_iter().map(|name| map! { "name" => name }));
    let configuration = map! {
        "apiVersion" => "mirror.openshift.io/v2alpha1",
        "kind" => "ImageSetConfiguration",
        "mirror" => map! { "additionalImages" => additional },
    };
    let mut text = String::new();
    yaml::write(&configuration, &mut text);
    text
}
