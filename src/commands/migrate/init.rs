//! `migrate init`: write a config that renders what runs now.

use std::collections::BTreeMap;

use crate::cli::migrate::Init;
use crate::commands::init::{refuse_existing, seen_from, set_name};
use crate::commands::outcome::Outcome;
use crate::config::Location;
use crate::diagnostic::{Diagnostics, Id, Place};
use crate::k8s::Target;
use crate::migrate::starter::Starter;
use crate::migrate::{Running, readiness};
use crate::output;
use crate::source::input;

pub fn run(arguments: &Init, found: &mut Diagnostics) -> Option<Outcome> {
    let file = &arguments.output;
    found.take(refuse_existing(file))?;
    let mut reading = super::Reading::new(&arguments.origin, &arguments.client, found)?;
    let names = super::distinct(&arguments.subscriptions);
    found.take(reading.ask(names.iter().map(|name| Target::new("v1", "Namespace", "", &name.namespace)).collect()))?;
    let live = reading.live;
    let leaving = found.take(Running::all(&live, &names))?;
    let unjudged = names.iter().map(|name| (name.clone(), Vec::new())).collect();
    for (name, reasons) in found.take(readiness::judge(&live, unjudged, |_| false))? {
        for reason in reasons {
            found.add(
                Id::MigrationNote,
                Place::default(),
                format!("{name} is blocked: {reason}"),
                "`migrate apply` refuses it until that is settled",
            );
        }
    }
    let location = |source: &str| Location::parse(source, |path| seen_from(file, path.as_ref()).into());
    let catalogs: BTreeMap<String, Location> =
        arguments.catalog.iter().map(|(name, source)| (name.clone(), location(source))).collect();
    let name = set_name(file, &crate::pipeline::name_for(leaving.first()?.package()));
    let text = found.strictly(|found| {
        Some(Starter { name: &name, live: &live, leaving: &leaving, catalogs: &catalogs }.text(found))
    })?;
    if input::is_stdin(file) {
        return Some(Outcome::printing(text));
    }
    found.take(output::replace_file(file, Some(&text)))?;
    Some(Outcome::noting(format!(
        "Wrote {0}; run `olmrender render {0}`, and sync nothing until `migrate apply` has run",
        file.display()
    )))
}
