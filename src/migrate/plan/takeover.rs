//! The steps that take operators from OLM. Their order is all that keeps the operators running, so each says why it
//! stands where it does.

use super::{Action, Condition, Edit, Plan};
use crate::k8s::Object;
use crate::migrate::fields::{OLM_MANAGERS, Transfer};
use crate::migrate::handover::{Group, Handover, Kept, Standing};
use crate::migrate::live::{COPIED_FROM, Target};
use crate::migrate::marks::OWNER_LABELS;
use crate::migrate::running::Running;
use crate::yaml::{Node, map};

const NO_ACCOUNT: &str = "olmrender-is-deleting-this-group";

pub fn plan(handover: &Handover, field_manager: &str) -> Plan {
    let mut plan = Plan::default();
    // They have names of their own, so for a while both sets are live.
    let made = handover.made().into_iter().cloned().collect();
    plan.step(
        "Create the rendered roles, bindings and webhooks beside OLM's",
        [Action::ApplyMissing(made), Action::Settle],
    );
    detach(&mut plan, handover);

    // Without this, a field that is later dropped from git would stay on the cluster.
    let transfer =
        Transfer { from: OLM_MANAGERS.map(String::from).into(), to: field_manager.into(), operation: "Apply" };
    let own = handover.kept.iter().filter(|kept| matches!(kept.standing, Standing::Rendered | Standing::Certificate));
    let own: Vec<Target> = own.map(|kept| Target::named_as(kept.live)).collect();
    plan.step(
        "Give OLM's fields to the field manager",
        [unmark(&handover.kept), Action::edit(&own, &Edit::Transfer(transfer))],
    );
    plan.step("Apply the render", [Action::Apply(handover.rendered.to_vec())]);
    clean_up(&mut plan, handover);
    plan
}

/// From a running CSV to none, with nothing of the operator's lost. A rollback that begins midway finishes these too.
pub(super) fn detach(plan: &mut Plan, handover: &Handover) {
    let installs = &handover.installs;
    let csvs = handover.csv_targets();

    // OLM's clean-up deletes cluster-scoped objects by these labels, whatever `--cascade` says.
    let is_exposed =
        |object: &&Object| object.namespace().is_empty() && installs.iter().any(|running| running.owns(object));
    let exposed =
        handover.kept.iter().map(|kept| kept.live).filter(|object| object.kind() != "APIService").filter(is_exposed);
    let exposed: Vec<Target> = exposed.map(Target::named_as).collect();
    let shield = Edit::remove_labels("remove the owner labels from", OWNER_LABELS);
    plan.step("Shield what stays from OLM's clean-up", [Action::edit(&exposed, &shield)]);

    // From here on OLM installs nothing from the CSV, but has not yet done what it does when a CSV is gone.
    let held = csvs.iter().map(|csv| Action::Await(csv.clone(), Condition::HeldByUsAlone));
    let hold = [Action::edit(&csvs, &Edit::Hold), Action::DeleteAlone(csvs.clone())];
    plan.step("Delete the CSV, and hold it back with a finalizer", hold.into_iter().chain(held));

    // Any earlier, OLM would rewrite the Deployment without the Subscription's `config`.
    let subscriptions = installs.iter().map(|running| Target::exactly(running.subscription)).collect();
    let delete = [Action::Delete(subscriptions)];
    plan.step("Delete the Subscription", delete.into_iter().chain(installs.iter().map(refuse_return)));
    plan.step("Delete the OperatorGroup, and keep its roles", handover.groups.iter().flat_map(disband));

    // When the CSV goes, OLM turns off the conversion and deletes the APIServices that it defines.
    let disarm = |running: &Running| {
        let labels = Node::map(running.labels().into_iter().map(|label| (label, Node::default())));
        let spec = map! { "webhookdefinitions" => Node::default(), "apiservicedefinitions" => Node::default() };
        // While the CSV has these labels, OLM copies them back onto its CRDs.
        let patch = map! { "metadata" => map! { "labels" => labels }, "spec" => spec };
        (Target::exactly(running.csv), Edit::Merge("remove the webhooks and APIServices from", patch))
    };
    plan.step("Disarm the CSV", [Action::Edit(installs.iter().map(disarm).collect())]);
    plan.step("Remove OLM's marks from what stays", [unmark(&handover.kept), Action::Settle]);
    let with_condition = installs.iter().filter(|running| handover.keeps_condition(running));
    plan.step("Free the OperatorCondition", with_condition.flat_map(|running| free_condition(handover, running)));

    let gone = csvs.iter().map(|csv| Action::Await(csv.clone(), Condition::Gone));
    plan.step("Let the CSV go", [Action::edit(&csvs, &Edit::Release)].into_iter().chain(gone));
}

