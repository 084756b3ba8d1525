//! The lock file: every choice that a catalog or registry took part in, so that a render repeats it without asking.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_yaml::with::singleton_map_recursive;

use crate::bundle::{Gvk, Offer, Requirement};
use crate::diagnostic::{Diagnostics, Id, Place, Pos, Result};
use crate::k8s::names;
use crate::version::{self, Version};
use crate::yaml;

const FORMAT_VERSION: i64 = 1;
const HEADER: &str = "# Written by olmrender. Commit this file, and move it with `olmrender update`.\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Lock {
    format_version: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub catalogs: Vec<LockedCatalog>,
    pub operators: Vec<Locked>,
    /// What the catalogs said that the packages in `provided` are good for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub provided: BTreeMap<String, Vec<Requirement>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LockedCatalog {
    pub name: String,
    pub image: String,
    pub digest: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Locked {
    pub namespace: String,
    pub package: String,
    pub version: String,
    /// The CSV's name.
    pub bundle: String,
    /// The `oci://` reference in the config, for a bundle that no catalog was asked about.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reference: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub catalog: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub channel: String,
    /// The Subscription's `startingCSV`, so that a change of it can be told from an update.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// Whether the content is inside the catalog.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub embedded: bool,
    /// The image that holds the content, by digest. Empty for content embedded in a local catalog.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image: String,
    /// SHA-256 of the bundle's files. Empty only until a new choice has been fetched.
    pub content: String,
    pub reason: Reason,
    /// A dependency's name as an operator. Its folder and roles must not be renamed when the set around it changes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needed_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<Requirement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apis: Vec<Gvk>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    #[default]
    Requested,
    Dependency,
}

impl Locked {
    pub fn semver(&self) -> Option<Version> {
        version::lenient(&self.version)
    }

    pub fn offer(&self) -> Offer {
        Offer {
            package: self.package.clone(),
            version: self.semver(),
            apis: self.apis.clone(),
            labels: self.labels.clone(),
        }
    }

    /// Whether this fills the same place in a cluster: a namespace holds one bundle of a package.
    pub fn same_slot(&self, other: &Self) -> bool {
        self.namespace == other.namespace && self.package == other.package
    }
}

impl Default for Lock {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new(), BTreeMap::new())
    }
}

impl Lock {
    pub fn new(
        catalogs: Vec<LockedCatalog>,
        mut operators: Vec<Locked>,
        provided: BTreeMap<String, Vec<Requirement>>,
    ) -> Self {
        operators
            .sort_by(|a, b| (&a.namespace, &a.package, &a.reference).cmp(&(&b.namespace, &b.package, &b.reference)));
        Self { format_version: FORMAT_VERSION, catalogs, operators, provided }
    }

    pub fn parse(bytes: &[u8], file: &Place) -> Result<Self> {
        let help = "restore the file from git; deleting it makes every operator start again from its channel's head";
        let invalid =
            |pos, why: &str| Id::InvalidLock.at(file.at(pos), format!("{} is not a lock: {why}", file.file), help);
        // Our reader goes first, for its limits and to find the format of a file that may have any shape.
        let text = yaml::decode(bytes, file)?;
        let document = yaml::read(&text, file, &mut Diagnostics::default())?.pop().unwrap_or_default();
        let format = &document["formatVersion"];
        if let Some(newer) = format.int().filter(|version| *version > FORMAT_VERSION) {
            let message = format!(
                "{} has the newer lock format {newer}; this olmrender reads format {FORMAT_VERSION}",
                file.file
            );
            return Err(Id::InvalidLock.at(file.at(format.pos), message, "upgrade olmrender"));
        }
        if format.int() != Some(FORMAT_VERSION) {
            return Err(invalid(format.pos, "it has no known `formatVersion`"));
        }
        let lock: Self =
            singleton_map_recursive::deserialize(serde_yaml::Deserializer::from_str(&text)).map_err(|error| {
                invalid(
                    error.location().map(|at| Pos::new(at.line(), at.column())).unwrap_or_default(),
                    &error.to_string(),
                )
            })?;
        match lock.operators.iter().zip(document["operators"].items()).find(|(entry, _)| !is_sound(entry)) {
            Some((entry, node)) => {
                Err(invalid(node.pos, &format!("the entry for `{}` lacks a digest or a valid name", entry.package)))
            }
            None => Ok(lock),
        }
    }

    pub fn to_text(&self) -> Result<String> {
        let mut bytes = HEADER.as_bytes().to_vec();
        let written = singleton_map_recursive::serialize(self, &mut serde_yaml::Serializer::new(&mut bytes));
        written.map_err(|error| {
            Id::Internal.at(Place::default(), format!("cannot write the lock: {error}"), "report this")
        })?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The entry that a catalog chose for this package.
    pub fn find(&self, namespace: &str, package: &str) -> Option<&Locked> {
        self.operators
            .iter()
            .find(|entry| entry.namespace == namespace && entry.package == package && entry.reference.is_empty())
    }
}

fn is_sound(entry: &Locked) -> bool {
    (entry.name.is_empty() || names::is_label(&entry.name))
        && entry.content.starts_with("sha256:")
        && (entry.embedded || entry.image.contains('@'))
        && names::is_label(&entry.namespace)
}
