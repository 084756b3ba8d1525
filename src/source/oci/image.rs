//! An image's manifest, labels and layers, whether a registry or an OCI layout holds them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};

use oci_spec::image::{ANNOTATION_REF_NAME, Arch, Descriptor, Os};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Registries;
use super::cache::{blob_path, verified};
use crate::diagnostic::{Diagnostic, Id, Place, Result, listed};
use crate::k8s::image;
use crate::parallel::{self, Work};
use crate::source::archive::{self, Keep, Wanted};
use crate::source::disk;
use crate::yaml::Node;

const MAX_INDEX_DEPTH: usize = 4;

pub struct Image<'a> {
    pub name: String,
    home: Home<'a>,
    manifest: Manifest,
}

/// An index or an image's manifest. Only its content says which, since `mediaType` is optional in both.
#[derive(Default, Deserialize)]
struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

enum Home<'a> {
    Registry(&'a Registries),
    Layout(PathBuf),
}

/// The tag of an entry in a layout's index. Some tools write a whole reference there.
fn tag_of(entry: &Descriptor) -> &str {
    let name = entry.annotations().as_ref().and_then(|annotations| annotations.get(ANNOTATION_REF_NAME));
    name.and_then(|name| name.rsplit(':').next()).unwrap_or_default()
}

/// The lowest is the best. The choice does not depend on this machine, so that output does not either.
fn rank(entry: &Descriptor) -> u8 {
    match entry.platform().as_ref().map(|platform| (platform.os(), platform.architecture())) {
        Some((Os::Linux, Arch::Amd64)) => 0,
        Some((Os::Linux, _)) | None => 1,
        // An attestation, and no image.
        Some((Os::Other(name), _)) if name == "unknown" => 3,
        Some(_) => 2,
    }
}

impl<'a> Image<'a> {
    pub fn is_layout(path: &Path) -> bool {
        path.join("oci-layout").is_file()
    }

    /// `reference` has a digest.
    pub fn in_registry(registries: &'a Registries, reference: &str) -> Result<Self> {
        let mut image =
            Self { name: reference.into(), home: Home::Registry(registries), manifest: Manifest::default() };
        image.manifest = image.json(&registries.manifest(reference, image::digest(reference).unwrap_or_default())?)?;
        image.descend()
    }

    /// `path` may end in `:TAG`, to choose among the images of a layout.
    pub fn in_layout(path: &Path) -> Result<Self> {
        let text = path.to_string_lossy();
        let (root, tag) = text
            .rsplit_once(':')
            .filter(|_| !path.exists())
            .map_or((path, None), |(root, tag)| (Path::new(root), Some(tag)));
        let mut image = Self { name: text.to_string(), home: Home::Layout(root.into()), manifest: Manifest::default() };
        image.manifest = image.json(&disk::read(&root.join("index.json"))?)?;
        let entries = image.manifest.manifests.get_or_insert_default();
        let tags = listed(entries.iter().map(tag_of).filter(|tag| !tag.is_empty()));
        entries.retain(|entry| tag.is_none_or(|tag| tag_of(entry) == tag));
        if entries.is_empty() || entries.iter().any(|entry| tag_of(entry) != tag_of(&entries[0])) {
            return Err(
                image.invalid("does not name one image", &format!("write oci-layout:PATH:TAG; its tags are: {tags}"))
            );
        }
        image.descend()
    }

    /// Follows indexes down to one image.
    fn descend(mut self) -> Result<Self> {
        for _ in 0..MAX_INDEX_DEPTH {
            let Some(entry) = self.manifest.manifests.iter().flatten().min_by_key(|entry| rank(entry)) else { break };
            let bytes = match &self.home {
                Home::Registry(registries) => registries.manifest(&self.name, self.digest(entry)?)?,
                Home::Layout(_) => self.small_blob(entry)?,
            };
            self.manifest = self.json(&bytes)?;
        }
        if self.manifest.layers.is_some() {
            Ok(self)
        } else {
            Err(self.invalid("has no OCI or Docker schema 2 manifest", "push it again with a current tool"))
        }
    }

    pub fn labels(&self) -> Result<Node> {
        let descriptor = self.manifest.config.as_ref().ok_or_else(|| self.invalid("has no config", "push it again"))?;
        let config: Node = self.json(&self.small_blob(descriptor)?)?;
        Ok(config["config"]["Labels"].clone())
    }

    /// The files below these folders, after all layers and their whiteouts.
    pub fn unpack<T: Clone>(&self, folders: &[&str], keep: Keep<T>) -> Result<BTreeMap<String, T>> {
        let descriptors = self.manifest.layers.as_deref().unwrap_or_default();
        let layers = parallel::map_of(Work::Pulling, descriptors, |layer| self.blob(layer));
        let layers: Vec<File> = layers.into_iter().collect::<Result<_>>()?;
        let open = |position: usize| {
            let mut layer = &layers[position];
            layer.rewind().map(|()| layer).map_err(|error| disk::failure("read", Path::new(&self.name), &error))
        };
        archive::unpack(&self.name, layers.len(), open, &Wanted::OfImage(folders), keep)
    }

    fn digest<'n>(&self, descriptor: &'n Descriptor) -> Result<&'n str> {
        let digest = descriptor.digest().as_ref();
        blob_path(Path::new(""), digest)
            .map(|_| digest)
            .ok_or_else(|| self.invalid(&format!("names `{digest}`, which is not a SHA-256 digest"), "push it again"))
    }

    fn blob(&self, descriptor: &Descriptor) -> Result<File> {
        let digest = self.digest(descriptor)?;
        let root = match &self.home {
            Home::Registry(registries) => {
                return registries.blob(&self.name, digest, descriptor.size());
            }
            Home::Layout(root) => root,
        };
        let path = blob_path(root, digest).unwrap_or_default();
        let file = File::open(&path)
            .and_then(|file| verified(file, digest))
            .map_err(|error| disk::failure("read", &path, &error))?;
        file.ok_or_else(|| {
            Id::DigestMismatch.at(
                Place::file(path.display()),
                "this blob does not match its digest",
                "copy the image again",
            )
        })
    }

    fn small_blob(&self, descriptor: &Descriptor) -> Result<Vec<u8>> {
        disk::read_limited(self.blob(descriptor)?, 0, Path::new(&self.name))
    }

    fn json<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let fault = |error: serde_json::Error| {
            if error.is_data() {
                self.invalid(&format!("has a manifest that is not valid: {error}"), "push it again with a current tool")
            } else {
                self.invalid("has a manifest or config that is not JSON", "check the image's name")
            }
        };
        serde_json::from_slice(bytes).map_err(fault)
    }

    fn invalid(&self, what: &str, help: &str) -> Diagnostic {
        Id::InvalidImage.at(Place::default(), format!("{} {what}", self.name), help)
    }
}
