//! Label selectors.

use crate::yaml::Node;

/// Whether `labels` meet a `LabelSelector`. An empty selector matches everything, an unknown operator nothing.
pub fn matches(selector: &Node, labels: &Node) -> bool {
    let meets = |term: &Node| {
        let value = labels.get(term["key"].str());
        let listed = || value.is_some_and(|value| term["values"].items().contains(value));
        match term["operator"].str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            _ => false,
        }
    };
    selector["matchLabels"].entries().all(|(key, value)| labels.get(key) == Some(value))
        && selector["matchExpressions"].items().iter().all(meets)
}

pub fn is_empty(selector: &Node) -> bool {
    selector["matchLabels"].is_empty() && selector["matchExpressions"].is_empty()
}
