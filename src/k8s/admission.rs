//! Whether the API server would send a write to an admission webhook.

use super::{Object, schema, selector};
use crate::yaml::Node;

/// The label that the API server gives every Namespace, with its name.
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// An apply is one or the other, and a dry run calls webhooks even if nothing would change.
pub const APPLY: &[&str] = &["CREATE", "UPDATE"];

const GROUP: &str = "admissionregistration.k8s.io";

/// A write, as far as a webhook's rules and selectors tell writes apart.
#[derive(Clone)]
pub struct Request<'a> {
    pub api_version: &'a str,
    /// In the plural, and with its subresource if it has one, as in `pods/status`.
    pub resource: &'a str,
    /// The write may be any of these.
    pub operations: &'a [&'a str],
    pub labels: Node,
    /// From [`namespace_labels`], for the namespace that the object is in or that it is. `None` for the rest of the
    /// cluster-scoped objects, which no `namespaceSelector` keeps from a webhook.
    pub namespace: Option<Node>,
}

impl<'a> Request<'a> {
    /// The apply of an object whose kind has this plural. `namespace` is its Namespace, where that is known.
    pub fn apply(object: &'a Object, resource: &'a str, namespace: Option<&Object>) -> Self {
        let namespace = match object.namespace() {
            _ if object.is_namespace() => Some(namespace_labels(object.name(), Some(object))),
            "" => None,
            name => Some(namespace_labels(name, namespace)),
        };
        Self {
            api_version: object.api_version(),
            resource,
            operations: APPLY,
            labels: object.labels().clone(),
            namespace,
        }
    }

    pub fn group(&self) -> &'a str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    fn is_namespaced(&self) -> bool {
        self.namespace.is_some() && (self.group(), self.resource) != ("", "namespaces")
    }
}

/// What a `namespaceSelector` is held against.
pub fn namespace_labels(name: &str, namespace: Option<&Object>) -> Node {
    let mut labels = namespace.map(Object::labels).cloned().unwrap_or_default();
    labels.set(NAMESPACE_NAME, name);
    labels
}

pub fn is_configuration(object: &Object) -> bool {
    object.is(GROUP, "ValidatingWebhookConfiguration") || object.is(GROUP, "MutatingWebhookConfiguration")
}

/// The webhooks of a configuration, and none of any other object.
pub fn webhooks(object: &Object) -> &[Node] {
    if is_configuration(object) { object.body["webhooks"].items() } else { &[] }
}

/// Where the API server calls out for this object: each has a `service` or a `url`, and a `caBundle`.
pub fn client_configs(object: &Object) -> Vec<&Node> {
    match object.kind() {
        "CustomResourceDefinition" => Some(object.spec().path(&["conversion", "webhook", "clientConfig"]))
            .filter(|config| config.is_map())
            .into_iter()
            .collect(),
        "APIService" => vec![object.spec()],
        _ => webhooks(object).iter().map(|webhook| &webhook["clientConfig"]).collect(),
    }
}

/// Whether a write is refused while nothing serves this webhook.
pub fn fails_closed(webhook: &Node) -> bool {
    webhook["failurePolicy"].str() != "Ignore"
}

/// `matchConditions` are CEL, and are taken to hold.
pub fn sees(webhook: &Node, request: &Request) -> bool {
    has_rule_for(webhook, request)
        && selector::matches(&webhook["objectSelector"], &request.labels)
        && request.namespace.as_ref().is_none_or(|labels| selector::matches(&webhook["namespaceSelector"], labels))
}

/// Whether it sees such a write, selectors aside.
pub fn has_rule_for(webhook: &Node, request: &Request) -> bool {
    // Otherwise a webhook could prevent its own removal.
    let is_never_sent = request.group() == GROUP;
    !is_never_sent && webhook["rules"].items().iter().any(|rule| covers(webhook, rule, request))
}

fn covers(webhook: &Node, rule: &Node, request: &Request) -> bool {
    let lists = |key: &str, wanted: &str| rule[key].strings().any(|listed| listed == wanted || listed == "*");
    if !lists("apiGroups", request.group()) {
        return false;
    }
    let version = request.api_version.rsplit('/').next().unwrap_or_default();
    // By default a write is converted to a version that the rule names. A built-in kind has no other to speak of.
    let is_converted = webhook["matchPolicy"].str() != "Exact" && !schema::is_builtin_group(request.group());
    let other_scope = if request.is_namespaced() { "Cluster" } else { "Namespaced" };
    (is_converted || lists("apiVersions", version))
        && request.operations.iter().any(|operation| lists("operations", operation))
        && rule["resources"].strings().any(|listed| names_resource(listed, request.resource))
        && rule["scope"].str() != other_scope
}

/// `*` is every resource but no subresource, and `pods/*` is pods with all of theirs.
pub fn names_resource(listed: &str, resource: &str) -> bool {
    let [listed, wanted] = [listed, resource].map(|text| text.split_once('/').unwrap_or((text, "")));
    (listed.0 == "*" || listed.0 == wanted.0) && (listed.1 == "*" || listed.1 == wanted.1)
}
