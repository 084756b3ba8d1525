//! Flux's units, and the settings for a sync.

use std::collections::BTreeMap;

use crate::support::*;

pub fn flux() -> Value {
    json!({"sync": {"flux": {"source": {"kind": "GitRepository", "name": "flux-system"}, "path": "prod/rendered"}}})
}

pub fn argo() -> Value {
    json!({"sync": {"argocd": {}}})
}

pub fn store(name: &str, spec: Value) -> Value {
    object("example.test/v1", "Store", name, Value::from_iter([("spec", spec)]))
}

pub fn monitor() -> Value {
    object("monitoring.coreos.com/v1", "ServiceMonitor", "metrics", json!({"spec": {"endpoints": []}}))
}

pub fn cert_manager() -> Bundle {
    let names = json!({"metadata": {"name": "certificates.cert-manager.io"}, "spec": {"group": "cert-manager.io"}});
    Bundle::new("certs", "1.0.0").owns_crd(merged(crd("Certificate", &json!({"type": "object"})), names))
}

/// Owns Store in the versions v1 and v2, and converts between them.
pub fn converting(version: &str, stored: &str) -> Bundle {
    let mut stores = crd("Store", &json!({"type": "object"}));
    let template = stores["spec"]["versions"][0].clone();
    let of_version = |name| merged(template.clone(), json!({"name": name, "storage": name == stored}));
    stores["spec"]["versions"] = ["v1", "v2"].map(of_version).into();
    let hook = json!({"type": "ConversionWebhook", "rules": null, "conversionCRDs": ["stores.example.test"]});
    let modes = json!({"installModes": [{"type": "AllNamespaces", "supported": true}]});
    Bundle::new("app", version).with("/spec", modes).owns_crd(stores).webhook(hook)
}

/// Each bundle as an operator with the name of its package, in a namespace of that name.
pub fn install<'a>(project: &'a Project, bundles: &[&Bundle], spec: Value, input: &[Value]) -> &'a Project {
    let entry = |bundle: &&Bundle| {
        project.bundle(&bundle.package, bundle);
        json!({"name": bundle.package, "bundle": bundle.package, "namespace": bundle.package})
    };
    project.config(merged(json!({"operators": Value::from_iter(bundles.iter().map(entry))}), spec), input)
}

fn units(project: &Project) -> BTreeMap<String, Value> {
    let all = Objects::in_folder(project.path("rendered/02-flux")).0.into_values();
    all.map(|unit| (text(&unit["metadata"]["name"]).into(), unit["spec"].clone())).collect()
}

/// What each unit waits for.
fn waits(project: &Project) -> Value {
    let names = |spec: &Value| Value::from_iter(items(&spec["dependsOn"]).iter().map(|other| other["name"].clone()));
    units(project).iter().map(|(name, spec)| (name.clone(), names(spec))).collect()
}

fn members(project: &Project, unit: &str) -> Vec<String> {
    let list = documents(&project.read(&format!("rendered/02-flux/{unit}/Kustomization"))).remove(0);
    items(&list["resources"]).iter().map(|path| text(path).strip_prefix("../../").unwrap().into()).collect()
}

#[test]
fn each_object_is_in_one_unit_and_each_unit_waits_for_what_it_needs() {
    let app = Bundle::app().owns("Store").webhook(json!({})).ships(monitor()).needs_package("db", ">=1.0.0");
    let bundles = [&app, &Bundle::new("db", "1.0.0"), &cert_manager(), &Bundle::new("lone", "1.0.0")];
    let input = [store("app/a", json!({})), object("v1", "ConfigMap", "app/settings", json!({}))];
    let project = Project::new();
    install(&project, &bundles, argo(), &input).render();
    let before = files(project.path("rendered"));
    install(&project, &bundles, flux(), &input).render();

    let expected = json!({
        "test-base": [],
        "test-app": ["test-base", "test-certs", "test-db"],
        "test-app-extras": ["test-app"],
        "test-certs": ["test-base"],
        "test-db": ["test-base"],
        "test-lone": ["test-base"],
        "test-resources": ["test-base"],
        "test-resources-example.test": ["test-base", "test-app"],
    });
    assert_eq!(waits(&project), expected);
    let lone = json!({
        "dependsOn": [{"name": "test-base"}], "interval": "10m", "path": "prod/rendered/02-flux/lone", "prune": true,
        "retryInterval": "1m", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}, "timeout": "5m", "wait": true,
    });
    assert_eq!(units(&project)["test-lone"], lone);
    assert_eq!(units(&project)["test-app-extras"]["wait"], Value::Null);
    assert_eq!(members(&project, "app-extras"), ["app/70-servicemonitor_app_metrics.yaml"]);

    let mut after = files(project.path("rendered"));
    after.retain(|path, _| !path.starts_with("02-flux/"));
    assert_eq!(after, before);
    let mut listed: Vec<String> =
        units(&project).keys().flat_map(|name| members(&project, &name["test-".len()..])).collect();
    listed.sort();
    assert_eq!(listed, Vec::from_iter(before.into_keys().filter(|path| !path.ends_with("Kustomization"))));
    project.run("render --check").ok();
    project.run("diff --fail-on any").ok();
    project.run("status").ok().never_says("02-flux");
}

