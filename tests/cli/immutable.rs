//! Changes that the API server refuses, and the remedy that each refusal prints.

use crate::support::*;
use crate::sync::{argo, converting, flux};

const DEPLOYMENT: &str = "/spec/install/spec/deployments/0/spec";

fn binding(role: &str) -> Value {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    rbac("ClusterRoleBinding", "reads", json!({"roleRef": role, "subjects": [{"kind": "Group", "name": "readers"}]}))
}

fn relabelled() -> Bundle {
    let labels = json!({"part": "manager"});
    let patch = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    Bundle::new("app", "1.1.0").with(DEPLOYMENT, patch)
}

fn with_settings(project: &Project, settings: Value, spec: Value) -> &Project {
    let operator = merged(json!({"name": "op", "bundle": "bundle", "namespace": "ops"}), settings);
    project.config(merged(json!({"operators": [operator]}), spec), &[])
}

#[test]
fn the_printed_patch_lifts_a_changed_selector_and_role() {
    for tool in [json!({}), argo(), flux()] {
        let project = Project::in_set(&Bundle::app().ships(binding("one")), json!({}), tool, &[]);
        project.render();
        let before = project.state();
        project.bundle("bundle", &relabelled().ships(binding("two")));
        project.run("diff --fail-on review").exits(1).says("Immutable fields changed");
        project.run("check").fails("immutable-field");
        project.run("render -o -").ok();
        let run = project.run("render").fails("immutable-field").says("spec.selector.matchLabels").says("roleRef.name");
        assert_eq!(project.state(), before);

        project.paste(&run).run("render").ok().never_says("ACTION NEEDED");
        let objects = project.render();
        let forcing = json!({"argocd.argoproj.io/sync-options": "Force=true,Replace=true", "kustomize.toolkit.fluxcd.io/force": "enabled"});
        for key in ["Deployment ops/app", "ClusterRoleBinding reads"] {
            assert_eq!(objects.get(key)["metadata"]["annotations"], forcing);
        }
    }
}

#[test]
fn the_printed_lines_give_a_dependency_the_entry_that_its_patch_needs() {
    let user = Bundle::new("user", "1.0.0").needs_package("app", ">=1.0.0");
    let project = Project::asking_for(["user".into()], &Catalog::of([user.clone(), Bundle::app()]));
    project.render();
    project.write_all("c", Catalog::of([user, Bundle::app(), relabelled()]).files(None)).run("update").ok();
    let run = project.run("render").fails("immutable-field");
    let objects = project.paste(&run).render();
    assert_eq!(objects.pod("ops/app")["metadata"]["labels"]["part"], "manager");
}

#[test]
fn a_change_that_is_let_through_leaves_a_step_by_hand() {
    let accept = json!({"accept": [{"operator": "op", "version": "1.1.0", "reason": "We delete it ourselves."}]});
    for consent in [accept, json!({"ignore": ["immutable-field"]})] {
        let project = Project::with(&Bundle::app(), json!({}));
        project.render();
        with_settings(project.bundle("bundle", &relabelled()), json!({}), consent)
            .run("render -q")
            .ok()
            .says("delete Deployment ops/app");
    }
}

#[test]
fn recreate_needs_the_rolling_limits_to_be_in_the_directory_first() {
    let recreating = Bundle::new("app", "1.1.0").with(DEPLOYMENT, json!({"strategy": {"type": "Recreate"}}));
    let project = Project::with(&Bundle::app(), json!({}));
    project.render();
    project.shell("sed -i '/^  strategy:/,/^    type:/d' rendered/op/60-*").ok();
    project
        .bundle("bundle", &recreating)
        .run("render")
        .fails("immutable-field")
        .says("render and sync the old version once");
    project.run("diff --fail-on immutable-field").exits(1);
    project.bundle("bundle", &Bundle::app()).render();
    project.bundle("bundle", &recreating).render();
}

#[test]
fn a_conversion_webhook_with_an_injected_ca_is_reset_by_hand() {
    let plain = converting("1.1.0", "v1").with("/spec", json!({"webhookdefinitions": null}));
    let project = Project::with(&converting("1.0.0", "v1"), json!({}));
    project.render();
    let command = "kubectl patch crd stores.example.test --type=merge";
    project.bundle("bundle", &plain).run("render").fails("immutable-field").says(command).never_says("Force=true");
    with_settings(&project, json!({"ignore": ["immutable-field"]}), json!({})).run("render -q").ok().says(command);
}

