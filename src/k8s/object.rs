//! A Kubernetes object: a lossless body, and beside it the place that it came from.

use std::fmt;

use compact_str::CompactString;

use crate::diagnostic::{Id, Place, Result};
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub body: Node,
    pub place: Place,
}

/// What makes two objects the same object in a cluster. Identities sort in apply order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub order: u8,
    pub kind: CompactString,
    pub group: CompactString,
    /// Empty for a cluster-scoped object.
    pub namespace: CompactString,
    pub name: CompactString,
}

impl Identity {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            order: apply_order(kind),
            kind: kind.into(),
            group: group.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// These numbers are in users' file names: changing one renames files in every repository.
fn apply_order(kind: &str) -> u8 {
    match kind {
        "Namespace" => 0,
        "CustomResourceDefinition" => 10,
        "PriorityClass" | "NetworkPolicy" => 15,
        "ServiceAccount" => 20,
        "ClusterRole" => 30,
        "Role" => 31,
        "ClusterRoleBinding" => 40,
        "RoleBinding" => 41,
        "ConfigMap" | "Secret" => 50,
        "Issuer" => 52,
        "Certificate" => 53,
        "Service" => 55,
        "Deployment" => 60,
        "APIService" | "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 80,
        _ => 70,
    }
}

impl Object {
    /// Any document, whether or not it has a header yet.
    pub fn new(body: Node, file: &Place) -> Self {
        Self { place: file.at(body.pos), body }
    }

    /// Fails unless this has the three fields that a cluster needs to place it.
    pub fn complete(self) -> Result<Self> {
        let header = [("kind", self.kind()), ("apiVersion", self.api_version()), ("metadata.name", self.name())];
        let Some((field, _)) = header.iter().find(|(_, value)| value.is_empty()) else { return Ok(self) };
        let help = format!("set `{field}` to text, or move the document away if it is not a Kubernetes object");
        Err(Id::InvalidObject.at(self.place.clone(), format!("this document has no `{field}`"), help))
    }

    pub fn api_version(&self) -> &str {
        self.body["apiVersion"].str()
    }

    pub fn group(&self) -> &str {
        let api_version = self.api_version();
        // The version is short, and this is asked for very often.
        api_version.bytes().rposition(|byte| byte == b'/').map_or("", |slash| &api_version[..slash])
    }

    pub fn version(&self) -> &str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.body["kind"].str()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Of a CRD.
    pub fn has_conversion_webhook(&self) -> bool {
        self.spec()["conversion"]["strategy"].str() == "Webhook"
    }

    /// Of a CRD with a conversion webhook.
    pub fn conversion_service(&self) -> Identity {
        let service = self.spec().path(&["conversion", "webhook", "clientConfig", "service"]);
        Identity::new("", "Service", service["namespace"].str(), service["name"].str())
    }

    /// Of a CRD.
    pub fn storage_version(&self) -> Option<&str> {
        super::crd::storage_version(self.spec())
    }

    pub fn has_injected_ca(&self) -> bool {
        self.annotations().entries().any(|(key, _)| super::CA_INJECTORS.iter().any(|prefix| key.starts_with(prefix)))
    }

    /// The checksum of an object that SOPS has encrypted covers its plain fields too, so none may be changed.
    pub fn is_encrypted(&self) -> bool {
        self.body.get("sops").is_some()
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn name(&self) -> &str {
        self.body["metadata"]["name"].str()
    }

    pub fn namespace(&self) -> &str {
        self.body["metadata"]["namespace"].str()
    }

    pub fn spec(&self) -> &Node {
        &self.body["spec"]
    }

    pub fn labels(&self) -> &Node {
        &self.body["metadata"]["labels"]
    }

    pub fn annotations(&self) -> &Node {
        &self.body["metadata"]["annotations"]
    }

    /// The items of an annotation that lists options with commas between.
    pub fn options<'a>(&'a self, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.annotations()[annotation].str().split(',').map(str::trim).filter(|option| !option.is_empty())
    }

    /// The entries of a live object's `managedFields` that a server-side apply has made, apart from those of the
    /// controller that fills in aggregated roles.
    pub fn apply_entries(&self) -> impl Iterator<Item = &Node> {
        let entries = self.body["metadata"]["managedFields"].items().iter();
        let applied = entries.filter(|entry| entry["operation"].str() == "Apply" && entry["subresource"].is_empty());
        applied.filter(|entry| entry["manager"].str() != "clusterrole-aggregation-controller")
    }

    pub fn identity(&self) -> Identity {
        Identity::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// Where one of this object's nodes was read.
    pub fn at(&self, node: &Node) -> Place {
        self.place.at(node.pos)
    }

    pub fn annotate(&mut self, key: &str, value: &str) {
        self.body.make_path(&["metadata", "annotations"]).set(key, value);
    }

    pub fn retain_annotations(&mut self, mut keep: impl FnMut(&str) -> bool) {
        if let Some(metadata) = self.body.get_mut("metadata") {
            metadata.make("annotations").retain(|key, _| keep(key));
            metadata.remove_if_empty("annotations");
        }
    }
}

/// The objects in these documents, with each `List` replaced by its items.
pub fn flatten(documents: &[Node], file: &Place) -> Vec<Object> {
    let expand = |document: &Node| {
        let items = document.get("items").filter(|items| items.is_list() || items.is_null());
        match items {
            Some(items) if document["kind"].str().ends_with("List") => flatten(items.items(), file),
            _ => vec![Object::new(document.clone(), file)],
        }
    };
    documents.iter().flat_map(expand).collect()
}
