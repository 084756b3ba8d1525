//! Whether a render is the operator that runs now. Anything else is a change, and must wait until after the move.

use std::collections::BTreeSet;

use super::handover::Handover;
use super::live::{Live, SubscriptionName, Target};
use super::running::Running;
use super::{Counterparts, Leaving, certificate, changes};
use crate::baseline::Installed;
use crate::bundle::Csv;
use crate::diagnostic::{Diagnostics, Id, Place, listed};
use crate::k8s::certificate::decode;
use crate::k8s::rbac::{Permission, Permissions, expand};
use crate::k8s::{Object, pod};
use crate::resolve::Resolved;
use crate::review;
use crate::yaml::Node;

/// Why the render cannot take this install's place.
pub fn objections(running: &Running, leaving: &Leaving, counterparts: &Counterparts) -> Vec<String> {
    let Some(resolved) = counterparts.of(running) else {
        return vec![format!(
            "the config does not render the package {} in {}",
            running.package(),
            running.namespace()
        )];
    };
    let csv = &resolved.bundle.csv;
    if csv.name != running.csv.name() || csv.version != running.spec.version {
        return vec![format!(
            "OLM runs {} at {}, but the config renders {} at {}; the catalog must have the installed version, and the config and its lock must start there",
            running.csv.name(),
            running.spec.version,
            csv.name,
            csv.version
        )];
    }
    let objects = counterparts.objects([running]);
    let mut reasons = deployments(running, &objects);
    let recorded = counterparts.rendered.inventory.operator(&resolved.operator.name);
    if let Some(Installed { watch, .. }) = recorded.filter(|recorded| recorded.watch != running.watch()) {
        reasons.push(format!("it watches {}, but the config has `watch: {watch}`", running.watch()));
    }
    reasons.extend(running.services().iter().find_map(|service| distrust(running, service, &objects)));
    if leaving.shares(running.namespace()) && objects.iter().any(|object| object.name().starts_with("olm.og.")) {
        reasons.push(format!(
            "the config renders the roles of the OperatorGroup in {}, which OLM still uses; add its other Subscriptions with `manage: olm`",
            running.namespace()
        ));
    }
    reasons
}

fn deployments(running: &Running, objects: &[&Object]) -> Vec<String> {
    let objection = |(name, live): (&str, Option<&Object>)| {
        let live = live?;
        let Some(rendered) = objects.iter().find(|object| object.identity() == live.identity()) else {
            return Some(format!("the config does not render its Deployment {name}"));
        };
        let [theirs, ours] = [live, rendered].map(|deployment| &deployment.spec()["selector"]);
        (theirs != ours).then(|| format!("the selector of the Deployment {name} is {theirs}, and cannot become {ours}"))
    };
    running.deployments().into_iter().filter_map(objection).collect()
}

/// The objects that [`against_cluster`] goes by. A survey does not have them.
pub fn questions(running: &Running, objects: &[&Object]) -> Vec<Target> {
    let crds = objects.iter().filter(|object| object.is_crd()).map(|crd| Target::named_as(crd));
    crds.chain(new_secrets(running, objects)).collect()
}

/// Why the cluster, as it is `now`, cannot take these rendered objects.
pub fn against_cluster(running: &Running, objects: &[&Object], now: &Live) -> Vec<String> {
    let missing = new_secrets(running, objects).into_iter().filter(|secret| now.look(&secret.identity).is_absent());
    let missing = missing.map(|secret| format!("its new pods read variables from the {secret}, which does not exist"));
    objects.iter().filter(|object| object.is_crd()).filter_map(|crd| older_crd(now, crd)).chain(missing).collect()
}

