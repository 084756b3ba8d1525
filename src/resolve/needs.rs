//! What one dependent needs, and the needs that the config settles by itself.

use crate::bundle::Requirement;
use crate::config::{Catalog, Config, Request};
use crate::lock::Provided;

/// A requirement as it applies to one dependent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub requirement: Requirement,
    pub namespace: String,
    /// The dependent's catalog, if it came from one.
    pub catalog: Option<String>,
}

/// Whether the config alone settles this: `provided` names it, or it cannot be checked.
pub fn is_given(config: &Config, requirement: &Requirement) -> bool {
    let named = |leaf: &Requirement| match leaf {
        Requirement::Package { name, .. } => config.provided.contains(name),
        Requirement::Api(gvk) => config.provided.iter().any(|name| gvk.is_named(name)),
        _ => false,
    };
    requirement.holds(&named).unwrap_or(true)
}

/// The package in `provided` that a catalog has shown to meet this.
pub fn provider<'a>(config: &Config, known: &'a Provided, requirement: &Requirement) -> Option<&'a String> {
    known
        .iter()
        .find(|(package, met)| config.provided.contains(*package) && met.contains(requirement))
        .map(|(package, _)| package)
}

pub fn request_for(package: &str, channel: &str) -> Request {
    Request { package: package.into(), channels: vec![channel.into()], ..Request::default() }
}

/// Whether a dependent in `namespace`, which came from the catalog `own`, may get a dependency from `catalog`.
pub fn can_see(config: &Config, namespace: &str, own: Option<&str>, catalog: &Catalog) -> bool {
    own == Some(&catalog.name)
        || if config.extension_namespaces.contains(namespace) {
            catalog.serves_extensions()
        } else {
            catalog.serves_namespace(namespace, config.group(namespace).is_none_or(|group| group.sees_global_catalogs))
        }
}

impl Need {
    /// The catalogs that can meet it: the dependent's own, then the others by priority.
    pub fn catalogs<'a>(&self, config: &'a Config) -> Vec<&'a Catalog> {
        let own = self.catalog.as_deref();
        let mut catalogs = config.catalogs.near(&self.namespace, own);
        catalogs.retain(|catalog| can_see(config, &self.namespace, own, catalog));
        catalogs.sort_by_key(|catalog| own != Some(&catalog.name));
        catalogs
    }
}
