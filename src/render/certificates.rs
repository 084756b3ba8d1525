//! Asks the chosen provider for serving certificates, and tells their clients whom to trust.
//!
//! Differs from OLM: it generates keys. A key in the output would be committed, and would differ on every run.

use super::{Draft, gitops};
use crate::bundle::Endpoint;
use crate::config::Certificates;
use crate::diagnostic::Place;
use crate::install::Install;
use crate::k8s::{CA_INJECTORS, Object};
use crate::yaml::{Node, map};

/// Arranges for the Secret of this Service to exist.
pub fn issue(install: &Install, endpoint: &Endpoint, service: &mut Object, draft: &mut Draft) {
    let secret = endpoint.secret();
    let namespace = install.namespace();
    match &install.certificates {
        Certificates::CertManager(issuer) => {
            let issuer = if let Some(issuer) = issuer {
                let fields =
                    [("name", Some(&issuer.name)), ("kind", issuer.kind.as_ref()), ("group", issuer.group.as_ref())];
                Node::map(fields.into_iter().filter_map(|(key, value)| Some((key, value?.into()))))
            } else {
                authority(install, endpoint, &service.place, draft)
            };
            let host = format!("{}.{namespace}", service.name());
            draft.generate(
                "certificate",
                &map! { "secret" => secret, "namespace" => namespace, "issuer" => issuer, "host" => host },
                &service.place,
            );
        }
        Certificates::ServiceCa => {
            service.retain_annotations(|key| key != "service.alpha.openshift.io/serving-cert-secret-name");
            service.annotate("service.beta.openshift.io/serving-cert-secret-name", &secret);
        }
        Certificates::Manual { .. } => {}
    }
}

/// Makes a CA for this Service, and returns the reference to its Issuer. A self-signed certificate would be its own
/// CA, so its renewal would make the API server distrust a pod that still serves the old one.
fn authority(install: &Install, endpoint: &Endpoint, place: &Place, draft: &mut Draft) -> Node {
    let (root, name, namespace) = (install.issuer_name(), endpoint.authority(), install.namespace());
    draft.generate("issuer", &map! { "name" => &root, "namespace" => namespace }, place);
    draft.generate("authority", &map! { "name" => &name, "namespace" => namespace, "issuer" => root }, place);
    draft.generate("authority-issuer", &map! { "name" => &name, "namespace" => namespace }, place);
    map! { "kind" => "Issuer", "name" => name }
}

/// Makes a webhook configuration, CRD or APIService trust the certificate of this endpoint.
pub fn trust(install: &Install, client: &mut Object, endpoint: &Endpoint) {
    client.retain_annotations(|key| !gitops::starts_with_any(key, &CA_INJECTORS));
    match &install.certificates {
        Certificates::CertManager(_) => {
            client
                .annotate("cert-manager.io/inject-ca-from", &format!("{}/{}", install.namespace(), endpoint.secret()));
        }
        Certificates::ServiceCa => client.annotate("service.beta.openshift.io/inject-cabundle", "true"),
        Certificates::Manual { ca_bundle } => {
            for holder in gitops::ca_holders(client) {
                holder.set("caBundle", ca_bundle);
            }
        }
    }
}
