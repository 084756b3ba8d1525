//! An `accept` entry covers the change that it was printed for, and no other.

use crate::support::*;

const GATE: &str = "diff --fail-on review --all";

fn release(version: &str, rules: &[&str]) -> Bundle {
    Bundle::new("app", version).rules("clusterPermissions", rules.iter().map(|words| rule(words)))
}

/// The entries that a failing run has printed, each with a reason.
pub fn printed(run: &Run) -> Value {
    let lines = run.stderr.lines().map(str::trim).filter(|line| line.starts_with("- {"));
    lines.map(|line| merged(documents(line)[0][0].clone(), json!({"reason": "Read."}))).collect()
}

fn choose<'a>(project: &'a Project, bundle: &Bundle, settings: Value, accept: &Value, input: &[Value]) -> &'a Project {
    let operator = merged(json!({"name": "op", "bundle": "bundle", "namespace": "ops"}), settings);
    project.bundle("bundle", bundle).config(json!({"operators": [operator], "accept": accept}), input)
}

fn rendered(bundle: &Bundle, settings: Value) -> Project {
    let project = Project::with(bundle, settings);
    project.render();
    project
}

fn widgets(spec: &Value, beta_is_served: Option<bool>) -> Bundle {
    let mut definition = crd("Widget", spec);
    let versions = definition["spec"]["versions"].as_array_mut().unwrap();
    let beta = |served| merged(versions[0].clone(), json!({"name": "v1beta1", "storage": false, "served": served}));
    let beta = beta_is_served.map(beta);
    versions.extend(beta);
    Bundle::app().owns_crd(definition)
}

#[test]
fn an_entry_with_or_without_its_change_does_not_cover_the_worse_one_that_follows() {
    let any = json!({"type": "object"});
    let sized = json!({"type": "object", "properties": {"size": {"type": "string"}}});
    let required = merged(sized.clone(), json!({"required": ["size"]}));
    for [first, second, third] in [
        [Some(true), Some(false), None].map(|served| widgets(&any, served)),
        [&sized, &required, &any].map(|spec| widgets(spec, None)),
    ] {
        for wording in [json!({}), json!({"change": null})] {
            let reworded = |run: &Run| json!([merged(printed(run)[0].clone(), wording.clone())]);
            let project = rendered(&first, json!({}));
            let at_once = reworded(&project.bundle("bundle", &third).run(GATE).exits(1));
            choose(&project, &third, json!({}), &at_once, &[]).run(GATE).ok();

            let accept = reworded(&choose(&project, &second, json!({}), &json!([]), &[]).run(GATE).exits(1));
            choose(&project, &second, json!({}), &accept, &[]).run(GATE).ok();
            project.render();
            let worse = printed(&project.bundle("bundle", &third).run(GATE).exits(1));
            choose(&project, &third, json!({}), &worse, &[]).run(GATE).ok();
        }
    }
}

#[test]
fn an_entry_needs_a_reason_and_one_shape() {
    let entry = json!({"operator": "op", "version": 1.10, "reason": "Read."});
    let with =
        |patch| Project::in_set(&Bundle::app(), json!({}), json!({"accept": [merged(entry.clone(), patch)]}), &[]);
    with(json!({})).run("check --deny-warnings").ok();
    for reason in ["say why this is safe", "Say why this is safe.", "TODO", " "] {
        with(json!({"reason": reason})).run("diff").fails("invalid-config").says("placeholder");
    }
    for patch in [json!({"version": null}), json!({"class": "escalation"}), json!({"detail": "get on pods"})] {
        with(patch).run("diff").fails("invalid-config").says("neither one finding nor one version");
    }
}

#[test]
fn a_versions_entry_covers_that_move_and_no_other() {
    let project = rendered(&release("1.0.0", &[]).owns("Widget"), json!({}));
    let second = release("2.0.0", &["get secrets", "list nodes"]);
    let accept = printed(&project.bundle("bundle", &second).run(GATE).exits(1));
    assert_eq!(accept, json!([{"operator": "op", "version": "2.0.0", "from": "1.0.0", "reason": "Read."}]));
    let by_hand = json!([{"operator": "op", "version": "v2.0.0", "reason": "Read."}]);
    for accept in [&accept, &by_hand] {
        let report = choose(&project, &second, json!({}), accept, &[]).run("diff --fail-on any --format json").ok();
        assert!(items(&report.json()["findings"]).iter().all(|finding| finding["operator"] == "op"));
    }
    project.render();
    project.bundle("bundle", &release("2.0.0", &["get,list secrets"])).run(GATE).exits(1);
    project.bundle("bundle", &release("3.0.0", &["create pods"])).run(GATE).exits(1);
    project.render();
    project.bundle("bundle", &second).run("diff --force --fail-on escalation").exits(1);
}

