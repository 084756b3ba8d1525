//! What a write would lose or change is named first.

use crate::released::released;
use crate::support::*;

fn modes(version: &str, modes: &[&str]) -> Bundle {
    let modes: Vec<Value> = modes.iter().map(|mode| json!({"type": mode, "supported": true})).collect();
    Bundle::new("app", version).with("/spec", json!({"installModes": modes}))
}

#[test]
fn each_folder_says_what_it_holds() {
    let project = Project::with(&Bundle::app(), json!({"watch": ["b", "a"]}));
    project.render();
    let record = json!({
        "olmrender.dev/package": "app", "olmrender.dev/bundle": "app.v1.0.0", "olmrender.dev/version": "1.0.0",
        "olmrender.dev/namespace": "ops", "olmrender.dev/watch": "a,b",
    });
    assert_eq!(documents(&project.read("rendered/op/Kustomization"))[0]["metadata"]["annotations"], record);
}

#[test]
fn an_unstated_watch_may_not_change() {
    let project = Project::with(&modes("1.0.0", &["OwnNamespace"]), json!({}));
    project.render();
    let before = project.state();
    project.bundle("bundle", &modes("2.0.0", &["OwnNamespace", "AllNamespaces"]));
    for command in ["render", "render --force", "render --check", "render -o -", "check"] {
        project.run(command).fails("watch-changed").says("from own to all");
    }
    assert_eq!(project.state(), before);
    project
        .operator("bundle", json!({"watch": "all"}))
        .run("render --deny-warnings")
        .ok()
        .says("op changes its watch from own to all");
    project.bundle("bundle", &modes("3.0.0", &["OwnNamespace"])).operator("bundle", json!({}));
    project.run("render").fails("watch-changed").says("`watch: own`").never_says("`watch: all`");
    project
        .bundle("bundle", &modes("3.0.0", &["SingleNamespace"]))
        .operator("bundle", json!({"watch": ["a"]}))
        .render();
    project.bundle("bundle", &modes("4.0.0", &["OwnNamespace"])).operator("bundle", json!({}));
    project.run("render").fails("watch-changed").says("this version cannot keep that");
}

#[test]
fn what_passed_through_is_named_when_it_goes() {
    let project = released();
    let config = project.read("olmrender.yaml");
    let kept: Vec<&str> =
        config.split("---\n").filter(|part| !part.contains("Berth") && !part.contains("kind: CatalogSource")).collect();
    project.write("olmrender.yaml", kept.join("---\n"));
    let before = project.state();
    let findings = project.run("diff --format json --fail-on object-removed").exits(1).json();
    assert_eq!(findings["counts"]["object-removed"], 2);
    project.run("check").fails("object-removed").says("Berth passengers/north");
    let allowed = "--allow-removal Berth/passengers/north";
    project.run(&format!("render --deny-warnings {allowed}")).fails("object-removed");
    assert_eq!(project.state(), before);
    project.run(&format!("render {allowed}")).warns("object-removed").says("the catalog server coastal");
    project.run("render").ok().never_says("object-removed");
}

#[test]
fn an_upgrade_lists_what_it_drops() {
    let project = Project::with(&Bundle::app().ships(object("v1", "ConfigMap", "extra", json!({}))), json!({}));
    project.render();
    project.bundle("bundle", &Bundle::app()).run("render --deny-warnings").ok().says("ConfigMap ops/extra is removed");
}

#[test]
fn another_package_under_the_same_name_is_told() {
    let project = Project::with(&Bundle::app(), json!({}));
    project.render();
    project
        .bundle("bundle", &Bundle::new("web", "1.0.0"))
        .run("render")
        .warns("object-removed")
        .says("Deployment ops/app");
}

#[test]
fn check_reports_what_would_stop_a_render() {
    let project = Project::with(&Bundle::app(), json!({}));
    project.render();
    project
        .operator("bundle", json!({"name": "renamed"}))
        .run("check")
        .fails("operator-removal")
        .says("op is now named renamed");
    project.run("check --allow-removal op").ok();
}

