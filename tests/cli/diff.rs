//! Each class of finding, with a change that has it and a near miss that does not.

use crate::support::*;

pub fn pair(old: &Bundle, new: &Bundle) -> Project {
    let project = Project::new();
    project
        .bundle("a", old)
        .bundle("b", new)
        .shell("olmrender render --bundle a -n ops -o old; olmrender render --bundle b -n ops -o new")
        .ok();
    project
}

#[track_caller]
pub fn check(class: &str, old: &Bundle, hits: &[Bundle], misses: &[Bundle]) {
    for (bundles, status) in [(hits, 1), (misses, 0)] {
        for (index, new) in bundles.iter().enumerate() {
            let run = pair(old, new).run(&format!("diff --old old --new new --fail-on {class}"));
            assert_eq!(run.status, status, "{class}, case {index}:\n{}{}", run.stdout, run.stderr);
        }
    }
}

pub fn holding(rules: &[&str]) -> Bundle {
    Bundle::app().rules("clusterPermissions", rules.iter().map(|words| rule(words))).rules("permissions", [])
}

#[test]
fn permission_added() {
    let hits = [holding(&["get,list,watch pods"]), holding(&["get pods/log"]), holding(&["get secrets"])];
    check(
        "permission-added",
        &holding(&["get,list pods", "* *.apps"]),
        &hits,
        &[holding(&["list pods", "get pods", "get deployments.apps"])],
    );
}

