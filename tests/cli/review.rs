//! What makes `diff` fit to gate on: findings beyond RBAC, their ranking, folding, and `accept`.

use crate::consent::printed;
use crate::diff::{check, holding, pair};
use crate::support::*;

const DIFF: &str = "diff --old old --new new";

fn container(context: Value) -> Bundle {
    let container =
        merged(json!({"name": "manager", "image": "images.example/app:1.0.0"}), json!({"securityContext": {}}));
    Bundle::app().pod(json!({"containers": [merged(container, Value::from_iter([("securityContext", context)]))]}))
}

fn widgets(versions: &[(&str, bool, bool)], schema: &Value) -> Bundle {
    let version = |(name, served, storage): &_| json!({"name": name, "served": served, "storage": storage, "schema": {"openAPIV3Schema": {"type": "object", "properties": schema}}});
    let versions: Value = versions.iter().map(version).collect();
    Bundle::app().owns_crd(merged(crd("Widget", &json!({})), json!({"spec": {"versions": versions}})))
}

#[test]
fn a_pod_that_gains_privilege_is_an_escalation() {
    let hits = [
        container(json!({"privileged": true})),
        container(json!({"capabilities": {"add": ["SYS_ADMIN"]}})),
        container(json!({"runAsUser": 0})),
        Bundle::app().pod(json!({"hostPID": true})),
        Bundle::app().pod(json!({"volumes": [{"name": "root", "hostPath": {"path": "/"}}]})),
    ];
    let misses =
        [container(json!({"runAsNonRoot": true})), container(json!({"capabilities": {"add": ["NET_BIND_SERVICE"]}}))];
    check("escalation", &Bundle::app(), &hits, &misses);
    check("escalation", &hits[0], &[], &[Bundle::app()]);
    let confined = container(json!({"capabilities": {"drop": ["ALL"]}}));
    check("escalation", &confined, &[Bundle::app()], &[confined.clone().pod(json!({"hostname": "a"}))]);
}

#[test]
fn harm_decides_what_is_an_escalation() {
    let base = holding(&[]).owns("Widget");
    let gains = |words| base.clone().rules("clusterPermissions", [rule(words)]);
    let hits = ["create deployments.apps", "create pods", "patch cronjobs.batch", "* *.apps", "get *.*", "* nodes"];
    let misses =
        ["* leases.coordination.k8s.io", "* events", "* widgets.example.test", "* *.example.test", "get *.apps"];
    check("escalation", &base, &hits.map(gains), &misses.map(gains));

    let project = Project::with(&Bundle::app(), json!({"watch": "own"}));
    project.render();
    project.bundle("bundle", &Bundle::app().rules("permissions", [rule("create pods")]));
    project.run("diff --fail-on escalation").ok().says("create on pods, in ops");
}

#[test]
fn watch_scope() {
    let project = Project::with(&Bundle::app(), json!({"watch": "own"}));
    project.render();
    project.operator("bundle", json!({"watch": ["ops"]})).run("diff --fail-on watch-scope").ok();
    project
        .operator("bundle", json!({"watch": "all"}))
        .run("diff --fail-on watch-scope")
        .exits(1)
        .says("ops -> all namespaces");
}

#[test]
fn versions_of_a_crd() {
    let with = |versions| widgets(versions, &json!({}));
    let stored_in_v1 = with(&[("v1", true, true)]);
    let moved = with(&[("v1", true, false), ("v2", true, true)]);
    check("storage-version", &stored_in_v1, &[moved], &[with(&[("v1", true, true), ("v2", true, false)])]);
    pair(&with(&[("v1", true, true), ("v0", false, false)]), &stored_in_v1)
        .run(&format!("{DIFF} --fail-on crd-breaking"))
        .exits(1)
        .says("removes the unserved version v0")
        .says("status.storedVersions");
}

#[test]
fn a_stricter_list_breaks_and_a_change_of_status_does_not() {
    let schema = |field: &str, patch| {
        let list = json!({"type": "array", "items": {"type": "string"}, "x-kubernetes-list-type": "atomic"});
        let both = json!({"spec": list, "status": list, "zone": list});
        widgets(&[("v1", true, true)], &merged(both, Value::from_iter([(field, patch)])))
    };
    let set = || json!({"x-kubernetes-list-type": "set"});
    let plain = schema("spec", json!({}));
    check(
        "crd-breaking",
        &plain,
        &[schema("spec", set()), schema("zone", set())],
        &[schema("status", set()), schema("status", Value::Null)],
    );
    check("crd-breaking", &schema("spec", set()), &[], std::slice::from_ref(&plain));
    assert_eq!(
        pair(&plain, &schema("status", set())).run(&format!("{DIFF} --format json")).json()["counts"],
        json!({"crd-status": 1})
    );
}

