//! `migrate check` and `migrate init` on an export. The commands that write are tested end to end.

use crate::support::olm::{Export, catalog};
use crate::support::*;

const CSV: &str = "ClusterServiceVersion dial/dial.v1.0.0";
const SUBSCRIPTION: &str = "Subscription dial/dial";

fn exported(export: &Export) -> Project {
    let project = Project::new();
    project.write("live.json", export.text()).write_all("catalog", catalog().files(None));
    project
}

fn init(project: &Project, subscriptions: &str) -> Run {
    project.run(&format!("migrate init {subscriptions} --from live.json --catalog test=catalog"))
}

fn check(export: &Export, subscriptions: &str) -> Run {
    exported(export).run(&format!("migrate check {subscriptions} --from live.json"))
}

fn plus(mut export: Export, object: Value) -> Export {
    export.0.push(object);
    export
}

#[test]
fn a_sound_cluster_is_ready_and_is_told_what_changes() {
    let report = check(&Export::own(), "--format json").ok().says("Not checked: that a catalog has").json();
    assert_eq!(items(&report["subscriptions"]).len(), 10);
    assert!(
        items(&report["subscriptions"]).iter().all(|entry| entry["state"] == "ready" && entry["reasons"] == json!([]))
    );
    assert_eq!((&report["version"], &report["subscriptions"][0]["namespace"]), (&json!(1), &json!("abacus")));
    check(&Export::own(), "abacus/abacus")
        .ok()
        .says("restart once")
        .says("expires on 2028-12-")
        .never_says("OperatorCondition");
    check(&Export::own(), "operators/gauge").ok().says("roles lose this operator's APIs").says("OperatorCondition");
    check(&Export::own(), "easel/easel").ok().says("labelled later").never_says("roles lose");
    check(&Export::own(), "dial/nothing").fails("usage").says("dial/dial");
}

#[test]
fn a_deployment_that_stops_first_is_named_with_the_calls_that_fail() {
    let with = |spec: Value| {
        check(&Export::own().with("Deployment abacus/abacus", json!({"spec": spec})), "abacus/abacus").ok()
    };
    let rolling = |replicas: u32, limit: Value| {
        with(json!({"replicas": replicas, "strategy": {"rollingUpdate": {"maxUnavailable": limit}}}))
    };
    with(json!({"strategy": {"type": "Recreate"}}))
        .says("down until a new one is ready")
        .says("the webhook validate.abacus.example.test")
        .says("the conversion of beads.example.test")
        .says("the APIService v1.abacus.example.test");
    rolling(1, json!(1)).says("down until");
    rolling(3, json!("100%")).says("down until");
    rolling(2, json!(1)).never_says("down until");
    rolling(1, json!("25%")).never_says("down until");
}

#[test]
fn an_install_that_is_unsound_or_moving_is_blocked() {
    let blocked =
        |key, patch, reason| check(&Export::own().with(key, patch), "dial/dial").exits(1).says("blocked").says(reason);
    blocked(CSV, json!({"status": {"phase": "Failed"}}), "is Failed, not Succeeded");
    blocked(SUBSCRIPTION, json!({"status": {"installedCSV": null}}), "has not installed it");
    blocked(SUBSCRIPTION, json!({"status": {"installedCSV": "dial.v0.9.0"}}), "dial.v0.9.0 is missing");
    blocked(SUBSCRIPTION, json!({"status": {"currentCSV": "dial.v2.0.0"}}), "mid-upgrade");
    blocked(
        SUBSCRIPTION,
        json!({"metadata": {"ownerReferences": [{"kind": "Hub", "name": "main"}]}}),
        "belongs to the Hub main",
    );
    blocked("Deployment dial/dial", json!({"metadata": {"name": "other"}}), "Deployment dial is missing");
    let successor = olm("ClusterServiceVersion", "dial/next", json!({"replaces": "dial.v1.0.0"}));
    check(&plus(Export::own(), successor), "dial/dial").exits(1).says("mid-upgrade");
}

