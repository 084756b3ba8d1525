//! The rules for names, and stable ways to derive names that obey them.

use sha2::{Digest, Sha256};

pub const MAX_LABEL: usize = 63;
pub const MAX_SUBDOMAIN: usize = 253;

/// The help for a name that is no label.
pub const LABEL_RULE: &str = "use at most 63 lower-case letters, digits and `-`";

fn is_word(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !text.is_empty() && text.bytes().all(allowed) && !text.starts_with('-') && !text.ends_with('-')
}

/// An RFC 1123 label, as a namespace's name must be.
pub fn is_label(name: &str) -> bool {
    name.len() <= MAX_LABEL && is_word(name)
}

/// An RFC 1123 subdomain, as most objects' names must be.
pub fn is_subdomain(name: &str) -> bool {
    name.len() <= MAX_SUBDOMAIN && name.split('.').all(is_word)
}

/// The name of a container's port.
pub fn is_port(name: &str) -> bool {
    name.len() <= 15 && is_word(name) && !name.contains("--") && name.contains(|c: char| c.is_ascii_lowercase())
}

pub fn is_label_value(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    let has_plain_ends = text.is_empty() || (text.starts_with(is_plain) && text.ends_with(is_plain));
    text.len() <= MAX_LABEL && has_plain_ends && text.chars().all(|c| is_plain(c) || "-_.".contains(c))
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

/// The label closest to `text`.
pub fn slug(text: &str) -> String {
    let dashed = text.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    fit(dashed.trim_matches('-'), MAX_LABEL)
}

/// `stem`, cut to leave room within `max` bytes for a hash of `identity`, and that hash.
pub fn hashed(stem: &str, identity: &[&str], max: usize) -> String {
    // The terminator keeps ("a", "bc") apart from ("ab", "c").
    let digest = identity.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    let hash = hex::encode(&digest.finalize()[..5]);
    let stem = &stem[..stem.floor_char_boundary(max - hash.len() - 1)];
    format!("{}-{hash}", stem.trim_end_matches(['-', '.']))
}

/// `name` if it fits in `max` bytes, else its start and a hash of the whole.
pub fn fit(name: &str, max: usize) -> String {
    if name.len() <= max { name.into() } else { hashed(name, &[name], max) }
}

/// A Service's name for `<base>-<suffix>`: no dots, a letter first, and at most 63 characters.
pub fn service(base: &str, suffix: &str) -> String {
    let letter = if base.starts_with(|c: char| c.is_ascii_digit()) { "s-" } else { "" };
    fit(&format!("{letter}{}-{suffix}", base.replace('.', "-")), MAX_LABEL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_shortened_only_past_the_limit() {
        for length in [62, 63] {
            assert_eq!(fit(&"a".repeat(length), MAX_LABEL), "a".repeat(length));
        }
        let first = fit(&"a".repeat(64), MAX_LABEL);
        let second = fit(&"a".repeat(65), MAX_LABEL);
        assert!(is_label(&first) && is_label(&second) && first != second);
    }

    #[test]
    fn a_cut_never_leaves_a_dot_before_the_hash() {
        assert!(is_subdomain(&fit(&format!("{}.{}", "a".repeat(51), "b".repeat(20)), MAX_LABEL)));
    }

    #[test]
    fn identities_that_concatenate_alike_differ() {
        assert_ne!(hashed("r", &["a", "bc"], MAX_LABEL), hashed("r", &["ab", "c"], MAX_LABEL));
    }

    #[test]
    fn a_service_starts_with_a_letter() {
        assert_eq!(service("3d.printer", "service"), "s-3d-printer-service");
    }
}
