//! The document tree.
//!
//! Collections are shared and copied on write, so a CRD that thirty clusters use is held once, and annotating it
//! copies only the path to its metadata. Maps are sorted by key: output does not depend on how the input was ordered.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use compact_str::CompactString;

use super::entries::{Entries, Entry, sort_entries};
use super::number::Number;
use crate::diagnostic::Pos;

/// A value and where it was read. Under a key, the position is the key's. Equality ignores it.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub pos: Pos,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Null(Null),
    Bool(bool),
    Number(Box<Number>),
    Text(CompactString),
    List(Arc<Vec<Node>>),
    Map(Entries),
}

/// How a null was written. Equality ignores that.
#[derive(Clone, Copy, Debug, Eq)]
pub enum Null {
    Spelled,
    /// Nothing follows the key.
    Blank,
}

impl PartialEq for Null {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::Null(Null::Spelled)
    }
}

const SMALL_MAP: usize = 12;

static NULL: Node = Node { value: Value::Null(Null::Spelled), pos: Pos { line: 0, column: 0 } };

/// Builds a map node: `map! { "name" => name }`.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::yaml::Node::map([$(($key, $crate::yaml::Node::from($value))),*])
    };
}
pub(crate) use map;

impl Node {
    /// A map of these entries. Of two with one key, the last wins.
    pub fn map<K: Into<CompactString>>(entries: impl IntoIterator<Item = (K, Node)>) -> Self {
        let mut entries: Vec<Entry> = entries.into_iter().map(|(key, node)| (key.into(), node)).collect();
        sort_entries(&mut entries, |_, _| {});
        Value::Map(entries.into()).into()
    }

    pub fn empty_map() -> Self {
        Value::Map(Entries::Built(Arc::default())).into()
    }

