//! The `{type, value}` entries in which a catalog, `metadata/` or a CSV describes a bundle.

use semver::Prerelease;

use super::csv::{Api, Csv};
use super::requirement::{Gvk, Requirement, field};
use crate::version::{self, Minor, Version};
use crate::yaml::Node;

pub const MAX_OPENSHIFT: &str = "olm.maxOpenShiftVersion";

/// The sum of a list of `{type, value}` entries.
#[derive(Debug, Default)]
pub struct Properties {
    pub version: Option<Version>,
    /// Orders bundles of one version, as a prerelease would.
    pub release: Option<Prerelease>,
    pub max_openshift: Option<Minor>,
    pub apis: Vec<Gvk>,
    pub labels: Vec<String>,
    pub requires: Vec<Requirement>,
    pub deprecated: bool,
}

impl Properties {
    /// Adds the APIs that a CSV owns and requires.
    pub fn add_apis_of(&mut self, csv: &Csv) {
        self.apis.extend(csv.owned_apis().map(Api::gvk));
        for required in csv.required.iter().map(|api| Requirement::Api(api.gvk())) {
            if !self.requires.contains(&required) {
                self.requires.push(required);
            }
        }
    }

    pub fn add(&mut self, property: &Node) -> Result<(), String> {
        let value = &property["value"];
        match property["type"].str() {
            "olm.package" => {
                self.version = version::lenient(&field(value, "version")?);
                self.release = field(value, "release").ok().and_then(|release| Prerelease::new(&release).ok());
            }
            MAX_OPENSHIFT => {
                let stated = value.spelling().and_then(|text| Minor::parse(text.trim_matches('"')));
                self.max_openshift = self.max_openshift.into_iter().chain(stated).min();
            }
            "olm.gvk" => self.apis.push(Gvk::read(value)?),
            "olm.label" => self.labels.push(field(value, "label")?),
            "olm.deprecated" => self.deprecated = true,
            other => return self.require(other.strip_suffix(".required").unwrap_or(other), value),
        }
        Ok(())
    }

    /// In `dependencies`, the types that elsewhere offer something require it.
    pub fn add_dependency(&mut self, dependency: &Node) -> Result<(), String> {
        let kind = dependency["type"].str();
        self.require(kind.strip_suffix(".required").unwrap_or(kind), &dependency["value"])
    }

    fn require(&mut self, kind: &str, value: &Node) -> Result<(), String> {
        let requirement = match kind {
            "olm.package" => Requirement::package(value)?,
            "olm.gvk" => Requirement::Api(Gvk::read(value)?),
            "olm.label" => Requirement::Label(field(value, "label")?),
            "olm.constraint" => Requirement::constraint(value)?,
            _ => return Ok(()),
        };
        if !self.requires.contains(&requirement) {
            self.requires.push(requirement);
        }
        Ok(())
    }
}
