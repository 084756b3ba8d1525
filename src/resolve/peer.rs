//! The cluster that `update --from` follows.

use crate::baseline::{Installed, Inventory};
use crate::config::Catalog;
use crate::diagnostic::listed;
use crate::lock::{Entry, Lock};

pub struct Peer {
    pub name: String,
    pub lock: Lock,
    /// What it has rendered.
    pub inventory: Inventory,
}

/// Why a cluster cannot have what its peer has.
pub enum Refusal {
    /// The peer does not have the package, so there is nothing to follow.
    Absent,
    Held(String),
}

impl Peer {
    /// Its entry in the same namespace, or else the bundle that it has elsewhere.
    pub fn entry(&self, namespace: &str, package: &str) -> Result<&Entry, Refusal> {
        let all: Vec<&Entry> = self.lock.entries.iter().filter(|entry| entry.package() == package).collect();
        if let Some(same) = all.iter().find(|entry| entry.namespace == namespace) {
            return Ok(same);
        }
        let Some(first) = all.first() else {
            let mut rendered = self.inventory.operators().map(|(_, installed)| installed);
            let unlocked = rendered.find(|installed| installed.package == package);
            let held = |installed: &Installed| {
                Refusal::Held(format!("{} has {}, but not in its lock", self.name, installed.version))
            };
            return Err(unlocked.map_or(Refusal::Absent, held));
        };
        if all.iter().all(|other| other.pin == first.pin) {
            return Ok(first);
        }
        let versions = listed(all.iter().map(|entry| format!("{} in {}", entry.bundle.version, entry.namespace)));
        Err(Refusal::Held(format!("{} has {versions}, and none in {namespace}", self.name)))
    }

    /// The digest at which the peer has read the same catalog image.
    pub fn digest_of(&self, catalog: &Catalog) -> Option<&str> {
        let same = self.lock.catalogs.iter().find(|locked| Some(locked.image.as_str()) == catalog.location.image())?;
        Some(&same.digest)
    }
}
