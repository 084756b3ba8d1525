//! What each operator was before this run, going by the lock and by the output directory.
//!
//! Either can lack an operator or have it elsewhere: a lock gets lost or merged, and a namespace gets renamed.

use crate::bundle::{Description, Offer};
use crate::config::{Config, Operator};
use crate::inventory::{Installed, Inventory};
use crate::lock::{Entry, Lock};

/// The output directory, and what this run has to do with it.
#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub inventory: &'a Inventory,
    pub role: DirectoryRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DirectoryRole {
    /// It is the config's own, and this run writes it or shows what writing it would do.
    Target,
    /// It is the config's own, and this run leaves it as it is.
    Bystander,
    /// `-o` names it, so it may be a preview from long ago.
    Other,
}

#[derive(Clone, Copy, Default)]
pub struct Previous<'a> {
    pub entry: Option<&'a Entry>,
    /// With the name of its folder.
    pub installed: Option<(&'a str, &'a Installed)>,
}

#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub config: &'a Config,
    pub lock: &'a Lock,
    pub inventory: &'a Inventory,
}

/// What is known of a bundle when only the directory has it.
pub fn describe(installed: &Installed, package: &str) -> Description {
    let offer = Offer { package: package.into(), version: installed.semver(), ..Offer::default() };
    Description { name: installed.bundle.clone(), version: installed.version.clone(), offer, ..Description::default() }
}

impl<'a> Past<'a> {
    fn is_requested(&self, namespace: &str, package: &str) -> bool {
        let asks = |operator: &Operator| operator.request().is_some_and(|request| request.package == package);
        self.config.operators.iter().any(|operator| operator.namespace == namespace && asks(operator))
    }

    /// The package of a folder. One with no record is known by the lock's entry for its bundle, if there is one.
    pub fn package_of(&self, installed: &'a Installed) -> &'a str {
        let is_its_entry =
            |entry: &&Entry| entry.namespace == installed.namespace && entry.bundle.name == installed.bundle;
        let locked = || self.lock.entries.iter().find(is_its_entry).map(Entry::package);
        installed.package.as_deref().or_else(locked).unwrap_or(installed.likely_package())
    }

    /// The folder of this package in this namespace, or else the one that it has moved from.
    fn installed(&self, name: Option<&str>, namespace: &str, package: &str) -> Option<(&'a str, &'a Installed)> {
        let is_of_package = |(folder, installed): &(&str, &'a Installed)| {
            self.package_of(installed) == package || (installed.package.is_none() && Some(*folder) == name)
        };
        let is_own = |(folder, _): &(&str, &Installed)| Some(*folder) == name;
        let is_here = |(_, installed): &(&str, &Installed)| installed.namespace == namespace;
        let is_free = |(folder, installed): &(&str, &Installed)| {
            !self.is_requested(&installed.namespace, package)
                && self.config.operators.iter().all(|other| other.name != *folder || Some(*folder) == name)
                && (Some(*folder) == name || !self.is_occupied(&installed.namespace))
        };
        let all: Vec<_> = self.inventory.operators().filter(is_of_package).collect();
        let best =
            all.into_iter().filter(|one| is_here(one) || is_free(one)).min_by_key(|one| (!is_here(one), !is_own(one)));
        // Two copies can swap namespaces, or one can move to where the other was.
        best.or_else(|| self.inventory.operators().find(|one| is_own(one) && is_of_package(one)))
    }

    /// Whether a dependency in this namespace may still have a dependent there.
    fn is_occupied(&self, namespace: &str) -> bool {
        let has_dependency = |entry: &Entry| entry.namespace == namespace && entry.is_dependency();
        self.lock.entries.iter().any(has_dependency)
            && self.config.operators.iter().any(|operator| operator.namespace == namespace)
    }

    /// `name` is `None` for a dependency that has not been named yet.
    pub fn of(&self, name: Option<&str>, namespace: &str, package: &str) -> Previous<'a> {
        let installed = self.installed(name, namespace, package);
        let where_installed = || self.lock.find(&installed?.1.namespace, package);
        Previous { entry: self.lock.find(namespace, package).or_else(where_installed), installed }
    }

    /// An entry of this package that no operator of the config is in the place of. With no directory to ask, it is the
    /// only trace of a renamed namespace.
    pub fn stray(&self, package: &str) -> Option<&'a Entry> {
        let is_stray = |entry: &&Entry| {
            entry.package() == package
                && entry.listing().is_some()
                && !self.is_requested(&entry.namespace, package)
                && !self.is_occupied(&entry.namespace)
        };
        self.lock.entries.iter().find(is_stray)
    }

    /// The entry of an operator that names this image.
    pub fn of_reference(&self, operator: &Operator, reference: &str) -> Option<&'a Entry> {
        let entries = self.lock.entries.iter().filter(|entry| entry.reference() == Some(reference));
        let was_in = self.inventory.operator(&operator.name).map(|installed| &installed.namespace);
        let is_taken = |entry: &Entry| {
            let names_it = |other: &Operator| other.location().and_then(|location| location.image()) == Some(reference);
            self.config.operators.iter().any(|other| other.namespace == entry.namespace && names_it(other))
        };
        let rank = |entry: &&Entry| (entry.namespace != operator.namespace, Some(&entry.namespace) != was_in);
        entries.filter(|entry| rank(entry) != (true, true) || !is_taken(entry)).min_by_key(rank)
    }
}
