//! The lock as a file. This is format 1, which every later version must read.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_yaml::with::singleton_map_recursive;

use super::{Dependent, Entry, FromCatalog, Home, Lock, LockedCatalog, Pin, Provided, Reason, Source, User};
use crate::bundle::{Description, Gvk, Offer, Requirement};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Pos, Result};
use crate::k8s::names;
use crate::version::{self, Minor};
use crate::yaml;

const FORMAT_VERSION: i64 = 1;
const HEADER: &str = "# Written by olmrender. Commit this file, and move it with `olmrender update`.\n";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LockFile {
    format_version: i64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    catalogs: Vec<LockedCatalog>,
    operators: Vec<Record>,
    #[serde(default, skip_serializing_if = "Provided::is_empty")]
    provided: Provided,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    used_by: Vec<User>,
}

/// An [`Entry`], flat.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Record {
    namespace: String,
    package: String,
    version: String,
    bundle: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    catalog: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    embedded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    image: Option<String>,
    content: String,
    reason: ReasonWord,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needed_by: Vec<Dependent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecated: Option<String>,
    #[serde(rename = "maxOpenShiftVersion", skip_serializing_if = "Option::is_none")]
    max_openshift: Option<Minor>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requires: Vec<Requirement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    apis: Vec<Gvk>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ReasonWord {
    #[default]
    Requested,
    Dependency,
}

fn unwritable(why: &str) -> Diagnostic {
    Id::Internal.at(Place::default(), format!("cannot write the lock: {why}"), "report this")
}

impl Record {
    fn new(entry: &Entry) -> Result<Self> {
        let Pin::Fetched { home, content } = &entry.pin else {
            return Err(unwritable(&format!("{} was not fetched", entry.bundle.name)));
        };
        let Description { name, version, offer, requires, max_openshift } = (*entry.bundle).clone();
        let mut record = Self {
            namespace: entry.namespace.clone(),
            package: offer.package,
            version,
            bundle: name,
            moved_from: entry.moved_from.clone(),
            embedded: !matches!(home, Home::BundleImage(_)),
            image: match home {
                Home::BundleImage(image) | Home::CatalogImage(image) => Some(image.clone()),
                Home::CatalogFolder => None,
            },
            content: content.clone(),
            max_openshift,
            requires,
            apis: offer.apis,
            labels: offer.labels,
            ..Self::default()
        };
        match entry.source.clone() {
            Source::Reference(reference) => record.reference = Some(reference),
            Source::Catalog(listing) => record.set_listing(listing),
        }
        Ok(record)
    }

    fn set_listing(&mut self, listing: FromCatalog) {
        self.catalog = Some(listing.catalog);
        self.channel = Some(listing.channel);
        self.deprecated = listing.deprecated;
        match listing.reason {
            Reason::Requested { start } => self.start = start,
            Reason::Dependency { name, needed_by } => {
                self.reason = ReasonWord::Dependency;
                self.name = Some(name);
                self.needed_by = needed_by;
            }
        }
    }

    /// The error completes "the entry …".
    fn into_entry(self) -> std::result::Result<Entry, &'static str> {
        if !names::is_label(&self.namespace) || self.name.as_ref().is_some_and(|name| !names::is_label(name)) {
            return Err("lacks a valid name");
        }
        let home = match (self.embedded, self.image) {
            _ if !self.content.starts_with("sha256:") => return Err("lacks a digest"),
            (true, None) => Home::CatalogFolder,
            (true, Some(image)) if image.contains('@') => Home::CatalogImage(image),
            (false, Some(image)) if image.contains('@') => Home::BundleImage(image),
            _ => return Err("lacks a digest"),
        };
        let reason = match self.reason {
            ReasonWord::Requested => Reason::Requested { start: self.start },
            ReasonWord::Dependency => {
                Reason::Dependency { name: self.name.unwrap_or_default(), needed_by: self.needed_by }
            }
        };
        let source = match (self.reference, self.catalog, self.channel) {
            (Some(reference), None, None) if !self.embedded => Source::Reference(reference),
            (None, Some(catalog), Some(channel)) => {
                Source::Catalog(FromCatalog { catalog, channel, deprecated: self.deprecated, reason })
            }
            _ => return Err("needs either a `reference`, or a `catalog` and a `channel`"),
        };
        let offer = Offer {
            package: self.package,
            version: version::lenient(&self.version),
            apis: self.apis,
            labels: self.labels,
        };
        let bundle = Description {
            name: self.bundle,
            version: self.version,
            offer,
            requires: self.requires,
            max_openshift: self.max_openshift,
        };
        Ok(Entry {
            namespace: self.namespace,
            bundle: Arc::new(bundle),
            pin: Pin::Fetched { home, content: self.content },
            source,
            moved_from: self.moved_from,
        })
    }
}

impl Lock {
    pub fn parse(bytes: &[u8], file: &Place) -> Result<Self> {
        let help = "restore the file from git; without it, versions are recovered from the output directory";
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
        let stored: LockFile = singleton_map_recursive::deserialize(serde_yaml::Deserializer::from_str(&text))
            .map_err(|error| {
                let pos = error.location().map(|at| Pos::new(at.line(), at.column()));
                invalid(pos.unwrap_or_default(), &error.to_string())
            })?;
        let mut names = HashSet::new();
        if let Some(twice) = document["catalogs"].items().iter().find(|node| !names.insert(node["name"].spelling())) {
            return Err(invalid(twice.pos, &format!("the catalog {} is there twice", twice["name"])));
        }
        let mut entries = Vec::new();
        let mut slots = HashSet::new();
        for (record, node) in stored.operators.into_iter().zip(document["operators"].items()) {
            let fault = |fault: &str| invalid(node.pos, &format!("the entry for {} {fault}", node["package"]));
            if !slots.insert((record.namespace.clone(), record.package.clone(), record.reference.clone())) {
                return Err(fault("is there twice, as after a merge that kept both sides"));
            }
            entries.push(record.into_entry().map_err(fault)?);
        }
        Ok(Self::new(stored.catalogs, entries, stored.provided).used_by(stored.used_by))
    }

    pub fn to_text(&self) -> Result<String> {
        let stored = LockFile {
            format_version: FORMAT_VERSION,
            catalogs: self.catalogs.clone(),
            operators: self.entries.iter().map(Record::new).collect::<Result<_>>()?,
            provided: self.provided.clone(),
            used_by: self.users.clone(),
        };
        let mut bytes = HEADER.as_bytes().to_vec();
        let written = singleton_map_recursive::serialize(&stored, &mut serde_yaml::Serializer::new(&mut bytes));
        written.map_err(|error| unwritable(&error.to_string()))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}
