//! The OperatorSet as users write it. These types are also the JSON Schema, so their comments show in editors.

mod certificates;
mod operator;
mod sync;
mod values;

use schemars::JsonSchema;
use serde::Deserialize;

pub use certificates::*;
pub use operator::*;
pub use sync::*;
pub use values::*;

use super::located::Located;
use crate::class::Class;
use crate::yaml::Node;

/// The operators and catalogs of one cluster.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "the header is here for the schema")]
pub struct OperatorSet {
    #[schemars(extend("enum" = ["olmrender.dev/v1"]))]
    api_version: String,
    #[schemars(extend("enum" = ["OperatorSet"]))]
    kind: String,
    #[serde(default)]
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: Spec,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[allow(dead_code, reason = "all but the name is here for the schema")]
pub struct Metadata {
    /// Marks the files that this set owns.
    pub name: Option<Located<String>>,
    // kustomize keeps its own settings in these.
    namespace: Option<String>,
    labels: Option<Mapping>,
    annotations: Option<Mapping>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Spec {
    /// Files of other sets. They are merged in order, and then this one.
    #[allow(dead_code, reason = "the bases are merged before the set is typed")]
    extends: Vec<String>,
    /// Folders for kustomize to build. Their objects are input.
    pub kustomizations: Vec<Located<String>>,
    /// Settings for every operator, dependencies too, under its own.
    pub defaults: Defaults,
    /// The directory to write. Default: `rendered`.
    pub output: Option<Located<String>>,
    /// The lock file. Default: this file's name with `.lock`.
    pub lock: Option<Located<String>>,
    /// The tool that syncs the directory.
    pub sync: Option<Located<SyncTool>>,
    /// Default: `kubernetes`.
    pub platform: Option<Platform>,
    /// The cluster's version, checked against each bundle's `minKubeVersion`.
    pub kube_version: Option<Located<Spelled>>,
    /// Makes OpenShift's default catalogs known, for look-up only.
    pub openshift_version: Option<Located<Spelled>>,
    /// Who issues the certificates of webhooks and APIServices.
    pub certificates: Option<Located<Certificates>>,
    /// Files or folders of OLM objects.
    pub resources: Vec<Located<String>>,
    /// The namespace of input objects that need one and have none, as the destination of an Argo CD Application supplies it.
    pub default_namespace: Option<Located<String>>,
    /// The proxy for operators' pods. Default: that of the Proxy named `cluster` in the input.
    pub proxy: Option<Located<Proxy>>,
    /// Where packages are looked up. One named as a CatalogSource is used in its place.
    pub catalogs: Vec<Located<CatalogEntry>>,
    /// How each CatalogSource is served.
    pub catalog_server: CatalogServer,
    /// Rewrites images, in the output and in our own pulls.
    pub mirrors: Vec<Mirror>,
    /// Registries that need plain HTTP or a private CA.
    pub registries: Vec<Registry>,
    /// Packages, and APIs as `resource.group`, that the cluster has already.
    pub provided: Vec<String>,
    /// Ids of warnings to silence.
    pub ignore: Vec<Located<String>>,
    /// Findings of `diff` that have been reviewed, and no longer fail it.
    pub accept: Vec<Located<Acceptance>>,
    pub operators: Vec<Located<OperatorEntry>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Defaults {
    /// As a Subscription's `spec.config`. It applies before the operator's own.
    #[schemars(with = "Option<Mapping>")]
    pub config: Option<Node>,
    /// Secrets to add to every operator's pods.
    pub image_pull_secrets: Vec<String>,
    /// The SCC for operators that name none.
    pub required_scc: Option<String>,
}

/// One finding, as `diff --format json` spells it, or all that an operator's move to one version brings.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub class: Option<Class>,
    pub subject: Option<String>,
    pub change: Option<String>,
    pub detail: Option<String>,
    pub operator: Option<String>,
    /// The version that the operator moves to.
    pub version: Option<Spelled>,
    /// The version that it moves from. Default: any lower one.
    pub from: Option<Spelled>,
    /// Why this is safe.
    pub reason: Located<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    #[default]
    Kubernetes,
    Openshift,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CatalogEntry {
    pub name: String,
    /// A file-based catalog's image.
    pub image: Option<String>,
    /// A file-based catalog's folder, or `oci-layout:PATH`.
    pub path: Option<Located<String>>,
    /// Higher wins. Default: that of the CatalogSource of this name, else 0.
    pub priority: Option<i32>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CatalogServer {
    /// Adds a CatalogSource that points the cluster's OLM at the server. Default: true on openshift.
    pub register: Option<bool>,
    /// Default: 1.
    pub replicas: Option<u16>,
    /// Serves a catalog that sets `extractContent`.
    pub opm_image: Option<String>,
    /// Supplies `/bin/copy-content` for `extractContent`.
    pub util_image: Option<String>,
    /// Changes to make to each server's objects.
    pub patches: Vec<Located<Patch>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(clippy::struct_field_names, reason = "the names are the config's keys")]
pub struct Proxy {
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    /// A registry, or a folder or repository in one.
    pub source: Located<String>,
    /// What takes its place.
    pub mirror: Located<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Registry {
    /// As in image names, with the port if there is one.
    pub host: Located<String>,
    /// Pull without TLS.
    #[serde(default)]
    pub plain_http: bool,
    /// A PEM file of further CAs to trust.
    pub ca_file: Option<Located<String>>,
}
