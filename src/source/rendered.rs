//! Reads a rendered directory back, from disk or from a git revision.

use std::path::Path;

use walkdir::WalkDir;

use super::{disk, git};
use crate::baseline::{Installed, Inventory};
use crate::bundle::is_manifest;
use crate::diagnostic::{Diagnostics, Place, Result};
use crate::layout::{self, Folder, KUSTOMIZATION, is_kustomization};
use crate::lock::Lock;
use crate::output::{mark, record};
use crate::parallel;
use crate::render::Rendered;
use crate::yaml::{self, Node};

/// A path below the directory, with `/` between folders, and the file's bytes.
pub type File = (String, Vec<u8>);

/// Every manifest counts, marked or not: it is what a sync of the directory would apply.
fn is_applied(path: &str) -> bool {
    is_manifest(path) && !mark::is_kustomization(Path::new(path)) && !is_hidden(path)
}

/// What a killed run leaves is among these.
fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.'))
}

fn is_deployment(path: &str) -> bool {
    layout::is_deployment(path) && is_applied(path)
}

fn is_read(path: &str) -> bool {
    is_applied(path) || (is_kustomization(path) && !is_hidden(path))
}

/// Adds the objects of these files to the folders that they are in.
pub fn add(rendered: &mut Rendered, root: &str, files: &[File], found: &mut Diagnostics) {
    let is_unit = |(path, bytes): &File| Folder::of_path(path) == Folder::Flux && mark::owner(bytes).is_some();
    let files: Vec<&File> = files.iter().filter(|file| is_applied(&file.0) && !is_unit(file)).collect();
    let read = parallel::reporting(&files, found, |(path, bytes), found| {
        disk::objects(bytes, &Place::file(format!("{root}/{path}")), found)
    });
    for ((path, _), objects) in files.iter().zip(read) {
        let folder = match Folder::of_path(path) {
            Folder::Operator(name) if !rendered.inventory.folders.contains_key(&name) => Folder::Foreign(name),
            Folder::Flux => Folder::Foreign(Folder::Flux.to_string()),
            folder => folder,
        };
        let objects = objects.into_iter().filter(|object| !object.kind().is_empty());
        rendered.folders.entry(folder).or_default().extend(objects);
    }
}

/// A damaged file says nothing, and the next render replaces it.
fn document(bytes: &[u8]) -> Node {
    let documents = yaml::load(bytes, &Place::default(), &mut Diagnostics::default());
    documents.ok().and_then(|mut documents| documents.pop()).unwrap_or_default()
}

/// Each folder's record. A folder that has none is known by its Deployment.
fn inventory_of(files: &[File]) -> Inventory {
    let mut inventory = Inventory::default();
    let (kustomizations, manifests): (Vec<&File>, Vec<&File>) =
        files.iter().partition(|(path, _)| is_kustomization(path));
    for (path, bytes) in kustomizations.into_iter().chain(manifests) {
        let Some(set) = mark::owner(bytes) else { continue };
        if path == KUSTOMIZATION {
            inventory.owner = Some(record::owner(set, &document(bytes)));
        }
        if *path == Folder::Flux.path(KUSTOMIZATION) {
            inventory.units = Some(record::units(set, &document(bytes)));
        }
        let Folder::Operator(name) = Folder::of_path(path) else { continue };
        let installed = inventory.folders.entry(name).or_default();
        let deployment = || disk::objects(bytes, &Place::default(), &mut Diagnostics::default()).pop();
        match installed {
            None if is_kustomization(path) => *installed = record::operator(&document(bytes)),
            None if is_deployment(path) => *installed = deployment().as_ref().and_then(Installed::from_deployment),
            _ => {}
        }
    }
    inventory
}

fn files_on_disk(root: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<File>> {
    std::fs::read_dir(root).map_err(|error| disk::failure("read the directory", root, &error))?;
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(disk::walk_failure)?;
        let path = disk::relative(entry.path(), root);
        if !entry.file_type().is_dir() && wanted(&path) {
            paths.push(path);
        }
    }
    paths.sort();
    parallel::map(&paths, |path| Ok((path.clone(), disk::read(&root.join(path))?))).into_iter().collect()
}

/// What the directory holds, reading no more of it than that takes. What cannot be read is for the plan to report.
pub fn inventory(root: &Path, lock: &Lock) -> Inventory {
    let read = |path: String| Some((path.clone(), disk::read(&root.join(path)).ok()?));
    let mut files: Vec<File> = read(KUSTOMIZATION.into()).into_iter().collect();
    let names = |folder: &Path| {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| !is_hidden(name))
    };
    let folders: Vec<String> = names(root).collect();
    files.extend(folders.iter().filter_map(|folder| read(format!("{folder}/{KUSTOMIZATION}"))));
    let mut inventory = inventory_of(&files);
    let is_known = |folder: &String| layout::is_reserved(folder) || inventory.operator(folder).is_some();
    let unrecorded: Vec<String> = folders.into_iter().filter(|folder| !is_known(folder)).collect();
    let paths =
        unrecorded.iter().flat_map(|folder| names(&root.join(folder)).map(move |name| format!("{folder}/{name}")));
    let mut deployments: Vec<File> = paths.filter(|path| is_deployment(path)).filter_map(read).collect();
    deployments.sort();
    inventory.folders.extend(inventory_of(&deployments).folders);
    inventory.migrate(lock);
    inventory
}

fn parse(root: &str, files: Result<Vec<File>>, found: &mut Diagnostics) -> Option<Rendered> {
    found.strictly(|found| {
        let files = found.take(files)?;
        let mut rendered = Rendered { inventory: inventory_of(&files), ..Rendered::default() };
        add(&mut rendered, root, &files, found);
        Some(rendered)
    })
}

pub fn on_disk(root: &Path, found: &mut Diagnostics) -> Option<Rendered> {
    parse(&root.display().to_string(), files_on_disk(root, is_read), found)
}

/// A directory that the revision does not have is empty: everything in it now is new.
pub fn in_git(root: &Path, revision: &str, found: &mut Diagnostics) -> Option<Rendered> {
    parse(&format!("{revision}:{}", root.display()), git::files(root, revision, is_read), found)
}

/// Adds the manifests that the user keeps in the directory, which a render leaves where they are.
pub fn add_unmarked(rendered: &mut Rendered, root: &Path, found: &mut Diagnostics) {
    let is_theirs = |path: &str| is_applied(path) && !disk::is_marked(&root.join(path));
    if let Some(files) = root.is_dir().then(|| found.take(files_on_disk(root, is_theirs))).flatten() {
        add(rendered, &root.display().to_string(), &files, found);
    }
}