#[test]
fn an_upgrade_that_awaits_approval_blocks_only_if_a_neighbour_shares_its_plan() {
    let waiting = |owners: &[&str]| {
        let owners: Value = owners.iter().map(|name| json!({"kind": "Subscription", "name": name})).collect();
        let plan = merged(
            olm("InstallPlan", "operators/next", json!({"approved": false})),
            json!({"metadata": {"ownerReferences": owners}}),
        );
        let status = json!({"status": {"currentCSV": "gauge.v2.0.0", "state": "UpgradePending", "installPlanRef": {"name": "next"}}});
        check(&plus(Export::own(), plan).with("Subscription operators/gauge", status), "operators/gauge")
    };
    waiting(&["gauge"]).ok().says("gauge.v2.0.0 that awaits approval is dropped");
    waiting(&["gauge", "hinge"]).exits(1).says("approving the InstallPlan next for hinge");
}

#[test]
fn what_a_staying_operator_needs_or_shares_is_blocked() {
    check(&Export::own(), "pair/jug-stable-test-olm").exits(1).says("ingot.v1.0.0 stays under OLM and needs");
    check(&Export::own(), "pair/jug-stable-test-olm pair/ingot").ok().says("only leave together");
    check(&Export::own(), "pair/ingot").ok();
    let failed = Export::own().with("ClusterServiceVersion pair/ingot.v1.0.0", json!({"status": {"phase": "Failed"}}));
    check(&failed, "").exits(1).says("8 ready, 2 blocked");

    let twin = merged(Export::own().get_mut(CSV).clone(), json!({"metadata": {"namespace": "team-a"}}));
    check(&plus(Export::own(), twin), "")
        .exits(1)
        .says("owns the CRD ticks.example.test too")
        .says("only a Subscription can be migrated");
}

#[test]
fn an_operator_that_needs_olm_is_blocked_until_the_config_says_otherwise() {
    let rules = json!([{"serviceAccountName": "dial", "rules": [rule("create subscriptions.operators.coreos.com")]}]);
    let project = exported(&Export::own().with(CSV, json!({"spec": {"install": {"spec": {"permissions": rules}}}})));
    init(&project, "dial/dial").warns("migration-note").says("needs OLM");
    project.run("migrate check --from live.json --config olmrender.yaml").exits(1).says("needs OLM");
    project.write(
        "olmrender.yaml",
        project.read("olmrender.yaml").replace("  output:", "  ignore: [needs-olm]\n  output:"),
    );
    let run = project.run("migrate check --from live.json --config olmrender.yaml");
    run.warns("migration-note").says("this is lost: create subscriptions.operators.coreos.com");
}

#[test]
fn init_renders_what_runs_whatever_the_catalog_has_gained() {
    let export = Export::own();
    let project = exported(&export);
    project.write_all("catalog", catalog().add("stable", Bundle::new("easel", "2.0.0"), json!({})).files(None));
    init(&project, "abacus/abacus dial/dial easel/easel flute/flute operators/gauge pair/ingot")
        .ok()
        .never_says("warning");
    project
        .run("migrate check --from live.json --config olmrender.yaml")
        .ok()
        .says("6 ready")
        .says("`migrate apply --dry-run` does that")
        .never_says("migration-note");
    let objects = project.render();
    assert_eq!(objects.pod("easel/easel")["metadata"]["annotations"]["olm.targetNamespaces"], "team-a,team-b");
    assert_eq!(project.locked()["easel/easel"], "1.0.0");
    assert!(objects.has("OperatorCondition abacus/abacus.v1.0.0") && objects.has("Subscription operators/hinge"));
    assert!(!objects.has("Deployment pair/jug") && !objects.has("OperatorGroup operators/global-operators"));
    let secret = export.clone().get_mut("Secret abacus/abacus-service-cert")["data"].clone();
    assert_eq!(objects.get("APIService v1.abacus.example.test")["spec"]["caBundle"], secret["olmCAKey"]);
    assert!(!project.read("olmrender.yaml").contains(text(&secret["tls.key"])));
    project.run("update").ok();
    assert_eq!(project.locked()["easel/easel"], "2.0.0");
    init(&project, "dial/dial").fails("file-in-the-way");
}

