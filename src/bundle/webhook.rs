//! Where the API server calls an operator: typed headers over what the CSV says.

use crate::diagnostic::Place;
use crate::k8s::names;
use crate::yaml::Node;

/// Where a webhook or an owned APIService is served.
#[derive(Debug)]
pub struct Endpoint {
    pub deployment: String,
    pub port: i64,
    /// A number or a name.
    pub target_port: Node,
    pub place: Place,
}

#[derive(Debug)]
pub struct Webhook {
    pub kind: WebhookKind,
    pub endpoint: Endpoint,
    pub path: Option<String>,
    /// The definition itself. Most of its keys go into the webhook as they are.
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WebhookKind {
    Validating,
    Mutating,
    Conversion,
}

impl Endpoint {
    pub(super) fn read(entry: &Node, csv: &Place) -> Self {
        let port = entry["containerPort"].int().filter(|port| *port != 0).unwrap_or(443);
        let given = &entry["targetPort"];
        let target_port = match given.str().parse::<i64>() {
            Ok(number) => number.into(),
            Err(_) if given.is_empty() || given.int() == Some(0) => port.into(),
            Err(_) => given.clone(),
        };
        Self { deployment: entry["deploymentName"].str().into(), port, target_port, place: csv.at(entry.pos) }
    }

    /// The name of the Service in front of it.
    pub fn service(&self) -> String {
        names::service(&self.deployment, "service")
    }

    /// The name of the Secret with its certificate.
    pub fn secret(&self) -> String {
        format!("{}-cert", self.service())
    }

    /// The name of the Certificate, Secret and Issuer of its default CA. It outlasts a rename of the operator.
    pub fn authority(&self) -> String {
        format!("{}-ca", self.service())
    }
}

impl Webhook {
    /// `None` if its type is not one of OLM's.
    pub(super) fn read(definition: &Node, csv: &Place) -> Option<Self> {
        let kind = match definition["type"].str() {
            "ValidatingAdmissionWebhook" => WebhookKind::Validating,
            "MutatingAdmissionWebhook" => WebhookKind::Mutating,
            "ConversionWebhook" => WebhookKind::Conversion,
            _ => return None,
        };
        let path = definition["webhookPath"].text().map(String::from);
        Some(Self { kind, endpoint: Endpoint::read(definition, csv), path, body: definition.clone() })
    }
}
