//! Keeps an operator's webhooks out of the way of its own start and repair.
//!
//! Differs from OLM: it leaves a webhook that fails closed in front of the pod that serves it. That pod cannot come
//! back once it is gone, and no order of applying would change that.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Severity, listed};
use crate::install::Install;
use crate::k8s::admission::{self, APPLY, NAMESPACE_NAME, Request};
use crate::k8s::{Identity, Object, pod, references, schema};
use crate::yaml::{Node, map};

pub const OWN_OBJECTS_CONDITION: &str = "not-own-objects";

pub fn own_webhooks(install: &Install, draft: &mut Draft) {
    let configurations = draft.objects.values().filter(|object| !admission::webhooks(object).is_empty());
    let configurations: Vec<Object> = configurations.cloned().collect();
    if configurations.is_empty() {
        return;
    }
    let objects = draft.objects.clone();
    let own = Own::new(install, &objects);
    for mut configuration in configurations {
        let place = configuration.place.clone();
        for webhook in configuration.body.each_mut("webhooks") {
            let is_served_here = webhook["clientConfig"]["service"]["namespace"].str() == install.namespace();
            if is_served_here && admission::fails_closed(webhook) {
                own.exempt(webhook, &place, draft.found);
            }
        }
        draft.objects.insert(configuration.identity(), configuration);
    }
}

/// The writes that must succeed while no pod of the operator runs.
struct Own<'a> {
    install: &'a Install,
    /// What controllers write, and what they write it from, before a pod serves. All of it is in its namespace.
    to_start: Vec<Request<'a>>,
    /// Flux tries all of these on the server before it applies any, so one refusal holds back a revert.
    to_sync: Vec<(Request<'a>, &'a Object)>,
}

impl<'a> Own<'a> {
    fn new(install: &'a Install, objects: &'a BTreeMap<Identity, Object>) -> Self {
        let namespace = |name: &str| {
            let of_input = || install.input_namespaces.iter().find(|namespace| namespace.name() == name);
            objects.get(&Identity::new("", "Namespace", "", name)).or_else(of_input)
        };
        let labels = admission::namespace_labels(install.namespace(), namespace(install.namespace()));
        let to_start = objects.values().flat_map(writes_for);
        let to_start = to_start.map(|request| Request { namespace: Some(labels.clone()), ..request }).collect();
        // An object of a custom kind syncs after the operator, and holds nothing back.
        let apply = |object: &'a Object| {
            let resource = schema::builtin(object.group(), object.kind())?.resource;
            Some((Request::apply(object, resource, namespace(object.namespace())), object))
        };
        Self { install, to_start, to_sync: objects.values().filter_map(apply).collect() }
    }

    fn exempt(&self, webhook: &mut Node, place: &Place, found: &mut Diagnostics) {
        if let Some(report) = self.let_start(webhook, place) {
            let is_refused = report.severity == Severity::Error;
            found.push(report);
            if is_refused {
                return;
            }
        }
        if let Some(report) = self.let_sync(webhook, place) {
            found.push(report);
        }
    }

    fn let_start(&self, webhook: &mut Node, place: &Place) -> Option<Diagnostic> {
        let seen = self.to_start.iter().filter(|request| admission::sees(webhook, request));
        let blocked: BTreeSet<&str> = seen.map(|request| request.resource).collect();
        if blocked.is_empty() {
            return None;
        }
        let (operator, namespace) = (self.install.name(), self.install.namespace());
        let cycle =
            format!("the webhook {} must admit {} before {operator} can start", webhook["name"].str(), listed(blocked));
        if self.install.watched() == [namespace] {
            // Conditions are how one passes over a single pod, and we cannot tell that they fail to.
            if !webhook["matchConditions"].is_empty() {
                return None;
            }
            let message = format!("{cycle}, and it would see nothing if it passed over {namespace}");
            let help = "have the operator watch another namespace, or patch the webhook to `failurePolicy: Ignore` or to an `objectSelector` that misses these";
            return Some(Diagnostic {
                severity: Severity::Error,
                ..Id::CertificateCycle.at(place.clone(), message, help)
            });
        }
        let term = map! { "key" => NAMESPACE_NAME, "operator" => "NotIn", "values" => Node::list([namespace]) };
        webhook.make_path(&["namespaceSelector", "matchExpressions"]).list_mut().push(term);
        let help = format!("keep what the webhook should see out of {namespace}, and `ignore` this");
        Some(Id::CertificateCycle.at(
            place.clone(),
            format!("{cycle}, so it passes over the namespace {namespace}"),
            help,
        ))
    }

    /// These objects have known names, so the webhook need not lose a whole namespace. Some of them have none.
    fn let_sync(&self, webhook: &mut Node, place: &Place) -> Option<Diagnostic> {
        let blocked: Vec<_> = self.to_sync.iter().filter(|(request, _)| admission::sees(webhook, request)).collect();
        if blocked.is_empty() {
            return None;
        }
        let paths = blocked.iter().map(|(request, object)| {
            // A request for a Namespace is in that namespace.
            let namespace = if object.is_namespace() { object.name() } else { object.namespace() };
            format!("{}/{}/{namespace}/{}", request.group(), request.resource, object.name())
        });
        let path = "[request.resource.group, request.resource.resource, request.?namespace.orValue(''), request.?name.orValue('')]";
        let expression = format!("!({path}.join('/') in {})", Node::list(paths.collect::<BTreeSet<_>>()));
        pod::upsert(
            webhook.make("matchConditions"),
            "name",
            &map! { "name" => OWN_OBJECTS_CONDITION, "expression" => expression },
        );
        let message = format!(
            "the webhook {} would refuse a sync of {} while its pod is down, so it passes over {}",
            webhook["name"].str(),
            self.install.name(),
            listed(blocked.iter().map(|(_, object)| object.identity()))
        );
        Some(Id::CertificateCycle.at(place.clone(), message, "`ignore` this; the webhook still sees all other objects"))
    }
}

/// What is written for this object to do its part in a start. The caller adds the namespace.
fn writes_for(object: &Object) -> Vec<Request<'_>> {
    let write = |api_version, resource, operations, labels: &Node| Request {
        api_version,
        resource,
        operations,
        labels: labels.clone(),
        namespace: None,
    };
    let unlabelled = &Node::empty_map();
    let cert_manager = "cert-manager.io/v1";
    match (object.group(), object.kind()) {
        ("apps", "Deployment") => {
            let template = &object.spec()["template"];
            let labels = &template["metadata"]["labels"];
            let mut writes = vec![
                write("apps/v1", "deployments", APPLY, object.labels()),
                write("apps/v1", "replicasets", APPLY, labels),
                write("v1", "pods", &["CREATE"], labels),
                write("v1", "pods/binding", &["CREATE"], unlabelled),
                write("v1", "pods/status", &["UPDATE"], labels),
            ];
            writes.extend(
                references::required_secrets(template).next().map(|_| write("v1", "secrets", APPLY, unlabelled)),
            );
            writes
        }
        ("", "Service") => vec![
            write("v1", "endpoints", APPLY, object.labels()),
            write("discovery.k8s.io/v1", "endpointslices", APPLY, object.labels()),
        ],
        ("cert-manager.io", "Issuer") => vec![write(cert_manager, "issuers", APPLY, object.labels())],
        ("cert-manager.io", "Certificate") => {
            vec![
                write(cert_manager, "certificates", APPLY, object.labels()),
                write(cert_manager, "certificaterequests", APPLY, object.labels()),
            ]
        }
        _ => Vec::new(),
    }
}
