//! Operator and catalog pods, and the user's changes to them.

use crate::support::*;

const SCC: &str = "openshift.io/required-scc";

fn catalog_pod(platform: &str, source: Value, more: &[Value]) -> Value {
    let project = Project::new();
    let source =
        merged(olm("CatalogSource", "olm/c", json!({"sourceType": "grpc", "image": "images.example/c:1"})), source);
    project.config(json!({"platform": platform}), &[&[source], more].concat()).render().pod("olm/c-catalog").clone()
}

#[test]
fn a_restricted_catalog_pod_is_pinned_to_its_scc() {
    for (platform, uid) in [("kubernetes", json!(1001)), ("openshift", Value::Null)] {
        let pod = catalog_pod(platform, json!({}), &[]);
        assert_eq!(pod["metadata"]["annotations"][SCC], "restricted-v2");
        assert_eq!(pod["spec"]["securityContext"]["runAsUser"], uid);
        let chosen = catalog_pod(platform, json!({"metadata": {"annotations": {SCC: "nonroot-v2"}}}), &[]);
        assert_eq!(chosen["metadata"]["annotations"][SCC], "nonroot-v2");
    }
}

#[test]
fn a_legacy_catalog_pod_has_no_scc_and_no_uid() {
    let baseline = [object(
        "v1",
        "Namespace",
        "olm",
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}}),
    )];
    let stated = |level| json!({"spec": {"grpcPodConfig": {"securityContextConfig": level}}});
    for pod in [catalog_pod("openshift", stated("legacy"), &[]), catalog_pod("kubernetes", json!({}), &baseline)] {
        assert!(pod["metadata"]["annotations"][SCC].is_null() && pod["spec"]["securityContext"].is_null());
    }
    assert_eq!(
        catalog_pod("kubernetes", stated("restricted"), &baseline)["metadata"]["annotations"][SCC],
        "restricted-v2"
    );
}

#[test]
fn a_config_map_catalog_is_refused() {
    let source = olm("CatalogSource", "olm/c", json!({"sourceType": "configmap", "configMap": "c"}));
    Project::new().config(json!({}), &[source]).run("render").fails("unsupported-catalog");
}

#[test]
fn required_scc_warns_of_what_it_would_refuse() {
    let fixed = Bundle::app().pod(json!({"hostNetwork": true, "securityContext": {"runAsUser": 1000}}));
    Project::with(&fixed, json!({"requiredScc": "restricted-v2"}))
        .run("render")
        .warns("scc-violation")
        .says("fixed UID")
        .says("hostNetwork");
    Project::with(&fixed, json!({"requiredScc": "privileged"})).run("render").ok().never_says("scc-violation");
}

#[test]
fn examples_reach_only_a_pod_that_reads_them() {
    let bundle = Bundle::app().with("/metadata", json!({"annotations": {"alm-examples": "[]"}}));
    let reads = json!({"volumes": [{"name": "v", "downwardAPI": {"items": [{"path": "a", "fieldRef": {"fieldPath": "metadata.annotations"}}]}}]});
    let examples = |bundle: &Bundle, settings: Value| {
        Project::with(bundle, settings).render().pod("ops/app")["metadata"]["annotations"]["alm-examples"].clone()
    };
    assert_eq!(examples(&bundle, json!({})), Value::Null);
    assert_eq!(examples(&bundle, json!({"config": reads})), "[]");
    assert_eq!(examples(&bundle.pod(reads), json!({})), "[]");
}

#[test]
fn each_part_of_affinity_replaces_or_erases_its_twin() {
    let part = |key: &str| json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": key}]});
    let bundle = Bundle::app().pod(json!({"affinity": {"podAffinity": part("a"), "podAntiAffinity": part("b")}}));
    let cases = [
        (json!({"podAffinity": part("c")}), json!({"podAffinity": part("c"), "podAntiAffinity": part("b")})),
        (json!({"podAntiAffinity": {}}), json!({"podAffinity": part("a")})),
        (json!({}), Value::Null),
    ];
    for (affinity, expected) in cases {
        assert_eq!(
            Project::with(&bundle, json!({"config": {"affinity": affinity}})).render().pod("ops/app")["spec"]["affinity"],
            expected
        );
    }
}

#[test]
fn config_leaves_init_containers_alone_and_mirrors_do_not() {
    let init = |registry| json!([{"name": "init", "image": format!("{registry}/init@sha256:{}", "a".repeat(64))}]);
    let bundle = Bundle::app().pod(json!({"initContainers": init("images.example")}));
    let operator =
        json!({"name": "op", "bundle": "bundle", "namespace": "ops", "config": {"env": [{"name": "A", "value": "b"}]}});
    let project = Project::with(&bundle, json!({}));
    let objects = project
        .config(
            json!({"mirrors": [{"source": "images.example", "mirror": "mirror.example/all"}], "operators": [operator]}),
            &[],
        )
        .render();
    assert_eq!(objects.pod("ops/app")["spec"]["initContainers"], init("mirror.example/all"));
}

