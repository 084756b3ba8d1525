//! `check`: render in memory with every rule on, and print the diagnostics as the result.

use std::collections::BTreeMap;
use std::path::Path;

use super::look_ahead;
use super::outcome::{self, Outcome, Status};
use crate::checks;
use crate::cli::{Check, CheckFormat};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Severity, counted};
use crate::pipeline::{Cluster, Comparison, Fleet, Mode, Selection, lock_options};
use crate::report::{self, diagnostics, sarif};
use crate::source::{disk, input};

pub fn run(arguments: &Check) -> Outcome {
    let mut fleet = Fleet::load(&arguments.inputs, &arguments.one, Mode::Check, None);
    if arguments.one.bundle.is_none() {
        fleet.refuse_overlapping_outputs();
    }
    let configs = fleet.clusters.iter().map(|cluster| (cluster.name.clone(), cluster.config.place.clone())).collect();
    let options = lock_options(&arguments.inputs, arguments.locked);
    let looks_ahead = arguments.inputs.openshift_version.is_some() || arguments.inputs.kube_version.is_some();
    let (results, found) = fleet.gather(|cluster, found| {
        let selection = cluster.select(&options, found)?;
        let ahead = if looks_ahead { look_ahead::of(cluster, &selection, found) } else { Vec::new() };
        let notes = check_one(cluster, selection, arguments, found).unwrap_or_default();
        look_ahead::advise(&ahead, found);
        Some((notes, ahead))
    });
    let mut notes = Vec::new();
    let mut ahead = Vec::new();
    for (_, (own_notes, own_ahead)) in results {
        let unheard: Vec<String> = own_notes.into_iter().filter(|note| !notes.contains(note)).collect();
        notes.extend(unheard);
        ahead.extend(own_ahead);
    }
    let all = found.sorted();
    let errors = all.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    let result = match arguments.format {
        CheckFormat::Text => outcome::as_text(&all) + &look_ahead::text(&ahead),
        CheckFormat::Json => {
            let mut document = diagnostics::json(&all);
            if looks_ahead {
                document["lookAhead"] = serde_json::json!(ahead);
            }
            report::json(&document)
        }
        CheckFormat::Sarif => sarif::write(&all, |diagnostic| in_repository(diagnostic, &configs, arguments)),
        CheckFormat::Github => diagnostics::github(&all),
    };
    if matches!(arguments.format, CheckFormat::Sarif | CheckFormat::Github) {
        notes.extend(look_ahead::text(&ahead).lines().map(String::from));
    }
    notes.push(format!("{}, {}", counted(errors, "error"), counted(all.len() - errors, "warning")));
    Outcome {
        notes,
        result,
        styled: matches!(arguments.format, CheckFormat::Text),
        status: status(&all, &ahead, arguments),
        ..Outcome::default()
    }
}

/// That a bundle does not fit the version of Kubernetes that was asked about is an answer, and no failure.
fn status(all: &[Diagnostic], ahead: &[look_ahead::Line], arguments: &Check) -> Status {
    let is_answer = |error: &Diagnostic| error.id == Id::KubeVersion && arguments.inputs.kube_version.is_some();
    let errors = all.iter().filter(|diagnostic| diagnostic.severity == Severity::Error);
    let of_errors = errors.map(|error| if is_answer(error) { Status::No } else { Status::Failed });
    of_errors.chain(ahead.iter().filter(|line| line.objects).map(|_| Status::No)).max().unwrap_or_default()
}

/// Returns the notes for the summary.
fn check_one(
    cluster: &Cluster,
    selection: Selection,
    arguments: &Check,
    found: &mut Diagnostics,
) -> Option<Vec<String>> {
    let built = cluster.render(selection, found)?;
    if cluster.has_config() {
        // A stale directory is for `render --check` to report. What would stop a render is reported here.
        Comparison::new(cluster, &built, arguments.permits.adopt, found)?.gate(&arguments.permits, found);
    } else {
        cluster.gate_stream(&built, found)?;
    }
    Some(checks::notes(&cluster.config, &built.resolution.operators, &built.rendered))
}

/// A file to show the diagnostic in: its own, else the config of its cluster. An image or a pipe is no file.
fn in_repository(diagnostic: &Diagnostic, configs: &BTreeMap<String, Place>, arguments: &Check) -> Place {
    let of_cluster = diagnostic.clusters.first().and_then(|name| configs.get(&**name));
    let named = arguments.inputs.configs.first().map(|path| Place::file(path.display()));
    let mut places = std::iter::once(&diagnostic.place).chain(of_cluster).chain(configs.values()).chain(&named);
    let Some(place) = places.find(|place| Path::new(&*place.file).is_file()) else {
        return Place::file(input::DEFAULT_CONFIG);
    };
    let file = disk::relative(&disk::canonical(Path::new(&*place.file)), &disk::canonical(Path::new(".")));
    Place::file(file).at(place.pos)
}
