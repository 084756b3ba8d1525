//! `certificates`, for the set or for one operator.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::located::Located;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Certificates {
    /// Default: `service-ca` on openshift, else `cert-manager`.
    pub provider: Option<Provider>,
    /// For `cert-manager`. Default: a CA of its own for each Service.
    pub issuer_ref: Option<Located<IssuerRef>>,
    /// For `manual`: the CA's certificate, as PEM or as base64 of PEM.
    pub ca_bundle: Option<Located<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    CertManager,
    ServiceCa,
    Manual,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssuerRef {
    pub name: String,
    /// Default: `Issuer`.
    pub kind: Option<String>,
    pub group: Option<String>,
}
