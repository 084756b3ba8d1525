//! Something refers to a Secret or Certificate that was going to exist, until we moved, replaced or excluded its maker.

use std::collections::BTreeSet;

use super::RenderedCluster;
use crate::bundle::Endpoint;
use crate::config::Certificates;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::{Object, pod, references};

fn is_certificate(object: &Object) -> bool {
    object.is("cert-manager.io", "Certificate")
}

/// The Secret that this object is, or has made.
fn secret_of(object: &Object) -> Option<&str> {
    references::made_by(object)?.secret()
}

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let is_provided = !matches!(install.certificates, Certificates::Manual { .. });
    let generated = install.csv().endpoints().map(Endpoint::secret).chain(authorities(install));
    let generated: BTreeSet<String> = generated.filter(|_| is_provided).collect();
    let shipped = &install.bundle.objects;
    let expected: BTreeSet<&str> =
        shipped.iter().filter_map(secret_of).chain(generated.iter().map(String::as_str)).collect();
    let is_made = |secret: &str| {
        let mut all = cluster.objects_of(install).chain(&cluster.config.resources);
        all.any(|object| secret_of(object) == Some(secret) && [install.namespace(), ""].contains(&object.namespace()))
    };
    // Leaving out a shipped Secret is how users supply their own.
    let is_left_to_user =
        |secret: &str| shipped.iter().any(|object| object.is("", "Secret") && object.name() == secret);
    for object in cluster.objects_of(install) {
        let of_pod = pod::template(object).into_iter().flat_map(references::required_secrets);
        let needed: BTreeSet<&str> = of_pod.chain(object.spec()["ca"]["secretName"].text()).collect();
        for secret in needed.intersection(&expected).filter(|secret| !is_left_to_user(secret) && !is_made(secret)) {
            let message = format!(
                "{} needs the Secret {secret}, and what was to issue it is replaced or left out",
                object.identity()
            );
            let help = "have it issued by a Service or Certificate of your own, or patch the pod to use another Secret";
            found.add(Id::OrphanedReference, object.place.clone(), message, help);
        }
        check_issuer(cluster, install, object, found);
        let Some((namespace, name)) = object.annotations()["cert-manager.io/inject-ca-from"].str().split_once('/')
        else {
            continue;
        };
        let was_expected =
            generated.contains(name) || shipped.iter().any(|other| is_certificate(other) && other.name() == name);
        if was_expected && cluster.get("cert-manager.io", "Certificate", namespace, name).is_none() {
            let message = format!(
                "{} takes its CA from the Certificate {namespace}/{name}, which is moved or left out",
                object.identity()
            );
            let help =
                format!("patch `cert-manager.io/inject-ca-from` to name a Certificate in {}", install.namespace());
            found.add(Id::OrphanedReference, object.place.clone(), message, help);
        }
    }
}

fn authorities(install: &Install) -> impl Iterator<Item = String> {
    install.csv().endpoints().map(Endpoint::authority)
}

fn check_issuer(cluster: &RenderedCluster, install: &Install, certificate: &Object, found: &mut Diagnostics) {
    if !is_certificate(certificate) {
        return;
    }
    let name = certificate.spec()["issuerRef"]["name"].str();
    let is_shipped =
        install.bundle.objects.iter().any(|other| other.is("cert-manager.io", "Issuer") && other.name() == name);
    let is_generated = name == install.issuer_name() || authorities(install).any(|authority| authority == name);
    let was_expected = is_shipped || is_generated;
    if was_expected && cluster.get("cert-manager.io", "Issuer", install.namespace(), name).is_none() {
        let message = format!("{} is issued by the Issuer {name}, which is left out", certificate.identity());
        let help = "keep the Issuer, or name your own in `certificates.issuerRef`";
        found.add(Id::OrphanedReference, certificate.place.clone(), message, help);
    }
}
