//! What one live object says of its own health.

use std::time::{Duration, SystemTime};

use crate::diagnostic::listed;
use crate::k8s::certificate::Expiry;
use crate::k8s::{Object, admission};
use crate::yaml::Node;

/// For a certificate that something renews, and that may be made to last only a few months.
const RENEWAL_NOTICE: Duration = Duration::from_hours(30 * 24);
const INJECTORS: [&str; 2] = ["cert-manager.io/inject-ca-from", "service.beta.openshift.io/inject-cabundle"];

/// Each has words that follow the object's name.
#[derive(Debug, PartialEq)]
pub enum Sign {
    Broken(String),
    UnderWay(String),
    Notice(String),
}

pub fn signs(object: &Object, now: SystemTime) -> Vec<Sign> {
    if !object.body["metadata"]["deletionTimestamp"].is_null() {
        return vec![Sign::Broken("is being deleted".into())];
    }
    let own = match (object.group(), object.kind()) {
        ("apps", "Deployment") => vec![rollout(object)],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => vec![establishment(object), old_versions(object)],
        ("apiregistration.k8s.io", "APIService") => vec![failure(object, "Available", "is not available")],
        ("cert-manager.io", "Certificate") => vec![issuance(object), renewal(object, now)],
        ("cert-manager.io", "Issuer") => vec![failure(object, "Ready", "is not ready")],
        _ => Vec::new(),
    };
    own.into_iter().chain([trust(object, now)]).flatten().collect()
}

pub fn condition<'a>(conditions: &'a Node, kind: &str) -> Option<&'a Node> {
    conditions.items().iter().find(|condition| condition["type"].str() == kind)
}

/// A condition's message is free text, and may hold anything. Its reason is one word.
pub fn reason(condition: &Node) -> &str {
    let is_word = |text: &&str| text.chars().all(char::is_alphanumeric);
    condition["reason"].text().filter(is_word).unwrap_or("no reason given")
}

/// The reason of the condition of this kind, if it has that status.
fn reason_if<'a>(object: &'a Object, kind: &str, status: &str) -> Option<&'a str> {
    let found = condition(&object.body["status"]["conditions"], kind)?;
    (found["status"].str() == status).then(|| reason(found))
}

fn failure(object: &Object, kind: &str, words: &str) -> Option<Sign> {
    reason_if(object, kind, "False").map(|reason| Sign::Broken(format!("{words} ({reason})")))
}

fn rollout(deployment: &Object) -> Option<Sign> {
    let status = &deployment.body["status"];
    let is_stale = status["observedGeneration"].int() < deployment.body["metadata"]["generation"].int();
    // After a rollout has ended, the condition stays true, whatever becomes of the pods.
    let is_rolling = reason_if(deployment, "Progressing", "True").is_some_and(|it| it != "NewReplicaSetAvailable");
    if let Some(stuck) = failure(deployment, "Progressing", "has a stuck rollout").filter(|_| !is_stale) {
        return Some(stuck);
    }
    if let Some(reason) = reason_if(deployment, "ReplicaFailure", "True").filter(|_| !is_stale) {
        return Some(Sign::Broken(format!("cannot make its pods ({reason})")));
    }
    if let Some(down) = failure(deployment, "Available", "is not available").filter(|_| !is_rolling) {
        return Some(down);
    }
    let wanted = deployment.spec()["replicas"].int().unwrap_or(1);
    let [all, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|key| status[key].int().unwrap_or(0));
    let words = if is_stale {
        "has not begun its rollout".into()
    } else if updated < wanted {
        format!("has updated {updated} of {wanted} pods")
    } else if all > updated {
        "still has old pods".into()
    } else if available < wanted {
        format!("has {available} of {wanted} pods available")
    } else {
        return None;
    };
    Some(Sign::UnderWay(words))
}

fn establishment(crd: &Object) -> Option<Sign> {
    let is_established = reason_if(crd, "Established", "True").is_some();
    failure(crd, "NamesAccepted", "has names that are taken")
        .or_else(|| (!is_established).then(|| Sign::UnderWay("is not established".into())))
}

