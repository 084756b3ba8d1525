//! What one cluster should run. An OperatorSet and OLM's own objects are both lowered to this model.

mod catalogs;
mod document;
mod olm;
mod operator;
mod operators;
pub mod spec;
mod validate;

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

pub use catalogs::{Catalog, PullMirror, Server};
pub use document::{Document, is_operator_set};
pub use olm::Group;
pub use operator::{Location, Operator, Policy, Request, Source, Watch};
pub use spec::Platform;
pub use validate::SCHEMA;

use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::Object;
use crate::version;
use spec::Provider;

/// The folders of the output that do not hold an operator.
pub mod folder {
    pub const NAMESPACES: &str = "00-namespaces";
    pub const SHARED: &str = "01-shared";
    pub const RESOURCES: &str = "resources";
    pub const CATALOG_PREFIX: &str = "catalog-";

    pub fn is_reserved(name: &str) -> bool {
        [NAMESPACES, SHARED, RESOURCES].contains(&name) || name.starts_with(CATALOG_PREFIX)
    }
}

#[derive(Debug)]
pub struct Config {
    pub name: String,
    pub place: Place,
    pub output: PathBuf,
    pub lock: PathBuf,
    pub platform: Platform,
    /// As it was written.
    pub kube_version: Option<String>,
    pub certificates: Certificates,
    pub catalogs: Vec<Catalog>,
    pub servers: Vec<Server>,
    pub server_settings: spec::CatalogServer,
    pub mirrors: Vec<spec::Mirror>,
    pub pulls: Pulls,
    /// Packages, and APIs as `resource.group`, that something else installs.
    pub provided: Vec<String>,
    pub ignore: Vec<Id>,
    pub operators: Vec<Operator>,
    /// The OperatorGroups that we stand in for.
    pub groups: Vec<Group>,
    /// What passes through.
    pub resources: Vec<Object>,
}

#[derive(Debug)]
pub enum Certificates {
    /// With no issuer, each operator gets a self-signed one.
    CertManager(Option<spec::IssuerRef>),
    ServiceCa,
    Manual {
        ca_bundle: String,
    },
}

/// How to reach registries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pulls {
    pub mirrors: Vec<PullMirror>,
    pub plain_http: Vec<String>,
    pub ca_files: Vec<PathBuf>,
}

/// What the command line says over the config.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub platform: Option<Platform>,
    pub output: Option<PathBuf>,
    pub lock: Option<PathBuf>,
}

impl Config {
    /// `objects` are the other documents of the input.
    pub fn new(mut document: Document, objects: Vec<Object>, overrides: &Overrides, found: &mut Diagnostics) -> Self {
        let mut input = olm::Input::sort(objects, document.respelled, found);
        let stated = overrides.platform.or(document.spec.platform);
        if let (None, Some(place)) = (stated, input.names_openshift()) {
            let help = "set `spec.platform`, or pass --platform: pods and certificates differ on openshift";
            found.add(Id::PlatformRequired, place, "this names openshift-marketplace, but no platform is stated", help);
        }
        let platform = stated.unwrap_or_default();
        let has_catalog_source = !input.catalog_sources.is_empty();
        let catalogs = catalogs::lookup(&document, &input, found);
        let lowered = operators::lower(&document, &mut input, &catalogs, found);
        let servers = catalogs::servers(&mut input, &lowered.olm_sources, found);
        if lowered.operators.is_empty() && lowered.olm_packages.is_empty() && !has_catalog_source && !found.failed() {
            let message = "there is no operator and no catalog to serve, and an empty render would prune the cluster";
            found.add(
                Id::EmptyConfig,
                document.place.clone(),
                message,
                "add an entry to `spec.operators`, or a Subscription",
            );
        }
        let crds = input.others.iter().filter(|object| object.is_crd()).map(|crd| crd.name().to_owned());
        let provided = document.spec.provided.iter().cloned().chain(lowered.olm_packages).chain(crds).collect();
        Self {
            output: overrides.output.clone().unwrap_or_else(|| document.output()),
            lock: overrides.lock.clone().unwrap_or_else(|| document.lock()),
            platform,
            kube_version: kube_version(&document, found),
            certificates: certificates(&mut document, platform, found),
            pulls: catalogs::pulls(&document, &input.others, found),
            ignore: document.ignored(&document.node["spec"]["ignore"], found),
            catalogs,
            servers,
            provided,
            operators: lowered.operators,
            groups: lowered.groups,
            resources: input.others,
            server_settings: document.spec.catalog_server,
            mirrors: document.spec.mirrors,
            name: document.name,
            place: document.place,
        }
    }

    pub fn group(&self, namespace: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.namespace == namespace)
    }

    /// The local files and folders that bundles and catalogs are read from.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        let bundles = self.operators.iter().filter_map(Operator::location);
        bundles.chain(self.catalogs.iter().map(|catalog| &catalog.location)).filter_map(Location::path)
    }
}

fn kube_version(document: &Document, found: &mut Diagnostics) -> Option<String> {
    let text = &document.spec.kube_version.as_ref()?.0;
    if version::lenient(text).is_none() {
        found.push(document.invalid(
            &document.node["spec"]["kubeVersion"],
            format!("`{text}` is not a version"),
            "write it as \"1.34\"",
        ));
    }
    Some(text.clone())
}

fn certificates(document: &mut Document, platform: Platform, found: &mut Diagnostics) -> Certificates {
    let spec::Certificates { provider, issuer_ref, ca_bundle } = std::mem::take(&mut document.spec.certificates);
    let node = &document.node["spec"]["certificates"];
    let provider =
        provider.unwrap_or(if platform == Platform::Openshift { Provider::ServiceCa } else { Provider::CertManager });
    for (key, owner, name) in
        [("issuerRef", Provider::CertManager, "cert-manager"), ("caBundle", Provider::Manual, "manual")]
    {
        if provider != owner && !node[key].is_null() {
            let help = format!("set `provider: {name}`, or remove `{key}`");
            found.push(document.invalid(&node[key], format!("`{key}` is only for the {name} provider"), help));
        }
    }
    match provider {
        Provider::CertManager => Certificates::CertManager(issuer_ref),
        Provider::ServiceCa => Certificates::ServiceCa,
        Provider::Manual => {
            let given = ca_bundle.unwrap_or_default();
            let compact: String = given.split_whitespace().collect();
            let pem =
                if given.contains("-----BEGIN") { Ok(given.into_bytes()) } else { BASE64_STANDARD.decode(compact) };
            let pem = pem.unwrap_or_default();
            if pem.is_empty() || String::from_utf8_lossy(&pem).contains("PRIVATE KEY-----") {
                let help = "set `caBundle` to the CA's certificate alone, as PEM or as base64 of PEM";
                found.push(document.invalid(
                    node,
                    "the manual provider needs a `caBundle`, with no private key in it",
                    help,
                ));
            }
            Certificates::Manual { ca_bundle: BASE64_STANDARD.encode(pem) }
        }
    }
}
