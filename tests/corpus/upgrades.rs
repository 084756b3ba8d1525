//! Published upgrades under both replays. Each works, or is refused with a remedy that works.

use std::time::Duration;

use crate::replay::{Argo, Flux, Replay, Tool, cert_manager_crds};
use crate::support::*;

/// These guard data and access, and say nothing of whether a sync ends.
const OTHER_REFUSALS: [&str; 4] = ["crd-breaking", "object-removed", "user-access-lost", "user-escalation"];

/// A package and its versions, in order.
const CHAINS: [&str; 4] = [
    "group-sync-operator 0.0.11 0.0.36",
    "prometheus-exporter-operator 0.2.4 0.7.0",
    "rabbitmq-messaging-topology-operator 1.10.2 1.19.3",
    "resource-locker-operator 0.1.6 1.1.3",
];

/// Renders and syncs, and says what that took.
fn install<T: Tool>(
    replay: &mut Replay<T>,
    project: &Project,
    bundle: &str,
    namespace: &str,
) -> Result<&'static str, String> {
    let render = |settings: Value| {
        let operator = merged(json!({"name": "op", "bundle": bundle, "namespace": namespace}), settings);
        project
            .config(json!({"operators": [operator], "sync": T::setting(), "ignore": OTHER_REFUSALS}), &[])
            .run("render")
    };
    let mut run = render(json!({}));
    if let Some(refusal) = run.stderr.lines().find(|line| line.starts_with("error[watch-changed]")) {
        run = render(json!({"watch": refusal.rsplit(' ').next()}));
    }
    let is_refused = run.stderr.contains("error[immutable-field]");
    if is_refused {
        run = project.paste(&run).run("render");
    }
    if run.status != 0 {
        return Err(format!("not rendered: {}", run.stderr));
    }
    replay.push(project);
    let objects = replay.commit.build("rendered")?;
    let is_shipped = |object: &Value| objects.iter().any(|crd| crd["spec"]["names"]["kind"] == object["kind"]);
    let unknown =
        Vec::from_iter(objects.iter().filter(|object| !is_shipped(object) && !replay.plane.knows_kind(object)));
    replay.plane.cluster.stand_in_for(unknown);
    let commands = replay.follow(&run);
    replay.try_until(|_, problems| problems.is_empty())?;
    Ok(match (is_refused, commands) {
        (false, 0) => "works",
        (true, 0) => "works with the printed patch",
        _ => "works with the printed command",
    })
}

/// `UPGRADES` names a folder of packages that has other chains in its file `chains`, one to a line.
fn upgrades_converge<T: Tool>() {
    let mut replay = Replay::<T>::start();
    let (mut folder, mut chains) = (corpus("bundles"), CHAINS.join("\n"));
    if let Ok(other) = std::env::var("UPGRADES") {
        (chains, folder) = (std::fs::read_to_string(format!("{other}/chains")).unwrap(), other);
        replay.patience = Duration::from_secs(10);
    }
    // The model of cert-manager works while this Deployment has a pod.
    let cert_manager = Project::with(&Bundle::new("cert-manager", "1.0.0"), json!({})).render();
    replay.plane.cluster.put(&Vec::from_iter(cert_manager.0.into_values().chain(cert_manager_crds())));
    replay.plane.await_kinds(&cert_manager_crds());
    let mut failures = Vec::new();
    for (number, chain) in chains.lines().enumerate() {
        let (package, versions) = chain.split_once(' ').unwrap();
        let project = Project::new();
        for (position, version) in versions.split(' ').enumerate() {
            let outcome =
                install(&mut replay, &project, &format!("{folder}/{package}/{version}"), &format!("ops-{number}"));
            let step = format!("{package} {} {version}", if position == 0 { "from" } else { "to" });
            println!("{}: {step}: {}", T::NAME, outcome.as_deref().unwrap_or_else(|problem| problem));
            if outcome.is_err() {
                failures.push(step);
                break;
            }
        }
        replay.clear();
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn under_flux() {
    upgrades_converge::<Flux>();
}

#[test]
fn under_argo_cd() {
    upgrades_converge::<Argo>();
}

/// cert-manager issues the certificate of its own webhook, and then those of an operator whose webhook admits pods and
/// of one that must admit a user's resource.
fn published_operators_start_together<T: Tool>() {
    let entry = |name: &str, bundle: &str| json!({"name": name, "bundle": corpus(&format!("bundles/{bundle}")), "namespace": name});
    let operators = [
        entry("cert-manager", "cert-manager/1.16.5"),
        entry("monitor", "eginnovations-operator/0.0.11"),
        entry("rabbitmq", "rabbitmq-cluster-operator/2.22.3"),
    ];
    let queue = object("rabbitmq.com/v1beta1", "RabbitmqCluster", "team-a/queue", json!({"spec": {"replicas": 1}}));
    let project = Project::new();
    project
        .config(json!({"operators": operators, "sync": T::setting(), "ignore": OTHER_REFUSALS}), &[queue])
        .run("render")
        .ok();
    let mut replay = Replay::<T>::start();
    replay.push(&project).converge();
    replay.pods.evict_all(&replay.plane);
    replay.converge();
}

#[test]
fn published_operators_start_together_under_flux() {
    published_operators_start_together::<Flux>();
}

#[test]
fn published_operators_start_together_under_argo_cd() {
    published_operators_start_together::<Argo>();
}
