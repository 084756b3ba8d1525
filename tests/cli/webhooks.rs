//! Webhooks under each provider. The `webhooks` case in the fixtures has the whole tree for cert-manager.

use crate::support::*;

fn tollgate(certificates: Value) -> Project {
    let project = Project::new();
    let operators = json!([{"name": "op", "bundle": fixture("bundles/tollgate"), "namespace": "ops"}]);
    project.config(Value::from_iter([("certificates", certificates), ("operators", operators)]), &[]);
    project
}

const CLIENTS: [(&str, &str); 4] = [
    ("ValidatingWebhookConfiguration", "/webhooks/0/clientConfig/caBundle"),
    ("MutatingWebhookConfiguration", "/webhooks/0/clientConfig/caBundle"),
    ("CustomResourceDefinition", "/spec/conversion/webhook/clientConfig/caBundle"),
    ("APIService", "/spec/caBundle"),
];

#[test]
fn service_ca_annotates_the_service_and_every_client() {
    let objects = tollgate(json!({"provider": "service-ca"})).render();
    let annotations = &objects.get("Service ops/tollgate-gate-service")["metadata"]["annotations"];
    assert_eq!(annotations["service.beta.openshift.io/serving-cert-secret-name"], "tollgate-gate-service-cert");
    for (kind, ca_bundle) in CLIENTS {
        let client = objects.of_kind(kind)[0];
        assert_eq!(client["metadata"]["annotations"]["service.beta.openshift.io/inject-cabundle"], "true");
        assert!(client.pointer(ca_bundle).is_none() && !client.to_string().contains("cert-manager"));
    }
    assert!(objects.of_kind("Certificate").is_empty());
}

#[test]
fn the_manual_provider_writes_the_given_ca_and_never_a_key() {
    let objects = tollgate(json!({"provider": "manual", "caBundle": "-----BEGIN CERTIFICATE-----"})).render();
    for (kind, ca_bundle) in CLIENTS {
        assert_eq!(objects.of_kind(kind)[0].pointer(ca_bundle).unwrap(), "LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t");
    }
    tollgate(json!({"provider": "manual"})).run("render").fails("invalid-config");
    tollgate(json!({"provider": "manual", "caBundle": "-----BEGIN PRIVATE KEY-----"}))
        .run("render")
        .fails("invalid-config");
}

#[test]
fn by_default_the_certificate_comes_from_a_ca_that_outlasts_it() {
    let objects = tollgate(json!({})).render();
    let issuer_of =
        |certificate: &Value| objects.get(&format!("Issuer ops/{}", text(&certificate["issuerRef"]["name"])));
    let hours = |certificate: &Value| text(&certificate["duration"]).trim_end_matches('h').parse::<u32>().unwrap();
    let serving = &objects.get("Certificate ops/tollgate-gate-service-cert")["spec"];
    let ca = &objects.get("Certificate ops/tollgate-gate-service-ca")["spec"];
    assert_eq!(issuer_of(serving)["spec"], json!({"ca": {"secretName": ca["secretName"]}}));
    assert_eq!(issuer_of(ca)["spec"], json!({"selfSigned": {}}));
    assert_eq!((&ca["isCA"], &ca["privateKey"]["rotationPolicy"]), (&json!(true), &json!("Never")));
    // The CA is renewed with a third of its time left, and the last certificate that it issued before must end first.
    assert!(hours(ca) / 3 > hours(serving));
    for kind in ["Certificate", "Issuer"] {
        let excluded = json!({"exclude": [{"kind": kind, "name": "app-service-ca"}]});
        Project::with(&Bundle::app().webhook(json!({})), excluded).run("render").says("[orphaned-reference]");
    }
}

#[test]
fn a_named_issuer_replaces_the_default_ca() {
    let issuer = json!({"kind": "ClusterIssuer", "name": "internal"});
    let project = tollgate(json!({"issuerRef": issuer}));
    project.run("render").ok().says("must already have these APIs: Certificate.cert-manager.io\n");
    assert_eq!(project.render().of_kind("Certificate")[0]["spec"]["issuerRef"], issuer);
}

