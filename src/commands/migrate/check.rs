//! `migrate check`: which Subscriptions are ready to leave OLM, and what leaving changes.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::rehearsal::Rehearsal;
use crate::cli::migrate::Check;
use crate::cli::{Inputs, ListFormat};
use crate::commands::outcome::{Outcome, Status};
use crate::config::{Config, Operator};
use crate::diagnostic::{Diagnostics, Id, listed};
use crate::k8s::Target;
use crate::migrate::readiness::{self, Reasons};
use crate::migrate::{Counterparts, Leaving, Live, Running, SubscriptionName, agreement, effects};
use crate::pipeline::{Built, Cluster, lock_options};
use crate::report::{self, JSON_VERSION};

#[derive(Serialize)]
struct Verdict {
    #[serde(flatten)]
    name: SubscriptionName,
    bundle: Option<String>,
    state: &'static str,
    reasons: Vec<String>,
    changes: Vec<String>,
}

pub fn run(arguments: &Check, found: &mut Diagnostics) -> Option<Outcome> {
    let mut reading = super::Reading::new(&arguments.origin, &arguments.client, found)?;
    let cluster = match &arguments.config {
        Some(config) => Some(super::load(config, &arguments.network, false, found)?),
        None => None,
    };
    let built = cluster.as_ref().and_then(|cluster| build(cluster, found));
    let counterparts = built.as_ref().map(counterparts);
    let counterparts = counterparts.as_ref();
    let mut names = super::distinct(&arguments.subscriptions);
    if names.is_empty() {
        names = reading.live.subscriptions();
        if let Some(cluster) = &cluster {
            names.retain(|name| is_in_config(&reading.live, name, &cluster.config, counterparts));
        }
    }
    if names.is_empty() && cluster.is_some() && !found.failed() {
        return Some(Outcome::usage(
            "the config renders none of the operators that OLM runs",
            "name the config of this cluster",
        ));
    }
    let asked = counterparts.map(|counterparts| questions(&reading.live, &names, counterparts));
    let unknown = found.take(reading.ask(asked.unwrap_or_default()))?;
    let live = &reading.live;
    let mut reasons = judge(live, live, &names, cluster.as_ref(), counterparts, found)?;
    let installs = installs(live, &names);
    let mut rehearsal = Rehearsal {
        kubectl: reading.kubectl.as_ref(),
        field_manager: arguments.field_manager.as_deref(),
        ..Rehearsal::default()
    };
    if let Some(counterparts) = counterparts {
        for (name, against) in reasons.iter_mut().filter(|(_, against)| against.is_empty()) {
            *against = found.take(rehearsal.objections(&counterparts.objects(installs.get(name))))?;
        }
    }
    let leaving = Leaving::new(live, installs.values());
    let verdict = |(name, reasons): (SubscriptionName, Vec<String>)| {
        let running = installs.get(&name);
        let rendered = counterparts.map(|counterparts| counterparts.objects(running));
        let changes = running.map(|running| effects::of(running, &leaving, rendered.as_deref()));
        let state = if reasons.is_empty() { "ready" } else { "blocked" };
        Verdict {
            name,
            bundle: running.map(|running| running.csv.name().into()),
            state,
            reasons,
            changes: changes.unwrap_or_default(),
        }
    };
    let verdicts: Vec<Verdict> = reasons.into_iter().map(verdict).collect();
    let blocked = verdicts.iter().filter(|verdict| !verdict.reasons.is_empty()).count();
    let mut notes = vec![format!("{} ready, {blocked} blocked", verdicts.len() - blocked)];
    if cluster.is_none() {
        let what = "that a catalog has the installed versions, and what their render would overwrite";
        notes.push(format!("Not checked: {what}; pass --config for that"));
    }
    notes.extend(rehearsal.unchecked());
    if !unknown.is_empty() {
        notes.push(format!("Not checked against the render, since they were not read: {}", listed(unknown)));
    }
    let others = effects::not_covered(live);
    if arguments.subscriptions.is_empty() && !others.is_empty() {
        notes.push(format!("Not checked, since only a Subscription can be migrated: {}", listed(others)));
    }
    let result = match arguments.format {
        ListFormat::Text => text(&verdicts),
        ListFormat::Json => report::json(&serde_json::json!({"version": JSON_VERSION, "subscriptions": verdicts})),
    };
    Some(Outcome { notes, status: if blocked > 0 { Status::No } else { Status::Done }, ..Outcome::printing(result) })
}

pub fn build(cluster: &Cluster, found: &mut Diagnostics) -> Option<Built> {
    found.append(cluster.found.clone());
    // That OLM runs it is why we are here.
    found.retain(|diagnostic| diagnostic.id != Id::LiveOlmInstall);
    cluster.build(&lock_options(&Inputs::default(), false), found)
}

