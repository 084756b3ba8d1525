//! Published bundles: all of them against two baselines, and a fleet that shares some.

use std::hint::black_box;

use serde::Deserialize;

use crate::measure::{compare, olmrender, report, report_growth, timed};
use crate::support::*;

pub fn whole() {
    let project = Project::new();
    let operators = corpus_operators();
    let is_manifest = |path: &str| [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension));
    let inputs = operators.values().flat_map(|operator| files(text(&operator["bundle"])));
    let inputs: Vec<String> = inputs.filter(|(path, _)| is_manifest(path)).map(|(_, text)| text).collect();
    let [ours, serde] = compare(|round| {
        let configs: Vec<String> = operators.keys().map(|name| format!("{round}/{name}/olmrender.yaml")).collect();
        for (config, operator) in configs.iter().zip(operators.values()) {
            project.write(config, serde_yaml::to_string(&operator_set(json!({"operators": [operator]}))).unwrap());
        }
        project.shell("sync").ok();
        [
            olmrender(&project, &format!("render {}", configs.join(" ")), 0),
            timed(|| inputs.iter().for_each(|text| round_trip(text))),
        ]
    });
    let kustomize =
        timed(|| _ = project.shell("for folder in 0/*/rendered; do kustomize build $folder > /dev/null; done").ok());

    let megabytes = inputs.iter().map(String::len).sum::<usize>() as f64 / 1e6;
    println!(
        "  {} bundles, {megabytes:.1} MB in, {} files out",
        operators.len(),
        files(project.path("0")).len() - operators.len()
    );
    println!(
        "  olmrender {:.3} s, serde_yaml {:.3} s, kustomize {:.1} s",
        ours.seconds, serde.seconds, kustomize.seconds
    );
    report("render / serde_yaml read and write", ours.seconds / serde.seconds, 0.25);
    report("render / kustomize build", ours.seconds / kustomize.seconds, 1.0 / 30.0);
    report("peak MiB", ours.mebibytes, 60.0);
}

/// A file that `serde_yaml` refuses counts for as much as it read of it.
fn round_trip(text: &str) {
    for document in serde_yaml::Deserializer::from_str(text).map(serde_yaml::Value::deserialize).map_while(Result::ok) {
        black_box(serde_yaml::to_string(&document).unwrap());
    }
}

pub fn fleet() {
    let project = Project::new();
    let mut operators: Vec<Value> = Vec::new();
    // Every fifth bundle, less any that cannot share a cluster with those before it.
    for (index, operator) in corpus_operators().into_values().enumerate().step_by(5) {
        let name = format!("op{index}");
        operators.push(merged(
            operator.clone(),
            json!({"name": name, "namespace": name, "watch": if operator["watch"] == "all" { "all" } else { "own" }}),
        ));
        if operators.len() > 25 || project.config(json!({"operators": operators}), &[]).run("check").status != 0 {
            operators.pop();
        }
    }
    project.write("base.yaml", serde_yaml::to_string(&operator_set(json!({"operators": operators}))).unwrap());
    let own_variable = |cluster: usize| {
        let variable = json!({"name": "CLUSTER", "value": format!("c{cluster}")});
        json!({"operators": [{"name": operators[cluster % operators.len()]["name"], "config": {"env": [variable]}}]})
    };
    let own_proxy = |cluster: usize| json!({"proxy": {"httpProxy": format!("http://proxy{cluster}.test")}});
    println!("  {} operators", operators.len());
    thirty_clusters(&project, "variable", own_variable);
    // This changes every operator in every cluster.
    thirty_clusters(&project, "proxy", own_proxy);
}

/// `own_settings` gives each cluster its own `what`, over the base.
fn thirty_clusters(project: &Project, what: &str, own_settings: impl Fn(usize) -> Value) {
    let configs: Vec<String> = (0..30).map(|cluster| format!("{what}{cluster}/olmrender.yaml")).collect();
    for (cluster, config) in configs.iter().enumerate() {
        let spec = merged(json!({"extends": ["../base.yaml"]}), own_settings(cluster));
        project.write(config, serde_yaml::to_string(&operator_set(spec)).unwrap());
    }
    project.run(&format!("render {}", configs.join(" "))).ok();
    project.shell("sync").ok();
    let [one, three, all] = compare(|_| {
        [1, 3, 30].map(|count| olmrender(project, &format!("render --check {}", configs[..count].join(" ")), 0))
    });
    println!("  each with its own {what}: one cluster {:.3} s, thirty {:.3} s", one.seconds, all.seconds);
    report("thirty clusters / one, under --check", all.seconds / one.seconds, 10.0);
    report_growth("3 to 30 clusters", [three, all]);
}
