//! Moves a shipped call to one of the operator's own Services into the namespace where that Service now is.
//!
//! Differs from OLM: it leaves the namespace that the bundle's authors had in mind, and every such call fails.

use super::{Draft, certificates, gitops};
use crate::diagnostic::Id;
use crate::install::Install;
use crate::k8s::{Identity, Object, admission};

const INJECT_FROM: &str = "cert-manager.io/inject-ca-from";

pub fn redirect(install: &Install, draft: &mut Draft) {
    let own = install.namespace();
    let is_own = |name: &str| draft.objects.contains_key(&Identity::new("", "Service", own, name));
    let mut strays = Vec::new();
    for client in draft.objects.values() {
        let services = admission::client_configs(client).into_iter().map(|config| &config["service"]);
        for service in services.filter(|service| service["namespace"].str() != own && is_own(service["name"].str())) {
            strays.push((client.identity(), service.clone()));
        }
    }
    for (identity, stray) in strays {
        let Some(client) = draft.objects.get_mut(&identity) else { continue };
        let (service, elsewhere) = (stray["name"].str(), stray["namespace"].str());
        let endpoint = install.csv().endpoints().find(|endpoint| endpoint.service() == service);
        for config in gitops::ca_holders(client).into_iter().filter(|config| config["service"] == stray) {
            config.make("service").set("namespace", own);
            if endpoint.is_some() {
                config.remove("caBundle");
            }
        }
        let message =
            format!("{identity} calls the Service {service} in {elsewhere}, and is given {own}, where that is");
        draft.found.add(Id::CorrectedField, client.at(&stray), message, "patch it if another Service is meant");
        if let Some(endpoint) = endpoint {
            certificates::trust(install, client, endpoint);
            continue;
        }
        let source = client.annotations()[INJECT_FROM].str().strip_prefix(&format!("{elsewhere}/")).map(String::from);
        let source = source.map(|name| Identity::new("cert-manager.io", "Certificate", own, &name));
        let Some(source) = source else { continue };
        let Some(certificate) = draft.objects.get_mut(&source) else { continue };
        rename_hosts(certificate, elsewhere, own);
        if let Some(client) = draft.objects.get_mut(&identity) {
            client.annotate(INJECT_FROM, &format!("{own}/{}", source.name));
        }
    }
}

/// The API server holds a certificate against `SERVICE.NAMESPACE.svc`.
fn rename_hosts(certificate: &mut Object, from: &str, to: &str) {
    for host in certificate.body.make("spec").each_mut("dnsNames") {
        *host = host.str().replacen(&format!(".{from}.svc"), &format!(".{to}.svc"), 1).into();
    }
}
