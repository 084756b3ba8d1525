//! What a rendered directory holds, as opposed to which objects make it up.

use std::collections::BTreeMap;
use std::fmt;

use super::Slot;
use crate::bundle::{Description, Offer};
use crate::config::Watch;
use crate::version::{self, Version};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// `None` if olmrender has not written here.
    pub owner: Option<Owner>,
    /// The folders of operators. With `None`, nothing in the folder says which bundle it is.
    pub folders: BTreeMap<String, Option<Installed>>,
    /// `None` if it has no Flux units.
    pub units: Option<Units>,
}

/// What all Flux units of a directory have in their identity.
#[derive(Clone, Debug, PartialEq)]
pub struct Units {
    pub set: String,
    pub namespace: String,
}

impl fmt::Display for Units {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}-*", self.namespace, self.set)
    }
}

/// The config that a directory is rendered from.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub set: String,
    /// The config's file, which is all that tells apart two sets with no name. `None` for a named set, or if it is
    /// not known.
    pub file: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Installed {
    pub package: String,
    pub bundle: String,
    pub version: String,
    pub namespace: String,
    pub watch: Watch,
    /// Whether its folder has no record, so that all this was read from a Deployment.
    pub is_inferred: bool,
}

impl Inventory {
    pub fn is_empty(&self) -> bool {
        self.owner.is_none() && self.folders.is_empty()
    }

    pub fn operator(&self, name: &str) -> Option<&Installed> {
        self.folders.get(name)?.as_ref()
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.folders.iter().map(|(name, installed)| Slot {
            name,
            namespace: installed.as_ref().map_or("", |installed| &installed.namespace),
            package: installed.as_ref().map(|installed| installed.package.as_str()),
        })
    }

    pub fn operators(&self) -> impl Iterator<Item = (&str, &Installed)> + Clone {
        self.folders.iter().filter_map(|(name, installed)| Some((name.as_str(), installed.as_ref()?)))
    }
}

impl Owner {
    /// A set with no name that is in this file has no need to say so.
    pub const USUAL_FILE: &str = "olmrender.yaml";
}

impl Installed {
    pub fn semver(&self) -> Option<Version> {
        version::lenient(&self.version)
    }

    pub(super) fn place(&self) -> (&str, &str) {
        (&self.namespace, &self.package)
    }

    /// What is known of its bundle when only the directory has it.
    pub fn describe(&self, package: &str) -> Description {
        let offer = Offer { package: package.into(), version: self.semver(), ..Offer::default() };
        Description { name: self.bundle.clone(), version: self.version.clone(), offer, ..Description::default() }
    }
}
