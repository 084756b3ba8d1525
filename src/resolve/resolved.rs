//! An operator with everything about it decided, and what it still lacks.

use std::sync::Arc;

use super::load::Loaded;
use super::needs;
use super::offers::{Offers, Scope};
use super::watch::{Inherited, Settled};
use crate::baseline::{Baseline, Installed, Slot};
use crate::bundle::{Bundle, Requirement};
use crate::config::{Config, Operator};
use crate::lock::{Entry, Provided};
use crate::version::Minor;

pub struct Resolved {
    pub operator: Operator,
    pub bundle: Arc<Bundle>,
    pub watch: Settled,
    /// `None` for a local bundle, which is not locked.
    pub entry: Option<Entry>,
    /// Whether this run has taken it from one locked bundle to another.
    pub has_moved: bool,
    pub unmet: Vec<Unmet>,
}

/// A requirement that nothing in the set or in `provided` meets.
pub struct Unmet {
    pub requirement: Requirement,
    /// An operator that would meet it if it watched the dependent's namespaces.
    pub out_of_reach: Option<String>,
}

impl Resolved {
    pub(super) fn new(Loaded { operator, bundle, entry, has_moved }: Loaded, inherited: &Inherited) -> Self {
        let is_dependency = entry.as_ref().is_some_and(Entry::is_dependency);
        let watch = if is_dependency {
            inherited.of(&operator, &bundle.csv)
        } else {
            Settled::of(&operator, Some(&bundle.csv))
        };
        Self { operator, bundle, watch, entry, has_moved, unmet: Vec::new() }
    }

    pub fn package(&self) -> &str {
        self.entry.as_ref().map_or(&self.bundle.offer.package, Entry::package)
    }

    pub fn slot(&self) -> Slot<'_> {
        Slot { name: &self.operator.name, namespace: &self.operator.namespace, package: Some(self.package()) }
    }

    /// What the directory held of it. `baseline` is paired with the operators that this is one of.
    pub fn installed_in<'a>(&self, baseline: &Baseline<'a>) -> Option<&'a Installed> {
        Some(baseline.previous(Some(&self.operator.name), &self.operator.namespace, self.package()).installed?.1)
    }

    pub fn is_dependency(&self) -> bool {
        self.entry.as_ref().is_some_and(Entry::is_dependency)
    }

    /// The message, perhaps empty, with which the bundle is deprecated.
    pub fn deprecation(&self) -> Option<&str> {
        let of_catalog = self.entry.as_ref().and_then(|entry| entry.listing()?.deprecated.as_deref());
        of_catalog.or(self.bundle.deprecated.then_some(""))
    }

    /// The last version of OpenShift that its catalog or its bundle says it works on.
    pub fn max_openshift(&self) -> Option<Minor> {
        self.entry
            .as_ref()
            .and_then(|entry| entry.bundle.max_openshift)
            .into_iter()
            .chain(self.bundle.max_openshift)
            .min()
    }

    /// What its catalog and its bundle say that it needs.
    pub fn requires(&self) -> impl Iterator<Item = &Requirement> {
        let of_catalog = self.entry.iter().flat_map(|entry| &entry.bundle.requires);
        of_catalog.filter(|requirement| !self.bundle.requires.contains(requirement)).chain(&self.bundle.requires)
    }

    fn meets(&self, requirement: &Requirement) -> bool {
        requirement.is_met_by(&self.bundle.offer)
            || self.entry.as_ref().is_some_and(|entry| requirement.is_met_by(&entry.bundle.offer))
    }

    fn watched(&self) -> Option<Vec<&str>> {
        self.watch.watch.namespaces(&self.operator.namespace)
    }

    fn watches_all_of(&self, other: &Self) -> bool {
        self.watched().is_none_or(|own| {
            other.watched().is_some_and(|theirs| theirs.iter().all(|namespace| own.binary_search(namespace).is_ok()))
        })
    }
}

/// A bundle may ask for more than its catalog says, and with no catalog nothing was solved at all.
pub fn note_unmet(config: &Config, operators: &mut [Resolved], known: &Provided) {
    let mut offers = Offers::default();
    for (position, provider) in operators.iter().enumerate() {
        let watched = provider.watched();
        for scope in watched.map_or(vec![Scope::Cluster], |all| all.into_iter().map(Scope::Namespace).collect()) {
            offers.add(position, scope, &provider.bundle.offer);
            provider.entry.iter().for_each(|entry| offers.add(position, scope, &entry.bundle.offer));
        }
    }
    for position in 0..operators.len() {
        let dependent = &operators[position];
        let unmet = |requirement: &Requirement| {
            let provider = |position: usize| Some(&operators[position]).filter(|other| other.meets(requirement));
            // Whatever watches all of the dependent's namespaces watches this one.
            let namespace = dependent.watched().and_then(|all| all.first().copied()).unwrap_or_default();
            let is_met = needs::is_given(config, requirement)
                || needs::provider(config, known, requirement).is_some()
                || offers
                    .serving(namespace, requirement)
                    .filter_map(provider)
                    .any(|other| other.watches_all_of(dependent));
            let out_of_reach =
                || offers.anywhere(requirement).find_map(provider).map(|other| other.operator.name.clone());
            (!is_met).then(out_of_reach).map(|out_of_reach| Unmet { requirement: requirement.clone(), out_of_reach })
        };
        operators[position].unmet = dependent.requires().filter_map(unmet).collect();
    }
}