fn old_versions(crd: &Object) -> Option<Sign> {
    let current = crd.storage_version();
    let old: Vec<&str> = crd.body["status"]["storedVersions"].strings().filter(|it| Some(*it) != current).collect();
    let words = format!("lists {} in status.storedVersions, so no upgrade can drop that yet", listed(&old));
    (!old.is_empty()).then_some(Sign::Notice(words))
}

/// A Certificate with no status gives no sign: the pod that mounts its Secret shows whether it was issued.
fn issuance(certificate: &Object) -> Option<Sign> {
    let unready = failure(certificate, "Ready", "is not ready")?;
    let is_issuing = reason_if(certificate, "Issuing", "True").is_some();
    let is_first = certificate.body["status"]["notAfter"].is_null();
    Some(if is_issuing && is_first { Sign::UnderWay("is being issued".into()) } else { unready })
}

fn renewal(certificate: &Object, now: SystemTime) -> Option<Sign> {
    let [end, renewal] = ["notAfter", "renewalTime"].map(|key| Expiry::at(certificate.body["status"][key].str()));
    let end = end?;
    if end.has_passed(now) {
        return Some(Sign::Broken(format!("expired on {}", end.date())));
    }
    let is_overdue = end.has_passed(now + RENEWAL_NOTICE) && renewal.is_none_or(|renewal| renewal.has_passed(now));
    is_overdue.then(|| Sign::Notice(format!("expires on {}, and has not been renewed", end.date())))
}

/// The CA by which the API server knows a webhook, a conversion or an APIService.
fn trust(caller: &Object, now: SystemTime) -> Option<Sign> {
    let is_injected = INJECTORS.iter().any(|key| caller.annotations().get(key).is_some());
    let clients = admission::client_configs(caller).into_iter().filter(|client| client["service"].is_map());
    let bundles: Vec<&str> = clients.map(|client| client["caBundle"].str()).collect();
    if is_injected && bundles.contains(&"") {
        return Some(Sign::Notice("has not been given its CA, and calls to the operator fail until it is".into()));
    }
    let end = bundles.into_iter().filter_map(Expiry::of_bundle).min()?;
    if end.has_passed(now) {
        return Some(Sign::Broken(format!("trusts a CA that expired on {}", end.date())));
    }
    let is_near = if is_injected { end.has_passed(now + RENEWAL_NOTICE) } else { end.is_near(now) };
    is_near.then(|| Sign::Notice(format!("trusts a CA that expires on {}", end.date())))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::diagnostic::Place;

    /// On the first day of 1971.
    fn signs_of(api_version: &str, kind: &str, status: &Value) -> Vec<Sign> {
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": {"generation": 2}, "status": status});
        let object = Object::new(serde_json::from_value(body).unwrap(), &Place::default());
        signs(&object, SystemTime::UNIX_EPOCH + Duration::from_hours(365 * 24))
    }

    #[test]
    fn pods_that_are_down_are_broken_only_once_the_rollout_has_ended() {
        let down = |reason: &str| {
            let conditions = json!([
                {"type": "Available", "status": "False", "reason": "Few"},
                {"type": "Progressing", "status": "True", "reason": reason},
            ]);
            let status = json!({"observedGeneration": 2, "updatedReplicas": 1, "conditions": conditions});
            signs_of("apps/v1", "Deployment", &status)
        };
        assert_eq!(down("ReplicaSetUpdated"), [Sign::UnderWay("has 0 of 1 pods available".into())]);
        assert_eq!(down("NewReplicaSetAvailable"), [Sign::Broken("is not available (Few)".into())]);
    }

    #[test]
    fn a_short_certificate_is_noticed_only_when_its_renewal_is_overdue() {
        let at = |end: &str, renewal: &str| {
            let status = json!({"notAfter": format!("{end}T00:00:00Z"), "renewalTime": format!("{renewal}T00:00:00Z")});
            signs_of("cert-manager.io/v1", "Certificate", &status)
        };
        assert_eq!(at("1971-01-05", "1971-01-03"), []);
        assert!(matches!(at("1971-01-05", "1970-12-30")[..], [Sign::Notice(_)]));
        assert_eq!(at("1970-12-31", "1970-12-30"), [Sign::Broken("expired on 1970-12-31".into())]);
    }
}
