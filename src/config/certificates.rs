//! Who issues the certificates of webhooks and APIServices.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::located::Located;
use super::spec::{self, IssuerRef, Platform, Provider};
use crate::diagnostic::{Diagnostics, Result};
use crate::k8s::certificate::Expiry;

#[derive(Clone, Debug, PartialEq)]
pub enum Certificates {
    /// With no issuer, each Service gets a CA of its own.
    CertManager(Option<IssuerRef>),
    ServiceCa,
    Manual {
        /// Base64 of PEM.
        ca_bundle: String,
    },
}

impl Certificates {
    /// When the CA ends, if nothing renews it.
    pub fn expiry(&self) -> Option<Expiry> {
        match self {
            Self::Manual { ca_bundle } => Expiry::of_bundle(ca_bundle),
            Self::CertManager(_) | Self::ServiceCa => None,
        }
    }

    pub fn new(stated: Option<&Located<spec::Certificates>>, platform: Platform, found: &mut Diagnostics) -> Self {
        let unstated = Located::default();
        let stated = stated.unwrap_or(&unstated);
        let provider = stated.provider.unwrap_or(match platform {
            Platform::Kubernetes => Provider::CertManager,
            Platform::Openshift => Provider::ServiceCa,
        });
        if let Some(issuer) = stated.issuer_ref.as_ref().filter(|_| provider != Provider::CertManager) {
            let help = "set `provider: cert-manager`, or remove `issuerRef`";
            found.push(issuer.invalid("`issuerRef` is only for the cert-manager provider", help));
        }
        if let Some(bundle) = stated.ca_bundle.as_ref().filter(|_| provider != Provider::Manual) {
            let help = "set `provider: manual`, or remove `caBundle`";
            found.push(bundle.invalid("`caBundle` is only for the manual provider", help));
        }
        match provider {
            Provider::CertManager => Self::CertManager(stated.issuer_ref.as_deref().cloned()),
            Provider::ServiceCa => Self::ServiceCa,
            Provider::Manual => Self::Manual { ca_bundle: found.take(ca_bundle(stated)).unwrap_or_default() },
        }
    }
}

fn ca_bundle(stated: &Located<spec::Certificates>) -> Result<String> {
    let given = stated.ca_bundle.as_deref().map_or("", String::as_str);
    let pem = if given.contains("-----BEGIN") {
        given.into()
    } else {
        BASE64_STANDARD.decode(given.split_whitespace().collect::<String>()).unwrap_or_default()
    };
    if pem.is_empty() || String::from_utf8_lossy(&pem).contains("PRIVATE KEY-----") {
        let help = "set `caBundle` to the CA's certificate alone, as PEM or as base64 of PEM";
        return Err(stated.invalid("the manual provider needs a `caBundle`, with no private key in it", help));
    }
    Ok(BASE64_STANDARD.encode(pem))
}
