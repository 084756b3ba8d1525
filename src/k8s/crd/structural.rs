//! Turns any OpenAPI schema into a structural one.
//!
//! The result accepts every object that the original accepted. A constraint that `v1` cannot express is dropped,
//! never tightened.

use crate::yaml::{Node, map};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "not", "oneOf"];
const UNSUPPORTED: [&str; 8] =
    ["$ref", "$schema", "additionalItems", "definitions", "dependencies", "id", "patternProperties", "uniqueItems"];

/// Regular expression syntax that Go lacks. `v1beta1` did not check a pattern until an object was stored.
const NOT_IN_GO: [&str; 9] = ["(?=", "(?!", "(?<=", "(?<!", "(?>", r"\1", r"\2", r"\u", r"\Z"];

pub fn root(schema: &mut Node, preserve: bool) {
    let preserve = preserve || schema.is_empty();
    schema.set("type", "object");
    schema.retain(|key, _| !matches!(key, "additionalProperties" | "nullable"));
    node(schema, preserve);
    resource_header(schema);
    // The API server validates metadata itself, and lets a schema restrict only the name.
    if let Some(metadata) = schema.path_mut(&["properties", "metadata"]) {
        metadata.retain(|key, _| matches!(key, "type" | "properties"));
        metadata.make("properties").retain(|key, _| matches!(key, "name" | "generateName"));
        metadata.remove_if_empty("properties");
    }
    drop_junctors(schema, |_, branch| branch["properties"].get("metadata").is_none());
}

fn node(schema: &mut Node, preserve: bool) {
    if !schema.is_map() {
        *schema = Node::empty_map();
    }
    schema.retain(|key, value| match key {
        "type" => TYPES.contains(&value.str()),
        // Defaults were never applied while unknown fields were kept.
        "default" => !preserve,
        "pattern" => {
            let pattern = value.str().replace(r"\\", "");
            !NOT_IN_GO.iter().any(|syntax| pattern.contains(syntax))
        }
        PRESERVE | INT_OR_STRING | EMBEDDED => value.is_true(),
        _ => !value.is_null() && !UNSUPPORTED.contains(&key),
    });
    let int_or_string = int_or_string(schema);
    children(schema, preserve);
    if schema[EMBEDDED].is_true() {
        schema.set("type", "object");
        resource_header(schema);
    }
    let has_values = schema["additionalProperties"].is_map();
    match schema["type"].str() {
        "" if !int_or_string => {
            // An untyped field took any value, null included.
            if !schema[PRESERVE].is_true() || preserve {
                schema.set("nullable", true);
            }
            schema.set(PRESERVE, true);
        }
        "object" if preserve && !has_values => schema.set(PRESERVE, true),
        _ => {}
    }
    topology(schema);
    drop_junctors(schema, only_validates);
    if int_or_string {
        schema.set("anyOf", Node::list([map! { "type" => "integer" }, map! { "type" => "string" }]));
    }
}

fn children(schema: &mut Node, preserve: bool) {
    for property in schema.each_mut("properties") {
        node(property, preserve);
    }
    // `additionalProperties: true` would prune whatever is nested inside the extra fields.
    let extra = schema.remove("additionalProperties").unwrap_or_default();
    if extra.is_map() && schema["properties"].is_empty() {
        schema.set("additionalProperties", extra);
        node(schema.make("additionalProperties"), preserve);
    } else if extra.is_map() || (extra.is_true() && preserve) {
        schema.set(PRESERVE, true);
    } else if extra.is_true() {
        schema.set("additionalProperties", extra);
    }
    if schema["type"].str() == "array" || schema.get("items").is_some() {
        node(schema.make("items"), preserve);
    }
}

/// Recognises the old spelling of int-or-string, a choice between the two types.
fn int_or_string(schema: &mut Node) -> bool {
    let is_the_choice = |branches: &Node| {
        let mut types: Vec<_> = branches.items().iter().map(|branch| branch["type"].str()).collect();
        types.sort_unstable();
        types == ["integer", "string"]
    };
    let chosen = schema["type"].is_null() && (is_the_choice(&schema["anyOf"]) || is_the_choice(&schema["oneOf"]));
    if !chosen && !schema[INT_OR_STRING].is_true() {
        return false;
    }
    schema.retain(|key, _| !matches!(key, "type" | PRESERVE | EMBEDDED));
    schema.set(INT_OR_STRING, true);
    true
}

fn resource_header(schema: &mut Node) {
    for (field, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(property) = schema.path_mut(&["properties", field]).filter(|p| p["type"].str() != wanted) {
            *property = map! { "type" => wanted };
        }
    }
}

/// Drops list and map semantics whose preconditions `v1` checks and `v1beta1` did not.
fn topology(schema: &mut Node) {
    let items = &schema["items"];
    let is_scalar =
        |schema: &Node| !matches!(schema["type"].str(), "" | "array" | "object") && !schema["nullable"].is_true();
    let is_key = |key: &str| {
        let property = &items["properties"][key];
        is_scalar(property) && (items["required"].strings().any(|name| name == key) || !property["default"].is_null())
    };
    let sound = schema["type"].str() == "array"
        && match schema[LIST_TYPE].str() {
            "map" => {
                items["type"].str() == "object"
                    && !schema[LIST_KEYS].is_empty()
                    && schema[LIST_KEYS].strings().all(is_key)
            }
            "set" => schema[LIST_KEYS].is_empty() && (is_scalar(items) || items[MAP_TYPE].str() == "atomic"),
            "atomic" => schema[LIST_KEYS].is_empty(),
            _ => false,
        };
    let is_object = schema["type"].str() == "object";
    schema.retain(|key, _| match key {
        LIST_TYPE | LIST_KEYS => sound,
        MAP_TYPE => is_object,
        _ => true,
    });
}

fn branches(junctor: &Node) -> &[Node] {
    if junctor.is_map() { std::slice::from_ref(junctor) } else { junctor.items() }
}

/// A junctor goes whole: editing one branch of `oneOf` or `not` could make it refuse more.
fn drop_junctors(schema: &mut Node, allowed: impl Fn(&Node, &Node) -> bool) {
    for junctor in JUNCTORS {
        if !branches(&schema[junctor]).iter().all(|branch| allowed(schema, branch)) {
            schema.remove(junctor);
        }
    }
}

/// Whether a junctor's branch only constrains values, and only of fields that `outer` declares.
fn only_validates(outer: &Node, branch: &Node) -> bool {
    outer.is_map()
        && branch.is_map()
        && branch.entries().all(|(key, value)| match key {
            "type" | "title" | "description" | "default" | "nullable" | "additionalProperties" => false,
            "items" => only_validates(&outer["items"], value),
            "properties" => value.entries().all(|(name, inner)| only_validates(&outer["properties"][name], inner)),
            _ if JUNCTORS.contains(&key) => branches(value).iter().all(|inner| only_validates(outer, inner)),
            _ => !key.starts_with("x-kubernetes-") && !UNSUPPORTED.contains(&key),
        })
}
