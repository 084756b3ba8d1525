//! The tools that read a rendered directory, and the examples for them.

use crate::support::cluster::Cluster;
use crate::support::process::eventually;
use crate::support::*;

fn example(path: &str) -> Value {
    documents(&std::fs::read_to_string(format!("{ROOT}/{path}")).unwrap()).remove(0)
}

/// Two operators, one of them installed twice and so with shared objects, and a catalog.
fn mixed(spec: Value) -> Project {
    let project = Project::new();
    let lighthouse =
        |name| json!({"name": name, "bundle": fixture("bundles/lighthouse/1.0.0"), "namespace": name, "watch": "own"});
    let own_variable = json!({"env": [{"name": "CLUSTER", "value": "${CLUSTER}"}]});
    let tollgate = json!({"name": "tollgate", "bundle": fixture("bundles/tollgate"), "namespace": "gates", "config": own_variable});
    project
        .config(
            merged(
                spec,
                json!({"resources": [fixture("demo/olm")], "operators": [lighthouse("a"), lighthouse("b"), tollgate]}),
            ),
            &[],
        )
        .render();
    project
}

/// `spec`, as the first YAML block of this page has it.
fn documented(page: &str) -> Value {
    let page = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    documents(page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap()).remove(0)["spec"].take()
}

#[test]
fn kustomize_and_kubectl_see_exactly_the_rendered_objects() {
    let project = mixed(json!({}));
    let expected = project.render();
    for command in ["kustomize build rendered", "kubectl kustomize rendered"] {
        assert_eq!(project.shell(command).ok().objects(), expected, "{command}");
    }

    let cluster = Cluster::start();
    cluster.stand_in_for(expected.0.values());
    cluster.apply(project.path("rendered/00-namespaces"), "").ok();
    let applied = cluster.apply(project.path("rendered"), "--dry-run=server -o json").ok().json();
    assert_eq!(
        Vec::from_iter(Objects::parse(&stream(items(&applied["items"]))).0.into_keys()),
        Vec::from_iter(expected.0.keys().cloned())
    );
}

/// What Flux would apply for this Kustomization, less the labels that name it.
fn flux_build(project: &Project, kustomization: &Value) -> Objects {
    let (name, path) = (text(&kustomization["metadata"]["name"]), text(&kustomization["spec"]["path"]));
    project.write("unit.yaml", stream(std::slice::from_ref(kustomization)));
    let command = format!("flux build kustomization {name} --path {path} --kustomization-file unit.yaml --dry-run");
    let mut built = project.shell(&command).ok().objects();
    for object in built.0.values_mut() {
        let labels = object["metadata"]["labels"].as_object_mut().unwrap();
        assert_eq!(labels.remove("kustomize.toolkit.fluxcd.io/name").unwrap(), name);
        labels.remove("kustomize.toolkit.fluxcd.io/namespace");
        if labels.is_empty() {
            object["metadata"].as_object_mut().unwrap().remove("labels");
        }
    }
    built
}

#[test]
fn flux_takes_the_units_and_builds_each_rendered_object_in_exactly_one() {
    let project = mixed(documented("docs/flux.md"));
    let own = example("examples/flux/operators.yaml");
    let units = flux_build(&project, &own);
    assert_eq!(units, Objects::in_folder(project.path("rendered/02-flux")));

    let built: Vec<Value> = units.0.values().flat_map(|unit| flux_build(&project, unit).0.into_values()).collect();
    let built = Objects::parse(&stream(&built));
    assert_eq!(built.get("ConfigMap gates/tollgate-script")["data"]["run.sh"], "echo \"${X} costs $$5\"\n");
    let whole = project.shell("kustomize build rendered").ok().stdout;
    assert_eq!(built, Objects::parse(&whole.replace("${CLUSTER}", "production")));

    let cluster = Cluster::start();
    let of_flux = project.shell("flux install --export --components=kustomize-controller").ok().objects();
    let namespace = object("v1", "Namespace", "flux-system", json!({}));
    cluster.put(&Vec::from_iter(of_flux.of_kind("CustomResourceDefinition").into_iter().cloned().chain([namespace])));
    cluster.kubectl("wait --for=condition=Established crd --all --timeout=120s", "").ok();
    cluster.apply(project.path("rendered/02-flux"), "").ok();
    cluster.apply(format!("{ROOT}/examples/flux"), "").ok();
}

