//! Makes a document fit its type, as decoding it into Go structs would.
//!
//! OLM parity: an unknown field vanishes and a key matches in any letter case. Server-side apply would reject both.

use super::schema::{Shape, Struct};
use crate::diagnostic::{Diagnostics, Id, Place, did_you_mean};
use crate::yaml::{Node, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Someone else's object that passes through: repair it with warnings, and change nothing that is valid.
    Faithful,
    /// Someone else's input that we build on: repair it with warnings, and remove null fields.
    Tidy,
    /// The user's OLM objects: as `Tidy`, but a key that OLM would not read is an error.
    KnownKeys,
    /// Our own config: as `Tidy`, but what would be repaired is an error.
    Strict,
}

impl Mode {
    fn refuses_unknown_keys(self) -> bool {
        matches!(self, Self::KnownKeys | Self::Strict)
    }
}

pub fn conform(node: &mut Node, shape: &Shape, mode: Mode, file: &Place, found: &mut Diagnostics) {
    Walk { mode, file, found }.node(node, shape, "this value");
}

struct Walk<'a> {
    mode: Mode,
    file: &'a Place,
    found: &'a mut Diagnostics,
}

impl Walk<'_> {
    fn node(&mut self, node: &mut Node, shape: &Shape, key: &str) {
        match (shape, &node.value) {
            (Shape::Struct { .. }, _) if node.bulk().is_some() && self.mode == Mode::Faithful => {}
            (Shape::Struct { definition, .. }, Value::Map(_)) => self.fields(node, definition),
            (Shape::List { item, .. }, Value::List(_)) | (Shape::Map(item), Value::Map(_)) => {
                self.elements(node, item, key);
            }
            (Shape::Any | Shape::Struct { loose: true, .. }, _)
            | (_, Value::Null(_))
            | (Shape::Text | Shape::Scalar | Shape::Quantity, Value::Text(_))
            | (Shape::Number | Shape::Scalar | Shape::Quantity, Value::Number(_))
            | (Shape::Bool, Value::Bool(_)) => {}
            (Shape::Int, _) if node.int().is_some() => {}
            _ => self.mistyped(node, shape, key),
        }
    }

    fn elements(&mut self, collection: &mut Node, shape: &Shape, key: &str) {
        let text = matches!(shape, Shape::Text);
        if self.mode != Mode::Faithful && collection.is_list() && !text {
            collection.list_mut().retain(|item| !item.is_null());
        }
        for element in collection.children_mut() {
            // Go reads null as the empty string, which matters in `apiGroups`. kustomize reads a null label otherwise.
            if text && element.is_null() && (self.mode != Mode::Faithful || matches!(key, "labels" | "annotations")) {
                element.value = Value::Text("".into());
            }
            self.node(element, shape, key);
        }
    }

    fn fields(&mut self, node: &mut Node, definition: &Struct) {
        let mut respelled = Vec::new();
        node.retain(|key, value| {
            if let Some(shape) = definition.field(key) {
                self.node(value, shape, key);
                return self.mode == Mode::Faithful || !value.is_null();
            }
            let twin = definition.fields().iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
            match twin {
                Some((name, shape)) if !self.mode.refuses_unknown_keys() => {
                    let message = format!("`{key}` is read as `{name}`");
                    let help = format!("spell it `{name}`");
                    self.found.add(Id::CorrectedField, self.file.at(value.pos), message, help);
                    self.node(value, shape, name);
                    respelled.push((*name, key > *name, std::mem::take(value)));
                }
                None if definition.is_partial() => return true,
                _ => self.unknown(key, value, definition),
            }
            false
        });
        // Go meets keys in sorted order, and the last spelling wins.
        for (name, sorts_later, value) in respelled {
            if !value.is_null() && (sorts_later || node[name].is_null()) {
                node.set(name, value);
            }
        }
    }

    fn unknown(&mut self, key: &str, value: &Node, definition: &Struct) {
        let place = self.file.at(value.pos);
        let owner = definition.name.rsplit('.').next().unwrap_or_default();
        let known = definition.fields().iter().map(|(name, _)| *name);
        let help = did_you_mean(key, known, "move or remove it");
        if self.mode.refuses_unknown_keys() {
            self.found.add(Id::UnknownKey, place, format!("unknown key `{key}` in {owner}"), help);
        } else {
            self.found.add(
                Id::DroppedField,
                place,
                format!("`{key}` is not a field of {owner}, and is left out"),
                help,
            );
        }
    }

    fn mistyped(&mut self, node: &mut Node, shape: &Shape, key: &str) {
        let (wanted, repaired) = match shape {
            Shape::Text | Shape::Scalar | Shape::Quantity => ("text", node.spelling().map(Node::from)),
            Shape::Int => ("a whole number", node.str().parse::<i64>().ok().map(Node::from)),
            Shape::Number => ("a number", node.str().parse::<i64>().ok().map(Node::from)),
            Shape::Bool => ("a boolean", node.str().parse::<bool>().ok().map(Node::from)),
            Shape::List { .. } => ("a list", None),
            Shape::Any | Shape::Map(_) | Shape::Struct { .. } => ("a map", None),
        };
        let place = self.file.at(node.pos);
        let message = format!("`{key}` holds {} where {wanted} belongs", node.describe());
        let help = match (&repaired, shape) {
            (Some(_), Shape::Text | Shape::Scalar | Shape::Quantity) => "put the value in quotes".into(),
            (Some(_), _) => "remove the quotes".into(),
            (None, _) => format!("make it {wanted}"),
        };
        match repaired {
            _ if self.mode == Mode::Strict => self.found.add(Id::InvalidConfig, place, message, help),
            None => self.found.add(Id::InvalidObject, place, message, help),
            Some(repaired) => {
                self.found.add(Id::CorrectedField, place, format!("{message}, and is read as {repaired}"), help);
                node.value = repaired.value;
            }
        }
    }
}
