//! What the parts of a CRD's schema mean to the API server.

use std::sync::{Arc, LazyLock};

use compact_str::CompactString;
use regex::Regex;

use crate::memo::Memo;
use crate::yaml::Node;

static PATTERNS: LazyLock<Memo<CompactString, Option<Arc<Regex>>>> = LazyLock::new(Memo::default);

/// The schema of the value under `key`, if the schema has one.
pub fn schema_of<'s>(schema: &'s Node, key: &str) -> Option<&'s Node> {
    schema["properties"].get(key).or(schema.get("additionalProperties").filter(|values| values.is_map()))
}

/// `None` if only Go can read the pattern.
pub fn matches(text: &str, pattern: &str) -> Option<bool> {
    let compile = || Regex::new(&with_ascii_classes(pattern)).ok().map(Arc::new);
    Some(PATTERNS.get(pattern.into(), compile)?.is_match(text))
}

/// The API server uses Go, where `\w`, `\d`, `\s` and `\b` know only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let mut result = String::new();
    let mut rest = pattern;
    while let Some((before, escaped)) = rest.split_once('\\') {
        let (letter, after) = escaped.split_at(escaped.ceil_char_boundary(1));
        result += before;
        match letter {
            "w" => result += "[[:word:]]",
            "W" => result += "[[:^word:]]",
            "d" => result += "[[:digit:]]",
            "D" => result += "[[:^digit:]]",
            "s" => result += r"[\t\n\f\r ]",
            "S" => result += r"[^\t\n\f\r ]",
            "b" => result += r"(?-u:\b)",
            // Go takes these as themselves, where they would be word boundaries here.
            "<" | ">" => result += letter,
            _ => result.extend(["\\", letter]),
        }
        rest = after;
    }
    result + rest
}
