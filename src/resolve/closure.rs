//! Keeps the dependencies that something still needs, and records who needs them.
//!
//! The same walk runs over the lock's dependencies and over a fresh solution, so the lock comes out alike either way.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::candidate::Choice;
use super::context::Context;
use super::needs::{self, Need};
use super::offers::Offers;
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
    let filled: HashSet<_> = requested.iter().map(|choice| (&choice.namespace, choice.candidate.package())).collect();
    pool.retain(|Choice { namespace, candidate }| {
        !config.provided.contains(candidate.package()) && !filled.contains(&(namespace, candidate.package()))
    });
    // A dependency that is installed stays where it is, rather than move to another dependent's namespace.
    pool.sort_by_key(|choice| context.old.find(&choice.namespace, choice.candidate.package()).is_none());
    let in_pool = offers(wanted, &pool);
    let in_requested = offers(wanted, &requested);
    // The position in `dependencies` of each one of the pool that is needed.
    let mut kept: HashMap<usize, usize> = HashMap::new();

    let of_named = named.iter().flat_map(|named| {
        demands(&named.operator.namespace, &named.bundle.offer.package, None, &named.bundle.requires)
    });
    let mut pending: VecDeque<Demand> = of_named.chain(requested.iter().flat_map(demands_of)).collect();
    let mut closure = Closure { requested, dependencies: Vec::new(), provided: Provided::new(), complete: true };
    while let Some(Demand { namespace, package, catalog, requirement }) = pending.pop_front() {
        if needs::is_given(config, &requirement) || wanted.is_met_by_named(&requirement) {
            continue;
        }
        if let Some(provider) = needs::provider(config, &known, &requirement) {
            let met = closure.provided.entry(provider.clone()).or_default();
            met.extend((!met.contains(&requirement)).then_some(requirement));
            continue;
        }
        if in_requested.anywhere(&requirement).any(|position| closure.requested[position].candidate.meets(&requirement))
        {
            continue;
        }
        let serving = in_pool.serving(&namespace, &requirement).filter(|at| pool[*at].candidate.meets(&requirement));
        // One that is kept already comes before any other.
        let Some(best) = serving.min_by_key(|at| (kept.get(at).copied().unwrap_or(usize::MAX), *at)) else {
            let need = Need { requirement, namespace, catalog: catalog.as_deref().map(String::from) };
            closure.complete &= need.catalogs(config).is_empty();
            continue;
        };
        let position = *kept.entry(best).or_insert_with(|| {
            pending.extend(demands_of(&pool[best]));
            closure.dependencies.push(Dependency { choice: pool[best].clone(), needed_by: BTreeSet::new() });
            closure.dependencies.len() - 1
        });
        closure.dependencies[position].needed_by.insert(Dependent::new(&namespace, &package));
    }
    closure
}

fn offers(wanted: &Wanted, choices: &[Choice]) -> Offers {
    let mut offers = Offers::default();
    for (position, Choice { namespace, candidate }) in choices.iter().enumerate() {
        offers.add(position, wanted.watches.scope(namespace), &candidate.bundle.offer);
    }
    offers
}
