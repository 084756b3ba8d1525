//! A catalog that packages can be looked up in, and who may see it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;

use super::operator::Location;
use crate::diagnostic::{Id, Place, Result, listed};
use crate::k8s::selector;
use crate::yaml::Node;

/// Where OLM keeps the CatalogSources that every namespace can use.
const GLOBAL_NAMESPACES: [&str; 2] = ["olm", "openshift-marketplace"];

const CLUSTER_CATALOG_PREFIX: &str = "openshift-";

/// Each one's name, its index image and its priority.
pub const OPENSHIFT_CATALOGS: [(&str, &str, i64); 4] = [
    ("redhat-operators", "redhat-operator", -100),
    ("certified-operators", "certified-operator", -200),
    ("redhat-marketplace", "redhat-marketplace", -300),
    ("community-operators", "community-operator", -400),
];

#[derive(Clone, Debug)]
pub struct Catalog {
    /// Unique in the config: `namespace/name` when two CatalogSources share a name.
    pub name: String,
    pub location: Location,
    pub priority: i64,
    pub audience: Audience,
    /// What a ClusterExtension's selector sees, beside the name.
    pub labels: Node,
    pub place: Place,
}

/// Who OLM lets draw on a catalog without naming it.
#[derive(Clone, Debug, PartialEq)]
pub enum Audience {
    /// An entry of `spec.catalogs` that stands in for nothing.
    Anyone,
    /// One of OpenShift's own, which is both a CatalogSource and a ClusterCatalog.
    OpenShift,
    /// The Subscriptions of this namespace. In the global one, all Subscriptions.
    Subscriptions(String),
    Extensions,
    /// An entry of `spec.catalogs` that stands in for a ClusterCatalog which is switched off.
    Nobody,
}

impl Catalog {
    fn is_global(&self) -> bool {
        match &self.audience {
            Audience::Subscriptions(namespace) => GLOBAL_NAMESPACES.contains(&namespace.as_str()),
            other => *other == Audience::OpenShift,
        }
    }

    /// Whether a ClusterExtension can see it.
    pub fn serves_extensions(&self) -> bool {
        !matches!(self.audience, Audience::Subscriptions(_) | Audience::Nobody)
    }

    /// The one namespace that it is for.
    fn tenant(&self) -> Option<&str> {
        match &self.audience {
            Audience::Subscriptions(namespace) if !self.is_global() => Some(namespace),
            _ => None,
        }
    }

    pub fn is_of_another_tenant(&self, namespace: &str) -> bool {
        self.tenant().is_some_and(|tenant| tenant != namespace)
    }

    /// Whether a Subscription in this namespace can get a dependency from it. Another tenant's catalog could offer
    /// anything under the dependency's name.
    pub fn serves_namespace(&self, namespace: &str, sees_global: bool) -> bool {
        self.audience == Audience::Anyone
            || matches!(&self.audience, Audience::Subscriptions(own) if own == namespace)
            || (sees_global && self.is_global())
    }

    /// Whether a ClusterExtension's selector picks it.
    pub fn is_selected(&self, selector: &Node) -> bool {
        let of_openshift = (self.audience == Audience::OpenShift).then(|| cluster_catalog_name(&self.name));
        of_openshift.iter().map(String::as_str).chain([short_name(self)]).any(|name| {
            let mut labels = self.labels.clone();
            labels.set("olm.operatorframework.io/metadata.name", name);
            selector::matches(selector, &labels)
        })
    }
}

pub fn cluster_catalog_name(source: &str) -> String {
    format!("{CLUSTER_CATALOG_PREFIX}{source}")
}

pub fn short_name(catalog: &Catalog) -> &str {
    catalog.name.rsplit('/').next().unwrap_or_default()
}

/// The catalogs of one config: highest priority first, then by name.
#[derive(Debug, Default)]
pub struct Catalogs {
    all: Vec<Catalog>,
    /// Positions in `all`.
    by_name: HashMap<String, usize>,
    /// By the namespace of the tenant whose own they are, or `None` for those that are nobody's.
    by_tenant: HashMap<Option<String>, Vec<usize>>,
}

impl Deref for Catalogs {
    type Target = [Catalog];

    fn deref(&self) -> &[Catalog] {
        &self.all
    }
}

impl Catalogs {
    pub(super) fn new(mut all: Vec<Catalog>) -> Self {
        all.sort_by(|a, b| b.priority.cmp(&a.priority).then_with(|| a.name.cmp(&b.name)));
        let mut catalogs = Self::default();
        for (position, catalog) in all.iter().enumerate() {
            catalogs.by_name.entry(catalog.name.clone()).or_insert(position);
            catalogs.by_tenant.entry(catalog.tenant().map(String::from)).or_default().push(position);
        }
        Self { all, ..catalogs }
    }

    pub fn find(&self, name: &str) -> Option<&Catalog> {
        self.by_name.get(name).map(|position| &self.all[*position])
    }

    /// Those of these names, in order.
    pub fn among<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<&Catalog> {
        self.in_order(names.into_iter().filter_map(|name| self.by_name.get(name)))
    }

    /// The one named `own`, and all that are not another tenant's, in order.
    pub fn near(&self, namespace: &str, own: Option<&str>) -> Vec<&Catalog> {
        let of_tenants = [None, Some(namespace.to_owned())].map(|tenant| self.by_tenant.get(&tenant));
        self.in_order(of_tenants.into_iter().flatten().flatten().chain(own.and_then(|name| self.by_name.get(name))))
    }

    fn in_order<'p>(&self, positions: impl Iterator<Item = &'p usize>) -> Vec<&Catalog> {
        positions.collect::<BTreeSet<_>>().into_iter().map(|position| &self.all[*position]).collect()
    }

    /// The catalogs for an `operators` entry that names none. OpenShift's second name for a catalog is no second catalog.
    pub(super) fn for_entries(&self, place: Place) -> Result<Vec<String>> {
        let is_twin = |catalog: &Catalog| {
            let source = catalog.name.strip_prefix(CLUSTER_CATALOG_PREFIX);
            catalog.audience == Audience::Extensions && source.and_then(|name| self.find(name)).is_some()
        };
        let names = self.named(None, None, place)?;
        Ok(names.into_iter().filter(|name| !self.find(name).is_some_and(is_twin)).collect())
    }

    /// The catalog of this name, or with no name all of them.
    pub(super) fn named(&self, name: Option<&str>, namespace: Option<&str>, place: Place) -> Result<Vec<String>> {
        let qualified = namespace.zip(name).map(|(namespace, name)| format!("{namespace}/{name}"));
        let catalogs = match name {
            Some(name) => self.among(qualified.as_deref().into_iter().chain([name])),
            None => self.iter().collect(),
        };
        if !catalogs.is_empty() {
            return Ok(catalogs.into_iter().map(|catalog| catalog.name.clone()).collect());
        }
        let message = name.map_or("there is no catalog to look this package up in".into(), |name| {
            let known = listed(self.iter().map(|catalog| &catalog.name));
            format!("no catalog named {name} has an image or folder to read; known: {known}")
        });
        let is_default = OPENSHIFT_CATALOGS.iter().any(|(default, ..)| Some(*default) == name);
        let help = if is_default { "set `spec.openshiftVersion`" } else { "add its CatalogSource to the input" };
        Err(Id::InvalidConfig.at(place, message, format!("{help}, or add an entry to `spec.catalogs`")))
    }
}
