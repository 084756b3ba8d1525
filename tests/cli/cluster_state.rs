//! What OLM takes from the cluster: each thing is done here, or said to be no longer done.

use crate::check::rule_holds;
use crate::support::*;

fn on_openshift(bundle: &Bundle, settings: Value, input: &[Value]) -> Project {
    Project::in_set(bundle, settings, json!({"platform": "openshift"}), input)
}

#[test]
fn the_proxy_reaches_every_container_unless_config_sets_one_variable() {
    let of_cluster = json!({"spec": {"httpsProxy": "http://spec.example"}, "status": {"httpsProxy": "http://status.example", "noProxy": ".svc"}});
    let proxy = object("config.openshift.io/v1", "Proxy", "cluster", of_cluster);
    let variables = |settings, spec, proxy: &Value| {
        let objects = Project::in_set(&Bundle::app(), settings, spec, std::slice::from_ref(proxy)).render();
        let all = items(&objects.pod("ops/app")["spec"]["containers"][0]["env"]).iter();
        let named = all.map(|variable| (text(&variable["name"]), variable["value"].clone()));
        named.filter(|(name, _)| name.ends_with("_PROXY")).collect::<Value>()
    };
    assert_eq!(
        variables(json!({}), json!({}), &proxy),
        json!({"HTTPS_PROXY": "http://status.example", "NO_PROXY": ".svc"})
    );
    assert_eq!(
        variables(json!({}), json!({}), &merged(proxy.clone(), json!({"status": null}))),
        json!({"HTTPS_PROXY": "http://spec.example"})
    );
    let stated = json!({"proxy": {"httpProxy": "http://own.example", "noProxy": ""}});
    assert_eq!(variables(json!({}), stated, &proxy), json!({"HTTP_PROXY": "http://own.example"}));
    assert_eq!(
        variables(json!({"config": {"env": [{"name": "NO_PROXY", "value": "*"}]}}), json!({}), &proxy),
        json!({"NO_PROXY": "*"})
    );
}

