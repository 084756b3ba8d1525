//! Why an operator cannot leave OLM now.

use std::collections::{BTreeMap, BTreeSet};

use super::index::Need;
use super::leaving::Leaving;
use super::live::{Live, SubscriptionName, Target, finalizers, is_being_deleted, owners, uid};
use super::running::Running;
use super::{FINALIZER, OLM, certificate};
use crate::checks;
use crate::diagnostic::{Id, Place, Result, listed};
use crate::k8s::{Identity, Object};

/// The reasons against each Subscription. One with none is ready.
pub type Reasons = BTreeMap<SubscriptionName, Vec<String>>;

/// Judges these Subscriptions as leaving together. One that is blocked stays, and may block others in turn.
/// `known` has each of them, with the reasons that a config has given already.
pub fn judge(live: &Live, known: Reasons, may_need_olm: impl Fn(&Running) -> bool) -> Result<Reasons> {
    let mut reasons = known;
    let mut installed = Vec::new();
    for (name, against) in &mut reasons {
        match Running::find(live, name) {
            Ok(running) => {
                against.extend(unhealthy(&running));
                against.extend(upgrading(&running));
                against.extend(made_by_another(&running));
                against.extend(needs_olm(&running).filter(|_| !may_need_olm(&running)));
                installed.push(running);
            }
            Err(error) if error.id == Id::MigrationBlocked => against.push(error.message),
            Err(error) => return Err(error),
        }
    }
    // What ties it even if all of them leave is worth knowing beside any other reason.
    let all = Leaving::new(live, &installed);
    for running in &installed {
        reasons.entry(running.name.clone()).or_default().extend(ties(running, &all));
    }
    loop {
        let ready: Vec<&Running> = installed.iter().filter(|running| reasons[&running.name].is_empty()).collect();
        let leaving = Leaving::new(live, ready.iter().copied());
        let tied = ready.iter().map(|running| (running.name.clone(), ties(running, &leaving)));
        let tied: Reasons = tied.filter(|(_, against)| !against.is_empty()).collect();
        if tied.is_empty() {
            return Ok(reasons);
        }
        reasons.extend(tied);
    }
}

fn unhealthy(running: &Running) -> Vec<String> {
    let csv = running.csv.name();
    if finalizers(running.csv).any(|finalizer| finalizer == FINALIZER) {
        return vec!["a migration is under way; carry on or roll back with its --backup".into()];
    }
    if is_being_deleted(running.csv) || is_being_deleted(running.subscription) {
        return vec!["it is being uninstalled".into()];
    }
    let phase = running.csv.body["status"]["phase"].text().unwrap_or("in no phase");
    if phase != "Succeeded" {
        return vec![format!("its CSV {csv} is {phase}, not Succeeded")];
    }
    let missing = running.deployments().into_iter().filter(|(_, live)| live.is_none());
    let mut reasons: Vec<String> = missing.map(|(name, _)| format!("its Deployment {name} is missing")).collect();
    for service in running.services().iter().filter(|service| certificate::authorities(running, service).is_empty()) {
        reasons.push(format!("no webhook configuration, APIService or CRD shows the CA of its Service {service}"));
    }
    reasons
}

fn upgrading(running: &Running) -> Option<String> {
    let installed = running.csv.name();
    let mut kin = kin(running.live, running.package(), &running.csv.identity());
    if let Some(other) = kin.find(|other| other.name() != installed) {
        return Some(format!("it is mid-upgrade: both {installed} and {} are installed", other.name()));
    }
    let status = &running.subscription.body["status"];
    let next = status["currentCSV"].text().filter(|current| *current != installed);
    match (next, latest_plan(running)) {
        (Some(_), Some(plan)) if awaits_approval(plan) => None,
        (Some(next), _) => Some(format!("it is mid-upgrade, from {installed} to {next}")),
        (None, Some(plan)) if matches!(plan.body["status"]["phase"].str(), "Installing" | "Planning") => {
            Some(format!("it is mid-upgrade: the InstallPlan {} is still running", plan.name()))
        }
        (None, _) if matches!(status["state"].str(), "UpgradePending" | "UpgradeAvailable" | "UpgradeFailed") => {
            let is_parked = latest_plan(running).is_some_and(awaits_approval);
            (!is_parked).then(|| format!("it is mid-upgrade: the Subscription is {}", status["state"].str()))
        }
        (None, _) => None,
    }
}

/// The CSVs of this package in the namespace of `csv`, and those that replace it.
fn kin<'a>(live: &'a Live, package: &str, csv: &Identity) -> impl Iterator<Item = &'a Object> + use<'a> {
    let successors = live.under(|index| &index.successors, &csv.namespace, &csv.name);
    live.under(|index| &index.of_package, &csv.namespace, package).chain(successors)
}

fn latest_plan<'a>(running: &Running<'a>) -> Option<&'a Object> {
    let name = running.subscription.body["status"]["installPlanRef"]["name"].str();
    running.live.get(&Identity::new(OLM, "InstallPlan", running.namespace(), name))
}

fn awaits_approval(plan: &Object) -> bool {
    plan.spec()["approved"].is_false()
}

/// The upgrade that waits for a person to approve it.
pub fn parked_upgrade<'a>(running: &Running<'a>) -> Option<(&'a str, &'a Object)> {
    let next = running.subscription.body["status"]["currentCSV"].text().filter(|next| *next != running.csv.name())?;
    Some((next, latest_plan(running).filter(|plan| awaits_approval(plan))?))
}

