//! Charts, against the real Helm: what they print, and a release's life on an API server.

use crate::support::cluster::Cluster;
use crate::support::helm::{CA, Chart, pod_settings, providers, watches};
use crate::support::process::crane_registry;
use crate::support::*;

const ODD_TEXTS: [&str; 9] = [
    "{{ .Release.Name }} {{{ x }}} {{- end }} {{/* */}}",
    "first\n{{- fail \"x\" }}\n---\nkind: Secret\n",
    "a <no value> b",
    "\"quoted\" 'twice' \\ # $settings.x `raw`",
    "\u{1} \u{7f} \u{85} \u{2028} \u{feff} \u{1f600}",
    "two ends\n\n",
    "a hard\nspace\u{a0}\n",
    "123",
    "on",
];

fn chart_of(bundle: &Bundle) -> Chart {
    let project = Project::new();
    project.bundle("bundle", bundle);
    Chart::new(project, "bundle")
}

fn only_modes(bundle: Bundle, modes: &[&str]) -> Bundle {
    let modes: Value = modes.iter().map(|mode| json!({"type": mode, "supported": true})).collect();
    bundle.with("/spec", json!({"installModes": modes}))
}

fn monitor() -> Value {
    object("monitoring.coreos.com/v1", "ServiceMonitor", "metrics", json!({"spec": {"endpoints": [{"port": "https"}]}}))
}

/// A CRD that is large enough for the subchart.
fn large_crd(kind: &str) -> Value {
    let field = |number| (format!("field{number}"), json!({"type": "string", "description": "{{ x }} ".repeat(80)}));
    crd(kind, &json!({"type": "object", "properties": (0..600).map(field).collect::<Value>()}))
}

#[test]
fn the_fixtures_charts_pass_the_linter_and_give_what_render_gives() {
    for bundle in ["lighthouse/1.0.0", "relic", "tollgate"] {
        let chart = Chart::new(Project::new(), &fixture(&format!("bundles/{bundle}")));
        chart.lint();
        assert!(chart.agrees("true", &json!({})));
        assert_ne!(chart.agrees_throughout(), 0);
    }
}

#[test]
fn a_webhook_on_secrets_is_rendered_or_refused_alike_for_every_watch_and_provider() {
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}]);
    let chart = chart_of(&Bundle::app().owns("Thing").webhook(json!({"rules": rules})));
    let mut refused = Vec::new();
    for (_, watch) in watches() {
        for certificates in providers() {
            if !chart.agrees("ops", &json!({"watch": watch, "certificates": certificates})) {
                refused.push(watch.clone());
            }
        }
    }
    refused.dedup();
    assert_eq!(refused, ["own"]);
    chart.template("", &json!({"watch": "own"})).exits(1).says("check.example.test").never_says("x0hole0x");
}

