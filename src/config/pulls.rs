//! How our own pulls reach registries.

use std::path::PathBuf;

use super::document::Document;
use super::mirrors::Mirrors;
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Object, image};
use crate::yaml::Node;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pulls {
    own: Mirrors,
    /// Whether an image that `own` has a mirror for may also be pulled from its source.
    allows_own_sources: bool,
    /// From the cluster's mirror sets.
    of_cluster: Vec<MirrorRule>,
    pub plain_http: Vec<String>,
    pub ca_files: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct MirrorRule {
    source: String,
    mirrors: Vec<String>,
    covers: Covers,
    /// Whether the source itself may be contacted.
    allows_source: bool,
}

/// The references for which a cluster uses a mirror.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Covers {
    Digests,
    Tags,
}

/// A name under which to ask for an image.
pub struct Route {
    pub image: String,
    /// Whether this asks a mirror for digests about a tag, which nothing keeps current there.
    pub is_last_resort: bool,
}

impl MirrorRule {
    fn covers(&self, image: &str) -> bool {
        self.covers == if image::digest(image).is_some() { Covers::Digests } else { Covers::Tags }
    }
}

/// The rules for the longest source that holds `image`, each with the image's names in its mirrors.
fn applying<'a>(rules: &'a [MirrorRule], image: &str) -> Vec<(&'a MirrorRule, Vec<String>)> {
    let Some((best, rest)) = image::best_rule(image, rules, |rule| &rule.source) else { return Vec::new() };
    let names = |rule: &MirrorRule| {
        rule.mirrors.iter().map(|mirror| format!("{}{rest}", mirror.trim_end_matches('/'))).collect()
    };
    rules.iter().filter(|rule| rule.source == best.source).map(|rule| (rule, names(rule))).collect()
}

impl Pulls {
    /// `objects` may hold the cluster's mirror sets.
    pub fn new(document: &Document, objects: &[Object], found: &mut Diagnostics) -> Self {
        let spec = &document.spec;
        let of_mirrors = spec.mirrors.iter().flat_map(|rule| [("source", &rule.source), ("mirror", &rule.mirror)]);
        let hosts = spec.registries.iter().map(|registry| ("host", &registry.host));
        for (key, value) in of_mirrors.chain(hosts).filter(|(_, value)| value.contains("://")) {
            found.push(value.invalid(format!("`{key}` is a URL"), "write it as in an image's name, with no scheme"));
        }
        let plain = spec.registries.iter().filter(|registry| registry.plain_http);
        let ca_files = spec.registries.iter().filter_map(|registry| registry.ca_file.as_ref());
        Self {
            own: Mirrors::new(&spec.mirrors),
            allows_own_sources: false,
            of_cluster: objects.iter().flat_map(|object| mirror_set(object, found)).collect(),
            plain_http: plain.map(|registry| registry.host.value.clone()).collect(),
            ca_files: ca_files.map(|file| document.path(file)).collect(),
        }
    }

    /// For a run that comes before the mirrors of `spec.mirrors` are filled.
    pub fn allow_own_sources(&mut self) {
        self.allows_own_sources = true;
    }

    /// In the order in which to try them. A name that `spec.mirrors` gives is subject to the mirror sets, as it is in a pod.
    pub fn routes(&self, image: &str) -> Vec<Route> {
        let own = self.own.names(image);
        let mut routes: Vec<Route> = own.iter().flat_map(|name| self.in_cluster(name)).collect();
        let is_replaced = !own.is_empty() && !self.allows_own_sources;
        routes.extend(self.in_cluster(image).into_iter().filter(|route| !is_replaced || route.image != image));
        routes.sort_by_key(|route| route.is_last_resort);
        routes
    }

    /// The mirrors of the mirror sets, and then the image itself if that is allowed.
    fn in_cluster(&self, image: &str) -> Vec<Route> {
        let mut rules = applying(&self.of_cluster, image);
        rules.sort_by_key(|(rule, _)| !rule.covers(image));
        let source = image::qualified(image);
        let mut routes = Vec::new();
        for (rule, names) in rules {
            // What is asked for by digest is the same wherever it comes from.
            let is_last_resort = !rule.covers(image) && image::digest(image).is_none();
            routes
                .extend(names.into_iter().filter(|name| *name != source).map(|image| Route { image, is_last_resort }));
        }
        let bars = |rule: &MirrorRule| !rule.allows_source && image::rest_after(&rule.source, image).is_some();
        if !self.of_cluster.iter().any(bars) {
            routes.push(Route { image: image.into(), is_last_resort: false });
        }
        routes
    }

    /// Where the cluster's mirror sets look for this image first, if they are for its kind of reference.
    pub fn in_mirror_set(&self, image: &str) -> Option<String> {
        applying(&self.of_cluster, image)
            .into_iter()
            .filter(|(rule, _)| rule.covers(image))
            .flat_map(|(_, names)| names)
            .next()
    }

    /// Where a copy of this image belongs.
    pub fn destination(&self, image: &str) -> Option<String> {
        let of_any_set = || applying(&self.of_cluster, image).into_iter().flat_map(|(_, names)| names).next();
        self.own.rewrite(image).or_else(|| self.in_mirror_set(image)).or_else(of_any_set)
    }

    /// Whether a mirror set is for this image's source, but not for its kind of reference.
    pub fn is_missed_by_mirror_set(&self, image: &str) -> bool {
        !applying(&self.of_cluster, image).is_empty()
            && self.in_mirror_set(image).is_none()
            && !self.is_in_mirror(image)
    }

    /// Whether this names a place in one of the mirrors.
    pub fn is_in_mirror(&self, image: &str) -> bool {
        let of_cluster = self.of_cluster.iter().flat_map(|rule| &rule.mirrors).map(String::as_str);
        self.own.targets().chain(of_cluster).any(|mirror| image::rest_after(mirror, image).is_some())
    }

    pub fn has_own_mirror(&self, image: &str) -> bool {
        self.own.rewrite(image).is_some()
    }

    pub fn has_mirrors(&self) -> bool {
        !self.own.is_empty() || !self.of_cluster.is_empty()
    }
}

/// The rules of this object, if it is a mirror set.
fn mirror_set(object: &Object, found: &mut Diagnostics) -> Vec<MirrorRule> {
    let (key, covers) = match (object.group(), object.kind()) {
        ("config.openshift.io", "ImageDigestMirrorSet") => ("imageDigestMirrors", Covers::Digests),
        ("config.openshift.io", "ImageTagMirrorSet") => ("imageTagMirrors", Covers::Tags),
        ("operator.openshift.io", "ImageContentSourcePolicy") => ("repositoryDigestMirrors", Covers::Digests),
        _ => return Vec::new(),
    };
    let read = |rule: &Node| {
        let policy = &rule["mirrorSourcePolicy"];
        if !matches!(policy.str(), "" | "AllowContactingSource" | "NeverContactSource") {
            let message = format!("`mirrorSourcePolicy` cannot be `{}`", policy.str());
            found.add(Id::InvalidConfig, object.at(policy), message, "use NeverContactSource or AllowContactingSource");
        }
        MirrorRule {
            source: rule["source"].str().into(),
            mirrors: rule["mirrors"].strings().map(String::from).collect(),
            covers,
            allows_source: matches!(policy.str(), "" | "AllowContactingSource"),
        }
    };
    object.spec()[key].items().iter().map(read).collect()
}