pub fn counterparts(built: &Built) -> Counterparts<'_> {
    Counterparts::new(&built.resolution.operators, &built.rendered)
}

/// Those that OLM has installed.
fn installs<'a>(live: &'a Live, names: &[SubscriptionName]) -> BTreeMap<SubscriptionName, Running<'a>> {
    names.iter().filter_map(|name| Some((name.clone(), Running::find(live, name).ok()?))).collect()
}

fn stands_for(operator: &Operator, live: &Live, name: &SubscriptionName) -> bool {
    let package = live.subscription(name).map(|subscription| subscription.spec()["name"].str()).ok();
    operator.namespace == name.namespace && operator.request().map(|request| request.package.as_str()) == package
}

fn is_in_config(live: &Live, name: &SubscriptionName, config: &Config, counterparts: Option<&Counterparts>) -> bool {
    let is_rendered = |all: &Counterparts| Running::find(live, name).is_ok_and(|running| all.of(&running).is_some());
    counterparts.is_some_and(is_rendered) || config.operators.iter().any(|operator| stands_for(operator, live, name))
}

/// What [`judge`] needs to find in `now`, beyond a survey.
pub fn questions(live: &Live, names: &[SubscriptionName], counterparts: &Counterparts) -> Vec<Target> {
    let of_install = |running: &Running| agreement::questions(running, &counterparts.objects([running]));
    installs(live, names).values().flat_map(of_install).collect()
}

/// The reasons against each Subscription, from the cluster and from the config, unless that failed to render.
/// `live` is the cluster as the migration began, which for one that is carried on is not as it is `now`.
pub fn judge(
    live: &Live,
    now: &Live,
    names: &[SubscriptionName],
    cluster: Option<&Cluster>,
    counterparts: Option<&Counterparts>,
    found: &mut Diagnostics,
) -> Option<Reasons> {
    let mut known: Reasons = names.iter().map(|name| (name.clone(), Vec::new())).collect();
    if let Some(counterparts) = counterparts {
        let installs = installs(live, names);
        let leaving = Leaving::new(live, installs.values());
        for running in installs.values() {
            let mut objections = agreement::objections(running, &leaving, counterparts);
            if let Some(resolved) = counterparts.of(running).filter(|_| objections.is_empty()) {
                let objects = counterparts.objects([running]);
                resolved.operator.reporting(found, |found| agreement::warn(running, resolved, &objects, found));
                objections = agreement::against_cluster(running, &objects, now);
            }
            known.insert(running.name.clone(), objections);
        }
    } else if let Some(cluster) = cluster {
        blame_catalogs(live, &cluster.config, &mut known, found)?;
    }
    let may_need_olm = |running: &Running| {
        let Some(config) = cluster.map(|cluster| &cluster.config) else { return false };
        let own = counterparts.and_then(|counterparts| counterparts.of(running));
        let mut warning = Id::NeedsOlm.at(config.place.clone(), "", "");
        warning.operator = own.map(|resolved| resolved.operator.name.as_str().into());
        config.ignored.covers(&warning)
    };
    let reasons = found.take(readiness::judge(live, known, may_need_olm))?;
    cluster.map_or(Some(()), |cluster| cluster.settle(found))?;
    Some(reasons)
}

/// A catalog that lacks the installed version is an answer. Any other fault of the config is a failure.
fn blame_catalogs(live: &Live, config: &Config, known: &mut Reasons, found: &mut Diagnostics) -> Option<()> {
    found.retain(|diagnostic| {
        let is_about = |operator: &&Operator| {
            diagnostic.operator.as_deref() == Some(&operator.name)
                || operator.request().is_some_and(|request| request.place == diagnostic.place)
        };
        let operator = config
            .operators
            .iter()
            .find(is_about)
            .filter(|_| matches!(diagnostic.id, Id::NotInCatalog | Id::NoUpgradeEdge));
        let Some((_, reasons)) =
            operator.and_then(|operator| known.iter_mut().find(|(name, _)| stands_for(operator, live, name)))
        else {
            return true;
        };
        reasons.push(format!("the config cannot render the installed version: {}", diagnostic.message));
        false
    });
    for reasons in known.values_mut().filter(|reasons| reasons.is_empty()) {
        reasons.push("it cannot be compared with the config until all of that renders".into());
    }
    (!found.failed()).then_some(())
}

fn text(verdicts: &[Verdict]) -> String {
    let mut text = String::new();
    for Verdict { name, bundle, state, reasons, changes } in verdicts {
        let bundle = bundle.as_ref().map(|bundle| format!(" ({bundle})")).unwrap_or_default();
        _ = writeln!(text, "{}", report::inert(&format!("{name}{bundle}: {state}")));
        for (label, lines) in [("because", reasons), ("change", changes)] {
            for line in lines {
                _ = writeln!(text, "  {label}: {}", report::inert(line));
            }
        }
    }
    text
}
