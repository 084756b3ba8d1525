//! Webhooks and APIServices: the ways in which the API server calls an operator.

use std::collections::{BTreeMap, BTreeSet};

use super::side::differences;
use super::{Change, Class, Finding, Hook, Side, Subject};
use crate::diagnostic::listed;
use crate::k8s::Object;
use crate::yaml::Node;

/// Each with its settings.
pub fn of(object: &Object) -> Vec<(Hook, &Node)> {
    let admission = |sort: fn(String) -> Hook| {
        object.body["webhooks"].items().iter().map(|hook| (sort(hook["name"].str().into()), hook)).collect()
    };
    let conversion = &object.spec()["conversion"]["webhook"];
    match object.kind() {
        "MutatingWebhookConfiguration" => admission(Hook::Mutating),
        "ValidatingWebhookConfiguration" => admission(Hook::Validating),
        _ if object.is("apiregistration.k8s.io", "APIService") => {
            vec![(Hook::ApiService(object.name().into()), object.spec())]
        }
        _ if object.is_crd() && conversion.is_map() => vec![(Hook::Conversion(object.name().into()), conversion)],
        _ => Vec::new(),
    }
}

/// By what they are called and where they are served, whatever their configuration is named.
fn hooks<'a>(side: &Side<'a>) -> BTreeMap<(Hook, &'a str), &'a Node> {
    let keyed = |(hook, settings): (Hook, &'a Node)| {
        let is_admission = matches!(hook, Hook::Mutating(_) | Hook::Validating(_));
        let namespace = if is_admission { settings["clientConfig"]["service"]["namespace"].str() } else { "" };
        ((hook, namespace), settings)
    };
    side.objects.values().copied().flat_map(of).map(keyed).collect()
}

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for ((hook, _), before, after) in differences(&hooks(old), &hooks(new)) {
        let (change, detail) = match (before, after) {
            (Some(before), Some(after)) => {
                let before: BTreeMap<_, _> = before.entries().collect();
                let after: BTreeMap<_, _> = after.entries().collect();
                let field = |(key, _, now): (&&str, _, Option<&&Node>)| {
                    format!("{key} to {}", now.map_or("none".into(), ToString::to_string))
                };
                (Change::Changes, listed(differences(&before, &after).map(field)))
            }
            (_, Some(hook)) if hook["rules"].is_list() => {
                let resources = hook["rules"].items().iter().flat_map(|rule| rule["resources"].strings());
                (Change::IsAddedFor, listed(resources.collect::<BTreeSet<_>>()))
            }
            (_, Some(_)) => (Change::IsAdded, String::new()),
            (_, None) => (Change::IsRemoved, String::new()),
        };
        findings.push(Finding::new(Class::Webhook, Subject::Hook(hook.clone()), change, detail));
    }
}
