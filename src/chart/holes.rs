//! The markers that a chart is rendered with, and an object as template text: markers become actions, and all else
//! stays text.

use std::hash::Hasher;
use std::ops::Range;

use super::cases::{Case, Cases};
use crate::diagnostic::{Id, Result};
use crate::k8s::Object;
use crate::yaml::{self, Node, Value, map};

/// Every marker has this in it. Each is also a valid name, so the renderer and its checks take it for one.
const MARK: &str = "x0hole0x";
pub const NAMESPACE: &str = "x0hole0x-namespace";
/// An object in the first of these is repeated for each watched namespace. The second only shows where lists are.
pub const WATCHED: [&str; 2] = ["x0hole0x-watched-a", "x0hole0x-watched-b"];
pub const ISSUER: &str = "x0hole0x-issuer";
pub const CA_BUNDLE: &str = "x0hole0x-ca";
/// Goes after a fixed name that a second release needs a copy of.
pub const RELEASE_SUFFIX: &str = "x0hole0x-suffix";
const RESOURCE: &str = "x0hole0x-resource";
const GROUP: &str = "x0hole0x-group.test";
/// Stands, with a number and a full stop, for a finished scalar while the YAML around it is written.
const SLOT: &str = "x0hole0x-slot-";

/// No hash that stands for a hole is shorter.
const HASH_DIGITS: usize = 10;

/// Helm deletes these words from whatever a template prints.
const NO_VALUE: &str = "<no value>";

/// An object with this in its name is repeated for each of `access.apis`.
pub fn api() -> String {
    format!("{RESOURCE}.{GROUP}")
}

pub fn in_words(text: &str) -> String {
    let words = [(NAMESPACE, "NAMESPACE"), (WATCHED[0], "WATCHED"), (WATCHED[1], "WATCHED"), (&api(), "API")];
    words.iter().fold(text.into(), |text, (marker, word)| text.replace(marker, word))
}

/// Text that a template prints as it is.
pub fn escaped(text: &str) -> String {
    text.replace("{{", r#"{{ "{{" }}"#)
}

/// A string in double quotes, as both Go's templates and YAML read it.
pub fn literal(text: &str) -> String {
    yaml::escape_json_strings(Node::from(text).to_string())
}

/// Whether Helm would change this text: it also trims white space of any kind from the end of a document.
fn is_fragile(text: &str) -> bool {
    text.contains(NO_VALUE) || text.trim_end_matches('\n').ends_with(char::is_whitespace)
}

/// Turns the objects of one case into template text.
pub struct Holes<'a> {
    chart: &'a str,
    /// Nodes that an action replaces whole, with that action's pipeline.
    values: Vec<(Node, String)>,
    /// Parts of a text, with the pipeline for each. Their values are names, which need no escape within quotes.
    /// Where two start at one place, the earlier is meant.
    parts: Vec<(String, String)>,
}

enum Piece<'a> {
    Text(&'a str),
    Pipeline(String),
}

