//! What the user wrote arrives in the output, and so do our guards.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::*;

const SYNC: &str = "argocd.argoproj.io/sync-options";
const FLUX: &str = "kustomize.toolkit.fluxcd.io/prune";

fn patched(kind: &str, patch: &Value) -> Project {
    Project::with(&Bundle::app().owns("Store"), json!({"patches": [{"target": {"kind": kind}, "patch": patch}]}))
}

fn with_input(settings: Value, input: &[Value]) -> Project {
    Project::in_set(&Bundle::app(), settings, json!({}), input)
}

#[test]
fn prune_guards_outlive_a_patch() {
    let replace_all = json!([{"op": "add", "path": "/metadata/annotations", "value": {"mine": "yes"}}]);
    let run = patched("Namespace", &replace_all).run("render -o - --deny-warnings").ok();
    let guards = json!({SYNC: "Prune=false,Delete=false", FLUX: "disabled", "argocd.argoproj.io/compare-options": "IgnoreExtraneous"});
    assert_eq!(run.objects().get("Namespace ops")["metadata"]["annotations"], merged(guards, json!({"mine": "yes"})));

    let other_option = json!({"metadata": {"annotations": {SYNC: "Replace=true"}}});
    let run = patched("CustomResourceDefinition", &other_option).run("render -o - --deny-warnings").ok();
    let options = "ServerSideApply=true,Prune=false,Delete=false,Replace=true";
    assert_eq!(run.objects().of_kind("CustomResourceDefinition")[0]["metadata"]["annotations"][SYNC], options);
}

#[test]
fn only_naming_an_option_turns_it_off() {
    let cases = [
        (json!({SYNC: "Prune=true"}), json!(["Delete=false,Prune=true", "disabled"])),
        (json!({SYNC: null}), json!(["Prune=false,Delete=false", "disabled"])),
        (json!({FLUX: null}), json!(["Prune=false,Delete=false", null])),
        (json!({FLUX: "enabled"}), json!(["Prune=false,Delete=false", "enabled"])),
    ];
    for (annotations, expected) in cases {
        let project = patched("Namespace", &json!({"metadata": {"annotations": annotations}}));
        let objects = project.run("render -o -").warns("prune-guard").says("Namespace ops").objects();
        let written = &objects.get("Namespace ops")["metadata"]["annotations"];
        assert_eq!(json!([written[SYNC], written[FLUX]]), expected);
    }
    let own = object("v1", "Namespace", "ops", json!({"metadata": {"annotations": {SYNC: "Delete=confirm"}}}));
    with_input(json!({}), &[own]).run("render -o -").warns("prune-guard").says("Prune=false,Delete=confirm");
}

#[test]
fn patches_of_several_operators_reach_the_inputs_namespace() {
    let project = Project::new();
    let labelling = |name: &str, label: Value| {
        let patch = json!({"target": {"kind": "Namespace"}, "patch": {"metadata": {"labels": label}}});
        project.bundle(name, &Bundle::new(name, "1.0.0"));
        json!({"name": name, "bundle": name, "namespace": "ops", "patches": [patch]})
    };
    let own = [object("v1", "Namespace", "ops", json!({"metadata": {"labels": {"mine": "yes"}}}))];
    let operators = [labelling("a", json!({"a": "1"})), labelling("b", json!({"b": "2"}))];
    let objects = project.config(json!({"operators": operators}), &own).render();
    assert_eq!(objects.get("Namespace ops")["metadata"]["labels"], json!({"mine": "yes", "a": "1", "b": "2"}));
    let operators = [labelling("a", json!({"a": "1"})), labelling("b", json!({"a": "2"}))];
    project.config(json!({"operators": operators}), &own).run("render").fails("object-clash");
}

