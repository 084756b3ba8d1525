//! The entries of a map, which may still be text.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;

use super::{Node, Value, read_unplaced};

pub type Entry = (CompactString, Node);

/// Sorted by key, with no key twice.
#[derive(Clone, Debug)]
pub enum Entries {
    /// Most maps are never changed, so each is one allocation.
    Built(Arc<[Entry]>),
    Written(Arc<Written>),
}

/// A map that is not empty, as the YAML that we write for it. It becomes a tree, with no positions, only if someone
/// looks inside.
#[derive(Debug)]
pub struct Written {
    pub(super) text: Box<str>,
    /// How many levels `text` is indented by.
    pub(super) depth: usize,
    built: OnceLock<Arc<[Entry]>>,
}

impl Written {
    pub(super) fn new(text: String, depth: usize) -> Arc<Self> {
        Arc::new(Self { text: text.into(), depth, built: OnceLock::new() })
    }

    fn built(&self) -> &Arc<[Entry]> {
        self.built.get_or_init(|| match read_unplaced(&self.text).as_deref() {
            Ok([Node { value: Value::Map(Entries::Built(entries)), .. }]) => entries.clone(),
            _ => unreachable!("whatever we write, we read back"),
        })
    }
}

impl Entries {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Built(entries) if entries.is_empty())
    }

    pub(super) fn make_mut(&mut self) -> &mut [Entry] {
        match self {
            Self::Built(entries) => Arc::make_mut(entries),
            Self::Written(written) => {
                *self = Self::Built(written.built().clone());
                self.make_mut()
            }
        }
    }
}

impl Deref for Entries {
    type Target = [Entry];

    #[inline]
    fn deref(&self) -> &[Entry] {
        match self {
            Self::Built(entries) => entries,
            Self::Written(written) => written.built(),
        }
    }
}

impl PartialEq for Entries {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Built(own), Self::Built(theirs)) if Arc::ptr_eq(own, theirs) => true,
            (Self::Written(own), Self::Written(theirs)) if Arc::ptr_eq(own, theirs) || own.text == theirs.text => true,
            _ => **self == **other,
        }
    }
}

impl Eq for Entries {}

impl FromIterator<Entry> for Entries {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        Self::Built(entries.into_iter().collect())
    }
}

impl From<Vec<Entry>> for Entries {
    fn from(entries: Vec<Entry>) -> Self {
        Self::Built(entries.into())
    }
}

/// Sorts by key. Of two entries with one key the later stays, and `replaced` hears of both, the earlier first.
pub(super) fn sort_entries(entries: &mut Vec<Entry>, mut replaced: impl FnMut(&Entry, &Entry)) {
    if entries.is_sorted_by(|a, b| a.0 < b.0) {
        return;
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            replaced(kept, later);
            std::mem::swap(later, kept);
        }
        same
    });
}