impl<'a> Holes<'a> {
    pub fn new(cases: &'a Cases, case: &Case) -> Self {
        let chart = cases.install.name();
        let mut values = vec![
            (Node::list(WATCHED), "toJson $settings.others".into()),
            (map! { "name" => ISSUER }, format!(r#"include "{chart}.json" $.Values.certificates.issuerRef"#)),
            (CA_BUNDLE.into(), format!(r#"include "{chart}.caBundle" $ | quote"#)),
        ];
        let mut parts = Vec::new();
        if case.watched.len() > 1 {
            values.insert(0, (Node::list(&case.watched), "toJson $settings.watched".into()));
            parts.push((case.watched.join(","), r#"join "," $settings.watched"#.into()));
        }
        for (hash, identity) in cases.names.hashes() {
            let identity: Vec<String> = identity.iter().map(|part| literal(part)).collect();
            parts.push((hash, format!(r#"include "{chart}.hash" (list $.Release.Namespace {})"#, identity.join(" "))));
        }
        let mut api_hash = fnv::FnvHasher::default();
        api_hash.write(api().as_bytes());
        parts.push((format!("{:x}", api_hash.finish()), format!(r#"include "{chart}.fnv" $api"#)));
        let fixed = [
            (NAMESPACE, "$.Release.Namespace"),
            (WATCHED[0], "$namespace"),
            (&api(), "$api"),
            (RESOURCE, r#"(splitn "." 2 $api)._0"#),
            (GROUP, r#"(splitn "." 2 $api)._1"#),
            (RELEASE_SUFFIX, "$settings.suffix"),
        ];
        parts.extend(fixed.map(|(marker, pipeline)| (marker.into(), pipeline.into())));
        Self { chart, values, parts }
    }

    pub fn template(&self, object: &Object) -> Result<String> {
        let mut body = object.body.clone();
        let mut slots = Vec::new();
        self.set_aside(&mut body, &mut slots);
        if let Some(slot) = slots.iter().find(|slot| slot.contains(MARK)) {
            let message = format!("a chart has no hole for {slot} in {}", object.identity());
            return Err(Id::Internal.at(object.place.clone(), message, "report this, with the bundle"));
        }
        let mut written = String::new();
        yaml::write(&body, &mut written);
        let mut pieces = written.split(SLOT);
        let mut text = escaped(pieces.next().unwrap_or_default());
        for (number, rest) in pieces.filter_map(|piece| piece.split_once('.')) {
            text.extend(number.parse().ok().and_then(|number: usize| slots.get(number)).map(String::as_str));
            text += &escaped(rest);
        }
        Ok(text)
    }

    /// Puts a slot in the place of each key and value that the YAML writer cannot be left to write.
    fn set_aside(&self, node: &mut Node, slots: &mut Vec<String>) {
        // Nearly all of a chart is the schemas of CRDs, which are written already and have no holes.
        if node.bulk().is_some_and(|text| !is_fragile(text)) {
            return;
        }
        if let Some((_, pipeline)) = self.values.iter().find(|(value, _)| value == node) {
            *node = slot(action(pipeline), slots).into();
        } else if let Some(scalar) = node.text().and_then(|text| self.scalar(text)) {
            *node = slot(scalar, slots).into();
        } else if let Value::Map(_) = node.value {
            let keys: Vec<(String, String)> =
                node.entries().filter_map(|(key, _)| Some((key.into(), self.scalar(key)?))).collect();
            for (key, scalar) in keys {
                let value = node.remove(&key).unwrap_or_default();
                node.set(&slot(scalar, slots), value);
            }
        }
        node.children_mut().for_each(|child| self.set_aside(child, slots));
    }

    /// The text in quotes and with its actions, if it needs any care.
    fn scalar(&self, text: &str) -> Option<String> {
        // Few texts could be a hash, and this test is far cheaper than a search for each.
        let may_have_hash =
            || text.as_bytes().split(|byte| !byte.is_ascii_hexdigit()).any(|run| run.len() >= HASH_DIGITS);
        let has_hole = text.contains(MARK) || (may_have_hash() && self.first_part(text).is_some());
        let printed = |piece: Piece| match piece {
            Piece::Text(text) => {
                let quoted = literal(text);
                escaped(&quoted[1..quoted.len() - 1]).replace(NO_VALUE, r"\u003Cno value>")
            }
            Piece::Pipeline(pipeline) => action(&pipeline),
        };
        (has_hole || is_fragile(text))
            .then(|| format!("\"{}\"", self.pieces(text).into_iter().map(printed).collect::<String>()))
    }

    fn pieces<'t>(&self, mut text: &'t str) -> Vec<Piece<'t>> {
        let mut pieces = Vec::new();
        while let Some((hole, pipeline)) = self.list_in(text).or_else(|| self.first_part(text)) {
            pieces.extend(self.pieces(&text[..hole.start]));
            pieces.push(Piece::Pipeline(pipeline));
            text = &text[hole.end..];
        }
        pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
        pieces
    }

    fn first_part(&self, text: &str) -> Option<(Range<usize>, String)> {
        let found = self.parts.iter().filter_map(|(marker, pipeline)| Some((text.find(marker)?, marker, pipeline)));
        let (start, marker, pipeline) = found.min_by_key(|(start, ..)| *start)?;
        Some((start..start + marker.len(), pipeline.clone()))
    }

    /// A sorted list within a text, such as a CEL expression, that has an item for each watched namespace or API.
    fn list_in(&self, text: &str) -> Option<(Range<usize>, String)> {
        let (range, items) = text.match_indices("[\"").find_map(|(start, _)| {
            let mut lists = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Vec<String>>();
            let items = lists.next()?.ok()?;
            let repeats = items.iter().any(|item| item.contains(WATCHED[0]) || item.contains(&api()));
            repeats.then(|| (start..start + lists.byte_offset(), items))
        })?;
        let argument = |item: &String| {
            let item = item.replace(WATCHED[0], "<namespace>").replace(&api(), "<api>");
            let operands = self.pieces(&item).into_iter().map(|piece| match piece {
                Piece::Text(text) => literal(text),
                Piece::Pipeline(pipeline) => format!("({pipeline})"),
            });
            format!("(print {})", operands.collect::<Vec<_>>().join(" "))
        };
        let arguments: Vec<String> = items.iter().filter(|item| !item.contains(WATCHED[1])).map(argument).collect();
        Some((range, format!(r#"include "{}.list" (list $ {})"#, self.chart, arguments.join(" "))))
    }
}

fn action(pipeline: &str) -> String {
    format!("{{{{ {pipeline} }}}}")
}

fn slot(scalar: String, slots: &mut Vec<String>) -> String {
    slots.push(scalar);
    format!("{SLOT}{}.", slots.len() - 1)
}
