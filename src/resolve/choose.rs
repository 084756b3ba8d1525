//! What one request may become, given the lock: the candidates that the solver picks from.

use std::sync::Arc;

use super::candidate::Candidate;
use super::context::Context;
use super::directory::DirectoryRole;
use super::options::Reach;
use super::promote;
use super::track::{Track, channel_of_start};
use crate::bundle::Description;
use crate::config::{Catalog, Operator, Policy, Request};
use crate::diagnostic::{Diagnostic, Id, Place, Result, did_you_mean, listed};
use crate::lock::{Entry, Home};
use crate::version::{Range, Version};

/// The bundle that a request has now.
struct Current<'a> {
    bundle: Arc<Description>,
    /// `None` if only the output directory has it.
    locked: Option<Candidate>,
    start: Option<&'a str>,
}

impl<'a> Current<'a> {
    fn find(context: &Context<'a>, operator: &Operator, request: &'a Request) -> Option<Self> {
        let of_entry = |entry: &'a Entry| {
            Some(Self { bundle: entry.bundle.clone(), locked: Some(context.candidate(entry)?), start: entry.start() })
        };
        let baseline = &context.baseline;
        let previous = baseline.previous(Some(&operator.name), &operator.namespace, &request.package);
        match (previous.entry, previous.installed) {
            // Only a preview or another overlay can have made an entry that a rendered directory lacks.
            (Some(entry), None)
                if context.directory.role == DirectoryRole::Target && baseline.inventory.owner.is_some() =>
            {
                of_entry(entry).filter(|current| current.is_in_range(request))
            }
            (Some(entry), _) => of_entry(entry),
            (None, Some((_, installed))) => {
                let bundle = Arc::new(installed.describe(&request.package));
                Some(Self { bundle, locked: None, start: request.start.as_deref() })
            }
            // It may be another overlay's entry, so it is a starting point and no constraint.
            (None, None) => baseline.stray(&request.package).and_then(of_entry).filter(|current| {
                current.still_meets(request)
                    && request.first().is_none_or(|first| current.start == Some(first) || current.bundle.name == first)
            }),
        }
    }

    fn is_in_range(&self, request: &Request) -> bool {
        let version = self.bundle.offer.version.as_ref();
        request.version.as_ref().is_none_or(|range| version.is_some_and(|version| range.contains(version)))
    }

    /// Whether the lock has it, and it is still what the config asks for.
    fn still_meets(&self, request: &Request) -> bool {
        let Some(Candidate { catalog, channel, .. }) = &self.locked else { return false };
        request.catalogs.iter().chain(&request.unseen_catalogs).any(|name| **name == **catalog)
            && (request.channels.is_empty() || request.channels.iter().any(|name| **name == **channel))
            && self.is_in_range(request)
            && self.new_start(request).is_none()
    }

    /// The bundle that the Subscription now begins with, if that has changed. An `update` past it is no change.
    fn new_start<'r>(&self, request: &'r Request) -> Option<&'r str> {
        let start = request.start.as_deref()?;
        (request.manual && start != self.bundle.name && Some(start) != self.start).then_some(start)
    }
}

/// Best first, and never empty. No catalog is opened for a request that the lock answers.
pub fn candidates<'a>(context: &Context<'a>, operator: &Operator, request: &'a Request) -> Result<Vec<Candidate>> {
    let current = Current::find(context, operator, request);
    let updating = context.options.updates(&operator.name, &request.package);
    if let Some(current) = current.as_ref().filter(|current| !updating && current.still_meets(request)) {
        return Ok(current.locked.iter().cloned().collect());
    }
    if request.catalogs.is_empty() {
        let current = current.filter(|current| current.still_meets(request)).and_then(|current| current.locked);
        let message = format!(
            "a ClusterExtension sees no CatalogSource and no unavailable ClusterCatalog, and there is only {}",
            listed(&request.unseen_catalogs)
        );
        let help = "add a ClusterCatalog to the input, or name the catalog in the operator's entry";
        return current
            .map(|locked| vec![locked])
            .ok_or_else(|| Id::InvalidConfig.at(request.place.clone(), message, help));
    }
    let is_exact = |range: &Range| Version::parse(range.to_string().trim_start_matches(['=', 'v'])).is_ok();
    let can_move = request.first().is_none() && !request.version.as_ref().is_some_and(is_exact);
    context.may_choose(&format!("the version of {}", operator.name), can_move, &request.place)?;
    let catalog = pick_catalog(context, &operator.namespace, request, current.as_ref())?;
    let locked_channel = current.as_ref().and_then(|current| Some(&*current.locked.as_ref()?.channel));
    let chosen = with_track(context, catalog, request, locked_channel, |track| match &current {
        Some(current) => moves(context, &operator.namespace, track, current, updating),
        None => first_install(context, &operator.namespace, track),
    });
    chosen.map_err(|mut error| {
        if error.id == Id::NotInCatalog && context.reads_locked_digest(catalog) {
            error.message += ", as of the digest in the lock";
            error.help += "; run `olmrender update` to read the catalog as it is now";
        }
        error
    })
}

