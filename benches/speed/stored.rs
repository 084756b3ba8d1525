//! `diff --context` over 20,000 stored objects, against kubectl's own listing of them.

use std::process::Stdio;

use crate::measure::{olmrender, report, timed};
use crate::support::cluster::Cluster;
use crate::support::*;

const OBJECTS: usize = 20_000;

fn bundle(longest: usize) -> Bundle {
    let name = json!({"type": "string", "pattern": "^[a-z0-9-]+$", "maxLength": longest});
    let port = json!({"type": "object", "properties": {"name": name, "port": {"type": "integer", "minimum": 1}}});
    let settings = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let properties = json!({"owner": name, "ports": {"type": "array", "items": port}, "settings": settings});
    Bundle::app().owns_crd(crd("Topic", &json!({"type": "object", "properties": properties})))
}

pub fn run() {
    let cluster = Cluster::start();
    let project = Project::with(&bundle(63), json!({}));
    cluster.open_to(&project);
    cluster.sync(&project.render());
    let ports: Value = (1..=4).map(|port| json!({"name": format!("port-{port}"), "port": port})).collect();
    let settings: Value = (1..=8).map(|number| (format!("setting-{number}"), "some value")).collect();
    let spec = json!({"owner": "team-a", "ports": ports, "settings": settings});
    let topic = cluster.create("topics", &object("example.test/v1", "Topic", "team-a/first", json!({"spec": spec})));
    cluster.store_copies("topics", &topic, OBJECTS - 1);

    // This run also lets the server take the objects in.
    let checked = project.bundle("bundle", &bundle(20)).run("diff --context c --format json").ok().json();
    assert_eq!(checked["live"][0]["storedObjects"], OBJECTS);

    let mut list = project.command("kubectl");
    list.args(["get", "topics", "--all-namespaces", "--output=json"]).stdout(Stdio::null());
    let listing = timed(|| assert!(list.status().unwrap().success())).seconds;
    for (outcome, longest) in [("all fit", 20), ("none fits", 3)] {
        let cost = olmrender(project.bundle("bundle", &bundle(longest)), "diff --context c", 0);
        report(
            &format!("{OBJECTS} objects, {outcome}: time / kubectl get ({listing:.1} s)"),
            cost.seconds / listing,
            3.0,
        );
        report(&format!("{OBJECTS} objects, {outcome}: MiB, of us or of kubectl"), cost.mebibytes, 200.0);
    }
}
