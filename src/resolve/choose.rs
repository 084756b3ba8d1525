//! What one request may become, given the lock: the candidates that the solver picks from.

use super::context::Context;
use super::lock::{Locked, Reason};
use super::track::Track;
use crate::config::{Catalog, Operator, Policy, Request};
use crate::diagnostic::{Id, Result, listed, nearest};
use crate::version;

/// Whether the lock's entry is still what the config asks for.
fn still_meets(request: &Request, locked: &Locked) -> bool {
    request.catalogs.contains(&locked.catalog)
        && (request.channels.is_empty() || request.channels.contains(&locked.channel))
        && request.version.as_ref().is_none_or(|range| locked.semver().is_some_and(|version| range.contains(&version)))
        && new_start(request, locked).is_none()
}

/// The bundle that the Subscription now begins with, if that has changed. An `update` past it is no change.
fn new_start<'a>(request: &'a Request, locked: &Locked) -> Option<&'a str> {
    request.start.as_deref().filter(|start| request.manual && *start != locked.bundle && request.start != locked.start)
}

/// Best first, and never empty. No catalog is opened for a request that the lock answers.
pub fn candidates(context: &Context, operator: &Operator, request: &Request) -> Result<Vec<Locked>> {
    let locked = context.old.find(&operator.namespace, &request.package);
    let updating = context.updates(&operator.name, &request.package);
    let mut found = match locked {
        Some(locked) if !updating && still_meets(request, locked) => vec![locked.clone()],
        _ => {
            let exact = |range: &version::Range| {
                version::Version::parse(range.to_string().trim_start_matches(['=', 'v'])).is_ok()
            };
            let can_move = request.first().is_none() && !request.version.as_ref().is_some_and(exact);
            context.may_choose(&format!("the version of {}", operator.name), can_move, &request.place)?;
            let catalog = pick_catalog(context, request, locked)?;
            with_track(context, catalog, request, |track| match locked {
                Some(locked) => moves(context, track, request, locked, updating),
                None => track.fresh(request.first()),
            })?
        }
    };
    for candidate in &mut found {
        candidate.namespace.clone_from(&operator.namespace);
        candidate.start.clone_from(&request.start);
        candidate.reason = Reason::Requested;
        candidate.name.clear();
    }
    Ok(found)
}

pub fn with_track<T>(
    context: &Context,
    catalog: &Catalog,
    request: &Request,
    then: impl FnOnce(&Track) -> Result<T>,
) -> Result<T> {
    let index = context.open(catalog)?;
    let Some(package) = index.packages.get(&request.package) else {
        let nearest = nearest(&request.package, index.packages.keys().map(String::as_str));
        let help = nearest.map_or("that catalog is empty".into(), |name| format!("the nearest name there is `{name}`"));
        return Err(Id::NotInCatalog.at(
            request.place.clone(),
            format!("the catalog {} has no package {}", catalog.name, request.package),
            help,
        ));
    };
    then(&Track::new(&catalog.name, package, request)?)
}

/// OLM parity: a catalog that has an undeprecated match wins, then priority. Versions are not compared across catalogs.
fn pick_catalog<'a>(context: &Context<'a>, request: &Request, locked: Option<&Locked>) -> Result<&'a Catalog> {
    let eligible: Vec<&Catalog> =
        context.config.catalogs.iter().filter(|catalog| request.catalogs.contains(&catalog.name)).collect();
    let held = eligible.iter().find(|catalog| locked.is_some_and(|locked| locked.catalog == catalog.name));
    if let Some(catalog) = held.or(eligible.first().filter(|_| eligible.len() == 1)) {
        return Ok(catalog);
    }
    let (mut matches, mut refusal) = (Vec::new(), None);
    for tier in eligible.chunk_by(|a, b| a.priority == b.priority) {
        for catalog in tier {
            if !context.open(catalog)?.packages.contains_key(&request.package) {
                continue;
            }
            match with_track(context, catalog, request, |track| {
                Ok(track.is_deprecated(&track.fresh(request.first())?[0].bundle))
            }) {
                Ok(deprecated) => matches.push(((deprecated, -catalog.priority), *catalog)),
                Err(error) if error.id == Id::NotInCatalog => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        if matches.iter().any(|((deprecated, _), _)| !deprecated) {
            break;
        }
    }
    matches.sort_by_key(|(rank, _)| *rank);
    let (package, place) = (&request.package, request.place.clone());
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

/// The locked bundle as the catalog now lists it, with the origin and content that the lock has.
pub fn relisted(track: &Track, locked: &Locked) -> Option<Locked> {
    let listed = track.named(&locked.bundle)?;
    // Content embedded in a local catalog that is no longer the request's cannot be found again there.
    let movable = locked.image.is_empty() && listed.catalog != locked.catalog;
    Some(if movable {
        listed
    } else {
        Locked { embedded: locked.embedded, image: locked.image.clone(), content: locked.content.clone(), ..listed }
    })
}

/// Where `update` may take a bundle, furthest first.
pub fn upgrades(context: &Context, track: &Track, locked: &Locked) -> Vec<Locked> {
    let mut found = if context.options.latest { track.path(locked) } else { Vec::new() };
    found.retain(|step| track.in_range(&step.bundle));
    found.reverse();
    found.extend(track.successors(locked).into_iter().filter(|next| track.in_range(&next.bundle)));
    if context.options.force && (context.options.latest || found.is_empty()) {
        let head = track.all().into_iter().find(|first| track.in_range(&first.bundle));
        found.splice(0..0, head.filter(|head| head.bundle != locked.bundle));
    }
    found
}

fn moves(context: &Context, track: &Track, request: &Request, locked: &Locked, updating: bool) -> Result<Vec<Locked>> {
    let start = new_start(request, locked);
    let mut stay = relisted(track, locked).filter(|_| start.is_none() && track.in_range(&locked.bundle));
    if stay.is_none() && still_meets(request, locked) {
        // The catalog has dropped the locked bundle, which is no reason to move.
        stay = Some(locked.clone());
    }
    let mut found = match start {
        Some(start) => track.successors(locked).into_iter().filter(|next| next.bundle == start).collect(),
        None if updating || stay.is_none() => upgrades(context, track, locked),
        None => Vec::new(),
    };
    let stays = stay.is_some();
    found.extend(stay);
    if stays {
        return Ok(found);
    }
    let wanted = track.fresh(start)?;
    if context.options.force || request.policy == Policy::SelfCertified {
        return Ok(wanted);
    }
    if found.is_empty() {
        let (package, from, to) = (&request.package, &locked.version, &wanted[0].version);
        let message = if wanted[0].semver() < locked.semver() {
            format!("{package} is locked at {from}, and {to} is a downgrade")
        } else {
            format!("{package} is locked at {from}, and no upgrade edge leads from there to {to}")
        };
        let next = listed(track.successors(locked).iter().map(|next| &next.version));
        let help = format!(
            "go one edge at a time (next: {next}), follow the edges with `update --latest`, or jump with --force"
        );
        return Err(Id::NoUpgradeEdge.at(request.place.clone(), message, help));
    }
    Ok(found)
}
