//! Settings with which Flux's units would not sync, or would do harm.

use crate::support::*;
use crate::sync::flux;

fn with_units(spec: &Value, input: &[Value]) -> Project {
    Project::in_set(&Bundle::app(), json!({}), merged(flux(), json!({"sync": {"flux": {"spec": spec}}})), input)
}

#[test]
fn a_secret_that_no_unit_would_decrypt_or_fill_in_is_refused() {
    let encrypted = json!({"data": {"word": "ENC[AES256_GCM,data:AA==]"}, "sops": {"version": "3"}});
    let variable = json!({"stringData": {"word": "${WORD}"}});
    for (rest, key, setting) in [
        (encrypted, "decryption", json!({"provider": "sops"})),
        (variable, "postBuild", json!({"substituteFrom": [{"kind": "Secret", "name": "words"}]})),
    ] {
        let input = [object("v1", "Secret", "ops/db", rest)];
        with_units(&json!({}), &input).run("render").fails("sync-order").says(&format!("{key}: {{"));
        with_units(&json!({}), &input).run("diff").ok();
        with_units(&json!({key: setting}), &input).render();
    }
    let script = object("v1", "ConfigMap", "ops/script", json!({"data": {"run": "${HOME}"}}));
    with_units(&json!({}), &[script]).render();
}

#[test]
fn no_unit_waits_for_itself() {
    let waiting = |other: Value| with_units(&json!({"dependsOn": [other]}), &[]).run("render");
    waiting(json!({"name": "test-op"})).fails("invalid-config").says("would wait for itself");
    waiting(json!({"name": "test-op", "namespace": "other"})).ok();
}

#[test]
fn no_unit_takes_the_name_of_another_kustomization() {
    let own = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system/test-op", json!({}));
    with_units(&json!({}), &[own]).run("render").fails("object-clash");

    let project = Project::in_set(&Bundle::app(), json!({"name": "system"}), flux(), &[]);
    let set = merged(documents(&project.read("olmrender.yaml")).remove(0), json!({"metadata": {"name": "flux"}}));
    project
        .write("olmrender.yaml", set.to_string())
        .run("render")
        .fails("object-clash")
        .says("flux-system/flux-system");
}

#[test]
fn a_path_that_misses_the_output_in_its_repository_is_named() {
    let project = with_units(&json!({}), &[]);
    project.run("render --deny-warnings").ok();
    project.shell("git init -q").ok();
    project.run("render").warns("flux-path").says("path: rendered");
    project.write("olmrender.yaml", project.read("olmrender.yaml").replace("prod/rendered", "./rendered"));
    project.run("render --deny-warnings").ok();
}
