//! A short cut for the plain block style in which generators write CRDs, which are nearly all that we read.
//!
//! It is several times faster than the general parser because it decides nothing: at the first thing that is unusual,
//! wrong or worth a warning it gives up, and the general parser starts again. Whenever it does answer, the answer
//! must be the general parser's, positions included. A test and a fuzz target hold it to that.

mod flow;
mod rewrite;
mod scalars;

use std::borrow::Cow;
use std::sync::Arc;

use memchr::{memchr, memchr3_iter};

use super::entries::Entry;
use super::node::Null;
use super::scan::{any_of_many, leading_spaces};
use super::write::is_unprintable;
use super::{Bulk, Node, Value, scalar};
use crate::diagnostic::Pos;

/// Well within the general parser's limits, so that only it has to enforce them.
const MAX_DEPTH: usize = 100;
const MAX_KEY: usize = 500;

/// The bytes that mean nothing to YAML after a word's first letter.
static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte: u8 = 0;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/');
        byte += 1;
    }
    table
};

pub fn read(text: &str, lines_before: usize, bulk: Option<Bulk>) -> Option<Vec<Node>> {
    if has_unprintable(text) {
        return None;
    }
    let mut cursor = Cursor {
        text,
        at: 0,
        line_start: 0,
        line: lines_before + 1,
        depth: 0,
        entries: Vec::new(),
        joined: String::new(),
        bulk,
        output: rewrite::Output::default(),
    };
    let mut documents = Vec::new();
    cursor.skip_spaces();
    cursor.skip_to_content();
    while cursor.at < text.len() {
        if cursor.column().is_none() {
            cursor.at += "---".len();
            cursor.finish_line()?;
        } else {
            documents.push(cursor.map()?);
            if cursor.column().is_some() {
                return None;
            }
        }
    }
    Some(documents)
}

fn has_unprintable(text: &str) -> bool {
    let bytes = text.as_bytes();
    any_of_many(bytes, |byte| ((byte < b' ') & (byte != b'\n')) | (byte == 0x7F))
        // Every other one starts with one of these bytes.
        || memchr3_iter(0xC2, 0xE2, 0xEF, bytes).any(|at| text[at..].starts_with(is_unprintable))
}

/// Between values, it rests on the first character of a line's content.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    line: usize,
    depth: usize,
    /// The entries of all open maps.
    entries: Vec<Entry>,
    /// Where the lines of a scalar are joined, so that its text is allocated once.
    joined: String,
    bulk: Option<Bulk<'a>>,
    output: rewrite::Output<'a>,
}

