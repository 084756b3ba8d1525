//! Makes an operator of each dependency, which has no entry in the config to name it or give it settings.

use std::cmp::min_by_key;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::candidate::Choice;
use super::closure::Dependency;
use super::context::Context;
use super::load::Chosen;
use super::needs;
use crate::config::{Config, Operator, PruneGuard, Source};
use crate::k8s::names;
use crate::layout;
use crate::lock::{Dependent, Entry, Reason};

pub fn operators(context: &Context, dependencies: Vec<Dependency>) -> Vec<Chosen> {
    let config = context.config;
    let mut taken: HashSet<String> = config.operators.iter().map(|operator| operator.name.clone()).collect();
    let mut claim = |name: &String| names::is_label(name) && !layout::is_reserved(name) && taken.insert(name.clone());
    // Those that have a name keep it, before any newcomer chooses.
    let earlier_name = |Dependency { choice, .. }: &Dependency| {
        let previous = context.baseline.previous(None, &choice.namespace, choice.candidate.package());
        let locked = previous.entry.and_then(Entry::dependency_name);
        locked.or(previous.installed.map(|(folder, _)| folder)).map(String::from).filter(&mut claim)
    };
    let kept: Vec<Option<String>> = dependencies.iter().map(earlier_name).collect();
    let tenancies = tenancies(config);
    let chosen = |(Dependency { choice, needed_by }, kept): (Dependency, Option<String>)| {
        let namespace = &choice.namespace;
        let package = choice.candidate.package();
        let plain = [package.into(), format!("{namespace}-{package}")].map(|name| names::slug(&name));
        let last_resort = || names::hashed("dependency", &[namespace, package], names::MAX_LABEL);
        let name = kept.or_else(|| plain.into_iter().find(&mut claim)).unwrap_or_else(last_resort);
        Chosen {
            operator: operator(config, &tenancies, &name, &choice, &needed_by),
            candidate: choice.candidate,
            reason: Reason::Dependency { name, needed_by: needed_by.into_iter().collect() },
        }
    };
    dependencies.into_iter().zip(kept).map(chosen).collect()
}

/// What the operators that the config has in one namespace pass on to a dependency.
struct Tenancy<'a> {
    first: &'a Operator,
    /// The one that syncs first, with its position in the config.
    earliest: (usize, &'a Operator),
    prune_guards: BTreeSet<PruneGuard>,
}

fn sync_order((position, operator): (usize, &Operator)) -> (i64, usize) {
    (operator.settings.sync_wave.as_ref().and_then(|wave| wave.parse().ok()).unwrap_or(0), position)
}

fn tenancies(config: &Config) -> HashMap<&str, Tenancy<'_>> {
    let mut tenancies = HashMap::new();
    for (position, operator) in config.operators.iter().enumerate() {
        let own = (position, operator);
        let alone = Tenancy { first: operator, earliest: own, prune_guards: BTreeSet::new() };
        let tenancy = tenancies.entry(operator.namespace.as_str()).or_insert(alone);
        tenancy.earliest = min_by_key(tenancy.earliest, own, |one| sync_order(*one));
        tenancy.prune_guards.extend(&operator.settings.prune_guards);
    }
    tenancies
}

fn operator(
    config: &Config,
    tenancies: &HashMap<&str, Tenancy>,
    name: &str,
    Choice { namespace, candidate }: &Choice,
    needed_by: &BTreeSet<Dependent>,
) -> Operator {
    let neighbour = tenancies.get(namespace.as_str()).map(|tenancy| tenancy.first);
    let place = neighbour.map_or(&config.place, |operator| &operator.place).clone();
    let source = Source::Package(needs::request_for(candidate.package(), &candidate.channel));
    let mut operator = Operator::new(name, namespace, source, place);
    operator.settings.add_defaults(&config.defaults);
    // Whether the namespace is ours to create is for the operator that is there already to say.
    operator.settings.create_namespace = neighbour.map(|_| false);
    // It must be there no later than the operators that it is added for, and stay for as long.
    let dependents = needed_by.iter().map(Dependent::namespace);
    let namespaces: BTreeSet<&str> = dependents.chain([namespace.as_str()]).collect();
    let served = namespaces.iter().filter_map(|namespace| tenancies.get(namespace));
    operator.settings.prune_guards = served.clone().flat_map(|tenancy| &tenancy.prune_guards).copied().collect();
    let earliest = served.map(|tenancy| tenancy.earliest).min_by_key(|one| sync_order(*one));
    operator.settings.sync_wave = earliest.and_then(|(_, other)| other.settings.sync_wave.clone());
    operator
}
