//! Turns the bulk of a file straight into the YAML that we write for it, with no tree between.
//!
//! Like the rest of the short cut it decides nothing. At a key out of order, or at anything that the caller would
//! change or report, it gives up, and the whole map is read as a tree.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Cursor, MAX_DEPTH};
use crate::yaml::entries::{Entries, Written};
use crate::yaml::{Bulk, Guide, Node, Value, write};

/// To remember a shorter map costs more than to read it again.
const LEAST_REMEMBERED_BYTES: usize = 400;

/// What has been written for one file.
#[derive(Default)]
pub(super) struct Output<'a> {
    finished: Vec<Arc<Written>>,
    /// That of the map after the finished ones.
    text: String,
    /// By key and depth. Two fifths of a CRD repeat what stands earlier in it, such as a pod's fields in each version.
    last_seen: HashMap<(Cow<'a, str>, usize), Seen<'a>>,
}

struct Seen<'a> {
    guide: &'a dyn Guide,
    /// From the start of the map's first line, to and with the first byte that is no part of it.
    source: &'a [u8],
    lines: usize,
    /// The column of that last byte.
    next_column: usize,
    /// How many maps were finished before the one that this is written in.
    number: usize,
    written: Range<usize>,
}

impl<'a> Cursor<'a> {
    /// The map below a key at `column`, if it is bulk and passes. Otherwise the cursor stays where it is.
    #[inline]
    pub(super) fn bulk_map(&mut self, key: &str, column: usize) -> Option<Value> {
        let bulk = self.bulk.filter(|bulk| bulk.key == key && self.depth >= bulk.depth && self.is_map_below(column))?;
        // A map within this one may have the same key.
        self.bulk = None;
        let value = self.rewrite(bulk);
        self.bulk = Some(bulk);
        value
    }

    fn is_map_below(&self, column: usize) -> bool {
        self.column() > Some(column) && !self.at_dash()
    }

    fn rewrite(&mut self, Bulk { depth, guide, .. }: Bulk<'a>) -> Option<Value> {
        let before = (self.at, self.line_start, self.line, self.depth);
        let open_entries = self.entries.len();
        self.output.text.reserve(self.rest().len());
        if self.rewrite_map(guide, depth).is_none() {
            (self.at, self.line_start, self.line, self.depth) = before;
            self.entries.truncate(open_entries);
            self.output = Output::default();
            return None;
        }
        let written = Written::new(std::mem::take(&mut self.output.text), depth);
        self.output.finished.push(written.clone());
        Some(Value::Map(Entries::Written(written)))
    }

    fn rewrite_map(&mut self, guide: &'a dyn Guide, depth: usize) -> Option<()> {
        let column = self.column()?;
        let mut previous = None;
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())?;
        while self.column() == Some(column) {
            let key = Some(self.rewrite_entry(guide, column, depth)?);
            (previous < key).then_some(())?;
            previous = key;
        }
        self.depth -= 1;
        (self.column() < Some(column)).then_some(())
    }

    /// Returns the key.
    fn rewrite_entry(&mut self, guide: &'a dyn Guide, column: usize, depth: usize) -> Option<Cow<'a, str>> {
        let key = self.key()?;
        let is_below = self.finish_line().is_some();
        write::indent(depth, &mut self.output.text);
        if is_below
            && self.is_map_below(column)
            && let Some(inner) = guide.inner(&key)
        {
            write::key_of_map(&key, &mut self.output.text)?;
            self.repeat_or_rewrite(key.clone(), inner, depth + 1)?;
        } else {
            let value = Node::from(if is_below { self.value_below(column)? } else { self.scalar(column)? });
            guide.admits(&key, &value).then(|| write::entry(&key, &value, depth, &mut self.output.text))?;
        }
        Some(key)
    }

    fn repeat_or_rewrite(&mut self, key: Cow<'a, str>, guide: &'a dyn Guide, depth: usize) -> Option<()> {
        let name = (key, depth);
        let source = &self.text.as_bytes()[self.line_start..];
        let is_repeated = |seen: &&Seen| std::ptr::addr_eq(seen.guide, guide) && source.starts_with(seen.source);
        if let Some(seen) = self.output.last_seen.get(&name).filter(is_repeated) {
            self.at = self.line_start + seen.source.len() - 1;
            self.line_start = self.at - seen.next_column;
            self.line += seen.lines;
            match self.output.finished.get(seen.number) {
                Some(earlier) => self.output.text.push_str(&earlier.text[seen.written.clone()]),
                None => self.output.text.extend_from_within(seen.written.clone()),
            }
            return Some(());
        }
        let (line_start, line, start) = (self.line_start, self.line, self.output.text.len());
        self.rewrite_map(guide, depth)?;
        let source = source.get(..=self.at - line_start);
        if let Some(source) = source.filter(|source| source.len() >= LEAST_REMEMBERED_BYTES) {
            let seen = Seen {
                guide,
                source,
                lines: self.line - line,
                next_column: self.at - self.line_start,
                number: self.output.finished.len(),
                written: start..self.output.text.len(),
            };
            self.output.last_seen.insert(name, seen);
        }
        Some(())
    }
}
