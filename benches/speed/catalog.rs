//! Resolving from a catalog of 200 MB in a registry, and rendering again from the lock.

use crate::measure::{compare, olmrender, report};
use crate::support::*;

const PACKAGES: usize = 500;
const VERSIONS: usize = 40;

pub fn run() {
    let registry = Registry::start();
    let project = Project::new();
    let bundle = |package: usize, version: usize| {
        let bundle = Bundle::new(&format!("op{package}"), &format!("1.{version}.0")).owns(&format!("Kind{package}"));
        if package < 5 { bundle.needs_api(&format!("Kind{}", package + 25)) } else { bundle }
    };
    let mut documents = Catalog::of((0..PACKAGES * VERSIONS).map(|n| bundle(n / VERSIONS, n % VERSIONS)))
        .documents(Some(&registry.host));
    // As in published catalogs, the bulk is descriptions for a console to show.
    let descriptors = vec![
        json!({"displayName": "A setting", "description": "What the setting does, at some length. ".repeat(3)});
        60
    ];
    for properties in documents.iter_mut().filter_map(|document| document.get_mut("properties")?.as_array_mut()) {
        properties.push(json!({"type": "olm.csv.metadata", "value": {"descriptors": descriptors}}));
    }
    let catalog = documents.iter().map(|document| format!("{document}\n")).collect::<Vec<_>>().concat();
    let labels = json!({"operators.operatorframework.io.index.configs.v1": "/configs"});
    registry.push("catalog:latest", &Image::new(labels).zstd_layer([("configs/catalog.json", &catalog)]));
    for package in 0..30 {
        registry.push(&format!("op{package}:1.{}.0", VERSIONS - 1), &Image::of(&bundle(package, VERSIONS - 1)));
    }
    let operators: Value =
        (0..25).map(|n| json!({"name": format!("op{n}"), "package": format!("op{n}"), "namespace": "ops"})).collect();
    project.config(json!({"catalogs": [{"name": "c", "image": format!("{}/catalog:latest", registry.host)}], "operators": operators}), &[]);

    let cold = olmrender(&project, "render", 0);
    registry.requests();
    let warm = olmrender(&project, "render --locked", 0);
    let megabytes = catalog.len() / 1_000_000;
    let locked = project.locked().as_object().unwrap().len();
    println!(
        "  {megabytes} MB in one file, 25 operators and {} dependencies: {:.2} s cold, {:.3} s locked",
        locked - 25,
        cold.seconds,
        warm.seconds
    );
    report("peak MiB, cold", cold.mebibytes, 300.0);
    report("requests, locked and warm", registry.requests().len() as f64, 0.0);

    let [cold, warm] = compare(|_| {
        project.shell("rm -r .cache").ok();
        [(); 2].map(|()| olmrender(&project, "update", 0))
    });
    report(&format!("update, warm / cold ({:.2} s)", cold.seconds), warm.seconds / cold.seconds, 0.2);
}
