//! What ten times the Subscriptions cost `migrate check`, in namespaces of their own and in one.

use crate::measure::{compare, olmrender, report_growth};
use crate::support::*;

/// Each needs the API of the first in its namespace.
fn install(n: usize, namespace: &str) -> [Value; 3] {
    let (package, csv) = (format!("op{n}"), format!("op{n}.v1.0.0"));
    let api = |n| json!([{"name": format!("kind{n}s.example.test"), "version": "v1", "kind": format!("Kind{n}")}]);
    let spec = json!({
        "version": "1.0.0",
        "customresourcedefinitions": {"owned": api(n), "required": api(0)},
        "install": {"spec": {"deployments": [{"name": package, "spec": {}}]}},
    });
    let subscription = olm("Subscription", &format!("{namespace}/{package}"), json!({"name": package}));
    [
        merged(
            olm("ClusterServiceVersion", &format!("{namespace}/{csv}"), spec),
            json!({"status": {"phase": "Succeeded"}}),
        ),
        merged(subscription, json!({"status": {"installedCSV": csv, "currentCSV": csv}})),
        object("apps/v1", "Deployment", &format!("{namespace}/{package}"), json!({})),
    ]
}

pub fn run() {
    for (layout, is_shared) in [("apart", false), ("in one namespace", true)] {
        let projects = [200, 2000].map(|count| {
            let namespace = |n| if is_shared { "ops".into() } else { format!("team{n}") };
            let objects: Vec<Value> = (0..count).flat_map(|n| install(n, &namespace(n))).collect();
            let project = Project::new();
            project.write("live.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
            project
        });
        let costs =
            compare(|_| projects.each_ref().map(|project| olmrender(project, "migrate check --from live.json", 0)));
        report_growth(&format!("200 to 2000 Subscriptions {layout}"), costs);
    }
}
