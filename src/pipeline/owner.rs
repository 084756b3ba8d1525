//! Which config a directory belongs to.

use std::path::{Path, PathBuf};

use super::Cluster;
use crate::baseline::{Inventory, Owner};
use crate::config::DEFAULT_NAME;
use crate::source::disk;
use crate::source::input::DEFAULT_CONFIG;

impl Cluster {
    /// The config's file. For a folder or stdin, the file that an OperatorSet there would be in.
    fn file(&self) -> PathBuf {
        let path = Path::new(&*self.config.place.file);
        match path {
            _ if path.is_file() => path.into(),
            _ if path.is_dir() => path.join(DEFAULT_CONFIG),
            _ => DEFAULT_CONFIG.into(),
        }
    }

    /// A set with no name is known by its file, with the nearest folders that the output is not in.
    pub(super) fn owner(&self, set: &str) -> Owner {
        let file = || {
            let file = disk::canonical(&self.file());
            let output = disk::canonical(&self.config.output);
            let apart = file.ancestors().skip(1).take(2).take_while(|folder| !output.starts_with(folder)).count();
            let apart = if self.file() == Path::new(DEFAULT_CONFIG) && !self.file().exists() { 0 } else { apart };
            disk::relative(&file, file.ancestors().nth(apart + 1).unwrap_or(&file))
        };
        Owner { set: set.into(), file: (set == DEFAULT_NAME).then(file) }
    }

    /// The file of another unnamed config that this directory was rendered from. One that is gone has been renamed.
    pub(super) fn rival_file<'a>(&self, inventory: &'a Inventory) -> Option<&'a str> {
        let theirs = inventory.owner.as_ref()?.file.as_deref().filter(|_| self.config.name == DEFAULT_NAME)?;
        let own = disk::canonical(&self.file());
        let is_another = |folder: &Path| {
            let file = folder.join(theirs);
            let stands_for_folder =
                theirs.contains('/') && file.ends_with(DEFAULT_CONFIG) && file.parent().is_some_and(Path::is_dir);
            (file.is_file() || stands_for_folder) && disk::canonical(&file) != own
        };
        let differs = self.owner(DEFAULT_NAME).file.as_deref() != Some(theirs);
        let output = disk::canonical(&self.config.output);
        let mut folders = output.ancestors().chain(own.ancestors().skip(1).take(3));
        (differs && folders.any(is_another)).then_some(theirs)
    }
}