#[test]
fn init_brings_the_proxy_and_the_catalogs_image_but_never_a_key() {
    let mut export = Export::own().with("CatalogSource olm/test", json!({"spec": {"image": "images.example/index:1"}}));
    let variables = &mut export.get_mut("Deployment dial/dial")["spec"]["template"]["spec"]["containers"][0]["env"];
    variables.as_array_mut().unwrap().push(json!({"name": "HTTPS_PROXY", "value": "http://proxy.example"}));
    let printed = |export: &Export| exported(export).run("migrate init dial/dial --from live.json -o -");
    let spec = documents(&printed(&export).ok().stdout)[0]["spec"].clone();
    assert_eq!(spec["proxy"], json!({"httpsProxy": "http://proxy.example"}));
    assert_eq!(spec["catalogs"], json!([{"name": "test", "image": "images.example/index:1"}]));

    let proxy = object("config.openshift.io/v1", "Proxy", "cluster", json!({"status": {"noProxy": ".svc"}}));
    printed(&plus(Export::own(), proxy))
        .warns("migration-note")
        .says("--catalog test=")
        .says("platform: openshift")
        .says("noProxy: .svc");
    let key = json!({"spec": {"config": {"env": [{"name": "KEY", "value": "-----BEGIN EC PRIVATE KEY-----"}]}}});
    printed(&export.with(SUBSCRIPTION, key)).fails("migration-blocked").never_says("BEGIN");
}

#[test]
fn init_reads_a_login_from_a_secret_and_never_writes_it() {
    let status = json!({"status": {"httpsProxy": "me:sesame@proxy.example:3128", "noProxy": ".svc"}});
    let variables = json!([{"name": "DB_PASSWORD", "value": "sesame"}, {"name": "DB", "value": "pg://me:sesame@db"}]);
    let config = json!({"spec": {"config": {"env": variables}}});
    let export = plus(Export::own(), object("config.openshift.io/v1", "Proxy", "cluster", status));
    let project = exported(&export.clone().with(SUBSCRIPTION, config.clone()));
    init(&project, "dial/dial").warns("migration-note").says("create secret generic dial-env").never_says("sesame");
    assert!(!project.read("olmrender.yaml").contains("sesame"));
    let variables = project.render().pod("dial/dial")["spec"]["containers"][0]["env"].clone();
    let source = json!({"secretKeyRef": {"name": "dial-env", "key": "HTTPS_PROXY"}});
    assert!(items(&variables).contains(&json!({"name": "HTTPS_PROXY", "valueFrom": source})));
    assert!(items(&variables).contains(&json!({"name": "NO_PROXY", "value": ".svc"})));
    project.run("migrate check --from live.json --config olmrender.yaml").ok().says("not read: Secret dial/dial-env");

    let of_neighbour = exported(&export.with("Subscription operators/hinge", config));
    init(&of_neighbour, "operators/gauge").fails("migration-blocked").says("DB_PASSWORD").never_says("sesame");
}

#[test]
fn a_config_that_is_not_what_runs_is_blocked_or_warned_of() {
    let with = |subscription: &str, from: &str, to: &str, listed: Catalog| {
        let project = exported(&Export::own());
        init(&project, subscription).ok();
        let config = project.read("olmrender.yaml");
        assert!(config.contains(from), "{config}");
        project.write("olmrender.yaml", config.replace(from, to)).write_all("catalog", listed.files(None));
        project.run(&format!("migrate check {subscription} --from live.json --config olmrender.yaml"))
    };
    let newer = || catalog().add("stable", Bundle::new("dial", "2.0.0"), json!({}));
    with("dial/dial", "", "", Catalog::of([Bundle::new("dial", "2.0.0")]))
        .exits(1)
        .says("cannot render the installed version");
    with("dial/dial", "Manual", "Automatic", newer()).exits(1).says("the config renders dial.v2.0.0");
    with("dial/dial", "    subscription:", "    watch: all\n    subscription:", catalog())
        .exits(1)
        .says("it watches own");
    with("abacus/abacus", "caBundle: ", "caBundle: b3RoZXI= #", catalog())
        .exits(1)
        .says("would not trust OLM's certificate");
    with("pair/ingot", "manage: olm", "manage: olmrender", catalog()).exits(1).says("which OLM still uses");
    with("easel/easel", "value: debug", "value: info", catalog())
        .warns("migration-note")
        .says("the variable LOG_LEVEL");
}

