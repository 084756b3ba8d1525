//! The short cut's lists and maps in brackets, if they stand on one line and hold only words and quoted text.

use std::sync::Arc;

use super::scalars::resolved;
use super::{Cursor, MAX_DEPTH, MAX_KEY};
use crate::yaml::{Node, Value};

impl Cursor<'_> {
    pub(super) fn flow(&mut self) -> Option<Value> {
        // A position counts characters, and ours count bytes.
        self.text[self.line_start..self.line_end()].is_ascii().then(|| self.flow_value())?
    }

    fn flow_value(&mut self) -> Option<Value> {
        match self.byte(self.at) {
            b'[' => self.flow_list(),
            b'{' => self.flow_map(),
            b'"' | b'\'' => Some(Value::Text(self.quoted(usize::MAX)?.into())),
            _ => {
                let word = self.word()?;
                self.at += word.len();
                resolved(word)
            }
        }
    }

    fn flow_list(&mut self) -> Option<Value> {
        let mut items = Vec::new();
        self.each_until(b']', |cursor| {
            let pos = cursor.pos();
            items.push(Node { value: cursor.flow_value()?, pos });
            Some(())
        })?;
        Some(Value::List(Arc::new(items)))
    }

    fn flow_map(&mut self) -> Option<Value> {
        let start = self.entries.len();
        self.each_until(b'}', |cursor| {
            let (pos, key_start) = (cursor.pos(), cursor.at);
            let is_quoted = matches!(cursor.byte(cursor.at), b'"' | b'\'');
            let Value::Text(key) = cursor.flow_value()? else { return None };
            let has_colon = cursor.rest().starts_with(if is_quoted { b":" } else { b": " });
            (has_colon && cursor.at - key_start < MAX_KEY).then(|| cursor.at += 1)?;
            cursor.skip_spaces();
            let value = cursor.flow_value()?;
            cursor.entries.push((key, Node { value, pos }));
            Some(())
        })?;
        self.close_map(start)
    }

    /// From an opening bracket to past the `closing` one, with commas between the parts.
    fn each_until(&mut self, closing: u8, mut read_part: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        let mut is_first = true;
        while self.depth < MAX_DEPTH && (is_first || self.byte(self.at) == b',') {
            self.at += 1;
            self.skip_spaces();
            if !is_first || self.byte(self.at) != closing {
                read_part(self)?;
                self.skip_spaces();
            }
            is_first = false;
        }
        self.depth -= 1;
        (self.byte(self.at) == closing).then(|| self.at += 1)
    }
}
