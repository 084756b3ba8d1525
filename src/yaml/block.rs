//! A short cut for the plain block style in which generators write CRDs, which are nearly all that we read.
//!
//! It is several times faster than the general parser because it decides nothing: at the first thing that is unusual,
//! wrong or worth a warning it gives up, and the general parser starts again. Whenever it does answer, the answer
//! must be the general parser's, positions included. A test and a fuzz target hold it to that.

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use memchr::{memchr, memchr3, memchr3_iter};

use super::node::{Entry, Null, sort_entries};
use super::scan::{any_byte, leading_spaces};
use super::write::is_unprintable;
use super::{Node, Value, scalar};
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

pub fn read(text: &str, lines_before: usize) -> Option<Vec<Node>> {
    let bytes = text.as_bytes();
    let has_controls = any_byte(bytes, |byte| ((byte < b' ') & (byte != b'\n')) | (byte == 0x7F));
    // Every other unprintable character starts with one of these bytes.
    if has_controls || memchr3_iter(0xC2, 0xE2, 0xEF, bytes).any(|at| text[at..].starts_with(is_unprintable)) {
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
            let value = match self.finish_line().map(|()| self.column()) {
                None => self.scalar(column)?,
                Some(Some(next)) if next > column || (next == column && self.at_dash()) => self.node(column)?.value,
                Some(_) => Value::Null(Null::Blank),
            };
            self.entries.push((key, Node { value, pos }));
        }
        self.depth -= 1;
        let value = self.close_map(start)?;
        (self.column() < Some(column)).then_some(Node { value, pos })
    }

    /// The map whose first entry is at `start`, unless it has a key twice.
    fn close_map(&mut self, start: usize) -> Option<Value> {
        let mut entries = self.entries.split_off(start);
        let mut unique = true;
        sort_entries(&mut entries, |_, _| unique = false);
        unique.then(|| Value::Map(Arc::new(entries)))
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
            // The general parser places one at its text, not at its header.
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
    fn key(&mut self) -> Option<CompactString> {
        let Some(word) = self.word_key() else { return self.unusual_key() };
        self.at += word.len() + 1;
        matches!(scalar::resolve(word), Ok(None)).then(|| CompactString::new(word))
    }

    fn unusual_key(&mut self) -> Option<CompactString> {
        let start = self.at;
        let key = if matches!(self.byte(start), b'"' | b'\'') {
            self.quoted(usize::MAX)?
        } else {
            let key = self.starts_plain().then(|| self.plain_line())?;
            (key != "<<" && scalar::resolve(key).ok()?.is_none()).then_some(key)?.into()
        };
        self.at += 1;
        (self.byte(self.at - 1) == b':' && self.is_blank(self.at) && self.at - start < MAX_KEY).then(|| key.into())
    }

    fn scalar(&mut self, parent: usize) -> Option<Value> {
        let value = match self.rest() {
            [b'|' | b'>', ..] => return self.block_scalar(parent),
            [b'"' | b'\'', ..] => Value::Text(self.quoted(parent)?.into()),
            [b'{', b'}', ..] | [b'[', b']', ..] => {
                self.at += 2;
                if self.byte(self.at - 1) == b'}' { Value::Map(Arc::default()) } else { Value::List(Arc::default()) }
            }
            _ => return self.plain(parent),
        };
        self.finish_line().map(|()| value)
    }

    #[inline]
    fn starts_plain(&self) -> bool {
        match self.rest() {
            [b'a'..=b'z' | b'A'..=b'Z', ..] => true,
            [] | [b'-' | b'.', b'-' | b'.', b'-' | b'.', ..] => false,
            [b'-', ..] => !self.at_dash(),
            [first, ..] => !b"?:,[]{}#&*!|>'\"%@` \n".contains(first),
        }
    }

    /// Reads up to a key's colon, a comment or the end of the line.
    fn plain_line(&mut self) -> &'a str {
        let start = self.at;
        loop {
            self.at += memchr3(b':', b'#', b'\n', self.rest()).unwrap_or(self.rest().len());
            match self.byte(self.at) {
                b':' if !self.is_blank(self.at + 1) => self.at += 1,
                b'#' if self.byte(self.at - 1) != b' ' => self.at += 1,
                _ => return self.text[start..self.at].trim_end_matches(' '),
            }
        }
    }

    fn plain(&mut self, parent: usize) -> Option<Value> {
        let mut line = self.starts_plain().then(|| self.plain_line())?;
        self.joined.clear();
        loop {
            if self.byte(self.at) != b'\n' {
                self.finish_line()?;
                break;
            }
            let empty_lines = self.skip_breaks();
            if self.column() <= Some(parent) || self.byte(self.at) == b'#' {
                self.skip_to_content();
                break;
            }
            self.joined.push_str(line);
            fold(&mut self.joined, empty_lines);
            line = self.plain_line();
        }
        if self.joined.is_empty() {
            return resolved(line);
        }
        self.joined.push_str(line);
        resolved(&self.joined)
    }

    fn quoted(&mut self, parent: usize) -> Option<Cow<'a, str>> {
        let quote = self.byte(self.at);
        let mut text = Cow::Borrowed("");
        let escape = if quote == b'"' { b'\\' } else { quote };
        self.at += 1;
        loop {
            let start = self.at;
            self.at += memchr3(quote, escape, b'\n', self.rest())?;
            let piece = &self.text[start..self.at];
            let found = self.byte(self.at);
            let next = self.byte(self.at + 1);
            text += if found == b'\n' { piece.trim_end_matches(' ') } else { piece };
            match (found, next) {
                (b'\n', _) | (b'\\', b'\n') => {
                    self.at += usize::from(found == b'\\');
                    let empty_lines = self.skip_breaks();
                    if self.column() <= Some(parent) {
                        return None;
                    } else if found == b'\n' || empty_lines > 0 {
                        fold(text.to_mut(), empty_lines);
                    }
                    continue;
                }
                (b'\'', b'\'') | (b'\\', b'"' | b'\\' | b' ') => text.to_mut().push(next.into()),
                (b'\\', b'n') => text.to_mut().push('\n'),
                (b'\\', b't') => text.to_mut().push('\t'),
                (b'\\', _) => return None,
                _ => {
                    self.at += 1;
                    return Some(text);
                }
            }
            self.at += 2;
        }
    }

    fn block_scalar(&mut self, parent: usize) -> Option<Value> {
        let folded = self.byte(self.at) == b'>';
        let stripped = self.byte(self.at + 1) == b'-';
        self.at += 1 + usize::from(stripped);
        (self.byte(self.at) == b'\n').then(|| self.next_line())?;
        let indent = self.column().filter(|column| *column > parent && self.byte(self.at) != b'\n')?;
        self.joined.clear();
        let mut empty_lines = 0;
        while let Some(column) = self.column() {
            if self.byte(self.at) == b'\n' && column <= indent {
                empty_lines += 1;
            } else if column < indent {
                break;
            } else if folded && column > indent {
                return None;
            } else {
                if !self.joined.is_empty() {
                    fold(&mut self.joined, empty_lines + usize::from(!folded));
                }
                self.at = self.line_end();
                empty_lines = 0;
                self.joined.push_str(&self.text[self.line_start + indent..self.at]);
            }
            self.next_line();
        }
        self.joined.extend((!stripped).then_some('\n'));
        self.skip_to_content();
        (self.at < self.text.len() || self.text.ends_with('\n')).then(|| Value::Text(self.joined.as_str().into()))
    }
}

#[inline]
fn resolved(plain: &str) -> Option<Value> {
    Some(scalar::resolve(plain).ok()?.unwrap_or_else(|| Value::Text(CompactString::new(plain))))
}

/// One line break reads as a space, and each further one as itself.
fn fold(text: &mut String, empty_lines: usize) {
    if empty_lines == 0 { text.push(' ') } else { (0..empty_lines).for_each(|_| text.push('\n')) }
}
