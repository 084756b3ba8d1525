//! What a rendered directory holds, as opposed to which objects make it up.

use std::collections::BTreeMap;

use crate::config::Watch;
use crate::k8s::{Object, pod};
use crate::version::{self, Version};

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// `None` if olmrender has not written here.
    pub owner: Option<Owner>,
    /// The folders of operators. With `None`, nothing in the folder says which bundle it is.
    pub folders: BTreeMap<String, Option<Installed>>,
}

/// The config that a directory is rendered from.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub set: String,
    /// The config's file, which is all that tells apart two sets with no name. `None` for a named set.
    pub file: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Installed {
    /// `None` in a folder that has no record, where the rest is read from the Deployment.
    pub package: Option<String>,
    pub bundle: String,
    pub version: String,
    pub namespace: String,
    pub watch: Watch,
}

impl Inventory {
    pub fn is_empty(&self) -> bool {
        self.owner.is_none() && self.folders.is_empty()
    }

    pub fn operator(&self, name: &str) -> Option<&Installed> {
        self.folders.get(name)?.as_ref()
    }

    pub fn operators(&self) -> impl Iterator<Item = (&str, &Installed)> + Clone {
        self.folders.iter().filter_map(|(name, installed)| Some((name.as_str(), installed.as_ref()?)))
    }
}

impl Installed {
    /// What an operator's Deployment gives away: each pod is told its CSV's name and the namespaces to watch.
    pub fn from_deployment(deployment: &Object) -> Option<Self> {
        let template = pod::template(deployment)?;
        let mut variables = pod::containers(template).flat_map(|container| container["env"].items());
        let bundle = variables.find(|variable| variable["name"].str() == "OPERATOR_CONDITION_NAME")?["value"].text()?;
        let namespace = deployment.namespace();
        let targets = template["metadata"]["annotations"]["olm.targetNamespaces"].text();
        Some(Self {
            package: None,
            bundle: bundle.into(),
            version: version::split_csv_name(bundle).1.into(),
            namespace: namespace.into(),
            watch: targets.map_or(Watch::All, |targets| Watch::of(targets.split(','), namespace)),
        })
    }

    pub fn semver(&self) -> Option<Version> {
        version::lenient(&self.version)
    }

    /// The recorded package, or the one that the CSV's name suggests.
    pub fn likely_package(&self) -> &str {
        self.package.as_deref().unwrap_or_else(|| version::split_csv_name(&self.bundle).0)
    }
}