#[test]
fn a_strategic_merge_goes_by_list_keys() {
    let container = json!({"name": "manager", "image": "i", "args": ["a"], "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
    let changes = json!({"name": "manager", "args": ["b"], "env": [{"name": "A", "$patch": "delete"}, {"name": "B", "value": "3"}, {"name": "C"}]});
    let patch = json!({"kind": "Deployment", "metadata": {"name": "app"}, "spec": {"revisionHistoryLimit": null, "template": {"spec": {"containers": [changes]}}}});
    let objects = Project::with(
        &Bundle::app().pod(json!({"containers": [container]})),
        json!({"patches": [{"patch": patch.to_string()}]}),
    )
    .render();
    let env =
        json!([{"name": "B", "value": "3"}, {"name": "OPERATOR_CONDITION_NAME", "value": "app.v1.0.0"}, {"name": "C"}]);
    assert_eq!(
        objects.pod("ops/app")["spec"]["containers"],
        json!([{"name": "manager", "image": "i", "args": ["b"], "env": env}])
    );
    assert!(objects.get("Deployment ops/app")["spec"]["revisionHistoryLimit"].is_null());
}

#[test]
fn a_patch_or_exclusion_that_misses_is_an_error() {
    let run = |settings| Project::with(&Bundle::app(), settings).run("render");
    let patched = |patch: &str| run(json!({"patches": [{"target": {"kind": "Deployment"}, "patch": patch}]}));
    run(json!({"exclude": [{"kind": "ServiceMonitor"}]})).fails("no-match");
    run(json!({"exclude": [{}]})).fails("invalid-config");
    run(json!({"patches": [{"target": {"kind": "Deployment", "name": "ap"}, "patch": "spec: {}"}]}))
        .fails("no-match")
        .says("Deployment ops/app");
    patched("spec: {replica: 2}").fails("invalid-patch").says("`replicas`");
    patched("[{op: remove, path: /spec/nothing}]").fails("invalid-patch");
    patched("[{op: remove, path: /metadata}]").fails("invalid-patch");
    patched("spec: {template: {spec: {containers: [{name: manger}]}}}").fails("invalid-patch").says("manager");
    patched("spec: {selector: {matchLabels: {app: other}}}").fails("invalid-patch").says("selector");
    patched("spec: [").fails("invalid-patch");
}

#[test]
fn a_bundle_for_a_newer_cluster_is_refused() {
    let operators = json!([{"name": "op", "bundle": fixture("bundles/lighthouse/1.0.0"), "namespace": "ops"}]);
    Project::new()
        .config(json!({"kubeVersion": "1.26", "operators": operators}), &[])
        .run("render")
        .fails("kube-version");
    Project::new().config(json!({"kubeVersion": "v1.27.0-eks-1", "operators": operators}), &[]).run("render").ok();
}

#[test]
fn any_text_in_a_bundle_stays_text() {
    let odd = "{{ 7*7 }}\u{7F}\u{85}\u{2028}\u{FEFF}\"\\\n- x: #😀";
    let bundle = Bundle::app()
        .webhook(json!({"webhookPath": odd}))
        .rules("permissions", [merged(rule("get pods"), json!({"resourceNames": [odd]}))]);
    let objects = Project::with(&bundle, json!({})).render();
    assert_eq!(
        objects.of_kind("ValidatingWebhookConfiguration")[0]["webhooks"][0]["clientConfig"]["service"]["path"],
        odd
    );
    assert_eq!(objects.of_kind("ClusterRole")[0]["rules"][0]["resourceNames"][0], odd);
}

#[test]
fn a_crd_is_written_as_patched_and_guarded_by_what_its_schema_holds() {
    let bundle = Bundle::app().owns_crd(crd("Widget", &json!({"type": "string", "description": "Use $$ for $."})));
    let patch = json!({"target": {"kind": "CustomResourceDefinition"}, "patch": "spec: {names: {shortNames: [w]}}"});
    for (patches, short_names) in [(json!([]), Value::Null), (json!([patch]), json!(["w"]))] {
        let objects = Project::with(&bundle, json!({"patches": patches})).render();
        let crd = objects.of_kind("CustomResourceDefinition")[0];
        assert_eq!(crd["spec"]["names"]["shortNames"], short_names);
        assert_eq!(crd["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/substitute"], "disabled");
    }
}

#[test]
fn a_deployment_that_rolls_spells_out_its_limits() {
    let rendered = |strategy: Value, settings: Value| {
        let bundle = Bundle::app().with("/spec/install/spec/deployments/0/spec", json!({"strategy": strategy}));
        Project::with(&bundle, settings).render().get("Deployment ops/app")["spec"]["strategy"].clone()
    };
    let rolling =
        |surge: Value| json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": "25%"}});
    assert_eq!(rendered(json!({}), json!({})), rolling(json!("25%")));
    assert_eq!(rendered(json!({"rollingUpdate": {"maxSurge": 0}}), json!({})), rolling(json!(0)));
    let recreate = json!({"type": "Recreate"});
    assert_eq!(rendered(recreate.clone(), json!({})), recreate);
    let patch = json!({"target": {"kind": "Deployment"}, "patch": {"spec": {"strategy": recreate}}});
    assert_eq!(rendered(json!({}), json!({"patches": [patch]})), recreate);
}
