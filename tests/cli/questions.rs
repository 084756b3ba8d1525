//! `can-i` and `who-can`. The end-to-end suite checks thousands of answers against a real API server.

use crate::support::*;

#[test]
fn can_i_knows_wildcards_names_subresources_urls_groups_and_aggregation() {
    let named = merged(rule("get secrets"), json!({"resourceNames": ["my.key"]}));
    let to_group = rbac(
        "RoleBinding",
        "b",
        json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "Group", "name": "devs"}]}),
    );
    let bundle = Bundle::app().owns("Widget").ships(to_group).rules(
        "clusterPermissions",
        [named, rule("* */scale.apps"), json!({"nonResourceURLs": ["/logs/*"], "verbs": ["get"]})],
    );
    let project = Project::with(&bundle, json!({"watch": "own"}));
    project.render();
    let app = "--as system:serviceaccount:ops:app";
    let cases = [
        (app, "get configmaps -n ops", "get configmaps -n other"),
        (app, "get configmaps/a -n ops", "get configmaps"),
        (app, "get secrets/my.key", "get secrets"),
        (app, "patch deployments.apps --subresource scale", "patch deployments.apps"),
        (app, "patch deployments/scale.apps", "patch deployments.apps/status"),
        (app, "get /logs/a", "get /metrics"),
        (app, "get /healthz", "* * -n ops"),
        ("--as ada --as-group devs", "list widgets.example.test -n ops", "create widgets.example.test -n ops"),
        ("--as-role admin", "deletecollection widgets.example.test", "get nodes"),
        ("--as-role edit", "get widgets.example.test", "deletecollection widgets.example.test"),
        ("--as-role view", "get pods/log", "get pods/exec"),
    ];
    for (who, allowed, refused) in cases {
        assert_eq!(project.run(&format!("can-i {allowed} --dir rendered {who}")).ok().stdout, "yes\n");
        assert_eq!(project.run(&format!("can-i {refused} --dir rendered {who}")).exits(1).stdout, "no\n");
    }
    project.run("can-i get deployments --dir rendered --as-role view").exits(1).says("did you mean deployments.apps?");
    project.run("who-can get secret --dir rendered").ok().says("did you mean secrets?");
    project.run("can-i get pods --dir missing --as ada").fails("io");
}

#[test]
fn who_can_lists_subjects_with_their_scope() {
    let question = format!("who-can get signals.lighthouse.example --dir {}", fixture("demo/rendered"));
    let run = Project::new().run(&question).ok().says("bound to: admin, edit, view");
    assert_eq!(
        run.stdout,
        "ServiceAccount lighthouse-system/keeper  cluster-wide\nServiceAccount team-a/app                in team-a\n"
    );
    Project::new().run(&format!("{question} -n team-b")).ok().never_says("team-a/app");
}
