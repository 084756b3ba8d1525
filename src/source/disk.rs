//! Reads files within the size limit, and turns I/O errors into diagnostics.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Result, Severity};
use crate::k8s::{self, Object};
use crate::layout::KUSTOMIZATION;
use crate::output::mark;
use crate::yaml;
use crate::yaml::{MAX_FILE_BYTES, too_large};

/// It has no place, so that the caller can point at the setting that named the path.
pub fn failure(doing: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::NotFound => "check the path; in a config, it starts at the config's folder",
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space and run again",
        _ => "check the path and its permissions",
    };
    Id::Io.at(Place::default(), format!("cannot {doing} {}: {error}", path.display()), help)
}

/// A bundle or catalog that cannot be opened may be an image's name that lacks its scheme.
pub fn missing_source(path: &Path, error: &io::Error) -> Diagnostic {
    let mut failure = failure("read", path, error);
    let is_host = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.contains(['.', ':']) || name == "localhost"
    };
    let first_missing = path.ancestors().take_while(|part| !part.as_os_str().is_empty() && !part.exists()).last();
    if let Some(host) = first_missing.filter(|host| *host != path && is_host(host)) {
        let reference = relative(path, host.parent().unwrap_or(host));
        failure.help = format!("if this is an image, write `oci://{reference}`; otherwise {}", failure.help);
    }
    failure
}

pub fn walk_failure(error: walkdir::Error) -> Diagnostic {
    let path = error.path().unwrap_or(Path::new("")).to_owned();
    failure("read", &path, &error.into_io_error().unwrap_or_else(|| io::Error::other("a link leads in a circle")))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (size, file) = opened.map_err(|error| failure("read", path, &error))?;
    read_limited(file, size, path)
}

/// `size` is what the reader claims to hold. A pipe claims nothing, so the limit also applies as it is read.
pub fn read_limited(reader: impl Read, size: u64, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= MAX_FILE_BYTES {
        bytes.reserve_exact(usize::try_from(size).unwrap_or(0));
        reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| failure("read", name, &error))?;
    }
    if size.max(bytes.len() as u64) > MAX_FILE_BYTES { Err(too_large(Place::file(name.display()))) } else { Ok(bytes) }
}

/// The one spelling of a path, which need not exist yet.
pub fn canonical(path: &Path) -> PathBuf {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => canonical(parent).join(name),
        (Some(parent), Some(Component::ParentDir)) => canonical(parent).parent().unwrap_or(parent).into(),
        _ => path.into(),
    })
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    one == other || canonical(one) == canonical(other)
}

/// A path below `root` with `/` between its folders, on any system.
pub fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Fails if `link` leads out of `root`.
pub fn confine(link: &Path, root: &Path) -> Result<()> {
    let target = link.canonicalize().map_err(|error| failure("follow the link", link, &error))?;
    if target.starts_with(canonical(root)) {
        return Ok(());
    }
    let message = format!("the link {} leads out of {}", link.display(), root.display());
    Err(Id::UnsafePath.at(Place::file(link.display()), message, "replace the link with a copy of the file"))
}

/// Whether olmrender wrote this file.
pub fn is_marked(file: &Path) -> bool {
    let mut head = Vec::new();
    File::open(file).and_then(|file| file.take(mark::HEAD_BYTES).read_to_end(&mut head)).is_ok()
        && mark::owner(&head).is_some()
}

/// Whether this is a rendered directory, or a folder of one.
pub fn is_output(folder: &Path) -> bool {
    is_marked(&folder.join(KUSTOMIZATION))
}

/// The objects in a file's bytes.
pub fn objects(bytes: &[u8], file: &Place, found: &mut Diagnostics) -> Vec<Object> {
    let documents = yaml::load(bytes, file, found);
    k8s::flatten(&found.take(documents).unwrap_or_default(), file)
}

/// The objects in a file that the user keeps, or `None` if it has a fault. Of a key that is there twice, half of what
/// they wrote would be lost.
pub fn own_objects(bytes: &[u8], file: &Place, found: &mut Diagnostics) -> Option<Vec<Object>> {
    found.strictly(|found| {
        let objects = objects(bytes, file, found);
        found
            .iter_mut()
            .filter(|fault| fault.id == Id::DuplicateKey)
            .for_each(|fault| fault.severity = Severity::Error);
        Some(objects)
    })
}