/// `migrate check --config` with the config that `init` wrote before someone changed the cluster.
fn check_after(subscription: &str, change: impl Fn(&mut Export)) -> Run {
    let mut export = Export::own();
    let project = exported(&export);
    init(&project, subscription).ok();
    change(&mut export);
    project.write("live.json", export.text());
    project.run(&format!("migrate check {subscription} --from live.json --config olmrender.yaml"))
}

#[test]
fn a_live_crd_that_is_ahead_of_the_bundle_blocks() {
    fn versions(export: &mut Export) -> &mut Value {
        &mut export.0.iter_mut().find(|crd| crd["metadata"]["name"] == "ticks.example.test").unwrap()["spec"]["versions"]
    }
    let extra_version = |export: &mut Export| versions(export).as_array_mut().unwrap().push(json!({"name": "v9"}));
    check_after("dial/dial", extra_version).exits(1).says("the version v9");
    let extra_field = |export: &mut Export| {
        versions(export)[0]["schema"]["openAPIV3Schema"]["properties"]["extra"] = json!({"type": "string"});
    };
    check_after("dial/dial", extra_field).exits(1).says(" .extra");
    let without_crds = |export: &mut Export| export.0.retain(|object| object["kind"] != "CustomResourceDefinition");
    check_after("dial/dial", without_crds).ok().says("not read: CustomResourceDefinition ticks.example.test");
}

#[test]
fn what_someone_changed_on_a_live_pod_webhook_or_csv_is_named() {
    let edited = |pointer: &'static str, key: &'static str, value: Value| {
        check_after("dial/dial", move |export| {
            export.get_mut("Deployment dial/dial").pointer_mut(pointer).unwrap()[key] = value.clone();
        })
        .warns("migration-note")
    };
    edited("/spec", "replicas", json!(0)).says("replicas (0 -> 1)");
    edited("/spec/template/spec", "hostNetwork", json!(true)).says("hostNetwork");
    edited("/spec/template/metadata/labels", "team", json!("a")).says("label team");
    edited("/spec/template/spec/containers/0", "livenessProbe", json!({"tcpSocket": {"port": 1}}))
        .says("livenessProbe");

    let lenient = |export: &mut Export| {
        for configuration in export.0.iter_mut().filter(|object| object["webhooks"].is_array()) {
            configuration["webhooks"][0]["failurePolicy"] = json!("Ignore");
        }
    };
    check_after("abacus/abacus", lenient).warns("migration-note").says("differs from the live one in: failurePolicy");

    let tightened = |export: &mut Export| {
        let install = &mut export.get_mut(CSV)["spec"]["install"]["spec"];
        install["permissions"] = json!([]);
        install["clusterPermissions"] = json!([]);
    };
    check_after("dial/dial", tightened).warns("migration-note").says("taken out of the live CSV");
}

#[test]
fn init_keeps_a_subscriptions_sync_wave() {
    let wave = json!({"metadata": {"annotations": {"argocd.argoproj.io/sync-wave": "3"}}});
    let project = exported(&Export::own().with(SUBSCRIPTION, wave));
    init(&project, "dial/dial").ok();
    let annotations = project.render().get("Deployment dial/dial")["metadata"]["annotations"].clone();
    assert_eq!(annotations["argocd.argoproj.io/sync-wave"], "3");
}

#[test]
fn init_keeps_what_people_have_put_on_the_namespace() {
    let labels = json!({"team": "a", "olm.operatorgroup.uid/1": "", "kustomize.toolkit.fluxcd.io/name": "apps"});
    let project = exported(&Export::own().with("Namespace /dial", json!({"metadata": {"labels": labels}})));
    init(&project, "dial/dial").ok();
    assert_eq!(project.render().get("Namespace dial")["metadata"]["labels"], json!({"team": "a"}));
}

#[test]
fn a_cluster_is_never_taken_by_default() {
    let project = exported(&Export::own());
    for command in ["check", "init a/b", "apply a/b --config c --backup d --field-manager e", "rollback --backup d"] {
        project.run(&format!("migrate {command}")).exits(2).says("--context");
    }
    project.run("migrate check --context c --kubectl no-such-program").fails("cluster");
    project.run("migrate rollback --context c --backup nowhere").fails("invalid-backup");
    project.pipe("migrate check --from -", "").fails("empty-config");
}