#[test]
fn operators_that_need_each_other_wait_for_neither() {
    let needing = |name, other| Bundle::new(name, "1.0.0").needs_package(other, ">=1.0.0");
    let project = Project::new();
    let bundles = [&needing("a", "b"), &needing("b", "c"), &needing("c", "a"), &needing("d", "a")];
    install(&project, &bundles, flux(), &[]).render();
    let alone = json!(["test-base"]);
    let expected =
        json!({"test-base": [], "test-a": alone, "test-b": alone, "test-c": alone, "test-d": ["test-base", "test-a"]});
    assert_eq!(waits(&project), expected);
}

#[test]
fn a_shared_custom_kind_stops_no_operator_and_no_two_units_have_one_name() {
    let project = Project::new();
    let link = object("console.openshift.io/v1", "ConsoleLink", "help", json!({}));
    project.bundle("b", &Bundle::app().ships(link).ships(monitor()));
    let long = "a".repeat(62);
    let names = ["base", "op", "op-extras", &format!("{long}1"), &format!("{long}2")];
    let entry =
        |(number, name)| json!({"name": name, "bundle": "b", "namespace": format!("n{number}"), "watch": "own"});
    project
        .config(merged(flux(), json!({"operators": Value::from_iter(names.iter().enumerate().map(entry))})), &[])
        .render();
    assert_eq!(members(&project, "base-extras"), ["01-shared/70-consolelink_help.yaml"]);
    assert_eq!(units(&project).len(), 2 + 2 * names.len());
    assert!(units(&project).keys().all(|name| name.len() <= 63));
}

#[test]
fn the_users_settings_go_into_each_unit() {
    let spec = json!({"decryption": {"provider": "sops"}, "interval": "1h", "dependsOn": [{"name": "infra"}]});
    let settings = json!({"sync": {"flux": {"namespace": "gitops", "path": "./", "spec": spec}}});
    let project = Project::in_set(&Bundle::app(), json!({}), merged(flux(), settings), &[]);
    let objects = project.render();
    let unit = &objects.get("Kustomization gitops/test-op")["spec"];
    assert_eq!([&unit["interval"], &unit["decryption"]["provider"], &unit["path"]], ["1h", "sops", "./02-flux/op"]);
    assert_eq!(waits(&project), json!({"test-base": ["infra"], "test-op": ["test-base", "infra"]}));
    assert!(project.run("render -o -").ok().objects().of_kind("Kustomization").is_empty());
}

#[test]
fn a_slip_in_sync_is_one_error_that_names_it() {
    let in_spec = |spec| json!({"flux": {"spec": spec}});
    let cases = [
        (json!({"argocd": {}}), "names two tools"),
        (json!({"flux": null}), "names no tool"),
        (json!({"flux": null, "argocd": {"wave": 1}}), "unknown key `wave`"),
        (json!({"flux": {"path": null}}), "has no `path`"),
        (json!({"flux": {"path": "../rendered"}}), "not a path inside"),
        (json!({"flux": {"path": "rendered/02-flux/"}}), "take `/02-flux` off"),
        (json!({"flux": {"namespace": "Flux"}}), "not a valid namespace"),
        (json!({"flux": {"source": {"kind": "gitrepository"}}}), "GitRepository"),
        (in_spec(json!({"force": true})), "`force` in `sync.flux.spec` cannot be set"),
        (in_spec(json!({"path": "x"})), "`path` in `sync.flux.spec` cannot be set"),
        (in_spec(json!({"targetNamespace": "x"})), "cannot be set"),
        (in_spec(json!({"deletionPolicy": "Orphan"})), "cannot be `Orphan`"),
        (in_spec(json!({"postbuild": {}})), "did you mean `postBuild`"),
        (in_spec(json!({"interval": 10})), "not a duration"),
    ];
    for (sync, words) in cases {
        let project = Project::in_set(&Bundle::app(), json!({}), merged(flux(), json!({"sync": sync})), &[]);
        project.run("check").exits(2).says(words).says("olmrender.yaml:").says("1 error");
    }
}

