//! Picks one candidate for each request, and the dependencies that they need, with PubGrub.

mod explain;
mod narrow;
mod problem;
mod steps;
mod values;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::fmt;

use pubgrub::{Dependencies, DependencyProvider, PackageResolutionStatistics, PubGrubError};

use super::candidate::Choice;
use super::context::Context;
use super::wanted::Wanted;
use crate::diagnostic::{Diagnostic, Id, Result};
use crate::lock::Provided;
use problem::{Problem, Variable};
use values::Values;

pub struct Solution {
    /// One for each request, in their order.
    pub requested: Vec<Choice>,
    pub added: Vec<Choice>,
    pub provided: Provided,
}

/// First with the nearest candidates for each need, which opens few catalogs. Only if that fails, with all of them.
pub fn solve(context: &Context, wanted: &Wanted) -> Result<Solution> {
    steps::restart();
    let all: Vec<Values> =
        wanted.requests.iter().map(|requested| Values::below(requested.candidates.all().len())).collect();
    let viable = narrow::viable(context, wanted).unwrap_or_else(|| all.clone());
    let mut result = attempt(Problem::new(context, wanted, &viable, false));
    let has_failed = |result: &Result<Solution>| result.as_ref().is_err_and(|error| error.id == Id::Unsolvable);
    if has_failed(&result) {
        result = attempt(Problem::new(context, wanted, &viable, true));
    }
    // The explanation must also say why the other candidates will not do.
    if has_failed(&result) && viable != all {
        result = attempt(Problem::new(context, wanted, &all, true));
    }
    result
}

fn attempt(problem: Problem) -> Result<Solution> {
    let provider = Provider { problem: RefCell::new(problem) };
    let result = pubgrub::resolve(&provider, Variable::Config, 0_usize);
    let problem = provider.problem.into_inner();
    let values = result.map_err(|error| match error {
        PubGrubError::NoSolution(tree) => explain::conflict(&problem, &tree),
        PubGrubError::ErrorRetrievingDependencies { source, .. }
        | PubGrubError::ErrorChoosingVersion { source, .. }
        | PubGrubError::ErrorInShouldCancel(source) => source.0,
    })?;
    let chosen = problem.slots.iter().enumerate().filter_map(|(number, slot)| {
        let candidate = slot.candidates[*values.get(&Variable::Slot(number))?].clone();
        Some(Choice { namespace: slot.namespace.clone(), candidate })
    });
    let mut requested: Vec<Choice> = chosen.collect();
    let added = requested.split_off(problem.wanted.requests.len());
    Ok(Solution { requested, added, provided: problem.provided })
}

/// The problem as PubGrub asks about it.
struct Provider<'a> {
    problem: RefCell<Problem<'a>>,
}

#[derive(Debug)]
struct Failure(Diagnostic);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Failure {}

/// Which variables are decided first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// There is nothing to choose, and deciding it finds a conflict early.
    Forced,
    /// In the config's order, so that they get their best candidates.
    Request(usize),
    Dependency(usize),
    Need(usize),
}

impl DependencyProvider for Provider<'_> {
    type P = Variable;
    type V = usize;
    type VS = Values;
    type Priority = Reverse<Stage>;
    type M = String;
    type Err = Failure;

    fn prioritize(&self, variable: &Variable, _: &Values, _: &PackageResolutionStatistics) -> Self::Priority {
        let problem = self.problem.borrow();
        Reverse(match *variable {
            Variable::Config | Variable::Api(_) => Stage::Forced,
            Variable::Slot(number) if number < problem.wanted.requests.len() => Stage::Request(number),
            Variable::Slot(number) => Stage::Dependency(number),
            Variable::Need(_) if problem.count(*variable) <= 1 => Stage::Forced,
            Variable::Need(number) => Stage::Need(number),
        })
    }

    fn should_cancel(&self) -> std::result::Result<(), Failure> {
        if !steps::are_used_up() {
            return Ok(());
        }
        let message = format!("choosing versions and dependencies takes more than the limit of {} steps", steps::LIMIT);
        let help = "narrow the choice with `version` or `provided`, or update fewer operators at once with --operator";
        Err(Failure(Id::LimitExceeded.at(self.problem.borrow().context.config.place.clone(), message, help)))
    }

    /// Lower values are better.
    fn choose_version(&self, variable: &Variable, allowed: &Values) -> std::result::Result<Option<usize>, Failure> {
        self.problem.borrow_mut().best(*variable, allowed).map_err(Failure)
    }

    fn get_dependencies(
        &self,
        variable: &Variable,
        value: &usize,
    ) -> std::result::Result<Dependencies<Variable, Values, String>, Failure> {
        let constraints = self.problem.borrow_mut().constraints(*variable, *value).map_err(Failure)?;
        Ok(Dependencies::Available(constraints.into_iter().collect()))
    }
}