/// The Secrets that only the rendered pods take variables from, and that are not rendered themselves.
fn new_secrets(running: &Running, objects: &[&Object]) -> Vec<Target> {
    fn read_by<'a>(workloads: impl Iterator<Item = &'a Object>) -> BTreeSet<&'a str> {
        let containers = workloads.filter_map(pod::template).flat_map(pod::containers);
        let sources =
            containers.flat_map(|container| container["env"].items()).map(|own| &own["valueFrom"]["secretKeyRef"]);
        sources.filter(|source| !source["optional"].is_true()).filter_map(|source| source["name"].text()).collect()
    }
    let mut known = read_by(running.deployments().into_values().flatten());
    known.extend(objects.iter().filter(|object| object.is("", "Secret")).map(|secret| secret.name()));
    let wanted = read_by(objects.iter().copied());
    wanted.difference(&known).map(|name| Target::new("v1", "Secret", running.namespace(), name)).collect()
}

/// Another operator or a person may have put a newer CRD in place. Going back from it loses stored data.
fn older_crd(now: &Live, rendered: &Object) -> Option<String> {
    let lost = review::lost_from_crd(now.look(&rendered.identity()).present()?, rendered);
    (!lost.is_empty()).then(|| {
        format!(
            "the live CRD {} has what the rendered one lacks, and objects would lose it: {}; `exclude` the CRD or add that with `patches`",
            rendered.name(),
            listed(lost)
        )
    })
}

/// The pod goes on serving OLM's certificate, so every caller must trust OLM's CA from the start.
fn distrust(running: &Running, service: &str, objects: &[&Object]) -> Option<String> {
    let needed = certificate::authorities(running, service);
    let trusts = |client: &Object| {
        let bundles = certificate::bundles_for(client, running.namespace(), service);
        bundles
            .into_iter()
            .map(|bundle| decode(bundle.str()))
            .all(|trusted| needed.iter().all(|ca| trusted.contains(ca)))
    };
    let client = objects.iter().find(|client| !trusts(client))?;
    Some(format!(
        "{} would not trust OLM's certificate; give the operator the `certificates` that `migrate init` writes now",
        client.identity()
    ))
}

/// Differences that may be meant, such as a mirror or an edit of the live CSV.
pub fn warn(running: &Running, resolved: &Resolved, objects: &[&Object], found: &mut Diagnostics) {
    let mut note =
        |message: String, help: &str| found.add(Id::MigrationNote, resolved.operator.place.clone(), message, help);
    for message in changed_pods(running, objects).into_iter().chain(changed_webhooks(running, objects)) {
        note(message, "if that is not meant, put it right with `config` or `patches`");
    }
    for (account, lost) in excess(&running.spec, &resolved.bundle.csv) {
        let message = format!("the live CSV gives {account} more than the bundle does, and this is lost: {lost}");
        note(message, "add a role and a binding for it to the config");
    }
    let granted = granted_by(objects.iter().copied());
    for (account, held) in permissions(&resolved.bundle.csv) {
        let now = held_under(&running.spec, account);
        let is_back = |permission: &Permission| {
            !now.allows(*permission) && granted.allows(Permission { namespace: None, ..*permission })
        };
        if let Some(gained) = in_words(held.into_iter().filter(is_back)) {
            let message = format!("the bundle gives {account} what was taken out of the live CSV: {gained}");
            note(message, "keep it out with `rbac.drop`");
        }
    }
}

fn changed_pods(running: &Running, objects: &[&Object]) -> Vec<String> {
    let change = |object: &&Object| {
        let changes = changes::of_deployment(running.live.get(&object.identity())?, object, running.csv);
        (!changes.is_empty())
            .then(|| format!("the render of {} differs from what runs in: {}", object.identity(), listed(changes)))
    };
    objects.iter().filter(|object| pod::template(object).is_some()).filter_map(change).collect()
}