#[test]
fn max_openshift_version_is_read_wherever_and_however_it_is_written() {
    let annotated = |value: &str| {
        Bundle::app()
            .annotated("olm.properties", &format!(r#"[{{"type": "olm.maxOpenShiftVersion", "value": {value}}}]"#))
    };
    let of_bundle = |bundle: &Bundle, version: &str| {
        Project::in_set(bundle, json!({}), json!({"platform": "openshift", "openshiftVersion": version}), &[])
    };
    for value in ["4.10", "\"4.10\""] {
        rule_holds(
            "max-openshift-version",
            &of_bundle(&annotated(value), "4.11"),
            &of_bundle(&annotated(value), "4.10.7"),
        );
    }
    let in_metadata = of_bundle(&Bundle::app(), "4.11");
    in_metadata.write("bundle/metadata/properties.yaml", "properties: [{type: olm.maxOpenShiftVersion, value: 4.10}]");
    in_metadata.run("render").warns("max-openshift-version").says("4.10");
    on_openshift(&annotated("4.10"), json!({}), &[]).run("render --deny-warnings").ok().says("set `openshiftVersion`");

    let project = Project::new();
    let listing =
        Catalog::of([Bundle::app().property("olm.maxOpenShiftVersion", json!(4.11))]).files(None)["catalog.json"]
            .replace("4.11", "4.10");
    let operator = json!({"name": "app", "package": "app", "catalog": "c", "namespace": "ops"});
    project.write("c/index.json", listing).config(
        json!({"openshiftVersion": "4.11", "catalogs": [{"name": "c", "path": "c"}], "operators": [operator]}),
        &[],
    );
    for command in ["render", "render --locked"] {
        project.run(command).warns("max-openshift-version").says("`olm.maxOpenShiftVersion` 4.10");
    }
}

#[test]
fn native_apis_join_those_that_the_cluster_must_have() {
    let apis = json!([{"group": "route.openshift.io", "version": "v1", "kind": "Route"}, {"group": "apps", "version": "v1", "kind": "Deployment"}]);
    let project = Project::with(&Bundle::app().with("/spec", json!({"nativeAPIs": apis})), json!({}));
    project.run("render").ok().says("these APIs: Route.route.openshift.io\n");
}

#[test]
fn one_operator_can_have_certificates_of_its_own() {
    let project = Project::new();
    let entry = |name: &str, more| {
        project.bundle(name, &Bundle::new(name, "1.0.0").webhook(json!({})));
        merged(json!({"name": name, "bundle": name, "namespace": "ops"}), more)
    };
    let own = json!({"certificates": {"provider": "manual", "caBundle": "-----BEGIN CERTIFICATE-----"}});
    let objects = project.config(json!({"operators": [entry("a", own), entry("b", json!({}))]}), &[]).render();
    assert!(!objects.has("Certificate ops/a-service-cert"));
    assert_eq!(objects.get("Certificate ops/b-service-cert")["spec"]["duration"], "17520h");
}

#[test]
fn the_namespace_template_is_written_by_init_and_missed_by_check() {
    let template = json!({"kind": "Namespace", "metadata": {"name": "kites", "labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
    let bundle = Bundle::app().annotated("operatorframework.io/suggested-namespace-template", &template.to_string());
    let started = Project::new();
    started.bundle("bundle", &bundle).run("init bundle").ok();
    rule_holds("namespace-labels", &Project::with(&bundle, json!({})), &started);
    assert_eq!(started.render().get("Namespace kites")["metadata"]["labels"], template["metadata"]["labels"]);
}

#[test]
fn a_pod_is_held_against_the_default_scc() {
    let fixed = Bundle::app().pod(json!({"securityContext": {"runAsUser": 1000}}));
    let may_use = |scc| {
        fixed.clone().rules(
            "clusterPermissions",
            [merged(rule("use securitycontextconstraints.security.openshift.io"), json!({"resourceNames": [scc]}))],
        )
    };
    let subjects = json!([{"kind": "ServiceAccount", "name": "app", "namespace": "ops"}]);
    let bound = rbac(
        "RoleBinding",
        "ops/anyuid",
        json!({"roleRef": {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"}, "subjects": subjects}),
    );
    let allotted = object(
        "v1",
        "Namespace",
        "ops",
        json!({"metadata": {"annotations": {"openshift.io/sa.scc.uid-range": "1000/10"}}}),
    );
    let misses = [
        Project::with(&fixed, json!({})),
        on_openshift(&may_use("anyuid"), json!({}), &[]),
        on_openshift(&fixed, json!({}), &[bound]),
        on_openshift(&fixed, json!({}), &[allotted]),
    ];
    for miss in misses {
        rule_holds("scc-violation", &on_openshift(&may_use("restricted"), json!({}), &[]), &miss);
    }
}

#[test]
fn a_reference_that_our_change_orphans_is_told() {
    let annotated =
        json!({"metadata": {"annotations": {"service.beta.openshift.io/serving-cert-secret-name": "metrics-tls"}}});
    let mounting = |service| {
        let bundle = Bundle::app().webhook(json!({})).ships(object("v1", "Service", service, annotated.clone()));
        let mount = json!({"volumeMounts": [{"name": "tls", "mountPath": "/tls"}]});
        let bundle = bundle
            .pod(json!({"volumes": [{"name": "tls", "secret": {"secretName": "metrics-tls"}}]}))
            .with("/spec/install/spec/deployments/0/spec/template/spec/containers/0", mount);
        on_openshift(&bundle, json!({}), &[])
    };
    rule_holds("orphaned-reference", &mounting("app-service"), &mounting("metrics"));

    let injected = |namespace: &str| {
        let crd = merged(
            crd("Store", &json!({})),
            json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from": format!("{namespace}/own")}}}),
        );
        Project::with(
            &Bundle::app().owns_crd(crd).ships(object("cert-manager.io/v1", "Certificate", "system/own", json!({}))),
            json!({}),
        )
    };
    rule_holds("orphaned-reference", &injected("system"), &injected("ops"));
    Project::with(&Bundle::app().webhook(json!({})), json!({"exclude": [{"kind": "Certificate"}]}))
        .run("render")
        .warns("orphaned-reference");
}

fn private_catalog(image: &str, settings: Value, spec: Value) -> Project {
    let project = Project::new();
    let operator = merged(json!({"name": "app", "package": "app", "namespace": "ops"}), settings);
    let source = olm("CatalogSource", "olm/c", json!({"sourceType": "grpc", "image": image, "secrets": ["pull"]}));
    let spec = merged(json!({"catalogs": [{"name": "c", "path": "c"}], "operators": [operator]}), spec);
    project.write_all("c", Catalog::of([Bundle::app()]).files(None)).config(spec, &[source]);
    project
}

#[test]
fn missing_pull_secret() {
    let hit = private_catalog("images.example/c:1", json!({}), json!({}));
    rule_holds("missing-pull-secret", &hit, &private_catalog("other.example/c:1", json!({}), json!({})));
    rule_holds(
        "missing-pull-secret",
        &hit,
        &private_catalog("images.example/c:1", json!({"imagePullSecrets": ["pull"]}), json!({})),
    );
}

#[test]
fn a_catalog_server_takes_patches_and_keeps_its_secrets() {
    let patching = |kind| json!({"catalogServer": {"register": true, "patches": [{"target": {"kind": kind}, "patch": "spec: {minReadySeconds: 5}"}]}});
    let objects = private_catalog("other.example/c:1", json!({}), patching("Deployment")).render();
    let pod = objects.pod("olm/c-catalog");
    assert_eq!(objects.get("Deployment olm/c-catalog")["spec"]["minReadySeconds"], 5);
    assert_eq!(objects.get("CatalogSource olm/c")["spec"]["secrets"], json!(["pull"]));
    assert_eq!(pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"], "true");
    assert_eq!(pod["spec"]["containers"][0]["startupProbe"]["failureThreshold"], 60);
    private_catalog("other.example/c:1", json!({}), patching("StatefulSet")).run("render").fails("no-match");
}

#[test]
fn a_proxy_that_operators_do_not_get_is_told() {
    let with = |name, body| {
        Project::in_set(&Bundle::app(), json!({}), json!({}), &[object("config.openshift.io/v1", "Proxy", name, body)])
    };
    let exported = json!({"spec": {"httpProxy": "http://a.example", "noProxy": "b, a"}, "status": {"httpProxy": "http://a.example", "noProxy": ".svc,a,b"}});
    let sound = with("cluster", exported.clone());
    for spec in [json!({"httpProxy": "http://new.example"}), json!({"httpproxy": "x"}), json!({"noProxy": ["a"]})] {
        rule_holds("ignored-setting", &with("cluster", merged(exported.clone(), json!({"spec": spec}))), &sound);
    }
    rule_holds("ignored-setting", &with("default", exported), &sound);
}

#[test]
fn an_excluded_issuer_and_an_unreadable_limit_are_told() {
    let bundle = Bundle::app().webhook(json!({}));
    rule_holds(
        "orphaned-reference",
        &Project::with(&bundle, json!({"exclude": [{"kind": "Issuer"}]})),
        &Project::with(&bundle, json!({})),
    );
    let limited = |value| {
        let properties = json!([{"type": "olm.maxOpenShiftVersion", "value": value}]).to_string();
        Project::with(&Bundle::app().annotated("olm.properties", &properties), json!({}))
    };
    rule_holds("unreadable-metadata", &limited("soon"), &limited("4.21"));
}

#[test]
fn what_the_console_would_have_switched_on_is_told() {
    let monitored = Bundle::app().annotated("operatorframework.io/cluster-monitoring", "true");
    let labels = json!({"metadata": {"labels": {"openshift.io/cluster-monitoring": "true"}}});
    let with_plugin = Bundle::app().annotated("console.openshift.io/plugins", r#"["charts"]"#);
    let console = object("operator.openshift.io/v1", "Console", "cluster", json!({"spec": {"plugins": ["charts"]}}));
    let cases = [
        ("namespace-labels", monitored, object("v1", "Namespace", "ops", labels)),
        ("console-plugin", with_plugin, console),
    ];
    for (id, bundle, remedy) in cases {
        for miss in [on_openshift(&bundle, json!({}), &[remedy]), Project::with(&bundle, json!({}))] {
            rule_holds(id, &on_openshift(&bundle, json!({}), &[]), &miss);
        }
    }
}

#[test]
fn a_monitor_that_expects_another_namespace_is_told() {
    let expecting = |host: &str| {
        let spec = json!({"spec": {"endpoints": [{"tlsConfig": {"serverName": host}}]}});
        let monitor = object("monitoring.coreos.com/v1", "ServiceMonitor", "app", spec);
        Project::with(&Bundle::app().ships(object("v1", "Service", "metrics", json!({}))).ships(monitor), json!({}))
    };
    for miss in ["metrics.ops.svc", "metrics.example.test", "other.system.svc"] {
        rule_holds("foreign-service", &expecting("metrics.system.svc.cluster.local"), &expecting(miss));
    }
}

#[test]
fn on_openshift_a_shipped_accounts_pull_secrets_move_to_its_pods() {
    let secrets = json!([{"name": "vendor"}]);
    let shipping =
        |name| Bundle::app().ships(object("v1", "ServiceAccount", name, json!({"imagePullSecrets": secrets})));
    let holders = |project: &Project, account: &str| {
        let objects = project.render();
        let holders = [objects.get(&format!("ServiceAccount ops/{account}")), &objects.pod("ops/app")["spec"]];
        holders.map(|holder| holder["imagePullSecrets"] == secrets)
    };
    let [used, unused] = ["app", "operand"].map(|name| on_openshift(&shipping(name), json!({}), &[]));
    rule_holds("contested-field", &unused, &used);
    assert_eq!(holders(&used, "app"), [false, true]);
    assert_eq!(holders(&unused, "operand"), [true, false]);
    assert_eq!(holders(&Project::with(&shipping("app"), json!({})), "app"), [true, false]);
}