/// A cluster that follows a peer starts at the peer's bundle, and failing that no further ahead if it can.
fn first_install(context: &Context, namespace: &str, track: &Track) -> Result<Vec<Candidate>> {
    let request = track.request();
    let Some(peer) = context.options.peer().filter(|_| request.installed.is_none()) else {
        return track.fresh(request.first());
    };
    if let Ok(goal) = promote::goal(context, peer, namespace, track, None) {
        return Ok(vec![goal]);
    }
    let mut candidates = track.fresh(request.first())?;
    if let Ok(theirs) = peer.entry(namespace, &request.package) {
        candidates.sort_by_key(|candidate| candidate.bundle.offer.version > theirs.bundle.offer.version);
    }
    Ok(candidates)
}

/// The catalog that the lock has, or else the first that lists the bundle.
fn catalog_of<'a>(context: &Context, eligible: &[&'a Catalog], current: &Current) -> Result<Option<&'a Catalog>> {
    let is_locked = |catalog: &&&Catalog| current.locked.as_ref().is_some_and(|locked| *locked.catalog == catalog.name);
    if let Some(catalog) = eligible.iter().find(is_locked) {
        return Ok(Some(catalog));
    }
    for catalog in eligible {
        if context.open(catalog)?.listing(&current.bundle.offer.package, &current.bundle.name).is_some() {
            return Ok(Some(catalog));
        }
    }
    Ok(None)
}

pub fn with_track<T>(
    context: &Context,
    catalog: &Catalog,
    request: &Request,
    locked_channel: Option<&str>,
    then: impl FnOnce(&Track) -> Result<T>,
) -> Result<T> {
    let index = context.open(catalog)?;
    let Some(package) = index.packages.get(&request.package) else {
        let known = index.packages.keys().map(String::as_str);
        let help = did_you_mean(
            &request.package,
            known,
            "check the name; `olmrender catalog list` shows a catalog's packages",
        );
        return Err(Id::NotInCatalog.at(
            request.place.clone(),
            format!("the catalog {} has no package {}", catalog.name, request.package),
            help,
        ));
    };
    let mut request = request.clone();
    if request.channels.is_empty()
        && request.policy == Policy::Channel
        && locked_channel != Some(&package.default_channel)
    {
        request.channels.extend(channel_of_start(package, &request).cloned());
    }
    then(&Track::new(&catalog.name, package, &request)?)
}

