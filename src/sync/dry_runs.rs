//! Keeps a webhook whose pod is down from holding back the revert that would repair it.
//!
//! Flux tries every object of a unit on the server, changed or not, and an operator's unit waits for `base` and for other
//! operators. A dry run stores nothing, so the webhook can pass over those and still see every real write.

use std::collections::BTreeMap;

use super::part::Part;
use crate::config::Platform;
use crate::k8s::admission::{self, Request};
use crate::k8s::{Object, pod, schema};
use crate::render::Rendered;
use crate::yaml::map;

const CONDITION: &str = "not-flux-dry-runs";
const EXPRESSION: &str = "!(request.?dryRun.orValue(false) && request.operation == 'UPDATE' \
    && request.?options.?fieldManager.orValue('') == 'kustomize-controller')";

pub fn let_pass(rendered: &mut Rendered, platform: Platform) {
    let mut one_of_each_kind: BTreeMap<&str, Object> = BTreeMap::new();
    for (folder, object) in rendered.placed() {
        if let (Part::Base | Part::Main(_), Some(kind)) =
            (Part::of(folder, object, platform), schema::builtin(object.group(), object.kind()))
        {
            one_of_each_kind.entry(kind.resource).or_insert_with(|| object.clone());
        }
    }
    let updates: Vec<Request> = one_of_each_kind
        .iter()
        .map(|(resource, object)| Request { operations: &["UPDATE"], ..Request::apply(object, resource, None) })
        .collect();
    let ours = rendered.folders.iter_mut().filter(|(folder, _)| !folder.is_users()).flat_map(|(_, objects)| objects);
    for configuration in ours.filter(|object| admission::is_configuration(object)) {
        for webhook in configuration.body.each_mut("webhooks") {
            if admission::fails_closed(webhook) && updates.iter().any(|update| admission::has_rule_for(webhook, update))
            {
                pod::upsert(
                    webhook.make("matchConditions"),
                    "name",
                    &map! { "name" => CONDITION, "expression" => EXPRESSION },
                );
            }
        }
    }
}
