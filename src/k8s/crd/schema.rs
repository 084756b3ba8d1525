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
    let compile = || Regex::new(&from_go(pattern)).ok().map(Arc::new);
    Some(PATTERNS.get(pattern.into(), compile)?.is_match(text))
}

/// The API server uses Go, where `\w`, `\d`, `\s` and `\b` know only ASCII, and classes neither nest nor intersect.
fn from_go(pattern: &str) -> String {
    let mut result = String::new();
    let mut is_in_class = false;
    let mut rest = pattern;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest, is_in_class));
        result += match token {
            r"\w" => "[[:word:]]",
            r"\W" => "[[:^word:]]",
            r"\d" => "[[:digit:]]",
            r"\D" => "[[:^digit:]]",
            r"\s" => r"[\t\n\f\r ]",
            r"\S" => r"[^\t\n\f\r ]",
            r"\b" => r"(?-u:\b)",
            // Go takes these as themselves, where they would be word boundaries here.
            r"\<" | r"\>" => &token[1..],
            "[" if is_in_class => r"\[",
            "&" => r"\&",
            "~" => r"\~",
            _ => token,
        };
        is_in_class = if is_in_class { token != "]" } else { token.starts_with('[') };
        rest = after;
    }
    result
}

/// The bytes of the escape, the named class, the opening of a class or the one character that `rest` starts with.
fn token_length(rest: &str, is_in_class: bool) -> usize {
    let longer = if is_in_class {
        rest.strip_prefix("[:").and_then(|name| name.find(":]")).map(|length| length + "[::]".len())
    } else {
        ["[^]", "[]"].into_iter().find(|opening| rest.starts_with(opening)).map(str::len)
    };
    longer.unwrap_or_else(|| rest.ceil_char_boundary(if rest.starts_with('\\') { 2 } else { 1 }))
}
