//! Writes block-style YAML that every reader, of version 1.1 or 1.2, reads back unchanged.
//!
//! Text is left plain only when it is certainly safe, and lines are never folded, so that a changed word is a
//! one-line diff.

use std::fmt::Write;

use memchr::{memchr, memchr_iter, memchr3_iter};

use super::entries::{Entries, Entry};
use super::scan::{any_byte, is_unusual};
use super::{Node, Value};

/// YAML allows an implicit key 1024 characters; some readers count bytes.
const MAX_IMPLICIT_KEY: usize = 1000;

const ROOM_AFTER_BULK: usize = 1024;

/// Appends one document.
pub fn write(node: &Node, out: &mut String) {
    item(node, 0, out);
}

/// Several documents, each opened by `---`.
pub fn stream<'a>(documents: impl IntoIterator<Item = &'a Node>) -> String {
    let mut out = String::new();
    for document in documents {
        out.push_str("---\n");
        write(document, &mut out);
    }
    out
}

/// Text as a scalar on one line.
pub fn inline(text: &str) -> String {
    let mut out = String::new();
    one_line(text, &mut out);
    out
}

#[inline]
fn one_line(text: &str, out: &mut String) {
    if style(text) == Style::Plain { out.push_str(text) } else { quote(text, out) }
}

/// Writes a node whose first line is already indented.
pub(super) fn item(node: &Node, depth: usize, out: &mut String) {
    match &node.value {
        Value::Map(entries) if !entries.is_empty() => map(entries, depth, out),
        Value::List(items) if !items.is_empty() => list(items, depth, out),
        _ => leaf(node, depth.max(1), out),
    }
}

fn list(items: &[Node], depth: usize, out: &mut String) {
    for (index, node) in items.iter().enumerate() {
        if index > 0 {
            indent(depth, out);
        }
        out.push_str("- ");
        item(node, depth + 1, out);
    }
}

fn map(entries: &[Entry], depth: usize, out: &mut String) {
    for (index, (key, node)) in entries.iter().enumerate() {
        if index > 0 {
            indent(depth, out);
        }
        entry(key, node, depth, out);
    }
}

/// Writes a key, which is already indented, and its value.
pub(super) fn entry(key: &str, node: &Node, depth: usize, out: &mut String) {
    let start = out.len();
    one_line(key, out);
    if out.len() - start > MAX_IMPLICIT_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        indent(depth, out);
        out.push_str(": ");
        return item(node, depth + 1, out);
    }
    let nested = match &node.value {
        Value::Map(Entries::Written(written)) if written.depth == depth + 1 => {
            // With room for the keys that follow, this is copied only once.
            out.reserve(written.text.len() + ROOM_AFTER_BULK);
            out.push_str(":\n");
            return out.push_str(&written.text);
        }
        Value::Map(entries) if !entries.is_empty() => depth + 1,
        Value::List(items) if !items.is_empty() => depth,
        _ => {
            out.push_str(": ");
            return leaf(node, depth + 1, out);
        }
    };
    out.push_str(":\n");
    indent(nested, out);
    item(node, nested, out);
}

/// Writes a key whose entries the caller writes, unless it is too long to stand before a colon.
pub(super) fn key_of_map(key: &str, out: &mut String) -> Option<()> {
    let start = out.len();
    one_line(key, out);
    (out.len() - start <= MAX_IMPLICIT_KEY).then(|| out.push_str(":\n"))
}

fn leaf(node: &Node, depth: usize, out: &mut String) {
    match &node.value {
        Value::Null(_) => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Number(number) => _ = write!(out, "{number}"),
        Value::List(_) => out.push_str("[]"),
        Value::Map(_) => out.push_str("{}"),
        Value::Text(text) => match style(text) {
            Style::Plain => out.push_str(text),
            Style::Quoted => quote(text, out),
            Style::Literal => literal(text, depth, out),
        },
    }
    out.push('\n');
}

pub(super) fn indent(depth: usize, out: &mut String) {
    const SPACES: &str = "                                                                ";
    let mut width = depth * 2;
    while width > SPACES.len() {
        out.push_str(SPACES);
        width -= SPACES.len();
    }
    out.push_str(&SPACES[..width]);
}

