//! The lock: every choice that a catalog or registry took part in, so that a render repeats it without asking.

mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bundle::{Description, Requirement};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    pub catalogs: Vec<LockedCatalog>,
    /// In order of namespace and package.
    pub entries: Vec<Entry>,
    pub provided: Provided,
    /// Empty for a lock that is one config's own.
    pub users: Vec<User>,
}

/// A set that may share the lock with others, and the entries that are its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub set: String,
    /// As seen from the lock's folder. The same goes for `file`.
    pub output: String,
    /// kustomize does not tell a plugin its file, and a pipe has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub operators: BTreeSet<Dependent>,
}

/// What the catalogs said that each package in the config's `provided` is good for.
pub type Provided = BTreeMap<String, Vec<Requirement>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedCatalog {
    pub name: String,
    pub image: String,
    pub digest: String,
}

/// One bundle in one namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub namespace: String,
    pub bundle: Arc<Description>,
    pub pin: Pin,
    pub source: Source,
    /// The rendered bundle that the user asked to leave for this one, if no single edge joins the two. It is what tells
    /// `update --latest` from a bad merge.
    pub moved_from: Option<String>,
}

/// What makes a bundle's content the same every time.
#[derive(Clone, Debug, PartialEq)]
pub enum Pin {
    Fetched {
        home: Home,
        /// SHA-256 of the bundle's files.
        content: String,
    },
    /// What a dry run has for a bundle that it did not fetch. It cannot be written to a lock.
    Unfetched,
}

/// Where a bundle's content is. Each image is named by digest.
#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    BundleImage(String),
    CatalogImage(String),
    CatalogFolder,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// The `oci://` reference in the config. No catalog was asked.
    Reference(String),
    Catalog(FromCatalog),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromCatalog {
    pub catalog: String,
    pub channel: String,
    /// The message, perhaps empty, with which the catalog deprecates the bundle.
    pub deprecated: Option<String>,
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Requested {
        /// The Subscription's `startingCSV`, so that a change of it can be told from an update.
        start: Option<String>,
    },
    Dependency {
        /// Its name as an operator. Its folder and roles must not be renamed when the set around it changes.
        name: String,
        needed_by: Vec<Dependent>,
    },
}

/// An operator that needs a dependency, or that a set uses. It is stored, sorted and shown as `namespace/package`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dependent(String);

impl Dependent {
    pub fn new(namespace: &str, package: &str) -> Self {
        Self(format!("{namespace}/{package}"))
    }

    pub fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn package(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }
}

impl fmt::Display for Dependent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Pin {
    pub fn home(&self) -> Option<&Home> {
        match self {
            Self::Fetched { home, .. } => Some(home),
            Self::Unfetched => None,
        }
    }

    pub fn content(&self) -> Option<&str> {
        match self {
            Self::Fetched { content, .. } => Some(content),
            Self::Unfetched => None,
        }
    }

    /// Whether the content is known to differ, which it is not before the bundle is fetched.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.content().zip(other.content()).is_some_and(|(own, theirs)| own != theirs)
    }
}

impl Entry {
    pub fn package(&self) -> &str {
        &self.bundle.offer.package
    }

    /// Whether this fills that place in a cluster. A namespace holds one bundle of a package.
    pub fn is_at(&self, namespace: &str, package: &str) -> bool {
        self.namespace == namespace && self.package() == package
    }

    pub fn reference(&self) -> Option<&str> {
        match &self.source {
            Source::Reference(reference) => Some(reference),
            Source::Catalog(_) => None,
        }
    }

    pub fn listing(&self) -> Option<&FromCatalog> {
        match &self.source {
            Source::Reference(_) => None,
            Source::Catalog(listing) => Some(listing),
        }
    }

    pub fn is_dependency(&self) -> bool {
        self.dependency_name().is_some()
    }

    /// Its name as an operator, if it is a dependency.
    pub fn dependency_name(&self) -> Option<&str> {
        match &self.listing()?.reason {
            Reason::Requested { .. } => None,
            Reason::Dependency { name, .. } => Some(name),
        }
    }

    /// The operators that need it, if it is a dependency.
    pub fn needed_by(&self) -> Option<&[Dependent]> {
        match &self.listing()?.reason {
            Reason::Requested { .. } => None,
            Reason::Dependency { needed_by, .. } => Some(needed_by),
        }
    }

    pub fn start(&self) -> Option<&str> {
        match &self.listing()?.reason {
            Reason::Requested { start } => start.as_deref(),
            Reason::Dependency { .. } => None,
        }
    }
}

impl Lock {
    pub const EMPTY: Self =
        Self { catalogs: Vec::new(), entries: Vec::new(), provided: Provided::new(), users: Vec::new() };

    pub fn new(mut catalogs: Vec<LockedCatalog>, mut entries: Vec<Entry>, provided: Provided) -> Self {
        catalogs.sort_by(|a, b| a.name.cmp(&b.name));
        entries.sort_by(|a, b| {
            (&a.namespace, a.package(), a.reference()).cmp(&(&b.namespace, b.package(), b.reference()))
        });
        Self { catalogs, entries, provided, users: Vec::new() }
    }

    /// With these users, less the operators that it has no entry for.
    pub fn used_by(mut self, mut users: Vec<User>) -> Self {
        for user in &mut users {
            user.operators.retain(|operator| !self.at(operator.namespace(), operator.package()).is_empty());
        }
        users.retain(|_| !self.entries.is_empty());
        users.sort();
        self.users = users;
        self
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn in_namespace(&self, namespace: &str) -> &[Entry] {
        let from = &self.entries[self.entries.partition_point(|entry| entry.namespace.as_str() < namespace)..];
        &from[..from.partition_point(|entry| entry.namespace == namespace)]
    }

    /// The entries of this package here, from whatever source.
    pub fn at(&self, namespace: &str, package: &str) -> &[Entry] {
        let here = self.in_namespace(namespace);
        let from = &here[here.partition_point(|entry| entry.package() < package)..];
        &from[..from.partition_point(|entry| entry.is_at(namespace, package))]
    }

    /// The entry that a catalog chose for this package.
    pub fn find(&self, namespace: &str, package: &str) -> Option<&Entry> {
        self.at(namespace, package).iter().find(|entry| entry.listing().is_some())
    }

    /// The entry of an operator here that names this image.
    pub fn of_reference(&self, namespace: &str, reference: &str) -> Option<&Entry> {
        self.in_namespace(namespace).iter().find(|entry| entry.reference() == Some(reference))
    }
}
