//! Changes that most upgrades bring are told and need no review, while their near misses still do.

use crate::diff::{check, holding, pair};
use crate::support::*;

/// Each passes the gate, and is told as routine.
#[track_caller]
fn are_routine(old: &Bundle, new: &[Bundle]) {
    for new in new {
        pair(old, new).run("diff --old old --new new --fail-on review").ok().says("Routine changes");
    }
}

#[test]
fn rights_on_its_own_apis_and_on_events_and_leases() {
    let with = |words| holding(&[words]).owns("Widget");
    let old = holding(&[]).owns("Widget");
    let routine = [
        "* widgets,widgets/status,widgets/finalizers.example.test",
        "update */status.example.test",
        "create,patch events",
        "create events.events.k8s.io",
        "get,create,update leases.coordination.k8s.io",
    ];
    are_routine(&old, &routine.map(with));
    let others = ["delete gadgets.example.test", "get *.example.test", "update */status.apps", "create events.a.test"];
    let for_all = json!({"roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": "Group", "name": "all"}]});
    let role = rbac("Role", "r", json!({"rules": [rule("* widgets.example.test")]}));
    check("review", &old, &others.map(with), &[]);
    check("review", &old, &[old.clone().ships(role).ships(rbac("RoleBinding", "b", for_all))], &[]);
}

#[test]
fn a_right_on_another_operators_api_is_no_routine() {
    let project = Project::new();
    let operators = ["a", "b"].map(|name| json!({"name": name, "bundle": name, "namespace": "ops"}));
    project.bundle("a", &holding(&[]).owns("Widget")).bundle("b", &Bundle::new("b", "1.0.0").owns("Gadget"));
    project.config(json!({"operators": operators}), &[]).render();
    for words in ["get gadgets.example.test", "update */status.example.test"] {
        project.bundle("a", &holding(&[words]).owns("Widget")).run("diff --fail-on permission-added").exits(1);
    }
}

#[test]
fn what_is_generated_for_its_own_certificate() {
    let named = |secret: &str| merged(rule("get secrets"), json!({"resourceNames": [secret]}));
    let old = holding(&[]).owns("Widget");
    let serving = old.clone().webhook(json!({}));
    let mounting = json!({
        "volumes": [{"name": "db", "secret": {"secretName": "db-cert"}}],
        "containers": [{"name": "manager", "image": "a", "volumeMounts": [{"name": "db", "mountPath": "/db"}]}],
    });
    let hits = [
        serving.clone().pod(mounting).rules("permissions", [named("db-cert")]),
        serving.clone().rules("clusterPermissions", [named("app-service-cert")]),
        holding(&["create tokenreviews.authentication.k8s.io"]).owns("Widget"),
    ];
    check("permission-added", &old, &hits, std::slice::from_ref(&serving));
    pair(&old, &serving).run("diff --old old --new new --all").says("get on secrets named app-service-cert");
}

#[test]
fn defaults_that_restate_those_of_kubernetes() {
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let text = json!({"type": "string"});
    let disk = object(json!({"fsType": text, "readOnly": {"type": "boolean"}}));
    let spec = object(json!({"name": text, "azureDisk": disk, "cache": disk, "size": {"type": "integer"}}));
    let with = |pointer: &str, default: Value| {
        let mut spec = spec.clone();
        spec["properties"].pointer_mut(pointer).unwrap()["default"] = default;
        Bundle::app().owns_crd(crd("Widget", &spec))
    };
    let old = Bundle::app().owns_crd(crd("Widget", &spec));
    let routine = [
        with("/name", json!("")),
        with("/azureDisk/properties/fsType", json!("ext4")),
        with("/azureDisk/properties/readOnly", json!(false)),
    ];
    are_routine(&old, &routine);
    let hits = [
        with("/size", json!(0)),
        with("/azureDisk/properties/fsType", json!("xfs")),
        with("/cache/properties/readOnly", json!(false)),
    ];
    check("crd-breaking", &old, &hits, &[]);
    check("crd-breaking", &with("/name", json!("main")), &routine[..1], &[]);
}

#[test]
fn a_deployment_that_is_named_after_its_version() {
    let named = |version, name: &str| {
        Bundle::new("app", version).with("/spec/install/spec/deployments/0", json!({"name": name}))
    };
    are_routine(&named("1.0.0", "app-v1.0.0"), &[named("1.0.1", "app-v1.0.1")]);
    are_routine(&named("1.0.0", "app-1-0"), &[named("1.1.0", "app-1-1")]);
    check(
        "renamed",
        &named("1.0.0", "app-v1.0.0"),
        &[named("1.0.1", "next-v1.0.1"), named("1.0.1", "app-v2.0.0")],
        &[],
    );
}

#[test]
fn a_bundles_stray_binding_of_its_own_account_is_no_users_access() {
    let binding = |name: &str, account: &str| {
        let subjects = json!([{"kind": "ServiceAccount", "name": account, "namespace": "system"}]);
        rbac(
            "ClusterRoleBinding",
            name,
            json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects}),
        )
    };
    let stray = Bundle::app().ships(binding("b", "app"));
    pair(&stray, &Bundle::app()).run("diff --old old --new new --fail-on review").ok().says("Permissions removed");
    check("permission-added", &Bundle::app(), std::slice::from_ref(&stray), &[]);
    check("user-access-lost", &Bundle::app().ships(binding("b", "scraper")), &[Bundle::app()], &[]);

    let real =
        Project::in_set(&stray, json!({}), json!({}), &[object("v1", "ServiceAccount", "system/app", json!({}))]);
    real.render();
    real.bundle("bundle", &Bundle::app()).run("diff --fail-on user-access-lost").exits(1);
    let project = Project::with(&stray, json!({}));
    project.render();
    project.bundle("bundle", &Bundle::app()).run("render").ok().never_says("user-access-lost");
}
