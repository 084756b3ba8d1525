//! Copies of a custom resource with one thing changed.

use crate::support::*;

const RULES: &str = "x-kubernetes-validations";

/// Every value below `value`, as a JSON pointer.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(list) => list.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(key, child)| pointers(child, &format!("{at}/{key}")))
        .chain([at.to_owned()])
        .collect()
}

/// With a wrong type or value, or an unknown field, anywhere in its `spec`.
pub fn at_random(example: &Value, random: &mut fastrand::Rng) -> Option<Value> {
    let mut copy = example.clone();
    let value = copy.pointer_mut(&random.choice(pointers(example.get("spec")?, "/spec"))?)?;
    *value = match (random.u8(..4), value.take()) {
        (0, _) => Value::Null,
        (1, Value::String(_)) => json!("Not Valid!"),
        (1, Value::Number(_)) => json!(-1),
        (1 | 2, map @ Value::Object(_)) => merged(map, json!({"unheardOf": 1})),
        (_, Value::String(_)) => json!(7),
        _ => json!("text"),
    };
    Some(copy)
}

/// Whether there is a CEL rule anywhere in this schema or CRD.
pub fn has_rules(schema: &Value) -> bool {
    match schema {
        Value::Object(map) => map.contains_key(RULES) || map.values().any(has_rules),
        Value::Array(list) => list.iter().any(has_rules),
        _ => false,
    }
}

/// With each field that a rule reads removed, added or changed. Types are kept, since a wrong one stops the rules.
pub fn for_rules(value: &Value, schema: &Value, outer_rules: &str) -> Vec<Value> {
    let own_rules = items(&schema[RULES]).iter().map(|rule| text(&rule["rule"]));
    let rules: String = own_rules.chain([outer_rules]).collect();
    match value {
        Value::Object(map) => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let is_read = |name: &str, field| has_rules(field) || rules.contains(&format!(".{name}"));
            let mut copies = Vec::new();
            for (name, field) in fields.filter(|(name, field)| is_read(name, field)) {
                let old = map.get(name).cloned().unwrap_or_else(|| least(field));
                let toggled = if map.contains_key(name) { Value::Null } else { old.clone() };
                for new in for_rules(&old, field, &rules).into_iter().chain([toggled]) {
                    copies.push(merged(merged(value.clone(), json!({name: null})), json!({name: new})));
                }
            }
            copies
        }
        Value::Array(list) => {
            let item = list.first().cloned().unwrap_or_else(|| least(&schema["items"]));
            let changed = for_rules(&item, &schema["items"], &rules).into_iter().map(|item| json!([item]));
            changed.chain([json!([]), json!([item]), json!([item, item])]).collect()
        }
        _ if schema["enum"].is_array() => items(&schema["enum"]).to_vec(),
        Value::Bool(set) => vec![json!(!set)],
        Value::Number(_) => [0, 2, 1000].map(Value::from).into(),
        _ => ["", "5m", "café", "https://example.test/a"].map(Value::from).into(),
    }
}

/// A small value that is likely to fit.
fn least(schema: &Value) -> Value {
    let required = items(&schema["required"]).iter().map(text);
    match text(&schema["type"]) {
        _ if !schema["default"].is_null() => schema["default"].clone(),
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        "object" => required.map(|name| (name, least(&schema["properties"][name]))).collect(),
        "array" => json!([least(&schema["items"])]),
        "integer" | "number" => schema.get("minimum").cloned().unwrap_or(json!(1)),
        "boolean" => json!(true),
        _ => json!("a"),
    }
}