    pub fn list(items: impl IntoIterator<Item = impl Into<Node>>) -> Self {
        Value::List(Arc::new(items.into_iter().map(Into::into).collect())).into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null(_))
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.value, Value::Null(Null::Blank))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Value::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self.value, Value::Bool(false))
    }

    /// Whether this is null, or text or a collection with nothing in it.
    pub fn is_empty(&self) -> bool {
        match &self.value {
            Value::Null(_) => true,
            Value::Bool(_) | Value::Number(_) => false,
            Value::Text(text) => text.is_empty(),
            Value::List(items) => items.is_empty(),
            Value::Map(entries) => entries.is_empty(),
        }
    }

    /// The text, if this is text and not empty. Kubernetes treats an empty string as unset.
    pub fn text(&self) -> Option<&str> {
        Some(self.str()).filter(|text| !text.is_empty())
    }

    /// The text, or "" for anything else.
    pub fn str(&self) -> &str {
        match &self.value {
            Value::Text(text) => text,
            _ => "",
        }
    }

    /// The YAML of a map that is held as [`Bulk`](super::Bulk). To ask anything else of its entries costs a reading.
    pub fn bulk(&self) -> Option<&str> {
        match &self.value {
            Value::Map(Entries::Written(written)) => Some(&written.text),
            _ => None,
        }
    }

    /// A scalar as its author spelled it, so that `4.10` is not `4.1`.
    pub fn spelling(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            Value::Number(number) => Some(number.spelling()),
            Value::Bool(true) => Some("true"),
            Value::Bool(false) => Some("false"),
            _ => None,
        }
    }

    pub fn int(&self) -> Option<i64> {
        match &self.value {
            Value::Number(number) => number.as_i64(),
            _ => None,
        }
    }

    pub fn float(&self) -> Option<f64> {
        match &self.value {
            Value::Number(number) => Some(number.as_f64()),
            _ => None,
        }
    }

    /// A list's items, or none for anything else.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn strings(&self) -> impl Iterator<Item = &str> + Clone {
        self.items().iter().map(Node::str)
    }

    /// A map's entries in key order, or none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> + Clone {
        self.entry_slice().iter().map(|(key, node)| (key.as_str(), node))
    }

    fn entry_slice(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        self.entry_slice().binary_search_by(|(other, _)| other.as_str().cmp(key))
    }

    fn position(&self, key: &str) -> Option<usize> {
        let entries = self.entry_slice();
        // Most maps are small, and a test for equality seldom has to look past the length.
        if entries.len() <= SMALL_MAP {
            entries.iter().position(|(other, _)| other.as_str() == key)
        } else {
            self.find(key).ok()
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.position(key).map(|index| &self.entry_slice()[index].1)
    }

    /// The node at the end of these keys, or null.
    pub fn path(&self, keys: &[&str]) -> &Node {
        keys.iter().fold(self, |node, key| &node[*key])
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = self.position(key)?;
        Some(&mut self.map_mut()[index].1)
    }

    pub fn path_mut(&mut self, keys: &[&str]) -> Option<&mut Node> {
        keys.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    /// The node under `key`, made as null if it is missing.
    pub fn make(&mut self, key: &str) -> &mut Node {
        let index = self.find(key).unwrap_or_else(|index| {
            self.resize(|entries| entries.insert(index, (key.into(), Node::default())));
            index
        });
        &mut self.map_mut()[index].1
    }

    pub fn make_path(&mut self, keys: &[&str]) -> &mut Node {
        keys.iter().fold(self, |node, key| node.make(key))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Node>) {
        *self.make(key) = value.into();
    }

    /// Sets all of `other`'s entries here. They win over those that this map has.
    pub fn overlay(&mut self, other: &Node) {
        if !other.entry_slice().is_empty() {
            self.resize(|entries| {
                entries.extend_from_slice(other.entry_slice());
                sort_entries(entries, |_, _| {});
            });
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.position(key)?;
        Some(self.resize(|entries| entries.remove(index).1))
    }

    pub fn remove_if_empty(&mut self, key: &str) {
        if self[key].is_empty() {
            self.remove(key);
        }
    }

    /// Keeps the entries of a map for which `keep` holds. Anything else is left as it is.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Node) -> bool) {
        let entries = self.map_mut().iter_mut();
        let dropped: Vec<CompactString> =
            entries.filter_map(|(key, node)| (!keep(key, node)).then(|| key.clone())).collect();
        if !dropped.is_empty() {
            self.resize(|entries| entries.retain(|(key, _)| dropped.binary_search(key).is_err()));
        }
    }

    /// A list's items or a map's values.
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let (items, entries): (&mut [Node], &mut [Entry]) = match &mut self.value {
            Value::List(items) => (Arc::make_mut(items).as_mut_slice(), &mut []),
            Value::Map(entries) => (&mut [], entries.make_mut()),
            _ => (&mut [], &mut []),
        };
        items.iter_mut().chain(entries.iter_mut().map(|(_, node)| node))
    }

    /// The children of the node under `key`, which is not made if it is missing.
    pub fn each_mut<'a>(&'a mut self, key: &str) -> impl Iterator<Item = &'a mut Node> + use<'a> {
        self.get_mut(key).into_iter().flat_map(Node::children_mut)
    }

    /// This node's items, after turning it into an empty list if it is anything else.
    pub fn list_mut(&mut self) -> &mut Vec<Node> {
        if let Value::List(ref mut items) = self.value {
            return Arc::make_mut(items);
        }
        self.value = Value::List(Arc::default());
        self.list_mut()
    }

    fn map_mut(&mut self) -> &mut [Entry] {
        match &mut self.value {
            Value::Map(entries) => entries.make_mut(),
            _ => &mut [],
        }
    }

    /// Adds or removes entries, after turning this into an empty map if it is anything else.
    fn resize<T>(&mut self, change: impl FnOnce(&mut Vec<Entry>) -> T) -> T {
        let mut entries: Vec<Entry> = self.map_mut().iter_mut().map(std::mem::take).collect();
        let result = change(&mut entries);
        self.value = Value::Map(entries.into());
        result
    }

    /// Whether `test` holds for any key or text, at any depth.
    pub fn any_text(&self, test: &impl Fn(&str) -> bool) -> bool {
        match &self.value {
            Value::Text(text) => test(text),
            Value::List(items) => items.iter().any(|item| item.any_text(test)),
            Value::Map(entries) => entries.iter().any(|(key, node)| test(key) || node.any_text(test)),
            _ => false,
        }
    }

    /// What kind of value this is, for a message.
    pub fn describe(&self) -> &'static str {
        match self.value {
            Value::Null(_) => "nothing",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Node {}

/// The node under a key, or null.
impl Index<&str> for Node {
    type Output = Node;

    fn index(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(&NULL)
    }
}

/// One line of JSON, for messages.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

macro_rules! from {
    ($($type:ty => $convert:expr,)*) => {$(
        impl From<$type> for Node {
            fn from(value: $type) -> Self {
                Self { value: $convert(value), pos: Pos::default() }
            }
        }
    )*};
}

from! {
    Value => |value| value,
    bool => Value::Bool,
    i64 => |number: i64| Value::Number(Box::new(Number::int(number.into()))),
    &str => |text: &str| Value::Text(text.into()),
    &String => |text: &String| Value::Text(text.into()),
    String => |text: String| Value::Text(text.into()),
}

impl From<&Node> for Node {
    fn from(node: &Node) -> Self {
        node.clone()
    }
}