#[test]
fn escalation() {
    let hits = [
        "list secrets",
        "get *",
        "* pods",
        "bind clusterroles.rbac.authorization.k8s.io",
        "escalate roles.rbac.authorization.k8s.io",
        "impersonate users",
        "create pods/exec",
        "create serviceaccounts/token",
        "patch rolebindings.rbac.authorization.k8s.io",
        "update mutatingwebhookconfigurations.admissionregistration.k8s.io",
        "use securitycontextconstraints.security.openshift.io",
    ];
    let misses = [
        "create secrets",
        "get secrets.example.test",
        "get pods/log",
        "get roles.rbac.authorization.k8s.io",
        "create serviceaccounts",
    ];
    check("escalation", &holding(&[]), &hits.map(|words| holding(&[words])), &misses.map(|words| holding(&[words])));
    let bound = |role| {
        holding(&[]).ships(rbac("RoleBinding", "b", json!({"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [{"kind": "ServiceAccount", "name": "app"}]})))
    };
    check(
        "escalation",
        &holding(&[]),
        &[bound("edit"), bound("system:openshift:scc:anyuid")],
        &[bound("view"), holding(&[]).owns("Widget")],
    );
}

#[test]
fn user_access_lost_and_crd_removed() {
    let both = Bundle::app().owns("Widget").owns("Gadget");
    let one = Bundle::app().owns("Widget");
    let unowned = one.clone().ships(crd("Gadget", &json!({"type": "object"})));
    check("user-access-lost", &both, &[one.clone(), unowned.clone()], &[both.clone().rules("permissions", [])]);
    check("crd-removed", &both, &[one], &[unowned]);
}

#[test]
fn crd_breaking() {
    let fields = json!({
        "size": {"type": "integer", "minimum": 1, "maximum": 5, "default": 1},
        "mode": {"type": "string", "enum": ["a", "b"], "description": "old"},
        "list": {"type": "array", "items": {"type": "object", "properties": {"name": {"type": "string"}}}},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let spec = json!({"type": "object", "properties": fields});
    let with = |patch| Bundle::app().owns_crd(crd("Widget", &merged(spec.clone(), patch)));
    let field = |patch| with(Value::from_iter([("properties", patch)]));
    let at = |pointer: &str, value: Value| {
        let mut changed = crd("Widget", &spec);
        *changed.pointer_mut(pointer).unwrap() = value;
        Bundle::app().owns_crd(changed)
    };
    let hits = [
        at("/spec/scope", json!("Cluster")),
        at("/spec/versions/0/name", json!("v2")),
        at("/spec/versions/0/served", json!(false)),
        field(json!({"size": null})),
        field(json!({"list": {"items": {"properties": {"name": {"type": "integer"}}}}})),
        with(json!({"required": ["mode"]})),
        field(json!({"mode": {"enum": ["a"]}})),
        field(json!({"mode": {"format": "date"}})),
        with(json!({"oneOf": [{"required": ["mode"]}, {"required": ["list"]}]})),
        field(json!({"size": {"maximum": 4}})),
        field(json!({"size": {"exclusiveMinimum": true}})),
        field(json!({"mode": {"maxLength": 9}})),
        field(json!({"size": {"default": 2}})),
        field(json!({"free": {"x-kubernetes-preserve-unknown-fields": null}})),
    ];
    let misses = [
        field(json!({"mode": {"description": "new", "enum": ["c", "b", "a"], "minLength": 0}})),
        field(json!({"size": {"type": "number", "format": "double", "maximum": null, "minimum": 0}})),
        field(json!({"new": {"type": "object", "required": ["a"], "properties": {"a": {"type": "string"}}}})),
        with(json!({"required": ["size"]})),
    ];
    check("crd-breaking", &with(json!({})), &hits, &misses);
    let version = merged(crd("Widget", &spec)["spec"]["versions"][0].clone(), json!({"subresources": {"status": {}}}));
    check("crd-breaking", &at("/spec/versions/0", version), &[with(json!({}))], &[]);
}

#[test]
fn immutable_field() {
    let bound =
        |role| Bundle::app().ships(rbac("RoleBinding", "b", json!({"roleRef": {"kind": "ClusterRole", "name": role}})));
    let spec = |patch| bound("view").with("/spec/install/spec/deployments/0/spec", patch);
    let tier = json!({"tier": "a"});
    let hits =
        [bound("edit"), spec(json!({"selector": {"matchLabels": tier}, "template": {"metadata": {"labels": tier}}}))];
    check(
        "immutable-field",
        &bound("view"),
        &hits,
        &[spec(json!({"template": {"metadata": {"labels": {"tier": "a"}}}}))],
    );
}

#[test]
fn orphaned_conversion() {
    let mut two_versions = crd("Widget", &json!({"type": "object"}));
    let second = merged(two_versions["spec"]["versions"][0].clone(), json!({"name": "v2", "storage": false}));
    two_versions["spec"]["versions"].as_array_mut().unwrap().push(second);
    let plain = Bundle::app()
        .with("/spec", json!({"installModes": [{"type": "AllNamespaces", "supported": true}]}))
        .owns_crd(two_versions);
    let converting = |path| {
        plain.clone().webhook(
            json!({"type": "ConversionWebhook", "conversionCRDs": ["widgets.example.test"], "webhookPath": path}),
        )
    };
    check("orphaned-conversion", &converting("/a"), &[Bundle::app(), plain.clone()], &[converting("/b")]);
    check("orphaned-conversion", &plain, &[], &[Bundle::app()]);
}

#[test]
fn operator_removed_and_any() {
    check("operator-removed", &Bundle::app(), &[Bundle::new("other", "1.0.0")], &[Bundle::new("app", "2.0.0")]);
    let role = |name: &str, words: &[&str]| {
        let binding = rbac(
            "RoleBinding",
            name,
            json!({"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "Group", "name": "ops"}]}),
        );
        [rbac("Role", name, json!({"rules": words.iter().map(|words| rule(words)).collect::<Value>()})), binding]
    };
    let shipping = |objects: Vec<Value>| objects.into_iter().fold(Bundle::app(), Bundle::ships);
    let whole = shipping(role("a", &["get,list pods,services"]).into());
    let split = shipping([role("b", &["list,get services"]), role("c", &["list pods", "get pods"])].concat());
    let hits = [
        whole.clone().pod(json!({"containers": [{"name": "manager", "image": "other"}]})),
        whole.clone().webhook(json!({})),
        Bundle::app(),
    ];
    check("any", &whole, &hits, &[whole.clone(), split]);
}

#[test]
fn access_to_the_operators_own_condition_moves_with_its_version() {
    let project = Project::with(&Bundle::app(), json!({"operatorCondition": true}));
    project.render();
    project
        .bundle("bundle", &Bundle::new("app", "2.0.0"))
        .run("diff --fail-on permission-added")
        .ok()
        .says("app.v1.0.0 -> app.v2.0.0");
}

#[test]
fn base_compares_with_a_git_revision() {
    let project = Project::with(&Bundle::app(), json!({}));
    let commit = "git add -A; git -c user.name=t -c user.email=t@example.test commit -qm x";
    project.shell(&format!("git init -q; {commit}; olmrender render; {commit}")).ok();
    project.bundle("bundle", &holding(&["get secrets"])).render();
    project.run("diff --fail-on any").ok().says("No findings");
    for arguments in ["diff --base HEAD", "diff --base HEAD --new rendered"] {
        let report = project.run(&format!("{arguments} --format json --fail-on escalation")).exits(1).json();
        assert_eq!(
            (&report["version"], &report["findings"][0]["permission"]),
            (&json!(1), &json!({"verbs": ["get"], "target": "secrets", "namespaces": ["*"]}))
        );
    }
    project.run("diff --base HEAD~1").ok().says("op is installed");
    project.run("diff --base nowhere").fails("git");
    project.run("diff --old missing --new rendered").fails("io");
}

#[test]
fn markdown_fits_a_comment_and_keeps_others_text_inert() {
    let many = (0..3000).map(|n| rule(&format!("get resource{n}.example.test")));
    let hostile = merged(rule("get secrets"), json!({"resourceNames": ["`</details>\n# @everyone"]}));
    let new = Bundle::new("app", "2.0.0").rules("clusterPermissions", many.chain([hostile]));
    let text = pair(&Bundle::app(), &new).run("diff --old old --new new --format markdown").ok().stdout;
    assert!(
        text.starts_with("### Needs review: Escalations (1), Permissions added (3000)\n")
            && text.chars().count() <= 65_536
    );
    assert!(
        text.contains("gains `` get on secrets named `</details>\\n# @everyone, cluster-wide ``")
            && text.contains("app.v2.0.0")
    );
    let shown = text.matches("get on resource").count();
    assert!(text.contains(&format!("\n{} more findings were cut", 3000 - shown)), "{text}");
}
