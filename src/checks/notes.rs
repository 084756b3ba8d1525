//! What is worth a line in a summary, and is no fault.

use std::collections::BTreeSet;

use crate::config::{Config, Platform};
use crate::diagnostic::listed;
use crate::k8s::{image, image_uses};
use crate::layout::Folder;
use crate::render::Rendered;
use crate::resolve::Resolved;

pub fn notes(config: &Config, operators: &[Resolved], rendered: &Rendered) -> Vec<String> {
    let mut notes = Vec::new();
    let foreign = rendered.foreign_kinds(operators.iter().flat_map(|resolved| &resolved.bundle.csv.native_apis));
    if !foreign.is_empty() {
        notes.push(format!("The cluster must already have these APIs: {}", listed(&foreign)));
    }
    for resolved in operators.iter().filter(|_| config.platform == Platform::Openshift) {
        let Some(last) = resolved.max_openshift() else { continue };
        let name = &resolved.operator.name;
        match config.openshift_version {
            None => {
                notes.push(format!("{name} works up to OpenShift {last}; set `openshiftVersion` to have that checked"));
            }
            Some(version) if version == last => {
                notes.push(format!("{name} works up to OpenShift {last}; upgrade it before the cluster"));
            }
            Some(_) => {}
        }
    }
    notes.extend(operators.iter().filter_map(|resolved| built_in_images(config, resolved, rendered)));
    if config.proxy.lacks_status {
        let note = "The Proxy has no `status`, so NO_PROXY lacks the addresses that the cluster adds, such as its API server's";
        notes.push(format!("{note}; copy that status to `spec.proxy`"));
    }
    notes
}

/// An image that the CSV lists and no object names may be built into the operator, where `mirrors` cannot reach it.
fn built_in_images(config: &Config, resolved: &Resolved, rendered: &Rendered) -> Option<String> {
    let name = &resolved.operator.name;
    let objects = rendered.folders.get(&Folder::operator(name)).filter(|_| config.pulls.has_mirrors())?;
    let named: BTreeSet<String> = objects
        .iter()
        .flat_map(image_uses::in_object)
        .map(|used| image::qualified(image::repository(used.image)))
        .collect();
    let is_named = |image: &str| named.contains(&image::qualified(image::repository(image)));
    let is_out_of_reach = |image: &&String| {
        let mirrored = config.mirrors.rewrite(image);
        let is_mirrored = mirrored.is_some() || config.pulls.is_missed_by_mirror_set(image);
        let is_in_object = is_named(image) || mirrored.is_some_and(|mirrored| is_named(&mirrored));
        is_mirrored && !is_in_object && config.pulls.in_mirror_set(image).is_none()
    };
    let images: BTreeSet<&String> = resolved.bundle.csv.related_images.iter().filter(is_out_of_reach).collect();
    (!images.is_empty()).then(|| {
        format!(
            "{name} lists images that no object names; if it pulls them, only a mirror set that covers them redirects that: {}",
            listed(images)
        )
    })
}
