//! What an upgrade newly needs of the cluster, and no object of the directory brings.

use crate::consent::printed;
use crate::diff::check;
use crate::support::*;

const GATE: &str = "diff --fail-on review";

fn monitor() -> Value {
    object("monitoring.coreos.com/v1", "ServiceMonitor", "app", json!({"spec": {"endpoints": []}}))
}

fn upgraded(new: &Bundle, spec: Value, input: &[Value]) -> Project {
    let project = Project::in_set(&Bundle::app().owns("Widget"), json!({}), spec, input);
    project.render();
    project.bundle("bundle", new);
    project
}

#[test]
fn an_api_that_nothing_supplies() {
    let next = Bundle::new("app", "2.0.0").owns("Widget");
    let cases = [
        (next.clone().webhook(json!({})), "Certificate.cert-manager.io", "cert-manager"),
        (
            next.clone().ships(monitor()),
            "ServiceMonitor.monitoring.coreos.com",
            "servicemonitors.monitoring.coreos.com",
        ),
    ];
    for (new, api, supplier) in cases {
        let run = upgraded(&new, json!({}), &[]).run(GATE).exits(1).says(&format!("op newly needs the API {api}"));
        assert_eq!(items(&printed(&run)).len(), 1);
        for spec in
            [json!({"accept": printed(&run)}), json!({"provided": [supplier]}), json!({"platform": "openshift"})]
        {
            upgraded(&new, spec, &[]).run("diff --fail-on prerequisite").ok();
        }
        check("prerequisite", &new, &[], std::slice::from_ref(&new));
    }
    let gadget = object("example.test/v1", "Gadget", "first", json!({}));
    check("prerequisite", &next, &[next.clone().ships(gadget.clone())], &[next.clone().ships(gadget).owns("Gadget")]);
}

#[test]
fn a_secret_or_configmap_that_nothing_makes() {
    let with = |container: Value, volume: Value| {
        let container = merged(json!({"name": "manager", "image": "a"}), container);
        let volume = merged(json!({"name": "v"}), volume);
        Bundle::app().owns("Widget").pod(json!({"containers": [container], "volumes": [volume]}))
    };
    let empty = || json!({"emptyDir": {}});
    let mount = || json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]});
    let licensed = with(json!({"envFrom": [{"secretRef": {"name": "licence"}}]}), empty());
    let configured = with(mount(), json!({"configMap": {"name": "settings"}}));
    let hits = [
        licensed.clone(),
        configured.clone(),
        with(json!({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "a"}}}]}), empty()),
        with(mount(), json!({"projected": {"sources": [{"secret": {"name": "licence"}}]}})),
        licensed.clone().ships(object("v1", "ConfigMap", "licence", json!({}))),
    ];
    let shipping = configured.clone().ships(object("v1", "ConfigMap", "settings", json!({})));
    let misses = [
        with(json!({}), json!({"secret": {"secretName": "licence"}})),
        with(mount(), json!({"secret": {"secretName": "licence", "optional": true}})),
        with(mount(), json!({"configMap": {"name": "kube-root-ca.crt"}})),
        shipping.clone(),
    ];
    check("prerequisite", &Bundle::app(), &hits, &misses);
    check("prerequisite", &shipping, &[configured], &[]);
    check("prerequisite", &licensed, &[], &hits[3..4]);

    for (name, status) in [("ops/licence", 0), ("other/licence", 1)] {
        let maker = object("external-secrets.io/v1", "ExternalSecret", name, json!({"spec": {}}));
        upgraded(&licensed, json!({}), &[maker]).run(GATE).exits(status);
    }
}
