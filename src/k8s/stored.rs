//! Writes an object as the API server will store it. Whatever it rewrites, Argo CD shows as a difference for ever.

use super::quantity::{self, Precision};
use super::schema::{self, Shape, Struct};
use super::{Object, rbac};
use crate::yaml::{Node, Value};

/// Changes no meaning. An object of a kind that is not built in is stored as it is sent.
pub fn normalize(object: &mut Object) {
    if schema::builtin(object.group(), object.kind()).is_none() || object.is_encrypted() {
        return;
    }
    if let Some(body) = stored(&object.body, &Shape::of(object.api_version(), object.kind()), Precision::Nano) {
        object.body = body;
    }
}

pub(super) fn is_kept(node: &Node, shape: &Shape) -> bool {
    stored(node, shape, Precision::Nano).is_none()
}

/// `None` if the value is stored as it is. Trees are shared, so only what changes is copied.
fn stored(node: &Node, shape: &Shape, precision: Precision) -> Option<Node> {
    let value = match (shape, &node.value) {
        (Shape::Quantity, _) => {
            let canonical = quantity::canonical(node.text().or(node.spelling())?, precision)?;
            (canonical != node.str()).then(|| Node::from(canonical))?
        }
        (Shape::List { item, .. }, Value::List(items)) => {
            let mut changed = None;
            for (index, old) in items.iter().enumerate() {
                if let Some(new) = stored(old, item, precision) {
                    changed.get_or_insert_with(|| node.clone()).list_mut()[index] = new;
                }
            }
            changed?
        }
        (Shape::Map(value), Value::Map(_)) => {
            let mut changed = None;
            for (key, old) in node.entries() {
                if let Some(new) = stored(old, value, Precision::Milli) {
                    changed.get_or_insert_with(|| node.clone()).set(key, new);
                }
            }
            changed?
        }
        (Shape::Struct { definition, .. }, Value::Map(_)) if node.bulk().is_none() => fields(node, definition)?,
        _ => return None,
    };
    Some(Node { pos: node.pos, ..value })
}

fn fields(node: &Node, definition: &Struct) -> Option<Node> {
    let mut changed = None;
    for (key, old) in node.entries() {
        // Most of a CRD is such text, which stays as it is whatever its field.
        if old.text().is_some() && !definition.has_quantity() && overwritten(node, key, definition).is_none() {
            continue;
        }
        let Some(shape) = definition.field(key) else { continue };
        if is_dropped(old, key, shape, definition) {
            changed.get_or_insert_with(|| node.clone()).remove(key);
        } else if let Some(new) = stored(old, shape, Precision::Nano).or_else(|| overwritten(node, key, definition)) {
            changed.get_or_insert_with(|| node.clone()).set(key, new);
        }
    }
    changed
}

fn is_dropped(value: &Node, key: &str, shape: &Shape, owner: &Struct) -> bool {
    let is_zero = || value.is_empty() || value.is_false() || value.int() == Some(0);
    match shape {
        _ if value.is_null() => true,
        Shape::List { .. } | Shape::Map(_) => value.is_empty(),
        Shape::Text | Shape::Int | Shape::Number | Shape::Bool => is_zero() && owner.omits_zero(key),
        Shape::Scalar => key == "targetPort" && is_zero(),
        _ => false,
    }
}

/// The value that the server puts in place of the one that was sent.
fn overwritten(node: &Node, key: &str, owner: &Struct) -> Option<Node> {
    let value = match key {
        "serviceAccount" if owner.name == "core.v1.PodSpec" => node["serviceAccountName"].text()?,
        "apiGroup" if owner.name == "rbac.v1.RoleRef" && node[key].is_empty() => rbac::GROUP,
        _ => return None,
    };
    (value != node[key].str()).then(|| value.into())
}
