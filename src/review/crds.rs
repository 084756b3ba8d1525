//! Changes to a CRD after which stored objects, or the manifests that made them, no longer work.

use std::collections::HashSet;

use super::{Class, Finding, Side};
use crate::diagnostic::listed;
use crate::yaml::Node;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
/// Keywords whose old and new values cannot be compared, so that any new value counts.
const CONSTRAINTS: [&str; 7] = ["pattern", "format", "multipleOf", "allOf", "anyOf", "oneOf", "not"];
const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];

pub fn review(old: &Side, new: &Side, findings: &mut Vec<Finding>) {
    for (_, crd) in old.only(new).filter(|(_, object)| object.is_crd()) {
        let why = "it stays in the cluster with its objects, but is no longer managed here";
        findings.push(Finding::new(Class::CrdRemoved, &crd.name(), "is removed", "").because(why));
    }
    for (_, crd) in new.only(old).filter(|(_, object)| object.is_crd()) {
        findings.push(Finding::new(Class::CrdAdded, &crd.name(), "is added", ""));
    }
    for (_, before, after) in old.changed(new).filter(|(_, object, _)| object.is_crd()) {
        Comparison { crd: before.name(), findings }.spec(before.spec(), after.spec());
    }
}

struct Comparison<'a> {
    crd: &'a str,
    findings: &'a mut Vec<Finding>,
}

impl Comparison<'_> {
    fn breaks(&mut self, change: &'static str, detail: impl Into<String>) {
        self.findings.push(Finding::new(Class::CrdBreaking, &self.crd, change, detail));
    }

    fn spec(&mut self, old: &Node, new: &Node) {
        for (change, path) in [("changes scope", &["scope"][..]), ("changes kind", &["names", "kind"])] {
            if old.path(path) != new.path(path) {
                self.breaks(change, format!("{} -> {}", old.path(path).str(), new.path(path).str()));
            }
        }
        for version in
            old["versions"].items().iter().filter(|version| version["served"].is_true() || version["storage"].is_true())
        {
            let name = version["name"].str();
            let Some(twin) = new["versions"].items().iter().find(|other| other["name"].str() == name) else {
                self.breaks(
                    if version["storage"].is_true() {
                        "removes the stored version"
                    } else {
                        "removes the served version"
                    },
                    name,
                );
                continue;
            };
            if version["served"].is_true() && !twin["served"].is_true() {
                self.breaks("stops serving", name);
            }
            for (subresource, _) in
                version["subresources"].entries().filter(|(key, _)| twin["subresources"][*key].is_null())
            {
                self.breaks("removes the subresource", format!("{name} {subresource}"));
            }
            self.schema(&version["schema"]["openAPIV3Schema"], &twin["schema"]["openAPIV3Schema"], &format!("{name} "));
        }
    }

    fn schema(&mut self, old: &Node, new: &Node, path: &str) {
        if old == new {
            return;
        }
        let (was, is) = (type_of(old), type_of(new));
        let widens = is == was
            || is == "any"
            || matches!((was, is), ("integer", "number") | ("integer" | "string", "int-or-string"));
        if !widens {
            return self.breaks("retypes", format!("{path}: {was} -> {is}"));
        }
        self.values(old, new, path);
        let required: HashSet<&str> = old["required"].strings().collect();
        // A required field with a default is filled in for the objects that lack it.
        for name in new["required"]
            .strings()
            .filter(|name| !required.contains(name) && new["properties"][name].get("default").is_none())
        {
            self.breaks("newly requires", format!("{path}.{name}"));
        }
        for (name, property) in old["properties"].entries() {
            let is_header = path.ends_with(' ') && matches!(name, "apiVersion" | "kind" | "metadata");
            match new["properties"].get(name).or(new.get("additionalProperties").filter(|values| values.is_map())) {
                Some(twin) => self.schema(property, twin, &format!("{path}.{name}")),
                None if is_header || new[PRESERVE].is_true() => {}
                None => self.breaks("removes the field", format!("{path}.{name}")),
            }
        }
        if old["items"].is_map() && new["items"].is_map() {
            self.schema(&old["items"], &new["items"], &format!("{path}[]"));
        }
        let (old_values, new_values) = (&old["additionalProperties"], &new["additionalProperties"]);
        if old_values.is_map() && new_values.is_map() {
            self.schema(old_values, new_values, &format!("{path}.*"));
        } else if is == "object" && keeps_unknown(old) && !keeps_unknown(new) {
            self.breaks("starts to prune unknown fields in", path.trim_end());
        }
    }

    /// The constraints on one value.
    fn values(&mut self, old: &Node, new: &Node, path: &str) {
        let shown = |node: &Node| if node.is_null() { "none".into() } else { node.to_string() };
        let moved = |key: &str| format!("{path}: {key} {} -> {}", shown(&old[key]), shown(&new[key]));
        if old["default"] != new["default"] {
            self.breaks("changes a default", moved("default"));
        }
        if !new["enum"].is_empty() {
            let allowed: HashSet<String> = new["enum"].items().iter().map(Node::to_string).collect();
            let dropped: Vec<String> =
                old["enum"].items().iter().map(Node::to_string).filter(|value| !allowed.contains(value)).collect();
            if old["enum"].is_empty() {
                self.breaks("narrows an enum", format!("{path}: now only {}", listed(new["enum"].items())));
            } else if !dropped.is_empty() {
                self.breaks("narrows an enum", format!("{path}: drops {}", listed(dropped)));
            }
        }
        for (keys, sign) in [(LOWER_BOUNDS, 1.0), (UPPER_BOUNDS, -1.0)] {
            for key in keys {
                // A length is never below zero, so that bound is no news.
                let unbounded = if sign > 0.0 && key != "minimum" { 0.0 } else { f64::NEG_INFINITY };
                let tightness = |schema: &Node| {
                    let exclusive = match key {
                        "minimum" => "exclusiveMinimum",
                        "maximum" => "exclusiveMaximum",
                        _ => "",
                    };
                    schema[key].float().map_or((unbounded, false), |bound| (bound * sign, schema[exclusive].is_true()))
                };
                if tightness(new) > tightness(old) {
                    self.breaks("narrows a bound", moved(key));
                }
            }
        }
        // A number's format and int-or-string's `anyOf` only restate the type, and generators add both over time.
        let restates = |key: &str| {
            (key == "format" && type_of(new) != "string") || type_of(new) == "int-or-string" && key == "anyOf"
        };
        for key in CONSTRAINTS.into_iter().filter(|key| !new[key].is_null() && new[key] != old[key] && !restates(key)) {
            self.breaks("adds a constraint", moved(key));
        }
        if old["nullable"].is_true() && !new["nullable"].is_true() {
            self.breaks("no longer allows null in", path);
        }
        let rules = |schema: &Node| -> HashSet<String> {
            let text = |validation: &Node| validation["rule"].str().split_whitespace().collect::<Vec<_>>().join(" ");
            schema["x-kubernetes-validations"].items().iter().map(text).collect()
        };
        for rule in rules(new).difference(&rules(old)) {
            self.breaks("adds a constraint", format!("{path}: rule {rule}"));
        }
    }
}

fn type_of(schema: &Node) -> &str {
    if schema["x-kubernetes-int-or-string"].is_true() {
        "int-or-string"
    } else {
        schema["type"].text().unwrap_or("any")
    }
}

fn keeps_unknown(schema: &Node) -> bool {
    schema[PRESERVE].is_true() || schema["additionalProperties"].is_map() || schema["additionalProperties"].is_true()
}
