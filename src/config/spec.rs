//! The OperatorSet as users write it. These types are also the JSON Schema, so their comments show in editors.

#![expect(dead_code, reason = "some fields are here for the schema, and are read from the tree that has their lines")]

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::yaml::Node;

/// The operators and catalogs of one cluster.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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
pub struct Metadata {
    /// Marks the files that this set owns.
    pub name: Option<String>,
    // kustomize keeps its own settings in these.
    namespace: Option<String>,
    labels: Option<Mapping>,
    annotations: Option<Mapping>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Spec {
    /// The directory to write. Default: `rendered`.
    pub output: Option<String>,
    /// The lock file. Default: this file's name with `.lock`.
    pub lock: Option<String>,
    /// Default: `kubernetes`.
    pub platform: Option<Platform>,
    /// The cluster's version, checked against each bundle's `minKubeVersion`.
    pub kube_version: Option<Spelled>,
    /// Makes OpenShift's default catalogs known, for look-up only.
    pub openshift_version: Option<Spelled>,
    /// Who issues the certificates of webhooks and APIServices.
    pub certificates: Certificates,
    /// Files or folders of OLM objects.
    pub resources: Vec<String>,
    /// Where packages are looked up. One named as a CatalogSource is used in its place.
    pub catalogs: Vec<Catalog>,
    /// How each CatalogSource is served.
    pub catalog_server: CatalogServer,
    /// Rewrites images, in the output and in our own pulls.
    pub mirrors: Vec<Mirror>,
    /// Registries that need plain HTTP or a private CA.
    pub registries: Vec<Registry>,
    /// Packages, and APIs as `resource.group`, that the cluster has already.
    pub provided: Vec<String>,
    /// Ids of warnings to silence.
    pub ignore: Vec<String>,
    pub operators: Vec<Operator>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    #[default]
    Kubernetes,
    Openshift,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Certificates {
    /// Default: `service-ca` on openshift, else `cert-manager`.
    pub provider: Option<Provider>,
    /// For `cert-manager`. Default: a self-signed Issuer for each operator.
    pub issuer_ref: Option<IssuerRef>,
    /// For `manual`: the CA's certificate, as PEM or as base64 of PEM.
    pub ca_bundle: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    CertManager,
    ServiceCa,
    Manual,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssuerRef {
    pub name: String,
    /// Default: `Issuer`.
    pub kind: Option<String>,
    pub group: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    pub name: String,
    /// A file-based catalog's image.
    pub image: Option<String>,
    /// A file-based catalog's folder, or `oci-layout:PATH`.
    pub path: Option<String>,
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
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    /// A registry, or a folder or repository in one.
    pub source: String,
    /// What takes its place.
    pub mirror: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Registry {
    /// As in image names, with the port if there is one.
    pub host: String,
    /// Pull without TLS.
    #[serde(default)]
    pub plain_http: bool,
    /// A PEM file of further CAs to trust.
    pub ca_file: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(clippy::struct_field_names, reason = "the names are the config's keys")]
pub struct Operator {
    /// Names the output folder and the generated roles.
    pub name: String,
    /// A folder, CSV file, tar, `oci-layout:PATH` or `oci://REFERENCE`.
    pub bundle: Option<String>,
    /// A package to look up in a catalog.
    pub package: Option<String>,
    /// `NAMESPACE/NAME` of a Subscription or ClusterExtension in the input, to which this entry adds.
    pub subscription: Option<String>,
    /// Default: the catalog of the highest priority that has the package.
    pub catalog: Option<String>,
    /// Default: the package's default channel.
    pub channel: Option<Spelled>,
    /// A version or a range. Default: the channel's head.
    pub version: Option<Spelled>,
    /// `olm` passes the Subscription through for the cluster's OLM to install.
    pub manage: Option<Manager>,
    /// Where the operator runs.
    pub namespace: Option<String>,
    /// `all`, `own` or a list of namespaces. Default: the OperatorGroup's, else `all` if supported, else `own`.
    pub watch: Option<Watch>,
    /// Default: true, except for namespaces that clusters come with.
    pub create_namespace: Option<bool>,
    /// Exactly a Subscription's `spec.config`.
    config: Option<Mapping>,
    /// Secrets to add to the operator's pods.
    #[serde(default)]
    pub image_pull_secrets: Vec<String>,
    /// The SCC that OpenShift must admit the operator's pods under.
    pub required_scc: Option<String>,
    /// Adds the OperatorCondition object and access to it. Default: true on openshift.
    pub operator_condition: Option<bool>,
    /// Who may use the operator's APIs.
    #[serde(default)]
    pub access: Access,
    /// Objects to leave out.
    #[serde(default)]
    pub exclude: Vec<Target>,
    /// Changes to make last.
    #[serde(default)]
    pub patches: Vec<Patch>,
    /// Ids of warnings to silence for this operator.
    #[serde(default)]
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Olmrender,
    Olm,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Watch {
    Word(#[schemars(extend("enum" = ["all", "own"]))] String),
    Namespaces(#[schemars(length(min = 1))] Vec<String>),
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    /// Whether the built-in admin, edit and view roles gain the APIs. Default: true.
    pub aggregate: Option<bool>,
    /// APIs that the operator installs at run time, as `resource.group`.
    pub apis: Vec<String>,
    /// Subjects to bind to all of the operator's APIs.
    pub grants: Vec<Grant>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    #[schemars(extend("enum" = ["admin", "edit", "view"]))]
    pub role: String,
    #[schemars(length(min = 1))]
    pub subjects: Vec<Subject>,
    /// A list, or `all`.
    pub namespaces: Scope,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Scope {
    All(#[schemars(extend("enum" = ["all"]))] String),
    Namespaces(#[schemars(length(min = 1))] Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subject {
    #[schemars(extend("enum" = ["ServiceAccount", "User", "Group"]))]
    pub kind: String,
    pub name: String,
    /// Needed for a ServiceAccount.
    pub namespace: Option<String>,
    /// Allowed so that a binding's subjects can be pasted; it follows from `kind`.
    api_group: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    pub group: Option<String>,
    pub version: Option<String>,
    pub kind: Option<String>,
    /// A name, or a regular expression for the whole name.
    pub name: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// Default: the kind and name in the patch.
    pub target: Option<Target>,
    /// A strategic merge patch or a JSON 6902 list, as text or inline.
    #[schemars(schema_with = "patch_schema")]
    pub patch: Node,
}

fn patch_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "object", "array"]})
}

/// Text that may look like a number: `4.10` stays `4.10`.
#[derive(Clone, Debug, Deserialize)]
pub struct Spelled(pub String);

/// A map whose content is not ours to define.
#[derive(Clone, Debug, Deserialize)]
struct Mapping {}

macro_rules! json_types {
    ($($name:ident: $types:tt,)*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": $types})
            }
        }
    )*};
}

json_types! {
    Spelled: ["string", "number"],
    Mapping: "object",
}
