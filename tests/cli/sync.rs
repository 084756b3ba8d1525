//! The order of a sync: Flux's units, Argo CD's waves, and the writes that neither tool could sync.

use std::collections::BTreeMap;

use crate::support::*;

const WAVE: &str = "argocd.argoproj.io/sync-wave";
const OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub fn flux() -> Value {
    json!({"sync": {"flux": {"source": {"kind": "GitRepository", "name": "flux-system"}, "path": "prod/rendered"}}})
}

pub fn argo() -> Value {
    json!({"sync": {"argocd": {}}})
}

fn store(name: &str, spec: Value) -> Value {
    object("example.test/v1", "Store", name, Value::from_iter([("spec", spec)]))
}

fn monitor() -> Value {
    object("monitoring.coreos.com/v1", "ServiceMonitor", "metrics", json!({"spec": {"endpoints": []}}))
}

fn cert_manager() -> Bundle {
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
fn install<'a>(project: &'a Project, bundles: &[&Bundle], spec: Value, input: &[Value]) -> &'a Project {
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

fn wave<'a>(objects: &'a Objects, key: &str) -> &'a str {
    text(&objects.get(key)["metadata"]["annotations"][WAVE])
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

#[test]
fn what_needs_a_running_operator_is_in_the_late_wave() {
    let volumes = json!({"volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "mounted"}}]});
    let app = Bundle::app().owns("Store").webhook(json!({})).ships(monitor()).pod(volumes);
    let plain = |kind, name| object("v1", kind, name, json!({}));
    let stated = json!({"metadata": {"annotations": {WAVE: "7", OPTIONS: "Prune=false"}}});
    let sealed = merged(store("app/sealed", json!({})), json!({"sops": {"mac": "x"}}));
    let input = [
        store("app/a", json!({})),
        merged(store("app/stated", json!({})), stated),
        sealed.clone(),
        plain("ConfigMap", "app/settings"),
        plain("PersistentVolumeClaim", "app/mounted"),
        plain("PersistentVolumeClaim", "app/other"),
        object("cert-manager.io/v1", "ClusterIssuer", "ca", json!({})),
    ];
    let project = Project::new();
    let objects = install(&project, &[&app], argo(), &input).render();
    let late: Vec<&String> = objects.0.keys().filter(|key| wave(&objects, key) == "1").collect();
    assert_eq!(
        late,
        ["ClusterIssuer ca", "PersistentVolumeClaim app/other", "ServiceMonitor app/metrics", "Store app/a"]
    );
    let skip = "SkipDryRunOnMissingResource=true";
    let annotations = json!({WAVE: "7", OPTIONS: format!("Prune=false,{skip}")});
    assert_eq!(objects.get("Store app/stated")["metadata"]["annotations"], annotations);
    assert_eq!(objects.get("Store app/sealed"), &sealed);
    for object in [objects.of_kind("Certificate"), objects.of_kind("ServiceMonitor")].concat() {
        assert_eq!(object["metadata"]["annotations"][OPTIONS], skip);
    }

    let issuer = json!({"certificates": {"issuerRef": {"kind": "ClusterIssuer", "name": "ca"}}});
    let objects = install(&project, &[&app], merged(argo(), issuer), &input).run("render -o -").ok().objects();
    assert_eq!(wave(&objects, "ClusterIssuer ca"), "");
}

#[test]
fn an_early_operator_brings_along_what_it_needs_to_start() {
    let patch = json!({"metadata": {"annotations": {WAVE: "-2"}}});
    let subscription = olm("Subscription", "ops/app", json!({"name": "app", "source": "c", "sourceNamespace": "ops"}));
    let input = [
        merged(subscription, patch),
        olm("OperatorGroup", "ops/g", json!({})),
        store("ops/a", json!({})),
        object("v1", "ConfigMap", "ops/settings", json!({})),
    ];
    let project = Project::new();
    project.write_all("c", Catalog::of([Bundle::app().owns("Store").webhook(json!({}))]).files(None));
    let spec = merged(argo(), json!({"catalogs": [{"name": "c", "path": "c"}]}));
    let objects = install(&project, &[&cert_manager()], spec, &input).render();
    let keys = ["Deployment ops/app", "Deployment certs/certs", "ConfigMap ops/settings", "Store ops/a"];
    assert_eq!(keys.map(|key| wave(&objects, key)), ["-2", "-2", "-2", "1"]);
}

#[test]
fn input_with_no_namespace_gets_the_default_and_keeps_its_file() {
    let app = Bundle::app().owns("Store");
    let input = [store("a", json!({})), object("other.test/v1", "Unknown", "b", json!({}))];
    let project = Project::new();
    install(&project, &[&app], json!({}), &input)
        .run("render")
        .fails("invalid-config")
        .says("Store a has no namespace");
    project.run("render -o -").ok();

    let objects = install(&project, &[&app], json!({"defaultNamespace": "team"}), &input).render();
    assert!(objects.has("Store team/a") && objects.has("Unknown b"));
    let file = "rendered/resources/70-store_a.yaml";
    let as_released = project.read(file).replace("  namespace: team\n", "");
    let stated = [store("team/a", json!({})), input[1].clone()];
    for input in [&input, &stated] {
        project.write(file, &as_released);
        install(&project, &[&app], json!({"defaultNamespace": "team"}), input).run("diff --fail-on review").ok();
        project.run("render --deny-warnings").ok().never_says("is removed");
    }
}

#[test]
fn input_that_a_webhook_must_see_needs_a_stated_tool() {
    let guarded = |settings| Bundle::app().owns("Store").webhook(settings);
    let input = [store("app/a", json!({}))];
    for bundle in [guarded(json!({})), converting("1.0.0", "v2")] {
        let project = Project::new();
        let run = install(&project, &[&bundle], json!({}), &input).run("render").fails("sync-order");
        run.says("Store app/a").says("sync: {argocd: {}}").says("with kubectl");
        assert!(project.state().is_empty());
        project.run("check").fails("sync-order");
        project.run("render -o -").ok();
        project.run("diff").ok();
        for spec in [argo(), json!({"ignore": ["sync-order"]}), flux()] {
            install(&project, &[&bundle], spec, &input).render();
        }
    }
    let elsewhere = json!({"objectSelector": {"matchLabels": {"checked": "true"}}});
    for bundle in [guarded(json!({"failurePolicy": "Ignore"})), guarded(elsewhere), converting("1.0.0", "v1")] {
        install(&Project::new(), &[&bundle], json!({}), &input).render();
    }
}

#[test]
fn an_object_gains_a_field_only_after_its_crd_unless_flux_syncs() {
    let with = |version, fields: &[&str]| {
        let properties = Value::from_iter(fields.iter().map(|field| (*field, json!({"type": "string"}))));
        Bundle::new("app", version).owns_crd(crd("Store", &json!({"type": "object", "properties": properties})))
    };
    let (old, new) = (with("1.0.0", &["size"]), with("1.1.0", &["size", "tier"]));
    let (plain, tiered) = (store("app/a", json!({"size": "s"})), store("app/a", json!({"size": "s", "tier": "t"})));
    let [plain, tiered] = [[plain], [tiered]];
    let project = Project::new();
    install(&project, &[&old], argo(), &plain).render();
    install(&project, &[&new], argo(), &tiered)
        .run("render")
        .fails("sync-order")
        .says(".spec.tier")
        .says("sync the upgrade first");
    install(&project, &[&new], flux(), &tiered).run("check").ok();
    install(&project, &[&new], argo(), &[plain[0].clone(), store("app/new", json!({"tier": "t"}))]).run("check").ok();
    install(&project, &[&new], argo(), &plain).render();
    install(&project, &[&new], argo(), &tiered).render();
}

#[test]
fn an_operator_leaves_after_its_resources() {
    let (app, other) = (Bundle::app().owns("Store"), Bundle::new("other", "1.0.0"));
    let consent = |spec| merged(spec, json!({"ignore": ["object-removed"]}));
    for (spec, is_refused) in [(json!({}), true), (flux(), true), (argo(), false)] {
        let project = Project::new();
        install(&project, &[&app, &other], spec.clone(), &[store("app/a", json!({}))]).render();
        let run = install(&project, &[&other], consent(spec.clone()), &[]).run("check --allow-removal app");
        if is_refused {
            run.fails("sync-order")
                .says("app leaves together with Store app/a")
                .says("remove the resources and sync first");
        } else {
            run.ok();
            // Without its wave, as an earlier release wrote it, the resource is not pruned first.
            project.shell("sed -i /sync-wave/d rendered/resources/*.yaml").ok();
            project.run("check --allow-removal app").fails("sync-order");
        }
        install(&project, &[&app, &other], consent(spec.clone()), &[]).render();
        install(&project, &[&other], spec, &[]).run("render --allow-removal app").ok();
    }
}

#[test]
fn resources_that_outlast_their_operator_are_named() {
    let (app, other) = (Bundle::app().owns("Store"), Bundle::new("other", "1.0.0"));
    let (project, input) = (Project::new(), [store("app/a", json!({}))]);
    install(&project, &[&app, &other], argo(), &input).render();
    let run = install(&project, &[&other], argo(), &input).run("render --allow-removal app");
    run.warns("sync-order").says("nothing will look after Store app/a");
}

#[test]
fn a_tenant_leaves_after_its_resources_though_its_crd_stays() {
    let project = Project::new();
    project.bundle("b", &Bundle::app().owns("Store").rules("permissions", [rule("get stores.example.test")]));
    let config = |names: &[&str], input: &[Value]| {
        let entry = |name: &&str| json!({"name": name, "bundle": "b", "namespace": name, "watch": "own"});
        project.config(
            json!({"operators": Value::from_iter(names.iter().map(entry)), "ignore": ["object-removed"]}),
            input,
        )
    };
    let (of_a, of_b) = (store("a/x", json!({})), store("b/x", json!({})));
    config(&["a", "b"], &[of_a.clone(), of_b.clone()]).render();
    config(&["a"], &[of_a]).run("check --allow-removal b").fails("sync-order").says("Store b/x");
    config(&["a"], &[of_b]).run("check --allow-removal b").ok();
}

#[test]
fn an_uninstall_prints_the_command_that_ends_its_conversion() {
    let other = Bundle::new("other", "1.0.0");
    let project = Project::new();
    install(&project, &[&converting("1.0.0", "v1"), &other], json!({}), &[]).render();
    let command = r#"kubectl patch crd stores.example.test --type=merge -p '{"spec":{"conversion":{"strategy":"None","webhook":null}}}'"#;
    install(&project, &[&other], json!({"ignore": ["crd-breaking"]}), &[])
        .run("render -q --allow-removal app")
        .ok()
        .says(command);
}

#[test]
fn cert_manager_goes_first_where_its_webhook_could_come_between_a_certificate_and_its_issuer() {
    let certs = cert_manager().webhook(json!({}));
    let wave = |objects: &Objects, key: &str| {
        objects.get(key)["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"].clone()
    };
    let served_by =
        |name: &str| Bundle::app().with("/spec/install/spec/deployments/0", json!({"name": name})).webhook(json!({}));
    let issuer = object("cert-manager.io/v1", "Issuer", "app/a", json!({}));
    let input = [issuer, object("v1", "ConfigMap", "certs/settings", json!({}))];
    let with_issuer = json!({"certificates": {"provider": "cert-manager", "issuerRef": {"name": "a"}}});
    for (deployment, spec, of_certs, of_issuer) in [
        ("later", json!({}), Value::Null, json!("1")),
        ("ahead", json!({}), json!("-1"), json!("1")),
        ("later", with_issuer, json!("-1"), Value::Null),
    ] {
        let objects =
            install(&Project::new(), &[&certs, &served_by(deployment)], merged(argo(), spec), &input).render();
        assert_eq!(wave(&objects, "Deployment certs/certs"), of_certs);
        assert_eq!(wave(&objects, "ConfigMap certs/settings"), of_certs);
        assert_eq!(wave(&objects, "Issuer app/a"), of_issuer);
        assert_eq!(wave(&objects, &format!("Deployment app/{deployment}")), Value::Null);
    }
}
