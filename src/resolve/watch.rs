//! Settles what each operator watches. This comes before dependencies are judged, since they watch the same.

use std::collections::{BTreeMap, BTreeSet};

use super::offers::Scope;
use crate::baseline::Inventory;
use crate::bundle::{Csv, InstallMode};
use crate::config::{Config, Operator, Watch};
use crate::diagnostic::Place;

#[derive(Clone, Debug, PartialEq)]
pub struct Settled {
    pub watch: Watch,
    /// Whether the user has said so. Otherwise it is a default, which another bundle can change.
    pub stated: bool,
    pub place: Place,
}

impl Settled {
    /// `csv` is `None` if the bundle is not at hand.
    pub fn of(operator: &Operator, csv: Option<&Csv>) -> Self {
        if let Some(stated) = &operator.watch {
            return Self { watch: stated.value.clone(), stated: true, place: stated.place.clone() };
        }
        let watches_all = operator.in_global_group || csv.is_none_or(|csv| csv.supports(InstallMode::All));
        Self { watch: if watches_all { Watch::All } else { Watch::Own }, stated: false, place: operator.place.clone() }
    }

    /// What watches everything that either does.
    fn join(self, other: &Self, own: &str) -> Self {
        let watch = match self.watch.namespaces(own).zip(other.watch.namespaces(own)) {
            Some((first, second)) => Watch::of(first.into_iter().chain(second), own),
            None => Watch::All,
        };
        Self { watch, stated: self.stated && other.stated, place: self.place }
    }
}

/// What a dependency watches, by the namespace that it is added to.
#[derive(Default, PartialEq)]
pub struct Inherited {
    by_namespace: BTreeMap<String, Settled>,
    /// Namespaces that the config no longer speaks for, in which what is installed watches less than everything.
    narrow: BTreeSet<String>,
}

impl Inherited {
    /// `dependents` are the operators that need something.
    pub fn new<'a>(
        config: &Config,
        inventory: &Inventory,
        dependents: impl IntoIterator<Item = (&'a Operator, Settled)>,
    ) -> Self {
        let mut by_namespace = BTreeMap::new();
        for (operator, settled) in dependents {
            let joined = match by_namespace.remove(&operator.namespace) {
                Some(earlier) => Settled::join(earlier, &settled, &operator.namespace),
                None => settled,
            };
            by_namespace.insert(operator.namespace.clone(), joined);
        }
        // A dependency can outlast the dependent that brought it into a namespace.
        for group in &config.groups {
            let settled = Settled { watch: group.watch.clone(), stated: true, place: group.place.clone() };
            by_namespace.entry(group.namespace.clone()).or_insert(settled);
        }
        for operator in config.operators.iter().filter(|operator| operator.watch.is_some()) {
            by_namespace.entry(operator.namespace.clone()).or_insert_with(|| Settled::of(operator, None));
        }
        let narrow = inventory.operators().filter(|(_, installed)| installed.watch != Watch::All);
        let names: BTreeSet<&str> = config.operators.iter().map(|operator| operator.name.as_str()).collect();
        let narrow = narrow.filter(|(name, _)| !names.contains(name));
        Self { by_namespace, narrow: narrow.map(|(_, installed)| installed.namespace.clone()).collect() }
    }

    /// Where a dependency in `home` serves dependents.
    pub fn scope<'h>(&self, home: &'h str) -> Scope<'h> {
        if self.serves_all(home) { Scope::Cluster } else { Scope::Namespace(home) }
    }

    pub fn serves_all(&self, home: &str) -> bool {
        self.by_namespace.get(home).map_or(!self.narrow.contains(home), |settled| settled.watch == Watch::All)
    }

    /// A default that the dependency does not support gives way to its own default.
    pub fn of(&self, dependency: &Operator, csv: &Csv) -> Settled {
        let is_usable = |settled: &&Settled| {
            settled.stated
                || csv.supports(if settled.watch == Watch::All { InstallMode::All } else { InstallMode::Own })
        };
        self.by_namespace
            .get(&dependency.namespace)
            .filter(is_usable)
            .cloned()
            .unwrap_or_else(|| Settled::of(dependency, Some(csv)))
    }
}
