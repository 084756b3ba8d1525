//! Checks a document against the config's JSON Schema, so that every mistake is reported with its line.
//!
//! serde alone would stop at the first one. Whatever is wrong is removed, and the rest can still be deserialized.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::Value as Json;

use super::spec::OperatorSet;
use crate::diagnostic::{Diagnostics, Id, Place, did_you_mean, listed};
use crate::k8s::conform::{Mode, conform};
use crate::k8s::schema::Shape;
use crate::yaml::{Node, Value};

pub static SCHEMA: LazyLock<Json> = LazyLock::new(|| {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<OperatorSet>().to_value()
});

/// An entry goes whole when one of these is wrong: without the key, it would be reported again as lacking it.
const DEFINING: [&str; 6] = ["bundle", "image", "namespace", "package", "path", "subscription"];

/// The keys for which empty text has a meaning: the core API group, a finding with no detail, or no proxy.
const MAY_BE_EMPTY: [&str; 7] = ["group", "apiGroup", "apiGroups", "detail", "httpProxy", "httpsProxy", "noProxy"];

/// The keys that an entry with `manage: olm` may have.
const KEYS_UNDER_OLM: [&str; 5] = ["name", "enabled", "subscription", "manage", "ignore"];

/// Whether a number in the input still has its author's spelling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbers {
    AsWritten,
    /// The input has been through kustomize, which turns `4.10` into `4.1`.
    Respelled,
}

/// Returns whether what is left of `set` can be used.
pub fn operator_set(set: &mut Node, file: &Place, numbers: Numbers, found: &mut Diagnostics) -> bool {
    let mut validator = Validator { file, numbers, found };
    let usable = validator.check(set, &SCHEMA, "OperatorSet");
    for entry in set.path_mut(&["spec", "operators"]).into_iter().flat_map(Node::children_mut) {
        validator.operator(entry);
    }
    if let Some(defaults) = set.path_mut(&["spec", "defaults"]) {
        validator.config_of(defaults);
    }
    usable
}

/// Checks a Subscription's `config` for what its type cannot say.
pub fn pod_config(config: &Node, file: &Place, found: &mut Diagnostics) {
    for list in ["env", "volumes", "volumeMounts"] {
        for item in config[list].items().iter().filter(|item| item["name"].is_empty()) {
            let message = format!("this item of `{list}` has no `name`");
            found.add(Id::InvalidConfig, file.at(item.pos), message, "add `name`");
        }
    }
    if let Some(selector) = config.get("selector") {
        let message = "`config.selector` has no effect, in OLM or here: the config applies to every Deployment";
        found.add(Id::IgnoredSetting, file.at(selector.pos), message, "remove it; `patches` can change one Deployment");
    }
}

struct Validator<'a> {
    file: &'a Place,
    numbers: Numbers,
    found: &'a mut Diagnostics,
}

fn words(list: &Json) -> impl Iterator<Item = &str> + Clone {
    list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter().filter_map(Json::as_str)
}

/// The alternatives that a schema offers, each with its own `type`.
fn branches(schema: &Json) -> Vec<&Json> {
    schema["anyOf"].as_array().map_or_else(|| vec![schema], |all| all.iter().flat_map(branches).collect())
}

fn has_type(node: &Node, name: &str) -> bool {
    match node.value {
        Value::Null(_) => false,
        Value::Bool(_) => name == "boolean",
        Value::Number(_) => name == "number" || (name == "integer" && node.int().is_some()),
        Value::Text(_) => name == "string",
        Value::List(_) => name == "array",
        Value::Map(_) => name == "object",
    }
}