#[test]
fn two_installs_of_one_operator_share_only_what_is_equal() {
    let project = Project::with(&Bundle::app().owns("Widget").webhook(json!({})), json!({}));
    let operators = ["a", "b"].map(|name| json!({"name": name, "bundle": "bundle", "namespace": name, "watch": "own"}));
    let objects = project.config(json!({"operators": operators}), &[]).render();
    let selected =
        |hook: &&Value| hook["webhooks"][0]["namespaceSelector"]["matchExpressions"][0]["values"].to_string();
    let mut selectors: Vec<_> = objects.of_kind("ValidatingWebhookConfiguration").iter().map(selected).collect();
    selectors.sort();
    assert_eq!(selectors, [r#"["a"]"#, r#"["b"]"#]);
    let shared = Objects::in_folder(project.path("rendered/01-shared"));
    assert_eq!(
        (shared.of_kind("CustomResourceDefinition").len(), shared.of_kind("ClusterRole").len(), shared.0.len()),
        (1, 4, 5)
    );
}

#[test]
fn a_long_service_name_is_shortened_alike_everywhere() {
    let bundle =
        Bundle::app().with("/spec/install/spec/deployments/0", json!({"name": "d".repeat(56)})).webhook(json!({}));
    let objects = Project::with(&bundle, json!({})).render();
    let name = text(&objects.of_kind("Service")[0]["metadata"]["name"]);
    assert_eq!(name.len(), 63);
    assert_eq!(
        objects.of_kind("ValidatingWebhookConfiguration")[0]["webhooks"][0]["clientConfig"]["service"]["name"],
        name
    );
    assert_eq!(objects.get(&format!("Certificate ops/{name}-cert"))["spec"]["dnsNames"][1], format!("{name}.ops.svc"));
}

#[test]
fn webhooks_that_olm_refuses_are_refused() {
    let on = |group: &str, resource: &str| json!({"rules": [{"apiGroups": [group], "resources": [resource]}]});
    let refused = [
        on("*", "pods"),
        on("operators.coreos.com", "subscriptions"),
        on("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
        json!({"deploymentName": "missing"}),
        json!({"type": "ConversionWebhook", "conversionCRDs": ["widgets.example.test"]}),
    ];
    for settings in refused {
        Project::with(&Bundle::app().owns("Widget").webhook(settings), json!({}))
            .run("render")
            .fails("invalid-webhook");
    }
}

/// A bundle with a CRD of two versions, whose conversion the CSV does not declare.
fn converted_by(service: &str) -> Bundle {
    let config = json!({"service": {"name": service, "namespace": "vendor"}});
    let conversion =
        json!({"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}});
    let annotations = json!({"cert-manager.io/inject-ca-from": "vendor/serving"});
    let mut crd = crd("Widget", &json!({"type": "object"}));
    let older = merged(crd["spec"]["versions"][0].clone(), json!({"name": "v1beta1", "storage": false}));
    crd["spec"]["versions"].as_array_mut().unwrap().push(older);
    Bundle::app()
        .owns_crd(merged(crd, json!({"metadata": {"annotations": annotations}, "spec": {"conversion": conversion}})))
}

#[test]
fn a_shipped_call_to_its_own_service_follows_it_to_the_install_namespace() {
    let hosts = json!({"spec": {"secretName": "serving", "dnsNames": ["convert.vendor.svc"]}});
    let certificate = object("cert-manager.io/v1", "Certificate", "serving", hosts);
    let shipped = converted_by("convert").ships(object("v1", "Service", "convert", json!({}))).ships(certificate);
    let generated = converted_by("app-service").webhook(json!({}));
    for (bundle, certificate, host) in
        [(shipped, "ops/serving", "convert.ops.svc"), (generated, "ops/app-service-cert", "app-service.ops.svc")]
    {
        let project = Project::with(&bundle, json!({}));
        project.run("render").warns("corrected-field").never_says("foreign-service").never_says("orphaned-reference");
        let objects = project.render();
        let crd = objects.of_kind("CustomResourceDefinition")[0];
        assert_eq!(crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"]["namespace"], "ops");
        assert_eq!(crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"], certificate);
        assert!(items(&objects.get(&format!("Certificate {certificate}"))["spec"]["dnsNames"]).contains(&json!(host)));
    }
}

#[test]
fn a_shipped_call_to_a_service_that_nothing_makes_is_told() {
    Project::with(&converted_by("convert"), json!({})).run("render").warns("foreign-service").says("vendor/convert");
    Project::with(&converted_by("convert"), json!({"namespace": "vendor"}))
        .run("render")
        .ok()
        .never_says("foreign-service");
}