fn changed_webhooks(running: &Running, objects: &[&Object]) -> Vec<String> {
    let mut messages = Vec::new();
    let configurations = running.live.under(|index| &index.configurations, running.namespace(), running.csv.name());
    for configuration in configurations.filter(|object| running.is_generated(object)) {
        let counterparts = objects.iter().filter(|object| object.kind() == configuration.kind());
        let rendered: Vec<&Node> = counterparts.flat_map(|object| object.body["webhooks"].items()).collect();
        for live in configuration.body["webhooks"].items() {
            let name = live["name"].str();
            match rendered.iter().find(|hook| hook["name"].str() == name).map(|hook| changes::of_webhook(live, hook)) {
                None => messages.push(format!("the webhook {name} is not rendered, so it is removed")),
                Some(fields) if fields.is_empty() => {}
                Some(fields) => {
                    messages.push(format!(
                        "the render of the webhook {name} differs from the live one in: {}",
                        listed(fields)
                    ));
                }
            }
        }
    }
    messages
}

/// For each account, what `more` grants and `less` does not.
fn excess<'a>(more: &'a Csv, less: &Csv) -> Vec<(&'a String, String)> {
    let of_account = |(account, held): (&'a String, Vec<Permission>)| {
        let kept = held_under(less, account);
        Some((account, in_words(held.into_iter().filter(|permission| !kept.allows(*permission)))?))
    };
    permissions(more).filter_map(of_account).collect()
}

fn held_under<'a>(csv: &'a Csv, account: &str) -> Permissions<'a> {
    permissions(csv).filter(|(other, _)| *other == account).flat_map(|(_, own)| own).collect()
}

/// All that these roles hold, wherever they are bound.
fn granted_by<'a>(roles: impl Iterator<Item = &'a Object>) -> Permissions<'a> {
    roles.flat_map(|role| role.body["rules"].items()).flat_map(|rule| expand(rule, None)).collect()
}

fn in_words<'a>(permissions: impl Iterator<Item = Permission<'a>>) -> Option<String> {
    let words: Vec<String> =
        permissions.map(|permission| format!("{} {}", permission.verb, permission.target)).collect();
    (!words.is_empty()).then(|| listed(words))
}

/// Someone may have added a rule to one of OLM's roles, which the handover deletes.
pub fn warn_of_edited_roles(handover: &Handover, found: &mut Diagnostics) {
    let mut expected = granted_by(handover.rendered.iter());
    let of_csvs = handover.installs.iter().flat_map(|running| permissions(&running.spec));
    expected.extend(of_csvs.flat_map(|(_, held)| held).map(|permission| Permission { namespace: None, ..permission }));
    let for_serving: Vec<Target> = handover.installs.iter().flat_map(Running::serving_access).collect();
    for role in
        handover.replaced.iter().filter(|role| for_serving.iter().all(|other| other.identity != role.identity()))
    {
        let held = granted_by([*role].into_iter());
        if let Some(lost) = in_words(held.iter().filter(|permission| !expected.allows(*permission))) {
            let message = format!("{} holds more than its CSV asks for, and this is lost: {lost}", role.identity());
            found.add(Id::MigrationNote, Place::default(), message, "add a role and a binding for it to the config");
        }
    }
}

fn permissions(csv: &Csv) -> impl Iterator<Item = (&String, Vec<Permission<'_>>)> {
    let sections = [(&csv.permissions, Some("")), (&csv.cluster_permissions, None)];
    sections.into_iter().flat_map(|(section, scope)| {
        section
            .iter()
            .map(move |(account, rules)| (account, rules.iter().flat_map(|rule| expand(rule, scope)).collect()))
    })
}

/// The rest of the directory is synced too, and must not reach an operator that OLM still runs.
pub fn warn_of_others(now: &Live, leaving: &[SubscriptionName], counterparts: &Counterparts, found: &mut Diagnostics) {
    for name in now.subscriptions().iter().filter(|name| !leaving.contains(name)) {
        if let Some(resolved) = Running::find(now, name).ok().and_then(|running| counterparts.of(&running)) {
            let message =
                format!("the config also renders {}, which OLM goes on running as {name}", resolved.operator.name);
            let help = "migrate it too before you sync, or give it `manage: olm`";
            found.add(Id::LiveOlmInstall, resolved.operator.place.clone(), message, help);
        }
    }
}
