//! How `diff` and `status` take `--context`, with a script in place of kubectl.

use crate::support::*;

/// An empty cluster. `early` answers only once `late` has been asked, and `dead` never does.
const KUBECTL: &str = r#"#!/usr/bin/env bash
context=${1#--context=}
touch "asked-$context"
[[ $context != dead ]] || exec sleep 600
until [[ $context != early || -e asked-late ]]; do sleep 0.1; done
case $3 in --raw=*) echo '{"items": []}' ;; --filename=* | --ignore-not-found | --dry-run=*) cat > /dev/null ;; esac
"#;

fn fleet() -> Project {
    let project = Project::new();
    project.bundle("bundle", &Bundle::app()).write("script", KUBECTL);
    for name in ["dev", "prod"] {
        let set = operator_set(json!({"operators": [{"name": "app", "bundle": "../bundle", "namespace": "ops"}]}));
        project.write(&format!("{name}/olmrender.yaml"), merged(set, json!({"metadata": {"name": name}})).to_string());
    }
    // A file that this process has written may still be open in a child that another test has just forked.
    project.shell("cp script kubectl; chmod +x kubectl; olmrender render dev prod").ok();
    project
}

#[test]
fn no_context_is_ever_guessed() {
    let project = fleet();
    for command in ["diff", "status"] {
        let run = |flags: &str| project.run(&format!("{command} --kubectl ./kubectl {flags}")).fails("usage");
        run("dev prod --context one").says("CLUSTER=NAME");
        run("dev prod --context dev=one").says("no context for prod");
        run("dev prod --context dev=one --context prd=two").says("did you mean `prod`");
        run("dev --context one --context two").says("more than one");
        run("dev --context=").says("is empty");
        run("dev --context dev=").says("is empty");
    }
    project.shell("! ls asked-*").ok();
}

#[test]
fn clusters_are_asked_side_by_side_and_share_a_table() {
    let status =
        "OLMRENDER_THREADS=1 olmrender status dev prod --kubectl ./kubectl --context dev=early --context prod=late";
    let table = fleet().shell(status).exits(1).stdout;
    let rows: Vec<Vec<&str>> = table.lines().skip(1).take(2).map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows, ["dev", "prod"].map(|cluster| [cluster, "app", "1.0.0", "-", "missing"]));
}

#[test]
fn a_cluster_that_does_not_answer_is_a_row() {
    let project = fleet();
    let flags = "dev prod --kubectl ./kubectl --timeout 1 --context dev=dead --context prod=dead";
    for command in ["diff", "status"] {
        let run = project.run(&format!("{command} {flags}")).exits(2).says("more than 1 s");
        assert_eq!(run.stdout.lines().filter(|line| line.ends_with("unreachable")).count(), 2, "{}", run.stdout);
    }
    let report = project.run("status dev --context one --kubectl ./none --format json").exits(2).json();
    assert_eq!(report["operators"][0]["live"]["state"], "unreachable");
    assert_eq!(report["contexts"][0]["error"], "there is no program ./none");
}
