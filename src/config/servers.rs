//! The CatalogSources that become catalog servers.

use std::collections::BTreeSet;

use super::names::check_namespace;
use super::olm::{self, Input};
use crate::diagnostic::{Diagnostics, Id};
use crate::k8s::{Object, names};

/// A CatalogSource to run.
#[derive(Debug)]
pub struct Server {
    pub source: Object,
    /// Whether a Subscription that is left to OLM draws on it.
    pub needed_by_olm: bool,
}

/// Takes the CatalogSources out of `input`. Those with only an address join `input.others`.
pub fn take(input: &mut Input, olm_sources: &BTreeSet<String>, found: &mut Diagnostics) -> Vec<Server> {
    let mut servers = Vec::new();
    for catalog in
        input.cluster_catalogs.iter().filter(|catalog| input.others.iter().all(|other| other.body != catalog.body))
    {
        olm::warn_of_ineffective_fields(catalog, found);
    }
    for source in std::mem::take(&mut input.catalog_sources) {
        let spec = source.spec();
        let name = source.name();
        let source_type = spec["sourceType"].text().unwrap_or("grpc");
        if source_type != "grpc" || (spec["image"].is_empty() && spec["address"].is_empty()) {
            let message = format!(
                "the `{source_type}` CatalogSource {name} cannot be served: only `grpc` with an image or address can"
            );
            found.add(
                Id::UnsupportedCatalog,
                source.at(&spec["sourceType"]),
                message,
                "build a file-based catalog image, and name it in `image`",
            );
        } else if spec["image"].is_empty() {
            input.others.push(source);
        } else {
            olm::warn_of_ineffective_fields(&source, found);
            check_namespace(source.namespace(), &source.place, found);
            if !names::is_subdomain(name) || name.len() > 240 {
                let help = "use at most 240 lower-case letters, digits, `-` and `.`";
                found.add(Id::InvalidConfig, source.place.clone(), format!("`{name}` is not a valid name"), help);
            }
            servers.push(Server { needed_by_olm: olm_sources.contains(name), source });
        }
    }
    servers
}