fn unmark<'a>(kept: impl IntoIterator<Item = &'a Kept<'a>>) -> Action {
    Action::Edit(
        kept.into_iter().map(|kept| (Target::named_as(kept.live), Edit::Unmark(kept.spared.clone()))).collect(),
    )
}

fn refuse_return(running: &Running) -> Action {
    Action::RefuseReturn {
        namespace: running.namespace().into(),
        package: running.package().into(),
        csv: Target::exactly(running.csv),
    }
}

/// Whether a migration has begun to delete this group.
pub(super) fn is_parked(group: &Object) -> bool {
    group.spec()["serviceAccountName"].str() == NO_ACCOUNT
}

/// Deleting a group deletes its roles by label, and each sync of the group labels them again.
fn disband(group: &Group) -> [Action; 7] {
    let target = Target::exactly(group.live);
    let roles: Vec<Target> = group.roles.iter().map(|role| Target::named_as(role)).collect();
    // OLM gives up a group's sync at once if it names an account that does not exist.
    let park = Edit::set_spec("stop OLM's syncs of", "serviceAccountName", NO_ACCOUNT);
    let labels = OWNER_LABELS.into_iter().chain([crate::migrate::marks::MANAGED]);
    [
        Action::edit([&target], &park),
        Action::Settle,
        Action::edit(&roles, &Edit::remove_labels("remove the owner labels from", labels)),
        Action::Delete(vec![target.clone()]),
        Action::Await(target, Condition::Gone),
        Action::Settle,
        Action::ApplyMissing(group.roles.iter().copied().cloned().collect()),
    ]
}

/// OLM restores the condition's owner reference for as long as it sees the CSV, and it does not see a copy.
fn free_condition(handover: &Handover, running: &Running) -> [Action; 3] {
    let hide = Edit::set_label("hide from OLM", COPIED_FROM, running.namespace());
    let condition = handover
        .kept
        .iter()
        .filter(|kept| running.condition().is_some_and(|own| own.identity() == kept.live.identity()));
    [Action::edit([&Target::exactly(running.csv)], &hide), Action::Settle, unmark(condition)]
}

fn clean_up(plan: &mut Plan, handover: &Handover) {
    let mut leftovers: Vec<Target> = handover.replaced.iter().map(|object| Target::exactly(object)).collect();
    let mut unlabel = Vec::new();
    for running in &handover.installs {
        if let Some(condition) = running.condition().filter(|_| !handover.keeps_condition(running)) {
            leftovers.push(Target::named_as(condition));
            leftovers.extend(
                running.condition_access().iter().filter_map(|access| running.live.find(access)).map(Target::exactly),
            );
        }
        let edit = Edit::remove_labels("remove the operator's label from", running.labels());
        unlabel.extend(handover.plans(running).into_iter().map(|plan| (Target::named_as(plan), edit.clone())));
    }
    // OLM makes the Operator object again while anything has its label, so it goes last.
    let summaries = handover.installs.iter().flat_map(Running::summaries).collect();
    let actions = [Action::Delete(leftovers), Action::Edit(unlabel), Action::Settle, Action::Delete(summaries)];
    plan.step("Delete what is left of OLM's", actions.into_iter().chain(handover.installs.iter().map(refuse_return)));
}
