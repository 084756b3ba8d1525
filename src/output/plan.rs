//! Compares the tree with the directory. `--check` prints the result, and a render applies it.

use std::collections::BTreeMap;
use std::fs::{File, read_dir};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::{FileType, WalkDir};

use super::{Files, TEMPORARY, failure, mark};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Pos, Result, counted};
use crate::layout::{self, KUSTOMIZATION};
use crate::parallel;

pub enum Change {
    Create,
    /// With the bytes that are there now.
    Replace(Vec<u8>),
    Delete(Vec<u8>),
}

impl Change {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Replace(_) => "update",
            Self::Delete(_) => "delete",
        }
    }

    pub fn old_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Create => None,
            Self::Replace(bytes) | Self::Delete(bytes) => Some(bytes),
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub changes: BTreeMap<String, Change>,
    /// Temporary files and folders of a run that was killed.
    pub(super) leftovers: Vec<String>,
    pub(super) folders: HashSet<String>,
    /// What we did not write, and leave alone.
    pub foreign: Vec<String>,
}

enum Found {
    Folder,
    Current,
    Ours { set: String, bytes: Vec<u8> },
    Theirs,
}

impl Plan {
    pub fn new<F: Files>(files: &F, root: &Path, adopt: bool, found: &mut Diagnostics) -> Result<Self> {
        let mut plan = Self::default();
        let entries = list(root)?;
        let states = parallel::map(&entries, |(path, kind)| {
            inspect(files, root, path, *kind).map_err(|error| failure("read", &root.join(path), &error))
        });
        let mut present = HashSet::default();
        let mut other_sets = BTreeMap::new();
        for ((path, _), state) in entries.iter().zip(states) {
            present.insert(path);
            match state? {
                Found::Current => {}
                Found::Folder | Found::Theirs if file_name(path).starts_with(TEMPORARY) => {
                    plan.leftovers.push(path.clone());
                }
                Found::Folder if !files.has(path) => _ = plan.folders.insert(path.clone()),
                Found::Ours { .. } if is_nested_render(path) => {
                    let inner = root.join(path.rsplitn(3, '/').last().unwrap_or_default());
                    let message = format!("{} is another render, inside the output directory", inner.display());
                    found.add(
                        Id::OutputOverlap,
                        Place::file(inner.display()),
                        message,
                        "give each an output of its own",
                    );
                }
                Found::Ours { set, bytes } => {
                    if set != files.author() && !adopt {
                        other_sets.entry(set).or_insert(path);
                    }
                    plan.changes.insert(
                        path.clone(),
                        if files.has(path) { Change::Replace(bytes) } else { Change::Delete(bytes) },
                    );
                }
                Found::Theirs | Found::Folder => {
                    files.report_foreign(root, path, found);
                    plan.foreign.push(path.clone());
                }
            }
        }
        plan.changes
            .extend(files.paths().filter(|path| !present.contains(path)).map(|path| (path.clone(), Change::Create)));
        for (set, path) in &other_sets {
            let message =
                format!("{} was written by the {} {set}, and this is {}", root.display(), F::AUTHOR, files.author());
            let place = Place::file(root.join(path).display()).at(Pos::new(1, 1));
            found.add(
                Id::OtherSet,
                place,
                message,
                "give each an output of its own, or pass --adopt to take this one over",
            );
        }
        Ok(plan)
    }

    /// What is done to each file that changes, and where that is.
    pub fn stale(&self, root: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
        self.changes.iter().map(move |(path, change)| (change.verb(), root.join(path)))
    }

    pub fn summary(&self) -> String {
        let deleted = self.changes.values().filter(|change| matches!(change, Change::Delete(_))).count();
        format!("{} written, {deleted} deleted", counted(self.changes.len() - deleted, "file"))
    }

    pub fn replaces_or_deletes(&self) -> bool {
        self.changes.values().any(|change| !matches!(change, Change::Create))
    }
}

fn is_nested_render(path: &str) -> bool {
    file_name(path) == KUSTOMIZATION && !layout::is_kustomization(path)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Everything below `root`, in order. Links are listed, never followed.
fn list(root: &Path) -> Result<Vec<(String, FileType)>> {
    if !root.exists() || read_dir(root).map_err(|error| failure("use the directory", root, &error))?.next().is_none() {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| failure("read", root, &error.into()))?;
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        entries.push((path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), entry.file_type()));
    }
    // A temporary folder goes whole.
    entries.retain(|(path, _)| !(path.starts_with(TEMPORARY) && path.contains('/')));
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

fn inspect<F: Files>(files: &F, root: &Path, path: &str, kind: FileType) -> io::Result<Found> {
    if kind.is_dir() {
        return Ok(Found::Folder);
    }
    if !kind.is_file() || !F::may_have_written(path) {
        return Ok(Found::Theirs);
    }
    let wanted = files.text(path);
    let expected = wanted.as_ref().map_or(0, String::len) as u64 + mark::HEAD_BYTES;
    let mut file = File::open(root.join(path))?;
    let mut bytes = Vec::with_capacity(usize::try_from(expected).unwrap_or(0));
    let read = file.by_ref().take(expected).read_to_end(&mut bytes)?;
    let Some(set) = F::author_of(path, &bytes).map(String::from) else { return Ok(Found::Theirs) };
    if read as u64 == expected {
        file.read_to_end(&mut bytes)?;
    }
    Ok(if wanted.is_some_and(|text| mark::same_text(&bytes, &text)) {
        Found::Current
    } else {
        Found::Ours { set, bytes }
    })
}

pub(super) fn in_the_way(root: &Path, path: &str) -> Diagnostic {
    let message = format!("{path} is in the way: olmrender did not write it");
    Id::FileInTheWay.at(Place::file(root.join(path).display()), message, "move it out of the output directory")
}