impl Validator<'_> {
    fn config_of(&mut self, holder: &mut Node) {
        if let Some(config) = holder.get_mut("config") {
            conform(config, &Shape::named("olm.SubscriptionConfig"), Mode::Strict, self.file, self.found);
            pod_config(config, self.file, self.found);
        }
    }

    /// What the schema cannot say about an entry of `operators`.
    fn operator(&mut self, entry: &mut Node) {
        let name = entry["name"].str().to_owned();
        let mut faults = Diagnostics::default();
        Validator { found: &mut faults, ..*self }.config_of(entry);
        self.found.about(&name, |found| found.append(faults));
        if entry["manage"].str() == "olm" && !entry["subscription"].is_null() {
            for (key, value) in entry.entries().filter(|(key, _)| !KEYS_UNDER_OLM.contains(key)) {
                let message = format!("`{key}` cannot apply to an operator that OLM installs");
                self.invalid(value, message, "remove it, or remove `manage: olm`");
            }
        }
    }

    /// Whether what is left of `node` can be used.
    fn check(&mut self, node: &mut Node, schema: &Json, key: &str) -> bool {
        let branches = branches(schema);
        let Some(schema) = branches.iter().find(|branch| words(&branch["type"]).any(|name| has_type(node, name)))
        else {
            return self.mistyped(node, &branches, key);
        };
        match &node.value {
            Value::Map(_) => self.map(node, schema, key),
            Value::List(items) if items.is_empty() && schema["minItems"].is_number() => {
                self.invalid(node, format!("`{key}` is an empty list"), "list at least one")
            }
            Value::List(items) if !items.is_empty() && schema["items"].is_object() => {
                node.list_mut().retain_mut(|item| self.check(item, &schema["items"], key));
                !node.is_empty()
            }
            Value::Text(text) if schema["enum"].is_array() && !words(&schema["enum"]).any(|word| text == word) => {
                let or_list =
                    if branches.iter().any(|b| b["type"] == "array") { ", or a list in brackets" } else { "" };
                let help = format!("use one of: {}{or_list}", listed(words(&schema["enum"])));
                self.invalid(node, format!("`{key}` cannot be `{text}`"), help)
            }
            Value::Text(text) if text.is_empty() && !MAY_BE_EMPTY.contains(&key) => {
                self.invalid(node, format!("`{key}` is empty"), "give it a value, or remove it")
            }
            Value::Number(_) => self.number(node, schema, key),
            _ => true,
        }
    }

    fn map(&mut self, node: &mut Node, schema: &Json, key: &str) -> bool {
        let Some(properties) = schema["properties"].as_object() else { return true };
        for missing in words(&schema["required"]).filter(|name| node[name].is_null()) {
            self.invalid(node, format!("`{key}` has no `{missing}`"), format!("add `{missing}`"));
        }
        let defining: Vec<&str> =
            DEFINING.into_iter().filter(|name| properties.contains_key(*name) && !node[*name].is_null()).collect();
        node.retain(|name, value| {
            if let Some(property) = properties.get(name) {
                return !value.is_null() && self.check(value, property, name);
            }
            let known = properties.keys().map(String::as_str);
            let help = did_you_mean(name, known.clone(), format!("the keys here are: {}", listed(known)));
            self.found.add(Id::UnknownKey, self.file.at(value.pos), format!("unknown key `{name}` in `{key}`"), help);
            false
        });
        words(&schema["required"]).chain(defining).all(|name| !node[name].is_null())
    }

    fn number(&mut self, node: &mut Node, schema: &Json, key: &str) -> bool {
        if schema["type"] == "integer" || words(&schema["type"]).all(|name| name != "string") {
            let low = schema["minimum"].as_i64().unwrap_or(i32::MIN.into());
            let high = schema["maximum"].as_i64().unwrap_or(i32::MAX.into());
            return node.int().is_some_and(|value| (low..=high).contains(&value))
                || self.invalid(
                    node,
                    format!("`{key}` is out of range"),
                    format!("use a number from {low} to {high}"),
                );
        }
        if self.numbers == Numbers::Respelled {
            let message = format!("`{key}` is a number, and kustomize turns a number such as 4.10 into 4.1");
            return self.invalid(node, message, "quote it");
        }
        node.value = Value::Text(node.spelling().unwrap_or_default().into());
        true
    }

    fn mistyped(&mut self, node: &Node, branches: &[&Json], key: &str) -> bool {
        let name = |name| match name {
            "string" => Some("text"),
            "boolean" => Some("true or false"),
            "integer" => Some("a whole number"),
            "array" => Some("a list"),
            "object" => Some("a map"),
            _ => None,
        };
        let wanted: Vec<_> = branches.iter().flat_map(|branch| words(&branch["type"])).filter_map(name).collect();
        let quotable = wanted.contains(&"text") && node.spelling().is_some();
        let wanted = wanted.join(" or ");
        let help = if quotable { "quote it".into() } else { format!("make it {wanted}") };
        self.invalid(node, format!("`{key}` holds {} where {wanted} belongs", node.describe()), help)
    }

    fn invalid(&mut self, node: &Node, message: String, help: impl Into<String>) -> bool {
        self.found.add(Id::InvalidConfig, self.file.at(node.pos), message, help);
        false
    }
}
