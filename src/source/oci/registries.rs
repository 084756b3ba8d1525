//! Gets manifests and blobs: from the cache, else from each mirror and the source in turn.

use std::fs::File;
use std::sync::{Arc, LazyLock};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use oci_spec::distribution::Reference;

use super::cache::{Cache, digest_of, verified};
use super::failure::{Attempt, Failure};
use super::repository::Repository;
use super::retry::{self, Server};
use super::transport::Transport;
use crate::config::{Pulls, Route};
use crate::diagnostic::{Diagnostic, Id, Place, Result};
use crate::k8s::image;
use crate::memo::Memo;

/// Draws only when stderr is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub struct Registries {
    pub cache: Cache,
    pulls: Pulls,
    offline: bool,
    transport: Transport,
    repositories: Memo<String, Arc<Repository>>,
}

/// What a tag stands for.
#[derive(Clone)]
pub struct Tagged {
    pub digest: String,
    /// Set if the answer may be out of date.
    pub warning: Option<Diagnostic>,
}

impl Registries {
    pub fn new(pulls: Pulls, cache: Cache, offline: bool) -> Self {
        let transport = Transport::new(pulls.plain_http.clone(), pulls.ca_files.clone());
        Self { cache, pulls, offline, transport, repositories: Memo::default() }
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
        let (bytes, route) = self.pull(image, |repository| repository.manifest(&self.transport, tag))?;
        let digest = self.cache.store(&bytes)?;
        self.cache.store_tag(image, &digest)?;
        let warning = route.is_last_resort.then(|| {
            let message = format!(
                "the tag of {image} was looked up in {}, a mirror for digests only, where it may be stale",
                route.image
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
            let bytes = repository.manifest(&self.transport, digest)?;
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
            repository.blob(&self.transport, digest, size, progress(image, size).wrap_write(staged.as_file()))?;
            let checked = staged.as_file().try_clone().and_then(|file| verified(file, digest));
            checked.map_err(|error| self.cache.failure(&error))?.ok_or_else(Failure::wrong_digest)?;
            Ok(self.cache.commit(staged, digest)?)
        };
        self.pull(image, download).map(|(file, _)| file)
    }

    /// The answer of the first route that has one.
    fn pull<T>(&self, image: &str, request: impl Fn(&Repository) -> Attempt<T>) -> Result<(T, Route)> {
        if self.offline {
            return Err(not_cached(image));
        }
        let mut lines = Vec::new();
        let mut last = None;
        for route in self.pulls.routes(image) {
            match self.pull_from(&route.image, &request) {
                Ok(value) => return Ok((value, route)),
                Err(Failure { mut diagnostic, .. }) => {
                    lines.push(format!("cannot pull {}: {}", route.image, diagnostic.message));
                    if route.image != image {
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

    fn pull_from<T>(&self, image: &str, request: &impl Fn(&Repository) -> Attempt<T>) -> Attempt<T> {
        let reference: Reference = image.parse().map_err(|error| {
            Id::InvalidImage.at(
                Place::default(),
                format!("it is not an image's name: {error}"),
                "write REGISTRY/REPOSITORY:TAG",
            )
        })?;
        let host = reference.registry().to_owned();
        let server = Server { security: self.transport.security(&host), host };
        let name = image::repository(image);
        let repository = self.repositories.get(name.into(), || Arc::new(Repository::new(reference)));
        retry::persistently(&server, name, || request(&repository), || repository.is_server_up(&self.transport))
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
