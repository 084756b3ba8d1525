//! `migrate apply` and `rollback` on a real API server with its garbage collector, against a stand-in for OLM.

use std::os::unix::fs::PermissionsExt;

use crate::support::olm::{Export, ROLLBACK, Stage, TWINS, catalog};
use crate::support::process::eventually;
use crate::support::*;

fn stage(export: Export) -> (Stage, String) {
    let stage = Stage::new(export);
    stage.cluster.home.write_all("catalog", catalog().files(None));
    let folder = stage.cluster.home.path("catalog").display().to_string();
    (stage, folder)
}

#[test]
fn each_kind_of_install_goes_there_and_back_with_no_gap() {
    let (stage, catalog) = stage(Export::own());
    let installs =
        ["abacus/abacus", "dial/dial", "easel/easel", "operators/gauge", "pair/ingot pair/jug-stable-test-olm"];
    let neighbour = || {
        stage
            .cluster
            .get("/apis/operators.coreos.com/v1alpha1/namespaces/operators/clusterserviceversions/hinge.v1.0.0")
    };
    let before = neighbour();
    std::thread::scope(|scope| {
        scope.spawn(|| the_guide_moves_an_operator_and_gives_it_back(&stage, &catalog));
        scope.spawn(|| deleting_the_subscription_and_the_csv_by_hand_is_an_outage(&stage, &catalog));
        for subscriptions in installs {
            let stage = &stage;
            let catalog = &catalog;
            scope.spawn(move || {
                let trial = stage.trial(subscriptions, catalog);
                let run = trial.apply("").ok().never_says("migration-note");
                trial.assert_left_olm();
                if subscriptions == "abacus/abacus" {
                    assert!(run.stderr.lines().last().unwrap().contains("expires on 2028-12-"), "{}", run.stderr);
                    trial.assert_git_can_drop_variables();
                    trial.apply("").ok().says("left OLM already");
                    trial.swap_backup_for("formats/2c2831c-backup.json");
                }
                trial.roll_back();
            });
        }
    });
    assert_eq!(neighbour(), before);
}

fn the_guide_moves_an_operator_and_gives_it_back(stage: &Stage, catalog: &str) {
    let trial = stage.trial("bellows/bellows", catalog);
    std::fs::remove_file(trial.project.path("olmrender.yaml")).unwrap();
    let commands_under = |heading: &str| {
        manual_script("docs/cutover.md", heading)
            .replace("ops/keeper", "bellows/bellows")
            .replace("--context prod", "--context c")
            .replace("argocd-controller", "gitops")
            .replace("migrate init", &format!("migrate init --catalog test={catalog}"))
    };

    trial.project.shell(&commands_under("Move an operator")).ok().says("expires on");
    trial.assert_left_olm();

    trial.project.shell(&commands_under("Stopping and going back")).ok();
    trial.assert_back_with_olm();
}

fn deleting_the_subscription_and_the_csv_by_hand_is_an_outage(stage: &Stage, catalog: &str) {
    let trial = stage.trial("compass/compass", catalog);
    stage.cluster.kubectl("-n compass delete subscriptions.operators.coreos.com compass", "").ok();
    stage
        .cluster
        .kubectl("-n compass delete clusterserviceversions compass.v1.0.0 --cascade=orphan --wait=false", "")
        .ok();
    for lapse in
        ["refused: system:serviceaccount:compass", "webhook: validate", "/spec/conversion", "apiservices/v1.compass"]
    {
        eventually(lapse, || trial.lapses().iter().any(|seen| seen.contains(lapse)));
    }
}