#[test]
fn an_operators_ignore_covers_what_the_gate_says_of_it() {
    let with = |field: &str| {
        Bundle::app().owns_crd(crd("Store", &json!({"type": "object", "properties": {field: {"type": "string"}}})))
    };
    let project = Project::with(&with("a").owns("Gone"), json!({"ignore": ["crd-breaking", "user-access-lost"]}));
    project.render();
    project.bundle("bundle", &with("b")).run("render --deny-warnings").ok();
}

#[test]
fn a_folder_of_the_users_is_no_operator_and_does_not_go() {
    let project = Project::with(&Bundle::app(), json!({}));
    project.render();
    project.write("rendered/extras/map.yaml", object("v1", "ConfigMap", "ops/mine", json!({})).to_string());
    project.run("diff --fail-on any").ok().never_says("extras");
}

fn unnamed(project: &Project, file: &str, namespace: &str, output: &str) {
    let operator = json!({"name": "op", "bundle": project.path("bundle"), "namespace": namespace});
    let set = merged(operator_set(json!({"output": output, "operators": [operator]})), json!({"metadata": null}));
    project.bundle("bundle", &Bundle::app()).write(file, set.to_string());
}

#[test]
fn one_unnamed_config_cannot_overwrite_another() {
    for (first, second, output) in [
        ("prod.yaml", "stage.yaml", "rendered"),
        ("olmrender.yaml", "stage.yaml", "rendered"),
        ("prod/olmrender.yaml", "stage/olmrender.yaml", "../rendered"),
    ] {
        let project = Project::new();
        unnamed(&project, first, "prod", output);
        unnamed(&project, second, "stage", output);
        project.run(&format!("render {first}")).ok();
        let before = project.state();
        project.run(&format!("render {second}")).fails("other-set").says(first);
        assert_eq!(project.state(), before);
        project.shell(&format!("mv {first} renamed.yaml; sed -i 's|\\.\\./||' renamed.yaml; rmdir prod || true; olmrender render renamed.yaml")).ok();
    }
}

#[test]
fn one_render_cannot_hold_another() {
    let project = Project::with(&Bundle::app(), json!({}));
    project.run("render -o deploy/catalog-eu").ok();
    project.run("render -o deploy --adopt").fails("output-overlap");
    project.run("render -o deploy/catalog-eu/inner").fails("output-overlap");
    project.run("render -o deploy/catalog-eu --check").ok();
}

#[test]
fn a_renamed_operator_is_compared_with_what_it_was() {
    let project = Project::with(
        &Bundle::app().owns("Store").ships(object("v1", "PersistentVolumeClaim", "data", json!({}))),
        json!({}),
    );
    project.render();
    project.bundle("bundle", &Bundle::new("app", "2.0.0")).operator("bundle", json!({"name": "new"}));
    let refused = project.run("render --allow-removal op").fails("object-removed").fails("user-access-lost");
    let run = project.paste(&refused).run("render --allow-removal op,PersistentVolumeClaim/ops/data").ok();
    run.says("op is renamed to new").says("new moves from app.v1.0.0 to app.v2.0.0");
}

#[test]
fn two_configs_that_init_made_do_not_share_a_directory() {
    let project = Project::new();
    project
        .bundle("b", &Bundle::app())
        .shell("for c in prod stage; do olmrender init b -o $c.yaml; done; olmrender render prod.yaml")
        .ok();
    project.run("render stage.yaml").fails("other-set");
}

#[test]
fn status_diff_and_render_agree_on_what_a_renamed_operator_was() {
    let project = Project::with(&Bundle::new("app", "1.0.0"), json!({"watch": "own"}));
    project.render();
    project.bundle("next", &Bundle::new("app", "2.0.0"));
    project.operator("next", json!({"name": "heir", "namespace": "elsewhere", "watch": "all"}));
    project.run("status").ok().says("renamed from op").says("rendered 1.0.0").never_says("not in the config");
    let counts = &project.run("diff --format json --fail-on watch-scope").exits(1).json()["counts"];
    assert_eq!([&counts["renamed"], &counts["version"], &counts["watch-scope"]], [1, 1, 1]);
    project.run("diff --fail-on operator-removed").ok();
    project.run("render --allow-removal op").ok().says("op is renamed to heir").says("heir changes its watch");
}
