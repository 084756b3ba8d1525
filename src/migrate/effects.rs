//! What an operator loses, or has restarted, by leaving OLM.

use super::leaving::Leaving;
use super::live::{CSV, Live, finalizers};
use super::running::Running;
use super::{certificate, readiness, starter};
use crate::bundle::WebhookKind;
use crate::diagnostic::listed;
use crate::k8s::Object;
use crate::yaml::Node;

/// Field managers of GitOps tools.
const SYNCERS: [&str; 3] = ["argocd", "kustomize-controller", "helm-controller"];

/// `leaving` includes `running`. With no config, nothing is `rendered`, and the one that `init` would write is assumed.
pub fn of(running: &Running, leaving: &Leaving, rendered: Option<&[&Object]>) -> Vec<String> {
    let deployments = listed(running.deployments().into_keys());
    let mut effects = vec![format!("the pods of {deployments} restart once, since OLM's annotations leave them")];
    effects.extend(outages(running, rendered.unwrap_or_default()));
    effects.push(match readiness::parked_upgrade(running) {
        Some((next, _)) => {
            format!("the upgrade to {next} that awaits approval is dropped; `olmrender update` offers it again")
        }
        None => "OLM stops upgrading it, and its CSV leaves the console; upgrades come from `olmrender update`".into(),
    });
    effects.extend(certificate_note(running));
    let keeps_condition = match rendered {
        Some(objects) => objects.iter().any(|object| object.kind() == "OperatorCondition"),
        None => running.live.is_openshift() || starter::uses_condition(running),
    };
    if running.condition().is_some() && !keeps_condition {
        let message = "its OperatorCondition and access to it go; if it uses them, set `operatorCondition: true`";
        effects.push(message.into());
    }
    effects.extend(running.group().into_iter().flat_map(|group| of_group(running, group, leaving)));
    let own = running.csv.identity();
    for (dependent, need) in readiness::dependents(running, |csv| *csv != own && leaving.includes(csv)) {
        effects.push(format!("it can only leave together with {}, which needs its {need}", dependent.name()));
    }
    let managers = running.subscription.body["metadata"]["managedFields"].items().iter();
    let mut managers = managers.map(|entry| entry["manager"].str());
    if let Some(manager) = managers.find(|manager| SYNCERS.iter().any(|syncer| manager.starts_with(syncer))) {
        effects.push(format!("{manager} syncs its Subscription, and would make it again: pause that first"));
    }
    if !finalizers(running.csv).any(|finalizer| finalizer == "operators.coreos.com/csv-cleanup") {
        effects.push(
            "its CSV lacks OLM's clean-up finalizer, so this OLM is older than any that the steps were tried on".into(),
        );
    }
    effects
}

/// The restart goes by the strategy that is applied with it.
fn outages(running: &Running, rendered: &[&Object]) -> Vec<String> {
    let outage = |live: &Object| {
        let applied = rendered.iter().copied().find(|object| object.identity() == live.identity()).unwrap_or(live);
        stops_first(applied.spec()).then(|| {
            let name = live.name();
            let down =
                format!("{name} stops its old pods first, so it is down until a new one is ready, in a rollback too");
            let calls = calls_that_fail(running, name);
            if calls.is_empty() { down } else { format!("{down}; these fail meanwhile: {}", listed(calls)) }
        })
    };
    running.deployments().into_values().flatten().filter_map(outage).collect()
}

/// Whether a Deployment lets all its pods go before a new one is ready.
fn stops_first(spec: &Node) -> bool {
    let replicas = spec["replicas"].int().unwrap_or(1);
    let limits = &spec["strategy"]["rollingUpdate"];
    let percent = |limit: &Node| limit.str().strip_suffix('%')?.parse::<i64>().ok();
    let share = || replicas.saturating_mul(percent(&limits["maxUnavailable"]).unwrap_or(25)) / 100;
    let has_no_surge = limits["maxSurge"].int().or(percent(&limits["maxSurge"])) == Some(0);
    // With neither limit above zero, Kubernetes takes one pod down.
    let unavailable = limits["maxUnavailable"].int().unwrap_or_else(share).max(has_no_surge.into());
    replicas > 0 && (spec["strategy"]["type"].str() == "Recreate" || unavailable >= replicas)
}

fn calls_that_fail(running: &Running, deployment: &str) -> Vec<String> {
    let mut calls = Vec::new();
    for webhook in running.spec.webhooks.iter().filter(|webhook| webhook.endpoint.deployment == deployment) {
        if webhook.kind == WebhookKind::Conversion {
            calls.extend(webhook.body["conversionCRDs"].strings().map(|crd| format!("the conversion of {crd}")));
        } else if webhook.body["failurePolicy"].str() != "Ignore" {
            calls.push(format!("the webhook {}", webhook.body["generateName"].str()));
        }
    }
    let services = running.spec.owned_services.iter().filter(|api| api.endpoint.deployment == deployment);
    calls.extend(services.map(|api| format!("the APIService {}.{}", api.version, api.group)));
    calls.dedup();
    calls
}

pub fn certificate_note(running: &Running) -> Option<String> {
    let expiry = certificate::expiry(running).unwrap_or_else(|| "a date that cannot be read".into());
    let note = format!(
        "OLM's certificate for {} expires on {expiry}, and nothing renews it; before then, set the operator's \
         `certificates` to cert-manager or service-ca, as \"Moving the certificate\" in docs/cutover.md shows",
        running.name
    );
    (!running.services().is_empty()).then_some(note)
}

fn of_group(running: &Running, group: &Object, leaving: &Leaving) -> Vec<String> {
    let name = group.name();
    let mut effects = Vec::new();
    if (leaving.shares(running.namespace()) || is_the_clusters(group)) && running.spec.owned_apis().next().is_some() {
        effects.push(format!(
            "the shared OperatorGroup {name} stays with OLM, so its `olm.og.{name}.*` roles lose this operator's APIs; admin, edit and view keep them"
        ));
    }
    if selects_namespaces(group) {
        effects
            .push("it keeps the namespaces that it watches now; one that is labelled later needs a new render".into());
    }
    if let Some(account) = group.spec()["serviceAccountName"].text() {
        effects.push(format!("the ServiceAccount {account} no longer caps the rights that an upgrade may grant"));
    }
    effects
}

/// OLM comes with this group, for every operator that anyone installs there later.
pub fn is_the_clusters(group: &Object) -> bool {
    group.name() == "global-operators" && matches!(group.namespace(), "operators" | "openshift-operators")
}

pub fn selects_namespaces(group: &Object) -> bool {
    group.spec()["targetNamespaces"].is_empty() && !crate::k8s::selector::is_empty(&group.spec()["selector"])
}

/// The installs that have no Subscription, and so are not judged.
pub fn not_covered(live: &Live) -> Vec<String> {
    let csvs = live.of_olm(CSV).filter(|csv| csv.name() != "packageserver" && !live.is_subscribed(csv));
    let extensions = live.objects().filter(|object| object.is("olm.operatorframework.io", "ClusterExtension"));
    csvs.chain(extensions).map(|object| object.identity().to_string()).collect()
}
