//! A bundle that can be seen never to run. The end-to-end suite holds the same faults against an API server.

use crate::support::*;

fn patching(patches: &[Value]) -> Value {
    json!({"patches": Value::from_iter(patches.iter().map(|patch| json!({"target": {"kind": "Deployment"}, "patch": patch})))})
}

#[test]
fn each_fault_is_one_error_that_points_at_the_csv() {
    for broken in broken::deployments() {
        let project = Project::with(&broken.bundle, json!({}));
        let run = project.run("render").fails("invalid-workload").says(broken.says).says("manifests/csv.json:");
        assert_eq!(run.stderr.matches("error[").count(), 1, "{}", run.stderr);
        assert!(!project.path("rendered").exists());
    }
}

#[test]
fn a_patch_repairs_a_fault_and_is_blamed_only_for_its_own() {
    let selecting = |app: &str| json!({"spec": {"selector": {"matchLabels": {"app": app}}}});
    let stray = Bundle::app().with("/spec/install/spec/deployments/0", selecting("other"));
    let run = |bundle: &Bundle, patches: &[Value]| Project::with(bundle, patching(patches)).run("check");
    run(&stray, &[selecting("app")]).ok();
    run(&stray, &[json!({"spec": {"replicas": 2}})]).fails("invalid-workload").never_says("invalid-patch");
    run(&Bundle::app(), &[selecting("other")]).fails("invalid-patch").never_says("invalid-workload");
    let relabelled = json!({"spec": {"template": {"metadata": {"labels": {"app": "other"}}}}});
    run(&Bundle::app(), &[selecting("other"), relabelled]).ok();
}

#[test]
fn what_is_filled_in_later_is_no_fault() {
    let image =
        json!({"spec": {"template": {"spec": {"containers": [{"name": "manager", "image": "${REGISTRY}/app:1"}]}}}});
    Project::with(&Bundle::app(), patching(&[image])).run("render").ok();
    let container =
        json!({"name": "db", "image": "images.example/db:1", "volumeMounts": [{"name": "data", "mountPath": "/data"}]});
    let spec = json!({
        "selector": {"matchLabels": {"app": "db"}}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "template": {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [container]}},
    });
    let with_claim = Bundle::app().ships(object("apps/v1", "StatefulSet", "db", json!({"spec": spec})));
    Project::with(&with_claim, json!({})).run("render").ok();
}
