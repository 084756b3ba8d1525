//! Keeps the dependencies that something still needs, and records who needs them.
//!
//! The same walk runs over the lock's dependencies and over a fresh solution, so the lock comes out alike either way.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::candidate::Choice;
use super::context::Context;
use super::needs;
use super::solver::Solution;
use super::wanted::Wanted;
use crate::bundle::Requirement;
use crate::lock::{Dependent, Provided};

pub struct Closure {
    /// One for each request, in their order.
    pub requested: Vec<Choice>,
    pub dependencies: Vec<Dependency>,
    pub provided: Provided,
    /// Whether every requirement is met that some catalog could meet.
    pub complete: bool,
}

pub struct Dependency {
    pub choice: Choice,
    pub needed_by: BTreeSet<Dependent>,
}

/// One requirement of one operator.
struct Demand {
    namespace: String,
    package: String,
    catalog: Option<Arc<str>>,
    requirement: Requirement,
}

fn demands(namespace: &str, package: &str, catalog: Option<&Arc<str>>, requires: &[Requirement]) -> Vec<Demand> {
    let demand = |requirement: &Requirement| Demand {
        namespace: namespace.into(),
        package: package.into(),
        catalog: catalog.cloned(),
        requirement: requirement.clone(),
    };
    requires.iter().map(demand).collect()
}

fn demands_of(choice: &Choice) -> Vec<Demand> {
    demands(
        &choice.namespace,
        choice.candidate.package(),
        Some(&choice.candidate.catalog),
        &choice.candidate.bundle.requires,
    )
}

pub fn close(context: &Context, wanted: &Wanted, solution: Solution) -> Closure {
    let named = wanted.named;
    let config = context.config;
    let Solution { requested, added: mut pool, provided: known } = solution;
    pool.retain(|choice| {
        let package = choice.candidate.package();
        config.provided.iter().all(|provided| provided != package)
            && !requested.iter().any(|other| other.is_at(&choice.namespace, package))
    });
    // A dependency that is installed stays where it is, rather than move to another dependent's namespace.
    pool.sort_by_key(|choice| context.old.find(&choice.namespace, choice.candidate.package()).is_none());

    let of_named = named.iter().flat_map(|named| {
        demands(&named.operator.namespace, &named.bundle.offer.package, None, &named.bundle.requires)
    });
    let mut pending: VecDeque<Demand> = of_named.chain(requested.iter().flat_map(demands_of)).collect();
    let mut closure = Closure { requested, dependencies: Vec::new(), provided: Provided::new(), complete: true };
    while let Some(Demand { namespace, package, catalog, requirement }) = pending.pop_front() {
        if needs::is_given(config, &requirement) || named.iter().any(|named| requirement.is_met_by(&named.bundle.offer))
        {
            continue;
        }
        if let Some(provider) = needs::provider(config, &known, &requirement) {
            let met = closure.provided.entry(provider.clone()).or_default();
            met.extend((!met.contains(&requirement)).then_some(requirement));
            continue;
        }
        if closure.requested.iter().any(|choice| choice.candidate.meets(&requirement)) {
            continue;
        }
        let serves = |choice: &Choice| {
            choice.candidate.meets(&requirement) && wanted.watches.serves(&choice.namespace, &namespace)
        };
        let dependent = Dependent::new(&namespace, &package);
        if let Some(kept) = closure.dependencies.iter_mut().find(|kept| serves(&kept.choice)) {
            kept.needed_by.insert(dependent);
        } else if let Some(position) = pool.iter().position(serves) {
            let choice = pool.remove(position);
            pending.extend(demands_of(&choice));
            closure.dependencies.push(Dependency { choice, needed_by: BTreeSet::from([dependent]) });
        } else if config.catalogs.iter().any(|other| needs::can_see(config, &namespace, catalog.as_deref(), other)) {
            closure.complete = false;
        }
    }
    closure
}
