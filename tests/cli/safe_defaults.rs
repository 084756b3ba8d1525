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