fn literal(text: &str, depth: usize, out: &mut String) {
    let (header, body) = text.strip_suffix('\n').map_or(("|-", text), |body| ("|", body));
    out.push_str(header);
    let mut start = 0;
    for end in memchr_iter(b'\n', body.as_bytes()).chain([body.len()]) {
        let line = &body[start..end];
        start = end + 1;
        out.push('\n');
        if !line.is_empty() {
            indent(depth, out);
            out.push_str(line);
        }
    }
}

fn quote(text: &str, out: &mut String) {
    out.push('"');
    let mut done = 0;
    let suspects = text.bytes().enumerate().filter(|(_, byte)| is_unusual(*byte) || matches!(byte, b'"' | b'\\'));
    let characters = suspects.filter_map(|(at, _)| Some((at, text.get(at..)?.chars().next()?)));
    for (at, c) in characters.filter(|(_, c)| matches!(c, '"' | '\\') || is_unprintable(*c)) {
        out.push_str(&text[done..at]);
        done = at + c.len_utf8();
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            _ => _ = write!(out, "\\u{:04X}", u32::from(c)),
        }
    }
    out.push_str(&text[done..]);
    out.push('"');
}

/// Makes the JSON strings in `text` fit for YAML, which allows fewer characters unescaped.
pub fn escape_json_strings(text: String) -> String {
    let is_raw = |c: char| c >= '\u{7F}' && is_unprintable(c);
    if text.bytes().all(|byte| byte < 0x7F) {
        return text;
    }
    text.chars().map(|c| if is_raw(c) { format!("\\u{:04X}", u32::from(c)) } else { c.into() }).collect()
}

/// Characters that YAML forbids, or that version 1.1 takes for line breaks.
pub(super) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

#[derive(PartialEq)]
enum Style {
    Plain,
    Quoted,
    Literal,
}

#[inline]
fn style(text: &str) -> Style {
    if any_byte(text.as_bytes(), |byte| is_unusual(byte) | (byte == b':') | (byte == b'#')) {
        return style_with_care(text);
    }
    if text.as_bytes().last() != Some(&b' ') && starts_as_text(text) { Style::Plain } else { Style::Quoted }
}

fn style_with_care(text: &str) -> Style {
    let bytes = text.as_bytes();
    let is_odd = any_byte(bytes, |byte| is_unusual(byte) & (byte != b'\n') & (byte != b'\t'));
    if is_odd && text.chars().any(|c| is_unprintable(c) && !matches!(c, '\n' | '\t')) {
        return Style::Quoted;
    }
    if memchr(b'\n', bytes).is_some() {
        return if fits_literal(text) { Style::Literal } else { Style::Quoted };
    }
    let is_syntax = |at: usize| match bytes[at] {
        b':' => matches!(bytes.get(at + 1), None | Some(b' ')),
        b'#' => bytes[..at].ends_with(b" "),
        _ => true,
    };
    let breaks_plain = text.ends_with(char::is_whitespace) || memchr3_iter(b':', b'#', b'\t', bytes).any(is_syntax);
    if !breaks_plain && starts_as_text(text) { Style::Plain } else { Style::Quoted }
}

/// A literal block cannot start with white space, and an editor could strip it from the end of a line.
fn fits_literal(text: &str) -> bool {
    let bytes = text.as_bytes();
    !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with([' ', '\t'])
        && !text.ends_with("\n\n")
        && memchr_iter(b'\n', bytes).all(|at| !matches!(bytes[at - 1], b' ' | b'\t'))
}

/// Whether no reader could take `text` for syntax, null, a boolean, a number or a date.
#[inline]
fn starts_as_text(text: &str) -> bool {
    match text.as_bytes() {
        [b'a'..=b'z' | b'A'..=b'Z', ..] => text.len() > 5 || text == "type" || !is_keyword(text),
        [b'/' | b'$' | b'(' | b'^', ..] => true,
        [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [b'0'..=b'9' | b'-' | b'.', ..] => !may_be_number_or_date(text),
        _ => false,
    }
}

fn is_keyword(text: &str) -> bool {
    ["y", "n", "on", "no", "yes", "off", "true", "null", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn may_be_number_or_date(text: &str) -> bool {
    let numeric = |byte: u8| byte.is_ascii_hexdigit() || b"xXoOpPtTzZ_+-.,: ".contains(&byte);
    text.bytes().all(numeric) || [".inf", "-.inf", ".nan", "-.nan"].iter().any(|word| text.eq_ignore_ascii_case(word))
}
