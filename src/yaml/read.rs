//! Builds trees from parser events: scalars resolved, aliases and merges expanded, limits enforced.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use compact_str::{CompactString, ToCompactString};
use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Tag};

use super::dialect::Respelled;
use super::entries::{Entry, sort_entries};
use super::{Bulk, Node, Value, block, scalar};
use crate::diagnostic::{Diagnostic, Diagnostics, Id, Place, Pos, Result};

const MAX_DEPTH: usize = 256;
const MAX_ALIAS_NODES: usize = 1_000_000;
/// Text counts as one more node for this many bytes, so that a long string cannot be multiplied for free.
const BYTES_PER_NODE: usize = 64;
/// Each comment that needs a space put before it costs one more reading of the file.
const MAX_BYTES_READ_AGAIN: usize = 32 << 20;

/// The documents in `text`, less the empty ones.
pub fn read(text: &str, file: &Place, found: &mut Diagnostics) -> Result<Vec<Node>> {
    read_around(None, text, file, found)
}

pub(super) fn read_around(bulk: Option<Bulk>, text: &str, file: &Place, found: &mut Diagnostics) -> Result<Vec<Node>> {
    block::read(text, 0, bulk).map_or_else(|| read_generally(text, file, 0, found), Ok).or_else(|error| {
        // Kubernetes also takes JSON that is not YAML: objects one after another, or a raw DEL in a string.
        let is_json = error.id == Id::InvalidYaml && text.trim_start().starts_with('{');
        let documents = is_json.then(|| serde_json::Deserializer::from_str(text).into_iter().collect());
        documents.and_then(std::result::Result::ok).ok_or(error)
    })
}

/// [`read`] for text that is not a file, such as a template's output. Its nodes get no positions, so a diagnostic
/// about one falls back to the place of the object that holds it.
pub fn read_unplaced(text: &str) -> Result<Vec<Node>> {
    let Some(mut documents) = block::read(text, 0, None) else {
        return build(text, &Place::default(), |_| Pos::default(), &mut Diagnostics::default());
    };
    documents.iter_mut().for_each(forget_positions);
    Ok(documents)
}

fn forget_positions(node: &mut Node) {
    node.pos = Pos::default();
    node.children_mut().for_each(forget_positions);
}

/// [`read`] for text that starts `lines_before` lines into its file.
pub fn read_from(text: &str, file: &Place, lines_before: usize, found: &mut Diagnostics) -> Result<Vec<Node>> {
    block::read(text, lines_before, None).map_or_else(|| read_generally(text, file, lines_before, found), Ok)
}

pub(super) fn read_generally(
    text: &str,
    file: &Place,
    lines_before: usize,
    found: &mut Diagnostics,
) -> Result<Vec<Node>> {
    build(text, file, |marker| Pos::new(lines_before + marker.line(), marker.col() + 1), found)
}

fn build(text: &str, file: &Place, position: impl Fn(&Marker) -> Pos, found: &mut Diagnostics) -> Result<Vec<Node>> {
    let mut respelled = Respelled::new(text);
    let mut bytes_read = 0;
    loop {
        let mut builder = Builder { file: file.clone(), ..Builder::default() };
        let Some(error) = builder.run(&respelled, &position)? else {
            found.append(builder.found);
            builder.items.retain(|document| !document.is_null());
            return Ok(builder.items);
        };
        let marker = error.marker();
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return Err(builder.too_deep(position(marker)));
        }
        bytes_read += text.len();
        if bytes_read > MAX_BYTES_READ_AGAIN || !respelled.part_comment(marker.index()) {
            let mut invalid = builder.invalid(position(marker), &error.info());
            invalid.help = invisible_cause(text, marker.line()).unwrap_or(invalid.help);
            return Err(invalid);
        }
    }
}

