//! Shares what has been read between the configs of one run, so that each bundle and catalog is parsed once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use super::catalog::CatalogFiles;
use super::catalog_image::{self, Remembered};
use super::oci::{Cache, Image, Registries, Tagged, digest_of};
use super::{bundle, disk};
use crate::bundle::{Bundle, Files};
use crate::config::{Location, Pulls};
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::image;
use crate::memo::Memo;
use crate::resolve::catalog::Index;
use crate::resolve::{Fetch, Fetched, Origin};

/// A bundle, and what reading it reported. Every config that uses it hears the same.
type Loaded = (Option<Fetched>, Diagnostics);

pub struct Store {
    offline: bool,
    here: PathBuf,
    /// Held weakly: a local bundle is freed with the last session that names it.
    local: HashMap<PathBuf, Weak<Local>>,
    /// Configs that reach registries differently must not share answers or failures.
    remote: HashMap<Pulls, Arc<Remote>>,
}

struct Local {
    path: PathBuf,
    loaded: OnceLock<Loaded>,
    /// Only `status` asks for this, so a render does not pay for it.
    content: OnceLock<Option<String>>,
}

struct Remote {
    registries: Registries,
    digests: Memo<String, Result<Tagged>>,
    remembered: Memo<String, Option<Arc<Remembered>>>,
    catalogs: Memo<Location, Result<Arc<CatalogFiles>>>,
    bundles: Memo<Origin, Loaded>,
}

/// One config's view of the store.
pub struct Session {
    local: Mutex<HashMap<PathBuf, Arc<Local>>>,
    remote: Arc<Remote>,
    /// What looking tags up has had to say.
    warnings: Mutex<Diagnostics>,
}

impl Store {
    pub fn new(offline: bool) -> Self {
        Self { offline, here: disk::canonical(Path::new("")), local: HashMap::new(), remote: HashMap::new() }
    }

    /// All sessions are opened before any is used, which is how a bundle knows that it is still wanted.
    pub fn session<'a>(&mut self, pulls: &Pulls, bundles: impl Iterator<Item = &'a Path>) -> Session {
        let lease = |path: &Path| {
            let canonical = disk::canonical(path);
            let short = canonical.strip_prefix(&self.here).ok().filter(|short| !short.as_os_str().is_empty());
            let fresh = Local { path: short.unwrap_or(path).into(), loaded: OnceLock::new(), content: OnceLock::new() };
            let shared = self.local.entry(canonical).or_default();
            let local = shared.upgrade().unwrap_or_else(|| Arc::new(fresh));
            *shared = Arc::downgrade(&local);
            (path.to_owned(), local)
        };
        let local = Mutex::new(bundles.map(lease).collect());
        let remote = self.remote.entry(pulls.clone()).or_insert_with(|| {
            let registries = Registries::new(pulls.clone(), Cache::default(), self.offline);
            Arc::new(Remote {
                registries,
                digests: Memo::default(),
                remembered: Memo::default(),
                catalogs: Memo::default(),
                bundles: Memo::default(),
            })
        });
        Session { local, remote: remote.clone(), warnings: Mutex::default() }
    }
}

