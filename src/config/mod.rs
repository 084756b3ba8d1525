//! What one cluster should run. An OperatorSet and OLM's own objects are both read into this one model.

mod accept;
mod blanks;
mod catalog;
mod catalogs;
mod certificates;
mod document;
mod ignore;
mod layers;
mod located;
mod mirrors;
mod names;
mod olm;
mod operator;
mod operators;
mod proxy;
mod pulls;
mod servers;
pub mod spec;
mod sync;
mod unclaimed;
mod validate;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use accept::{Acceptance, Covered, PLACEHOLDER};
pub use catalog::{Catalog, Catalogs};
pub use certificates::Certificates;
pub use document::{DEFAULT_NAME, Document, is_operator_set};
pub use layers::{Layer, bases};
pub use located::Located;
pub use mirrors::Mirrors;
pub use olm::Group;
pub use olm::prune_guard::{COMPARE_OPTIONS, FLUX_PRUNE, PruneGuard};
pub use operator::{Location, Operator, Policy, Request, Settings, Source, Watch};
pub use proxy::{PROXY_VARIABLES, Proxy};
pub use pulls::Pulls;
pub use servers::Server;
pub use spec::Platform;
pub use sync::{Flux, Tool};
pub use validate::{Numbers, SCHEMA};

use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::Object;
use crate::version::{self, Minor};
use ignore::Ignored;

#[derive(Debug)]
pub struct Config {
    pub name: String,
    pub place: Place,
    pub output: PathBuf,
    /// What `output` is when the command line does not override it.
    pub own_output: PathBuf,
    pub lock: PathBuf,
    pub sync: Tool,
    pub default_namespace: Option<String>,
    /// What `lock` is when neither the config nor the command line states it.
    pub default_lock: PathBuf,
    pub platform: Platform,
    /// As it was written.
    pub kube_version: Option<String>,
    pub openshift_version: Option<Minor>,
    pub proxy: Proxy,
    pub certificates: Certificates,
    pub catalogs: Catalogs,
    pub servers: Vec<Server>,
    pub server_settings: spec::CatalogServer,
    /// What rewrites the images of the output.
    pub mirrors: Mirrors,
    pub pulls: Pulls,
    /// Packages, and APIs as `resource.group`, that something else installs.
    pub provided: BTreeSet<String>,
    pub ignored: Ignored,
    pub accepted: Vec<Located<Acceptance>>,
    pub defaults: spec::Defaults,
    pub operators: Vec<Operator>,
    /// The packages of the entries with `enabled: false`.
    pub disabled: BTreeMap<String, Place>,
    /// The packages that the cluster's OLM goes on installing.
    pub olm_packages: Vec<String>,
    /// The bases and kustomizations that it was read from.
    parts: Vec<PathBuf>,
    /// The OperatorGroups that we stand in for, in order of namespace.
    pub groups: Vec<Group>,
    /// The namespaces in which the cluster's OLM goes on installing operators.
    pub olm_namespaces: BTreeSet<String>,
    /// The namespaces that have a ClusterExtension.
    pub extension_namespaces: BTreeSet<String>,
    /// What passes through.
    pub resources: Vec<Object>,
}

/// What the command line says over the config.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub platform: Option<Platform>,
    pub output: Option<PathBuf>,
    pub lock: Option<PathBuf>,
    pub kube_version: Option<String>,
    pub openshift_version: Option<String>,
}

