//! Ways to more power that no role of the operator's shows.

use crate::consent::printed;
use crate::diff::check;
use crate::support::*;

fn gate(old: &Bundle, new: &Bundle) -> Run {
    let project = Project::with(old, json!({}));
    project.render();
    project.bundle("bundle", new).run("diff --fail-on escalation")
}

#[test]
fn a_pod_gains_what_its_new_account_has() {
    let accounts = json!([{"serviceAccountName": "strong", "rules": [rule("get secrets")]}]);
    let old = Bundle::app().with("/spec/install/spec", json!({"clusterPermissions": accounts}));
    let strong = old.clone().pod(json!({"serviceAccountName": "strong"}));
    gate(&old, &strong).exits(1).says("now as ServiceAccount ops/strong").says("get on secrets");
    gate(&strong, &old).ok();

    let accounts = json!([{"serviceAccountName": "next", "rules": [rule("get nodes")]}]);
    let next = Bundle::app().with("/spec/install/spec", json!({"clusterPermissions": accounts}));
    let moved = gate(&Bundle::app(), &next.pod(json!({"serviceAccountName": "next"})));
    moved.says("ops/next gains get on nodes").never_says("now as");
}

#[test]
fn privileges_count_for_each_container_and_survive_a_rename() {
    let container = |name: &str, image: &str, added: &[&str]| json!({"name": name, "image": image, "securityContext": {"capabilities": {"add": added}}});
    let with = |containers: &[Value]| Bundle::app().pod(json!({"containers": containers}));
    let old = with(&[container("manager", "a:1", &["SYS_ADMIN"]), container("proxy", "b:1", &[])]);
    let spread = with(&[container("manager", "a:1", &["SYS_ADMIN"]), container("proxy", "b:1", &["SYS_ADMIN"])]);
    gate(&old, &spread).exits(1).says("SYS_ADMIN in proxy");
    gate(&old, &with(&[container("main", "a:2", &["SYS_ADMIN"]), container("side", "b:2", &[])])).ok();
}

#[test]
fn an_scc_that_names_its_users_and_a_controllers_role_are_escalations() {
    let scc = |users: Value| {
        object("security.openshift.io/v1", "SecurityContextConstraints", "wide", json!({"users": users}))
    };
    let old = Bundle::app().ships(scc(json!([])));
    gate(&old, &Bundle::app().ships(scc(json!(["anyone"])))).exits(1).says("admits anyone");
    gate(&Bundle::app(), &old).ok();
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "system:controller:job-controller"});
    let subjects = json!([{"kind": "ServiceAccount", "name": "app", "namespace": "ops"}]);
    let bound = Bundle::app().ships(rbac("ClusterRoleBinding", "b", json!({"roleRef": role, "subjects": subjects})));
    gate(&Bundle::app(), &bound).exits(1).says("built-in controller");
}

#[test]
fn a_looser_pod_security_level_is_an_escalation() {
    let project = Project::new();
    let at = |level: &str| {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}});
        let operators = json!([{"name": "op", "bundle": "bundle", "namespace": "ops"}]);
        project
            .bundle("bundle", &Bundle::app())
            .config(json!({"operators": operators}), &[object("v1", "Namespace", "ops", labels)])
    };
    at("baseline").render();
    at("privileged").run("diff --fail-on escalation").exits(1).says("baseline -> privileged");
    at("restricted").run("diff --fail-on escalation").ok();
}