impl Session {
    /// Lets go of the local bundles, so that a fleet never holds more of them than are in use.
    pub fn release(&self) {
        self.local.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// The digest that a lock would have for a local bundle's files.
    pub fn content_of(&self, location: &Location) -> Option<String> {
        let digest = || {
            let (files, _) = self.files(&Origin::Direct(location.clone())).ok()?;
            Some(digest_of(&files.pack()))
        };
        self.leased(location).map_or_else(digest, |local| local.content.get_or_init(digest).clone())
    }

    fn leased(&self, location: &Location) -> Option<Arc<Local>> {
        let Location::Path(path) = location else { return None };
        self.local.lock().unwrap_or_else(PoisonError::into_inner).get(path).cloned()
    }

    pub fn take_warnings(&self) -> Diagnostics {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn remembered(&self, location: &Location) -> Option<Arc<Remembered>> {
        let reference = location.image()?;
        self.remote
            .remembered
            .get(reference.into(), || Remembered::find(&self.remote.registries.cache, reference).map(Arc::new))
    }

    fn open(&self, location: &Location) -> Result<Arc<CatalogFiles>> {
        let registries = &self.remote.registries;
        let key = location.path().map_or_else(|| location.clone(), |path| Location::Path(disk::canonical(path)));
        self.remote.catalogs.get(key, || {
            if let Some(catalog) = self.remembered(location).and_then(|earlier| earlier.whole(&registries.cache)) {
                return Ok(Arc::new(catalog));
            }
            let image = match location {
                Location::Path(path) if !Image::is_layout(path) => return CatalogFiles::in_folder(path).map(Arc::new),
                Location::Path(path) | Location::Layout(path) => Image::in_layout(path)?,
                Location::Image(reference) => Image::in_registry(registries, reference)?,
            };
            catalog_image::unpack(&image, &registries.cache).map(Arc::new)
        })
    }

    /// The files, and their digest if they are to be locked.
    fn files(&self, origin: &Origin) -> Result<(Files, String)> {
        let registries = &self.remote.registries;
        let (location, name) = match origin {
            Origin::Direct(Location::Path(path)) => return Ok((bundle::from_path(path)?, String::new())),
            Origin::Direct(Location::Layout(path)) => {
                return Ok((bundle::from_image(&Image::in_layout(path)?)?, String::new()));
            }
            Origin::Direct(location) => (location, location.to_string()),
            Origin::Embedded { catalog, bundle, .. } => (catalog, format!("{catalog}#{bundle}")),
        };
        // A local catalog is read every time, so that an edit to it cannot hide behind the cache.
        let key = location.image().and_then(image::digest).map(|digest| match origin {
            Origin::Direct(_) => digest.to_owned(),
            Origin::Embedded { package, bundle, .. } => format!("{digest} {package} {bundle}"),
        });
        if let Some((packed, digest)) = key.as_ref().and_then(|key| registries.cache.derived(key))
            && let Some(files) = Files::unpack(name.clone(), &packed)
        {
            return Ok((files, digest));
        }
        let files = match origin {
            Origin::Direct(_) => bundle::from_image(&Image::in_registry(registries, &name)?)?,
            Origin::Embedded { catalog, package, bundle } => {
                self.open(catalog)?.embedded(package, bundle)?.ok_or_else(|| {
                    let help = "restore the catalog, or set `version` to one that it has";
                    Id::NotInCatalog.at(
                        Place::default(),
                        format!("{catalog} no longer holds {bundle}, which the lock has"),
                        help,
                    )
                })?
            }
        };
        let packed = files.pack();
        if let Some(key) = key {
            // This copy only saves time, so a cache that is read-only is no failure.
            _ = registries.cache.store_derived(&key, &packed);
        }
        Ok((files, digest_of(&packed)))
    }

    fn load(&self, origin: &Origin) -> Loaded {
        let mut found = Diagnostics::default();
        let files = found.take(self.files(origin));
        let fetched = files.and_then(|(files, content)| {
            Some(Fetched { bundle: Arc::new(Bundle::read(&files, &mut found)?), content })
        });
        (fetched, found)
    }
}

impl Fetch for Session {
    fn digest(&self, image: &str) -> Result<String> {
        let Tagged { digest, warning } =
            self.remote.digests.get(image.into(), || self.remote.registries.digest(image))?;
        if let Some(warning) = warning {
            self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
        }
        Ok(digest)
    }

    fn catalog(&self, location: &Location) -> Result<Arc<Index>> {
        self.remembered(location)
            .map_or_else(|| Ok(self.open(location)?.index.clone()), |earlier| Ok(earlier.index.clone()))
    }

    fn is_embedded(&self, origin: &Origin) -> Result<bool> {
        let Origin::Embedded { catalog, package, bundle } = origin else { return Ok(false) };
        if self.catalog(catalog)?.listing(package, bundle).is_none_or(|listing| listing.embedded.is_none()) {
            return Ok(false);
        }
        self.open(catalog)?.holds_whole(package, bundle, |image| self.remote.registries.may_have(image))
    }

    fn bundle(&self, origin: &Origin, found: &mut Diagnostics) -> Option<Fetched> {
        let leased = match origin {
            Origin::Direct(location) => self.leased(location),
            Origin::Embedded { .. } => None,
        };
        let (fetched, reported) = match leased {
            Some(local) => {
                local.loaded.get_or_init(|| self.load(&Origin::Direct(Location::Path(local.path.clone())))).clone()
            }
            None => self.remote.bundles.get(origin.clone(), || self.load(origin)),
        };
        found.append(reported);
        fetched
    }
}
