//! Published bundles: all of them against a copy of their output, and a fleet that shares some.

use crate::measure::{Cost, compare, compare_until, olmrender, report, report_growth, timed};
use crate::support::*;

/// How many copies of its output a render may cost.
const MOST_COPIES: f64 = 2.5;
/// A render is longer than a copy, so on a shared host it takes more rounds until nothing disturbs one.
const ROUNDS: usize = 15;

pub fn whole() {
    let project = Project::new();
    let operators = corpus_operators();
    let is_met = |[ours, copy]: &[Cost; 2]| ours.seconds / copy.seconds <= MOST_COPIES;
    let [ours, copy] = compare_until(ROUNDS, is_met, |round| {
        let configs: Vec<String> = operators.keys().map(|name| format!("{round}/{name}/olmrender.yaml")).collect();
        for (config, operator) in configs.iter().zip(operators.values()) {
            project.write(config, serde_yaml::to_string(&operator_set(json!({"operators": [operator]}))).unwrap());
        }
        project.shell("sync").ok();
        let ours = olmrender(&project, &format!("render {}", configs.join(" ")), 0);
        project.shell(&format!("mkdir copy{round}; sync")).ok();
        [ours, copy_in_halves(&project, round, &operators.keys().collect::<Vec<_>>())]
    });
    let kustomize =
        timed(|| _ = project.shell("for folder in 0/*/rendered; do kustomize build $folder > /dev/null; done").ok());

    let written = files(project.path("copy0"));
    let megabytes = written.values().map(String::len).sum::<usize>() as f64 / 1e6;
    println!("{} bundles give {} files of {megabytes:.1} MB.", operators.len(), written.len());
    println!(
        "olmrender takes {:.2} s, the copy {:.2} s, and kustomize {:.0} s.",
        ours.seconds, copy.seconds, kustomize.seconds
    );
    report("render / two `cp -r` of its output", ours.seconds / copy.seconds, MOST_COPIES);
    report("render / `kustomize build` of its output", ours.seconds / kustomize.seconds, 1.0 / 30.0);
    report("peak MiB", ours.mebibytes, 60.0);
}

/// Two `cp -r` side by side, which each take every other output of this round.
fn copy_in_halves(project: &Project, round: usize, names: &[&String]) -> Cost {
    let start = |half: usize| {
        let outputs = names.iter().skip(half).step_by(2).map(|name| format!("{round}/{name}/rendered"));
        project.command("cp").args(["-r", "--parents"]).args(outputs).arg(format!("copy{round}")).spawn().unwrap()
    };
    // The two would race to make the folder that they share.
    std::fs::create_dir(project.path(&format!("copy{round}/{round}"))).unwrap();
    timed(|| [0, 1].map(start).into_iter().for_each(|mut copy| assert!(copy.wait().unwrap().success())))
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
