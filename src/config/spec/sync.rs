//! `sync`: the tool that syncs the directory.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Mapping;
use crate::config::located::Located;
use crate::yaml::Node;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SyncTool {
    /// Writes one Flux Kustomization for each unit of the render, into `02-flux/`.
    pub flux: Option<Located<Flux>>,
    /// States that Argo CD syncs the directory. Write it as `argocd: {}`.
    pub argocd: Option<ArgoCd>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
pub struct ArgoCd {}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Flux {
    /// The `sourceRef` of each unit.
    pub source: FluxSource,
    /// The output directory, as seen from the top of that source.
    pub path: Located<String>,
    /// The namespace of the units. Default: `flux-system`.
    pub namespace: Option<Located<String>>,
    /// Merged into the `spec` of each unit.
    #[schemars(with = "Option<Mapping>")]
    pub spec: Option<Located<Node>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FluxSource {
    #[schemars(extend("enum" = ["GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"]))]
    pub kind: String,
    pub name: Located<String>,
    /// Default: that of the units.
    pub namespace: Option<Located<String>>,
}
