//! How diagnostics read: source lines, hints, clusters and SARIF.

use crate::support::*;

const HEAD: &str = "apiVersion: olmrender.dev/v1\nkind: OperatorSet\nspec:\n";

#[test]
fn the_source_line_is_shown_and_a_hint_only_when_it_is_near() {
    let project = Project::new();
    let config = format!("{HEAD}  platfrom: openshift\n  zebra: 1\n");
    for run in [project.write("olmrender.yaml", &config).run("check"), project.pipe("check -", &config)] {
        let run = run.says("4 |   platfrom: openshift\n  |   ^^^^^^^^").says("did you mean `platform`?");
        assert_eq!(run.stdout.matches("did you mean").count(), 1);
    }
}

#[test]
fn no_line_of_a_secret_is_shown() {
    let project = Project::with(&Bundle::app(), json!({}));
    let secret =
        "---\napiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: ops}\nstringData:\n  a: one\n  a: hunter2\n";
    project.write("olmrender.yaml", project.read("olmrender.yaml") + secret);
    project.run("check").fails("duplicate-key").never_says("hunter2");
}

#[test]
fn nobody_is_told_to_edit_a_bundle() {
    let project = Project::with(&Bundle::app().pod(json!({"zebra": 1})), json!({}));
    project.run("check").warns("dropped-field").says("publisher").never_says("remove it");
}

#[test]
fn in_a_fleet_each_diagnostic_names_its_clusters_once() {
    let project = Project::new();
    project.bundle("odd", &Bundle::app().pod(json!({"zebra": 1}))).bundle("fine", &Bundle::app());
    for (name, bundle) in [("dev", "odd"), ("prod", "odd"), ("stage", "fine")] {
        let set =
            operator_set(json!({"output": name, "operators": [{"name": "op", "bundle": bundle, "namespace": "ops"}]}));
        project.write(&format!("{name}.yaml"), merged(set, json!({"metadata": {"name": name}})).to_string());
    }
    project.run("render dev.yaml prod.yaml stage.yaml").ok().says("in the clusters dev, prod\n");
    let report = project.run("check dev.yaml prod.yaml stage.yaml --format json").json();
    assert_eq!(items(&report["diagnostics"]).len(), 1);
    assert_eq!(report["diagnostics"][0]["clusters"], json!(["dev", "prod"]));
}

#[test]
fn each_sarif_result_has_a_file_of_the_repository_and_doubled_braces() {
    let project = Project::with(&Bundle::app(), json!({}));
    let input = object("v1", "ConfigMap", "ops/{a}", json!({})).to_string();
    let report = project.pipe("check --format sarif --resources -", &input).json();
    let run = &report["runs"][0];
    assert_eq!(run["columnKind"], "unicodeCodePoints");
    let result = &run["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "olmrender.yaml");
    assert!(
        text(&result["message"]["text"]).contains("{{a}}") && text(&result["message"]["text"]).contains("<stdin>:1")
    );
}
