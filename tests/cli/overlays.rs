//! Overlays as people write them, and every field of OLM's objects.

use crate::check::rule_holds;
use crate::support::*;

const WAVE: &str = "argocd.argoproj.io/sync-wave";

fn overlay(spec: Value, input: &[Value]) -> Project {
    let project = Project::new();
    let catalog = Catalog::of([Bundle::app().needs_api("Store"), Bundle::new("db", "1.0.0").owns("Store")]);
    project
        .write_all("c", catalog.files(None))
        .config(merged(json!({"catalogs": [{"name": "c", "path": "c"}]}), spec), input);
    project
}

fn subscription(name: &str) -> Value {
    olm("Subscription", name, json!({"name": "app", "source": "c"}))
}

fn group(spec: Value) -> Value {
    olm("OperatorGroup", "ops/og", spec)
}

#[test]
fn a_default_namespace_and_an_entrys_watch_fill_in_what_an_overlay_lacks() {
    let input = [subscription("app"), olm("OperatorGroup", "og", json!({}))];
    overlay(json!({}), &input).run("render").fails("invalid-config").says("defaultNamespace");
    assert!(overlay(json!({"defaultNamespace": "ops"}), &input).render().has("Deployment ops/app"));
    let entry = json!({"operators": [{"name": "app", "subscription": "ops/app", "watch": "own"}]});
    let objects = overlay(entry, &[subscription("ops/app")]).render();
    assert_eq!(objects.pod("ops/app")["metadata"]["annotations"]["olm.targetNamespaces"], "ops");
}

#[test]
fn a_subscriptions_wave_goes_to_all_that_it_becomes_less_what_is_shared() {
    let waved = merged(subscription("ops/app"), json!({"metadata": {"annotations": {WAVE: "2"}}}));
    for (name, object) in overlay(json!({}), &[waved, group(json!({}))]).render().0 {
        let is_shared = name.starts_with("Namespace") || name.contains("olm.og.");
        assert_eq!(object["metadata"]["annotations"][WAVE], json!((!is_shared).then_some("2")), "{name}");
    }
}

#[test]
fn an_approver_waits_for_what_will_never_exist() {
    let role = rbac("Role", "ops/approver", json!({"rules": [rule("get,patch installplans.operators.coreos.com")]}));
    let pod = json!({"containers": [{"name": "c", "image": "i", "command": ["sh", "-c", "until oc get InstallPlan; do :; done"]}]});
    let job = object("batch/v1", "Job", "ops/approver", json!({"spec": {"template": {"spec": pod}}}));
    let with =
        |spec, helpers: &[Value]| overlay(spec, &[&[subscription("ops/app"), group(json!({}))], helpers].concat());
    let left_to_olm = json!({"operators": [{"name": "app", "subscription": "ops/app", "manage": "olm"}]});
    for helper in [[role.clone()], [job]] {
        rule_holds("needs-olm", &with(json!({}), &helper), &with(left_to_olm.clone(), &helper));
    }
    let people = rbac(
        "RoleBinding",
        "ops/b",
        json!({"roleRef": {"kind": "Role", "name": "approver"}, "subjects": [{"kind": "Group", "name": "sre"}]}),
    );
    with(json!({}), &[role, people]).run("check").ok().never_says("needs-olm");
}

#[test]
fn a_group_that_passes_through_loses_the_list_that_olm_keeps() {
    let left_to_olm = json!({"operators": [{"name": "app", "subscription": "ops/app", "manage": "olm"}]});
    for is_static in [false, true] {
        let exported = merged(
            group(json!({"staticProvidedAPIs": is_static})),
            json!({"metadata": {"annotations": {"olm.providedAPIs": "A.v1.b"}}}),
        );
        let run =
            overlay(left_to_olm.clone(), &[subscription("ops/app"), exported]).run("render -o - --deny-warnings").ok();
        assert_eq!(run.stdout.contains("olm.providedAPIs"), is_static);
    }
}

#[test]
fn a_field_that_no_longer_does_anything_is_named() {
    let extension =
        olm("ClusterExtension", "app", json!({"namespace": "ops", "source": {"catalog": {"packageName": "app"}}}));
    let source = olm("CatalogSource", "olm/other", json!({"sourceType": "grpc", "image": "images.example/c:1"}));
    let catalog = olm(
        "ClusterCatalog",
        "other",
        json!({"availabilityMode": "Unavailable", "source": {"image": {"ref": "images.example/c:1"}}}),
    );
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let own = subscription("ops/app");
    let group = group(json!({}));
    let strict = json!({"preflight": {"crdUpgradeSafety": {"enforcement": "Strict"}}});
    let cases = [
        (&group, json!({"spec": {"serviceAccountName": "limited"}}), "scoped-install"),
        (&group, json!({"spec": {"staticProvidedAPIs": true}}), "ignored-setting"),
        (&group, json!({"spec": {"upgradeStrategy": "TechPreviewUnsafeFailForward"}}), "ignored-setting"),
        (&source, annotated("olm.catalogImageTemplate", "images.example/c:{kube_minor_version}"), "ignored-setting"),
        (&catalog, json!({"spec": {"source": {"image": {"pollIntervalMinutes": 5}}}}), "registry-poll"),
        (&extension, json!({"spec": {"serviceAccount": {"name": "limited"}}}), "scoped-install"),
        (&extension, json!({"spec": {"install": strict}}), "ignored-setting"),
        (&extension, json!({"spec": {"progressDeadlineMinutes": 30}}), "ignored-setting"),
    ];
    for (object, change, id) in cases {
        let with = |changed: Value| {
            let others =
                [&own, &group].into_iter().filter(|other| other["kind"] != object["kind"] && *object != extension);
            overlay(json!({}), &others.cloned().chain([changed]).collect::<Vec<_>>())
        };
        let changed = with(merged(object.clone(), change));
        if id == "scoped-install" {
            changed.run("render").fails(id).says("  ignore: [scoped-install]");
            changed.run("diff").warns(id);
        } else {
            rule_holds(id, &changed, &with(object.clone()));
        }
    }
    let exported = merged(group, json!({"spec": {"upgradeStrategy": "Default"}}));
    overlay(json!({}), &[own, exported]).run("check --deny-warnings").ok();
}

#[test]
fn an_early_wave_brings_its_dependency_along_and_is_told_of_what_it_shares() {
    let waved = |name, wave| merged(subscription(name), json!({"metadata": {"annotations": {WAVE: wave}}}));
    let entry = |name, namespace| json!({"name": name, "subscription": format!("{namespace}/app"), "watch": "all"});
    let entries = json!({"operators": [entry("one", "a"), entry("two", "b")]});
    let project = overlay(entries, &[waved("a/app", "5"), waved("b/app", "-2")]);
    assert_eq!(project.run("render -o -").ok().objects().get("Deployment a/db")["metadata"]["annotations"][WAVE], "-2");

    let sharing = overlay(
        json!({"operators": [entry("one", "a"), entry("two", "b")]}),
        &[waved("a/app", "5"), waved("b/app", "-2")],
    );
    sharing.write_all("c", Catalog::of([Bundle::app().owns("Shop")]).files(None));
    sharing.run("render").warns("ignored-setting").says("two syncs in wave -2").never_says("one syncs");
}