#[test]
fn killed_at_any_step_it_carries_on_or_rolls_back() {
    let (stage, catalog) = stage(Export::own());
    std::thread::scope(|scope| {
        for (turn, (twin, _)) in TWINS.into_iter().enumerate() {
            let stage = &stage;
            let catalog = &catalog;
            scope.spawn(move || {
                let subscription = format!("{twin}/{twin}");
                let trial = stage.trial(&subscription, catalog);
                let steps =
                    trial.apply("--dry-run").ok().stdout.lines().filter(|line| line.starts_with("Step ")).count();
                assert_eq!(steps, 11);
                for step in (1..=steps).rev().step_by(*STRIDE).skip(turn).step_by(TWINS.len()) {
                    assert!(trial.kill_at(false, step));
                    trial.roll_back();
                    assert!(trial.kill_at(false, step));
                    // On a loaded machine the run may end before the signal reaches it.
                    let said = trial.apply("").ok();
                    assert!(
                        said.stdout.contains("Carrying on") || said.stderr.contains("left OLM already"),
                        "{said:?}"
                    );
                    trial.assert_left_olm();
                    if step % 3 == 1 {
                        trial.kill_at(true, step);
                    }
                    trial.roll_back();
                }
            });
        }
    });
}

#[test]
fn what_would_go_wrong_is_stopped() {
    let stuck = json!({"metadata": {"finalizers": ["example.test/stuck", "operators.coreos.com/csv-cleanup"]}});
    let (stage, catalog) = stage(Export::own().with("ClusterServiceVersion dial/dial.v1.0.0", stuck));
    what_is_refused_or_only_shown_changes_nothing(&stage, &catalog);
    std::thread::scope(|scope| {
        scope.spawn(|| a_wait_has_a_limit_and_the_backup_is_its_owners_alone(&stage, &catalog));
        scope.spawn(|| a_live_crd_with_a_field_more_blocks_the_move(&stage, &catalog));
        what_others_wrote_blocks_the_move_and_comes_back_with_a_rollback(&stage, &catalog);
    });
    a_rollback_needs_a_group_and_a_catalog(&stage, &catalog);
}

fn what_is_refused_or_only_shown_changes_nothing(stage: &Stage, catalog: &str) {
    let state = || {
        stage
            .cluster
            .kubectl("get clusterserviceversions,deployments,clusterroles,configmaps -A -o json", "")
            .ok()
            .stdout
    };
    let trial = stage.trial("dial/dial", catalog);
    stage.cluster.kubectl(r#"-n dial patch configmap dial-settings -p {"data":{"level":"9"}}"#, "").ok();
    stage.cluster.await_aggregation();
    let before = state();
    let config = trial.project.read("olmrender.yaml");
    let with_patch = |patch: Value| {
        trial.project.write("olmrender.yaml", &config);
        trial.edit_config(|all| {
            all[0]["spec"]["operators"][0]["patches"] = json!([{"target": {"kind": "Deployment"}, "patch": patch}])
        });
        trial.apply("--force-conflicts")
    };
    trial.apply("").fails("migration-blocked").says(".data.level (set by kubectl-patch)");
    trial.project.run("migrate check --context c --config olmrender.yaml").exits(1).says(".data.level");
    trial.apply("--force-conflicts --dry-run").warns("migration-note").says("delete Subscription dial/dial");
    let label = json!({"new": "one"});
    with_patch(json!({"spec": {"selector": {"matchLabels": label}, "template": {"metadata": {"labels": label}}}}))
        .fails("migration-blocked")
        .says("selector");
    with_patch(json!({"spec": {"minReadySeconds": -1}})).fails("cluster").says("dry run").says("spec.minReadySeconds");
    let variable = json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "none", "key": "a"}}});
    trial.project.write("olmrender.yaml", &config);
    trial.edit_config(|all| all[1]["spec"]["config"] = json!({"env": [variable]}));
    trial.apply("--force-conflicts").fails("migration-blocked").says("Secret dial/none, which does not exist");
    trial.project.run(&trial.apply_command().replace("--context c", "--context other")).fails("cluster");
    trial.project.run(&trial.apply_command().replace("--context c ", "")).exits(2).says("--context");
    assert!(!trial.project.path("backup").exists());
    assert_eq!(state(), before);
    stage.cluster.kubectl(r#"-n dial patch configmap dial-settings -p {"data":{"level":"1"}}"#, "").ok();
}

