//! What `invalid-workload` says that the API server refuses, it refuses.

use crate::support::cluster::Cluster;
use crate::support::*;

#[test]
fn the_server_refuses_each_broken_deployment_unless_only_a_kubelet_would() {
    let cluster = Cluster::start();
    let path = "/apis/apps/v1/namespaces/ops/deployments?dryRun=All";
    for broken in broken::deployments() {
        let objects = Project::with(&broken.bundle, json!({"ignore": ["invalid-workload"]})).render();
        let (status, answer) = cluster.request("POST", path, objects.get("Deployment ops/app"));
        assert_eq!(status, if broken.is_stored { 201 } else { 422 }, "{}: {answer}", broken.says);
    }
}
