//! Picks one candidate for each request, and the dependencies that they need, with PubGrub.
//!
//! PubGrub knows only "this version of a package needs some version of that one". OLM's rules are said in those terms
//! with three kinds of [`Variable`].

mod explain;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use pubgrub::{Dependencies, DependencyProvider, PackageResolutionStatistics, PubGrubError, Ranges};

use super::Direct;
use super::context::Context;
use super::lock::Locked;
use super::needs::{self, Need, Provided};
use crate::bundle::{Gvk, Requirement};
use crate::diagnostic::{Diagnostic, Id, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Variable {
    Config,
    /// Which bundle a package has in a namespace. A value is an index into `Problem::candidates`.
    Slot {
        namespace: String,
        package: String,
    },
    /// Which bundle meets a need. A value is an index into that need's options.
    Need(Need),
    /// Which package provides an API in a namespace. A value stands for a package, and 0 for the bundles that the
    /// config names directly.
    Provider {
        namespace: String,
        api: Gvk,
    },
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

#[derive(Debug)]
struct Failure(Diagnostic);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Failure {}

pub struct Solution {
    /// One for each request, in their order.
    pub requested: Vec<Locked>,
    pub added: Vec<Locked>,
    pub provided: Provided,
}

/// `requests` has the candidates of each request, best first.
pub fn solve(context: &Context, direct: &[Direct], requests: &[Vec<Locked>]) -> Result<Solution> {
    match attempt(context, direct, requests, false) {
        Err(error) if error.id == Id::Unsolvable => attempt(context, direct, requests, true),
        result => result,
    }
}

fn attempt(context: &Context, direct: &[Direct], requests: &[Vec<Locked>], widen: bool) -> Result<Solution> {
    let state = State { provided: context.old.provided.clone(), ..State::default() };
    let mut problem = Problem { context, direct, widen, requests: Vec::new(), state: RefCell::new(state) };
    for candidates in requests {
        let indexes = candidates.iter().map(|candidate| problem.state.get_mut().intern(candidate)).collect();
        problem.requests.push((slot(&candidates[0]), indexes));
    }
    let chosen = pubgrub::resolve(&problem, Variable::Config, 0_usize).map_err(|error| match error {
        PubGrubError::NoSolution(tree) => explain::conflict(&problem, &tree),
        PubGrubError::ErrorRetrievingDependencies { source, .. }
        | PubGrubError::ErrorChoosingVersion { source, .. }
        | PubGrubError::ErrorInShouldCancel(source) => source.0,
    })?;
    let State { candidates, provided, .. } = problem.state.into_inner();
    let requested =
        problem.requests.iter().filter_map(|(slot, _)| chosen.get(slot)).map(|index| candidates[*index].clone());
    let is_added = |variable: &Variable| {
        matches!(variable, Variable::Slot { .. }) && problem.requests.iter().all(|(slot, _)| slot != variable)
    };
    let mut added: Vec<usize> =
        chosen.iter().filter(|(variable, _)| is_added(variable)).map(|(_, index)| *index).collect();
    added.sort_unstable();
    Ok(Solution {
        requested: requested.collect(),
        added: added.into_iter().map(|index| candidates[index].clone()).collect(),
        provided,
    })
}

fn slot(candidate: &Locked) -> Variable {
    Variable::Slot { namespace: candidate.namespace.clone(), package: candidate.package.clone() }
}

struct Problem<'a> {
    context: &'a Context<'a>,
    direct: &'a [Direct<'a>],
    widen: bool,
    requests: Vec<(Variable, Vec<usize>)>,
    state: RefCell<State>,
}

/// What is learned as the solver asks.
#[derive(Default)]
struct State {
    candidates: Vec<Locked>,
    indexes: HashMap<[String; 4], usize>,
    /// The candidates that meet each need, best first, or `None` if something outside the catalogs meets it.
    options: HashMap<Need, Option<Vec<usize>>>,
    packages: HashMap<String, usize>,
    /// The one namespace of each dependency that watches all of them. Two such copies would fight.
    homes: HashMap<String, String>,
    provided: Provided,
}

impl State {
    fn intern(&mut self, candidate: &Locked) -> usize {
        let key = [&candidate.namespace, &candidate.package, &candidate.catalog, &candidate.bundle].map(String::clone);
        *self.indexes.entry(key).or_insert_with(|| {
            self.candidates.push(candidate.clone());
            self.candidates.len() - 1
        })
    }
}

type Constraints = Vec<(Variable, Ranges<usize>)>;

