//! An image that the cluster would still pull from a source that is mirrored.

use std::collections::BTreeSet;

use super::cluster::RenderedCluster;
use crate::config::Config;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::k8s::image_text::Certainty;
use crate::k8s::image_uses::{self, Use};
use crate::k8s::{Object, image};

pub fn check(cluster: &RenderedCluster, object: &Object, found: &mut Diagnostics) {
    let config = cluster.config;
    if !config.pulls.has_mirrors() {
        return;
    }
    let mut left = BTreeSet::new();
    let mut missed = BTreeSet::new();
    for used in image_uses::in_object(object) {
        let words = match used.holder {
            Some(holder) if !holder.is_empty() => format!("{} in {holder}", used.image),
            _ => used.image.to_owned(),
        };
        if is_left_behind(config, &used) {
            left.insert(words);
        } else if used.certainty == Certainty::Sure
            && !config.pulls.has_own_mirror(used.image)
            && config.pulls.is_missed_by_mirror_set(used.image)
        {
            missed.insert(words);
        }
    }
    if !left.is_empty() {
        let message = format!("{} still names a mirrored source: {}", object.identity(), listed(left));
        let help = "`mirrors` rewrites only whole references in an operator's pods; set these with `config` or `patches`, or in your own object";
        found.add(Id::UnmirroredImage, object.place.clone(), message, help);
    }
    if !missed.is_empty() {
        let message = format!(
            "{} names images that the cluster's mirror sets will not cover, since each set is for digests only or for tags only: {}",
            object.identity(),
            listed(missed)
        );
        let help =
            "add both an ImageTagMirrorSet and an ImageDigestMirrorSet for that source, or add it to `spec.mirrors`";
        found.add(Id::UnmirroredImage, object.place.clone(), message, help);
    }
}

fn is_left_behind(config: &Config, used: &Use) -> bool {
    if used.certainty == Certainty::Sure {
        let is_served = config.pulls.is_in_mirror(used.image) || config.pulls.in_mirror_set(used.image).is_some();
        return !is_served && config.mirrors.rewrite(used.image).is_some();
    }
    // It may be a registry or a folder, to which the operator adds the rest of a name.
    let start = used.image.trim_end_matches('/');
    let example = format!("{start}/image");
    let holds_a_source =
        || config.mirrors.sources().any(|source| image::rest_after(start, &format!("{source}/image")).is_some());
    !config.pulls.is_in_mirror(&example) && (config.mirrors.rewrite(&example).is_some() || holds_a_source())
}
