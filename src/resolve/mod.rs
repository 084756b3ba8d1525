//! Decides which bundle each operator gets, and which dependencies join them.
//!
//! The lock answers first. Only what it cannot answer opens a catalog and goes to the solver.

mod added;
pub mod catalog;
mod choose;
mod closure;
mod context;
mod fetched;
mod lock;
mod moves;
mod needs;
mod solver;
mod track;

use std::sync::Arc;

pub use lock::Lock;
pub use moves::Move;

use crate::bundle::{Bundle, Offer, Requirement};
use crate::config::{Config, Location, Operator};
use crate::diagnostic::{Diagnostics, Id, Result, listed};
use crate::parallel;
use catalog::Index;
use closure::Closure;
use context::Context;
use lock::Locked;

/// Bytes from outside. Every image that it is asked to open is named by digest.
pub trait Fetch: Sync {
    /// The digest that a tag has now.
    fn digest(&self, image: &str) -> Result<String>;
    fn catalog(&self, location: &Location) -> Result<Arc<Index>>;
    /// Whether the catalog holds the whole of this bundle.
    fn is_embedded(&self, origin: &Origin) -> Result<bool>;
    /// `content` is the digest to expect, which may spare the trip to `origin`.
    fn bundle(&self, origin: &Origin, content: Option<&str>, found: &mut Diagnostics) -> Option<Fetched>;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Direct(Location),
    Embedded { catalog: Location, package: String, bundle: String },
}

#[derive(Clone)]
pub struct Fetched {
    pub bundle: Arc<Bundle>,
    /// The digest of its files. Empty for a local bundle, which is not locked.
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freedom {
    /// The lock must already have every answer.
    Locked,
    /// There is no lock and none is written, so only what cannot move is allowed.
    Immovable,
    /// The lock is followed, and extended where the config has changed.
    Follow,
    Update,
}

pub struct Options {
    pub freedom: Freedom,
    /// Allows a move that has no upgrade edge.
    pub force: bool,
    /// For `Update`: all the way, not one edge.
    pub latest: bool,
    /// For `Update`: choose, but fetch no bundle that was chosen. The lock that results is not fit to be written.
    pub dry_run: bool,
    /// For `Update`: the operators or packages to move, or none for all.
    pub only: Vec<String>,
    /// How the user can bring the lock up to date.
    pub lock_help: String,
}

pub struct Resolved {
    pub operator: Operator,
    pub bundle: Arc<Bundle>,
    locked: Option<Locked>,
    /// What nothing in the set or in `provided` offers.
    pub unmet: Vec<Requirement>,
}

impl Resolved {
    /// The message, perhaps empty, with which the bundle is deprecated.
    pub fn deprecation(&self) -> Option<&str> {
        self.locked.as_ref().and_then(|entry| entry.deprecated.as_deref()).or(self.bundle.deprecated.then_some(""))
    }
}

#[derive(Default)]
pub struct Resolution {
    pub operators: Vec<Resolved>,
    pub lock: Lock,
    /// Filled by `Freedom::Update`.
    pub moves: Vec<Move>,
}

/// An operator whose bundle the config names, so that there is nothing to choose.
struct Direct<'a> {
    operator: &'a Operator,
    offer: &'a Offer,
    requires: &'a [Requirement],
}

/// After an error, the operators that could be resolved are still returned, so that their faults are found too.
pub fn resolve(
    config: &Config,
    old: &Lock,
    options: &Options,
    fetch: &dyn Fetch,
    found: &mut Diagnostics,
) -> Resolution {
    let context = Context::new(config, old, options, fetch);
    let named: Vec<_> = config.operators.iter().filter_map(|operator| Some((operator, operator.location()?))).collect();
    let loaded = parallel::reporting(&named, found, |(operator, location), found| {
        let (bundle, locked) =
            operator.reporting(found, |found| fetched::direct(&context, operator, location, found))?;
        Some(Resolved { operator: (*operator).clone(), bundle, locked, unmet: Vec::new() })
    });
    let mut resolved: Vec<Resolved> = loaded.into_iter().flatten().collect();
    let Some(closure) = choose_all(&context, &resolved, found) else {
        return Resolution { operators: resolved, ..Resolution::default() };
    };

    let direct = resolved.len();
    let mut chosen = added::with_operators(&context, closure.entries);
    if !options.dry_run {
        let loaded = parallel::reporting(&chosen, found, |(operator, entry), found| {
            let mut entry = entry.clone();
            let bundle =
                operator.reporting(found, |found| fetched::listed(&context, &mut entry, &operator.place, found))?;
            Some(Resolved { operator: operator.clone(), bundle, locked: Some(entry), unmet: Vec::new() })
        });
        resolved.extend(loaded.into_iter().flatten());
        if !found.failed() {
            note_unmet(config, &mut resolved, &closure.provided, found);
        }
        chosen.clear();
    }
    let fetched = resolved.iter().filter_map(|resolved| Some((&resolved.operator, resolved.locked.as_ref()?)));
    let entries: Vec<(&Operator, &Locked)> =
        fetched.chain(chosen.iter().map(|(operator, entry)| (operator, entry))).collect();
    let lock = Lock::new(
        context.locked_catalogs(),
        entries.iter().map(|(_, entry)| (*entry).clone()).collect(),
        closure.provided,
    );
    if lock != *old && !found.failed() {
        found.take(context.may_choose("its operators", false, &config.place));
    }
    let moves = if options.freedom == Freedom::Update {
        moves::describe(&context, &entries, &resolved[..direct])
    } else {
        Vec::new()
    };
    Resolution { operators: resolved, lock, moves }
}

