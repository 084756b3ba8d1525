//! Compares the tree with the directory. `--check` prints the result, and a render applies it.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use walkdir::{FileType, WalkDir};

use super::{TEMPORARY, Tree, failure, mark};
use crate::bundle::is_manifest;
use crate::diagnostic::{Diagnostics, Id, Place, Pos, Result};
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
    /// Temporary files of a run that was killed.
    pub(super) leftovers: Vec<String>,
    pub(super) folders: HashSet<String>,
}

enum Found {
    Folder,
    Current,
    Ours { set: String, bytes: Vec<u8> },
    Theirs,
}

impl Plan {
    pub fn new(tree: &Tree, root: &Path, adopt: bool, found: &mut Diagnostics) -> Result<Self> {
        let mut plan = Self::default();
        let entries = list(root)?;
        let states = parallel::map(&entries, |(path, kind)| {
            inspect(tree, root, path, *kind).map_err(|error| failure("read", &root.join(path), &error))
        });
        let mut present = HashSet::new();
        let mut other_sets = BTreeMap::new();
        for ((path, _), state) in entries.iter().zip(states) {
            present.insert(path);
            match state? {
                Found::Current => {}
                Found::Folder if !tree.files.contains_key(path) => _ = plan.folders.insert(path.clone()),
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
                    if set != tree.set && !adopt {
                        other_sets.entry(set).or_insert(path);
                    }
                    plan.changes.insert(
                        path.clone(),
                        if tree.files.contains_key(path) { Change::Replace(bytes) } else { Change::Delete(bytes) },
                    );
                }
                Found::Theirs if file_name(path).starts_with(TEMPORARY) => plan.leftovers.push(path.clone()),
                Found::Theirs | Found::Folder => report_foreign(tree, root, path, found),
            }
        }
        plan.changes.extend(
            tree.files.keys().filter(|path| !present.contains(path)).map(|path| (path.clone(), Change::Create)),
        );
        for (set, path) in &other_sets {
            let message = format!("{} was written by the OperatorSet {set}, and this is {}", root.display(), tree.set);
            let place = Place::file(root.join(path).display()).at(Pos::new(1, 1));
            found.add(
                Id::OtherSet,
                place,
                message,
                "give each set an output of its own, or pass --adopt to take this one over",
            );
        }
        Ok(plan)
    }

    pub fn replaces_or_deletes(&self) -> bool {
        self.changes.values().any(|change| !matches!(change, Change::Create))
    }
}

fn is_nested_render(path: &str) -> bool {
    file_name(path) == KUSTOMIZATION && !layout::is_kustomization(path)
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn has_folder(tree: &Tree, name: &str) -> bool {
    tree.files.contains_key(&format!("{name}/{KUSTOMIZATION}"))
}

/// Everything below `root`, in order. Links are listed, never followed.
fn list(root: &Path) -> Result<Vec<(String, FileType)>> {
    if !root.exists() {
        return Ok(Vec::new());
    }
    std::fs::read_dir(root).map_err(|error| failure("use the directory", root, &error))?;
    let mut entries = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(|error| failure("read", root, &error.into()))?;
        let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
        entries.push((path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), entry.file_type()));
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

fn inspect(tree: &Tree, root: &Path, path: &str, kind: FileType) -> io::Result<Found> {
    if kind.is_dir() {
        return Ok(Found::Folder);
    }
    // A copy such as `x.yaml.bak` still has the mark, but is the user's.
    let has_our_name =
        Path::new(path).extension().is_some_and(|extension| extension == "yaml") || file_name(path) == KUSTOMIZATION;
    if !kind.is_file() || !has_our_name {
        return Ok(Found::Theirs);
    }
    let wanted = tree.files.get(path).map(|content| tree.parts(content));
    let expected = wanted.as_ref().map_or(0, |(head, tail)| head.len() + tail.len()) as u64 + mark::HEAD_BYTES;
    let mut file = File::open(root.join(path))?;
    let mut bytes = Vec::with_capacity(usize::try_from(expected).unwrap_or(0));
    let read = file.by_ref().take(expected).read_to_end(&mut bytes)?;
    let Some(set) = mark::owner(&bytes).map(String::from) else { return Ok(Found::Theirs) };
    if read as u64 == expected {
        file.read_to_end(&mut bytes)?;
    }
    Ok(if wanted.is_some_and(|(head, tail)| mark::same_text(&bytes, &head, tail)) {
        Found::Current
    } else {
        Found::Ours { set, bytes }
    })
}

/// Says what a file that is not ours means for the render.
fn report_foreign(tree: &Tree, root: &Path, path: &str, found: &mut Diagnostics) {
    let place = Place::file(root.join(path).display());
    let folder = path.rsplit_once('/').map(|(folder, _)| folder);
    // macOS and Windows would take a name that differs only by case for ours.
    let folded = path.to_ascii_lowercase().replace("kustomization", KUSTOMIZATION);
    if tree.files.contains_key(path) || tree.files.contains_key(&folded) || has_folder(tree, path) {
        found.add(
            Id::FileInTheWay,
            place,
            format!("{path} is in the way: olmrender did not write it"),
            "move it out of the output directory",
        );
    } else if mark::is_kustomization(Path::new(path)) && folder.is_none_or(|folder| has_folder(tree, folder)) {
        let message = format!("{path} would be a rival to the Kustomization that olmrender writes beside it");
        found.add(
            Id::FileInTheWay,
            place,
            message,
            "move it to a folder above, and list the output directory in its `resources`",
        );
    } else if is_manifest(path) && !path.split('/').any(|part| part.starts_with('.')) {
        let message = format!("the Kustomization does not list {path}, so only some tools will apply it");
        found.add(
            Id::UnlistedManifest,
            place,
            message,
            "move it out of the output directory, and name it in `spec.resources`",
        );
    }
}
