//! Subscriptions, OperatorGroups and their OLM v1 successors as config.

use crate::support::*;

fn project() -> Project {
    let catalog = Catalog::of(["1.0.0", "1.1.0", "1.2.0"].map(|version| Bundle::new("app", version).owns("Widget")));
    let project = Project::new();
    project.write_all("catalog", catalog.add("4.10", Bundle::new("app", "4.10.0"), json!({})).files(None));
    project
}

fn spec(more: Value) -> Value {
    merged(json!({"catalogs": [{"name": "local", "path": "catalog"}]}), more)
}

fn subscription(name: &str, more: Value) -> Value {
    olm("Subscription", name, merged(json!({"name": "app", "source": "local", "sourceNamespace": "olm"}), more))
}

fn group(spec: Value) -> Value {
    olm("OperatorGroup", "ops/og", spec)
}

#[test]
fn the_group_decides_what_is_watched() {
    let namespace = |name, tier| object("v1", "Namespace", name, json!({"metadata": {"labels": {"tier": tier}}}));
    let selector = json!({"matchExpressions": [{"key": "tier", "operator": "In", "values": ["web"]}]});
    for (targets, expected) in [
        (json!({}), ""),
        (json!({"targetNamespaces": ["ops"], "selector": selector}), "ops"),
        (json!({"selector": selector}), "a,b"),
    ] {
        let input = [
            subscription("ops/mine", json!({})),
            group(targets),
            namespace("a", "web"),
            namespace("b", "web"),
            namespace("c", "db"),
        ];
        let project = project();
        let objects = project.config(spec(json!({})), &input).render();
        let annotations = &objects.pod("ops/app")["metadata"]["annotations"];
        assert_eq!(
            (&annotations["olm.targetNamespaces"], &annotations["olm.operatorGroup"]),
            (&json!(expected), &json!("og"))
        );
        assert!(
            project.path("rendered/mine").is_dir()
                && objects.of_kind("Subscription").is_empty()
                && objects.of_kind("OperatorGroup").is_empty()
        );
    }
}

#[test]
fn a_namespace_needs_exactly_one_group_unless_it_is_global() {
    let run = |input: &[Value]| project().config(spec(json!({})), input).run("render");
    let mine = subscription("ops/mine", json!({}));
    run(std::slice::from_ref(&mine)).fails("operator-group");
    run(&[mine.clone(), group(json!({})), olm("OperatorGroup", "ops/second", json!({}))]).fails("operator-group");
    run(&[mine, group(json!({"selector": {"matchLabels": {"a": "b"}}}))])
        .fails("operator-group")
        .says("matches no Namespace");
    run(&[subscription("operators/mine", json!({}))]).ok();
}

#[test]
fn the_first_version_comes_from_the_subscription() {
    let cases = [
        (json!({"spec": {"startingCSV": "app.v1.0.0"}}), "1.2.0"),
        (json!({"spec": {"startingCSV": "app.v1.0.0", "installPlanApproval": "Manual"}}), "1.0.0"),
        (
            json!({"spec": {"startingCSV": "app.v1.0.0", "installPlanApproval": "Manual"}, "status": {"installedCSV": "app.v1.1.0"}}),
            "1.1.0",
        ),
    ];
    for (more, version) in cases {
        let project = project();
        let live = more["status"].is_object();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": [merged(subscription("operators/app", json!({})), more)]});
        let run = project.config(spec(json!({})), &[]).pipe("render --resources -", &list.to_string()).ok();
        assert_eq!(
            (project.locked(), run.stderr.contains("live-olm-install")),
            (json!({"operators/app": version}), live)
        );
    }
}

#[test]
fn a_channel_that_looks_like_a_number_keeps_its_spelling() {
    let project = project();
    project.config(
        spec(json!({"operators": [{"name": "a", "package": "app", "namespace": "a", "channel": "N"}]})),
        &[subscription("operators/b", json!({"channel": "N"}))],
    );
    project
        .write("olmrender.yaml", project.read("olmrender.yaml").replace("\"N\"", "4.10"))
        .run("render")
        .ok()
        .never_says("warning");
    assert_eq!(project.locked(), json!({"a/app": "4.10.0", "operators/app": "4.10.0"}));
}

