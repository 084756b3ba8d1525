//! Operators that each make one demand on the order of a sync, and a user's resources for them.

use crate::replay::{BROKEN, cert_manager_crds, finalizer};
use crate::support::*;

/// The CRD of `Kind` in `GROUP.test`. With a second version, that is the stored one.
fn api(kind: &str, group: &str, has_v2: bool) -> Value {
    let crd = crd(kind, &json!({"type": "object", "properties": {"colour": {"type": "string"}}}));
    let version =
        |name, is_stored| merged(crd["spec"]["versions"][0].clone(), json!({"name": name, "storage": is_stored}));
    let versions =
        if has_v2 { json!([version("v1", false), version("v2", true)]) } else { json!([version("v1", true)]) };
    let name = format!("{}s.{group}.test", kind.to_lowercase());
    merged(crd, json!({"metadata": {"name": name}, "spec": {"group": format!("{group}.test"), "versions": versions}}))
}

fn admitting(group: &str, deployment: &str) -> Value {
    let rule =
        json!({"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*/*"]});
    json!({
        "type": "ValidatingAdmissionWebhook", "generateName": format!("check.{group}"), "deploymentName": deployment,
        "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"],
    })
}

/// Admits its own API, and converts it if it has two versions.
fn serving(bundle: Bundle, crd: Value, deployment: &str) -> Bundle {
    let mut hooks = vec![admitting(text(&crd["spec"]["group"]), deployment)];
    if items(&crd["spec"]["versions"]).len() > 1 {
        let name = &crd["metadata"]["name"];
        let conversion =
            json!({"type": "ConversionWebhook", "generateName": name, "conversionCRDs": [name], "rules": null});
        hooks.push(merged(hooks[0].clone(), conversion));
    }
    let spec = json!({"webhookdefinitions": hooks, "installModes": [{"type": "AllNamespaces", "supported": true}]});
    bundle.owns_crd(crd).with("/spec", spec).with("/spec/install/spec/deployments/0", json!({"name": deployment}))
}

/// Its webhook admits the requests for its own certificate.
fn cert_manager(version: &str) -> Bundle {
    let first = |bundle: &Bundle| bundle.csv["spec"]["install"]["spec"]["deployments"][0].clone();
    let bundle = cert_manager_crds().into_iter().fold(Bundle::new("cert-manager", version), Bundle::owns_crd);
    let webhook = Bundle::new("cert-manager-webhook", version).pod(json!({"serviceAccountName": "cert-manager"}));
    let deployments = [first(&bundle), first(&webhook)];
    let hooks = [admitting("cert-manager.io", "cert-manager-webhook")];
    bundle.with("/spec", json!({"webhookdefinitions": hooks, "install": {"spec": {"deployments": deployments}}}))
}

/// It gains a conversion webhook in 2.0.0.
fn kite(version: &str) -> Bundle {
    serving(release("kite", version), api("Kite", "kite", version != "1.0.0"), "kite")
}

/// It admits every change of a Namespace or a Deployment, cert-manager's too.
fn warden(version: &str) -> Bundle {
    let rule = json!({"apiGroups": ["", "apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["namespaces", "deployments"]});
    release("warden", version).webhook(json!({"rules": [rule]}))
}

/// The pod of 2.1.0 crashes.
fn release(package: &str, version: &str) -> Bundle {
    let tag = if version == "2.1.0" { BROKEN } else { version };
    let container = json!({"name": "manager", "image": format!("images.example/{package}:{tag}")});
    Bundle::new(package, version).pod(json!({"containers": [container]}))
}

/// `sail` depends on `wind`. By name, the Certificates of `wind` come before cert-manager's webhook, and its Issuer after.
pub fn catalog(versions: &[&str]) -> Catalog {
    let wind = |version: &&str| serving(Bundle::new("wind", version), api("Gust", "wind", true), "air");
    let sail = |version: &&str| Bundle::new("sail", version).needs_package("wind", &format!(">={version}"));
    Catalog::of(versions.iter().map(wind).chain(versions.iter().map(sail)))
}

/// It ships an object whose CRD no cluster here has.
fn meter(version: &str) -> Bundle {
    let spec = json!({"spec": {"selector": {}, "endpoints": []}});
    Bundle::new("meter", version).ships(object("monitoring.coreos.com/v1", "ServiceMonitor", "meter", spec))
}

/// The entry for `sail`, or for `NAME/VERSION`, whose bundle it writes.
pub fn entry(project: &Project, operator: &str) -> Value {
    let Some((name, version)) = operator.split_once('/') else {
        return json!({"name": operator, "package": operator, "namespace": operator});
    };
    let bundle = match name {
        "cert-manager" => cert_manager(version),
        "kite" => kite(version),
        "warden" => warden(version),
        "meter" => meter(version),
        _ => Bundle::new(name, version),
    };
    project.bundle(operator, &bundle);
    json!({"name": name, "bundle": operator, "namespace": name})
}

fn resource(api_version: &str, kind: &str, deployment: &str) -> Value {
    let rest = json!({"metadata": {"finalizers": [finalizer(deployment)]}, "spec": {"colour": "red"}});
    object(api_version, kind, "team-a/mine", rest)
}

/// The Gust is not in its stored version, so it cannot be written until its operator runs.
pub fn resources() -> [Value; 3] {
    let settings = object("v1", "ConfigMap", "team-a/mine", json!({"data": {"a": "b"}}));
    [resource("kite.test/v1", "Kite", "kite"), settings, resource("wind.test/v1", "Gust", "air")]
}
