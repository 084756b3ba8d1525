//! The short cut's scalars: plain, quoted, literal and folded.

use std::borrow::Cow;

use compact_str::CompactString;
use memchr::memchr3;

use super::Cursor;
use crate::yaml::{Value, scalar};

impl<'a> Cursor<'a> {
    /// Any value but a block collection.
    pub(super) fn scalar(&mut self, parent: usize) -> Option<Value> {
        let value = match self.rest() {
            [b'|' | b'>', ..] => return self.block_scalar(parent),
            [b'"' | b'\'', ..] => Value::Text(self.quoted(parent)?.into()),
            [b'{' | b'[', ..] => self.flow()?,
            _ => return self.plain(parent),
        };
        self.finish_line().map(|()| value)
    }

    #[inline]
    pub(super) fn starts_plain(&self) -> bool {
        match self.rest() {
            [b'a'..=b'z' | b'A'..=b'Z', ..] => true,
            [] | [b'-' | b'.', b'-' | b'.', b'-' | b'.', ..] => false,
            [b'-', ..] => !self.at_dash(),
            [first, ..] => !b"?:,[]{}#&*!|>'\"%@` \n".contains(first),
        }
    }

    /// Reads up to a key's colon, a comment or the end of the line.
    pub(super) fn plain_line(&mut self) -> &'a str {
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

    pub(super) fn quoted(&mut self, parent: usize) -> Option<Cow<'a, str>> {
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
                (b'\\', b'u' | b'U') => text.to_mut().push(self.code_point(if next == b'u' { 4 } else { 8 })?),
                (b'\\', _) => return None,
                _ => {
                    self.at += 1;
                    return Some(text);
                }
            }
            self.at += 2;
        }
    }

    /// From the backslash of an escape, reads its digits and moves on by as many.
    fn code_point(&mut self, digits: usize) -> Option<char> {
        let hex = self.text.get(self.at + 2..self.at + 2 + digits).filter(|hex| !hex.starts_with('+'))?;
        self.at += digits;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    }

    fn block_scalar(&mut self, parent: usize) -> Option<Value> {
        let folded = self.byte(self.at) == b'>';
        // Go states the indent of a literal that starts with a space or an empty line.
        let is_stated = !folded && self.byte(self.at + 1) == b'2';
        self.at += usize::from(is_stated);
        let stripped = self.byte(self.at + 1) == b'-';
        self.at += 1 + usize::from(stripped);
        (self.byte(self.at) == b'\n').then(|| self.next_line())?;
        let first = self.column().filter(|column| *column > parent && self.byte(self.at) != b'\n');
        let indent = if is_stated { parent + 2 } else { first? };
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
                } else if empty_lines > 0 {
                    fold(&mut self.joined, empty_lines);
                }
                self.at = self.line_end();
                empty_lines = 0;
                self.joined.push_str(&self.text[self.line_start + indent..self.at]);
            }
            self.next_line();
        }
        if self.joined.is_empty() {
            return None;
        }
        self.joined.extend((!stripped).then_some('\n'));
        self.skip_to_content();
        (self.at < self.text.len() || self.text.ends_with('\n')).then(|| Value::Text(self.joined.as_str().into()))
    }
}

#[inline]
pub(super) fn resolved(plain: &str) -> Option<Value> {
    Some(scalar::resolve(plain).ok()?.unwrap_or_else(|| Value::Text(CompactString::new(plain))))
}

/// One line break reads as a space, and each further one as itself.
fn fold(text: &mut String, empty_lines: usize) {
    if empty_lines == 0 { text.push(' ') } else { (0..empty_lines).for_each(|_| text.push('\n')) }
}
