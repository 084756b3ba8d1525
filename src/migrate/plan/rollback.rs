//! The steps that give operators back to OLM, from the objects that were saved.

use std::collections::BTreeSet;

use super::{Action, Condition, Edit, Plan, takeover};
use crate::baseline::Installed;
use crate::diagnostic::{Diagnostics, Id, Place, Result};
use crate::k8s::Object;
use crate::migrate::fields::Transfer;
use crate::migrate::handover::{Handover, Standing};
use crate::migrate::live::{CSV, Live, Target, is_being_deleted};
use crate::migrate::marks::{self, MANAGED};
use crate::migrate::overwrites::Overwrite;
use crate::migrate::running::{Running, Surface};
use crate::yaml::{Node, map};

const PROVIDED_APIS: &str = "olm.providedAPIs";

/// Whether OLM still runs every operator as it did, so that there is little to undo.
pub fn is_untouched(handover: &Handover, now: &Live) -> bool {
    handover.installs.iter().all(|running| {
        now.find(&Target::exactly(running.subscription)).is_some()
            && !now.find(&Target::exactly(running.csv)).is_some_and(is_being_deleted)
    })
}

/// For a run that stopped before it deleted a CSV.
pub fn abort(handover: &Handover) -> Plan {
    let csvs = handover.csv_targets();
    let cluster_wide = handover.kept.iter().map(|kept| kept.live).filter(|object| object.namespace().is_empty());
    let owned = cluster_wide.filter(|object| handover.installs.iter().any(|running| running.owns(object)));
    let mark = |object: &Object| (Target::exactly(object), Edit::Mark(marks::of(&object.body["metadata"])));
    let mut plan = Plan::default();
    plan.step("Leave the CSV to OLM", [Action::edit(&csvs, &Edit::Release), Action::Edit(owned.map(mark).collect())]);
    delete_made(&mut plan, handover);
    plan
}

/// A deleted CSV cannot be brought back, only made again. So a run that stopped midway first sees it safely gone.
pub fn finish_detaching(handover: &Handover, now: &Live) -> Plan {
    let mut plan = Plan::default();
    let saved = handover.installs.iter().flat_map(|running| [running.csv, running.subscription]);
    if saved.map(Target::exactly).any(|target| now.find(&target).is_some()) {
        takeover::detach(&mut plan, handover);
    }
    plan
}

/// The saved objects describe the operator as it was, so OLM would undo whatever has been done to it since.
pub fn check_unchanged(handover: &Handover, now: &Live) -> Result<()> {
    let refuse = |message: String, help: &str| Err(Id::MigrationBlocked.at(Place::default(), message, help));
    for running in &handover.installs {
        let deployments = running.deployments().into_values().flatten().filter_map(|saved| now.get(&saved.identity()));
        let mut bundles = deployments.filter_map(Installed::from_deployment).map(|installed| installed.bundle);
        if let Some(bundle) = bundles.find(|bundle| bundle != running.csv.name()) {
            let message = format!(
                "{} runs {bundle} now, and the backup would take it back to {}",
                running.name,
                running.csv.name()
            );
            return refuse(
                message,
                "a backup serves only until the first upgrade; sync that version again first, if its CRDs allow",
            );
        }
    }
    for kept in handover.kept.iter().filter(|kept| kept.standing == Standing::Certificate) {
        let certificate = |secret: &Object| secret.body["data"]["tls.crt"].clone();
        if now.get(&kept.live.identity()).map(certificate) != Some(certificate(kept.live)) {
            let message = format!("{} no longer holds OLM's certificate", kept.live.identity());
            return refuse(
                message,
                "go back to `provider: manual` with OLM's CA, and restore that Secret from the backup",
            );
        }
    }
    for group in &handover.groups {
        let mut others = now.of_olm_in("OperatorGroup", group.live.namespace());
        if let Some(other) = others.find(|other| other.name() != group.live.name()) {
            return refuse(
                format!("there is a new {}, and OLM allows one in a namespace", other.identity()),
                "delete it first",
            );
        }
    }
    Ok(())
}

/// Without its group OLM fails the CSV, and without its catalog it cannot resolve the Subscription.
pub fn check_ground(handover: &Handover, now: &Live, found: &mut Diagnostics) {
    let mut refuse = |message: String, help: &str| found.add(Id::MigrationBlocked, Place::default(), message, help);
    for running in &handover.installs {
        let namespace = running.namespace();
        let is_restored = handover.groups.iter().any(|group| group.live.namespace() == namespace);
        let is_working = |group: &Object| !is_being_deleted(group) && !takeover::is_parked(group);
        if !is_restored && !now.of_olm_in("OperatorGroup", namespace).any(is_working) {
            refuse(
                format!("{namespace} has no working OperatorGroup, and this backup does not make one"),
                "roll back in the reverse order of the moves: the one that deleted the group comes first",
            );
        }
        let catalog = running.catalog_source();
        if now.get(&catalog).is_none() {
            refuse(format!("the {catalog} of {} is gone", running.name), "create it again first");
        }
    }
}

/// While its list of APIs is static, OLM does not empty its roles for want of a CSV. But it uninstalls an operator
/// whose APIs are not in that list.
fn static_group(saved: &Object, now: &Live) -> Object {
    let listed = saved.annotations()[PROVIDED_APIS].str().split_terminator(',');
    let mut apis: BTreeSet<String> = listed.map(String::from).collect();
    for csv in now.of_olm_in(CSV, saved.namespace()) {
        apis.extend(Surface::of(csv).offer.apis.iter().map(ToString::to_string));
    }
    let mut group = as_new(saved, &map! { "staticProvidedAPIs" => true });
    group.annotate(PROVIDED_APIS, &apis.into_iter().collect::<Vec<_>>().join(","));
    group
}

