//! Published bundles and catalogs, beyond what the parity script compares.

#![allow(clippy::unwrap_used, clippy::from_iter_instead_of_collect)]

#[path = "../support/mod.rs"]
mod support;

#[path = "../on_samples/mod.rs"]
mod on_samples;

#[path = "../replay/mod.rs"]
mod replay;

mod charts;
mod live;
mod operands;
mod spoil;
mod upgrades;

use std::collections::BTreeSet;

use on_samples::{Applied, Samples};
use support::cluster::Cluster;
use support::process::eventually;
use support::*;

const WITH_RICH_RBAC: [&str; 7] =
    ["airflow", "cert-manager", "community-trivy", "dapr-kubernetes-operator_0.0.8", "ibm-iam", "kube-green", "t8c_8"];

const SAMPLES: Samples = Samples {
    operators: || corpus_operators().into_iter().step_by(*STRIDE).collect(),
    applied: || {
        let of_ibm = ["authentications.operator.ibm.com", "clients.oidc.security.ibm.com"];
        let of_dapr = ["daprinstances.operator.dapr.io", "components.dapr.io"];
        vec![
            Applied {
                bundle: corpus("bundles/ibm-iam-operator/3.6.4"),
                namespace: "ibm",
                watch: "own",
                committed: None,
                apis: of_ibm,
            },
            Applied { bundle: dapr("0.0.8"), namespace: "dapr", watch: "all", committed: None, apis: of_dapr },
        ]
    },
    is_questioned: |position, name| position % 7 == 0 || WITH_RICH_RBAC.iter().any(|start| name.starts_with(start)),
    least_questions: 5000,
    least_stored_examples: 24,
};

fn dapr(version: &str) -> String {
    corpus(&format!("bundles/dapr-kubernetes-operator/{version}"))
}

#[test]
fn ibm_gets_three_roles_each_bound_to_its_own_account() {
    let objects = Project::new().operator(&corpus("bundles/ibm-iam-operator/3.6.4"), json!({"watch": "own"})).render();
    let bindings = objects.of_kind("RoleBinding");
    let distinct =
        |pointer| bindings.iter().map(|binding| text(binding.pointer(pointer).unwrap())).collect::<BTreeSet<_>>().len();
    assert_eq!(
        [objects.of_kind("Role").len(), bindings.len(), distinct("/roleRef/name"), distinct("/subjects/0/name")],
        [3; 4]
    );
}

#[test]
fn dapr_is_warned_of_its_run_time_apis_and_can_have_their_roles() {
    let project = Project::new();
    project.operator(&dapr("0.0.8"), json!({})).run("render").warns("runtime-api").says("components.dapr.io");
    project
        .operator(&dapr("0.0.8"), json!({"access": {"apis": ["components.dapr.io"]}}))
        .run("render")
        .ok()
        .never_says("components.dapr.io");
    project.run("can-i create components.dapr.io --dir rendered --as-role edit").ok();
}

#[test]
fn the_dapr_upgrade_is_refused_until_a_namespace_admin_keeps_all_five_kinds() {
    let project = Project::new();
    let old = project.operator(&dapr("0.0.5"), json!({})).render();
    let cluster = Cluster::start();
    cluster.apply(project.path("rendered"), "").ok();
    let before = project.state();
    let refusal = project.operator(&dapr("0.0.8"), json!({})).run("render").fails("user-access-lost");
    assert_eq!(project.state(), before);

    let new = project.paste(&refusal).render();
    cluster.apply(project.path("rendered"), "").ok();
    let pruned = old.0.iter().filter(|(name, object)| object["kind"] == "ClusterRole" && !new.has(name));
    cluster.kubectl("delete -f -", &stream(&Vec::from_iter(pruned.map(|(_, role)| role.clone())))).ok();
    cluster.kubectl("create rolebinding owner -n team-a --clusterrole=admin --user=owner", "").ok();
    cluster.await_aggregation();
    for kind in ["Component", "Configuration", "HTTPEndpoint", "Resiliency", "Subscription"] {
        // Any other version of a Subscription takes a conversion, and no pod runs here.
        let version = if kind == "Subscription" { "dapr.io/v2alpha1" } else { "dapr.io/v1alpha1" };
        let resource = object(version, kind, "team-a/mine", json!({})).to_string();
        eventually(kind, || cluster.kubectl("create --as owner -f -", &resource).status == 0);
    }
}