impl<'a> Cursor<'a> {
    /// The end of the text reads as a line break.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn line_end(&self) -> usize {
        memchr(b'\n', self.rest()).map_or(self.text.len(), |length| self.at + length)
    }

    /// `None` at the end of a document.
    fn column(&self) -> Option<usize> {
        let column = self.at - self.line_start;
        (self.at < self.text.len() && (column > 0 || !self.rest().starts_with(b"---"))).then_some(column)
    }

    fn pos(&self) -> Pos {
        Pos::new(self.line, self.at - self.line_start + 1)
    }

    fn at_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_blank(self.at + 1)
    }

    #[inline]
    fn skip_spaces(&mut self) {
        self.at += leading_spaces(self.rest());
    }

    /// From a line break to the first character of the next line that is not a space.
    fn next_line(&mut self) {
        self.at = (self.at + 1).min(self.text.len());
        self.line_start = self.at;
        self.line += 1;
        self.skip_spaces();
    }

    /// From a line break, past any empty lines. Returns how many there were.
    #[inline]
    fn skip_breaks(&mut self) -> usize {
        let first = self.line;
        while self.rest().first() == Some(&b'\n') {
            self.next_line();
        }
        (self.line - first).saturating_sub(1)
    }

    /// From anything but a space, past empty lines and comments.
    #[inline]
    fn skip_to_content(&mut self) {
        self.skip_breaks();
        while self.byte(self.at) == b'#' {
            self.at = self.line_end();
            self.skip_breaks();
        }
    }

    /// Moves on if nothing but a comment is left on this line.
    #[inline]
    fn finish_line(&mut self) -> Option<()> {
        self.skip_spaces();
        let is_over = self.byte(self.at) == b'\n' || (self.byte(self.at) == b'#' && self.byte(self.at - 1) == b' ');
        is_over.then(|| self.skip_to_content())
    }

    fn map(&mut self) -> Option<Node> {
        let column = self.column()?;
        let pos = self.pos();
        let start = self.entries.len();
        self.depth += 1;
        while self.column() == Some(column) && self.depth < MAX_DEPTH {
            let pos = self.pos();
            let key = self.key()?;
            let value = match self.finish_line() {
                None => self.scalar(column)?,
                Some(()) => self.bulk_map(&key, column).or_else(|| self.value_below(column))?,
            };
            self.entries.push((key.into(), Node { value, pos }));
        }
        self.depth -= 1;
        let value = self.close_map(start)?;
        (self.column() < Some(column)).then_some(Node { value, pos })
    }

    /// The value of a key at `column` that has nothing after it on its own line.
    fn value_below(&mut self, column: usize) -> Option<Value> {
        match self.column() {
            Some(next) if next > column || (next == column && self.at_dash()) => Some(self.node(column)?.value),
            _ => Some(Value::Null(Null::Blank)),
        }
    }

    /// The map whose first entry is at `start`, unless it has a key twice.
    fn close_map(&mut self, start: usize) -> Option<Value> {
        let entries = &mut self.entries[start..];
        let is_in_order = |entries: &[Entry]| entries.is_sorted_by(|a, b| a.0 < b.0);
        if !is_in_order(entries) {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            // Only a key that is there twice is still out of order.
            is_in_order(entries).then_some(())?;
        }
        Some(Value::Map(self.entries.drain(start..).collect()))
    }

    fn list(&mut self) -> Option<Node> {
        let column = self.column()?;
        let pos = self.pos();
        let mut items = Vec::new();
        self.depth += 1;
        while self.column() == Some(column) && self.at_dash() {
            self.at += 1;
            if self.depth >= MAX_DEPTH || self.finish_line().is_some() {
                return None;
            }
            items.push(self.node(column)?);
        }
        self.depth -= 1;
        (self.column() <= Some(column)).then(|| Node { value: Value::List(Arc::new(items)), pos })
    }

    /// Whatever starts here, inside a collection at the column `parent`.
    fn node(&mut self, parent: usize) -> Option<Node> {
        if self.at_dash() {
            return self.list();
        } else if self.word_key().is_some() {
            return self.map();
        }
        let before = (self.at, self.line_start, self.line);
        let is_block_scalar = matches!(self.byte(self.at), b'|' | b'>');
        if is_block_scalar {
            // The general parser places one at its text, not at its header. Where that is, a stated indent obscures.
            (!self.byte(self.at + 1).is_ascii_digit()).then_some(())?;
            self.at = self.line_end();
            self.next_line();
        }
        let pos = self.pos();
        let is_key = !is_block_scalar && self.key().is_some();
        (self.at, self.line_start, self.line) = before;
        if is_key { self.map() } else { Some(Node { value: self.scalar(parent)?, pos }) }
    }

    /// The letters and digits that start here, with whatever can join them in a name or a path.
    #[inline]
    fn word(&self) -> Option<&'a str> {
        let rest = self.rest();
        let length = rest.iter().position(|byte| !IN_WORD[usize::from(*byte)])?;
        rest[0].is_ascii_alphanumeric().then(|| &self.text[self.at..self.at + length])
    }

    /// Nearly every key is one word.
    #[inline]
    fn word_key(&self) -> Option<&'a str> {
        let word = self.word().filter(|word| word.len() < MAX_KEY)?;
        let end = self.at + word.len();
        (self.byte(end) == b':' && self.is_blank(end + 1)).then_some(word)
    }

    /// Reads a key that is text, and its colon.
    #[inline]
    fn key(&mut self) -> Option<Cow<'a, str>> {
        let Some(word) = self.word_key() else { return self.unusual_key() };
        self.at += word.len() + 1;
        matches!(scalar::resolve(word), Ok(None)).then_some(word.into())
    }

    fn unusual_key(&mut self) -> Option<Cow<'a, str>> {
        let start = self.at;
        let key = if matches!(self.byte(start), b'"' | b'\'') {
            self.quoted(usize::MAX)?
        } else {
            let key = self.starts_plain().then(|| self.plain_line())?;
            (key != "<<" && scalar::resolve(key).ok()?.is_none()).then_some(key)?.into()
        };
        self.at += 1;
        (self.byte(self.at - 1) == b':' && self.is_blank(self.at) && self.at - start < MAX_KEY).then_some(key)
    }
}