impl Problem<'_> {
    fn options(&self, need: &Need, state: &mut State) -> Result<Option<Vec<usize>>> {
        let (config, requirement) = (self.context.config, &need.requirement);
        if needs::is_given(config, requirement)
            || needs::provider(config, &state.provided, requirement).is_some()
            || self.direct.iter().any(|direct| requirement.is_met_by(direct.offer))
        {
            return Ok(None);
        }
        let requested = self.requests.iter().flat_map(|(_, indexes)| indexes).copied();
        let mut options: Vec<usize> =
            requested.filter(|index| requirement.is_met_by(&state.candidates[*index].offer())).collect();
        if !options.is_empty() && !self.widen {
            return Ok(Some(options));
        }
        for mut addition in needs::additions(self.context, need, self.widen)? {
            if config.provided.contains(&addition.package) {
                state.provided.entry(addition.package).or_default().push(requirement.clone());
                return Ok(None);
            }
            // A second copy beside one that the config names would only hide the conflict with it.
            let is_named = self.direct.iter().any(|direct| direct.offer.package == addition.package)
                || self.requests.iter().any(|(_, indexes)| state.candidates[indexes[0]].package == addition.package);
            if needs::serves_all(config, &addition.namespace) {
                let home = state.homes.entry(addition.package.clone()).or_insert_with(|| addition.namespace.clone());
                addition.namespace.clone_from(home);
            }
            if !is_named {
                options.push(state.intern(&addition));
            }
        }
        Ok(Some(options))
    }

    fn needs(
        &self,
        namespace: &str,
        catalog: &str,
        requires: &[Requirement],
        state: &mut State,
    ) -> Result<Constraints> {
        let mut constraints = Vec::new();
        for requirement in requires {
            let need = Need { requirement: requirement.clone(), namespace: namespace.into(), catalog: catalog.into() };
            if !state.options.contains_key(&need) {
                let options = self.options(&need, state)?;
                state.options.insert(need.clone(), options);
            }
            if state.options[&need].is_some() {
                constraints.push((Variable::Need(need), Ranges::full()));
            }
        }
        Ok(constraints)
    }

    fn constraints(&self, variable: &Variable, value: usize) -> Result<Constraints> {
        let state = &mut *self.state.borrow_mut();
        let provides = |namespace: &str, apis: &[Gvk], provider: usize| -> Constraints {
            apis.iter()
                .map(|api| {
                    (Variable::Provider { namespace: namespace.into(), api: api.clone() }, Ranges::singleton(provider))
                })
                .collect()
        };
        match variable {
            Variable::Config => {
                let any_of = |indexes: &[usize]| {
                    indexes.iter().fold(Ranges::empty(), |all, index| all.union(&Ranges::singleton(*index)))
                };
                let mut constraints: Constraints =
                    self.requests.iter().map(|(slot, indexes)| (slot.clone(), any_of(indexes))).collect();
                for direct in self.direct {
                    constraints.extend(self.needs(&direct.operator.namespace, "", direct.requires, state)?);
                    constraints.extend(provides(&direct.operator.namespace, &direct.offer.apis, 0));
                }
                Ok(constraints)
            }
            Variable::Slot { namespace, package } => {
                let candidate = state.candidates[value].clone();
                let next = state.packages.len() + 1;
                let mut constraints =
                    provides(namespace, &candidate.apis, *state.packages.entry(package.clone()).or_insert(next));
                let offer = candidate.offer();
                let from_others: Vec<_> =
                    candidate.requires.into_iter().filter(|requirement| !requirement.is_met_by(&offer)).collect();
                constraints.extend(self.needs(namespace, &candidate.catalog, &from_others, state)?);
                Ok(constraints)
            }
            Variable::Need(need) => {
                let option = state.options[need].iter().flatten().nth(value);
                Ok(option
                    .map(|index| (slot(&state.candidates[*index]), Ranges::singleton(*index)))
                    .into_iter()
                    .collect())
            }
            Variable::Provider { .. } => Ok(Vec::new()),
        }
    }
}

impl DependencyProvider for Problem<'_> {
    type P = Variable;
    type V = usize;
    type VS = Ranges<usize>;
    type Priority = Reverse<(u8, usize)>;
    type M = String;
    type Err = Failure;

    /// Requests are decided first and in the config's order, so that they get their best candidates.
    fn prioritize(&self, variable: &Variable, _: &Ranges<usize>, _: &PackageResolutionStatistics) -> Self::Priority {
        let request = self.requests.iter().position(|(slot, _)| slot == variable);
        Reverse(match (variable, request) {
            (Variable::Config | Variable::Provider { .. }, _) => (0, 0),
            (_, Some(position)) => (1, position),
            (Variable::Slot { .. }, _) => (2, 0),
            (Variable::Need(_), _) => (3, 0),
        })
    }

    fn choose_version(
        &self,
        variable: &Variable,
        allowed: &Ranges<usize>,
    ) -> std::result::Result<Option<usize>, Failure> {
        let state = self.state.borrow();
        let count = match variable {
            Variable::Config => 1,
            Variable::Slot { .. } => state.candidates.len(),
            Variable::Need(need) => state.options[need].as_ref().map_or(0, Vec::len),
            Variable::Provider { .. } => state.packages.len() + 1,
        };
        Ok((0..count).find(|value| {
            allowed.contains(value)
                && (!matches!(variable, Variable::Slot { .. }) || slot(&state.candidates[*value]) == *variable)
        }))
    }

    fn get_dependencies(
        &self,
        variable: &Variable,
        value: &usize,
    ) -> std::result::Result<Dependencies<Variable, Ranges<usize>, String>, Failure> {
        Ok(Dependencies::Available(self.constraints(variable, *value).map_err(Failure)?.into_iter().collect()))
    }
}
