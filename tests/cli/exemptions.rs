//! A webhook never blocks the start or the repair of the operator that serves it.

use crate::support::*;

fn admitting(group: &str, resource: &str, more: Value) -> Bundle {
    let rule = json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
    Bundle::app().webhook(merged(json!({"rules": [rule]}), more))
}

fn webhook(project: &Project) -> Value {
    project.render().of_kind("ValidatingWebhookConfiguration")[0]["webhooks"][0].clone()
}

fn patching(field: &str, value: &Value) -> Value {
    let step = json!({"op": "add", "path": format!("/webhooks/0/{field}"), "value": value});
    json!({"patches": [{"target": {"kind": "ValidatingWebhookConfiguration"}, "patch": [step]}]})
}

fn term(operator: &str, namespaces: &[&str]) -> Value {
    json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": namespaces})
}

#[test]
fn a_webhook_on_what_its_pod_needs_passes_over_its_namespace() {
    let needed = [
        ("", "pods"),
        ("", "pods/binding"),
        ("", "secrets"),
        ("", "*"),
        ("apps", "replicasets"),
        ("apps", "deployments"),
        ("discovery.k8s.io", "endpointslices"),
        ("cert-manager.io", "*/*"),
    ];
    for (group, resource) in needed {
        let project = Project::with(&admitting(group, resource, json!({})), json!({}));
        project.run("render").warns("certificate-cycle").says("passes over the namespace ops");
        let hook = webhook(&project);
        assert_eq!(hook["namespaceSelector"], json!({"matchExpressions": [term("NotIn", &["ops"])]}), "{resource}");
        assert!(hook["matchConditions"].is_null());
    }
    let several = Project::with(&admitting("", "pods", json!({})), json!({"watch": ["ops", "team"]}));
    assert_eq!(
        webhook(&several)["namespaceSelector"]["matchExpressions"],
        json!([term("In", &["ops", "team"]), term("NotIn", &["ops"])])
    );
}

#[test]
fn a_webhook_that_blocks_nothing_of_its_own_stays_as_it_is() {
    let on_pods = admitting("", "pods", json!({}));
    let on_deletion =
        json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}]);
    let untouched = [
        (admitting("", "pods", json!({"failurePolicy": "Ignore"})), json!({})),
        (admitting("", "pods", json!({"objectSelector": {"matchLabels": {"inject": "yes"}}})), json!({})),
        (admitting("", "pods", json!({"rules": on_deletion})), json!({})),
        (admitting("", "pods/exec", json!({})), json!({})),
        (admitting("", "configmaps", json!({})), json!({})),
        (admitting("cert-manager.io", "*", json!({})), json!({"certificates": {"provider": "service-ca"}})),
        (Bundle::app().webhook(json!({})).ships(object("example.test/v1", "Widget", "own", json!({}))), json!({})),
        (on_pods.clone(), json!({"watch": ["team"]})),
        (on_pods.clone(), patching("failurePolicy", &json!("Ignore"))),
        (on_pods, patching("namespaceSelector", &json!({"matchLabels": {"inject": "yes"}}))),
    ];
    for (bundle, settings) in untouched {
        let project = Project::with(&bundle, settings);
        project.run("render").ok().never_says("certificate-cycle");
        let hook = webhook(&project);
        assert!(!hook.to_string().contains("NotIn") && hook["matchConditions"].is_null(), "{hook}");
    }
}

#[test]
fn an_exemption_that_would_turn_the_webhook_off_is_refused() {
    let on_pods = admitting("", "pods", json!({}));
    let project = Project::with(&on_pods, json!({"watch": "own"}));
    project.run("render").fails("certificate-cycle");
    assert!(!project.path("rendered").exists());
    let misses = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["app"]}]});
    for remedy in [patching("failurePolicy", &json!("Ignore")), patching("objectSelector", &misses)] {
        Project::with(&on_pods, merged(remedy, json!({"watch": "own"}))).run("render --deny-warnings").ok();
    }
}

#[test]
fn a_webhook_on_its_other_objects_passes_over_just_those() {
    let own = [
        ("", "services", "\"/services/ops/app-service\""),
        ("", "namespaces", "\"/namespaces/ops/ops\""),
        ("rbac.authorization.k8s.io", "clusterrolebindings", "/clusterrolebindings//app-service-auth-delegator-"),
    ];
    for (group, resource, path) in own {
        let project = Project::with(&admitting(group, resource, json!({})), json!({}));
        project.run("render").warns("certificate-cycle");
        let hook = webhook(&project);
        assert!(text(&hook["matchConditions"][0]["expression"]).contains(path), "{hook}");
        assert!(hook["namespaceSelector"].is_null());
    }
}

#[test]
fn cert_manager_takes_no_issuer_from_the_set() {
    let certificates = merged(
        crd("Certificate", &json!({"type": "object"})),
        json!({"metadata": {"name": "certificates.cert-manager.io"}, "spec": {"group": "cert-manager.io"}}),
    );
    let bundle = Bundle::app().webhook(json!({})).owns_crd(certificates);
    let named = json!({"certificates": {"issuerRef": {"kind": "ClusterIssuer", "name": "internal"}}});
    let issuer = |settings: &Value| {
        let objects = Project::in_set(&bundle, settings.clone(), named.clone(), &[]).render();
        objects.get("Certificate ops/app-service-cert")["spec"]["issuerRef"]["kind"].clone()
    };
    assert_eq!([issuer(&json!({})), issuer(&named)], ["Issuer", "ClusterIssuer"]);
}
