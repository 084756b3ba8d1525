//! The objects through which the API server calls the operator: admission, conversion and aggregated APIs.

use super::pod_config::set_default;
use super::serving::Endpoint;
use super::{Draft, certificates};
use crate::diagnostic::{Id, Result};
use crate::install::Install;
use crate::k8s::{Identity, Object, names};
use crate::yaml::{Node, map};

const SETTINGS: [&str; 8] = [
    "admissionReviewVersions",
    "failurePolicy",
    "matchPolicy",
    "objectSelector",
    "reinvocationPolicy",
    "rules",
    "sideEffects",
    "timeoutSeconds",
];

pub fn webhooks(install: &Install, draft: &mut Draft) {
    for definition in &install.csv.webhooks {
        let result = match definition["type"].str() {
            "ValidatingAdmissionWebhook" => admission(install, definition, "ValidatingWebhookConfiguration", draft),
            "MutatingAdmissionWebhook" => admission(install, definition, "MutatingWebhookConfiguration", draft),
            "ConversionWebhook" => conversion(install, definition, draft),
            other => {
                let help = "use ValidatingAdmissionWebhook, MutatingAdmissionWebhook or ConversionWebhook";
                invalid(install, definition, format!("`{other}` is not a type of webhook"), help)
            }
        };
        draft.found.take(result);
    }
}

fn invalid(install: &Install, node: &Node, message: String, help: &str) -> Result<()> {
    Err(Id::InvalidWebhook.at(install.csv.at(node), message, help))
}

fn admission(install: &Install, definition: &Node, kind: &str, draft: &mut Draft) -> Result<()> {
    let webhook = definition["generateName"].str();
    if !names::is_subdomain(webhook) {
        return invalid(
            install,
            definition,
            format!("`{webhook}` is not a name for a webhook"),
            "set `generateName` to a domain name",
        );
    }
    if let Some((rule, what)) = definition["rules"].items().iter().find_map(|rule| Some((rule, forbidden(rule)?))) {
        let help = "narrow the rule; OLM refuses it too, since a failing webhook could then not be removed";
        return invalid(install, rule, format!("the webhook {webhook} intercepts {what}"), help);
    }
    let mut settings = definition.clone();
    let mutating = kind.starts_with("Mutating");
    settings
        .retain(|key, value| SETTINGS.contains(&key) && !value.is_empty() && (mutating || key != "reinvocationPolicy"));
    for (key, default) in [("sideEffects", "None".into()), ("admissionReviewVersions", review_versions(definition))] {
        set_default(&mut settings, key, default);
    }
    let endpoint = Endpoint(definition);
    let values = map! {
        "kind" => kind,
        // Mutating webhooks run in the order of these names, so they start as OLM's do.
        "name" => names::hashed(webhook, &[install.namespace, install.name, webhook], names::MAX_SUBDOMAIN),
        "webhook" => webhook,
        "service" => endpoint.reference(install, definition["webhookPath"].text()),
        "watched" => Node::list(install.watched()),
        "settings" => settings,
    };
    add_client(install, "webhook", &values, endpoint, draft)
}

fn review_versions(definition: &Node) -> Node {
    let given = &definition["admissionReviewVersions"];
    if given.is_empty() { Node::list(["v1", "v1beta1"]) } else { given.clone() }
}

fn forbidden(rule: &Node) -> Option<&'static str> {
    let has_group = |group| rule["apiGroups"].strings().any(|other| other == group);
    let is_webhooks = |resource: &str| resource == "*" || resource.to_lowercase().contains("webhookconfiguration");
    if has_group("*") {
        Some("all API groups")
    } else if has_group("operators.coreos.com") {
        Some("OLM's own API group")
    } else {
        (has_group("admissionregistration.k8s.io") && rule["resources"].strings().any(is_webhooks))
            .then_some("webhook configurations")
    }
}

fn conversion(install: &Install, definition: &Node, draft: &mut Draft) -> Result<()> {
    let csv = install.csv;
    if csv.install_modes.iter().any(|mode| mode != "AllNamespaces") {
        let message = format!("{} has a conversion webhook, but supports more than AllNamespaces", csv.name);
        return invalid(
            install,
            definition,
            message,
            "a CRD has one converter, so the CSV must support AllNamespaces alone",
        );
    }
    let endpoint = Endpoint(definition);
    for name in definition["conversionCRDs"].items() {
        if csv.owned_crds.iter().all(|api| api.name != name.str()) {
            return invalid(
                install,
                name,
                format!("the CSV converts the CRD {}, which it does not own", name.str()),
                "list it under `owned`",
            );
        }
        let identity = Identity::new("apiextensions.k8s.io", "CustomResourceDefinition", "", name.str());
        let Some(crd) = draft.objects.get_mut(&identity) else {
            return invalid(
                install,
                name,
                format!("the CRD {} needs a conversion webhook, but is not here", name.str()),
                "name the whole bundle",
            );
        };
        let service = endpoint.reference(install, definition["webhookPath"].text().or(Some("/")));
        let webhook = map! {
            "clientConfig" => map! { "service" => service },
            "conversionReviewVersions" => review_versions(definition),
        };
        crd.body.make("spec").set("conversion", map! { "strategy" => "Webhook", "webhook" => webhook });
        certificates::trust(install, crd, &endpoint.service());
    }
    Ok(())
}

pub fn api_services(install: &Install, draft: &mut Draft) {
    for api in &install.csv.owned_services {
        let endpoint = Endpoint(&api.entry);
        let values =
            map! { "group" => &api.group, "version" => &api.version, "service" => endpoint.reference(install, None) };
        let result = add_client(install, "api-service", &values, endpoint, draft);
        draft.found.take(result);
    }
}

/// Entries that describe the same object alike, as those of one APIService do, make it once.
fn add_client(install: &Install, template: &str, values: &Node, endpoint: Endpoint, draft: &mut Draft) -> Result<()> {
    let Some(mut client) = draft.make(template, values, &install.csv.at(endpoint.0)) else { return Ok(()) };
    certificates::trust(install, &mut client, &endpoint.service());
    let differs = |earlier: &&Object| earlier.place.file == client.place.file && earlier.body != client.body;
    if let Some(earlier) = draft.objects.get(&client.identity()).filter(differs) {
        let message = format!("{} is also defined, differently, at {}", client.identity(), earlier.place);
        return invalid(install, endpoint.0, message, "make the two entries agree, or rename one");
    }
    draft.add(client);
    Ok(())
}
