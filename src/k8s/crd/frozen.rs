//! Fields of a custom resource that its CRD declares immutable, with the rule `self == oldSelf`.

use std::collections::BTreeSet;

use crate::yaml::Node;

/// Adds the path of each such field that differs. The server runs the rule only where both objects have the field.
pub(super) fn changed(schema: &Node, [before, after]: [&Node; 2], path: &str, paths: &mut Vec<String>) {
    let [before, after] = [before, after].map(|value| if value.is_null() { &schema["default"] } else { value });
    if before.is_null() || after.is_null() || before == after {
        return;
    }
    if schema["x-kubernetes-validations"].items().iter().any(freezes) && differs(schema, before, after) {
        paths.push(path.into());
        return;
    }
    for (key, property) in schema["properties"].entries() {
        changed(property, [&before[key], &after[key]], &format!("{path}.{key}"), paths);
    }
}

fn freezes(validation: &Node) -> bool {
    let rule: String = validation["rule"].str().split_whitespace().collect();
    rule == "self==oldSelf" || rule == "oldSelf==self"
}

/// Stating a default changes nothing, and neither does the order of a list that is a set or a map.
fn differs(schema: &Node, before: &Node, after: &Node) -> bool {
    let [before, after] = [before, after].map(|value| if value.is_null() { &schema["default"] } else { value });
    if before.is_map() && after.is_map() {
        let mut keys = before.entries().chain(after.entries()).map(|(key, _)| key);
        return keys.any(|key| differs(&schema["properties"][key], &before[key], &after[key]));
    }
    if matches!(schema["x-kubernetes-list-type"].str(), "set" | "map") {
        let [before, after] =
            [before, after].map(|list| list.items().iter().map(Node::to_string).collect::<BTreeSet<_>>());
        return before != after;
    }
    before != after
}