#[test]
fn an_operands_image_counts_and_a_rename_is_one_change() {
    let told = |image| {
        Bundle::app().pod(
            json!({"containers": [{"name": "manager", "image": "a", "env": [{"name": "BROKER", "value": image}]}]}),
        )
    };
    pair(&told("images.example/broker:1"), &told("images.example/broker:2"))
        .run(DIFF)
        .says("BROKER: images.example/broker:1 -> ");

    let old = holding(&["get secrets"]);
    let renamed = old.clone().with("/spec/install/spec/deployments/0", json!({"name": "next"}));
    let report = pair(&old, &renamed).run(&format!("{DIFF} --format json")).says("prunes").json();
    assert_eq!(report["counts"], json!({"renamed": 1}));

    let account = json!({"serviceAccountName": "next"});
    let moved = old.clone().pod(account.clone()).with("/spec/install/spec/clusterPermissions/0", account);
    let moved = moved.with("/spec/install/spec", json!({"permissions": []}));
    let old = old.with("/spec/install/spec", json!({"permissions": []}));
    assert_eq!(pair(&old, &moved).run(&format!("{DIFF} --format json")).json()["counts"], json!({"renamed": 1}));
}

#[test]
fn other_changes_are_counted_beside_any_finding() {
    let settings = |level| object("v1", "ConfigMap", "settings", json!({"data": {"level": level}}));
    let project = pair(&holding(&["get pods"]).ships(settings("1")), &holding(&[]).ships(settings("2")));
    for format in ["text", "markdown"] {
        project
            .run(&format!("{DIFF} --format {format}"))
            .says("Other changes: 1 object")
            .says("ConfigMap 1")
            .never_says("nothing broken");
    }
}

#[test]
fn the_worst_comes_first_and_repeats_are_folded() {
    let fields = |limit: Value| -> Value {
        (0..800).map(|n| (format!("f{n}"), json!({"type": "string", "maxLength": limit}))).collect()
    };
    let old = widgets(&[("v1", true, true), ("v9", true, false)], &fields(json!(99)));
    let rules = (0..500).map(|n| rule(&format!("get resource{n}.other.test")));
    let project = pair(&old, &widgets(&[("v1", true, true)], &fields(json!(9))).rules("clusterPermissions", rules));
    for format in ["text", "markdown"] {
        let run = project.run(&format!("{DIFF} --format {format} --fail-on any")).says("more like it");
        assert!(run.stdout.find("removes the served version").unwrap() < run.stdout.find("at 800 paths").unwrap());
        assert!(run.stdout.lines().count() + run.stderr.lines().count() <= 120, "{}", run.stdout);
    }
    assert_eq!(project.run(&format!("{DIFF} --all")).stdout.matches("narrows a bound v1").count(), 800);
    assert_eq!(project.run(&format!("{DIFF} --format json")).json()["counts"]["crd-breaking"], 801);
}

#[test]
fn accept_lets_one_finding_pass_and_keeps_the_gate() {
    let project = Project::with(&holding(&[]), json!({}));
    project.render();
    project.bundle("bundle", &holding(&["get secrets"]));
    let failed = project.run("diff --fail-on escalation").exits(1);
    let accept = json!({"accept": printed(&failed)});
    let operators = json!({"operators": [{"name": "op", "bundle": "bundle", "namespace": "ops"}]});
    project.config(merged(operators.clone(), accept.clone()), &[]);
    project.run("diff --fail-on escalation").ok().says("(accepted: ").says("1 accepted");
    project.run("check --deny-warnings").ok();

    project.bundle("bundle", &holding(&["get,list secrets"])).run("diff --fail-on escalation").exits(1);
    project.bundle("bundle", &holding(&["get pods"])).run("check").warns("unused-accept");
    let unexplained = merged(accept["accept"][0].clone(), json!({"reason": null}));
    project
        .config(merged(operators, json!({"accept": [unexplained]})), &[])
        .run("diff")
        .fails("invalid-config")
        .says("reason");
}

#[test]
fn permissions_lists_the_riskiest_first() {
    let bundle = holding(&["get pods,services", "list secrets"]).pod(json!({"hostNetwork": true}));
    let project = Project::with(&bundle, json!({}));
    let text = project.run("permissions --bundle bundle -n ops").ok().says("hostNetwork").stdout;
    assert!(
        text.find("list on secrets").unwrap() < text.find("cluster-wide, get on pods, services").unwrap(),
        "{text}"
    );
    assert!(!project.path("rendered").exists());
    project.render();
    let report = project.run("permissions --format json").ok().json();
    assert_eq!(report, project.run("permissions --dir rendered --operator op --format json").ok().json());
    assert_eq!(items(&report["operators"][0]["permissions"]).len(), 4);
    project.run("permissions --operator other").fails("usage");
}
