//! Keeps the dependencies that something still needs, and records who needs them.
//!
//! The same walk runs over the lock's dependencies and over a fresh solution, so the lock comes out alike either way.

use super::Direct;
use super::context::Context;
use super::lock::Locked;
use super::needs::{self, Provided};
use crate::bundle::{Offer, Requirement};

pub struct Closure {
    /// The requested entries in their order, then the dependencies.
    pub entries: Vec<Locked>,
    pub provided: Provided,
    pub complete: bool,
}

pub fn close(
    context: &Context,
    direct: &[Direct],
    requested: Vec<Locked>,
    mut pool: Vec<Locked>,
    known: &Provided,
) -> Closure {
    let config = context.config;
    let named = requested.len();
    pool.retain(|entry| {
        !config.provided.contains(&entry.package) && !requested.iter().any(|other| other.same_slot(entry))
    });
    // A dependency that is installed stays where it is, rather than move to another dependent's namespace.
    pool.sort_by_key(|entry| context.old.find(&entry.namespace, &entry.package).is_none());
    let mut closure = Closure { entries: requested, provided: Provided::new(), complete: true };
    let mut offers: Vec<Offer> = closure.entries.iter().map(Locked::offer).collect();
    closure.entries.iter_mut().chain(&mut pool).for_each(|entry| entry.needed_by.clear());

    let wants = |namespace: &str, package: &str, requires: &[Requirement]| -> Vec<_> {
        requires
            .iter()
            .map(|requirement| (namespace.to_owned(), format!("{namespace}/{package}"), requirement.clone()))
            .collect()
    };
    let of_direct =
        direct.iter().flat_map(|direct| wants(&direct.operator.namespace, &direct.offer.package, direct.requires));
    let of_requested =
        closure.entries.iter().flat_map(|entry| wants(&entry.namespace, &entry.package, &entry.requires));
    let mut pending: std::collections::VecDeque<_> = of_direct.chain(of_requested).collect();

    while let Some((namespace, dependent, requirement)) = pending.pop_front() {
        if needs::is_given(config, &requirement) || direct.iter().any(|direct| requirement.is_met_by(direct.offer)) {
            continue;
        }
        if let Some(package) = needs::provider(config, known, &requirement) {
            let met = closure.provided.entry(package.clone()).or_default();
            met.extend((!met.contains(&requirement)).then_some(requirement));
            continue;
        }
        let serves = |entry: &Locked| needs::serves(config, &entry.namespace, &namespace);
        let kept = (0..offers.len()).find(|index| {
            (*index < named || serves(&closure.entries[*index])) && requirement.is_met_by(&offers[*index])
        });
        let index = kept.or_else(|| {
            let entry =
                pool.remove(pool.iter().position(|entry| serves(entry) && requirement.is_met_by(&entry.offer()))?);
            pending.extend(wants(&entry.namespace, &entry.package, &entry.requires));
            offers.push(entry.offer());
            closure.entries.push(entry);
            Some(offers.len() - 1)
        });
        match index {
            Some(index) if index >= named => closure.entries[index].needed_by.push(dependent),
            Some(_) => {}
            None => closure.complete = false,
        }
    }
    for entry in &mut closure.entries {
        entry.needed_by.sort();
        entry.needed_by.dedup();
    }
    closure
}
