//! `managedFields`: the API server's record of who has written each field.

use crate::yaml::{Node, map};

/// The names under which OLM writes.
pub const OLM_MANAGERS: [&str; 5] =
    ["olm", "catalog", "olm.install", "olm-ownership-labeller", "operator-lifecycle-manager"];

/// The name under which we edit objects.
pub const OWN_MANAGER: &str = "olmrender";

#[derive(Clone, Debug, PartialEq)]
pub struct Transfer {
    pub from: Vec<String>,
    pub to: String,
    /// `Apply` or `Update`. A server-side apply removes a field only if its manager holds that by `Apply`.
    pub operation: &'static str,
}

fn entries(body: &Node) -> impl Iterator<Item = &Node> {
    body["metadata"]["managedFields"].items().iter().filter(|entry| entry["subresource"].is_empty())
}

impl Transfer {
    /// Joins the entries of all the managers into one.
    pub fn apply(&self, body: &mut Node) {
        let is_given = |entry: &Node| {
            entry["subresource"].is_empty() && self.from.iter().any(|name| name == entry["manager"].str())
        };
        if !entries(body).any(is_given) {
            return;
        }
        let is_taker = |entry: &Node| {
            entry["subresource"].is_empty()
                && entry["manager"].str() == self.to
                && entry["operation"].str() == self.operation
        };
        let mut joined = map! { "manager" => &self.to, "operation" => self.operation, "apiVersion" => &body["apiVersion"], "fieldsType" => "FieldsV1" };
        let all = body.make_path(&["metadata", "managedFields"]).list_mut();
        for entry in all.extract_if(.., |entry| is_given(entry) || is_taker(entry)) {
            unite(joined.make("fieldsV1"), &entry["fieldsV1"]);
            joined.set("time", &entry["time"]);
        }
        all.push(joined);
    }
}

/// An empty map stands for the field itself, which among children is spelled `.`.
fn unite(set: &mut Node, other: &Node) {
    if set.is_null() {
        set.clone_from(other);
        return;
    }
    if set.is_empty() != other.is_empty() {
        set.set(".", Node::empty_map());
    }
    for (key, child) in other.entries() {
        unite(set.make(key), child);
    }
}