/// What pasting or an editor may have done at or before this line, which the parser's own words would not show.
fn invisible_cause(text: &str, line: usize) -> Option<String> {
    let near = text.lines().take(line).skip(line.saturating_sub(3));
    let cause = near.into_iter().find_map(|line| match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => Some("indent with spaces: a line here starts with a tab"),
        rest if rest.starts_with("```") => Some("remove the Markdown code fence"),
        rest if rest.contains('\u{A0}') => Some("replace the no-break space here with a plain one"),
        _ => None,
    });
    cause.map(String::from)
}

/// Children wait on two shared stacks until their collection closes, so each collection is allocated once.
#[derive(Default)]
struct Builder {
    file: Place,
    found: Diagnostics,
    open: Vec<Collection>,
    items: Vec<Node>,
    entries: Vec<Entry>,
    anchors: HashMap<usize, (Node, Extent)>,
    alias_nodes: usize,
}

struct Collection {
    awaits: Awaits,
    /// Where this collection's children start on their stack.
    start: usize,
    pos: Pos,
    anchor: usize,
    extent: Extent,
    merged: bool,
}

enum Awaits {
    Item,
    Key,
    Value(CompactString, Pos),
    Merge,
}

/// The size of a node with every alias in it expanded.
#[derive(Clone, Copy)]
struct Extent {
    nodes: usize,
    depth: usize,
}

impl Builder {
    /// Returns the parser's own error, if it has one.
    fn run(&mut self, respelled: &Respelled, position: impl Fn(&Marker) -> Pos) -> Result<Option<ScanError>> {
        let options = granit_parser::options! {
            block_scalar_eof_without_line_feed: true,
            flow_nesting_limit: MAX_DEPTH,
            block_nesting_limit: MAX_DEPTH,
        };
        for event in Parser::new_from_str_with_options(&respelled.text, options) {
            match event {
                Ok((event, span)) => self.event(event, respelled, position(&span.start))?,
                Err(error) => return Ok(Some(error)),
            }
        }
        Ok(None)
    }