#[test]
fn the_api_server_refuses_just_the_changes_that_we_say_it_does() {
    let cluster = Cluster::start();
    let cases: Vec<_> = changes::all().into_iter().enumerate().map(|(number, case)| case.numbered(number)).collect();
    let account = "/api/v1/namespaces/ops/serviceaccounts/default";
    eventually("the default account", || cluster.request("GET", account, &Value::Null).0 == 200);
    cluster.put(&Vec::from_iter(cases.iter().map(|case| case.before.clone())));
    let after = stream(&Vec::from_iter(cases.iter().map(changes::Case::after)));
    let run = cluster.kubectl("apply --server-side --force-conflicts -f -", &after);
    for case in &cases {
        let name = text(&case.before["metadata"]["name"]);
        let is_applied = run.stdout.contains(&format!("/{name} serverside-applied"));
        assert_eq!(is_applied, case.refused.is_none(), "{}\n{}", case.after(), run.stderr);
    }
}

#[test]
fn a_folder_whose_objects_are_all_shared_still_builds() {
    let project = Project::with(&Bundle::app().with("/spec/install/spec", json!({"permissions": null})), json!({}));
    let operators = ["a", "b"].map(|name| json!({"name": name, "bundle": "bundle", "namespace": "ops"}));
    let expected = project.config(json!({"operators": operators}), &[]).render();
    assert_eq!(project.shell("kustomize build rendered").ok().objects(), expected);
}

#[test]
fn the_argo_cd_examples_yield_the_rendered_objects() {
    let project = mixed(documented("docs/argocd.md"));
    let command: Vec<String> = items(&example("examples/argocd/plugin.yaml")["spec"]["generate"]["command"])
        .iter()
        .map(|word| text(word).into())
        .collect();
    let build =
        format!("kustomize build {}", text(&example("examples/argocd/application.yaml")["spec"]["source"]["path"]));
    for script in [command.join(" "), build] {
        assert_eq!(project.shell(&script).ok().objects(), project.render());
    }
}

#[test]
fn the_ci_examples_pass_when_current_and_fail_when_stale() {
    Project::new().shell(&format!("actionlint '{ROOT}/examples/ci/github.yaml'")).ok();
    let github = example("examples/ci/github.yaml");
    let gitlab = example("examples/ci/gitlab.yaml");
    let hooks = example(".pre-commit-hooks.yaml");
    let steps = items(&github["jobs"]["render"]["steps"])
        .iter()
        .map(|step| text(&step["run"]))
        .filter(|run| run.starts_with("olmrender"));
    let scripts = [
        steps.collect(),
        items(&gitlab["operators"]["script"]).iter().map(text).collect(),
        vec![text(&hooks[0]["entry"])],
    ];
    for script in scripts.map(|lines: Vec<&str>| {
        format!("BASE=HEAD CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD GITHUB_STEP_SUMMARY=summary\n{}", lines.join("\n"))
    }) {
        let project = Project::lighthouse(json!({}));
        project.shell(&format!("olmrender render; git init -q; git add -A; git -c user.name=t -c user.email=t@example.test commit -qm x; {script}")).ok();
        project.shell(&format!("rm rendered/lighthouse/60-*; {script}")).exits(1);
    }
}

#[test]
fn a_full_disk_leaves_the_directory_as_it_was() {
    let big = Bundle::app().ships(object("v1", "ConfigMap", "big", json!({"data": {"a": "x".repeat(300_000)}})));
    let script = "
        mkdir disk; mount -t tmpfs -o size=256k none disk
        olmrender render --bundle small -n ops -o disk/out; cp -r disk/out before
        olmrender render --bundle big -n ops -o disk/out && exit 1
        diff -r before disk/out
        mount -o remount,size=2m disk
        olmrender render --bundle big -n ops -o disk/out; olmrender render --bundle big -n ops -o clean; diff -r clean disk/out";
    let project = Project::new();
    project.bundle("small", &Bundle::new("app", "0.9.0")).bundle("big", &big).write("script", script);
    project.shell("unshare --map-root-user --mount bash -euo pipefail script").ok().says("No space left on device");
}
