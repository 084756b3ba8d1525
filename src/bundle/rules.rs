//! Keeps RBAC rules that the API server would refuse out of the output.

use crate::diagnostic::{Diagnostics, Id, Place};
use crate::yaml::Node;

/// Far above any published rule, and low enough to evaluate in a moment.
const MAX_PERMISSIONS_IN_RULE: usize = 1_000_000;

/// Removes the rules that are incomplete, and so grant nothing: one of them would fail the whole role.
pub fn retain_valid(rules: &mut Node, file: &Place, found: &mut Diagnostics) {
    if rules.items().iter().all(|rule| fault(rule).is_none() && size(rule) <= MAX_PERMISSIONS_IN_RULE) {
        return;
    }
    rules.list_mut().retain(|rule| {
        if size(rule) > MAX_PERMISSIONS_IN_RULE {
            let message = "this rule multiplies out to more than the limit of a million permissions";
            found.add(Id::LimitExceeded, file.at(rule.pos), message, "split the rule, or use `*`");
        }
        let Some(fault) = fault(rule) else { return true };
        let help = "complete the rule in the bundle, or grant what it means with a role of your own";
        found.add(Id::InvalidRule, file.at(rule.pos), format!("this rule is left out, since {fault}"), help);
        false
    });
}

fn size(rule: &Node) -> usize {
    rule.entries().fold(1, |product: usize, (_, list)| product.saturating_mul(list.items().len().max(1)))
}

fn fault(rule: &Node) -> Option<&'static str> {
    let has = |key| !rule[key].is_empty();
    if !has("verbs") {
        Some("it has no verbs")
    } else if has("nonResourceURLs") {
        (has("apiGroups") || has("resources") || has("resourceNames")).then_some("it mixes resources and URLs")
    } else if !has("apiGroups") {
        Some("it has no apiGroups")
    } else {
        (!has("resources")).then_some("it has no resources")
    }
}