#[test]
fn the_dapr_upgrade_is_reported_renames_no_role_and_can_be_undone() {
    let project = Project::new();
    let consent = json!({"ignore": ["user-access-lost", "crd-breaking"]});
    let at = |version| project.operator(&dapr(version), consent.clone()).render();
    at("0.0.5");
    let first = project.state();
    let report = project
        .operator(&dapr("0.0.6"), json!({}))
        .run("diff --fail-on user-access-lost --format json")
        .exits(1)
        .json();
    let lost = items(&report["findings"])
        .iter()
        .filter(|finding| finding["class"] == "user-access-lost" && finding["subject"] == "ClusterRole admin");
    let apis: BTreeSet<_> = lost
        .map(|finding| text(&finding["permission"]["target"]))
        .filter(|target| !target.contains(" named "))
        .collect();
    assert_eq!(
        Vec::from_iter(apis),
        ["components", "configurations", "httpendpoints", "resiliencies", "subscriptions"]
            .map(|api| format!("{api}.dapr.io"))
    );
    at("0.0.6");
    let is_for_an_account = |path: &&String| path.contains("role") && !path.contains(".dapr.io-");
    assert_eq!(
        Vec::from_iter(project.state().keys().filter(is_for_an_account)),
        Vec::from_iter(first.keys().filter(is_for_an_account))
    );
    project.operator(&dapr("0.0.8"), json!({})).run("diff --fail-on user-access-lost").ok();
    at("0.0.5");
    assert_eq!(project.state(), first);
}

#[test]
fn every_bundle_renders_alike_twice_and_has_no_finding_against_itself() {
    let project = Project::new();
    for (name, operator) in corpus_operators() {
        project.config(json!({"output": name, "operators": [operator]}), &[]);
        project.shell(&format!("olmrender render; OLMRENDER_THREADS=1 olmrender render --check; olmrender check; olmrender diff --old {name} --new {name} --fail-on any; olmrender diff --fail-on any")).ok();
    }
}

#[test]
fn a_subscription_gives_the_same_objects_as_an_entry_in_every_install_mode() {
    for name in ["infinispan/2.5.14", "rabbitmq-messaging-topology-operator/1.19.3"] {
        let folder = corpus(&format!("bundles/{name}"));
        let (csvs, objects): (Vec<_>, Vec<_>) = files(format!("{folder}/manifests"))
            .values()
            .flat_map(|text| documents(text))
            .partition(|object| object["kind"] == "ClusterServiceVersion");
        let catalog = Catalog::of([Bundle { csv: csvs[0].clone(), objects, ..Bundle::new("op", "1.0.0") }]);
        for targets in [json!([]), json!(["ops"]), json!(["a"]), json!(["a", "b"])] {
            let entry = Project::new();
            let subscribed = Project::new();
            let config = json!({"env": [{"name": "A", "value": "b"}]});
            entry.operator(&folder, json!({"watch": if targets == json!([]) { json!("all") } else { targets.clone() }, "config": config})).render();
            let input = [
                olm("OperatorGroup", "ops/og", json!({"targetNamespaces": targets})),
                olm("Subscription", "ops/op", json!({"name": "op", "source": "c", "config": config})),
            ];
            subscribed
                .write_all("c", catalog.files(None))
                .config(json!({"catalogs": [{"name": "c", "path": "c"}]}), &input)
                .render();
            let mut from_subscription = files(subscribed.path("rendered/op"));
            from_subscription.values_mut().for_each(|text| *text = text.replace("        olm.operatorGroup: og\n", ""));
            let mut from_entry = files(entry.path("rendered/op"));
            // This file records the package, which the catalog here names otherwise.
            for files in [&mut from_subscription, &mut from_entry] {
                files.remove("Kustomization");
            }
            assert!(from_subscription == from_entry, "{name} watching {targets}");
        }
    }
}

#[test]
fn every_catalog_loads_with_a_head_in_each_channel() {
    for (folder, count) in [("v4.16", 2), ("v4.21", 7)] {
        let listing = Project::new()
            .run(&format!("catalog list {} --format json", corpus(&format!("catalogs/{folder}"))))
            .ok()
            .json();
        assert_eq!(items(&listing["packages"]).len(), count);
        assert!(
            items(&listing["packages"])
                .iter()
                .flat_map(|package| items(&package["channels"]))
                .all(|channel| channel["head"].is_string())
        );
    }
}

fn from_catalog(folder: &str, package: &str) -> Project {
    let project = Project::new();
    let catalogs = json!([{"name": "c", "path": corpus(&format!("catalogs/{folder}"))}]);
    project.config(
        json!({"catalogs": catalogs, "operators": [{"name": "op", "package": package, "namespace": "ops"}]}),
        &[],
    );
    project
}

#[test]
fn the_resolver_chooses_without_pulling() {
    from_catalog("v4.21", "slurm-operator").run("update --dry-run --offline").ok().says(" 1.0.1-1 ");
    let run = from_catalog("v4.21", "rabbitmq-messaging-topology-operator").run("update --dry-run --offline").ok();
    assert!(run.stdout.lines().any(|line| line.starts_with("rabbitmq-cluster-operator ")
        && line.contains("added for ops/rabbitmq-messaging-topology-operator")));
}

#[test]
fn kube_green_renders_whole_from_its_catalog() {
    let embedded = from_catalog("v4.16", "kube-green");
    embedded.run("render --offline").ok();
    let from_catalog = embedded.render();
    let from_folder = Project::new().operator(&corpus("bundles/kube-green/0.7.1"), json!({})).render();
    assert_eq!(Vec::from_iter(from_catalog.0.keys()), Vec::from_iter(from_folder.0.keys()));
    assert_eq!(from_catalog.of_kind("CustomResourceDefinition"), from_folder.of_kind("CustomResourceDefinition"));
}
