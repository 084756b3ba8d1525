//! Settings whose plain use must not widen, lose or move anything.

use crate::support::*;

#[test]
fn a_pinned_catalog_is_served_by_fixed_releases() {
    let image = format!("images.example/shelf@sha256:{}", "a".repeat(64));
    let spec = json!({"sourceType": "grpc", "image": image, "grpcPodConfig": {"extractContent": {"catalogDir": "/c"}}});
    let objects = Project::new().config(json!({}), &[olm("CatalogSource", "ops/shelf", spec)]).render();
    let pod = &objects.pod("ops/shelf-catalog")["spec"];
    for container in items(&pod["initContainers"]).iter().chain(items(&pod["containers"])) {
        let image = text(&container["image"]);
        assert!(image.contains("@sha256:") || image.contains(":v"), "{image}");
        assert_ne!(container["imagePullPolicy"], "Always");
    }
}

#[test]
fn a_default_variable_replaces_only_its_namesake_of_the_proxy() {
    let bypassing = |hosts: &str| json!({"config": {"env": [{"name": "NO_PROXY", "value": hosts}]}});
    let proxy = json!({"httpsProxy": "http://proxy.example:3128", "noProxy": ".svc"});
    let variables = |own: Value| {
        let spec = json!({"proxy": proxy, "defaults": bypassing(".inside")});
        let objects = Project::in_set(&Bundle::app(), own, spec, &[]).render();
        let all = items(&objects.pod("ops/app")["spec"]["containers"][0]["env"]).iter();
        let of_proxy = all.filter(|variable| text(&variable["name"]).ends_with("_PROXY"));
        of_proxy.map(|variable| (text(&variable["name"]), variable["value"].clone())).collect::<Value>()
    };
    assert_eq!(variables(json!({})), json!({"HTTPS_PROXY": proxy["httpsProxy"], "NO_PROXY": ".inside"}));
    assert_eq!(variables(bypassing(".own")), json!({"NO_PROXY": ".own"}));
}
