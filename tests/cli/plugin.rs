//! The plugin's side of its two protocols. The end-to-end suite runs it under the real kustomize.

use crate::support::*;

fn function(project: &Project, spec: Value, items: &[Value]) -> Run {
    project.pipe("", &json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "functionConfig": operator_set(spec), "items": items}).to_string())
}

#[test]
fn a_failure_fills_results_and_gives_the_items_back() {
    let item = object("v1", "ConfigMap", "a", json!({}));
    let run = function(&Project::new(), json!({"operator": []}), std::slice::from_ref(&item)).fails("unknown-key");
    let answer = documents(&run.stdout).remove(0);
    assert_eq!((&answer["items"], &answer["results"][0]["severity"]), (&json!([item]), &json!("error")));
}

#[test]
fn what_could_move_needs_a_lock_and_no_file_is_written() {
    let project = Project::new();
    project.write_all("c", Catalog::of([Bundle::app()]).files(None));
    let spec = |more| json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [merged(json!({"name": "app", "package": "app", "namespace": "ops"}), more)]});
    let before = files(project.path(""));
    function(&project, spec(json!({})), &[])
        .fails("lock-outdated")
        .says("olmrender update CONFIG --lock olmrender.lock");
    function(&project, spec(json!({"version": "1.0.0"})), &[]).ok().says("kind: Deployment");
    function(&project, spec(json!({"channel": 4.1})), &[]).fails("invalid-config").says("quote it");
    function(&project, json!({"operators": [{"name": "a", "bundle": "oci://127.0.0.1:9/a:1", "namespace": "a"}]}), &[])
        .fails("lock-outdated");
    assert_eq!(files(project.path("")), before);

    project.config(spec(json!({})), &[]).run("update").ok();
    function(&project, spec(json!({})), &[]).ok();
    function(&project, spec(json!({"namespace": "elsewhere"})), &[]).fails("lock-outdated");
}

#[test]
fn install_links_the_binary_and_replaces_only_a_link() {
    let project = Project::new();
    project.shell("olmrender plugin install; olmrender plugin install; .home/.config/kustomize/plugin/olmrender.dev/v1/operatorset/OperatorSet --version").ok();
    project
        .write("home/olmrender.dev/v1/operatorset/OperatorSet", "mine")
        .run("plugin install --home home")
        .fails("file-in-the-way");
}

#[test]
fn the_function_returns_its_own_config() {
    let project = Project::new();
    let spec = json!({"operators": [{"name": "app", "bundle": "bundle", "namespace": "ops"}]});
    let own = operator_set(spec.clone());
    let run = function(project.bundle("bundle", &Bundle::app()), spec, std::slice::from_ref(&own)).ok();
    assert_eq!(documents(&run.stdout)[0]["items"][0], own);
}

fn asking_for(packages: &[&str]) -> Value {
    let operators: Value =
        packages.iter().map(|name| json!({"name": name, "package": name, "namespace": name})).collect();
    json!({"catalogs": [{"name": "c", "path": "c"}], "operators": operators})
}

fn with_catalog() -> Project {
    let project = Project::new();
    project.write_all("c", Catalog::of(["app", "db", "web"].map(|name| Bundle::new(name, "1.0.0"))).files(None));
    project
}

#[test]
fn a_locked_stream_and_the_plugin_drop_no_operator_until_the_lock_does() {
    for (file, lock) in [("olmrender.yaml", ""), ("set.yaml", "--lock olmrender.lock")] {
        let project = with_catalog();
        let save = |packages: &[&str]| project.write(file, operator_set(asking_for(packages)).to_string());
        save(&["app", "db"]).run(&format!("update {file} {lock}")).ok();
        let stream = format!("render {file} {lock} --locked -o -");
        assert_eq!(save(&["app"]).run(&stream).fails("operator-removal").says("olmrender update").stdout, "");
        let notes = [object("v1", "ConfigMap", "app/notes", json!({}))];
        function(&project, asking_for(&["app"]), &[]).fails("operator-removal").says("db in db");
        function(&project, asking_for(&["app"]), &notes).fails("operator-removal");
        project.run(&format!("update {file} {lock}")).ok();
        project.run(&stream).ok();
        function(&project, asking_for(&["app"]), &[]).ok();
    }
}

#[test]
fn streams_that_share_a_lock_answer_for_their_own_operators_only() {
    let project = with_catalog();
    let other =
        |packages: &[&str]| operator_set(merged(asking_for(packages), json!({"lock": "olmrender.lock"}))).to_string();
    project.config(asking_for(&["app"]), &[]).write("other.yaml", other(&["db", "web"]));
    for flag in ["", "--locked"] {
        project.run(&format!("render -o - {flag}")).ok();
        project.run(&format!("render other.yaml -o - {flag}")).ok();
    }
    project.write("other.yaml", other(&["db"])).run("render other.yaml -o - --locked").fails("operator-removal");
    project.run("render -o - --locked").ok();

    let project = with_catalog();
    let overlay =
        |package: &str| olm("Subscription", &format!("operators/{package}"), json!({"name": package, "source": "c"}));
    project
        .config(asking_for(&["app"]), &[])
        .pipe("update --resources -", &stream(&[overlay("db"), overlay("web")]))
        .ok();
    for package in ["db", "web"] {
        function(&project, asking_for(&["app"]), &[overlay(package)]).ok();
    }
    project.run("render -o - --locked").fails("operator-removal");
}
