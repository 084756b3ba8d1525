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

/// Each is one cluster's `spec` over a base, and its input. All but the first reach into the base's operator.
fn departures_from_a_base() -> Vec<(Value, Vec<Value>)> {
    let entry = |settings: Value| json!({"operators": [merged(json!({"name": "op"}), settings)]});
    let namespace = |team: &str| object("v1", "Namespace", "ops", json!({"metadata": {"labels": {"team": team}}}));
    vec![
        (json!({}), vec![]),
        (json!({"platform": "openshift"}), vec![]),
        (json!({"proxy": {"httpProxy": "http://proxy.test"}}), vec![]),
        (json!({"mirrors": [{"source": "images.test", "mirror": "mirror.test"}]}), vec![]),
        (json!({"certificates": {"provider": "service-ca"}}), vec![]),
        (json!({"defaults": {"imagePullSecrets": ["pull"]}}), vec![]),
        (json!({"ignore": ["control-annotation"]}), vec![]),
        (entry(json!({"config": {"env": [{"name": "LEVEL", "value": "debug"}]}})), vec![]),
        (entry(json!({"bundle": "../newer"})), vec![]),
        (json!({}), vec![namespace("blue")]),
        (json!({}), vec![namespace("green")]),
        (json!({}), vec![olm("OperatorGroup", "ops/group", json!({}))]),
    ]
}

#[test]
fn a_cluster_on_a_shared_base_renders_and_warns_as_it_would_alone() {
    let hook = object("v1", "ConfigMap", "hook", json!({"metadata": {"annotations": {"helm.sh/hook": "test"}}}));
    let pod = json!({"containers": [{"name": "manager", "image": "images.test/app:1"}]});
    let bundle = |version| Bundle::new("app", version).pod(pod.clone()).webhook(json!({})).ships(hook.clone());
    let patch = json!({"target": {"kind": "Namespace"}, "patch": {"metadata": {"labels": {"patched": "yes"}}}});
    let base = json!({"operators": [{"name": "op", "bundle": "bundle", "namespace": "ops", "patches": [patch]}]});
    let project = Project::new();
    project.bundle("bundle", &bundle("1.0.0")).bundle("newer", &bundle("2.0.0"));
    project.write("base.yaml", operator_set(base).to_string());

    let mut names = Vec::new();
    for (number, (spec, mut documents)) in departures_from_a_base().into_iter().enumerate() {
        let name = format!("c{number}");
        let set = operator_set(merged(json!({"extends": ["../base.yaml"]}), spec));
        documents.push(merged(set, json!({"metadata": {"name": name}})));
        project.write(&format!("{name}/olmrender.yaml"), stream(&documents));
        project.run(&format!("render {name}")).ok();
        names.push(name);
    }
    for (first, second) in names.iter().zip(&names[1..]).chain(names.iter().map(|name| (&names[0], name)).skip(1)) {
        project.shell(&format!("OLMRENDER_THREADS=1 olmrender render --check {first} {second}")).ok();
    }
    project.run(&format!("render --check {}", names.join(" "))).ok();

    // The first cluster silences the warning, and the others take its render.
    project.shell("cp -r c0 twin; rm -r twin/rendered; sed -i.bak s/c0/twin/ twin/olmrender.yaml; rm twin/*.bak").ok();
    project.shell("OLMRENDER_THREADS=1 olmrender check c6 c0 twin").ok().says("control-annotation").says("c0, twin");
}