/// The entry of each request, then of each dependency.
fn choose_all(context: &Context, loaded: &[Resolved], found: &mut Diagnostics) -> Option<Closure> {
    let config = context.config;
    let requests: Vec<_> =
        config.operators.iter().filter_map(|operator| Some((operator, operator.request()?))).collect();
    for (index, (operator, request)) in requests.iter().enumerate() {
        if let Some((first, _)) = requests[..index]
            .iter()
            .find(|(other, r)| other.namespace == operator.namespace && r.package == request.package)
        {
            let message = format!(
                "{} and {} both install {} into {}",
                first.name, operator.name, request.package, operator.namespace
            );
            found.add(
                Id::InvalidConfig,
                request.place.clone(),
                message,
                "a namespace holds one bundle of a package: move or remove one",
            );
        }
    }
    let candidates = parallel::map(&requests, |(operator, request)| choose::candidates(context, operator, request));
    let candidates: Vec<Vec<Locked>> = candidates.into_iter().filter_map(|result| found.take(result)).collect();
    if found.failed() {
        return None;
    }
    let direct = loaded.iter().map(|Resolved { operator, bundle, .. }| Direct {
        operator,
        offer: &bundle.offer,
        requires: &bundle.requires,
    });
    let direct: Vec<Direct> = direct.collect();

    let settled = context.options.freedom != Freedom::Update
        && candidates.iter().all(|all| all.len() == 1 && !all[0].content.is_empty());
    if settled || config.catalogs.is_empty() {
        let pool = needs::locked_dependencies(context).cloned().collect();
        let closure = closure::close(context, &direct, candidates.concat(), pool, &context.old.provided);
        if closure.complete || config.catalogs.is_empty() {
            return Some(closure);
        }
    }
    found.take(context.may_choose("every dependency", false, &config.place))?;
    let solution = found.take(solver::solve(context, &direct, &candidates))?;
    let closure = closure::close(context, &direct, solution.requested, solution.added, &solution.provided);
    for added in &closure.entries[requests.len()..] {
        found.take(context.may_choose(&format!("the dependency {}", added.package), true, &config.place))?;
    }
    Some(closure)
}

/// A bundle may ask for more than its catalog says, and with no catalog nothing was solved at all.
fn note_unmet(config: &Config, resolved: &mut [Resolved], known: &needs::Provided, found: &mut Diagnostics) {
    let offers: Vec<Offer> = resolved
        .iter()
        .flat_map(|r| r.locked.as_ref().map(Locked::offer).into_iter().chain([r.bundle.offer.clone()]))
        .collect();
    for Resolved { operator, bundle, locked, unmet } in resolved {
        let is_met = |requirement: &&Requirement| {
            needs::is_given(config, requirement)
                || needs::provider(config, known, requirement).is_some()
                || offers.iter().any(|offer| requirement.is_met_by(offer))
        };
        unmet.extend(bundle.requires.iter().filter(|requirement| !is_met(requirement)).cloned());
        let of_catalog = locked
            .iter()
            .flat_map(|entry| &entry.requires)
            .filter(|requirement| !bundle.requires.contains(requirement));
        let unchecked: Vec<_> =
            of_catalog.chain(&bundle.requires).filter(|requirement| requirement.has_cel()).collect();
        if !unchecked.is_empty() {
            let message =
                format!("{} has a CEL constraint, which was not checked: {}", operator.name, listed(unchecked));
            operator.reporting(found, |found| {
                found.add(Id::UncheckedConstraint, operator.place.clone(), message, "check it by hand");
            });
        }
    }
}