/// OLM parity: a catalog that has an undeprecated match wins, then priority. Versions are not compared across catalogs.
/// Another tenant's catalog comes last, whatever priority it has given itself.
fn pick_catalog<'a>(
    context: &Context<'a>,
    namespace: &str,
    request: &Request,
    current: Option<&Current>,
) -> Result<&'a Catalog> {
    let eligible = context.config.catalogs.among(request.catalogs.iter().map(String::as_str));
    if let [only] = eligible[..] {
        return Ok(only);
    }
    if let Some(catalog) = current.map(|current| catalog_of(context, &eligible, current)).transpose()?.flatten() {
        return Ok(catalog);
    }
    let standing = |catalog: &Catalog| (catalog.is_of_another_tenant(namespace), -catalog.priority);
    let mut in_order = eligible;
    in_order.sort_by_key(|catalog| standing(catalog));
    let mut matches = Vec::new();
    let mut refusal = None;
    for tier in in_order.chunk_by(|a, b| standing(a) == standing(b)) {
        for catalog in tier {
            if !context.open(catalog)?.packages.contains_key(&request.package) {
                continue;
            }
            match with_track(context, catalog, request, None, |track| {
                Ok(track.is_deprecated(&track.fresh(request.first())?[0].bundle.name))
            }) {
                Ok(deprecated) => {
                    let (is_foreign, priority) = standing(catalog);
                    matches.push(((is_foreign, deprecated, priority), *catalog));
                }
                Err(error) if error.id == Id::NotInCatalog => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        if matches.iter().any(|((_, deprecated, _), _)| !deprecated) {
            break;
        }
    }
    matches.sort_by_key(|(rank, _)| *rank);
    let package = &request.package;
    let place = request.place.clone();
    match matches[..] {
        [] => Err(refusal.unwrap_or_else(|| {
            Id::NotInCatalog.at(
                place,
                format!("no catalog has the package {package}"),
                format!("looked in: {}", listed(&request.catalogs)),
            )
        })),
        [(first, one), (second, other), ..] if first == second => {
            let message = format!("{package} is in both {} and {}, which have the same priority", one.name, other.name);
            Err(Id::AmbiguousPackage.at(place, message, "name one catalog, or raise its `priority`"))
        }
        [(_, best), ..] => Ok(best),
    }
}

/// The locked bundle as the catalog now lists it, with the content that the lock has.
pub fn relisted(track: &Track, locked: &Candidate) -> Option<Candidate> {
    let listed = track.named(&locked.bundle.name)?;
    // Content embedded in a local catalog that is no longer the request's cannot be found again there.
    let pin =
        locked.pin.clone().filter(|pin| pin.home() != Some(&Home::CatalogFolder) || listed.catalog == locked.catalog);
    Some(Candidate { pin, ..listed })
}

/// Where `update` may take a bundle, furthest first.
pub fn upgrades(context: &Context, namespace: &str, track: &Track, from: &Description) -> Vec<Candidate> {
    if let Some(peer) = context.options.peer() {
        let goal = promote::next(context, peer, namespace, track, from).ok();
        let is_news = |goal: &Candidate| {
            let locked = context.old.find(namespace, goal.package()).and_then(|entry| entry.pin.content());
            goal.bundle.name != from.name || goal.pin.as_ref().is_some_and(|pin| pin.content() != locked)
        };
        return goal.filter(is_news).into_iter().collect();
    }
    let latest = context.options.reaches(Reach::Latest);
    let in_range = |candidate: &Candidate| track.in_range(&candidate.bundle.name);
    let mut upgrades = if latest { track.path(from) } else { Vec::new() };
    upgrades.retain(in_range);
    upgrades.reverse();
    upgrades.extend(track.successors(from).into_iter().filter(in_range));
    if context.options.force && (latest || upgrades.is_empty()) {
        upgrades.splice(0..0, track.all().find(in_range).filter(|head| head.bundle.name != from.name));
    }
    upgrades
}

fn moves(
    context: &Context,
    namespace: &str,
    track: &Track,
    current: &Current,
    updating: bool,
) -> Result<Vec<Candidate>> {
    let request = track.request();
    let from = &current.bundle;
    let start = current.new_start(request);
    let listed = current.locked.as_ref().map_or_else(|| track.named(&from.name), |locked| relisted(track, locked));
    let mut stay = listed.filter(|_| start.is_none() && track.in_range(&from.name));
    if stay.is_none() && current.still_meets(request) {
        // The catalog has dropped the locked bundle, which is no reason to move.
        stay.clone_from(&current.locked);
    }
    let is_unasked = !updating && !context.options.force && current.is_in_range(request);
    if stay.is_none() && current.locked.is_none() && is_unasked {
        return Err(unrecoverable(context, from, &request.place));
    }
    let mut candidates = match start {
        Some(start) => track.successors(from).into_iter().filter(|next| next.bundle.name == start).collect(),
        None if stay.is_none() || (updating && context.unrendered(namespace, from).is_none()) => {
            upgrades(context, namespace, track, from)
        }
        None => Vec::new(),
    };
    if let Some(stay) = stay {
        candidates.push(stay);
        return Ok(candidates);
    }
    if context.options.peer().is_some() && !candidates.is_empty() {
        return Ok(candidates);
    }
    let wanted = track.fresh(start)?;
    if context.options.force || request.policy == Policy::SelfCertified {
        return Ok(wanted);
    }
    if candidates.is_empty() {
        return Err(no_edge(track, request, from, &wanted[0].bundle));
    }
    Ok(candidates)
}

/// Only the output directory has this bundle, and no catalog offers it again.
pub fn unrecoverable(context: &Context, current: &Description, place: &Place) -> Diagnostic {
    let message = format!(
        "the output directory holds {}, but {} has no entry for it and the catalog's channel does not list it",
        current.name,
        context.config.lock.display()
    );
    let help = "restore the lock from git, move along an edge with `olmrender update`, or jump with --force";
    Id::NoUpgradeEdge.at(place.clone(), message, help)
}

fn no_edge(track: &Track, request: &Request, from: &Description, to: &Description) -> Diagnostic {
    let locked = format!("{} is locked at {}", request.package, from.version);
    let message = if to.offer.version < from.offer.version {
        format!("{locked}, and {} is a downgrade", to.version)
    } else {
        format!("{locked}, and no upgrade edge leads from there to {}", to.version)
    };
    let next = listed(track.successors(from).iter().map(|next| &next.bundle.version));
    let help =
        format!("go one edge at a time (next: {next}), follow the edges with `update --latest`, or jump with --force");
    Id::NoUpgradeEdge.at(request.place.clone(), message, help)
}
