//! What every step of one resolution shares: the config, the old lock, what may move, and the catalogs opened so far.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::candidate::Candidate;
use super::catalog::Index;
use super::directory::Directory;
use super::fetch::Fetch;
use super::options::{LockMode, Options, Reach};
use crate::baseline::{Baseline, Installed};
use crate::bundle::Description;
use crate::config::{Catalog, Config, Location, Operator};
use crate::diagnostic::{Id, Place, Result};
use crate::k8s::image;
use crate::lock::{Entry, Lock, LockedCatalog};
use crate::parallel::Work;

pub struct Context<'a> {
    pub config: &'a Config,
    pub old: &'a Lock,
    pub directory: Directory<'a>,
    pub baseline: Baseline<'a>,
    pub options: &'a Options,
    pub fetch: &'a dyn Fetch,
    /// Those of the old lock, by image and by name. One whose name the config no longer has is under `None`.
    locked_catalogs: BTreeMap<(String, Option<String>), &'a LockedCatalog>,
    /// The digests settled in this run, by catalog name.
    digests: Mutex<BTreeMap<String, String>>,
}

impl<'a> Context<'a> {
    pub fn new(
        config: &'a Config,
        old: &'a Lock,
        directory: Directory<'a>,
        options: &'a Options,
        fetch: &'a dyn Fetch,
    ) -> Self {
        let baseline = Baseline::of_config(directory.inventory, old, config);
        let key = |locked: &LockedCatalog| {
            (locked.image.clone(), config.catalogs.find(&locked.name).map(|catalog| catalog.name.clone()))
        };
        let locked_catalogs = old.catalogs.iter().rev().map(|locked| (key(locked), locked)).collect();
        Self { config, old, directory, baseline, options, fetch, locked_catalogs, digests: Mutex::default() }
    }

    /// What fetching this config's bundles is likely to spend its time on.
    pub fn work(&self) -> Work {
        let is_local = |operator: &Operator| operator.location().is_some_and(|location| location.image().is_none());
        if self.config.operators.iter().all(is_local) { Work::Computing } else { Work::Pulling }
    }

    /// What the directory still holds, if a move to this locked bundle awaits a render and so must stay the last one.
    /// After a second move, the cluster would pass over this bundle.
    pub fn unrendered(&self, namespace: &str, locked: &Description) -> Option<&'a Installed> {
        let (_, installed) = self.baseline.at(namespace, &locked.offer.package)?;
        let waits = self.options.reaches(Reach::OneEdge) && !self.options.force;
        (waits && installed.bundle != locked.name).then_some(installed)
    }

    /// Fails unless this run may make a choice that the lock does not hold. A choice `can_move` if making it again
    /// later could give another result.
    pub fn may_choose(&self, what: &str, can_move: bool, place: &Place) -> Result<()> {
        let lock = self.config.lock.display();
        let message = match self.options.mode {
            LockMode::Frozen => format!("{lock} does not have {what} as the config now asks, and may not be changed"),
            LockMode::Absent if can_move => format!("{what} could move, and there is no {lock} to hold it"),
            _ => return Ok(()),
        };
        Err(Id::LockOutdated.at(place.clone(), message, &self.options.lock_help))
    }

    /// The digest of an image that the lock does not have.
    pub fn digest(&self, reference: &str, place: &Place) -> Result<String> {
        let given = image::digest(reference);
        self.may_choose(reference, given.is_none(), place)?;
        given.map_or_else(
            || self.fetch.digest(reference).map_err(|error| error.or_at(place)),
            |digest| Ok(digest.into()),
        )
    }

    pub fn catalog(&self, name: &str) -> Option<&'a Catalog> {
        self.config.catalogs.find(name)
    }

    /// Known by its image, so that a catalog keeps its digest when it is renamed.
    fn locked(&self, catalog: &Catalog) -> Option<&'a LockedCatalog> {
        let image = catalog.location.image()?;
        let under = |name: Option<&str>| self.locked_catalogs.get(&(image.into(), name.map(String::from))).copied();
        under(Some(&catalog.name)).or_else(|| under(None))
    }

    /// The catalog that the lock knows by this name, whatever the config calls it now.
    pub fn renamed(&self, name: &str) -> Option<&'a Catalog> {
        let was_named = |catalog: &&Catalog| self.locked(catalog).is_some_and(|locked| locked.name == name);
        self.catalog(name).or_else(|| self.config.catalogs.iter().find(was_named))
    }

    /// Whether what is read from this catalog may be behind its tag.
    pub fn reads_locked_digest(&self, catalog: &Catalog) -> bool {
        let is_tag = catalog.location.image().is_some_and(|image| image::digest(image).is_none());
        is_tag && self.options.update().is_none() && self.locked(catalog).is_some()
    }

    /// The entry as a candidate, under its catalog's present name. `None` if no catalog chose it.
    pub fn candidate(&self, entry: &Entry) -> Option<Candidate> {
        let mut candidate = Candidate::locked(entry)?;
        if let Some(catalog) = self.renamed(&candidate.catalog) {
            candidate.catalog = catalog.name.as_str().into();
        }
        Some(candidate)
    }

    /// Where the catalog is, by digest if it is an image. Only `update` looks past the digest in the lock.
    pub fn locate(&self, catalog: &Catalog) -> Result<Location> {
        let Some(reference) = catalog.location.image() else { return Ok(catalog.location.clone()) };
        let locked =
            self.locked(catalog).filter(|_| self.options.update().is_none()).map(|locked| locked.digest.as_str());
        let digest = match locked.or_else(|| self.options.peer()?.digest_of(catalog)) {
            Some(digest) => digest.into(),
            None => self.digest(reference, &catalog.place)?,
        };
        let location = Location::Image(image::pinned(reference, &digest));
        self.digests.lock().unwrap_or_else(PoisonError::into_inner).insert(catalog.name.clone(), digest);
        Ok(location)
    }

    pub fn open(&self, catalog: &Catalog) -> Result<Arc<Index>> {
        self.fetch.catalog(&self.locate(catalog)?).map_err(|error| error.or_at(&catalog.place))
    }

    /// The catalogs for the new lock: those settled in this run, and those that were locked and have not changed.
    pub fn locked_catalogs(&self) -> Vec<LockedCatalog> {
        let digests = self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = |catalog: &Catalog| {
            let digest = digests.get(&catalog.name).or(self.locked(catalog).map(|locked| &locked.digest))?;
            Some(LockedCatalog {
                name: catalog.name.clone(),
                image: catalog.location.image()?.into(),
                digest: digest.clone(),
            })
        };
        self.config.catalogs.iter().filter_map(entry).collect()
    }
}