fn what_others_wrote_blocks_the_move_and_comes_back_with_a_rollback(stage: &Stage, catalog: &str) {
    let trial = stage.trial("flute/flute", catalog);
    let namespace = object("v1", "Namespace", "flute", json!({"metadata": {"labels": {"team": "a"}}}));
    let account = object("v1", "ServiceAccount", "flute/flute", json!({"metadata": {"annotations": {"role": "r"}}}));
    stage.cluster.kubectl("apply -f -", &namespace.to_string()).ok();
    stage.cluster.kubectl("apply --server-side --field-manager=gitops -f -", &account.to_string()).ok();
    stage.cluster.kubectl("-n flute scale deployment flute --replicas=3", "").ok();
    let values = || {
        [
            stage.cluster.get("/api/v1/namespaces/flute")["metadata"]["labels"]["team"].clone(),
            stage.cluster.get("/api/v1/namespaces/flute/serviceaccounts/flute")["metadata"]["annotations"]["role"]
                .clone(),
            stage.cluster.get("/apis/apps/v1/namespaces/flute/deployments/flute")["spec"]["replicas"].clone(),
        ]
    };
    trial.edit_config(|all| {
        let replicas = json!({"target": {"kind": "Deployment"}, "patch": {"spec": {"replicas": 1}}});
        all[0]["spec"]["operators"][0]["patches"] = json!([replicas]);
    });

    let check = "migrate check --context c --config olmrender.yaml";
    trial.project.run(check).exits(1).says("if gitops takes over");
    trial.project.run(&format!("{check} --field-manager gitops")).exits(1).says(".metadata.annotations.role");
    trial
        .apply("")
        .fails("migration-blocked")
        .says(".metadata.labels.team (set by kubectl-client-side-apply)")
        .says(".metadata.annotations.role (set by gitops)")
        .says(".spec.replicas (set by kubectl)");
    trial.apply("--force-conflicts").warns("migration-note");
    assert_eq!(values(), [Value::Null, Value::Null, json!(1)]);
    trial.roll_back();
    assert_eq!(values(), [json!("a"), json!("r"), json!(3)]);
}

fn a_rollback_needs_a_group_and_a_catalog(stage: &Stage, catalog: &str) {
    let trial = stage.trial("operators/gauge", catalog);
    trial.apply("").ok();
    stage.cluster.kubectl("-n operators delete operatorgroups --all", "").ok();
    stage.cluster.kubectl("-n olm delete catalogsources test", "").ok();
    trial.project.run(ROLLBACK).fails("migration-blocked").says("reverse order").says("CatalogSource olm/test");
    stage.cluster.kubectl("-n operators get clusterserviceversions gauge.v1.0.0", "").exits(1);
}

fn a_wait_has_a_limit_and_the_backup_is_its_owners_alone(stage: &Stage, catalog: &str) {
    let trial = stage.trial("dial/dial", catalog);
    trial
        .apply("--force-conflicts --timeout 25")
        .fails("cluster")
        .says("stopped in step 2 of")
        .says("example.test/stuck")
        .says("same command");
    for path in ["backup", "backup/backup.json"] {
        assert_eq!(trial.project.path(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
    trial.project.run("migrate check dial/dial --context c").exits(1).says("under way");
    trial.project.run(&trial.apply_command().replace("gitops", "flux")).fails("invalid-backup");

    let release = r#"-n dial patch clusterserviceversions dial.v1.0.0 --type=merge -p {"metadata":{"finalizers":["olmrender.dev/migrate"]}}"#;
    stage.cluster.kubectl(release, "").ok();
    trial.apply("--force-conflicts").ok();
    trial.assert_left_olm();

    stage.cluster.kubectl("-n dial set env deployment/dial OPERATOR_CONDITION_NAME=dial.v2.0.0", "").ok();
    trial
        .project
        .run("migrate rollback --context c --backup backup")
        .fails("migration-blocked")
        .says("runs dial.v2.0.0 now");
}

fn a_live_crd_with_a_field_more_blocks_the_move(stage: &Stage, catalog: &str) {
    let trial = stage.trial("easel/easel", catalog);
    let field = json!([{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/extra", "value": {"type": "string"}}]);
    stage
        .cluster
        .kubectl(&format!("patch crd frames.example.test --field-manager=catalog --type=json -p {field}"), "")
        .ok();
    trial.project.run("migrate check --context c --config olmrender.yaml").exits(1).says(" .extra");
    trial.apply("--force-conflicts").fails("migration-blocked").says(" .extra");
}
