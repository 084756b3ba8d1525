//! The cluster that `update --from` follows.

use std::collections::{HashMap, HashSet};

use crate::baseline::Inventory;
use crate::config::Catalog;
use crate::diagnostic::listed;
use crate::lock::{Entry, Lock};

pub struct Peer {
    pub name: String,
    pub lock: Lock,
    /// What it has rendered.
    pub inventory: Inventory,
    /// Positions in the lock's entries.
    by_package: HashMap<String, Vec<usize>>,
    by_reference: HashMap<String, usize>,
    /// The packages of which its namespaces have different bundles.
    divided: HashSet<String>,
    /// What it has rendered: the bundles, and a version of each package.
    bundles: HashSet<String>,
    versions: HashMap<String, String>,
}

/// Why a cluster cannot have what its peer has.
pub enum Refusal {
    /// The peer does not have the package, so there is nothing to follow.
    Absent,
    Held(String),
}

impl Peer {
    pub fn new(name: String, lock: Lock, inventory: Inventory) -> Self {
        let mut by_package: HashMap<String, Vec<usize>> = HashMap::new();
        let mut by_reference = HashMap::new();
        let mut divided = HashSet::new();
        for (position, entry) in lock.entries.iter().enumerate() {
            let positions = by_package.entry(entry.package().into()).or_default();
            positions.push(position);
            if lock.entries[positions[0]].pin != entry.pin {
                divided.insert(entry.package().into());
            }
            if let Some(reference) = entry.reference() {
                by_reference.entry(reference.into()).or_insert(position);
            }
        }
        let rendered = || inventory.operators().map(|(_, installed)| installed);
        let bundles = rendered().map(|installed| installed.bundle.clone()).collect();
        let versions = rendered().map(|installed| (installed.package.clone(), installed.version.clone())).collect();
        Self { name, lock, inventory, by_package, by_reference, divided, bundles, versions }
    }

    /// Its entry in the same namespace, or else the bundle that it has elsewhere.
    pub fn entry(&self, namespace: &str, package: &str) -> Result<&Entry, Refusal> {
        if let Some(same) = self.lock.at(namespace, package).first() {
            return Ok(same);
        }
        let Some(positions) = self.by_package.get(package) else {
            let held = |version| Refusal::Held(format!("{} has {version}, but not in its lock", self.name));
            return Err(self.versions.get(package).map_or(Refusal::Absent, held));
        };
        if !self.divided.contains(package) {
            return Ok(&self.lock.entries[positions[0]]);
        }
        let all = positions.iter().map(|position| &self.lock.entries[*position]);
        let versions = listed(all.map(|entry| format!("{} in {}", entry.bundle.version, entry.namespace)));
        Err(Refusal::Held(format!("{} has {versions}, and none in {namespace}", self.name)))
    }

    /// Its entry for this image: in the same namespace, or else in any.
    pub fn of_reference(&self, namespace: &str, reference: &str) -> Option<&Entry> {
        let elsewhere = || self.by_reference.get(reference).map(|position| &self.lock.entries[*position]);
        self.lock.of_reference(namespace, reference).or_else(elsewhere)
    }

    pub fn has_rendered(&self, bundle: &str) -> bool {
        self.bundles.contains(bundle)
    }

    /// The digest at which the peer has read the same catalog image.
    pub fn digest_of(&self, catalog: &Catalog) -> Option<&str> {
        let same = self.lock.catalogs.iter().find(|locked| Some(locked.image.as_str()) == catalog.location.image())?;
        Some(&same.digest)
    }
}
