//! `rbac.drop`.

use crate::diff::holding;
use crate::support::*;

fn dropping(bundle: &Bundle, entry: Value) -> Project {
    Project::with(bundle, json!({"rbac": {"drop": Value::from_iter([entry])}}))
}

#[track_caller]
fn assert_answers(project: &Project, yes: &[&str], no: &[&str]) {
    for (questions, status) in [(yes, 0), (no, 1)] {
        for question in questions {
            project.run(&format!("can-i {question} --dir rendered --as system:serviceaccount:ops:app")).exits(status);
        }
    }
}

#[test]
fn a_permission_goes_however_the_rules_are_written() {
    let spellings: [&[&str]; 3] = [
        &["get,delete pods,secrets"],
        &["delete secrets", "get secrets", "get,delete pods", "delete secrets"],
        &["* secrets,pods"],
    ];
    for rules in spellings {
        let project = dropping(&holding(rules), rule("delete secrets"));
        project.run("render --deny-warnings").ok();
        assert_answers(&project, &["get secrets", "delete pods"], &["delete secrets"]);
    }
    let project = dropping(&holding(&["get,bind secrets,pods"]), rule("* secrets"));
    project.render();
    assert_answers(&project, &["bind pods"], &["get secrets", "bind secrets"]);
}

#[test]
fn what_cannot_be_carved_out_or_matches_nothing_is_an_error() {
    dropping(&holding(&["get *"]), rule("get secrets")).run("render").fails("cannot-drop").says("wildcard");
    dropping(&holding(&["get pods"]), rule("get secrets")).run("render").fails("no-match");
    dropping(&holding(&["get pods"]), rule("get pods,secret")).run("render").warns("ignored-setting").says("on secret");
    dropping(&holding(&["get pods,secrets"]), rule("get pods,secret"))
        .run("render")
        .fails("no-match")
        .says("keeps secrets");
    let in_two_groups = holding(&["get pods", "get deployments.apps"]);
    dropping(&in_two_groups, rule("get pods,deployments"))
        .run("render")
        .fails("no-match")
        .says("keeps deployments.apps");
    let other_account = merged(rule("get pods"), json!({"serviceAccount": "other"}));
    dropping(&holding(&["get pods"]), other_account).run("render").fails("no-match").says("accounts are: app");
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "edit"}, "subjects": [{"kind": "ServiceAccount", "name": "app"}]});
    let bound_to_edit = holding(&["get secrets"]).ships(rbac("RoleBinding", "b", binding));
    dropping(&bound_to_edit, rule("get secrets")).run("render").fails("cannot-drop").says("RoleBinding ops/b");
}

#[test]
fn one_account_loses_it_and_the_other_keeps_it() {
    let entries = ["app", "helper"].map(|name| json!({"serviceAccountName": name, "rules": [rule("get secrets")]}));
    let bundle = Bundle::app().with("/spec/install/spec", json!({"clusterPermissions": entries}));
    let project = dropping(&bundle, merged(rule("get secrets"), json!({"serviceAccount": "app"})));
    project.render();
    project.run("who-can get secrets --dir rendered").says("ops/helper").never_says("ops/app");
}
