//! Each `Secret` and `ConfigMap` that a pod needs, and the objects that bring one about.

use std::fmt;

use super::{Object, pod};
use crate::yaml::Node;

const SERVING_SECRET: [&str; 2] =
    ["service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"];

/// By its name, in the namespace of whatever needs or makes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reference<'a> {
    ConfigMap(&'a str),
    Secret(&'a str),
}

impl<'a> Reference<'a> {
    pub fn secret(self) -> Option<&'a str> {
        match self {
            Self::Secret(name) => Some(name),
            Self::ConfigMap(_) => None,
        }
    }

    /// Whether the cluster puts it in every namespace.
    pub fn is_everywhere(self) -> bool {
        matches!(self, Self::ConfigMap("kube-root-ca.crt" | "openshift-service-ca.crt"))
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConfigMap(name) => write!(f, "ConfigMap {name}"),
            Self::Secret(name) => write!(f, "Secret {name}"),
        }
    }
}

/// What this object is, or has a controller make.
pub fn made_by(object: &Object) -> Option<Reference<'_>> {
    let spec = object.spec();
    let secret = match (object.group(), object.kind()) {
        ("", "ConfigMap") => return Some(Reference::ConfigMap(object.name())),
        ("", "Secret") => object.name(),
        ("", "Service") => SERVING_SECRET.iter().find_map(|key| object.annotations()[*key].text())?,
        ("cert-manager.io", "Certificate") => spec["secretName"].text()?,
        ("external-secrets.io", "ExternalSecret") => spec["target"]["name"].text().unwrap_or(object.name()),
        ("bitnami.com", "SealedSecret") => spec["template"]["metadata"]["name"].text().unwrap_or(object.name()),
        _ => return None,
    };
    Some(Reference::Secret(secret))
}

/// Those without which the pod does not start. The kubelet passes over a volume that no container mounts.
pub fn required(template: &Node) -> impl Iterator<Item = Reference<'_>> {
    let of_containers = |key: &'static str| pod::containers(template).flat_map(move |container| container[key].items());
    let is_mounted = move |volume: &&Node| of_containers("volumeMounts").any(|mount| mount["name"] == volume["name"]);
    let volumes = template["spec"]["volumes"].items().iter().filter(is_mounted);
    let projected = volumes.clone().flat_map(|volume| volume["projected"]["sources"].items());
    let variables = of_containers("env").map(|variable| &variable["valueFrom"]);
    let sources = volumes.chain(projected).chain(variables).chain(of_containers("envFrom"));
    sources.flat_map(Node::entries).filter(|(_, source)| !source["optional"].is_true()).filter_map(|(key, source)| {
        let name = source["secretName"].text().or(source["name"].text())?;
        match key {
            "secret" | "secretKeyRef" | "secretRef" => Some(Reference::Secret(name)),
            "configMap" | "configMapKeyRef" | "configMapRef" => Some(Reference::ConfigMap(name)),
            _ => None,
        }
    })
}

pub fn required_secrets(template: &Node) -> impl Iterator<Item = &str> {
    required(template).filter_map(Reference::secret)
}
