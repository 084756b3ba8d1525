//! What Argo CD, Flux and kustomize need from an object to sync it without drift or loss.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Draft, prune_guards};
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::Object;
use crate::yaml::Node;

const FLUX_SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Annotations, by prefix, that would make a tool skip, reorder or delete the object.
const CONTROL: [&str; 10] = [
    "argocd.argoproj.io/hook",
    "argocd.argoproj.io/skip-reconcile",
    "argocd.argoproj.io/sync-wave",
    "config.k8s.io/",
    "config.kubernetes.io/",
    "helm.sh/hook",
    "internal.config.kubernetes.io/",
    "kustomize.config.k8s.io/",
    "kustomize.toolkit.fluxcd.io/reconcile",
    "kustomize.toolkit.fluxcd.io/ssa",
];

const SERVER_OWNED: [&str; 9] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub fn starts_with_any(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether an annotation is a tool's note about the object that carries it, and so must not be copied to another.
pub fn is_bookkeeping(key: &str) -> bool {
    let tools = ["argocd.argoproj.io/", "helm.sh/", "kustomize.toolkit.fluxcd.io/", "meta.helm.sh/", LAST_APPLIED];
    starts_with_any(key, &CONTROL) || starts_with_any(key, &tools)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Bundle,
    User,
}

/// Removes what the cluster owns, each of which shows as endless drift or fails a second apply.
pub fn clean(object: &mut Object, author: Author) {
    object.body.remove("status");
    object.body.make("metadata").retain(|key, value| !SERVER_OWNED.contains(&key) && !value.is_null());
    object.retain_annotations(|key| key != LAST_APPLIED);
    if object.kind() == "ClusterRole" && !object.body["aggregationRule"].is_empty() {
        object.body.remove("rules");
    }
    if object.is_crd() && !object.spec()["preserveUnknownFields"].is_true() {
        object.body.make("spec").remove("preserveUnknownFields");
    }
    let injected = object.has_injected_ca();
    for client in ca_holders(object) {
        let pem = BASE64_STANDARD.decode(client["caBundle"].str().split_whitespace().collect::<String>());
        let is_placeholder = match author {
            Author::Bundle => !pem.is_ok_and(|pem| String::from_utf8_lossy(&pem).contains("-----BEGIN")),
            // It may be a variable that Flux fills in, or encrypted.
            Author::User => pem.is_ok_and(|pem| pem.trim_ascii().is_empty()),
        };
        if injected || is_placeholder {
            client.remove("caBundle");
        }
    }
}

/// The maps of this object in which a `caBundle` belongs.
pub fn ca_holders(object: &mut Object) -> Vec<&mut Node> {
    match object.kind() {
        "CustomResourceDefinition" => {
            object.body.path_mut(&["spec", "conversion", "webhook", "clientConfig"]).into_iter().collect()
        }
        "APIService" => object.body.get_mut("spec").into_iter().collect(),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            object.body.each_mut("webhooks").filter_map(|webhook| webhook.get_mut("clientConfig")).collect()
        }
        _ => Vec::new(),
    }
}

pub fn drop_control_annotations(object: &mut Object, found: &mut Diagnostics) {
    for (key, value) in object.annotations().entries().filter(|(key, _)| starts_with_any(key, &CONTROL)) {
        let message = format!(
            "the annotation {key} is removed: it would make a GitOps tool skip or delete {}",
            object.identity()
        );
        found.add(Id::ControlAnnotation, object.at(value), message, "add it back with `patches` if you want that");
    }
    object.retain_annotations(|key| !starts_with_any(key, &CONTROL));
}

/// Runs before the user's settings are applied, so that a `${VAR}` of their own is still substituted.
pub fn guards(_: &Install, draft: &mut Draft) {
    for object in draft.objects.values_mut() {
        prune_guards::guard(object);
        if is_substitutable(&object.body) {
            object.annotate(FLUX_SUBSTITUTE, "disabled");
        }
    }
}

fn is_substitutable(node: &Node) -> bool {
    let has_dollars = |text: &str| {
        let bytes = text.as_bytes();
        memchr::memchr_iter(b'$', bytes).any(|at| matches!(bytes.get(at + 1), Some(b'{' | b'$')))
    };
    if let Some(text) = node.text().or(node.bulk()) {
        return has_dollars(text);
    }
    node.items().iter().any(is_substitutable)
        || node.entries().any(|(key, value)| has_dollars(key) || is_substitutable(value))
}

/// Whether Flux would fill in a `${VAR}` in this object.
pub fn is_substituted(object: &Object) -> bool {
    object.annotations()[FLUX_SUBSTITUTE].str() != "disabled"
}