impl Config {
    /// `objects` are the other documents of the input.
    pub fn new(mut document: Document, objects: Vec<Object>, overrides: &Overrides, found: &mut Diagnostics) -> Self {
        let flag = |text: &Option<String>| Some(Located::new(spec::Spelled(text.clone()?), Place::default()));
        document.spec.kube_version = flag(&overrides.kube_version).or(document.spec.kube_version);
        document.spec.openshift_version = flag(&overrides.openshift_version).or(document.spec.openshift_version);
        let mut input = olm::Input::sort(objects, &document, found);
        // An error that is lifted must not make a later step hold back.
        found.retain(|diagnostic| !document.ignored.covers(diagnostic));
        let stated = overrides.platform.or(document.spec.platform);
        if let (None, Some(place)) = (stated, input.names_openshift()) {
            let help = "set `spec.platform`, or pass --platform: pods and certificates differ on openshift";
            found.add(Id::PlatformRequired, place, "this names openshift-marketplace, but no platform is stated", help);
        }
        let platform = stated.unwrap_or_default();
        let has_catalog_source = !input.catalog_sources.is_empty();
        let openshift = openshift_version(&document, found);
        let catalogs = catalogs::lookup(&document, openshift.as_ref(), &input, found);
        let joined = operators::join(&document, &mut input, &catalogs, platform, found);
        let servers = servers::take(&mut input, &joined.olm_sources, found);
        if joined.operators.is_empty() && joined.olm_packages.is_empty() && !has_catalog_source && !found.failed() {
            let message = "there is no operator and no catalog to serve, and an empty render would prune the cluster";
            found.add(
                Id::EmptyConfig,
                document.place.clone(),
                message,
                "add an entry to `spec.operators`, or a Subscription",
            );
        }
        let crds = input.others.iter().filter(|object| object.is_crd()).map(|crd| crd.name().to_owned());
        let provided = document.spec.provided.iter().cloned().chain(joined.olm_packages.clone()).chain(crds).collect();
        let extensions = joined.operators.iter().filter(|operator| operator.is_extension());
        Self {
            extension_namespaces: extensions.map(|operator| operator.namespace.clone()).collect(),
            output: overrides.output.clone().unwrap_or_else(|| document.output()),
            own_output: document.output(),
            lock: overrides.lock.clone().unwrap_or_else(|| document.lock()),
            sync: Tool::new(document.spec.sync.as_ref(), found),
            default_namespace: document.spec.default_namespace.as_deref().cloned(),
            default_lock: document.default_lock.clone(),
            platform,
            kube_version: kube_version(&document, found),
            openshift_version: openshift.map(|version| version.value),
            proxy: Proxy::new(document.spec.proxy.as_ref(), &input.others, found),
            olm_namespaces: joined.olm_namespaces,
            certificates: Certificates::new(document.spec.certificates.as_ref(), platform, found),
            pulls: Pulls::new(&document, &input.others, found),
            catalogs,
            servers,
            provided,
            parts: document.parts().collect(),
            ignored: document.ignored,
            defaults: document.spec.defaults,
            disabled: joined.disabled,
            olm_packages: joined.olm_packages,
            operators: joined.operators,
            groups: joined.groups,
            resources: input.others,
            server_settings: document.spec.catalog_server,
            accepted: accept::entries(&document.spec.accept, found),
            mirrors: Mirrors::new(&document.spec.mirrors),
            name: document.name,
            place: document.place,
        }
    }

    pub fn group(&self, namespace: &str) -> Option<&Group> {
        let position = self.groups.binary_search_by(|group| group.namespace.as_str().cmp(namespace)).ok()?;
        Some(&self.groups[position])
    }

    /// The local files and folders that bases, kustomizations, bundles and catalogs are read from.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let bundles = self.operators.iter().filter_map(Operator::location);
        let locations = bundles.chain(self.catalogs.iter().map(|catalog| &catalog.location));
        locations.filter_map(Location::path).chain(self.parts.iter().map(PathBuf::as_path))
    }
}

fn kube_version(document: &Document, found: &mut Diagnostics) -> Option<String> {
    let stated = document.spec.kube_version.as_ref()?;
    let text = &stated.0;
    if version::lenient(text).is_none() {
        found.push(stated.invalid(format!("`{text}` is not a version"), "write it as \"1.34\""));
    }
    Some(text.clone())
}

fn openshift_version(document: &Document, found: &mut Diagnostics) -> Option<Located<Minor>> {
    let stated = document.spec.openshift_version.as_ref()?;
    let invalid = || stated.invalid(format!("`{}` is not a version", stated.0), "write it as \"4.21\"");
    found.take(Minor::parse(&stated.0).ok_or_else(invalid)).map(|version| stated.with(version))
}
