//! What a coming version of the cluster means for each operator.

use serde::Serialize;

use super::candidate::Candidate;
use super::choose::with_track;
use super::context::Context;
use super::directory::{Directory, DirectoryRole};
use super::fetch::Fetch;
use super::load::{self, Chosen};
use super::options::{LockMode, Options, Reach, Update};
use super::resolved::Resolved;
use super::track::Track;
use crate::baseline::Inventory;
use crate::bundle::{Bundle, Description};
use crate::config::{Catalog, Config};
use crate::diagnostic::{Diagnostics, Id, Result};
use crate::lock::{Entry, Lock, Reason};
use crate::parallel;
use crate::version::Minor;

/// How many bundles of one operator are pulled in search of one that fits.
const MOST_PULLS: usize = 40;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub name: String,
    pub version: String,
    pub state: State,
    /// The nearest version that fits the target, if this one does not.
    pub cleared_by: Option<String>,
    pub message: String,
    /// Whether its bundle does not fit the target, whatever else `state` has to say.
    #[serde(skip)]
    pub is_blocked: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Fine,
    Blocked,
    /// The target's catalog lacks it.
    Missing,
    /// The target's catalog could not be read.
    Unchecked,
}

/// `config` has the target's versions. Catalogs are read as they are now, and not at the lock's digest.
pub fn look_ahead(config: &Config, lock: &Lock, operators: &[Resolved], fetch: &dyn Fetch) -> Vec<Forecast> {
    let update = Update { reach: Reach::Latest, peer: None, only: Vec::new(), dry_run: false };
    let options = Options { mode: LockMode::Update(update), force: false, lock_help: String::new() };
    let directory = Directory { inventory: &Inventory::default(), role: DirectoryRole::Bystander };
    let context = Context::new(config, lock, directory, &options, fetch);
    parallel::map_of(context.work(), operators, |resolved| forecast(&context, resolved))
}

fn forecast(context: &Context, resolved: &Resolved) -> Forecast {
    let obstacle = obstacle(context.config, &resolved.bundle, resolved.max_openshift());
    let is_blocked = obstacle.is_some();
    let found = resolved.entry.as_ref().and_then(|entry| search(context, resolved, entry, is_blocked));
    let (state, cleared_by, message) = match (obstacle, found) {
        (obstacle, Some(Err(error))) => {
            let (state, why) = match error.id {
                Id::NotInCatalog => (State::Missing, "the target's catalog lacks it"),
                _ => (State::Unchecked, "the target's catalog was not checked"),
            };
            let before = obstacle.map(|obstacle| obstacle + "; ").unwrap_or_default();
            (state, None, format!("{before}{why}: {}", error.message))
        }
        (None, _) => (State::Fine, None, "fine".into()),
        (Some(obstacle), None) => (State::Blocked, None, format!("{obstacle}; the config names this bundle itself")),
        (Some(obstacle), Some(Ok(None))) => {
            (State::Blocked, None, format!("{obstacle}; no version of its channel was found that clears it"))
        }
        (Some(obstacle), Some(Ok(Some(Way { version, caveat })))) => {
            let message = format!("{obstacle}; {version} clears it{caveat}");
            (State::Blocked, Some(version), message)
        }
    };
    Forecast {
        name: resolved.operator.name.clone(),
        version: resolved.bundle.csv.version.clone(),
        state,
        cleared_by,
        message,
        is_blocked,
    }
}

fn obstacle(config: &Config, bundle: &Bundle, max_openshift: Option<Minor>) -> Option<String> {
    if let Some(last) = max_openshift.filter(|last| config.openshift_version.is_some_and(|target| target > *last)) {
        return Some(format!("it works up to OpenShift {last}"));
    }
    let needed = bundle.csv.needs_kube_above(config.kube_version.as_deref()?)?;
    Some(format!("it needs Kubernetes {needed}"))
}

/// A version that fits the target.
struct Way {
    version: String,
    caveat: String,
}

/// `None` if no catalog chose this bundle.
fn search(context: &Context, resolved: &Resolved, entry: &Entry, is_blocked: bool) -> Option<Result<Option<Way>>> {
    let listing = entry.listing()?;
    let catalog = context.catalog(&listing.catalog)?;
    let request = resolved.operator.request()?;
    let now = &entry.bundle;
    if let Some(version) = version_in_tag(catalog)
        .filter(|own| !is_blocked && context.config.openshift_version.is_some_and(|target| target != *own))
    {
        let message = format!("the catalog {} names the image for OpenShift {version}", catalog.name);
        return Some(Err(Id::InvalidConfig.at(catalog.place.clone(), message, "")));
    }
    Some(with_track(context, catalog, request, Some(&listing.channel), |track| {
        if track.named(&now.name).is_none() && track.successors(now).is_empty() {
            let message = format!("the channel {} has neither {} nor an upgrade from it", track.channels(), now.name);
            return Err(Id::NotInCatalog.at(request.place.clone(), message, ""));
        }
        Ok(if is_blocked { way_out(context, resolved, track, now) } else { None })
    }))
}

/// OpenShift's catalogs, and their mirrors, have a tag such as `v4.21`.
fn version_in_tag(catalog: &Catalog) -> Option<Minor> {
    let (_, tag) = catalog.location.image()?.rsplit_once(":v")?;
    Minor::parse(tag).filter(|_| tag.starts_with("4.") && tag.matches('.').count() == 1)
}

/// The nearest upgrade that fits, or else the newest older version that does.
fn way_out(context: &Context, resolved: &Resolved, track: &Track, now: &Description) -> Option<Way> {
    let config = context.config;
    let is_listed_as_fit = |candidate: &Candidate| {
        candidate.bundle.max_openshift.zip(config.openshift_version).is_none_or(|(last, target)| target <= last)
    };
    let others = track.all().filter(|other| other.bundle.name != now.name && is_listed_as_fit(other));
    let (mut newer, mut older): (Vec<_>, Vec<_>) =
        others.partition(|other| other.bundle.offer.version > now.offer.version);
    newer.sort_by(|a, b| a.bundle.offer.version.cmp(&b.bundle.offer.version));
    older.sort_by(|a, b| b.bundle.offer.version.cmp(&a.bundle.offer.version));
    // An older bundle that states no limit was only written before anyone knew of one.
    let is_too_new =
        config.kube_version.as_ref().is_some_and(|kube| resolved.bundle.csv.needs_kube_above(kube).is_some());
    older.retain(|_| is_too_new);
    let fits = |candidate: &Candidate| {
        let reason = Reason::Requested { start: None };
        let chosen = Chosen { operator: resolved.operator.clone(), candidate: candidate.clone(), reason };
        load::listed(context, &chosen, &mut Diagnostics::default())
            .is_some_and(|loaded| obstacle(config, &loaded.bundle, loaded.bundle.max_openshift).is_none())
    };
    let fit = newer.into_iter().take(MOST_PULLS).chain(older.into_iter().take(MOST_PULLS)).find(fits)?;
    let caveat = match &track.request().version {
        _ if fit.bundle.offer.version < now.offer.version => ", which is a downgrade".into(),
        _ if track.route(now, &fit.bundle.name).is_none() => ", but no upgrade edge leads there".into(),
        Some(range) if !track.in_range(&fit.bundle.name) => format!(", but `version: {range}` forbids it"),
        _ => String::new(),
    };
    Some(Way { version: fit.bundle.version.clone(), caveat })
}
