//! `values.schema.json`, by which Helm refuses a value that it would otherwise ignore.

use serde_json::{Map, Value as Json, json};

use crate::bundle::{Csv, InstallMode};
use crate::k8s::names;
use crate::k8s::schema::{Shape, Struct};

const WORD: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

pub fn values(csv: &Csv) -> String {
    let name = json!({"type": "string", "minLength": 1});
    let switch = json!({"enum": ["auto", true, false]});
    let mut definitions = Map::new();
    let mut issuer = closed(json!({"name": name, "kind": name, "group": name}), &[]);
    issuer["dependencies"] = json!({"kind": ["name"], "group": ["name"]});
    let provider = json!({"enum": ["cert-manager", "service-ca", "manual"]});
    let apis = json!({"type": "array", "items": {"type": "string", "pattern": format!("^{WORD}(\\.{WORD})+$")}});
    let properties = json!({
        "watch": watch(csv),
        "certificates": closed(json!({"provider": provider, "issuerRef": issuer, "caBundle": {"type": "string"}}), &["provider"]),
        "config": config(&mut definitions),
        "imagePullSecrets": {"type": "array", "items": {"anyOf": [name, closed(json!({"name": name}), &["name"])]}},
        "access": closed(json!({"aggregate": {"type": "boolean"}, "apis": apis}), &["aggregate"]),
        // Helm adds `global` to the values of a subchart, and of a chart that has become one.
        "crds": closed(json!({"install": {"type": "boolean"}, "global": {}}), &["install"]),
        "global": {},
        "enabled": {"type": "boolean", "description": "Only for a parent chart's `condition`. This chart does not read it."},
        "shared": closed(json!({"install": switch}), &["install"]),
        "extras": closed(json!({"install": switch}), &["install"]),
    });
    let mut schema = closed(properties, &["watch", "certificates", "access", "crds", "shared", "extras"]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["definitions"] = definitions.into();
    format!("{schema:#}\n")
}

/// A map that has no other keys.
fn closed(properties: Json, required: &[&str]) -> Json {
    let mut schema = json!({"type": "object", "additionalProperties": false});
    schema["properties"] = properties;
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

/// What depends on the release's namespace is left to a template.
fn watch(csv: &Csv) -> Json {
    let words = [(InstallMode::All, "all"), (InstallMode::Own, "own")];
    let words: Vec<&str> = words.into_iter().filter_map(|(mode, word)| csv.supports(mode).then_some(word)).collect();
    let takes_list = csv.install_modes != [InstallMode::All];
    let namespace = json!({"type": "string", "pattern": format!("^{WORD}$"), "maxLength": names::MAX_LABEL});
    let mut list = json!({"type": "array", "items": namespace});
    if !csv.supports(InstallMode::Multi) {
        list["maxItems"] = 1.into();
    }
    match (words.is_empty(), takes_list) {
        (true, _) => list,
        (false, false) => json!({"enum": words}),
        (false, true) => json!({"if": {"type": "array"}, "then": list, "else": {"enum": words}}),
    }
}

/// A Subscription's `config`, from the table that the config file is checked against.
fn config(definitions: &mut Map<String, Json>) -> Json {
    let Shape::Struct { definition, .. } = Shape::named("olm.SubscriptionConfig") else { return json!({}) };
    let mut schema = of_struct(definition, definitions);
    // It has no effect, in OLM or here.
    schema["properties"].as_object_mut().map(|properties| properties.remove("selector"));
    for list in ["env", "volumes", "volumeMounts"] {
        let item = schema["properties"][list]["items"].take();
        schema["properties"][list]["items"] = json!({"allOf": [item, {"required": ["name"]}]});
    }
    schema
}

fn of_struct(definition: &Struct, definitions: &mut Map<String, Json>) -> Json {
    let fields = definition.fields().iter().map(|(name, shape)| (*name, of_shape(shape, definitions)));
    closed(fields.collect(), &[])
}

fn of_shape(shape: &Shape, definitions: &mut Map<String, Json>) -> Json {
    match shape {
        Shape::Any | Shape::Struct { loose: true, .. } => json!({}),
        Shape::Text => json!({"type": "string"}),
        Shape::Int => json!({"type": "integer"}),
        Shape::Number => json!({"type": "number"}),
        Shape::Bool => json!({"type": "boolean"}),
        Shape::Scalar | Shape::Quantity => json!({"type": ["string", "number"]}),
        Shape::List { item, .. } => json!({"type": "array", "items": of_shape(item, definitions)}),
        Shape::Map(value) => json!({"type": "object", "additionalProperties": of_shape(value, definitions)}),
        Shape::Struct { definition, .. } => {
            if !definitions.contains_key(definition.name) {
                definitions.insert(definition.name.into(), Json::Null);
                let schema = of_struct(definition, definitions);
                definitions.insert(definition.name.into(), schema);
            }
            json!({"$ref": format!("#/definitions/{}", definition.name)})
        }
    }
}
