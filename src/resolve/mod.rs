//! Decides which bundle each operator gets, and which dependencies join them.
//!
//! The lock answers first. Only what it cannot answer opens a catalog and goes to the solver.

mod added;
mod candidate;
pub mod catalog;
mod choose;
mod closure;
mod context;
mod continuity;
mod directory;
mod fetch;
mod keep;
mod load;
mod look_ahead;
mod moves;
mod needs;
mod offers;
mod options;
mod outdated;
mod peer;
mod promote;
mod resolved;
mod solver;
mod supply;
mod track;
mod wanted;
mod watch;
mod way;

pub use directory::{Directory, DirectoryRole};
pub use fetch::{Fetch, Fetched, Origin};
pub use look_ahead::{Forecast, State, look_ahead};
pub use moves::Move;
pub use options::{LockMode, Options, Reach, Update};
pub use peer::Peer;
pub use resolved::Resolved;
pub use way::{Way, Ways};

use crate::config::{Config, Operator};
use crate::diagnostic::{Diagnostics, Result};
use crate::lock::{Entry, Lock, Provided};
use crate::parallel;
use candidate::Choice;
use closure::Closure;
use context::Context;
use load::{Chosen, Loaded};
use solver::Solution;
use wanted::{Requested, Wanted};
use watch::Inherited;

#[derive(Default)]
pub struct Resolution {
    pub operators: Vec<Resolved>,
    pub lock: Lock,
    /// Whether that is not the lock that the run began with.
    pub lock_changes: bool,
    /// Whether the two differ in more than the digests of catalogs.
    pub entries_change: bool,
    /// Filled by `LockMode::Update`.
    pub moves: Vec<Move>,
}

/// After an error, the operators that could be resolved are still returned, so that their faults are found too.
pub fn resolve(
    config: &Config,
    old: &Lock,
    directory: Directory,
    options: &Options,
    fetch: &dyn Fetch,
    found: &mut Diagnostics,
) -> Resolution {
    let context = Context::new(config, old, directory, options, fetch);
    let checked = |mut loaded: Loaded, found: &mut Diagnostics| {
        continuity::check(&context, &mut loaded, found);
        loaded
    };
    let named: Vec<_> = config.operators.iter().filter_map(|operator| Some((operator, operator.location()?))).collect();
    let named = parallel::reporting_of(context.work(), &named, found, |(operator, location), found| {
        operator.reporting(found, |found| {
            load::named(&context, operator, location, found).map(|loaded| checked(loaded, found))
        })
    });
    let named: Vec<Loaded> = named.into_iter().flatten().collect();
    let resolved = |loaded: &Loaded| Resolved::new(loaded.clone(), &Inherited::default());
    let mut operators: Vec<Resolved> = named.iter().map(resolved).collect();
    let mut wanted = Wanted::new(&context, &named, found);
    let chosen = wanted.as_mut().and_then(|wanted| found.take(choose_all(&context, wanted)));
    let Some((wanted, (chosen, provided))) = wanted.zip(chosen) else {
        return Resolution { operators, ..Resolution::default() };
    };

    let mut unfetched = Vec::new();
    if options.is_dry_run() {
        unfetched.extend(chosen.iter().map(|chosen| (&chosen.operator, load::unfetched(chosen))));
    } else {
        let loaded = parallel::reporting_of(context.work(), &chosen, found, |chosen, found| {
            chosen
                .operator
                .reporting(found, |found| load::listed(&context, chosen, found).map(|loaded| checked(loaded, found)))
        });
        operators.extend(loaded.into_iter().flatten().map(|loaded| Resolved::new(loaded, &wanted.watches)));
        if !found.failed() {
            resolved::note_unmet(config, &mut operators, &provided);
            outdated::warn(&context, &operators, found);
        }
    }
    let fetched = operators.iter().filter_map(|resolved| Some((&resolved.operator, resolved.entry.as_ref()?)));
    let entries: Vec<(&Operator, &Entry)> =
        fetched.chain(unfetched.iter().map(|(operator, entry)| (*operator, entry))).collect();
    let lock = keep::lock(&context, &operators, entries.iter().map(|(_, entry)| (*entry).clone()).collect(), provided);
    let lock_changes = lock != *old;
    if lock_changes && !found.failed() {
        found.take(context.may_choose("its operators", false, &config.place));
    }
    let moves = options.update().map(|_| moves::describe(&context, &entries, &named, &lock, found)).unwrap_or_default();
    let entries_change = lock.entries != old.entries || lock.provided != old.provided;
    Resolution { operators, lock, lock_changes, entries_change, moves }
}

/// Who serves whom depends on what each bundle watches, and so on the choice. This ends a choice that keeps flipping.
const MOST_ROUNDS: usize = 4;

/// Each request, then each dependency.
fn choose_all(context: &Context, wanted: &mut Wanted) -> Result<(Vec<Chosen>, Provided)> {
    let mut rounds = 0;
    let closure = loop {
        let closure = as_locked(context, wanted).map_or_else(|| solved(context, wanted), Ok)?;
        rounds += 1;
        if !wanted.settle_watches(context, &closure.requested) || rounds == MOST_ROUNDS {
            break closure;
        }
    };
    let requested =
        wanted.requests.iter().zip(closure.requested).map(|(requested, choice)| requested.choose(choice.candidate));
    Ok((requested.chain(added::operators(context, closure.dependencies)).collect(), closure.provided))
}

/// The answer, if it needs no solving: the lock has all that a catalog could give.
fn as_locked(context: &Context, wanted: &Wanted) -> Option<Closure> {
    let is_locked = |requested: &Requested| matches!(requested.candidates.all(), [only] if only.pin.is_some());
    if context.options.update().is_some() || !wanted.requests.iter().all(is_locked) {
        return None;
    }
    let only = |requested: &Requested| Choice {
        namespace: requested.operator.namespace.clone(),
        candidate: requested.candidates.all()[0].clone(),
    };
    let solution = Solution {
        requested: wanted.requests.iter().map(only).collect(),
        added: supply::locked_dependencies(context),
        provided: context.old.provided.clone(),
    };
    Some(closure::close(context, wanted, solution)).filter(|closure| closure.complete)
}

fn solved(context: &Context, wanted: &Wanted) -> Result<Closure> {
    let place = &context.config.place;
    context.may_choose("every dependency", false, place)?;
    let closure = closure::close(context, wanted, solver::solve(context, wanted)?);
    for added in &closure.dependencies {
        context.may_choose(&format!("the dependency {}", added.choice.candidate.package()), true, place)?;
    }
    Ok(closure)
}
