//! What each operator was before this run, going by the output directory and by the lock.
//!
//! Either can lack an operator or have it elsewhere: a lock gets lost or merged, and a name or a namespace changes.

mod inventory;
mod pairing;
mod unrecorded;

use foldhash::{HashMap, HashSet};

pub use inventory::{Installed, Inventory, Owner, Units};
pub use pairing::{Pair, Slot};

use crate::config::{Config, Operator};
use crate::lock::{Entry, Lock};

/// An operator's folder, by its name, and the bundle in it.
pub type InFolder<'a> = (&'a str, &'a Installed);

/// A directory and its lock, paired with the operators that there are now.
pub struct Baseline<'a> {
    pub inventory: &'a Inventory,
    pub lock: &'a Lock,
    pub pairs: Vec<Pair<'a>>,
    /// The folder that each operator had, by its present name.
    former_names: HashMap<&'a str, &'a str>,
    /// By namespace and package.
    by_place: HashMap<(&'a str, &'a str), InFolder<'a>>,
    /// One folder for each package, of those that no operator has now.
    vacated: HashMap<&'a str, InFolder<'a>>,
    /// Entries that no operator of the config is in the place of: by package, and by the image that they name.
    strays: HashMap<&'a str, &'a Entry>,
    stray_references: HashMap<&'a str, &'a Entry>,
}

#[derive(Clone, Copy, Default)]
pub struct Previous<'a> {
    pub entry: Option<&'a Entry>,
    pub installed: Option<InFolder<'a>>,
}

impl<'a> Baseline<'a> {
    /// For a question that the directory answers alone.
    pub fn new(inventory: &'a Inventory, slots: impl IntoIterator<Item = Slot<'a>>) -> Self {
        static NO_LOCK: Lock = Lock::EMPTY;
        let pairs = pairing::pair(inventory, slots.into_iter().collect());
        let former_names = pairs.iter().filter_map(|pair| pair.now().zip(pair.before())).collect();
        let removed = pairs.iter().filter(|pair| pair.now().is_none()).filter_map(|pair| pair.before());
        let removed = removed.filter_map(|name| Some((name, inventory.operator(name)?)));
        Self {
            inventory,
            lock: &NO_LOCK,
            former_names,
            by_place: first_by(inventory.operators(), |(_, installed)| Some(installed.place())),
            vacated: first_by(removed, |(_, installed)| Some(installed.package.as_str())),
            strays: HashMap::default(),
            stray_references: HashMap::default(),
            pairs,
        }
    }

    /// The step from one directory to another.
    pub fn between(old: &'a Inventory, new: &'a Inventory) -> Self {
        Self::new(old, new.slots())
    }

    /// For a config whose bundles are not chosen yet.
    pub fn of_config(inventory: &'a Inventory, lock: &'a Lock, config: &'a Config) -> Self {
        let operators = || config.operators.iter();
        let namespaces: HashSet<&str> = operators().map(|operator| operator.namespace.as_str()).collect();
        // A dependency is taken to stay for as long as its namespace has an operator that may need it.
        let staying = |entry: &'a Entry| {
            let name = entry.dependency_name().filter(|_| namespaces.contains(entry.namespace.as_str()))?;
            Some(Slot { name, namespace: &entry.namespace, package: Some(entry.package()) })
        };
        let configured = operators().map(|operator| Slot {
            name: &operator.name,
            namespace: &operator.namespace,
            package: operator.request().map(|request| request.package.as_str()),
        });
        let slots: Vec<Slot> = configured.chain(lock.entries.iter().filter_map(staying)).collect();
        let claimed: HashSet<_> = slots.iter().filter_map(Slot::place).collect();
        let named: HashSet<_> = operators()
            .filter_map(|operator| Some((operator.namespace.as_str(), operator.location()?.image()?)))
            .collect();
        let stray_package = |entry: &&'a Entry| {
            entry.listing().and(Some(entry.package())).filter(|package| !claimed.contains(&(&entry.namespace, package)))
        };
        let stray_reference =
            |entry: &&'a Entry| entry.reference().filter(|reference| !named.contains(&(&entry.namespace, reference)));
        Self {
            lock,
            strays: first_by(lock.entries.iter(), stray_package),
            stray_references: first_by(lock.entries.iter(), stray_reference),
            ..Self::new(inventory, slots)
        }
    }

    /// Each renamed operator's old name, with its new one.
    pub fn renames(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.pairs.iter().filter_map(|pair| match *pair {
            Pair::Renamed { from, to } => Some((from, to)),
            _ => None,
        })
    }

    /// Whether an operator still has the folder of this name.
    pub fn is_kept(&self, folder: &str) -> bool {
        self.former_names.get(folder) == Some(&folder)
    }

    /// The folder that the operator of this name is paired with.
    pub fn before(&self, name: &str) -> Option<InFolder<'a>> {
        let folder = *self.former_names.get(name)?;
        Some((folder, self.inventory.operator(folder)?))
    }

    /// The folder of this package in this namespace.
    pub fn at(&self, namespace: &str, package: &str) -> Option<InFolder<'a>> {
        let by_place: &HashMap<(&str, &str), InFolder<'a>> = &self.by_place;
        by_place.get(&(namespace, package)).copied()
    }

    /// The install that an operator carries on. A namespace holds one bundle of a package, so what runs there counts
    /// for more than a name. `name` is `None` for a dependency that has not been named yet.
    pub fn previous(&self, name: Option<&str>, namespace: &str, package: &str) -> Previous<'a> {
        let own = name.and_then(|name| self.before(name)).filter(|(_, installed)| installed.may_be_of(package));
        let here = own.filter(|(_, installed)| installed.namespace == namespace).or(self.at(namespace, package));
        let installed = here.or(own).or(self.vacated.get(package).copied());
        let where_installed = || self.lock.find(&installed?.1.namespace, package);
        Previous { entry: self.lock.find(namespace, package).or_else(where_installed), installed }
    }

    /// An entry of this package that no operator of the config is in the place of. With no directory to ask, it is the
    /// only trace of a renamed namespace.
    pub fn stray(&self, package: &str) -> Option<&'a Entry> {
        self.strays.get(package).copied()
    }

    /// The entry of an operator that names this image.
    pub fn of_reference(&self, operator: &Operator, reference: &str) -> Option<&'a Entry> {
        let was_in = || self.lock.of_reference(&self.before(&operator.name)?.1.namespace, reference);
        let here = self.lock.of_reference(&operator.namespace, reference);
        here.or_else(was_in).or(self.stray_references.get(reference).copied())
    }
}

/// The first item with each key.
fn first_by<K: Eq + std::hash::Hash, T>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> Option<K>,
) -> HashMap<K, T> {
    let mut firsts = HashMap::default();
    for item in items {
        if let Some(key) = key(&item) {
            firsts.entry(key).or_insert(item);
        }
    }
    firsts
}
