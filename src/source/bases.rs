//! Reads the bases that a set extends.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::disk;
use crate::config::{self, Layer, Located, is_operator_set};
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::Object;

const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub struct Bases {
    /// In the order in which they apply. One that several ways lead to is here once, so its patches apply once.
    pub layers: Vec<Layer>,
    /// The other objects in their files, which are input.
    pub objects: Vec<Object>,
    pub files: HashSet<PathBuf>,
    /// The way from the config to the file that is being read.
    chain: Vec<PathBuf>,
}

impl Bases {
    /// `folder` is where the set's paths start.
    pub fn of(set: &Object, folder: &Path, found: &mut Diagnostics) -> Option<Self> {
        let mut bases = Self { chain: vec![short_name(Path::new(&*set.place.file))], ..Self::default() };
        found.strictly(|found| bases.add_all(set, folder, found))?;
        Some(bases)
    }

    fn add_all(&mut self, set: &Object, folder: &Path, found: &mut Diagnostics) -> Option<()> {
        config::bases(set).try_for_each(|base| self.add(&base.with(short_name(&folder.join(*base))), found))
    }

    fn add(&mut self, file: &Located<PathBuf>, found: &mut Diagnostics) -> Option<()> {
        found.take(self.check_way(file))?;
        if !self.files.insert(disk::canonical(file)) {
            return Some(());
        }
        let bytes = found.take(disk::read(file).map_err(|mut error| {
            error.place = file.place.clone();
            error
        }))?;
        let mut objects = disk::own_objects(&bytes, &Place::file(file.display()), found)?;
        let sets = objects.extract_if(.., |object| is_operator_set(object)).collect();
        let set = found.take(only_set(sets, file))?;
        let folder = file.parent().unwrap_or(Path::new("")).to_owned();
        self.chain.push(file.value.clone());
        self.add_all(&set, &folder, found)?;
        self.chain.pop();
        self.objects.extend(objects);
        self.layers.push(Layer { set, folder });
        Some(())
    }

    fn check_way(&self, file: &Located<PathBuf>) -> Result<()> {
        if let Some(start) = self.chain.iter().position(|earlier| disk::is_same(earlier, file)) {
            let circle = self.chain[start..].iter().chain([&file.value]).map(|file| file.display().to_string());
            let message = format!("`extends` goes in a circle: {}", circle.collect::<Vec<_>>().join(" -> "));
            return Err(file.invalid(message, "remove one of these steps"));
        }
        if self.chain.len() > MAX_DEPTH {
            let message = format!("`extends` is more than {MAX_DEPTH} files deep");
            return Err(Id::LimitExceeded.at(file.place.clone(), message, "join some of the bases"));
        }
        if file.is_dir() {
            return Err(file.invalid(format!("{} is a folder", file.display()), "name the file of the OperatorSet"));
        }
        Ok(())
    }
}

/// The name of a file from here, which is the same whichever cluster leads to it.
pub fn short_name(file: &Path) -> PathBuf {
    let Some((folder, name)) = file.parent().zip(file.file_name()) else { return file.into() };
    let whole = disk::canonical(folder).join(name);
    whole.strip_prefix(disk::canonical(Path::new(""))).map_or_else(|_| whole.clone(), PathBuf::from)
}

fn only_set(mut sets: Vec<Object>, file: &Located<PathBuf>) -> Result<Object> {
    let Some(set) = sets.pop() else {
        let help = "`extends` takes OperatorSets; name other objects in `resources` or `kustomizations`";
        return Err(file.invalid(format!("{} holds no OperatorSet", file.display()), help));
    };
    let (message, help) = if !sets.is_empty() {
        ("this file has more than one OperatorSet", "give each a file of its own")
    } else if (set.api_version(), set.kind()) != ("olmrender.dev/v1", "OperatorSet") {
        ("this base has the wrong header", "give it `apiVersion: olmrender.dev/v1` and `kind: OperatorSet`")
    } else {
        return Ok(set);
    };
    Err(Id::InvalidConfig.at(set.place, message, help))
}
