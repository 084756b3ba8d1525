//! Reads a rendered directory back, from disk or from a git revision.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::WalkDir;

use super::{disk, input};
use crate::bundle::is_manifest;
use crate::config::folder;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::output::mark;
use crate::parallel;
use crate::render::Rendered;

/// Every manifest counts, marked or not: it is what a sync of the directory would apply.
fn counts(path: &str) -> bool {
    is_manifest(path) && !mark::is_kustomization(Path::new(path)) && !path.split('/').any(|part| part.starts_with('.'))
}

/// Adds files, given by their path below `root`, to the folders that they are in.
pub fn add(rendered: &mut Rendered, root: &str, files: &[(String, Vec<u8>)], found: &mut Diagnostics) {
    let read = parallel::reporting(files, found, |(path, bytes), found| {
        input::objects(bytes, &Place::file(format!("{root}/{path}")), found)
    });
    for ((path, _), objects) in files.iter().zip(read) {
        let folder = path.split_once('/').map_or(folder::RESOURCES, |(folder, _)| folder);
        rendered
            .folders
            .entry(folder.into())
            .or_default()
            .extend(objects.into_iter().filter(|object| !object.kind().is_empty()));
    }
}

fn parse(root: &str, files: Result<Vec<(String, Vec<u8>)>>, found: &mut Diagnostics) -> Option<Rendered> {
    found.strictly(|found| {
        let (files, mut rendered) = (found.take(files)?, Rendered::default());
        add(&mut rendered, root, &files, found);
        Some(rendered)
    })
}

pub fn on_disk(root: &Path, found: &mut Diagnostics) -> Option<Rendered> {
    let files = || {
        std::fs::read_dir(root).map_err(|error| disk::failure("read the directory", root, &error))?;
        let mut files = Vec::new();
        for entry in
            WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(disk::walk_failure)?;
            let path = disk::relative(entry.path(), root);
            if !entry.file_type().is_dir() && counts(&path) {
                files.push((path, disk::read(entry.path())?));
            }
        }
        Ok(files)
    };
    parse(&root.display().to_string(), files(), found)
}

/// A directory that the revision does not have is empty: everything in it now is new.
pub fn in_git(root: &Path, revision: &str, found: &mut Diagnostics) -> Option<Rendered> {
    parse(&format!("{revision}:{}", root.display()), committed_files(root, revision), found)
}

fn committed_files(root: &Path, revision: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let root = disk::canonical(root);
    let folder = root.ancestors().find(|folder| folder.is_dir()).unwrap_or(&root);
    let below = disk::relative(&root, folder);
    let listing =
        git(folder, &["ls-tree", "-r", "-z", "--end-of-options", revision, &format!("./{below}")], Vec::new())?;
    let listing = String::from_utf8_lossy(&listing);
    let blobs = listing.split('\0').filter_map(|line| {
        let (header, path) = line.split_once('\t')?;
        let [mode, "blob", id] = header.split(' ').collect::<Vec<_>>()[..] else { return None };
        let path = path.strip_prefix(&below)?.trim_start_matches('/');
        (mode != "120000" && counts(path)).then_some((path, id))
    });
    let (paths, ids): (Vec<&str>, Vec<&str>) = blobs.unzip();
    let batch = git(
        folder,
        &["cat-file", "--batch=%(objectsize)"],
        ids.iter().flat_map(|id| [id, "\n"]).collect::<String>().into_bytes(),
    )?;
    let mut rest = batch.as_slice();
    let next = |path: &&str| {
        let (size, tail) = rest.split_at(memchr::memchr(b'\n', rest)?);
        let (bytes, tail) = tail[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = tail.get(1..)?;
        Some(((*path).to_owned(), bytes.to_vec()))
    };
    let files = paths.iter().map(next).collect::<Option<_>>();
    files.ok_or_else(|| {
        Id::Git.at(
            Place::default(),
            format!("git does not have all the files of {revision}"),
            "fetch that revision in full",
        )
    })
}

fn git(folder: &Path, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
    let failed = |why: String| {
        Id::Git.at(
            Place::default(),
            format!("git {} failed: {why}", arguments[0]),
            "check --base; a shallow clone in CI must fetch that revision first",
        )
    };
    let mut command = Command::new("git");
    command
        .arg("--literal-pathspecs")
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| failed(error.to_string()))?;
    let stdin = child.stdin.take();
    // git answers while it reads, so writing from this thread could fill both pipes.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = child.wait_with_output().map_err(|error| failed(error.to_string()))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(String::from_utf8_lossy(&output.stderr).trim().into()))
    }
}
