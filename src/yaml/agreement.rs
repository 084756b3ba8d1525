//! Holds the short cut to the general parser, for the tests and the fuzz targets.

use super::read::read_generally;
use super::{Bulk, Guide, Node, block, stream};
use crate::diagnostic::{Diagnostics, Place};

/// Panics if the short cut answers other than the general parser does. Returns whether it answered.
pub fn assert_agrees(text: &str) -> bool {
    assert_agrees_as_bulk(text);
    let Some(short) = block::read(text, 0, None) else { return false };
    // Equality ignores positions, and `Debug` does not.
    assert_eq!(format!("{short:?}"), format!("{:?}", general(text)), "{text:?}");
    true
}

fn general(text: &str) -> Vec<Node> {
    let mut found = Diagnostics::default();
    let documents = read_generally(text, &Place::default(), 0, &mut found);
    assert!(found.sorted().is_empty(), "{text:?}");
    documents.unwrap_or_else(|error| panic!("{text:?}: {}", error.message))
}

struct Anything;

impl Guide for Anything {
    fn inner(&self, _: &str) -> Option<&dyn Guide> {
        Some(&Anything)
    }

    fn admits(&self, _: &str, _: &Node) -> bool {
        true
    }
}

/// The text goes into the bulk of two documents, twice in each, and long enough to be taken for a repeat.
fn assert_agrees_as_bulk(text: &str) {
    let nested = format!("      {}\n#{}\n", text.replace('\n', "\n      "), "-".repeat(400));
    let document = format!("bulk:\n  p:\n    same:\n{nested}  q:\n    same:\n{nested}  r: 1\nlast: 1\n");
    let text = [document.as_str(); 2].join("---\n");
    let bulk = Bulk { key: "bulk", depth: 1, guide: &Anything };
    let Some(short) = block::read(&text, 0, Some(bulk)) else { return };
    let general = general(&text);
    assert_eq!(stream(&short), stream(&general), "{text:?}");
    assert_eq!(short, general, "{text:?}");
    for (short, general) in short.iter().zip(&general) {
        assert_eq!(short["last"].pos, general["last"].pos, "{text:?}");
    }
}
