//! Gets manifests and blobs: from the cache, else from each mirror and the source in turn.

use std::collections::HashSet;
use std::fs::File;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use oci_spec::distribution::Reference;

use super::cache::{Cache, digest_of, verified};
use super::failure::{Attempt, Failure, Nature};
use super::machine::{Endpoint, MACHINE, Wanted};
use super::repository::Repository;
use super::retry::{self, Server};
use super::transport::Transport;
use crate::config::Pulls;
use crate::diagnostic::{Diagnostic, Id, Place, Result};
use crate::k8s::image;
use crate::memo::Memo;

/// Draws only when stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub struct Registries {
    pub cache: Cache,
    pulls: Pulls,
    offline: bool,
    secure: Arc<Transport>,
    insecure: Arc<Transport>,
    /// By name, and by whether it is insecure.
    repositories: Memo<(String, bool), Arc<Repository>>,
    /// The repositories in which a tag was looked up. What a mirror for tags has answered, it also has the layers of.
    tagged: Mutex<HashSet<String>>,
}

/// What a tag stands for.
#[derive(Clone)]
pub struct Tagged {
    pub digest: String,
    /// Set if the answer may be out of date.
    pub warning: Option<Diagnostic>,
}

/// One place to ask for an image.
struct Route {
    endpoint: Endpoint,
    /// Whether this asks a mirror set for digests about a tag.
    is_last_resort: bool,
}

impl Registries {
    pub fn new(pulls: Pulls, cache: Cache, offline: bool) -> Self {
        let [secure, insecure] = [false, true]
            .map(|is_insecure| Arc::new(Transport::new(pulls.plain_http.clone(), pulls.ca_files.clone(), is_insecure)));
        Self { cache, pulls, offline, secure, insecure, repositories: Memo::default(), tagged: Mutex::default() }
    }

    fn tagged(&self) -> MutexGuard<'_, HashSet<String>> {
        self.tagged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if this run is offline and has never seen the image.
    pub fn may_have(&self, image: &str) -> bool {
        let digest = || image::digest(image).map(String::from).or_else(|| self.cache.tag(image));
        !self.offline || digest().is_some_and(|digest| self.cache.read(&digest).is_some())
    }

    /// The digest that a tag has now.
    pub fn digest(&self, image: &str) -> Result<Tagged> {
        if self.offline {
            return Ok(Tagged { digest: self.cache.tag(image).ok_or_else(|| not_cached(image))?, warning: None });
        }
        let tag = image[image::repository(image).len()..].strip_prefix(':').unwrap_or("latest");
        self.tagged().insert(image::repository(image).into());
        let (bytes, route) = self.pull(image, |repository| repository.manifest(tag))?;
        let digest = self.cache.store(&bytes)?;
        self.cache.store_tag(image, &digest)?;
        let warning = route.is_last_resort.then(|| {
            let message = format!(
                "the tag of {image} was looked up in {}, a mirror for digests only, where it may be stale",
                route.endpoint.image
            );
            Id::UnmirroredImage.at(
                Place::default(),
                message,
                "add an ImageTagMirrorSet or `spec.mirrors`, or name the image by digest",
            )
        });
        Ok(Tagged { digest, warning })
    }

    pub fn manifest(&self, image: &str, digest: &str) -> Result<Vec<u8>> {
        if let Some(bytes) = self.cache.read(digest) {
            return Ok(bytes);
        }
        let (bytes, _) = self.pull(&image::pinned(image, digest), |repository| {
            let bytes = repository.manifest(digest)?;
            if digest_of(&bytes) == digest { Ok(bytes) } else { Err(Failure::wrong_digest()) }
        })?;
        self.cache.store(&bytes)?;
        Ok(bytes)
    }