#[test]
fn permissions_shows_what_a_bundle_adds_to_view() {
    let body = json!({"metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}, "rules": [rule("get secrets")]});
    let project = Project::with(&Bundle::app().ships(rbac("ClusterRole", "wider", body)), json!({}));
    project.run("permissions").ok().says("ClusterRole view").says("reads Secrets");
}

#[test]
fn a_mistyped_verb_is_not_dropped_in_silence() {
    let bundle = Bundle::app().rules("permissions", [rule("get,list secrets")]);
    Project::with(&bundle, json!({"rbac": {"drop": [rule("get,lsit secrets")]}}))
        .run("render")
        .fails("no-match")
        .says("`list`");
}

#[test]
fn a_report_does_not_show_a_jobs_variables() {
    let with = |password: &str| {
        let container = json!({"name": "a", "image": "a:1", "env": [{"name": "PASSWORD", "value": password}]});
        Bundle::app().ships(object(
            "batch/v1",
            "Job",
            "once",
            json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
        ))
    };
    gate(&with("first-secret"), &with("second-secret")).says("spec.template").never_says("-secret");
}

#[test]
fn patterns_know_only_ascii_as_in_go() {
    let bundle = Bundle::app().owns_crd(crd("Word", &json!({"type": "string", "pattern": "^[\\w-]+$"})));
    let check = |word: &str| {
        Project::in_set(
            &bundle,
            json!({}),
            json!({}),
            &[object("example.test/v1", "Word", "ops/w", json!({"spec": word}))],
        )
        .run("check")
    };
    check("caf\u{e9}").warns("invalid-operand");
    check("ca-fe").ok().never_says("invalid-operand");
}

#[test]
fn a_webhook_that_newly_has_a_say_over_others_resources() {
    let on = |words: &str, settings: Value| {
        let rule = rule(words);
        let rules = json!([{
            "apiGroups": rule["apiGroups"], "apiVersions": ["v1"], "resources": rule["resources"], "operations": rule["verbs"],
        }]);
        Bundle::app().owns("Widget").webhook(merged(json!({"rules": rules}), settings))
    };
    let open = || json!({"failurePolicy": "Ignore"});
    let mutating = || merged(open(), json!({"type": "MutatingAdmissionWebhook"}));
    let hits = [
        on("CREATE pods", mutating()),
        on("CREATE pods", json!({})),
        on("CREATE secrets", open()),
        on("CREATE gadgets.example.test", json!({})),
    ];
    let misses = [
        on("CREATE pods", open()),
        on("* widgets,widgets/status.example.test", mutating()),
        on("CREATE *.example.test", json!({})),
    ];
    check("webhook-reach", &on("CREATE widgets.example.test", json!({})), &hits, &misses);
    check("webhook-reach", &misses[0], &hits[..2], &[]);

    let selecting = |labels: Value| merged(mutating(), json!({"objectSelector": {"matchLabels": labels}}));
    let asked = || selecting(json!({"inject": "yes"}));
    let wider = [on("CREATE pods", mutating()), on("CREATE,UPDATE pods", asked())];
    let no_wider = [
        on("CREATE pods", selecting(json!({"inject": "yes", "tier": "web"}))),
        on("CREATE pods", merged(asked(), json!({"generateName": "renamed.example.test"}))),
    ];
    check("webhook-reach", &on("CREATE pods", asked()), &wider, &no_wider);

    let project = Project::with(&misses[0], json!({}));
    project.render();
    let run = project.bundle("bundle", &on("CREATE pods", asked())).run("diff --fail-on webhook-reach").exits(1);
    let accept = printed(&run.says("newly mutates CREATE of pods, labelled inject in (yes)"));
    let operators = json!([{"name": "op", "bundle": "bundle", "namespace": "ops"}]);
    project.config(json!({"operators": operators, "accept": accept}), &[]).run("diff --fail-on webhook-reach").ok();
    project.render();
    for worse in [&wider[0], &on("CREATE pods", merged(asked(), json!({"failurePolicy": "Fail"})))] {
        project.bundle("bundle", worse).run("diff --fail-on webhook-reach").exits(1);
    }
}

#[test]
fn a_webhook_that_sends_secrets_to_a_new_address() {
    let calling = |client: Value| {
        let rules =
            json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}]);
        let webhook =
            json!({"name": "scan.example.test", "failurePolicy": "Ignore", "rules": rules, "clientConfig": client});
        let body = json!({"webhooks": [webhook]});
        Bundle::app().ships(object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "scan", body))
    };
    let inside = calling(json!({"service": {"name": "scan", "namespace": "ops"}}));
    let [outside, elsewhere] = ["a", "b"].map(|host| calling(json!({"url": format!("https://{host}.example/")})));
    check("webhook-reach", &inside, std::slice::from_ref(&outside), &[]);
    check("webhook-reach", &outside, &[elsewhere], &[inside]);
}
