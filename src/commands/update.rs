//! `update`: move the lock forward, and say what moved and what holds the rest back.

use std::collections::BTreeSet;
use std::path::Path;

use super::outcome::{Outcome, Status};
use crate::cli::{OneBundle, ReportFormat, Update};
use crate::config::{DEFAULT_NAME, Location};
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::lock::Lock;
use crate::pipeline::{Cluster, Fleet, Mode, lock_at, lock_options};
use crate::report::moves::{self as report, OfCluster};
use crate::resolve::{self, LockMode, Options, Peer, Reach, Resolution};
use crate::source::input::Reader;
use crate::source::rendered;

/// What the update of one cluster has to say.
struct Updated {
    report: OfCluster,
    notes: Vec<String>,
    /// The names and packages of its operators.
    known: BTreeSet<String>,
}

pub fn run(arguments: &Update) -> Outcome {
    Outcome::of(|found| {
        let peer = match &arguments.from {
            Some(config) => Some(peer(config, found)?.into()),
            None => None,
        };
        let reach = if arguments.latest { Reach::Latest } else { Reach::OneEdge };
        let update = resolve::Update { reach, peer, only: arguments.operator.clone(), dry_run: arguments.dry_run };
        let options = Options { mode: LockMode::Update(update), ..lock_options(&arguments.inputs, false) };
        let fleet = Fleet::load(&arguments.inputs, &OneBundle::default(), Mode::Inspect, None);
        let is_several = fleet.is_several();
        let (updated, faults) = fleet.gather(|cluster, found| update_one(cluster, arguments, &options, found));
        found.append(faults);
        let updated: Vec<Updated> = updated.into_iter().map(|(_, updated)| updated).collect();
        if !found.failed() {
            refuse_unknown(&arguments.operator, &updated, found);
        }
        let notes = updated.iter().flat_map(|updated| updated.notes.clone()).collect();
        let reports: Vec<OfCluster> = updated.into_iter().map(|updated| updated.report).collect();
        let moves = reports.iter().flat_map(|report| &report.moves).any(|step| step.moves);
        let result = match arguments.format {
            _ if reports.is_empty() => String::new(),
            ReportFormat::Text => report::text(&reports, is_several),
            ReportFormat::Markdown => report::markdown(&reports),
            ReportFormat::Json => report::json(&reports),
        };
        let status =
            if (moves && arguments.exit_code) || found.has(Id::NotPromoted) { Status::No } else { Status::Done };
        Some(Outcome { notes, status, ..Outcome::printing(result) })
    })
}

/// Only its lock counts, so its overlays are not built.
fn peer(config: &Path, found: &mut Diagnostics) -> Option<Peer> {
    let mut faults = Diagnostics::default();
    let document = Reader::new(&[], Vec::new(), &mut faults).document_at(config);
    let Some(document) = document.filter(|_| !faults.failed()) else {
        found.append(faults);
        return None;
    };
    let name = if document.name() == DEFAULT_NAME { config.display().to_string() } else { document.name().into() };
    let path = document.lock();
    let lock = if path.exists() { found.take(lock_at(&path))? } else { Lock::default() };
    let inventory = rendered::inventory(&document.output(), &lock);
    // A cluster that has only local bundles needs no lock.
    if !path.exists() && inventory.operators().next().is_none() {
        let message = format!("{name} has no lock at {}, so there is nothing to follow", path.display());
        found.add(Id::Usage, Place::file(config.display()), message, "render that cluster first");
        return None;
    }
    Some(Peer::new(name, lock, inventory))
}

fn update_one(cluster: &Cluster, arguments: &Update, options: &Options, found: &mut Diagnostics) -> Option<Updated> {
    let config = &cluster.config;
    let _lock = cluster.hold_lock();
    let mut resolution = cluster.select(options, found)?.resolution;
    warn_of_local_bundles(&resolution, options, found);
    cluster.settle(found)?;
    let entries = resolution.lock.entries.iter();
    let of_lock = entries.flat_map(|entry| entry.dependency_name().into_iter().chain([entry.package()]));
    let of_moves = resolution.moves.iter().flat_map(|step| [step.name.as_str(), &step.package]);
    let of_config = config.operators.iter().map(|operator| operator.name.as_str());
    let known: BTreeSet<String> = of_lock.chain(of_moves).chain(of_config).map(String::from).collect();
    let mut notes = Vec::new();
    if arguments.operator.is_empty() || arguments.operator.iter().any(|asked| known.contains(asked)) {
        notes.push(write(cluster, &resolution, arguments, found)?);
        notes.extend(local_bundles(cluster, arguments));
    } else {
        resolution.moves.clear();
    }
    let report = OfCluster { name: cluster.name.clone(), file: config.place.file.to_string(), moves: resolution.moves };
    Some(Updated { report, notes, known })
}

/// Writes the lock if that is called for, and says what became of it.
fn write(cluster: &Cluster, resolution: &Resolution, arguments: &Update, found: &mut Diagnostics) -> Option<String> {
    let lock = cluster.config.lock.display();
    // A scheduled job must not be left with a changed file and nothing to propose.
    let wants_moves = arguments.exit_code || !arguments.operator.is_empty();
    Some(if !resolution.lock_changes && resolution.lock.is_empty() {
        "Nothing comes from a catalog or registry, so there is nothing to lock".into()
    } else if !resolution.lock_changes {
        format!("{lock} is unchanged")
    } else if !resolution.entries_change && wants_moves {
        format!(
            "{lock} is unchanged; only a catalog's digest has moved, and `olmrender update` with no flag records that"
        )
    } else if arguments.dry_run {
        format!("{lock} would change")
    } else {
        found.take(cluster.write_lock(resolution))?;
        format!("{lock} is updated; run `olmrender render` next")
    })
}

/// No lock holds these, so the peer's directory says what it has.
fn warn_of_local_bundles(resolution: &Resolution, options: &Options, found: &mut Diagnostics) {
    let Some(peer) = options.peer() else { return };
    let local = resolution.operators.iter().filter(|resolved| resolved.entry.is_none());
    for resolved in local.filter(|resolved| options.updates(&resolved.operator.name, resolved.package())) {
        let operator = &resolved.operator;
        let own = &resolved.bundle.csv;
        let Some(theirs) = peer.inventory.operator(&operator.name).filter(|theirs| theirs.bundle != own.name) else {
            continue;
        };
        let message = format!(
            "{} is at {}, and is not promoted: {} has {}, but this config names a local bundle",
            operator.name, own.version, peer.name, theirs.version
        );
        operator.reporting(found, |found| {
            found.add(Id::NotPromoted, operator.source_place().clone(), message, "change its `bundle`");
        });
    }
}

fn local_bundles(cluster: &Cluster, arguments: &Update) -> Option<String> {
    let is_asked = |name: &&String| arguments.operator.contains(name);
    let local =
        cluster.config.operators.iter().filter(|operator| operator.location().and_then(Location::path).is_some());
    let names: Vec<&String> = local.map(|operator| &operator.name).filter(is_asked).collect();
    (!names.is_empty())
        .then(|| format!("Not moved in {}, since the config names a local bundle: {}", cluster.name, listed(names)))
}

/// In a fleet, an operator need only be in some of the clusters.
fn refuse_unknown(asked: &[String], updated: &[Updated], found: &mut Diagnostics) {
    let known: BTreeSet<&String> = updated.iter().flat_map(|updated| &updated.known).collect();
    for name in asked.iter().filter(|name| !known.contains(name)) {
        let help = format!("name one of: {}", listed(&known));
        found.add(Id::Usage, Place::default(), format!("there is no operator {name}"), help);
    }
}
