//! The migration of a directory of release cad0b95, whose folders have no record of what they hold.

use super::{Installed, Inventory};
use crate::config::Watch;
use crate::k8s::{Object, pod};
use crate::lock::Lock;
use crate::version;

impl Installed {
    /// What an operator's Deployment gives away: each pod is told its CSV's name and the namespaces to watch.
    pub fn from_deployment(deployment: &Object) -> Option<Self> {
        let template = pod::template(deployment)?;
        let mut variables = pod::containers(template).flat_map(|container| container["env"].items());
        let bundle = variables.find(|variable| variable["name"].str() == "OPERATOR_CONDITION_NAME")?["value"].text()?;
        let (package, version) = version::split_csv_name(bundle);
        let namespace = deployment.namespace();
        let targets = template["metadata"]["annotations"]["olm.targetNamespaces"].text();
        Some(Self {
            package: package.into(),
            bundle: bundle.into(),
            version: version.into(),
            namespace: namespace.into(),
            watch: targets.map_or(Watch::All, |targets| Watch::of(targets.split(','), namespace)),
            is_inferred: true,
        })
    }

    /// A CSV's name only suggests its package.
    pub fn may_be_of(&self, package: &str) -> bool {
        self.package == package || self.is_inferred
    }

    /// That release noted in the lock no move that was asked for, so the lock may be several edges ahead.
    pub fn may_lag(&self) -> bool {
        self.is_inferred
    }
}

impl Inventory {
    /// Makes up for missing records with what the lock knows.
    pub fn migrate(&mut self, lock: &Lock) {
        for installed in self.folders.values_mut().flatten().filter(|installed| installed.is_inferred) {
            let mut entries = lock.in_namespace(&installed.namespace).iter();
            if let Some(entry) = entries.find(|entry| entry.bundle.name == installed.bundle) {
                installed.package = entry.package().into();
            }
        }
        // That release did not note the file of a set with no name either, so the usual one cannot be assumed.
        let has_record = self.operators().any(|(_, installed)| !installed.is_inferred);
        if let Some(owner) = self.owner.as_mut().filter(|_| !has_record) {
            owner.file.take_if(|file| file == super::Owner::USUAL_FILE);
        }
    }
}