fn made_by_another(running: &Running) -> Option<String> {
    let owner = owners(running.subscription).first()?;
    Some(format!(
        "its Subscription belongs to the {} {}, which would make it again",
        owner["kind"].str(),
        owner["name"].str()
    ))
}

fn needs_olm(running: &Running) -> Option<String> {
    let reason =
        "it needs OLM: it may create Subscriptions or CSVs. If it never does, put `needs-olm` in the config's `ignore`";
    checks::rule_that_needs_olm(&running.spec).map(|_| reason.into())
}

/// What binds it to operators that stay under OLM.
fn ties(running: &Running, leaving: &Leaving) -> Vec<String> {
    let mut reasons = Vec::new();
    for (dependent, need) in dependents(running, |csv| !leaving.includes(csv)) {
        reasons.push(format!(
            "{} stays under OLM and needs its {need}, so OLM would take it back at that operator's next upgrade; {}",
            dependent.name(),
            way_to_untie(running.live, dependent)
        ));
    }
    let mut named = BTreeSet::new();
    for crd in running.spec.owned_crds.iter().map(|api| &api.name) {
        for other in leaving.staying_owners(crd).iter().filter(|other| named.insert(other.identity())) {
            reasons.push(format!(
                "{} in {} stays under OLM and owns the CRD {crd} too, so OLM and git would both write it; {}",
                other.name(),
                other.namespace(),
                way_to_untie(running.live, other)
            ));
        }
    }
    if let Some((next, plan)) = parked_upgrade(running) {
        let is_leaving = |name: &str| leaving.includes(&Identity::new(OLM, "Subscription", plan.namespace(), name));
        let others: Vec<&str> =
            owners(plan).iter().map(|owner| owner["name"].str()).filter(|name| !is_leaving(name)).collect();
        if !others.is_empty() {
            reasons.push(format!(
                "approving the InstallPlan {} for {} would also install {next}; approve it first",
                plan.name(),
                listed(others)
            ));
        }
    }
    reasons
}

fn way_to_untie(live: &Live, csv: &Object) -> &'static str {
    if live.is_subscribed(csv) {
        "move the two together"
    } else {
        "it has no Subscription and so cannot move, so uninstall it or subscribe to it first"
    }
}

/// Those of a set of other CSVs that need something which this operator offers, and none of the set does.
pub fn dependents<'a>(running: &Running<'a>, is_among: impl Fn(&Identity) -> bool) -> Vec<(&'a Object, &'a str)> {
    let needs = running.live.index().needs.get(&running.csv.identity()).into_iter().flatten();
    let mut unmet: Vec<&Need> =
        needs.filter(|need| is_among(&need.dependent) && !need.providers.iter().any(&is_among)).collect();
    unmet.dedup_by_key(|need| need.dependent.clone());
    unmet.into_iter().filter_map(|need| Some((running.live.get(&need.dependent)?, need.what.as_str()))).collect()
}

/// Fails if the namespace has a CSV or Subscription of this package other than the ones that a migration began with.
pub fn refuse_return(now: &Live, package: &str, csv: &Target, subscription: Option<&Target>) -> Result<()> {
    let namespace = &csv.identity.namespace;
    let is_known = |object: &Object, target: &Target| target.uid.as_deref() == Some(uid(object));
    let is_other_csv = |other: &&Object| !is_known(other, csv);
    let is_other_subscription = |other: &&Object| {
        other.spec()["name"].str() == package && !subscription.is_some_and(|own| is_known(other, own))
    };
    let subscriptions = now.of_olm_in("Subscription", namespace).filter(|other| !is_being_deleted(other));
    let (returned, help) = match (
        kin(now, package, &csv.identity).find(is_other_csv),
        subscriptions.clone().find(is_other_subscription),
    ) {
        (Some(other), _) => (
            other,
            "OLM has upgraded or reinstalled it; if its Subscription is still the same, roll back, and otherwise start a new migration",
        ),
        (None, Some(other)) => (other, "pause whatever syncs it, and delete it"),
        (None, None) => return Ok(()),
    };
    Err(Id::MigrationBlocked.at(
        Place::default(),
        format!("{} has appeared since the migration began", returned.identity()),
        help,
    ))
}

pub fn check_not_returned(saved: &[Running], now: &Live) -> Result<()> {
    saved.iter().try_for_each(|running| {
        refuse_return(
            now,
            running.package(),
            &Target::exactly(running.csv),
            Some(&Target::exactly(running.subscription)),
        )
    })
}

/// Until its CSV is deleted, OLM may have moved on from what an earlier run saved.
pub fn check_resumable(saved: &[Running], now: &Live) -> Result<()> {
    check_not_returned(saved, now)?;
    for running in saved {
        let Some(current) = Running::find(now, &running.name).ok().filter(|current| !is_being_deleted(current.csv))
        else {
            continue;
        };
        let has_changed = current.subscription.spec() != running.subscription.spec()
            || current.csv.body["status"]["phase"] != running.csv.body["status"]["phase"]
            || certificate::bundle(&current) != certificate::bundle(running);
        if has_changed || upgrading(&current).is_some() {
            let message = format!("{} has changed under OLM since the backup was saved", running.name);
            return Err(Id::MigrationBlocked.at(Place::default(), message, "roll back, and start again"));
        }
    }
    Ok(())
}
