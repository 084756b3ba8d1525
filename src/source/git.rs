//! Reads the files of a folder as a git revision has them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::{disk, program};
use crate::diagnostic::{Id, Place, Result};

/// A partial clone may have to fetch the files.
const LIMIT: Duration = Duration::from_hours(1);

/// The files that are `wanted`, by their path below `root`. A folder that the revision does not have is empty.
pub fn files(root: &Path, revision: &str, wanted: fn(&str) -> bool) -> Result<Vec<(String, Vec<u8>)>> {
    let root = disk::canonical(root);
    let folder = root.ancestors().find(|folder| folder.is_dir()).unwrap_or(&root);
    let below = disk::relative(&root, folder);
    let listing = git(folder, &["ls-tree", "-r", "-z", "--end-of-options", revision, &format!("./{below}")], &[])?;
    let listing = String::from_utf8_lossy(&listing);
    let blobs = listing.split('\0').filter_map(|line| {
        let (header, path) = line.split_once('\t')?;
        let [mode, "blob", id] = header.split(' ').collect::<Vec<_>>()[..] else { return None };
        let path = path.strip_prefix(&below)?.trim_start_matches('/');
        (mode != "120000" && wanted(path)).then_some((path, id))
    });
    let (paths, ids): (Vec<&str>, Vec<&str>) = blobs.unzip();
    let batch = git(
        folder,
        &["cat-file", "--batch=%(objectsize)"],
        ids.iter().flat_map(|id| [id, "\n"]).collect::<String>().as_bytes(),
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

/// False too outside a repository, and where there is no git.
pub fn is_tracked(folder: &Path, file: &str) -> bool {
    git(folder, &["ls-files", "--", file], &[]).is_ok_and(|listing| !listing.is_empty())
}

fn git(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
    let failed = |why: String| {
        Id::Git.at(
            Place::default(),
            format!("git {} failed: {why}", arguments[0]),
            "check --base; a shallow clone in CI must fetch that revision first",
        )
    };
    let mut command = Command::new("git");
    command.arg("--literal-pathspecs").args(arguments).current_dir(folder);
    let output = program::run(command, input, LIMIT).map_err(|error| failed(error.to_string()))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(String::from_utf8_lossy(&output.stderr).trim().into()))
    }
}
