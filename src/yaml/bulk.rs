//! The large maps of a file that pass through as they are, and that are seldom looked into. Each is held as the YAML that
//! we write for it.

use super::entries::{Entries, Written};
use super::{Node, Value, write};

#[derive(Clone, Copy)]
pub struct Bulk<'a> {
    /// The key that each stands under.
    pub key: &'a str,
    /// How many maps enclose each.
    pub depth: usize,
    pub guide: &'a dyn Guide,
}

/// What one kind of map may hold and still pass through as it is.
pub trait Guide {
    /// The guide to the entries of a map under `key`, if any such map can pass.
    fn inner(&self, key: &str) -> Option<&dyn Guide>;

    fn admits(&self, key: &str, value: &Node) -> bool;
}

impl Bulk<'_> {
    /// Makes bulk of a map that was read as a tree. The caller vouches that it passes.
    pub fn hold(self, node: &mut Node) {
        if node.is_map() && !node.is_empty() && node.bulk().is_none() {
            let mut text = String::new();
            write::indent(self.depth, &mut text);
            write::item(node, self.depth, &mut text);
            node.value = Value::Map(Entries::Written(Written::new(text, self.depth)));
        }
    }
}
