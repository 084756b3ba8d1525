//! Splits a catalog file, YAML or concatenated JSON, into documents without holding more than one.

use std::io::{self, BufRead, Read};

use crate::bundle::MAX_OPENSHIFT;
use crate::diagnostic::{Diagnostics, Id, Place, Pos, Result};
use crate::yaml::{self, MAX_FILE_BYTES, Node};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Where a document is in its file.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub offset: u64,
    pub length: u64,
    lines_before: usize,
}

impl Span {
    pub fn pos(self) -> Pos {
        Pos::new(self.lines_before + 1, 1)
    }
}

pub fn each(mut reader: impl BufRead, file: &Place, mut visit: impl FnMut(&Node, Span) -> Result<()>) -> Result<()> {
    let failed =
        |error: io::Error| Id::Io.at(file.clone(), format!("cannot read {}: {error}", file.file), "check the file");
    let mut span = Span::default();
    let mut chunk = Vec::new();
    let mut ahead = Vec::new();
    let mut is_json = false;
    loop {
        chunk.clear();
        let buffer = reader.fill_buf().map_err(failed)?;
        // The buffer may end just after a brace, too early to tell.
        is_json = ahead.is_empty() && (starts_as_json(buffer) || (is_json && buffer.trim_ascii() == b"{"));
        let mut limited = reader.by_ref().take(MAX_FILE_BYTES + 1);
        if is_json { next_json(&mut limited, &mut chunk) } else { next_yaml(&mut limited, &mut chunk, &mut ahead) }
            .map_err(failed)?;
        if limited.limit() == 0 {
            return Err(yaml::too_large(file.at(span.pos())));
        }
        if chunk.is_empty() {
            return Ok(());
        }
        span.length = chunk.len() as u64;
        parse(&chunk, span, file)?.iter().try_for_each(|document| visit(document, span))?;
        span.offset += span.length;
        span.lines_before += line_breaks(&chunk);
    }
}

fn starts_as_json(bytes: &[u8]) -> bool {
    let opened = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start().strip_prefix(b"{");
    opened.is_some_and(|rest| matches!(rest.trim_ascii_start().first(), Some(b'"' | b'}')))
}

pub(super) fn parse(chunk: &[u8], span: Span, file: &Place) -> Result<Vec<Node>> {
    let text = yaml::decode(chunk, file).map_err(|mut error| {
        error.place.pos = Pos::new(span.lines_before + (error.place.pos.line as usize).max(1), 1);
        error
    })?;
    // JSON is YAML, so the slower reader is there to say what is wrong with it.
    match starts_as_json(chunk).then(|| serde_json::from_str(&text)) {
        Some(Ok(document)) if !has_version_as_number(&document) => Ok(vec![document]),
        _ => yaml::read_from(&text, file, span.lines_before, &mut Diagnostics::default()),
    }
}

/// Only the YAML reader keeps 4.10 apart from 4.1.
fn has_version_as_number(document: &Node) -> bool {
    let mut properties = document["properties"].items().iter();
    properties.any(|property| property["type"].str() == MAX_OPENSHIFT && property["value"].float().is_some())
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n")).count()
}

/// Appends one line with its break, which YAML allows to be LF, CRLF or CR. Returns whether there was one.
fn next_line(reader: &mut impl BufRead, chunk: &mut Vec<u8>) -> io::Result<bool> {
    let start = chunk.len();
    loop {
        let buffer = reader.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let used = end.map_or(buffer.len(), |at| at + 1);
        chunk.extend_from_slice(&buffer[..used]);
        reader.consume(used);
        if end.is_some() && chunk.ends_with(b"\r") && reader.fill_buf()?.starts_with(b"\n") {
            chunk.push(b'\n');
            reader.consume(1);
        }
        if end.is_some() || used == 0 {
            return Ok(chunk.len() > start);
        }
    }
}

fn is_marker(line: &[u8], marker: &[u8]) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// Reads through a `...` line, or up to the `---` line of the next document, which waits in `ahead`.
fn next_yaml(reader: &mut impl BufRead, chunk: &mut Vec<u8>, ahead: &mut Vec<u8>) -> io::Result<()> {
    let mut has_begun = !ahead.is_empty();
    chunk.append(ahead);
    loop {
        let start = chunk.len();
        if !next_line(reader, chunk)? {
            return Ok(());
        }
        let line = chunk[start..].strip_prefix(BYTE_ORDER_MARK).unwrap_or(&chunk[start..]);
        if is_marker(line, b"...") {
            return Ok(());
        }
        if has_begun && is_marker(line, b"---") {
            *ahead = chunk.split_off(start);
            return Ok(());
        }
        // A directive or a comment belongs to the document that follows it.
        has_begun |= !matches!(line.trim_ascii_start().first(), None | Some(b'%' | b'#'));
    }
}

/// Reads through the brace that closes the next object, and the line break after it.
fn next_json(reader: &mut impl BufRead, chunk: &mut Vec<u8>) -> io::Result<()> {
    let mut depth = 0_usize;
    let mut quoted = false;
    let mut escaped = false;
    let mut closed = false;
    loop {
        let buffer = reader.fill_buf()?;
        let end = buffer.iter().position(|byte| {
            match byte {
                _ if closed => return !byte.is_ascii_whitespace(),
                _ if escaped => escaped = false,
                b'\\' if quoted => escaped = true,
                b'"' => quoted = !quoted,
                b'{' if !quoted => depth += 1,
                b'}' if !quoted => {
                    depth = depth.saturating_sub(1);
                    closed = depth == 0;
                }
                _ => {}
            }
            false
        });
        let used = end.unwrap_or(buffer.len());
        chunk.extend_from_slice(&buffer[..used]);
        reader.consume(used);
        if end.is_some() || used == 0 {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn json_documents_are_told_apart_wherever_the_buffer_ends() {
        let text = "{\n  \"schema\": \"a\"\n}\n".repeat(20);
        for capacity in 8..64 {
            let mut count = 0;
            let visit = |_: &Node, _| {
                count += 1;
                Ok(())
            };
            each(BufReader::with_capacity(capacity, text.as_bytes()), &Place::default(), visit).unwrap();
            assert_eq!(count, 20, "{capacity}");
        }
    }
}