pub fn give_back(handover: &Handover, now: &Live, field_manager: &str, overwritten: &[Overwrite]) -> Plan {
    let installs = &handover.installs;
    let csvs: Vec<Target> = installs.iter().map(|running| Target::named_as(running.csv)).collect();
    let kept = handover.kept_targets();
    let mut plan = Plan::default();

    // Otherwise OLM does not see the Secret, and makes a new key.
    let was_seen = handover.kept.iter().filter(|kept| kept.live.labels().get(MANAGED).is_some());
    let was_seen: Vec<Target> = was_seen.map(|kept| Target::named_as(kept.live)).collect();
    plan.step(
        "Show OLM what stayed",
        [Action::edit(&was_seen, &Edit::set_label("label for OLM", MANAGED, "true")), Action::Settle],
    );

    let groups = handover.groups.iter().map(|group| static_group(group.live, now));
    plan.step("Create the OperatorGroup", [Action::Restore(groups.collect())]);

    // An InstallPlan would write the bundle's CRDs over the live conversion settings, so the CSV comes first.
    let waiting = installs.iter().map(|running| as_new(running.csv, &map! { "minKubeVersion" => "99.0.0" }));
    plan.step("Create the CSV, and keep it Pending", [Action::Restore(waiting.collect())]);

    // Its `config` must be in place before OLM installs.
    let manual =
        installs.iter().map(|running| as_new(running.subscription, &map! { "installPlanApproval" => "Manual" }));
    plan.step(
        "Create the Subscription",
        [Action::Restore(manual.collect())].into_iter().chain(installs.iter().map(adopt)),
    );

    // Not earlier: OLM deletes an APIService whose labelled CSV is missing.
    let is_tenants = |object: &&Object| object.labels().get(crate::migrate::live::COPIED_FROM).is_some();
    let access = handover.replaced.iter().copied().filter(|object| !object.kind().ends_with("WebhookConfiguration"));
    let (of_tenants, own): (Vec<&Object>, Vec<&Object>) = access.partition(is_tenants);
    let marked = handover.kept.iter().map(|kept| kept.live);
    let restored = marked.chain(own).map(|object| as_new(object, &Node::default()));
    let transfer = Transfer { from: vec![field_manager.into()], to: "olm".into(), operation: "Update" };
    let actions = [Action::Restore(restored.collect()), Action::edit(&kept, &Edit::Transfer(transfer)), Action::Settle];
    plan.step("Restore OLM's marks, roles and bindings", actions);

    let start = installs.iter().map(|running| as_saved(running.csv, "minKubeVersion", "let OLM install"));
    let succeeded = csvs.iter().map(|csv| Action::Await(csv.clone(), Condition::Succeeded));
    plan.step("Let OLM install", [Action::Edit(start.collect())].into_iter().chain(succeeded));

    // While the rendered roles exist, OLM takes the permissions as met and makes none of these.
    let copy = |role: &&Object| Target::csv(role.namespace(), role.labels()["olm.owner"].str());
    let copies = of_tenants
        .iter()
        .filter(|object| object.kind() == "Role")
        .map(|role| Action::Await(copy(role), Condition::Exists));
    let tenants = Action::Restore(of_tenants.iter().map(|object| as_new(object, &Node::default())).collect());
    plan.step("Restore the roles in watched namespaces", copies.chain([tenants, Action::Settle]));
    delete_made(&mut plan, handover);

    // Not earlier: OLM writes the whole of a Deployment as it installs.
    let by_object = overwritten.chunk_by(|one, other| one.target() == other.target());
    let put_back = by_object.map(|fields| (fields[0].target(), Edit::PutBack(fields.to_vec())));
    plan.step("Put back what the move overwrote", [Action::Edit(put_back.collect())]);

    let groups =
        handover.groups.iter().map(|group| as_saved(group.live, "staticProvidedAPIs", "let OLM list the APIs of"));
    let approvals =
        installs.iter().map(|running| as_saved(running.subscription, "installPlanApproval", "restore the approval of"));
    plan.step("Restore the group's and the Subscription's settings", [Action::Edit(groups.chain(approvals).collect())]);
    plan
}

fn delete_made(plan: &mut Plan, handover: &Handover) {
    let made = handover.made().into_iter().map(Target::named_as).collect();
    plan.step("Delete the rendered roles, bindings and webhooks", [Action::Delete(made)]);
}

/// A Subscription beside a CSV that it does not know as its own cannot be resolved.
fn adopt(running: &Running) -> Action {
    let csv = running.csv.name();
    let updated = &running.subscription.body["status"]["lastUpdated"];
    let status = map! { "currentCSV" => csv, "installedCSV" => csv, "lastUpdated" => updated };
    Action::InsistOnStatus(Target::named_as(running.subscription), status, Condition::Tracks(csv.into()))
}

fn as_saved(object: &Object, key: &str, what: &'static str) -> (Target, Edit) {
    (Target::named_as(object), Edit::set_spec(what, key, &object.spec()[key]))
}

/// A saved object as one to create, with `spec` laid over its own.
fn as_new(saved: &Object, spec: &Node) -> Object {
    let mut object = saved.clone();
    object.body.remove("status");
    let metadata = object.body.make("metadata");
    metadata.retain(|key, _| matches!(key, "name" | "namespace" | "labels" | "annotations" | "ownerReferences"));
    // With its old hash, OLM would take the Deployment for the one that it wrote.
    metadata.make("labels").remove("olm.deployment-spec-hash");
    metadata.remove_if_empty("labels");
    if !spec.is_empty() {
        object.body.make("spec").overlay(spec);
    }
    object
}