#[test]
fn a_versions_entry_does_not_cover_an_edit_in_the_same_commit() {
    let at = |version, rules| release(version, rules).owns("Widget");
    let project = rendered(&at("1.0.0", &[]), json!({"watch": "own"}));
    let accept = json!([{"operator": "op", "version": "2.0.0", "reason": "Read."}]);
    let patch = json!({"spec": {"template": {"spec": {"hostPID": true}}}});
    let subjects = json!([{"kind": "ServiceAccount", "name": "app", "namespace": "ops"}]);
    let binding =
        rbac("RoleBinding", "ops/b", json!({"roleRef": {"kind": "ClusterRole", "name": "edit"}, "subjects": subjects}));
    let grant = json!({"role": "admin", "namespaces": ["ops"], "subjects": [{"kind": "Group", "name": "devs"}]});
    let edits = [
        (json!({"watch": "all"}), vec![]),
        (json!({"patches": [{"target": {"kind": "Deployment"}, "patch": patch}]}), vec![]),
        (json!({"access": {"aggregate": false}}), vec![]),
        (json!({"access": {"grants": [grant]}}), vec![]),
        (json!({"exclude": [{"kind": "CustomResourceDefinition"}]}), vec![]),
        (json!({}), vec![binding]),
    ];
    let second = at("2.0.0", &["get secrets"]);
    for (settings, input) in edits {
        let settings = merged(json!({"watch": "own"}), settings);
        let more = printed(&choose(&project, &second, settings.clone(), &accept, &input).run(GATE).exits(1));
        assert!(items(&more).iter().all(|entry| entry["class"].is_string()), "{more}");
        let both = Value::from([items(&accept), items(&more)].concat());
        choose(&project, &second, settings, &both, &input).run(GATE).ok();
    }
}

#[test]
fn a_versions_entry_covers_the_move_under_settings_that_stay_but_no_broken_object() {
    let at = |version, rules, most: u8| {
        let spec = json!({"type": "object", "properties": {"size": {"type": "integer", "maximum": most}}});
        release(version, rules).owns_crd(crd("Widget", &spec))
    };
    let grant = json!({"role": "edit", "namespaces": ["ops"], "subjects": [{"kind": "Group", "name": "devs"}]});
    let settings = json!({"access": {"grants": [grant]}, "rbac": {"drop": [rule("list secrets")]}});
    let input = [object("example.test/v1", "Widget", "ops/db", json!({"spec": {"size": 3}}))];
    let accept = json!([{"operator": "op", "version": "2.0.0", "reason": "Read."}]);
    let project = Project::new();
    choose(&project, &at("1.0.0", &["list secrets"], 9), settings.clone(), &accept, &input).render();
    project
        .bundle("bundle", &at("2.0.0", &["get,list secrets"], 5).owns("Gadget"))
        .run(GATE)
        .ok()
        .says("Group devs gains");
    let broken = project.bundle("bundle", &at("2.0.0", &["list secrets"], 2)).run(GATE).exits(1);
    assert_eq!(printed(&broken)[0]["class"], "operand-broken");
}

#[test]
fn every_printed_entry_is_in_use_while_it_is_true() {
    let namespace = |level: &str| {
        [object(
            "v1",
            "Namespace",
            "ops",
            json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}),
        )]
    };
    let accounts = json!([{"serviceAccountName": "strong", "rules": [rule("get secrets")]}]);
    let old = Bundle::app().with("/spec/install/spec", json!({"clusterPermissions": accounts}));
    let scc = object(
        "security.openshift.io/v1",
        "SecurityContextConstraints",
        "wide",
        json!({"users": ["a: \"b\" #\u{85}"]}),
    );
    let viewing = json!({"metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}, "rules": [rule("get secrets")]});
    for new in [
        old.clone().pod(json!({"serviceAccountName": "strong", "hostPID": true})).ships(scc),
        old.clone().ships(rbac("ClusterRole", "wider", viewing)),
    ] {
        let project = Project::new();
        choose(&project, &old, json!({}), &json!([]), &namespace("baseline")).render();
        let run =
            choose(&project, &new, json!({}), &json!([]), &namespace("privileged")).run("diff --fail-on escalation");
        let accept = printed(&run.exits(1));
        choose(&project, &new, json!({}), &accept, &namespace("privileged")).run("diff --fail-on escalation").ok();
        project.run("check").never_says("unused-accept");
        let undone = choose(&project, &old, json!({}), &accept, &namespace("baseline")).run("check");
        assert_eq!(undone.stdout.matches("[unused-accept]").count(), items(&accept).len(), "{}", undone.stdout);
    }
}

#[test]
fn diff_refuses_a_folder_that_is_no_render() {
    let project = rendered(&Bundle::app(), json!({}));
    project.write("empty/notes.txt", "");
    for sides in
        ["--old bundle --new rendered", "--old rendered --new bundle", "--old empty --new empty", "--old bundle"]
    {
        project.run(&format!("diff {sides}")).fails("usage").says("olmrender render --bundle");
    }
    project.run("diff --old empty --new rendered").ok().says("op is installed");
}