    pub fn blob(&self, image: &str, digest: &str, size: u64) -> Result<File> {
        if let Some(file) = self.cache.open(digest) {
            return Ok(file);
        }
        let download = |repository: &Repository| {
            let staged = self.cache.stage()?;
            repository.blob(digest, size, progress(image, size).wrap_write(staged.as_file()))?;
            let checked = staged.as_file().try_clone().and_then(|file| verified(file, digest));
            checked.map_err(|error| self.cache.failure(&error))?.ok_or_else(Failure::wrong_digest)?;
            Ok(self.cache.commit(staged, digest)?)
        };
        self.pull(image, download).map(|(file, _)| file)
    }

    /// Each name that the config gives an image is subject to the machine's own mirrors and blocks.
    fn routes(&self, image: &str) -> Result<Vec<Route>> {
        let machine = MACHINE.as_ref().map_err(Clone::clone)?;
        let by_tag = self.tagged().contains(image::repository(image));
        let wanted = Wanted { by_tag, by_digest: image::digest(image).is_some() };
        let mut seen = HashSet::new();
        let routes = self.pulls.routes(image).into_iter().flat_map(|route| {
            let endpoints = machine.endpoints(&route.image, wanted).into_iter();
            endpoints.map(move |endpoint| Route { endpoint, is_last_resort: route.is_last_resort })
        });
        Ok(routes.filter(|route| seen.insert((route.endpoint.image.clone(), route.endpoint.is_insecure))).collect())
    }

    /// The answer of the first route that has one.
    fn pull<T>(&self, image: &str, request: impl Fn(&Repository) -> Attempt<T>) -> Result<(T, Route)> {
        if self.offline {
            return Err(not_cached(image));
        }
        let mut lines = Vec::new();
        let mut last = None;
        for route in self.routes(image)? {
            match self.pull_from(&route.endpoint, &request) {
                Ok(value) => return Ok((value, route)),
                Err(Failure { mut diagnostic, .. }) => {
                    lines.push(format!("cannot pull {}: {}", route.endpoint.image, diagnostic.message));
                    if route.endpoint.image != image {
                        diagnostic.help =
                            format!("this is the mirror of {image}, so copy that there first, or {}", diagnostic.help);
                    }
                    last = Some(*diagnostic);
                }
            }
        }
        Err(last.map_or_else(
            || {
                Id::Registry.at(
                    Place::default(),
                    format!("{image} may be pulled only from a mirror, and has none"),
                    "list a mirror",
                )
            },
            |last| Diagnostic { message: lines.join("\n"), ..last },
        ))
    }

    fn pull_from<T>(&self, endpoint: &Endpoint, request: &impl Fn(&Repository) -> Attempt<T>) -> Attempt<T> {
        let Endpoint { image, is_insecure, blocked_at } = endpoint;
        if let Some(place) = blocked_at {
            let help = "give it a mirror that has the image, or lift the block there";
            return Err(Failure::new(Nature::Lasting, format!("it is blocked in {place}"), help));
        }
        let reference: Reference = image.parse().map_err(|error| {
            Id::InvalidImage.at(
                Place::default(),
                format!("it is not an image's name: {error}"),
                "write REGISTRY/REPOSITORY:TAG",
            )
        })?;
        let host = reference.registry().to_owned();
        let transport = if *is_insecure { &self.insecure } else { &self.secure };
        let server = Server { security: transport.security(&host), host };
        let name = image::repository(image);
        let open = || Arc::new(Repository::new(reference, transport.clone()));
        let repository = self.repositories.get((name.into(), *is_insecure), open);
        retry::persistently(&server, name, || request(&repository), || repository.is_server_up())
    }
}

fn not_cached(image: &str) -> Diagnostic {
    let message = format!("{image} is not in the cache, or is damaged there, and --offline forbids pulling it");
    Id::Offline.at(Place::default(), message, "run once without --offline")
}

fn progress(image: &str, size: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24} {bytes:>10}/{total_bytes:10} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    BARS.add(ProgressBar::new(size))
        .with_style(style)
        .with_message(image::repository(image).to_owned())
        .with_finish(ProgressFinish::AndClear)
}
