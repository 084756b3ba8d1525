//! `status`: which version of each operator each cluster has, going by the locks and the directories. With
//! `--context`, also how each fares in its cluster.

use std::collections::HashSet;

use super::contexts;
use super::outcome::{self, Outcome};
use crate::baseline::{Baseline, InFolder, Installed, Inventory, Pair, Slot};
use crate::cli::{OneBundle, ReportFormat, Status};
use crate::config::{Operator, Request, Source};
use crate::diagnostic::{Diagnostics, Id, Severity, counted};
use crate::k8s::certificate::Expiry;
use crate::live::{self, Kubectl};
use crate::lock::{Entry, Lock};
use crate::pipeline::{Cluster, Fleet, Mode};
use crate::render::Rendered;
use crate::report::health::{Asked, Live, State};
use crate::report::status::{Matrix, Row};
use crate::resolve::{Fetch, Origin};
use crate::source::rendered;

pub fn run(arguments: &Status) -> Outcome {
    let fleet = Fleet::load(&arguments.inputs, &OneBundle::default(), Mode::Inspect, None);
    let is_several = fleet.is_several();
    let (clusters, found) = contexts::gather(fleet, &arguments.asking, rows);
    // A table that lacks a cluster would read as if the others were alike.
    if found.failed() {
        return Outcome { found, ..Outcome::default() };
    }
    let (mut names, mut rows, mut asked) = (Vec::new(), Vec::new(), Vec::new());
    for (name, (own_rows, answer)) in clusters {
        names.push(name);
        rows.extend(own_rows);
        asked.extend(answer);
    }
    let status = exit_status(&rows, &asked);
    let matrix = Matrix::new(names, rows, asked);
    let result = match arguments.format {
        ReportFormat::Text => matrix.text(),
        ReportFormat::Markdown => matrix.markdown(),
        ReportFormat::Json => matrix.json(),
    };
    let summary = is_several.then(|| format!("The clusters differ on {}", counted(matrix.differing(), "operator")));
    Outcome { found, notes: summary.into_iter().collect(), status, ..Outcome::printing(result) }
}

fn exit_status(rows: &[Row], asked: &[Asked]) -> outcome::Status {
    let of_operator = |live: &Live| match live.state {
        State::Healthy => outcome::Status::Done,
        State::Missing | State::Unhealthy | State::Drifted | State::Progressing => outcome::Status::No,
        State::Unreachable | State::Unknown => outcome::Status::Failed,
    };
    let of_clusters = asked.iter().filter(|asked| asked.error.is_some()).map(|_| outcome::Status::Failed);
    rows.iter().filter_map(|row| row.live.as_ref()).map(of_operator).chain(of_clusters).max().unwrap_or_default()
}

/// Gives each row what the cluster has of its folder.
fn ask(cluster: &Cluster, kubectl: &Kubectl, directory: &Rendered, rows: &mut [Row]) -> Asked {
    let mut answer = live::status::ask(kubectl, directory);
    for row in rows {
        row.live = Some(match &mut answer {
            Ok(answer) => (row.folder.as_ref().and_then(|folder| answer.operators.remove(folder)))
                .unwrap_or_else(|| Live::only(State::Missing, "it is not rendered, so nothing was checked".into())),
            Err(error) => Live::only(State::Unreachable, error.clone()),
        });
    }
    let (error, notices) = answer.map_or_else(|error| (Some(error), Vec::new()), |answer| (None, answer.notices));
    Asked { cluster: cluster.name.clone(), context: kubectl.context.clone(), error, notices }
}

fn rows(cluster: &Cluster, kubectl: Option<&Kubectl>, found: &mut Diagnostics) -> Option<(Vec<Row>, Option<Asked>)> {
    let config = &cluster.config;
    let lock = found.take(cluster.read_lock())?;
    let inventory = cluster.own_inventory(&lock);
    // Warnings are for `check`. A cluster whose Subscriptions come through a pipe is known by what it has rendered.
    let is_piped = config.operators.is_empty() && inventory.operators().next().is_some();
    found.retain(|fault| fault.severity == Severity::Error && !(is_piped && fault.id == Id::EmptyConfig));
    let mut rows: Vec<Row> =
        config.operators.iter().map(|operator| configured(cluster, operator, &lock, found)).collect();
    let places: HashSet<_> = rows.iter().map(|row| (row.namespace.clone(), row.package.clone())).collect();
    for (name, entry) in lock.entries.iter().filter_map(|entry| Some((entry.dependency_name()?, entry))) {
        if !places.contains(&(entry.namespace.clone(), entry.package().into())) {
            let ca_expires = config.certificates.expiry().map(Expiry::date);
            rows.push(Row { name: name.into(), dependency: true, ca_expires, ..locked(entry) });
        }
    }
    let mut rows = beside_directory(&rows, &inventory, &lock, is_piped);
    let mut asked = None;
    if let Some(kubectl) = kubectl.filter(|_| !found.failed()) {
        let directory =
            if inventory.is_empty() { Rendered::default() } else { rendered::on_disk(&config.own_output, found)? };
        asked = Some(ask(cluster, kubectl, &directory, &mut rows));
    }
    let under_olm = |package: &String| Row {
        name: package.clone(),
        package: package.clone(),
        notes: vec!["left to OLM".into()],
        ..Row::default()
    };
    rows.extend(config.olm_packages.iter().map(under_olm));
    Some((rows.into_iter().map(|row| Row { cluster: cluster.name.clone(), ..row }).collect(), asked))
}

