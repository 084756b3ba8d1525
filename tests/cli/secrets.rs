//! No secret reaches the directory, or a message.

use crate::support::*;

const LOGIN: &str = "http://svc:swordfish@proxy.example:3128";

fn secret(rest: Value) -> Value {
    object("v1", "Secret", "ops/db", rest)
}

fn with_input(input: Value) -> Project {
    Project::in_set(&Bundle::app(), json!({}), json!({}), &[input])
}

fn with_variable(name: &str, value: &str) -> Project {
    Project::with(&Bundle::app(), json!({"config": {"env": [{"name": name, "value": value}]}}))
}

#[track_caller]
fn is_refused(project: &Project) {
    for command in ["render", "render --check", "check"] {
        project.run(command).fails("secret-data").never_says("swordfish").never_says("c3dvcmRmaXNo");
    }
    assert!(project.state().is_empty());
    project.run("diff").ok().never_says("swordfish");
    project.run("render -o -").ok();
}

#[test]
fn a_readable_secret_is_refused() {
    let encrypted = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]";
    let plain = secret(json!({"stringData": {"word": "swordfish"}}));
    let filled_in = secret(json!({"stringData": {"word": "${WORD}"}}));
    let template = |rest| object("template.openshift.io/v1", "Template", "ops/wrapper", rest);
    let as_text = json!([{"objectDefinition": plain}]).to_string();
    for input in [
        plain.clone(),
        secret(json!({"data": {"word": "c3dvcmRmaXNo"}})),
        secret(json!({"stringData": {"a": encrypted, "word": "swordfish"}, "sops": {"version": "3"}})),
        secret(json!({"stringData": {"word": "${WORD:=swordfish}"}})),
        secret(json!({"stringData": {"word": "swordfish${TAIL}"}})),
        secret(json!({"stringdata": {"word": "swordfish"}})),
        secret(json!({"stringData": "word:swordfish"})),
        template(json!({"objects": [plain]})),
        template(json!({"objects": [filled_in], "parameters": [{"name": "WORD", "value": "swordfish"}]})),
        object("policy.example/v1", "Policy", "ops/wrapper", json!({"spec": {"object-templates-raw": as_text}})),
    ] {
        is_refused(&with_input(input));
    }
}

#[test]
fn a_secret_that_gives_nothing_away_passes() {
    let sops = json!({"version": "3", "mac": "ENC[AES256_GCM,data:AA==]"});
    let public = json!({"annotations": {"olmrender.dev/not-secret": "true"}});
    for rest in [
        json!({}),
        json!({"stringData": {"word": "${WORD}"}}),
        json!({"data": {"word": "ENC[AES256_GCM,data:AA==,type:str]"}, "sops": sops}),
        json!({"stringData": {"url": "https://git.example"}, "metadata": public}),
    ] {
        let project = with_input(secret(rest.clone()));
        project.run("render --deny-warnings").ok();
        assert_eq!(project.render().get("Secret ops/db")["sops"], rest["sops"]);
    }
}

#[test]
fn a_bundles_own_secret_only_warns_until_a_patch_fills_it() {
    let bundle = Bundle::app().ships(object("v1", "Secret", "db", json!({"stringData": {"word": "changeme"}})));
    Project::with(&bundle, json!({})).run("render").warns("secret-data");
    let patch = json!({"target": {"kind": "Secret"}, "patch": {"stringData": {"password": "swordfish"}}});
    is_refused(&Project::with(&bundle, json!({"patches": [patch]})));
}

#[test]
fn a_proxys_login_is_refused_wherever_it_is_set() {
    let proxy = object("config.openshift.io/v1", "Proxy", "cluster", json!({"spec": {"httpsProxy": LOGIN}}));
    let stated = |address: &str| json!({"proxy": {"httpsProxy": address}});
    is_refused(&Project::in_set(&Bundle::app(), json!({}), stated(LOGIN), &[]));
    is_refused(&Project::in_set(&Bundle::app(), json!({}), stated("http://proxy.example"), &[proxy]));
    is_refused(&with_variable("https_proxy", LOGIN));
    is_refused(&with_variable("ALL_PROXY", "svc:swordfish@proxy.example:1080"));
    is_refused(&with_variable("OPTIONS", &format!("-v --proxy={LOGIN}")));
    let file = json!({"data": {"env": format!("A=b\nHTTP_PROXY={LOGIN}\n")}});
    is_refused(&with_input(object("v1", "ConfigMap", "ops/settings", file)));
}

#[test]
fn what_only_looks_like_a_login_passes() {
    for (name, value) in [
        ("HTTPS_PROXY", "http://$(USER):$(WORD)@proxy.example"),
        ("HTTPS_PROXY", "http://svc:${WORD}@proxy.example"),
        ("RELATED_IMAGE_PROXY", &format!("images.example/proxy:v1@sha256:{}", "0".repeat(64))),
        ("OWNER_OF_PROXY", "network@example.test"),
    ] {
        with_variable(name, value).run("render --deny-warnings").ok();
    }
}

#[test]
fn ignore_lifts_it() {
    let spec = json!({"proxy": {"httpsProxy": LOGIN}, "ignore": ["secret-data"]});
    Project::in_set(&Bundle::app(), json!({}), spec, &[]).run("render --deny-warnings").ok();
}

#[test]
fn a_faulty_list_of_secrets_is_not_quoted() {
    let item = json!({"metadata": {"name": "db"}, "data": {"word": "c3dvcmRmaXNo"}});
    let list = json!({"apiVersion": "v1", "kind": "SecretList", "items": [item]});
    with_input(list).run("render").fails("invalid-object").never_says("c3dvcmRmaXNo");
}