#[test]
fn a_webhook_on_roles_passes_over_just_those_of_the_release() {
    let rules = json!([{"apiGroups": ["rbac.authorization.k8s.io"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["*"]}]);
    let chart = chart_of(&Bundle::app().owns("Thing").webhook(json!({"rules": rules})));
    for (_, watch) in watches() {
        assert!(
            chart.agrees("ops", &json!({"watch": watch, "access": {"apis": ["z.example.test", "a.example.test"]}}))
        );
    }
    chart.template("--namespace ops", &json!({"watch": ["team-a"]})).ok().says("/roles/team-a/app-app-");
}

#[test]
fn cert_managers_own_certificates_wait_for_their_crd() {
    let certificates = merged(
        crd("Certificate", &json!({"type": "object"})),
        json!({"metadata": {"name": "certificates.cert-manager.io"}, "spec": {"group": "cert-manager.io"}}),
    );
    let serving = Bundle::app().webhook(json!({}));
    let has_certificates = |chart: &Chart, kinds: &str| {
        let objects = chart.template(&format!("--api-versions {kinds}"), &json!({})).ok().objects();
        !objects.of_kind("Certificate").is_empty()
    };
    assert!(has_certificates(&chart_of(&serving), "apps/v1/Deployment"));
    let own = chart_of(&serving.owns_crd(certificates));
    assert!(!has_certificates(&own, "apps/v1/Deployment"));
    assert!(has_certificates(&own, "apps/v1/Deployment,cert-manager.io/v1/Certificate"));
}

#[test]
fn text_of_the_bundle_and_of_values_stays_text() {
    let as_map = |key: &dyn Fn(usize, &str) -> String| {
        ODD_TEXTS.iter().enumerate().map(|(at, text)| (key(at, text), *text)).collect::<Value>()
    };
    let numbered = as_map(&|at, _| format!("k{at}"));
    let mut bundle = Bundle::new("123", "1.0.0+build.4")
        .owns_crd(crd("Thing", &json!({"type": "object", "description": ODD_TEXTS.concat()})))
        .ships(rbac("ClusterRole", "{{ odd }}: \"name\"", json!({"rules": [rule("get pods")]})))
        .ships(merged(monitor(), json!({"spec": as_map(&|_, text| text.into())})))
        .with("/metadata", json!({"annotations": numbered}))
        .with(
            "/spec",
            json!({
                "description": ODD_TEXTS[4], "keywords": ODD_TEXTS, "icon": [{"base64data": "", "mediatype": ""}],
                "maintainers": [{"name": ODD_TEXTS[0], "email": "none"}, {"email": "a@example.test"}],
                "links": [{"name": "x", "url": "see the docs"}],
            }),
        )
        .annotated("repository", "https://example.test/%zz")
        .needs_package("{{ fail }}", ">=1.0.0");
    for (at, text) in ODD_TEXTS.iter().enumerate() {
        let last = json!({"zone": text});
        bundle = bundle.ships(object("example.test/v1", "Thing", &format!("last{at}"), json!({"spec": last})));
    }
    let chart = chart_of(&bundle);
    chart.lint();
    assert!(chart.agrees("123", &json!({})));
    let plain = chart_of(&Bundle::app());
    for text in ODD_TEXTS {
        let config =
            json!({"env": [{"name": "A", "value": text}], "volumes": [{"name": "z", "secret": {"secretName": text}}]});
        assert!(plain.agrees("ops", &json!({"config": config})));
    }
}

#[test]
fn config_merges_into_the_pod_as_it_does_in_a_render() {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let near = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]});
    let container = json!({
        "name": "manager", "image": "images.example/app:1", "resources": {"limits": {"cpu": "2"}},
        "env": [variable("A", "1"), variable("B", "$(A)"), variable("C", "3"), variable("D", "4"), variable("E", "5")],
        "envFrom": [{"secretRef": {"name": "s"}}], "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let tolerated = json!({"key": "a", "operator": "Exists", "tolerationSeconds": 5});
    let chart = chart_of(&Bundle::app().annotated("owner", "bundle").pod(json!({
        "containers": [container, {"name": "side", "image": "images.example/side:1"}],
        "initContainers": [{"name": "first", "image": "images.example/first:1"}],
        "securityContext": {"runAsUser": 1_000_620_000}, "tolerations": [tolerated], "nodeSelector": {"os": "linux"},
        "affinity": {"podAffinity": near, "podAntiAffinity": near}, "imagePullSecrets": [{"name": "pull"}],
        "volumes": [{"name": "data", "emptyDir": {}}],
    })));
    let amounts = [
        json!(1500),
        json!(2000),
        json!(1.5),
        json!("1000m"),
        json!("1.5Gi"),
        json!("2048Ki"),
        json!("1000Mi"),
        json!("0"),
    ];
    let amounts =
        amounts.into_iter().enumerate().map(|(at, amount)| (format!("example.test/r{at}"), amount)).collect::<Value>();
    let mounts = [("data", "/moved"), ("new", "/one"), ("new", "/two")]
        .map(|(name, path)| json!({"name": name, "mountPath": path}));
    let configs = [
        json!({
            "env": [variable("A", "$(D)"), variable("F", ""), variable("OPERATOR_CONDITION_NAME", "mine"), variable("G", "$(C)")],
            "envFrom": [{"secretRef": {"name": "s"}}, {"configMapRef": {"name": "c"}}],
            "annotations": {"owner": "user", "team": "a"}, "tolerations": [tolerated, {"key": "b", "effect": ""}],
            "volumes": [{"name": "data", "secret": {"secretName": "s"}}, {"name": "new", "emptyDir": {}}], "volumeMounts": mounts,
            "affinity": {"podAffinity": {}}, "resources": {"limits": amounts, "requests": {}},
        }),
        json!({"affinity": {}, "resources": {"limits": {}}}),
        pod_settings()["config"].clone(),
    ];
    for config in configs {
        assert!(chart.agrees("ops", &json!({"config": config, "imagePullSecrets": ["other", "pull"]})));
    }
}

#[test]
fn a_value_that_cannot_work_fails_and_is_named() {
    let chart = chart_of(&only_modes(Bundle::app().webhook(json!({})), &["OwnNamespace"]));
    let with_key = format!("{CA}-----BEGIN PRIVATE KEY-----");
    let mistakes = [
        (json!({"wach": "own"}), "wach"),
        (json!({"watch": "all"}), "watch"),
        (json!({"watch": [123]}), "watch"),
        (json!({"watch": []}), "watch lists no namespace"),
        (json!({"watch": ["team-a"]}), "SingleNamespace"),
        (json!({"watch": ["own"]}), "with no brackets"),
        (json!({"config": {"resources": {"limit": {}}}}), "limit"),
        (json!({"config": {"env": [{"name": "A", "value": 1}]}}), "value"),
        (json!({"crds": {"install": "no"}}), "install"),
        (json!({"certificates": {"issuerRef": {"kind": "Issuer"}}}), "name"),
        (json!({"certificates": {"caBundle": CA}}), "only for the manual provider"),
        (json!({"certificates": {"provider": "manual"}}), "caBundle"),
        (json!({"certificates": {"provider": "manual", "caBundle": "ca.pem"}}), "caBundle"),
        (json!({"certificates": {"provider": "manual", "caBundle": with_key}}), "no private key"),
    ];
    for (values, named) in mistakes {
        chart.template("--namespace ops", &values).exits(1).says(named);
    }
    assert!(chart.agrees("ops", &json!({"watch": ["ops"]})));

    let with_no_default = chart_of(&only_modes(Bundle::app(), &["SingleNamespace"]));
    with_no_default.lint();
    with_no_default.template("", &json!({})).exits(1).says("[OTHER]");
    assert!(with_no_default.agrees("ops", &json!({"watch": ["team-a"]})));
}

#[test]
fn large_crds_are_in_a_subchart_and_still_follow_the_values() {
    let conversion = json!({"type": "ConversionWebhook", "conversionCRDs": ["things.example.test"], "rules": null});
    let chart =
        chart_of(&only_modes(Bundle::app().owns_crd(large_crd("Thing")).webhook(conversion), &["AllNamespaces"]));
    assert!(chart.project.read("chart/templates/crds.yaml").len() < 1000);
    chart.lint();
    assert_eq!(chart.agrees_throughout(), 4);
    let only_crds = chart.template("--show-only templates/crd*", &json!({})).ok().objects();
    assert_eq!(only_crds.0.keys().collect::<Vec<_>>(), ["CustomResourceDefinition things.example.test"]);
}

/// One API server and one registry serve all of this, since each takes a while to start.
#[test]
fn a_release_is_published_installed_upgraded_rolled_back_and_uninstalled() {
    let subjects = json!([{"kind": "ServiceAccount", "name": "app"}]);
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "reader"});
    let version = |version, crd| {
        Bundle::new("app", version)
            .owns_crd(crd)
            .rules("clusterPermissions", [rule("get nodes")])
            .ships(monitor())
            .ships(rbac("ClusterRole", "reader", json!({"rules": [rule("get pods")]})))
            .ships(rbac("ClusterRoleBinding", "reader", json!({"roleRef": role, "subjects": subjects})))
    };
    let cluster = Cluster::start();
    let home = &cluster.home;
    let (registry, _server) = crane_registry(home);
    let publish = |bundle: &Bundle| {
        let example = documents(&std::fs::read_to_string(format!("{ROOT}/examples/ci/chart.yaml")).unwrap()).remove(0);
        let steps = items(&example["jobs"]["chart"]["steps"]).iter().map(|step| text(&step["run"]));
        let script = steps.filter(|run| !run.contains("helm registry login")).collect::<Vec<_>>().join("\n");
        // The registry has no TLS.
        let script = script.replace("helm push", "helm push --plain-http");
        home.bundle("bundle", bundle).shell(&format!("rm -rf dist; REGISTRY={registry}/charts\n{script}")).ok();
    };
    let helm = |arguments: &str| home.shell(&format!("helm {arguments}")).ok();
    let published = format!("oci://{registry}/charts/app --plain-http");
    let crd_path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.example.test";
    let has_new_field = || cluster.get(crd_path).to_string().contains("field599");
    let deployment = |namespace| cluster.api().find(&format!("/apis/apps/v1/namespaces/{namespace}/deployments/app"));

    home.shell(&format!("actionlint '{ROOT}/examples/ci/chart.yaml'")).ok();
    publish(&version("1.0.0", crd("Thing", &json!({"type": "object"}))));
    publish(&version("1.1.0+build.1", large_crd("Thing")));
    helm(&format!("install first {published} --version 1.0.0 -n team-a --set watch=own"))
        .says("ServiceMonitor metrics");
    cluster.kubectl("wait --for=condition=Established crd things.example.test", "").ok();
    let things = "/apis/example.test/v1/namespaces/team-a/things";
    let thing = object("example.test/v1", "Thing", "mine", json!({}));
    process::eventually("the new API", || cluster.request("POST", things, &thing).0 == 201);
    let uid = cluster.get(&format!("{things}/mine"))["metadata"]["uid"].clone();

    helm(&format!("install second {published} --version 1.0.0 -n team-b --set watch=own,crds.install=false"))
        .says("ClusterRole reader");
    let may = |namespace: &str, resource: &str| {
        let attributes = json!({"verb": "get", "resource": resource, "namespace": namespace});
        cluster.allows(&format!("system:serviceaccount:{namespace}:app"), &[], &attributes)
    };
    let has_its_rights = |namespace| ["nodes", "pods", "configmaps"].iter().all(|resource| may(namespace, resource));
    process::eventually("the rights of both", || has_its_rights("team-a") && has_its_rights("team-b"));
    helm("uninstall second -n team-b");
    assert!(deployment("team-b").is_none() && deployment("team-a").is_some() && has_its_rights("team-a"));

    cluster.stand_in_for([&merged(monitor(), json!({"metadata": {"namespace": "team-a"}}))]);
    process::eventually("the discovery of ServiceMonitors", || {
        cluster.kubectl("api-resources --api-group monitoring.coreos.com", "").stdout.contains("ServiceMonitor")
    });
    helm(&format!("upgrade first {published} --version 1.1.0+build.1 -n team-a --set watch=own"))
        .never_says("left out");
    cluster.get("/apis/monitoring.coreos.com/v1/namespaces/team-a/servicemonitors/metrics");
    assert!(has_new_field());
    helm("rollback first 1 -n team-a");
    assert!(!has_new_field());
    helm("uninstall first -n team-a");
    assert!(deployment("team-a").is_none());
    assert!(cluster.get(crd_path)["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(cluster.get(&format!("{things}/mine"))["metadata"]["uid"], uid);
}
