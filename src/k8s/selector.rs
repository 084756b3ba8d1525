//! Label selectors.

use std::collections::BTreeSet;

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
    let implies = |own: &Node, term: &Node| match (own["operator"].str(), term["operator"].str()) {
        _ if own["key"] != term["key"] => false,
        ("In", "In") => values(own).is_subset(&values(term)),
        ("NotIn", "NotIn") => values(own).is_superset(&values(term)),
        ("In", "NotIn") => values(own).is_disjoint(&values(term)),
        ("In" | "Exists", "Exists") | ("DoesNotExist", "DoesNotExist" | "NotIn") => true,
        _ => false,
    };
    let own = terms(narrow);
    terms(wide).iter().all(|term| own.iter().any(|own| implies(own, term)))
}

/// As kubectl's `--selector` takes it.
pub fn spelled(selector: &Node) -> String {
    let spell = |term: &Node| {
        let key = term["key"].str();
        match term["operator"].str() {
            "Exists" => key.into(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), Vec::from_iter(values(term)).join(",")),
        }
    };
    terms(selector).iter().map(spell).collect::<Vec<_>>().join(",")
}

fn values(term: &Node) -> BTreeSet<&str> {
    term["values"].strings().collect()
}

fn terms(selector: &Node) -> Vec<Node> {
    let labels = selector["matchLabels"].entries();
    let labels = labels.map(|(key, value)| map! { "key" => key, "operator" => "In", "values" => Node::list([value]) });
    labels.chain(selector["matchExpressions"].items().iter().cloned()).collect()
}
