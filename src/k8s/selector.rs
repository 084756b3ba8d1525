//! Label selectors.

use crate::yaml::{Node, map};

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

/// Whether `narrow` can be seen to match nothing that `wide` does not: it has each of its terms, or a stricter one.
pub fn includes(wide: &Node, narrow: &Node) -> bool {
    let is_within = |part: &Node, whole: &Node| part.items().iter().all(|value| whole.items().contains(value));
    let implies = |own: &Node, term: &Node| match (own["operator"].str(), term["operator"].str()) {
        _ if own["key"] != term["key"] => false,
        ("In", "In") => is_within(&own["values"], &term["values"]),
        ("NotIn", "NotIn") => is_within(&term["values"], &own["values"]),
        ("In", "NotIn") => !own["values"].items().iter().any(|value| term["values"].items().contains(value)),
        ("In" | "Exists", "Exists") | ("DoesNotExist", "DoesNotExist" | "NotIn") => true,
        _ => false,
    };
    let own = terms(narrow);
    terms(wide).iter().all(|term| own.iter().any(|own| implies(own, term)))
}

fn terms(selector: &Node) -> Vec<Node> {
    let labels = selector["matchLabels"].entries();
    let labels = labels.map(|(key, value)| map! { "key" => key, "operator" => "In", "values" => Node::list([value]) });
    labels.chain(selector["matchExpressions"].items().iter().cloned()).collect()
}
