//! An OperatorSet, checked and typed. Its settings know their file and line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::blanks;
use super::ignore::Ignored;
use super::layers::{Layer, Merged};
use super::located::{self, Located};
use super::operator::Location;
use super::spec::{OperatorSet, Spec};
use super::validate::{self, Numbers};
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::{Object, names};
use crate::yaml::Node;

/// The name of a set that has none.
pub const DEFAULT_NAME: &str = "default";

/// Also true of a near miss, which must get an error and not pass through as some other object.
pub fn is_operator_set(object: &Object) -> bool {
    object.api_version().starts_with("olmrender") || (object.kind() == "OperatorSet" && !object.group().contains('.'))
}

#[derive(Debug)]
pub struct Document {
    pub(super) name: String,
    pub(super) spec: Spec,
    pub(super) ignored: Ignored,
    pub(super) place: Place,
    numbers: Numbers,
    /// Where relative paths start.
    folder: PathBuf,
    /// The same for each base, by the name of its file.
    base_folders: BTreeMap<Arc<str>, PathBuf>,
    /// The inputs that kustomize has built for us.
    built: BTreeSet<Arc<str>>,
    pub(super) default_lock: PathBuf,
}

impl Document {
    /// The settings of an input that has no OperatorSet. Paths start beside `default_lock`.
    pub fn implied(place: Place, default_lock: PathBuf, numbers: Numbers) -> Self {
        Self {
            name: DEFAULT_NAME.into(),
            spec: Spec::default(),
            ignored: Ignored::default(),
            place,
            numbers,
            folder: default_lock.parent().unwrap_or(Path::new("")).into(),
            base_folders: BTreeMap::new(),
            built: BTreeSet::new(),
            default_lock,
        }
    }

    /// These settings, replaced by those of an OperatorSet over its bases.
    pub fn with(mut self, set: Object, bases: &[Layer], found: &mut Diagnostics) -> Self {
        self.place = set.place.clone();
        self.base_folders = bases.iter().map(|base| (base.set.place.file.clone(), base.folder.clone())).collect();
        let layers = bases.iter().map(|base| &base.set).chain([&set]);
        let harmful: Vec<_> = layers.flat_map(|layer| blanks::harmful(layer, Node::is_blank)).collect();
        let mut merged = Merged::new(bases, set);
        // A key that is blank in both ways is reported once.
        let blanks = harmful.into_iter().chain(merged.blanks()).map(|fault| (fault.place.clone(), fault));
        blanks.collect::<BTreeMap<_, _>>().into_values().for_each(|fault| found.push(fault));
        let mut faults = Diagnostics::default();
        let is_usable = validate::operator_set(&mut merged.body, &Place::default(), self.numbers, &mut faults);
        faults.iter_mut().for_each(|fault| fault.place = merged.locate(fault.place.pos));
        found.append(faults);
        if !is_usable {
            return self;
        }
        let set: OperatorSet = match located::read(&merged.body, &|pos| merged.locate(pos)) {
            Ok(set) => set,
            Err(error) => {
                found.add(Id::InvalidConfig, self.place.clone(), error.to_string(), "compare with `olmrender schema`");
                return self;
            }
        };
        if let Some(name) = set.metadata.name {
            if !names::is_subdomain(&name) {
                let help = "use lower-case letters, digits, `-` and `.`";
                found.push(name.invalid(format!("`{name}` is not a valid name"), help));
            }
            self.name = name.value;
        }
        self.ignored = Ignored::new(&set.spec, found);
        found.retain(|diagnostic| !self.ignored.covers(diagnostic));
        self.spec = set.spec;
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether this place is in a base.
    pub(super) fn inherits(&self, place: &Place) -> bool {
        self.base_folders.contains_key(&place.file)
    }

    pub fn note_built(&mut self, input: &Place) {
        self.built.insert(input.file.clone());
    }

    pub(super) fn numbers_in(&self, input: &Place) -> Numbers {
        if self.built.contains(&input.file) { Numbers::Respelled } else { self.numbers }
    }

    /// A path starts at the file that holds it.
    fn join(&self, holder: &Place, relative: &str) -> PathBuf {
        self.base_folders.get(&holder.file).unwrap_or(&self.folder).join(relative).components().collect()
    }

    pub(super) fn path(&self, setting: &Located<String>) -> PathBuf {
        self.join(&setting.place, setting)
    }

    pub(super) fn location(&self, setting: &Located<String>) -> Location {
        Location::parse(setting, |path| self.join(&setting.place, path))
    }

    pub fn output(&self) -> PathBuf {
        self.spec.output.as_ref().map_or_else(|| self.join(&self.place, "rendered"), |output| self.path(output))
    }

    pub fn lock(&self) -> PathBuf {
        self.spec.lock.as_ref().map_or_else(|| self.default_lock.clone(), |lock| self.path(lock))
    }

    pub fn resources(&self) -> impl Iterator<Item = Located<PathBuf>> {
        self.spec.resources.iter().map(|setting| setting.with(self.path(setting)))
    }

    pub fn kustomizations(&self) -> Vec<Located<PathBuf>> {
        self.spec.kustomizations.iter().map(|setting| setting.with(self.path(setting))).collect()
    }

    /// The bases and kustomizations.
    pub(super) fn parts(&self) -> impl Iterator<Item = PathBuf> {
        let bases = self.base_folders.keys().map(|file| PathBuf::from(&**file));
        bases.chain(self.kustomizations().into_iter().map(|folder| folder.value))
    }

    /// The files and folders that the set names for some other purpose than to hold OLM objects.
    pub fn other_paths(&self) -> Vec<PathBuf> {
        let bundles = self.spec.operators.iter().filter_map(|operator| operator.bundle.as_ref());
        let catalogs = self.spec.catalogs.iter().filter_map(|catalog| catalog.path.as_ref());
        let sources = bundles.chain(catalogs).filter_map(|setting| self.location(setting).path().map(PathBuf::from));
        sources.chain(self.parts()).chain([self.output(), self.lock()]).collect()
    }
}
