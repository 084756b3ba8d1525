//! A change to one live object, as a function of what that object is at the time.

use std::fmt;

use crate::diagnostic::listed;
use crate::k8s::Object;
use crate::migrate::fields::{OWN_MANAGER, Transfer};
use crate::migrate::live::{finalizers, is_being_deleted};
use crate::migrate::overwrites::Overwrite;
use crate::migrate::{FINALIZER, marks};
use crate::yaml::{Node, map};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Hold,
    Release,
    /// Removes OLM's marks, except those that this has.
    Unmark(Node),
    Mark(Node),
    Transfer(Transfer),
    PutBack(Vec<Overwrite>),
    /// A JSON merge patch, and what it does in words.
    Merge(&'static str, Node),
}

impl Edit {
    pub fn remove_labels<'a>(what: &'static str, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let labels = Node::map(keys.into_iter().map(|key| (key, Node::default())));
        Self::Merge(what, map! { "metadata" => map! { "labels" => labels } })
    }

    pub fn set_label(what: &'static str, key: &str, value: &str) -> Self {
        Self::Merge(what, map! { "metadata" => map! { "labels" => map! { key => value } } })
    }

    pub fn set_spec(what: &'static str, key: &str, value: impl Into<Node>) -> Self {
        Self::Merge(what, map! { "spec" => map! { key => value.into() } })
    }

    /// What is put back is someone else's, and a later migration must not take it for ours.
    pub fn manager(&self) -> &'static str {
        if matches!(self, Self::PutBack(_)) { "olmrender-rollback" } else { OWN_MANAGER }
    }

    /// The JSON merge patch that does this, unless it is done already.
    pub fn patch(&self, object: &Object) -> Option<Node> {
        let mut body = object.body.clone();
        let is_held = finalizers(object).any(|finalizer| finalizer == FINALIZER);
        match self {
            // No finalizer can be added to an object that is being deleted.
            Self::Hold if is_held || is_being_deleted(object) => {}
            Self::Hold => body.make_path(&["metadata", "finalizers"]).list_mut().push(FINALIZER.into()),
            Self::Release if !is_held => {}
            Self::Release => {
                body.make_path(&["metadata", "finalizers"]).list_mut().retain(|other| other.str() != FINALIZER);
            }
            Self::Unmark(spared) => marks::remove(body.make("metadata"), spared),
            Self::Mark(saved) => marks::restore(body.make("metadata"), saved),
            Self::Transfer(transfer) => transfer.apply(&mut body),
            Self::PutBack(fields) => fields.iter().for_each(|field| field.put_back(&mut body)),
            Self::Merge(_, patch) => merge(&mut body, patch),
        }
        let mut patch = difference(&object.body, &body)?;
        // A list is replaced whole, so the patch must fail if someone has changed the object since it was read.
        if matches!(self, Self::PutBack(_)) || patch["metadata"].entries().any(|(_, value)| value.is_list()) {
            patch.make("metadata").set("resourceVersion", &object.body["metadata"]["resourceVersion"]);
        }
        Some(patch)
    }
}

fn merge(node: &mut Node, patch: &Node) {
    for (key, value) in patch.entries() {
        match value {
            _ if value.is_null() => _ = node.remove(key),
            _ if value.is_map() => merge(node.make(key), value),
            _ => node.set(key, value),
        }
    }
}

fn difference(old: &Node, new: &Node) -> Option<Node> {
    if !old.is_map() || !new.is_map() {
        return (old != new).then(|| new.clone());
    }
    let keys = old.entries().chain(new.entries()).map(|(key, _)| key);
    let changed = Node::map(keys.filter_map(|key| Some((key, difference(&old[key], &new[key])?))));
    (!changed.is_empty()).then_some(changed)
}

/// Reads on into the name of an object.
impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hold => write!(f, "add the finalizer {FINALIZER} to"),
            Self::Release => write!(f, "remove the finalizer {FINALIZER} from"),
            Self::Unmark(_) => f.write_str("remove OLM's marks from"),
            Self::Mark(_) => f.write_str("put OLM's marks back on"),
            Self::Transfer(transfer) => write!(f, "give {} the fields of", transfer.to),
            Self::PutBack(fields) => write!(f, "put back {} in", listed(fields)),
            Self::Merge(what, _) => f.write_str(what),
        }
    }
}
