//! Argo CD's waves, and the writes that neither tool could sync in one step.

use crate::support::*;
use crate::sync::{argo, cert_manager, converting, flux, install, monitor, store};

const WAVE: &str = "argocd.argoproj.io/sync-wave";

const OPTIONS: &str = "argocd.argoproj.io/sync-options";

fn wave<'a>(objects: &'a Objects, key: &str) -> &'a str {
    text(&objects.get(key)["metadata"]["annotations"][WAVE])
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
