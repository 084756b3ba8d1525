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
        for_role("view", &["patch deployments.apps"]),
        for_role("edit", &["* *.*"]),
        rbac("ClusterRoleBinding", "extra", everyone),
    ] {
        let bundle = Bundle::app().ships(shipped.clone());
        let project = Project::with(&bundle, json!({}));
        project.run("render -o -").fails("user-escalation");
        project.run("render --bundle bundle -n ops").fails("user-escalation").says("--ignore user-escalation");
        project.run("check --bundle bundle -n ops").fails("user-escalation");
        project.run("render --bundle bundle -n ops --ignore user-escalation").ok();
        project.run("chart --bundle bundle -o chart").fails("user-escalation").says("--ignore user-escalation");
        assert!(!project.path("chart").exists());
        project.run("chart --bundle bundle -o chart --ignore user-escalation").ok();
        project.paste(&refusal(&project, "user-escalation").says("exclude: [{kind: ClusterRole"));
        project.run("render -o -").ok();
        project.run("render").ok();
        project.bundle("bundle", &Bundle::new("app", "2.0.0").ships(shipped)).operator("bundle", json!({})).render();
        Project::with(&bundle, json!({"watch": "own", "exclude": [{"name": "extra"}]})).render();
    }
}

#[test]
fn a_role_that_gathers_the_default_ones_is_an_escalation() {
    let selectors = json!([{"matchLabels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}]);
    let gathering = merged(for_role("view", &[]), json!({"aggregationRule": {"clusterRoleSelectors": selectors}}));
    refusal(&Project::with(&Bundle::app().ships(gathering), json!({})), "user-escalation").says("grants everything");
}

#[test]
fn a_write_on_a_builtin_kind_for_users_needs_review() {
    let giving = |words| Bundle::app().ships(for_role("view", &[words]));
    let misses = [giving("get nodes"), giving("delete shops.example.test")];
    crate::diff::check("review", &Bundle::app(), &[giving("delete persistentvolumeclaims")], &misses);
}

#[test]
fn a_role_that_gives_users_nothing_dangerous_or_is_the_users_own_passes() {
    Project::with(&Bundle::app().ships(for_role("admin", &["get secrets", "* shops.example.test"])), json!({}))
        .render();
    Project::in_set(&Bundle::app(), json!({}), json!({}), &[for_role("view", &["get secrets"])]).render();
}

fn upgraded(old: &Bundle, settings: Value, new: &Bundle) -> Project {
    let project = Project::with(old, settings);
    project.render();
    project.bundle("bundle", new);
    project
}

fn next() -> Bundle {
    Bundle::new("app", "2.0.0")
}

#[test]
fn an_api_that_the_bundle_disowns_is_refused_until_it_is_listed() {
    let grant = json!({"role": "edit", "namespaces": ["team"], "subjects": [{"kind": "Group", "name": "devs"}]});
    let cases = [
        (json!({"apis": ["tills.example.test"]}), "--as-role admin"),
        (json!({"aggregate": false, "grants": [grant]}), "--as someone --as-group devs"),
    ];
    for (access, who) in cases {
        let old = Bundle::app().owns("Shop").owns("Cart").owns("Shelf");
        let project = upgraded(&old, json!({"access": access}), &next().owns("Shop"));
        project.paste(&refusal(&project, "user-access-lost")).run("render --deny-warnings").ok();
        for api in ["carts", "shelfs"] {
            project.run(&format!("can-i create {api}.example.test -n team --dir rendered {who}")).ok();
        }
    }
}

#[test]
fn an_operator_with_no_entry_is_given_a_whole_one_to_paste() {
    let catalog = |db: &[Bundle]| {
        let app = Bundle::app().needs_package("db", ">=1.0.0");
        Catalog::of([app].into_iter().chain(db.iter().cloned())).files(None)
    };
    let versions = [Bundle::new("db", "1.0.0").owns("Table"), Bundle::new("db", "2.0.0")];
    let subscription = olm("Subscription", "operators/store", json!({"name": "db", "source": "c"}));
    for input in [vec![], vec![subscription]] {
        let project = Project::new();
        let operators = json!([{"name": "app", "package": "app", "namespace": "operators"}]);
        project.config(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": operators}), &input);
        project.write_all("c", catalog(&versions[..1])).render();
        project.write_all("c", catalog(&versions)).run("update").ok();
        project.paste(&refusal(&project, "user-access-lost")).run("render --deny-warnings").ok();
    }
}

#[test]
fn a_shipped_role_that_shrinks_is_refused_until_that_is_accepted() {
    let old = Bundle::app().ships(for_role("view", &["get,list tills.example.test"]));
    let project = upgraded(&old, json!({}), &next());
    project.paste(&refusal(&project, "user-access-lost").never_says("apis:")).run("render --deny-warnings").ok();
}

#[test]
fn access_that_the_user_takes_away_only_warns() {
    let bundle = |start: Bundle| start.owns("Shop").ships(for_role("view", &["get,list carts.example.test"]));
    let apis = json!({"access": {"apis": ["tills.example.test"]}});
    let edits =
        [json!({"access": null}), json!({"access": {"aggregate": false}}), json!({"exclude": [{"name": "extra"}]})];
    for edit in edits {
        let project = upgraded(&bundle(Bundle::app()), apis.clone(), &bundle(next()));
        project.operator("bundle", merged(apis.clone(), edit)).run("render").warns("user-access-lost");
    }
}

fn shop(fields: &Value) -> Value {
    crd("Shop", &json!({"type": "object", "properties": fields}))
}

#[test]
fn a_crd_that_can_lose_data_is_refused_until_that_is_accepted() {
    let text = json!({"type": "string"});
    let many: Value = (0..9).map(|index| (format!("field{index}"), text.clone())).collect();
    let one = shop(&json!({"field0": text}));
    let mut two_versions = one.clone();
    let beta = merged(one["spec"]["versions"][0].clone(), json!({"name": "v1beta1", "storage": false}));
    two_versions["spec"]["versions"].as_array_mut().unwrap().push(beta);
    let cases = [
        (shop(&json!({"field0": text, "gone": text})), "class: crd-breaking"),
        (shop(&json!({"field0": {"type": "integer"}})), "retypes"),
        (crd("Shop", &json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})), "prune"),
        (two_versions, "v1beta1"),
        (shop(&many), "version: \"2.0.0\""),
    ];
    for (old, printed) in cases {
        let project = upgraded(&Bundle::app().owns_crd(old), json!({}), &next().owns_crd(one.clone()));
        project.paste(&refusal(&project, "crd-breaking").says(printed)).run("render").ok();
        project.bundle("bundle", &Bundle::new("app", "3.0.0").owns_crd(shop(&json!({"other": text}))));
        project.run("render").fails("crd-breaking");
    }
}

#[test]
fn a_schema_that_is_only_stricter_warns() {
    let with = |start: Bundle, field: Value| start.owns_crd(shop(&json!({"name": field})));
    let old = with(Bundle::app(), json!({"type": "string"}));
    upgraded(&old, json!({}), &with(next(), json!({"type": "string", "maxLength": 3})))
        .run("render")
        .warns("crd-breaking");
}

/// A set of the operators `op` and `web`, rendered, from whose config `op` has then been taken.
fn without_op(bundle: &Bundle, web: &Bundle, settings_of_web: Value) -> Project {
    let project = Project::new();
    let op = json!({"name": "op", "bundle": "bundle", "namespace": "ops"});
    let other = merged(json!({"name": "web", "bundle": "web", "namespace": "ops"}), settings_of_web);
    project.bundle("bundle", bundle).bundle("web", web).config(json!({"operators": [op, other]}), &[]).render();
    project.config(json!({"operators": [other]}), &[]);
    project
}

#[test]
fn an_uninstall_that_orphans_a_conversion_is_refused_until_that_is_accepted() {
    let hook = json!({"type": "ConversionWebhook", "conversionCRDs": ["shops.example.test"], "rules": null});
    let converting = Bundle::app()
        .owns("Shop")
        .webhook(hook)
        .with("/spec", json!({"installModes": [{"type": "AllNamespaces", "supported": true}]}));
    let project = without_op(&converting, &Bundle::new("web", "1.0.0"), json!({}));
    let run =
        project.run("render --allow-removal op").fails("crd-breaking").says("kubectl patch crd shops.example.test");
    project.paste(&run).run("render --allow-removal op --deny-warnings").ok();
}

fn with_input(input: &[Value]) -> Project {
    Project::in_set(&Bundle::app().owns("Shop"), json!({"access": {"apis": ["tills.late.test"]}}), json!({}), input)
}

/// Rendered with `before` as its input, which has then become `after`.
fn input_edited(before: &[Value], after: &[Value]) -> Project {
    let project = with_input(before);
    project.render();
    project.write("olmrender.yaml", with_input(after).read("olmrender.yaml"));
    project
}

fn annotated(annotations: &Value) -> Value {
    json!({"metadata": {"annotations": annotations}})
}

#[test]
fn what_holds_data_stays_until_it_is_named() {
    let unguarded = annotated(&json!({"kustomize.toolkit.fluxcd.io/prune": "enabled"}));
    let cases = [
        (object("v1", "PersistentVolumeClaim", "ops/data", json!({})), "PersistentVolumeClaim/ops/data"),
        (object("v1", "PersistentVolume", "disk", json!({})), "PersistentVolume/disk"),
        (object("v1", "Secret", "ops/key", json!({})), "Secret/ops/key"),
        (object("v1", "Secret", "ops/key-5kd9b2tg74", json!({})), "Secret/ops/key-5kd9b2tg74"),
        (object("v1", "Namespace", "team", unguarded), "Namespace/team"),
        (object("example.test/v1", "Shop", "ops/corner", json!({})), "Shop/ops/corner"),
        (object("late.test/v1", "Till", "ops/front", json!({})), "Till/ops/front"),
    ];
    for (input, name) in cases {
        let project = input_edited(&[input], &[]);
        refusal(&project, "object-removed").says(&format!("`--allow-removal {name}`"));
        project.run("render --allow-removal op,Shop/other/corner").fails("object-removed");
        project.run(&format!("render --deny-warnings --allow-removal {name}")).ok();
    }
}

#[test]
fn what_holds_no_data_or_is_never_pruned_goes_with_a_warning() {
    let guards = json!({"argocd.argoproj.io/sync-options": "Prune=false,Delete=false", "kustomize.toolkit.fluxcd.io/prune": "disabled"});
    let hashed = |hash: &str| object("v1", "Secret", &format!("ops/key-{hash}"), json!({}));
    let cases = [
        (object("v1", "ConfigMap", "ops/notes", json!({})), vec![]),
        (object("v1", "PersistentVolumeClaim", "ops/data", annotated(&guards)), vec![]),
        (object("route.openshift.io/v1", "Route", "ops/web", json!({})), vec![]),
        (hashed("5kd9b2tg74"), vec![hashed("c8hm4f76db")]),
    ];
    for (before, after) in cases {
        input_edited(&[before], &after).run("render").warns("object-removed");
    }
}

#[test]
fn consent_for_an_operator_or_a_move_does_not_cover_its_claim() {
    let bundle = Bundle::app().ships(object("v1", "PersistentVolumeClaim", "spool", json!({})));
    let project = without_op(&bundle, &Bundle::new("web", "1.0.0"), json!({}));
    project.run("render --allow-removal op").fails("object-removed");
    project.run("render --allow-removal op --allow-removal persistentvolumeclaim/ops/spool").ok();
    let project = upgraded(&bundle, json!({}), &bundle);
    refusal(project.operator("bundle", json!({"namespace": "osp"})), "object-removed").says("ops/spool");
}

#[test]
fn an_issuer_stays_while_a_certificate_names_it() {
    let hooked = |package| Bundle::new(package, "1.0.0").webhook(json!({}));
    let borrowed = json!({"certificates": {"issuerRef": {"name": "op-selfsigned"}}});
    let project = without_op(&hooked("app"), &hooked("web"), borrowed);
    project.run("render --allow-removal op").fails("object-removed").says("Certificate ops/web-service-cert");

    let issuer = object("cert-manager.io/v1", "ClusterIssuer", "house", json!({"spec": {"selfSigned": {}}}));
    let spec = json!({"certificates": {"issuerRef": {"name": "house", "kind": "ClusterIssuer"}}});
    let project = Project::in_set(&hooked("app"), json!({}), spec.clone(), &[issuer]);
    project.render();
    project.write("olmrender.yaml", Project::in_set(&hooked("app"), json!({}), spec, &[]).read("olmrender.yaml"));
    refusal(&project, "object-removed").says("Certificate ops/app-service-cert").says("ClusterIssuer/house");
}

#[test]
fn what_the_stated_tool_keeps_is_said_to_stay() {
    let guard = annotated(&json!({"argocd.argoproj.io/sync-options": "Prune=false"}));
    let claim = object("v1", "PersistentVolumeClaim", "ops/data", guard);
    let project = Project::in_set(&Bundle::app(), json!({}), crate::sync::argo(), &[claim]);
    project.render();
    project.write("olmrender.yaml", documents(&project.read("olmrender.yaml"))[0].to_string());
    project.run("diff").ok().says("it stays in the cluster");
    project.run("render").warns("object-removed").says("it stays in the cluster");
}
