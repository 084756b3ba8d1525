//! The constraints of a CRD's schema on values. The formats of text are not among them.

use std::collections::HashSet;

use super::fault::{Fault, Problem};
use super::rules;
use super::schema::{matches, schema_of};
use crate::diagnostic::listed;
use crate::yaml::{Node, Value};

#[derive(Default)]
pub struct ValueChecker {
    pub faults: Vec<Fault>,
}

impl ValueChecker {
    fn refuse(&mut self, node: &Node, path: &str, what: &str) {
        self.faults.push(Fault::new(Problem::Invalid, node, path, what));
    }

    pub fn check(&mut self, node: &Node, schema: &Node, path: &str) {
        if node.is_null() && schema["nullable"].is_true() {
            return;
        }
        if let Some(wanted) = wanted_type(node, schema) {
            return self.refuse(node, path, &format!("holds {} where {wanted} belongs", node.describe()));
        }
        let allowed = schema["enum"].items();
        let is_same = |other: &Node| other == node || (node.float().is_some() && other.float() == node.float());
        if !allowed.is_empty() && !allowed.iter().any(is_same) {
            self.refuse(node, path, &format!("is not one of {}", listed(allowed)));
        }
        match &node.value {
            Value::Number(_) => self.number(node, node.float().unwrap_or_default(), schema, path),
            Value::Text(text) => self.text(node, text, schema, path),
            Value::List(items) => self.list(node, items, schema, path),
            Value::Map(_) => self.map(node, schema, path),
            Value::Null(_) | Value::Bool(_) => {}
        }
        self.alternatives(node, schema, path);
        self.faults.extend(rules::faults(node, schema, path));
    }

    fn number(&mut self, node: &Node, number: f64, schema: &Node, path: &str) {
        let is_beyond = |bound: &str, exclusive: &str, order| {
            let side = schema[bound].float().and_then(|bound| number.partial_cmp(&bound));
            side.is_some_and(|side| side == order || (side.is_eq() && schema[exclusive].is_true()))
        };
        if is_beyond("minimum", "exclusiveMinimum", std::cmp::Ordering::Less) {
            self.refuse(node, path, &format!("is too small for its minimum of {}", schema["minimum"]));
        }
        if is_beyond("maximum", "exclusiveMaximum", std::cmp::Ordering::Greater) {
            self.refuse(node, path, &format!("is too large for its maximum of {}", schema["maximum"]));
        }
        let times = schema["multipleOf"].float().map(|step| number / step);
        if times.is_some_and(|times| (times - times.round()).abs() > 1e-9) {
            self.refuse(node, path, &format!("is not a multiple of {}", schema["multipleOf"]));
        }
        if schema["format"].str() == "int32" && node.int().is_some_and(|whole| i32::try_from(whole).is_err()) {
            self.refuse(node, path, "does not fit in 32 bits");
        }
    }

    /// `measure` is the end of the keywords that bound it, as in `minLength`.
    fn size(&mut self, node: &Node, size: usize, measure: &str, schema: &Node, path: &str) {
        let bound = |side: &str| usize::try_from(schema[&*format!("{side}{measure}")].int()?).ok();
        if let Some(least) = bound("min").filter(|least| size < *least) {
            self.refuse(node, path, &format!("is too short for its min{measure} of {least}"));
        }
        if let Some(most) = bound("max").filter(|most| size > *most) {
            self.refuse(node, path, &format!("is too long for its max{measure} of {most}"));
        }
    }

    fn text(&mut self, node: &Node, text: &str, schema: &Node, path: &str) {
        self.size(node, text.chars().count(), "Length", schema, path);
        if let Some(format) = schema["format"].text() {
            let what = format!("is not checked against the format {format}");
            self.faults.push(Fault::new(Problem::Format, node, path, what));
        }
        let Some(pattern) = schema["pattern"].text() else { return };
        match matches(text, pattern) {
            Some(true) => {}
            Some(false) => self.refuse(node, path, &format!("does not match {pattern}")),
            None => {
                let what = format!("is not checked against {pattern}, which only Go can read");
                self.faults.push(Fault::new(Problem::Unchecked, node, path, what));
            }
        }
    }

    fn list(&mut self, node: &Node, items: &[Node], schema: &Node, path: &str) {
        self.size(node, items.len(), "Items", schema, path);
        let mut seen = HashSet::new();
        for (index, item) in items.iter().enumerate() {
            let path = format!("{path}[{index}]");
            self.check(item, &schema["items"], &path);
            let identity = match schema["x-kubernetes-list-type"].str() {
                "set" => item.clone(),
                "map" => Node::list(schema["x-kubernetes-list-map-keys"].strings().map(|key| &item[key])),
                _ => continue,
            };
            if !seen.insert(identity.to_string()) {
                self.refuse(item, &path, "repeats an earlier item");
            }
        }
    }

    fn map(&mut self, node: &Node, schema: &Node, path: &str) {
        self.size(node, node.entries().count(), "Properties", schema, path);
        let header = ["apiVersion", "kind"].into_iter().filter(|_| schema["x-kubernetes-embedded-resource"].is_true());
        for missing in schema["required"].strings().chain(header).filter(|key| node.get(key).is_none()) {
            self.refuse(node, &format!("{path}.{missing}"), "is required");
        }
        for (key, value) in node.entries() {
            if let Some(schema) = schema_of(schema, key) {
                self.check(value, schema, &format!("{path}.{key}"));
            }
        }
    }

    fn alternatives(&mut self, node: &Node, schema: &Node, path: &str) {
        let fits = |schema: &&Node| {
            let mut trial = Self::default();
            trial.check(node, schema, path);
            trial.faults.iter().all(|fault| !fault.is_certain())
        };
        let fitting = |keyword: &str| schema.get(keyword).map(|choices| choices.items().iter().filter(fits).count());
        for part in schema["allOf"].items() {
            self.check(node, part, path);
        }
        if fitting("anyOf") == Some(0) {
            self.refuse(node, path, "fits none of the choices of its `anyOf`");
        }
        if let Some(count) = fitting("oneOf").filter(|count| *count != 1) {
            self.refuse(node, path, &format!("fits {count} of the choices of its `oneOf`"));
        }
        if schema.get("not").as_ref().is_some_and(fits) {
            self.refuse(node, path, "is what its `not` forbids");
        }
    }
}

/// What the schema wants, if `node` is something else.
fn wanted_type(node: &Node, schema: &Node) -> Option<&'static str> {
    let is_text = matches!(node.value, Value::Text(_));
    let is_whole = node.float().is_some_and(|number| number.fract() == 0.0);
    let (fits, wanted) = match schema["type"].str() {
        _ if schema["x-kubernetes-int-or-string"].is_true() => (is_text || is_whole, "text or a whole number"),
        // As Go reads bytes, they may be a list of numbers.
        "string" if schema["format"].str() == "byte" => (is_text || node.is_list(), "text"),
        "string" => (is_text, "text"),
        "integer" => (is_whole, "a whole number"),
        "number" => (node.float().is_some(), "a number"),
        "boolean" => (matches!(node.value, Value::Bool(_)), "true or false"),
        "array" => (node.is_list(), "a list"),
        "object" => (node.is_map(), "a map"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
