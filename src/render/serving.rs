//! What a Deployment needs to serve webhooks or an API: a Service, a mounted certificate and delegated auth.

use std::collections::BTreeMap;

use super::pod_config::set_default;
use super::{Draft, certificates, roles};
use crate::bundle::Endpoint;
use crate::bundle::advice;
use crate::diagnostic::{Diagnostics, Id};
use crate::install::Install;
use crate::k8s::{Object, names, pod};
use crate::yaml::{Node, map};

/// Volume, mount path, and the stem of the two file names.
const CERTIFICATE_MOUNTS: [(&str, &str, &str); 2] = [
    ("apiservice-cert", "/apiserver.local.config/certificates", "apiserver"),
    ("webhook-cert", "/tmp/k8s-webhook-server/serving-certs", "tls"),
];

/// A `ServiceReference` to an endpoint.
pub fn reference(install: &Install, endpoint: &Endpoint, path: Option<&str>) -> Node {
    let mut reference =
        map! { "name" => endpoint.service(), "namespace" => install.namespace(), "port" => endpoint.port };
    if let Some(path) = path {
        reference.set("path", path);
    }
    reference
}

pub fn services(install: &Install, draft: &mut Draft) {
    let mut by_deployment: BTreeMap<&str, Vec<&Endpoint>> = BTreeMap::new();
    for endpoint in install.csv().endpoints() {
        by_deployment.entry(&endpoint.deployment).or_default().push(endpoint);
    }
    for (name, endpoints) in by_deployment {
        let first = endpoints[0];
        let place = first.place.clone();
        let Some(deployment) = draft.deployment(install, name) else {
            let message = format!("this is served by the deployment `{name}`, which the CSV does not define");
            draft.found.add(Id::InvalidWebhook, place, message, advice::AVOID);
            continue;
        };
        mount(deployment, &first.secret());
        let account = pod::account(&deployment.spec()["template"]).to_owned();
        let selector = Some(&deployment.spec()["selector"]["matchLabels"]).filter(|labels| !labels.is_empty());
        let selector = selector.unwrap_or(&deployment.spec()["template"]["metadata"]["labels"]).clone();
        let ports = ports(&endpoints, draft.found);
        let values = map! { "name" => first.service(), "namespace" => install.namespace(), "selector" => selector, "ports" => ports };
        let Some(mut object) = draft.make("service", &values, &place) else { continue };
        if let Some(shipped) = draft.objects.remove(&object.identity()) {
            merge(&mut object, &shipped);
        }
        certificates::issue(install, first, &mut object, draft);
        draft.add(object);
        authorize(install, &account, first, draft);
    }
}

fn ports(endpoints: &[&Endpoint], found: &mut Diagnostics) -> Node {
    let mut targets = BTreeMap::new();
    for endpoint in endpoints {
        let port = endpoint.port;
        let target = &endpoint.target_port;
        let first = targets.entry(port).or_insert_with(|| target.clone());
        if first != target {
            let message = format!("port {port} of one Service cannot lead to both {first} and {target}");
            found.add(Id::InvalidWebhook, endpoint.place.clone(), message, advice::AVOID);
        }
    }
    Node::list(targets.into_iter().map(|(port, target)| map! { "port" => port, "target" => target }))
}

/// OLM parity: it applies its Service over a shipped one of the same name, so the selector is replaced and the ports
/// are merged by number.
fn merge(generated: &mut Object, shipped: &Object) {
    let mut ports = generated.spec()["ports"].items().to_vec();
    for port in shipped.spec()["ports"].items() {
        let protocol = port["protocol"].text().unwrap_or("TCP");
        if !ports.iter().any(|own| own["port"] == port["port"] && own["protocol"].str() == protocol) {
            // A Service with several ports must name each.
            let mut port = port.clone();
            let name = format!("{}-{}", protocol.to_lowercase(), port["port"]);
            set_default(&mut port, "name", name);
            ports.push(port);
        }
    }
    let mut body = shipped.body.clone();
    body.make_path(&["metadata", "labels"]).overlay(generated.labels());
    body.make("spec").overlay(&map! { "selector" => &generated.spec()["selector"], "ports" => Node::list(ports) });
    generated.body = body;
}

fn mount(deployment: &mut Object, secret: &str) {
    let pod = deployment.body.make_path(&["spec", "template", "spec"]);
    for (volume, path, stem) in CERTIFICATE_MOUNTS {
        let items =
            ["crt", "key"].map(|part| map! { "key" => format!("tls.{part}"), "path" => format!("{stem}.{part}") });
        let source = map! { "secretName" => secret, "items" => Node::list(items) };
        pod::upsert(pod.make("volumes"), "name", &map! { "name" => volume, "secret" => source });
        for container in pod.each_mut("containers") {
            let mounts = container.make("volumeMounts");
            // OLM parity: a container that mounts a volume of this name keeps its own path.
            let first =
                mounts.items().iter().find(|mount| mount["name"].str() == volume || mount["mountPath"].str() == path);
            if first.is_none_or(|mount| mount["name"].str() != volume) {
                pod::upsert(mounts, "mountPath", &map! { "name" => volume, "mountPath" => path });
            }
        }
    }
}

fn authorize(install: &Install, account: &str, endpoint: &Endpoint, draft: &mut Draft) {
    let service = &endpoint.service();
    let place = &endpoint.place;
    let subjects = roles::account_subjects(install, [account]);
    let name = |purpose: &str| install.own_name(&format!("{service}-{purpose}"), &[service, purpose], names::MAX_LABEL);
    let read_secret = Node::list([roles::rule("", "secrets", Some(&endpoint.secret()), &["get"])]);
    roles::grant(draft, &name("cert"), Some(install.namespace()), &read_secret, &subjects, place);
    roles::bind(draft, &name("auth-delegator"), None, ("ClusterRole", "system:auth-delegator"), &subjects, place);
    let reader = ("Role", "extension-apiserver-authentication-reader");
    roles::bind(draft, &name("auth-reader"), Some("kube-system"), reader, &subjects, place);
}