    fn event(&mut self, event: Event, respelled: &Respelled, pos: Pos) -> Result<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                if plain
                    && value == "<<"
                    && let Some(parent @ Collection { awaits: Awaits::Key, .. }) = self.open.last_mut()
                {
                    parent.awaits = Awaits::Merge;
                    return Ok(());
                }
                let value = match style {
                    // The parser writes `~` where nothing was written.
                    ScalarStyle::Plain { implicit: true, .. } => Cow::default(),
                    _ => respelled.restore(value, matches!(style, ScalarStyle::DoubleQuoted { .. })),
                };
                let extent = Extent { nodes: 1 + value.len() / BYTES_PER_NODE, depth: 0 };
                let value = self.scalar(value, plain, tag.as_deref(), pos)?;
                self.add(Node { value, pos }, extent, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.start(Awaits::Item, self.items.len(), anchor_id, pos),
            Event::MappingStart { anchor_id, .. } => self.start(Awaits::Key, self.entries.len(), anchor_id, pos),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, pos),
            _ => Ok(()),
        }
    }

    fn scalar(&self, text: Cow<str>, plain: bool, tag: Option<&Tag>, pos: Pos) -> Result<Value> {
        let resolves = match tag.map(Tag::suffix) {
            None => plain,
            Some("int" | "float" | "bool" | "null") => true,
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
                let bytes = bytes.map_err(|_| self.invalid(pos, "this !!binary value is not base64"))?;
                return Ok(Value::Text(CompactString::from_utf8_lossy(&bytes)));
            }
            Some(_) => false,
        };
        let not_finite = |_| self.invalid(pos, &format!("Kubernetes has no number `{text}`; quote it if it is text"));
        let resolved = if resolves { scalar::resolve(&text).map_err(not_finite)? } else { None };
        Ok(resolved.unwrap_or_else(|| Value::Text(text.into())))
    }

    fn start(&mut self, awaits: Awaits, start: usize, anchor: usize, pos: Pos) -> Result<()> {
        if self.open.len() == MAX_DEPTH {
            return Err(self.too_deep(pos));
        }
        self.open.push(Collection { awaits, start, pos, anchor, extent: Extent { nodes: 1, depth: 1 }, merged: false });
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        let Some(Collection { awaits, start, pos, anchor, extent, merged }) = self.open.pop() else { return Ok(()) };
        let value = if matches!(awaits, Awaits::Item) {
            Value::List(Arc::new(self.items.drain(start..).collect()))
        } else {
            let mut entries: Vec<Entry> = self.entries.drain(start..).collect();
            sort_entries(&mut entries, |(key, earlier), (_, later)| {
                // Overriding a merged key is what merges are for.
                if !merged {
                    let message =
                        format!("`{key}` is also set on line {}, and this value hides that one", earlier.pos.line);
                    self.found.add(Id::DuplicateKey, self.file.at(later.pos), message, "remove one of the two");
                }
            });
            Value::Map(entries.into())
        };
        self.add(Node { value, pos }, extent, anchor)
    }

    fn alias(&mut self, anchor: usize, pos: Pos) -> Result<()> {
        let Some((node, extent)) = self.anchors.get(&anchor).cloned() else {
            return Err(self.invalid(pos, "this alias refers to a node that contains it"));
        };
        self.alias_nodes += extent.nodes;
        if self.alias_nodes > MAX_ALIAS_NODES {
            let message = format!("aliases in {} expand to more than the limit of a million nodes", self.file.file);
            return Err(Id::LimitExceeded.at(self.file.at(pos), message, "use fewer nested aliases"));
        }
        if self.open.len() + extent.depth > MAX_DEPTH {
            return Err(self.too_deep(pos));
        }
        self.add(Node { pos, ..node }, extent, 0)
    }

    fn add(&mut self, node: Node, extent: Extent, anchor: usize) -> Result<()> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        let Some(parent) = self.open.last_mut() else {
            self.items.push(node);
            return Ok(());
        };
        parent.extent.nodes += extent.nodes;
        parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
        match std::mem::replace(&mut parent.awaits, Awaits::Key) {
            Awaits::Item => {
                parent.awaits = Awaits::Item;
                self.items.push(node);
            }
            Awaits::Key => {
                let key = match node.value {
                    Value::Text(text) => text,
                    Value::Bool(value) => value.to_compact_string(),
                    Value::Number(number) => number.to_compact_string(),
                    _ => return Err(self.invalid(node.pos, &format!("a key must be text, not {}", node.describe()))),
                };
                parent.awaits = Awaits::Value(key, node.pos);
            }
            Awaits::Value(key, pos) => self.entries.push((key, Node { pos, ..node })),
            Awaits::Merge => {
                parent.merged = true;
                return self.merge(&node);
            }
        }
        Ok(())
    }

    /// As in Kubernetes, a merge overrides the keys above it, and the first of several merged maps wins.
    fn merge(&mut self, node: &Node) -> Result<()> {
        let sources = if node.is_list() { node.items() } else { std::slice::from_ref(node) };
        for source in sources.iter().rev() {
            let Value::Map(entries) = &source.value else {
                return Err(self.invalid(source.pos, "`<<` merges a map or a list of maps"));
            };
            self.entries.extend_from_slice(entries);
        }
        Ok(())
    }

    fn invalid(&self, pos: Pos, why: &str) -> Diagnostic {
        let help = "correct the YAML here; indent with spaces, and quote text that holds `: ` or starts with a symbol";
        Id::InvalidYaml.at(self.file.at(pos), why, help)
    }

    fn too_deep(&self, pos: Pos) -> Diagnostic {
        let message = format!("nesting in {} is deeper than the limit of {MAX_DEPTH} levels", self.file.file);
        Id::LimitExceeded.at(self.file.at(pos), message, "flatten the document")
    }
}
