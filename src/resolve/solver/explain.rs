//! Says why there is no solution, as the facts that cannot all hold.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use pubgrub::{DerivationTree, External, Ranges};

use super::{Problem, State, Variable, slot};
use crate::diagnostic::{Diagnostic, Id, listed};

type Tree = DerivationTree<Variable, Ranges<usize>, String>;

/// Sentences by rank and text, each with the versions that fill the gap in its middle.
type Facts = BTreeMap<(u8, String, String), BTreeSet<usize>>;

pub fn conflict(problem: &Problem, tree: &Tree) -> Diagnostic {
    let state = problem.state.borrow();
    let (mut facts, mut pending, mut seen) = (Facts::new(), vec![tree], HashSet::new());
    let mut place = None;
    while let Some(tree) = pending.pop() {
        match tree {
            DerivationTree::Derived(derived) if derived.shared_id.is_none_or(|id| seen.insert(id)) => {
                pending.extend([&*derived.cause1, &*derived.cause2]);
            }
            DerivationTree::External(External::FromDependencyOf(from, values, to, needed)) => {
                add(problem, &state, (from, values), (to, needed), &mut facts);
                if let (Variable::Config, Variable::Slot { namespace, package }) = (from, to) {
                    let mut requests = problem
                        .context
                        .config
                        .operators
                        .iter()
                        .filter(|o| o.namespace == *namespace)
                        .filter_map(|o| o.request());
                    place =
                        place.or(requests.find(|request| request.package == *package).map(|request| &request.place));
                }
            }
            _ => {}
        }
    }
    let sentence = |((_, before, after), indexes): (&(u8, String, String), &BTreeSet<usize>)| {
        let versions = indexes.iter().map(|index| &state.candidates[*index].version);
        format!("\n- {before}{}{after}", if indexes.is_empty() { String::new() } else { listed(versions) })
    };
    let message =
        format!("the operators' dependencies cannot all be met:{}", facts.iter().map(sentence).collect::<String>());
    let help =
        "allow other versions, add a catalog that has what is missing, or list it in `provided` if the cluster has it";
    Id::Unsolvable.at(place.unwrap_or(&problem.context.config.place).clone(), message, help)
}

fn add(
    problem: &Problem,
    state: &State,
    from: (&Variable, &Ranges<usize>),
    to: (&Variable, &Ranges<usize>),
    facts: &mut Facts,
) {
    let mut say = |rank, before: String, of: Option<(&Variable, &Ranges<usize>)>, after: String| {
        let is_meant = |index: &usize| {
            of.is_some_and(|(variable, values)| values.contains(index) && slot(&state.candidates[*index]) == *variable)
        };
        facts.entry((rank, before, after)).or_default().extend((0..state.candidates.len()).filter(is_meant));
    };
    match (from.0, to.0) {
        (Variable::Config, Variable::Slot { namespace, package }) => {
            say(0, format!("the config and lock allow {package} "), Some(to), format!(" in {namespace}"));
        }
        (Variable::Slot { package, .. }, Variable::Need(need)) => {
            say(1, format!("{package} "), Some(from), format!(" needs {}", need.requirement));
        }
        (Variable::Config, Variable::Need(need)) => {
            for direct in problem.direct.iter().filter(|direct| direct.requires.contains(&need.requirement)) {
                say(1, format!("{} needs {}", direct.operator.name, need.requirement), None, String::new());
            }
        }
        (Variable::Need(need), Variable::Slot { package, .. }) => {
            say(2, format!("{} is met by {package} ", need.requirement), Some(to), String::new());
        }
        (provider, Variable::Provider { namespace, api }) => {
            let name = if let Variable::Slot { package, .. } = provider { package } else { "a `bundle` of the config" };
            say(3, format!("{name} provides {api}, which only one operator in {namespace} may"), None, String::new());
        }
        _ => {}
    }
    if let Variable::Need(need) = to.0
        && state.options[need].as_ref().is_some_and(Vec::is_empty)
    {
        let catalogs = listed(problem.context.config.catalogs.iter().map(|catalog| &catalog.name));
        let text = format!("nothing that the config and lock allow meets {} (catalogs: {catalogs})", need.requirement);
        say(2, text, None, String::new());
    }
}
