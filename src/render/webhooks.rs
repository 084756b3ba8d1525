//! The objects through which the API server calls the operator: admission, conversion and aggregated APIs.

use super::pod_config::set_default;
use super::{Draft, certificates, serving};
use crate::bundle::advice;
use crate::bundle::{Endpoint, InstallMode, Webhook, WebhookKind};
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
    for webhook in &install.csv().webhooks {
        let result = match webhook.kind {
            WebhookKind::Validating => admission(install, webhook, "ValidatingWebhookConfiguration", draft),
            WebhookKind::Mutating => admission(install, webhook, "MutatingWebhookConfiguration", draft),
            WebhookKind::Conversion => conversion(install, webhook, draft),
        };
        draft.found.take(result);
    }
}

fn invalid(install: &Install, node: &Node, message: String, help: &str) -> Result<()> {
    Err(Id::InvalidWebhook.at(install.csv().at(node), message, help))
}

fn admission(install: &Install, hook: &Webhook, kind: &str, draft: &mut Draft) -> Result<()> {
    let Webhook { endpoint, body: definition, .. } = hook;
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
        let help = "use another version of the bundle; OLM refuses this one too, since a failing webhook could then not be removed";
        return invalid(install, rule, format!("the webhook {webhook} intercepts {what}"), help);
    }
    let mut settings = definition.clone();
    let mutating = hook.kind == WebhookKind::Mutating;
    settings
        .retain(|key, value| SETTINGS.contains(&key) && !value.is_empty() && (mutating || key != "reinvocationPolicy"));
    for (key, default) in [("sideEffects", "None".into()), ("admissionReviewVersions", review_versions(definition))] {
        set_default(&mut settings, key, default);
    }
    let values = map! {
        "kind" => kind,
        // Mutating webhooks run in the order of these names, so they start as OLM's do.
        "name" => install.own_name(webhook, &[install.name(), webhook], names::MAX_SUBDOMAIN),
        "webhook" => webhook,
        "label" => names::fit(webhook, names::MAX_LABEL),
        "service" => serving::reference(install, endpoint, hook.path.as_deref()),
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

fn conversion(install: &Install, hook: &Webhook, draft: &mut Draft) -> Result<()> {
    let Webhook { endpoint, body: definition, .. } = hook;
    let csv = install.csv();
    if csv.install_modes.iter().any(|mode| *mode != InstallMode::All) {
        let message = format!("{} has a conversion webhook, but supports more than AllNamespaces", csv.name);
        return invalid(
            install,
            definition,
            message,
            "a CRD has one converter, so the CSV must support AllNamespaces alone",
        );
    }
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
        let service = serving::reference(install, endpoint, hook.path.as_deref().or(Some("/")));
        let webhook = map! {
            "clientConfig" => map! { "service" => service },
            "conversionReviewVersions" => review_versions(definition),
        };
        crd.body.make("spec").set("conversion", map! { "strategy" => "Webhook", "webhook" => webhook });
        certificates::trust(install, crd, endpoint);
    }
    Ok(())
}

pub fn api_services(install: &Install, draft: &mut Draft) {
    for api in &install.csv().owned_services {
        let endpoint = &api.endpoint;
        let values = map! { "group" => &api.group, "version" => &api.version, "service" => serving::reference(install, endpoint, None) };
        let result = add_client(install, "api-service", &values, endpoint, draft);
        draft.found.take(result);
    }
}

/// Entries that describe the same object alike, as those of one APIService do, make it once.
fn add_client(install: &Install, template: &str, values: &Node, endpoint: &Endpoint, draft: &mut Draft) -> Result<()> {
    let Some(mut client) = draft.make(template, values, &endpoint.place) else { return Ok(()) };
    certificates::trust(install, &mut client, endpoint);
    let differs = |earlier: &&Object| earlier.place.file == client.place.file && earlier.body != client.body;
    if let Some(earlier) = draft.objects.get(&client.identity()).filter(differs) {
        let message = format!("{} is also defined, differently, at {}", client.identity(), earlier.place);
        return Err(Id::InvalidWebhook.at(endpoint.place.clone(), message, advice::AVOID));
    }
    draft.add(client);
    Ok(())
}
