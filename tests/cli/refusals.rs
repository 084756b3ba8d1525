//! What would lose or widen something is refused, and pasting what is printed lifts that.

use crate::support::*;

/// Refused by each command that writes or stands in for a write, with nothing changed, and never by `diff`.
#[track_caller]
fn refusal(project: &Project, id: &str) -> Run {
    let before = project.state();
    project.run("check").fails(id);
    project.run("diff").ok();
    let run = project.run("render").fails(id);
    assert_eq!(project.state(), before);
    run
}

fn for_role(level: &str, rules: &[&str]) -> Value {
    let labels = json!({format!("rbac.authorization.k8s.io/aggregate-to-{level}"): "true"});
    let rules: Value = rules.iter().map(|words| rule(words)).collect();
    rbac("ClusterRole", "extra", json!({"metadata": {"labels": labels}, "rules": rules}))
}

#[test]
fn a_shipped_escalation_for_users_is_refused_until_it_is_excluded_or_accepted() {
    let everyone = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "Group", "name": "system:authenticated"}],
    });
    for shipped in [
        for_role("view", &["get secrets"]),
        for_role("edit", &["* *.*"]),
        rbac("ClusterRoleBinding", "extra", everyone),
    ] {
        let bundle = Bundle::app().ships(shipped.clone());
        let project = Project::with(&bundle, json!({}));
        project.run("render -o -").fails("user-escalation");
        project.run("render --bundle bundle -n ops").fails("user-escalation").says("--ignore user-escalation");
        project.run("check --bundle bundle -n ops").fails("user-escalation");
        project.run("render --bundle bundle -n ops --ignore user-escalation").ok();
        project.paste(&refusal(&project, "user-escalation").says("exclude: [{kind: ClusterRole"));
        project.run("render -o -").ok();
        project.run("render").ok();
        project.bundle("bundle", &Bundle::new("app", "2.0.0").ships(shipped)).operator("bundle", json!({})).render();
        Project::with(&bundle, json!({"exclude": [{"name": "extra"}]})).render();
    }
}

#[test]
fn a_role_that_gives_users_nothing_dangerous_or_is_the_users_own_passes() {
    Project::with(&Bundle::app().ships(for_role("admin", &["get secrets", "* shops.example.test"])), json!({}))
        .render();
    Project::in_set(&Bundle::app(), json!({}), json!({}), &[for_role("view", &["get secrets"])]).render();
}