#[test]
fn a_crd_is_never_recreated() {
    let stores = crd("Store", &json!({"type": "object"}));
    let forcing = json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/force": "enabled"}}});
    let settings = json!({"patches": [{"target": {"kind": "CustomResourceDefinition"}, "patch": forcing}]});
    for (change, field) in
        [(json!({"scope": "Cluster"}), "spec.scope"), (json!({"names": {"kind": "Shop"}}), "spec.names.kind")]
    {
        let project = Project::in_set(&Bundle::app().owns_crd(stores.clone()), settings.clone(), flux(), &[]);
        project.render();
        project
            .bundle("bundle", &Bundle::new("app", "1.1.0").owns_crd(merged(stores.clone(), json!({"spec": change}))));
        project.run("render").fails("immutable-field").says(field).says("would lose data").never_says("Force=true");
    }
}

#[test]
fn the_users_objects_meet_the_same_rules() {
    let frozen = json!({"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
    let schema = json!({"type": "object", "properties": {"zone": frozen, "size": {"type": "string"}}});
    let app = Bundle::app().owns_crd(crd("Store", &schema));
    let store = object("example.test/v1", "Store", "ops/x", json!({"spec": {"zone": "north"}}));
    let mut cases = changes::all();
    cases.push(changes::Case {
        before: store.clone(),
        patch: json!({"spec": {"zone": "south"}}),
        refused: Some("spec.zone"),
    });
    cases.push(changes::Case { before: store, patch: json!({"spec": {"size": "s"}}), refused: None });
    let cases: Vec<_> = cases.into_iter().enumerate().map(|(number, case)| case.numbered(number)).collect();

    let spec =
        json!({"ignore": ["secret-data"], "operators": [{"name": "op", "bundle": "bundle", "namespace": "ops"}]});
    let project = Project::new();
    project
        .bundle("bundle", &app)
        .config(spec.clone(), &Vec::from_iter(cases.iter().map(|case| case.before.clone())))
        .render();
    project.config(spec, &Vec::from_iter(cases.iter().map(changes::Case::after)));
    let run = project.run("render").fails("immutable-field").says("would lose data").says("add this to its `metadata`");
    let report = project.run("diff --format json").ok().json();
    for case in &cases {
        let name = text(&case.before["metadata"]["name"]);
        let is_its =
            |finding: &&Value| finding["class"] == "immutable-field" && text(&finding["subject"]).ends_with(name);
        let detail = items(&report["findings"]).iter().find(is_its).map(|finding| text(&finding["detail"]));
        assert_eq!(detail.map(|detail| detail.split(':').next().unwrap()), case.refused, "{}", case.after());
        assert_eq!(run.stderr.contains(&format!("{name} (")), case.refused.is_some(), "{name}");
    }
}

#[test]
fn argo_cd_makes_a_hook_again_by_itself() {
    let job = |image: &str| {
        let pod = json!({"containers": [{"name": "run", "image": image}], "restartPolicy": "Never"});
        let metadata = json!({"annotations": {"argocd.argoproj.io/hook": "PostSync"}});
        object("batch/v1", "Job", "ops/after", json!({"metadata": metadata, "spec": {"template": {"spec": pod}}}))
    };
    for (tool, status) in [(argo(), 0), (flux(), 2)] {
        let project = Project::in_set(&Bundle::app(), json!({}), tool, &[job("images.example/one")]);
        project.render();
        project.write("olmrender.yaml", project.read("olmrender.yaml").replace("example/one", "example/two"));
        assert_eq!(project.run("diff").ok().stdout.contains("the sync fails"), status != 0);
        project.run("render").exits(status);
    }
}

#[test]
fn a_stored_version_that_goes_with_consent_is_a_step_by_hand() {
    let mut stores = crd("Store", &json!({"type": "object"}));
    let project = Project::with(&Bundle::app().owns_crd(stores.clone()), json!({}));
    project.render();
    stores["spec"]["versions"][0]["name"] = "v2".into();
    let refusal = project.bundle("bundle", &Bundle::new("app", "2.0.0").owns_crd(stores)).run("render").exits(2);
    let run = project.paste(&refusal).run("render -q").ok();
    run.says("ACTION NEEDED").says("move what stores.example.test stores out of v1");
}
