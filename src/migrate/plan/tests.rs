//! The order of the steps, on a recording of a real OLM. No cluster is needed.

use super::{Action, Edit, Plan, rollback, takeover};
use crate::diagnostic::Place;
use crate::k8s::{self, Object};
use crate::migrate::fields::Transfer;
use crate::migrate::{Handover, Live, marks};
use crate::yaml::{Node, map};

fn recorded() -> Live {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/live/cluster.json")).unwrap();
    k8s::flatten(&[serde_json::from_str(&text).unwrap()], &Place::default()).into_iter().collect()
}

/// Stands in for a render: the live objects that it has too, with none of OLM's marks.
fn same_names(live: &Live, package: &str) -> Vec<Object> {
    let kinds =
        ["CustomResourceDefinition", "Deployment", "Service", "ServiceAccount", "APIService", "OperatorCondition"];
    let is_its = |object: &&Object| {
        let is_labelled =
            object.labels().entries().any(|(key, _)| key.starts_with(&format!("operators.coreos.com/{package}.")));
        (is_labelled && kinds.contains(&object.kind())) || object.name().starts_with(&format!("olm.og.{package}."))
    };
    let mut objects: Vec<Object> = live.objects().filter(is_its).cloned().collect();
    for object in &mut objects {
        marks::remove(object.body.make("metadata"), &Node::default());
    }
    objects
}

fn lines(plan: &Plan) -> Vec<String> {
    plan.steps.iter().flat_map(|step| &step.actions).flat_map(Action::describe).collect()
}

#[track_caller]
fn assert_in_order(plan: &Plan, expected: &[&str]) {
    let all = lines(plan);
    let mut rest = all.iter();
    for words in expected {
        assert!(rest.any(|line| line.contains(words)), "no `{words}` where it belongs in {all:#?}");
    }
}

#[test]
fn the_csv_is_harmless_before_it_goes_and_pending_until_its_subscription_is_back() {
    let live = recorded();
    let rendered = same_names(&live, "abacus");
    let handover = Handover::new(&live, &["abacus/abacus".parse().unwrap()], &rendered).unwrap();
    let there = [
        "add the finalizer",
        "delete ClusterServiceVersion abacus/abacus.v1.0.0, but not what it owns",
        "delete Subscription",
        "remove the owner labels from ClusterRole olm.og.abacus.admin",
        "delete OperatorGroup",
        "remove the webhooks and APIServices from",
        "remove OLM's marks from APIService",
        "hide from OLM",
        "remove the finalizer",
        "give gitops the fields of Deployment",
        "apply Deployment",
        "delete RoleBinding kube-system/abacus-service-auth-reader",
        "delete Operator abacus.abacus",
    ];
    assert_in_order(&takeover::plan(&handover, "gitops"), &there);
    let back = [
        "label for OLM Secret",
        "restore OperatorGroup",
        "restore ClusterServiceVersion",
        "restore Subscription",
        "restore APIService",
        "let OLM install",
        "restore the approval",
    ];
    assert_in_order(&rollback::give_back(&handover, &live, "gitops", &[]), &back);
}

#[test]
fn no_plan_deletes_data_or_names_another_operator() {
    let live = recorded();
    let packages: Vec<&str> =
        live.of_olm("Subscription").map(|subscription| subscription.spec()["name"].str()).collect();
    for (name, package) in live.subscriptions().into_iter().zip(&packages) {
        let rendered = same_names(&live, package);
        let handover = Handover::new(&live, &[name], &rendered).unwrap();
        for plan in [
            takeover::plan(&handover, "gitops"),
            rollback::abort(&handover),
            rollback::give_back(&handover, &live, "gitops", &[]),
        ] {
            for line in lines(&plan) {
                let kind = line.strip_prefix("delete ").and_then(|rest| rest.split(' ').next()).unwrap_or("Operator");
                assert!(
                    ["Role", "Webhook", "Operator", "Subscription", "ClusterServiceVersion"]
                        .iter()
                        .any(|part| kind.contains(part)),
                    "{line}"
                );
                assert!(
                    packages.iter().all(|other| other == package || !line.contains(&format!("{other}.v1"))),
                    "{line}"
                );
            }
        }
    }
}

