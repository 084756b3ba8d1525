//! Unpacks tars and image layers into a map of paths. Nothing is written under a name that an archive chose.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};

use tar::EntryType;

use crate::diagnostic::{Diagnostic, Id, Place, Result};

const MAX_UNPACKED_BYTES: u64 = 4 << 30;
const GZIP: &[u8] = &[0x1F, 0x8B];
const ZSTD: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];

pub fn looks_like_one(head: &[u8]) -> bool {
    head.starts_with(GZIP) || head.starts_with(ZSTD) || head.get(257..262) == Some(b"ustar")
}

enum Item<T> {
    File(T),
    /// The target's path, or `None` if it is outside.
    Link(Option<String>),
}

/// The files of an archive, or of an image's layers so far, each as whatever `T` the caller keeps of it.
pub struct Unpacked<'a, T> {
    name: &'a str,
    /// In an image, `/` is the image's own top and whiteouts delete.
    is_image: bool,
    items: BTreeMap<String, Item<T>>,
    bytes: u64,
}

/// `path` from the top, with `.` and `..` resolved, or `None` if it climbs out.
fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { _ = parts.pop()? } else { parts.push(part) }
    }
    Some(parts.join("/"))
}

impl<'a, T: Clone> Unpacked<'a, T> {
    pub fn new(name: &'a str, is_image: bool) -> Self {
        Self { name, is_image, items: BTreeMap::new(), bytes: 0 }
    }

    /// Lays one tar, plain, gzip or zstd, over what is there. `keep` is called for each file that is `wanted`.
    pub fn add(
        &mut self,
        tar: impl Read,
        wanted: &dyn Fn(&str) -> bool,
        keep: &mut dyn FnMut(&str, u64, &mut dyn Read) -> Result<T>,
    ) -> Result<()> {
        let name = self.name;
        let damaged = |error: io::Error| {
            Id::InvalidArchive.at(
                Place::file(name),
                format!("{name} is damaged, or is not a tar: {error}"),
                "pack or fetch it again",
            )
        };
        let mut archive = tar::Archive::new(decompressed(tar).map_err(damaged)?.take(MAX_UNPACKED_BYTES + (1 << 30)));
        let mut layer = BTreeMap::new();
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let written = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let path = self.inside("", &written).ok_or_else(|| self.leads_out("entry", &written))?;
            self.count(entry.size())?;
            let (folder, file) = path.rsplit_once('/').unwrap_or(("", &path));
            if let Some(hidden) = file.strip_prefix(".wh.").filter(|_| self.is_image) {
                // A whiteout hides what lower layers have, and never what this one adds.
                self.remove(&if hidden == ".wh..opq" { folder.into() } else { format!("{folder}/{hidden}") });
                continue;
            }
            let target = String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            let item = match entry.header().entry_type() {
                EntryType::Symlink => Item::Link(self.inside(folder, &target)),
                EntryType::Link => Item::Link(self.inside("", &target)),
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse if wanted(&path) => {
                    Item::File(keep(&path, entry.size(), &mut entry)?)
                }
                _ => continue,
            };
            if !self.is_image && matches!(item, Item::Link(None)) {
                return Err(self.leads_out("link", &path));
            }
            if wanted(&path) {
                layer.insert(path, item);
            }
        }
        // A compressed stream's checksum comes after the end of the tar.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        self.items.append(&mut layer);
        Ok(())
    }

    fn inside(&self, folder: &str, path: &str) -> Option<String> {
        if path.starts_with('/') {
            normalize(path).filter(|_| self.is_image)
        } else {
            normalize(&format!("{folder}/{path}"))
        }
    }

    fn count(&mut self, size: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes <= MAX_UNPACKED_BYTES {
            return Ok(());
        }
        let message = format!("{} unpacks to more than the limit of {} GiB", self.name, MAX_UNPACKED_BYTES >> 30);
        Err(Id::LimitExceeded.at(Place::file(self.name), message, "check that it is the right archive or image"))
    }

    fn remove(&mut self, path: &str) {
        let path = path.trim_start_matches('/');
        self.items.retain(|other, _| {
            !(path.is_empty() || other.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        });
    }

    fn leads_out(&self, what: &str, path: &str) -> Diagnostic {
        let message = format!("the {what} {path} leads out of {}", self.name);
        Id::UnsafePath.at(
            Place::file(self.name),
            message,
            "pack it again from inside its folder, with files in place of such links",
        )
    }

    /// Every file, with each link replaced by its target.
    pub fn finish(self) -> Result<BTreeMap<String, T>> {
        let follow = |(path, first): (&String, &Item<T>)| {
            let hops = std::iter::successors(Some(first), |item| {
                if let Item::Link(Some(target)) = item { self.items.get(target) } else { None }
            });
            let file = hops.take(40).find_map(|item| if let Item::File(kept) = item { Some(kept) } else { None });
            file.map(|kept| (path.clone(), kept.clone())).ok_or_else(|| self.leads_out("link", path))
        };
        self.items.iter().map(follow).collect()
    }
}

fn decompressed<'a>(reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    let head = reader.fill_buf()?;
    Ok(if head.starts_with(GZIP) {
        Box::new(flate2::bufread::MultiGzDecoder::new(reader))
    } else if head.starts_with(ZSTD) {
        Box::new(zstd::Decoder::with_buffer(reader)?)
    } else {
        Box::new(reader)
    })
}
