//! Reads a CONFIG, and the files and folders of OLM objects that go with it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::bases::{self, Bases};
use super::{disk, kustomize, lines};
use crate::bundle::is_manifest;
use crate::config::{Config, Document, Located, Numbers, Overrides, is_operator_set};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Result};
use crate::k8s::Object;
use crate::output::mark;

pub const DEFAULT_CONFIG: &str = "olmrender.yaml";
pub const DEFAULT_LOCK: &str = "olmrender.lock";

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn stdin() -> Result<Vec<u8>> {
    disk::read_limited(io::stdin().lock(), 0, Path::new("<stdin>"))
}

/// Gathers one cluster's input. Each file is read once, however many ways lead to it.
pub struct Reader<'a> {
    /// What `-` stands for.
    stdin: &'a [u8],
    objects: Vec<Object>,
    seen: HashSet<PathBuf>,
    base_files: HashSet<PathBuf>,
    found: &'a mut Diagnostics,
}

impl<'a> Reader<'a> {
    pub fn new(stdin: &'a [u8], objects: Vec<Object>, found: &'a mut Diagnostics) -> Self {
        Self { stdin, objects, seen: HashSet::new(), base_files: HashSet::new(), found }
    }

    /// `more` are further resources, from the command line.
    pub fn config(mut self, path: &Path, more: &[PathBuf], overrides: &Overrides) -> Option<Config> {
        let document = self.document_at(path)?;
        let is_folder = !is_stdin(path) && path.is_dir();
        if is_folder {
            let sources: HashSet<PathBuf> = document.other_paths().iter().map(|path| disk::canonical(path)).collect();
            let is_source = |object: &Object| {
                let file = disk::canonical(Path::new(&*object.place.file));
                sources.contains(&file) && !self.base_files.contains(&file)
            };
            self.objects.retain(|object| !is_source(object));
        }
        let below = is_folder.then_some(path).into_iter().chain(more.iter().map(PathBuf::as_path));
        self.finish(document, below, overrides)
    }

    /// The settings of a CONFIG, without the input that they name.
    pub fn document_at(&mut self, path: &Path) -> Option<Document> {
        let is_folder = !is_stdin(path) && path.is_dir();
        let (place, lock) = match path {
            _ if is_stdin(path) => (Place::file("<stdin>"), DEFAULT_LOCK.into()),
            _ if is_folder => (Place::file(path.display()), path.join(DEFAULT_LOCK)),
            _ => (Place::file(path.display()), path.with_extension("lock")),
        };
        // The OperatorSet is at the top, and says which of the folders below are not input.
        let top = self.read(path, 1, &[]);
        self.found.take(top)?;
        self.document(Document::implied(place, lock, Numbers::AsWritten))
    }

    /// Takes the OperatorSet, if there is one, out of what has been read.
    pub fn document(&mut self, implied: Document) -> Option<Document> {
        if self.found.failed() {
            return None;
        }
        let Some(index) = self.objects.iter().position(is_operator_set) else { return Some(implied) };
        let set = self.objects.remove(index);
        let bases = Bases::of(&set, implied.folder(), self.found)?;
        self.objects.extend(bases.objects);
        self.seen.extend(bases.files.iter().cloned());
        self.base_files = bases.files;
        Some(implied.with(set, &bases.layers, self.found))
    }