#[test]
fn the_backup_alone_gives_the_same_plans() {
    let live = recorded();
    for name in live.subscriptions() {
        let rendered = same_names(&live, live.subscription(&name).unwrap().spec()["name"].str());
        let names = [name];
        let whole = Handover::new(&live, &names, &rendered).unwrap();
        let saved: Live = whole.worth_saving().into_iter().cloned().collect();
        let again = Handover::new(&saved, &names, &rendered).unwrap();
        assert_eq!(lines(&takeover::plan(&again, "gitops")), lines(&takeover::plan(&whole, "gitops")));
        assert_eq!(
            lines(&rollback::give_back(&again, &live, "gitops", &[])),
            lines(&rollback::give_back(&whole, &live, "gitops", &[]))
        );
    }
}

#[test]
fn what_only_carries_the_owner_labels_is_shielded_and_what_is_shared_keeps_the_neighbours_marks() {
    let mut live = recorded();
    let labels = map! { "olm.owner" => "gauge.v1.0.0", "olm.owner.kind" => "ClusterServiceVersion", "olm.owner.namespace" => "operators" };
    let metadata = map! { "name" => "operand", "labels" => labels };
    let of_operand =
        map! { "apiVersion" => "rbac.authorization.k8s.io/v1", "kind" => "ClusterRole", "metadata" => metadata };
    let is_account = |object: &&Object| object.kind() == "ServiceAccount" && object.name() == "gauge";
    let mut account = live.objects().find(is_account).unwrap().clone();
    account.body.make_path(&["metadata", "labels"]).set("operators.coreos.com/hinge.operators", "");
    live.add([Object::new(of_operand, &Place::default()), account.clone()]);

    let rendered = same_names(&live, "gauge");
    let handover = Handover::new(&live, &["operators/gauge".parse().unwrap()], &rendered).unwrap();
    let plan = takeover::plan(&handover, "gitops");
    assert_in_order(&plan, &["remove the owner labels from ClusterRole operand", "delete ClusterServiceVersion"]);
    assert!(
        !lines(&plan)
            .iter()
            .any(|line| line == "delete ClusterRole operand" || line.contains("fields of ServiceAccount"))
    );
    let kept = handover.kept.iter().find(|kept| kept.live.identity() == account.identity()).unwrap();
    let patch = Edit::Unmark(kept.spared.clone()).patch(&account).unwrap();
    assert_eq!(patch["metadata"]["labels"], map! { "operators.coreos.com/gauge.operators" => Node::default() });
}

#[test]
fn a_group_that_is_made_static_lists_the_apis_of_its_neighbours() {
    let live = recorded();
    let rendered = same_names(&live, "dial");
    let handover = Handover::new(&live, &["dial/dial".parse().unwrap()], &rendered).unwrap();
    let mut neighbour = live.of_olm_in("ClusterServiceVersion", "flute").next().unwrap().clone();
    neighbour.body.make("metadata").set("namespace", "dial");
    let plan = rollback::give_back(&handover, &[neighbour].into_iter().collect(), "gitops", &[]);
    let [Action::Restore(groups)] = &plan.steps[1].actions[..] else { panic!("{plan:?}") };
    assert_eq!(groups[0].annotations()["olm.providedAPIs"].str(), "Note.v1.example.test,Tick.v1.example.test");
}

#[test]
fn a_transfer_joins_olms_fields_and_leaves_the_rest() {
    let entry = |manager: &str, fields: &str| {
        map! { "manager" => manager, "operation" => "Update", "fieldsV1" => serde_json::from_str::<Node>(fields).unwrap() }
    };
    let entries = [
        entry("olm", r#"{"f:spec": {"f:a": {}}}"#),
        entry("hand", r#"{"f:b": {}}"#),
        entry("catalog", r#"{"f:spec": {}}"#),
    ];
    let mut object = Object::new(
        map! { "metadata" => map! { "managedFields" => Node::list(&entries), "resourceVersion" => "7" } },
        &Place::default(),
    );
    let edit = Edit::Transfer(Transfer {
        from: vec!["olm".into(), "catalog".into()],
        to: "gitops".into(),
        operation: "Apply",
    });
    object.body = edit.patch(&object).unwrap();
    let [hand, joined] = object.body["metadata"]["managedFields"].items() else { panic!("{}", object.body) };
    assert_eq!(hand, &entries[1]);
    assert_eq!(joined["fieldsV1"].to_string(), r#"{"f:spec":{".":{},"f:a":{}}}"#);
    assert_eq!(object.body["metadata"]["resourceVersion"].str(), "7");
    assert_eq!(edit.patch(&object), None);
}