/// These rows with what is rendered of each, and a row for each operator that only the directory has.
fn beside_directory(rows: &[Row], inventory: &Inventory, lock: &Lock, is_piped: bool) -> Vec<Row> {
    let slots = rows.iter().map(|row| Slot { name: &row.name, namespace: &row.namespace, package: Some(&row.package) });
    let baseline = Baseline::new(inventory, slots);
    let only_rendered = |pair: &Pair<'_>| {
        let Pair::Removed(name) = *pair else { return None };
        let installed = inventory.operator(name)?;
        let unlocked = || Row {
            package: installed.package.clone(),
            namespace: installed.namespace.clone(),
            version: Some(installed.version.clone()),
            ..Row::default()
        };
        let row = lock.find(&installed.namespace, &installed.package).map_or_else(unlocked, locked);
        let notes = if is_piped { Vec::new() } else { vec!["not in the config".into()] };
        Some(with_rendered(Row { name: name.into(), notes, ..row }, Some((name, installed))))
    };
    let configured = rows.iter().map(|row| with_rendered(row.clone(), baseline.before(&row.name)));
    configured.chain(baseline.pairs.iter().filter_map(only_rendered)).collect()
}

fn with_rendered(mut row: Row, rendered: Option<InFolder>) -> Row {
    let Some((folder, Installed { version, .. })) = rendered else {
        row.notes.push("not rendered".into());
        return row;
    };
    row.notes.extend((folder != row.name).then(|| format!("renamed from {folder}")));
    row.notes.extend((row.version.as_ref() != Some(version)).then(|| format!("rendered {version}")));
    Row { rendered: Some(version.clone()), folder: Some(folder.into()), ..row }
}

fn locked(entry: &Entry) -> Row {
    Row {
        package: entry.package().into(),
        namespace: entry.namespace.clone(),
        version: Some(entry.bundle.version.clone()),
        channel: entry.listing().map(|listing| listing.channel.clone()),
        content: entry.pin.content().map(String::from),
        ..Row::default()
    }
}

fn configured(cluster: &Cluster, operator: &Operator, lock: &Lock, found: &mut Diagnostics) -> Row {
    let unlocked = |package: &str| Row { package: package.into(), notes: vec!["not locked".into()], ..Row::default() };
    let row = match &operator.source {
        Source::Package(request) => match lock.find(&operator.namespace, &request.package) {
            Some(entry) => Row { notes: pending(request, entry).into_iter().collect(), ..locked(entry) },
            None => unlocked(&request.package),
        },
        Source::Bundle(location) if location.image().is_some() => {
            let entry = location.image().and_then(|image| lock.of_reference(&operator.namespace, image));
            entry.map_or_else(|| unlocked(""), locked)
        }
        Source::Bundle(location) => {
            let mut faults = Diagnostics::default();
            let fetched = cluster.session.bundle(&Origin::Direct(location.value.clone()), &mut faults);
            faults.retain(|fault| fault.severity == Severity::Error);
            operator.reporting(found, |found| found.append(faults));
            fetched.map_or_else(Row::default, |fetched| Row {
                package: fetched.bundle.offer.package.clone(),
                version: Some(fetched.bundle.csv.version.clone()),
                content: cluster.session.content_of(location),
                ..Row::default()
            })
        }
    };
    let certificates = operator.settings.certificates.as_ref().unwrap_or(&cluster.config.certificates);
    let ca_expires = certificates.expiry().map(Expiry::date);
    Row { name: operator.name.clone(), namespace: operator.namespace.clone(), ca_expires, ..row }
}

/// What the config asks for that the lock does not have yet.
fn pending(request: &Request, entry: &Entry) -> Option<String> {
    let version = entry.bundle.offer.version.as_ref();
    let range = request.version.as_ref().filter(|range| version.is_some_and(|version| !range.contains(version)));
    let is_in_channel = entry.listing().is_some_and(|listing| request.channels.contains(&listing.channel));
    let channel = request.channels.first().filter(|_| !is_in_channel).map(|name| format!("the channel {name}"));
    let start = request
        .first()
        .filter(|start| Some(*start) != entry.start() && *start != entry.bundle.name && request.installed.is_none());
    let asked = range.map(ToString::to_string).or(channel).or(start.map(String::from))?;
    Some(format!("the config asks for {asked}"))
}
