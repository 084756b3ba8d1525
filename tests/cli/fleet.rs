//! Several configs in one call.

use crate::support::*;

fn cluster(project: &Project, name: &str, spec: Value) {
    let operators = json!([{"name": "op", "bundle": "../bundle", "namespace": name}]);
    project.write(
        &format!("{name}/olmrender.yaml"),
        operator_set(merged(json!({"operators": operators}), spec)).to_string(),
    );
}

#[test]
fn a_config_that_fails_does_not_stop_the_others() {
    let project = Project::new();
    project.bundle("bundle", &Bundle::app());
    cluster(&project, "a", json!({}));
    cluster(&project, "b", json!({"platform": "mainframe"}));
    cluster(&project, "c", json!({}));
    project.run("render a b missing c/olmrender.yaml").fails("invalid-config").says("cannot read missing");
    assert!(!project.path("b/rendered").exists());
    for name in ["a", "c"] {
        assert!(Objects::in_folder(project.path(&format!("{name}/rendered"))).has(&format!("Deployment {name}/app")));
    }
    project.run("render --check a c").ok();
    project.shell("rm c/rendered/Kustomization; olmrender render --check a c").exits(1);
}

#[test]
fn equal_or_nested_outputs_are_refused() {
    for output in ["../a/rendered", "../a/./rendered/inner"] {
        let project = Project::new();
        project.bundle("bundle", &Bundle::app());
        cluster(&project, "a", json!({}));
        cluster(&project, "b", json!({"output": output}));
        project.run("render a b").fails("output-overlap");
        project.run("render a b -o out").fails("usage");
        assert!(!project.path("a/rendered").exists());
    }
}
