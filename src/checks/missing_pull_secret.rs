//! A catalog needs a pull secret, and an operator from it pulls from the same registry with none.

use super::RenderedCluster;
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::install::Install;
use crate::k8s::{image, pod};

pub fn check(cluster: &RenderedCluster, install: &Install, found: &mut Diagnostics) {
    let Some(catalog) = install.catalog.as_deref() else { return };
    let mut sources = cluster.config.servers.iter().map(|server| &server.source);
    let is_its_catalog = |name: &str, namespace: &str| catalog == name || catalog == format!("{namespace}/{name}");
    let Some(source) = sources.find(|source| is_its_catalog(source.name(), source.namespace())) else { return };
    let secrets: Vec<&str> = source.spec()["secrets"].strings().filter(|secret| !secret.is_empty()).collect();
    let catalog_image = source.spec()["image"].str();
    let registry = image::registry(&cluster.config.mirrors.rewrite(catalog_image).unwrap_or(catalog_image.into()));
    for object in cluster.objects_of(install).filter(|_| !secrets.is_empty()) {
        let Some(template) = pod::template(object) else { continue };
        let account = cluster.get("", "ServiceAccount", object.namespace(), pod::account(template));
        let has_secret = !template["spec"]["imagePullSecrets"].is_empty()
            || account.is_some_and(|account| !account.body["imagePullSecrets"].is_empty());
        if !has_secret
            && pod::containers(template).any(|container| image::registry(container["image"].str()) == registry)
        {
            let message = format!(
                "{} pulls from {registry} with no pull secret; the `secrets` of the CatalogSource {} cover only the catalog",
                object.identity(),
                source.name()
            );
            let help = format!(
                "put the Secret in {}, and set `imagePullSecrets: [{}]` for this operator; ignore this if the nodes have the login",
                install.namespace(),
                listed(&secrets)
            );
            found.add(Id::MissingPullSecret, source.at(&source.spec()["secrets"]), message, help);
        }
    }
}