#[test]
fn an_entry_adds_to_its_subscription_and_tells_namesakes_apart() {
    let env = |name| json!({"config": {"env": [{"name": name, "value": "1"}]}});
    let input = [subscription("ops/app", env("A")), group(json!({})), subscription("operators/app", json!({}))];
    project().config(spec(json!({})), &input).run("render").fails("invalid-config").says("subscription: operators/app");
    let entry = merged(json!({"name": "first", "subscription": "ops/app", "requiredScc": "restricted-v2"}), env("B"));
    let objects = project().config(spec(json!({"operators": [entry]})), &input).render();
    let names: Vec<_> = items(&objects.pod("ops/app")["spec"]["containers"][0]["env"])
        .iter()
        .map(|variable| text(&variable["name"]))
        .collect();
    assert_eq!(names, ["A", "B", "OPERATOR_CONDITION_NAME"]);
}

#[test]
fn what_is_left_to_olm_passes_through_with_what_it_needs() {
    let project = project();
    project.bundle("bundle", &Bundle::new("user", "1.0.0").needs_package("app", ">=1.0.0"));
    let operators = json!([{"name": "app", "subscription": "ops/app", "manage": "olm"}, {"name": "user", "bundle": "bundle", "namespace": "user"}]);
    let source = olm("CatalogSource", "olm/local", json!({"sourceType": "grpc", "image": "images.example/c:1"}));
    let input = [subscription("ops/app", json!({})), group(json!({})), source];
    let objects = project.config(spec(json!({"operators": operators})), &input).render();
    let options = json!({"argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true"});
    for (key, given) in ["Subscription ops/app", "OperatorGroup ops/og"].into_iter().zip(input) {
        assert_eq!(objects.get(key), &merged(given, json!({"metadata": {"annotations": options}})));
    }
    assert_eq!(objects.get("CatalogSource olm/local")["spec"]["address"], "local-catalog.olm.svc:50051");
    assert!(
        !objects.has("Deployment ops/app")
            && !objects.has("Deployment user/app")
            && !project.path("olmrender.lock").exists()
    );
}

#[test]
fn another_projects_subscription_is_just_an_object() {
    let theirs = object("dapr.io/v1alpha1", "Subscription", "ops/app", json!({"spec": {"topic": "orders"}}));
    let objects =
        project().config(spec(json!({})), &[subscription("operators/app", json!({})), theirs.clone()]).render();
    assert_eq!(objects.of_kind("Subscription"), [objects.get("Subscription ops/app")]);
    assert_eq!(objects.get("Subscription ops/app")["spec"], theirs["spec"]);
}

#[test]
fn the_marketplace_needs_a_platform_and_its_catalogs_a_version() {
    let input = [subscription(
        "openshift-operators/app",
        json!({"source": "redhat-operators", "sourceNamespace": "openshift-marketplace"}),
    )];
    project()
        .config(json!({}), &input)
        .run("render --offline")
        .fails("platform-required")
        .says("spec.openshiftVersion");
    let known = json!({"openshiftVersion": "4.21"});
    project()
        .config(known, &input)
        .run("render --offline --platform openshift")
        .fails("offline")
        .says("registry.redhat.io/redhat/redhat-operator-index:v4.21");
}

