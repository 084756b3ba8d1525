//! Whatever the API server makes of a render, `status` does not take that for drift.

use super::render_samples;
use crate::support::cluster::Cluster;
use crate::support::process::eventually;
use crate::support::*;

#[test]
fn every_sample_is_healthy_once_it_is_applied_and_available() {
    let cluster = Cluster::start();
    cluster.admit_reader();
    let project = Project::new();
    cluster.open_to(&project);
    let names = render_samples(&project);
    // Each takes seconds, so CI thins out a large set once more.
    let stride = if names.len() > 10 { *STRIDE } else { 1 };
    for name in names.iter().step_by(stride) {
        let objects = Objects::in_folder(project.path(&format!("samples/{name}")));
        let namespaces = objects.0.values().filter_map(|object| object["metadata"]["namespace"].as_str());
        for namespace in std::collections::BTreeSet::from_iter(namespaces) {
            cluster.request("POST", "/api/v1/namespaces", &object("v1", "Namespace", namespace, json!({})));
        }
        cluster.stand_in_for(objects.0.values());
        cluster.sync(&objects);
        for deployment in objects.of_kind("Deployment") {
            cluster.roll_out("ops", text(&deployment["metadata"]["name"]), json!({}));
        }
        // No pod serves an APIService here, and the server soon says so.
        let unserved = objects.of_kind("APIService").len();
        let mut live = Value::Null;
        eventually(name, || {
            let run = project.run(&format!("status {name}.config --context reader --format json"));
            live = run.json()["operators"][0]["live"].take();
            items(&live["problems"]).len() >= unserved
        });
        let is_unserved =
            |problem: &Value| text(problem).starts_with("APIService") && text(problem).contains("not available");
        assert!(items(&live["problems"]).iter().all(is_unserved), "{name}: {live}");
        assert_eq!(live["state"], if unserved == 0 { "healthy" } else { "unhealthy" }, "{name}");

        let made: Vec<Value> = objects.0.into_values().filter(|object| object["kind"] != "Namespace").collect();
        cluster.kubectl("delete --ignore-not-found -f -", &stream(&made)).ok();
    }
}
