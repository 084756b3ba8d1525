//! `images`: every image that a cluster or a render needs, under its name at the source.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::Outcome;
use crate::cli::{Images, ImagesFormat};
use crate::config::Config;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, listed};
use crate::k8s::image;
use crate::k8s::image_text::{self, Certainty};
use crate::k8s::image_uses::{self, Use};
use crate::lock::Home;
use crate::pipeline::{Built, Cluster, Fleet, lock_options};
use crate::report::images::{self as report, ImageKind};

/// What one cluster needs.
struct Listed {
    /// Each with its name in the mirror.
    images: Vec<(String, ImageKind, Option<String>)>,
    notes: Vec<String>,
}

pub fn run(arguments: &Images) -> Outcome {
    let fleet = Fleet::load_before_mirroring(&arguments.inputs, &arguments.one);
    let (clusters, found) = fleet.gather(|cluster, found| list(cluster, arguments, found));
    // A list that lacks a cluster would be taken for the whole.
    if found.failed() {
        return Outcome { found, ..Outcome::default() };
    }
    let mut images = report::Images::new();
    let mut notes = BTreeSet::new();
    for (cluster, listed) in clusters {
        notes.extend(listed.notes);
        for (image, kind, mirror) in listed.images {
            let need = images.entry(image).or_default();
            need.kinds.insert(kind);
            need.clusters.insert(cluster.clone());
            need.mirrors.extend(mirror);
        }
    }
    if let Some(clash) = shared_destination(&images).filter(|_| matches!(arguments.format, ImagesFormat::Mapping)) {
        return clash.into();
    }
    let result = match arguments.format {
        ImagesFormat::Text => report::text(&images),
        ImagesFormat::Json => report::json(&images),
        ImagesFormat::Mapping => report::mapping(&images),
        ImagesFormat::Imageset => report::image_set(&images),
    };
    Outcome { found, notes: notes.into_iter().collect(), ..Outcome::printing(result) }
}

/// One copy would overwrite the other.
fn shared_destination(images: &report::Images) -> Option<Diagnostic> {
    let mut sources = BTreeMap::new();
    for (source, need) in images.iter().filter(|(source, _)| image::digest(source).is_none()) {
        for mirror in &need.mirrors {
            if let Some(other) =
                sources.insert(mirror, source).filter(|other| image::qualified(other) != image::qualified(source))
            {
                let message = format!("{other} and {source} would both be copied to {mirror}");
                return Some(Id::InvalidConfig.at(
                    Place::default(),
                    message,
                    "give each source a folder of its own in the mirror",
                ));
            }
        }
    }
    None
}

fn list(cluster: &Cluster, arguments: &Images, found: &mut Diagnostics) -> Option<Listed> {
    let config = &cluster.config;
    let is_mapping = matches!(arguments.format, ImagesFormat::Mapping);
    if is_mapping && !config.pulls.has_mirrors() {
        let help = "add `spec.mirrors` or a mirror set, or use another --format";
        found.add(Id::Usage, config.place.clone(), "a mapping needs mirrors, and this config has none", help);
    }
    let built = cluster.build(&lock_options(&arguments.inputs, arguments.locked), found)?;
    let is_asked = |kind: &ImageKind| arguments.kind.is_empty() || arguments.kind.contains(kind);
    let uses: Vec<Use> = built.rendered.objects().flat_map(image_uses::in_object).collect();
    let all = needs(config, &built, &uses);
    let mut notes = Vec::new();
    if built.resolution.lock_changes || built.lock_is_withheld {
        notes.push(format!(
            "{} does not hold these versions yet; run `olmrender render`, so that they stay",
            config.lock.display()
        ));
    }
    notes.extend(fragments(&uses, &all).filter(|_| is_asked(&ImageKind::Related)));
    let with_mirror = |(image, kind): (String, ImageKind)| {
        let mirror = config.pulls.destination(&image);
        (image, kind, mirror)
    };
    let images: Vec<_> = all.into_iter().filter(|(_, kind)| is_asked(kind)).map(with_mirror).collect();
    let homeless = images.iter().filter(|(image, _, mirror)| mirror.is_none() && !config.pulls.is_in_mirror(image));
    let homeless: BTreeSet<&String> = homeless.map(|(image, ..)| image).collect();
    if is_mapping && !homeless.is_empty() {
        let message = format!("these images have no mirror, and are left out of the mapping: {}", listed(homeless));
        found.add(Id::UnmirroredImage, config.place.clone(), message, "add their registries to `spec.mirrors`");
    }
    Some(Listed { images, notes })
}

fn needs(config: &Config, built: &Built, uses: &[Use]) -> BTreeSet<(String, ImageKind)> {
    let mut all = BTreeSet::new();
    for used in uses.iter().filter(|used| used.certainty == Certainty::Sure) {
        all.insert((used.image.into(), if used.holder.is_none() { ImageKind::Workload } else { ImageKind::Related }));
    }
    for resolved in &built.resolution.operators {
        all.extend(resolved.bundle.csv.related_images.iter().map(|image| (image.clone(), ImageKind::Related)));
        match resolved.entry.as_ref().and_then(|entry| entry.pin.home()) {
            Some(Home::BundleImage(image)) => _ = all.insert((image.clone(), ImageKind::Bundle)),
            Some(Home::CatalogImage(image)) => _ = all.insert((image.clone(), ImageKind::Catalog)),
            Some(Home::CatalogFolder) | None => {}
        }
    }
    let locked = &built.resolution.lock.catalogs;
    all.extend(locked.iter().map(|catalog| (image::pinned(&catalog.image, &catalog.digest), ImageKind::Catalog)));
    let served = config.servers.iter().filter_map(|server| server.source.spec()["image"].text());
    let unlocked = served.filter(|image| locked.iter().all(|catalog| catalog.image != *image));
    all.extend(unlocked.map(|image| (image.into(), ImageKind::Catalog)));
    all
}

/// Values that start with the registry of some listed image, and may be put together with more at run time.
fn fragments(uses: &[Use], listed_images: &BTreeSet<(String, ImageKind)>) -> Option<String> {
    let registries: BTreeSet<String> = listed_images.iter().map(|(name, _)| image::registry(name)).collect();
    let doubtful = uses.iter().filter(|used| used.certainty == Certainty::Maybe).filter(|used| {
        registries.contains(used.image.split('/').next().unwrap_or_default())
            || used.holder.is_some_and(|holder| image_text::names_an_image(holder) || holder.contains('.'))
    });
    let words: BTreeSet<String> =
        doubtful.map(|used| format!("{} in {}", used.image, used.holder.unwrap_or_default())).collect();
    (!words.is_empty())
        .then(|| format!("Not listed, since each may be only part of an image's name: {}", listed(words)))
}