#[test]
fn an_extension_takes_the_highest_match_from_the_catalog_that_wins() {
    let run = |filter: Value, priority: i32| {
        let project = project();
        project.write_all("other", Catalog::of([Bundle::new("app", "1.0.5")]).files(None));
        let inline = json!({"watchNamespace": "team", "deploymentConfig": {"nodeSelector": {"a": "b"}}});
        let source = json!({"sourceType": "Catalog", "catalog": merged(json!({"packageName": "app"}), filter)});
        let extension =
            olm("ClusterExtension", "ext", json!({"namespace": "ops", "source": source, "config": {"inline": inline}}));
        let second = olm(
            "ClusterCatalog",
            "other",
            json!({"priority": priority, "source": {"image": {"ref": "images.example/other:1"}}}),
        );
        let run = project
            .config(
                json!({"catalogs": [{"name": "local", "path": "catalog"}, {"name": "other", "path": "other"}]}),
                &[extension, second],
            )
            .run("render -o -");
        (run, project)
    };
    let only_local = json!({"selector": {"matchLabels": {"olm.operatorframework.io/metadata.name": "local"}}});
    for (filter, priority, version) in [
        (json!({}), -1, "4.10.0"),
        (json!({"channels": ["stable"], "version": "<1.2"}), -1, "1.1.0"),
        (json!({}), 1, "1.0.5"),
        (only_local, 1, "4.10.0"),
    ] {
        let (run, project) = run(filter, priority);
        let pod = run.ok().objects().pod("ops/app").clone();
        assert_eq!(
            (&pod["metadata"]["annotations"]["olm.targetNamespaces"], &pod["spec"]["nodeSelector"]),
            (&json!("team"), &json!({"a": "b"}))
        );
        assert_eq!(project.locked()["ops/app"], version);
    }
    run(json!({}), 0).0.fails("ambiguous-package");
}

#[test]
fn a_mistyped_header_does_not_pass_through() {
    let slips = [
        json!({"kind": "subscription"}),
        json!({"apiVersion": "v1alpha1"}),
        json!({"apiVersion": "operator.coreos.com/v1alpha1"}),
        json!({"kind": "Subscription."}),
    ];
    let slips = slips.map(|slip| merged(subscription("operators/b", json!({})), slip));
    for slip in slips
        .into_iter()
        .chain([object("v1", "NAMESPACE", "a", json!({})), object("v1", "Namespace", "Tëam", json!({}))])
    {
        project()
            .config(spec(json!({})), &[subscription("operators/app", json!({})), slip])
            .run("render")
            .fails("invalid-object");
    }
}

#[test]
fn a_prune_guard_goes_to_all_that_its_object_becomes() {
    const ARGO: &str = "argocd.argoproj.io/sync-options";
    const FLUX: &str = "kustomize.toolkit.fluxcd.io/prune";
    let shared = rbac("ClusterRole", "common", json!({"rules": [rule("get pods")]}));
    let bundles = [Bundle::app().needs_package("db", ">=1.0.0").ships(shared.clone()), Bundle::new("db", "1.0.0")];
    let catalog = Catalog::of(bundles.into_iter().chain([Bundle::new("free", "1.0.0").ships(shared)]));
    let guards =
        json!({"metadata": {"annotations": {ARGO: "Replace=true, Prune=confirm"}, "labels": {FLUX: "disabled"}}});
    let source = olm("CatalogSource", "shelves/shelf", json!({"sourceType": "grpc", "image": "images.example/c:1"}));
    let guarded =
        [subscription("ops/app", json!({})), group(json!({})), source].map(|object| merged(object, guards.clone()));
    let input = [&guarded[..], &[subscription("operators/free", json!({"name": "free"}))]].concat();
    let project = Project::new();
    project.write_all("catalog", catalog.files(None)).config(spec(json!({})), &input);
    let objects = project.run("render -o - --offline --deny-warnings").ok().objects();
    assert!(objects.has("Deployment ops/db") && objects.has("ClusterRole common"));
    for (key, object) in objects.0.iter().filter(|(_, object)| object["kind"] != "Namespace") {
        let annotations = &object["metadata"]["annotations"];
        let expected = if key.contains("free") { ["", ""] } else { ["Prune=confirm", "disabled"] };
        assert_eq!([text(&annotations[ARGO]), text(&annotations[FLUX])], expected, "{key}");
    }
}
