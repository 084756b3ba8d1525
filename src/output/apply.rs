//! Carries out a plan so that no moment leaves a half-written manifest.
//!
//! Every file is first written under a temporary name, so a full disk changes nothing. Then come the renames, and
//! last the deletions. Whatever a killed run leaves, the next plan repairs.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::plan::file_name;
use super::{Change, Files, Plan, TEMPORARY, failure};
use crate::diagnostic::Result;
use crate::layout::KUSTOMIZATION;
use crate::parallel;

/// `before_renames` runs once every file is staged. If it fails, nothing changes.
pub fn apply(plan: &Plan, files: &impl Files, root: &Path, before_renames: impl FnOnce() -> Result<()>) -> Result<()> {
    for path in &plan.leftovers {
        let path = root.join(path);
        fs::remove_dir_all(&path).or_else(|_| remove(&path))?;
    }
    let (deleted, mut written): (Vec<_>, Vec<_>) =
        plan.changes.iter().partition(|(_, change)| matches!(change, Change::Delete(_)));
    // Staging shows that a folder can be written. One that only loses files has to be tried.
    for folder in deleted.iter().filter_map(|(path, _)| Path::new(path).parent()).collect::<BTreeSet<_>>() {
        let folder = root.join(folder);
        let probe = folder.join(TEMPORARY);
        fs::write(&probe, "")
            .and_then(|()| fs::remove_file(&probe))
            .map_err(|error| failure("write to", &folder, &error))?;
    }
    // A Kustomization goes after the files that it lists, and the top one last.
    written.sort_by_key(|(path, _)| (path.ends_with(KUSTOMIZATION), !path.contains('/')));
    let Staging { files: staged, renames } = Staging::new(plan, written.iter().map(|(path, _)| path.as_str()));
    let new_folders: Vec<PathBuf> = folders(staged.iter().map(|(temporary, _)| temporary))
        .difference(&plan.folders.iter().map(String::as_str).collect())
        .map(|folder| root.join(folder))
        .collect();

    let write_all = || {
        new_folders
            .iter()
            .try_for_each(|folder| fs::create_dir(folder).map_err(|error| failure("create", folder, &error)))?;
        let write = |(temporary, path): &(String, &str)| {
            let written = fs::write(root.join(temporary), files.text(path).unwrap_or_default());
            written.map_err(|error| failure("write", &root.join(path), &error))
        };
        parallel::map(&staged, write).into_iter().collect::<Result<()>>()?;
        before_renames()?;
        renames.iter().try_for_each(|(temporary, path)| {
            let target = root.join(path);
            fs::rename(root.join(temporary), &target).map_err(|error| failure("replace", &target, &error))
        })
    };
    if let Err(error) = write_all() {
        for (temporary, _) in &staged {
            _ = fs::remove_file(root.join(temporary));
        }
        remove_if_empty(new_folders.into_iter().rev());
        return Err(error);
    }
    for (path, _) in &deleted {
        remove(&root.join(path))?;
    }
    remove_if_empty(
        folders(deleted.iter().map(|(path, _)| *path).chain(&plan.leftovers))
            .iter()
            .rev()
            .map(|folder| root.join(folder)),
    );
    Ok(())
}

/// Each list has pairs of a temporary path and the path that it stands for.
#[derive(Default)]
struct Staging<'a> {
    files: Vec<(String, &'a str)>,
    renames: Vec<(String, &'a str)>,
}

impl<'a> Staging<'a> {
    /// In an empty directory each folder is renamed whole, which saves a tenth of a first render.
    fn new(plan: &Plan, paths: impl Iterator<Item = &'a str>) -> Self {
        let is_empty = plan.folders.is_empty() && plan.foreign.is_empty();
        let mut staging = Self::default();
        let mut temporaries: HashMap<&str, String> = HashMap::new();
        for path in paths {
            let renamed = path.split_once('/').filter(|_| is_empty).map_or(path, |(folder, _)| folder);
            let temporary = temporaries.entry(renamed).or_insert_with(|| {
                let beside = &renamed[..renamed.len() - file_name(renamed).len()];
                let temporary = format!("{beside}{TEMPORARY}-{}", staging.renames.len());
                staging.renames.push((temporary.clone(), renamed));
                temporary
            });
            staging.files.push((format!("{temporary}{}", &path[renamed.len()..]), path));
        }
        staging
    }
}

/// Every folder that these paths are in, outer ones first.
fn folders<'a>(paths: impl Iterator<Item = &'a String>) -> BTreeSet<&'a str> {
    paths.flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at])).collect()
}

fn remove(file: &Path) -> Result<()> {
    fs::remove_file(file).map_err(|error| failure("delete", file, &error))
}

/// Removing a folder fails while anything is in it, which is just what a user's own file needs.
fn remove_if_empty(folders: impl IntoIterator<Item = PathBuf>) {
    for folder in folders {
        _ = fs::remove_dir(folder);
    }
}

/// Replaces one file outside the directory, such as the lock, by rename. With no text, removes it.
///
/// A link is written through, so that whatever else points to its target sees the change.
pub fn replace_file(path: &Path, text: Option<&str>) -> Result<()> {
    let target =
        path.read_link().map(|link| path.canonicalize().unwrap_or_else(|_| path.with_file_name("").join(link)));
    let path = target.as_deref().unwrap_or(path);
    let Some(text) = text else { return remove(path) };
    let temporary =
        path.with_file_name(format!("{TEMPORARY}-of-{}-{:?}", std::process::id(), std::thread::current().id()));
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(&temporary, text)).and_then(|()| fs::rename(&temporary, path)).map_err(|error| {
        _ = fs::remove_file(&temporary);
        failure("write", path, &error)
    })
}