    pub fn finish<'p>(
        mut self,
        mut document: Document,
        more: impl Iterator<Item = &'p Path>,
        overrides: &Overrides,
    ) -> Option<Config> {
        let mut unread = false;
        for Located { value: folder, place } in document.kustomizations() {
            let result = self.build(&bases::short_name(&folder), &mut document).map_err(|error| error.or_at(&place));
            unread |= self.found.take(result).is_none();
        }
        let resources: Vec<_> =
            more.map(|path| Located::new(path.into(), Place::default())).chain(document.resources()).collect();
        if !resources.is_empty() {
            let skipped: Vec<PathBuf> =
                document.other_paths().iter().chain(&overrides.output).map(|path| disk::canonical(path)).collect();
            for Located { value: path, place } in resources {
                let result = self.read(&path, usize::MAX, &skipped).map_err(|error| error.or_at(&place));
                unread |= self.found.take(result).is_none();
            }
        }
        for object in
            self.objects.extract_if(.., |object| is_operator_set(object) || object.group() == "kustomize.config.k8s.io")
        {
            self.found.push(if is_operator_set(&object) {
                let help = "keep one, at the top of the CONFIG; give each cluster a CONFIG of its own";
                Id::InvalidConfig.at(
                    object.place,
                    "this OperatorSet is not the only one, or is not in the CONFIG itself",
                    help,
                )
            } else {
                kustomization(Path::new(&*object.place.file))
            });
        }
        (!unread).then(|| Config::new(document, self.objects, overrides, self.found))
    }

    fn build(&mut self, folder: &Path, document: &mut Document) -> Result<()> {
        if !self.seen.insert(disk::canonical(folder)) {
            return Ok(());
        }
        let bytes = kustomize::build(folder)?;
        if bytes.trim_ascii().is_empty() {
            let message =
                format!("{} builds no object, and rendering without its objects would prune them", folder.display());
            return Err(Id::EmptyConfig.at(
                Place::default(),
                message,
                "give it `resources`, or take it out of `kustomizations`",
            ));
        }
        let name = format!("<kustomize build {}>", folder.display());
        document.note_built(&Place::file(&name));
        self.add(&bytes, Path::new(&name), true)
    }

    fn read(&mut self, path: &Path, depth: usize, skipped: &[PathBuf]) -> Result<()> {
        if is_stdin(path) {
            return if self.seen.insert(path.into()) {
                self.add(self.stdin, Path::new("<stdin>"), true)
            } else {
                Ok(())
            };
        }
        if disk::is_output(path)
            || (disk::is_marked(path) && disk::canonical(path).parent().is_some_and(disk::is_output))
        {
            let message = format!("{} is rendered output, which is never read as input", path.display());
            let help = "name the config that renders it, or copy the file out of that directory";
            return Err(Id::InvalidConfig.at(Place::default(), message, help));
        }
        let mut has_files = false;
        let is_input = |entry: &walkdir::DirEntry| {
            let is_bundle = || entry.path().join("manifests").is_dir() && entry.path().join("metadata").is_dir();
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0
                || !(hidden
                    || skipped.contains(&disk::canonical(entry.path()))
                    || disk::is_output(entry.path())
                    || is_bundle())
        };
        for entry in WalkDir::new(path)
            .follow_links(true)
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_input)
        {
            let entry = entry.map_err(disk::walk_failure)?;
            let file = entry.path();
            if mark::is_kustomization(file) && !disk::is_marked(file) {
                return Err(kustomization(file));
            }
            let is_named = entry.depth() == 0;
            if entry.file_type().is_dir() || !(is_named || is_manifest(file)) {
                continue;
            }
            has_files = true;
            if !is_named && disk::is_marked(file) {
                let message = format!("{} has the first line of a generated file, and is not read", file.display());
                self.found.add(Id::SkippedFile, Place::file(file.display()), message, "remove that line, or the file");
            } else if self.seen.insert(disk::canonical(file)) {
                let before = self.objects.len();
                self.add(&disk::read(file)?, file, !entry.file_type().is_file())?;
                has_files = !is_named || self.objects.len() > before || self.found.failed();
            }
        }
        if !has_files && depth > 1 {
            let help = "check what was meant to write it, or take it out of the input";
            self.found.add(
                Id::SkippedFile,
                Place::file(path.display()),
                format!("{} holds no object", path.display()),
                help,
            );
        }
        Ok(())
    }

    /// A pipe with nothing in it is what a failed build looks like.
    fn add(&mut self, bytes: &[u8], file: &Path, is_pipe: bool) -> Result<()> {
        let place = Place::file(file.display());
        if is_pipe {
            lines::remember(&place.file, bytes);
        }
        let Some(objects) = disk::own_objects(bytes, &place, self.found) else {
            return Ok(());
        };
        if objects.is_empty() && is_pipe {
            let message = format!("{} holds no object, and rendering without its objects would prune them", place.file);
            return Err(Id::EmptyConfig.at(place, message, "check that the command before the pipe succeeds"));
        }
        self.objects.extend(objects);
        Ok(())
    }
}

fn kustomization(file: &Path) -> Diagnostic {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).display();
    let message =
        format!("{folder} holds a kustomization, whose patches would be missed if its files were read as they are");
    Id::KustomizationInput.at(
        Place::file(file.display()),
        message,
        format!("list it in `spec.kustomizations`, or run `kustomize build {folder} | olmrender render --resources -`"),
    )
}
