//! What the targets in `.ci/fuzz/` assert about the parsers that we wrote ourselves. Each panics on a fault.

#![expect(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use crate::diagnostic::{Diagnostics, Place};
use crate::lock::Lock;
use crate::version::{self, Grammar, Range};
use crate::yaml::{self, Node, map};

fn survives(document: &Node) {
    let text = yaml::stream([document]);
    yaml::assert_agrees(&text);
    assert_eq!(yaml::read_unplaced(&text).unwrap(), std::slice::from_ref(document), "{text}");
}

/// Any text, as a key and as a value, reads back the same here and in another reader.
pub fn scalar(text: &str) {
    let document = map! { text => text, "list" => Node::list([text]) };
    survives(&document);
    assert_eq!(serde_yaml::from_str::<Node>(&yaml::stream([&document])).unwrap(), document);
    yaml::read_unplaced(text).unwrap_or_default().iter().for_each(survives);
}

/// Whatever we can read, we can write and read again, and the short cut reads as the general parser does.
pub fn round_trip(bytes: &[u8]) {
    yaml::assert_agrees(&String::from_utf8_lossy(bytes));
    yaml::load(bytes, &Place::default(), &mut Diagnostics::default()).unwrap_or_default().iter().for_each(survives);
}

/// A range means the same once printed, and a version is in the range that names it. The input is `RANGE@VERSION`.
pub fn range(text: &str) {
    let (text, version) = text.split_once('@').unwrap_or((text, ""));
    let version = version::lenient(version).unwrap_or(version::Version::new(1, 2, 3));
    for grammar in [Grammar::Bundle, Grammar::User] {
        assert!(Range::parse(&version.to_string(), grammar).unwrap().contains(&version));
        if let Some(range) = Range::parse(text, grammar) {
            assert_eq!(Range::parse(&range.to_string(), grammar).unwrap().contains(&version), range.contains(&version));
        }
    }
}

/// A lock that we accept is the same lock after we have written it.
pub fn lock(bytes: &[u8]) {
    if let Ok(lock) = Lock::parse(bytes, &Place::default()) {
        assert_eq!(Lock::parse(lock.to_text().unwrap().as_bytes(), &Place::default()).unwrap(), lock);
    }
}