#[test]
fn a_cluster_cannot_point_flux_at_the_directory_of_another() {
    let project = Project::new();
    let base = merged(flux(), json!({"operators": [{"name": "op", "bundle": "b", "namespace": "ops"}]}));
    project.bundle("b", &Bundle::app()).write("base.yaml", operator_set(base).to_string());
    let cluster = |name: &str, spec| {
        let set = operator_set(merged(json!({"extends": ["../base.yaml"]}), spec));
        project.write(&format!("{name}/olmrender.yaml"), merged(set, json!({"metadata": {"name": name}})).to_string())
    };
    cluster("prod", json!({}));
    cluster("dev", json!({})).run("render prod dev").fails("invalid-config").says("`prod/rendered` is another render");
    project.run("render dev").fails("invalid-config");
    cluster("dev", json!({"sync": {"flux": {"path": "dev/rendered"}}})).run("render prod dev").ok();
    cluster("dev", argo()).run("render dev").ok();
    assert!(!project.path("dev/rendered/02-flux").exists());
}

#[test]
fn the_move_to_units_and_back_is_spelled_out_and_removes_nothing() {
    let (app, input) = (Bundle::app().owns("Store"), [store("app/a", json!({}))]);
    let project = Project::new();
    install(&project, &[&app], json!({}), &input).render();
    let before = project.state();

    install(&project, &[&app], flux(), &input);
    project.run("diff --fail-on review").exits(1).says("prune: false").never_says("removed");
    project.run("render --quiet --deny-warnings").ok().says("`path: prod/rendered/02-flux` and `prune: false`");
    assert!(project.read("rendered/02-flux/Kustomization").contains("prune: false"));
    assert_eq!(project.run("render --quiet").ok().stderr, "");

    install(&project, &[&app], json!({}), &input);
    project.run("diff --fail-on review").exits(1).says("restore the `path`");
    project.write("rendered/02-flux/README.md", "Ours.").run("render").fails("file-in-the-way");
    project.shell("rm rendered/02-flux/README.md").ok();
    project.run("render --deny-warnings").ok().says("take `/02-flux` off the `path`").never_says("is removed");
    assert_eq!(project.state(), before);
    assert!(!project.path("rendered/02-flux").exists());
}

#[test]
fn units_are_never_replaced_by_others() {
    let project = Project::in_set(&Bundle::app(), json!({}), flux(), &[]);
    project.render();
    let (config, before) = (project.read("olmrender.yaml"), project.state());
    let edits = [("\"test\"", "\"other\""), ("\"path\"", "\"namespace\": \"gitops\", \"path\"")];
    for (old, new) in edits {
        project.write("olmrender.yaml", config.replace(old, new));
        project.run("render --adopt").fails("sync-order").says("go back to one Kustomization");
        assert_eq!(project.state(), before);
    }
}

#[test]
fn a_claim_moves_between_units_only_once_flux_would_keep_it() {
    let app = Bundle::app().ships(object("v1", "PersistentVolumeClaim", "data", json!({})));
    let project = Project::in_set(&app, json!({}), flux(), &[]);
    project.render();
    let config = |name: &str, patches: &Value| {
        let operator = json!({"name": name, "bundle": "bundle", "namespace": "ops", "patches": patches});
        project.config(merged(flux(), json!({"operators": [operator]})), &[])
    };
    config("new", &json!([]))
        .run("render --allow-removal op")
        .fails("sync-order")
        .says("from the Flux unit test-op to test-new");
    let keep = json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}});
    let patches = json!([{"target": {"kind": "PersistentVolumeClaim"}, "patch": keep}]);
    config("op", &patches).render();
    config("new", &patches).run("render --allow-removal op").ok();
}