#[test]
fn the_users_ca_bundle_survives_however_it_is_written() {
    let encoded = BASE64_STANDARD.encode("-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n");
    let wrapped = format!("{}\n{}\n", &encoded[..40], &encoded[40..]);
    let hooks =
        [&encoded, &wrapped, "${CA_BUNDLE}", "Cg=="].map(|bundle| json!({"clientConfig": {"caBundle": bundle}}));
    let own =
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "mine", json!({"webhooks": hooks}));
    let objects = with_input(json!({}), &[own]).render();
    let written = items(&objects.get("ValidatingWebhookConfiguration mine")["webhooks"]);
    let written: Value = written.iter().map(|hook| hook["clientConfig"]["caBundle"].clone()).collect();
    assert_eq!(written, json!([encoded, wrapped, "${CA_BUNDLE}", null]));
}

#[test]
fn a_variable_comes_after_those_that_it_refers_to() {
    let variable = |name, value| json!({"name": name, "value": value});
    let host = variable("HOST", "h");
    let url = variable("URL", "https://$(HOST)");
    let with = |env: Value| Bundle::app().pod(json!({"containers": [{"name": "manager", "image": "i", "env": env}]}));
    let first = json!([variable("URL", "x"), variable("API", "$(URL)/api")]);
    let patch = json!({"spec": {"template": {"spec": {"containers": [{"name": "manager", "env": [host, url]}]}}}});
    let projects = [
        Project::with(&with(json!([first[0], first[1], host, url])), json!({})),
        Project::with(&with(first.clone()), json!({"config": {"env": [host, url]}})),
        Project::with(&with(first.clone()), json!({"patches": [{"target": {"kind": "Deployment"}, "patch": patch}]})),
    ];
    for project in projects {
        let objects = project.render();
        let names = items(&objects.pod("ops/app")["spec"]["containers"][0]["env"])
            .iter()
            .map(|variable| text(&variable["name"]));
        assert_eq!(Vec::from_iter(names.filter(|name| name.len() < 5)), ["HOST", "URL", "API"]);
    }
}

#[test]
fn no_directive_reaches_the_output() {
    let monitor =
        object("monitoring.coreos.com/v1", "ServiceMonitor", "m", json!({"spec": {"endpoints": [{"port": "a"}]}}));
    let patching = |kind: &str, patch: Value| {
        let settings = json!({"patches": [{"target": {"kind": kind}, "patch": patch}]});
        Project::with(&Bundle::app().ships(monitor.clone()), settings).run("render -o -")
    };
    let delete = json!({"port": "a", "$patch": "delete"});
    patching("ServiceMonitor", json!({"spec": {"endpoints": [delete]}})).fails("invalid-patch").says("replaced whole");
    patching("ServiceMonitor", json!([{"op": "add", "path": "/spec/endpoints/-", "value": delete}]))
        .fails("invalid-patch");
    patching("ClusterRole", json!({"rules": [{"$patch": "delete"}]})).fails("invalid-patch");
    patching("ServiceMonitor", json!({"spec": {"endpoints": [{"$patch": "replace"}, {"port": "b"}]}}))
        .ok()
        .never_says("$patch");
    with_input(json!({}), &[object("v1", "ConfigMap", "ops/a", json!({"$patch": "delete"}))])
        .run("render")
        .fails("invalid-object");
}

#[test]
fn a_name_that_no_api_server_takes_is_reported() {
    let refused = [
        object("v1", "ConfigMap", "ops/My_Map", json!({})),
        object("v1", "Service", "ops/a.b", json!({})),
        object("v1", "Secret", "Ops/a", json!({})),
    ];
    for object in refused {
        with_input(json!({}), &[object]).run("render").fails("invalid-name");
    }
    with_input(json!({"config": {"volumes": [{"name": "my.volume", "emptyDir": {}}]}}), &[])
        .run("render")
        .fails("invalid-name");
    let taken = [rbac("ClusterRole", "Team:Admin", json!({})), object("v1", "ConfigMap", "ops/${NAME}", json!({}))];
    with_input(json!({}), &taken).run("render --deny-warnings").ok();
}
