//! Reads and writes YAML as Kubernetes means it.

#![expect(clippy::needless_bitwise_bool, reason = "a test for `scan::any_byte` must not branch")]

#[cfg(any(test, feature = "fuzzing"))]
mod agreement;
mod block;
mod bulk;
mod dialect;
mod entries;
mod json;
mod node;
mod number;
mod read;
mod scalar;
mod scan;
#[cfg(test)]
mod tests;
mod text;
mod write;

#[cfg(any(test, feature = "fuzzing"))]
pub use agreement::assert_agrees;
pub use bulk::{Bulk, Guide};
pub(crate) use node::map;
pub use node::{Node, Value};
pub use read::{read, read_from, read_unplaced};
pub use text::{MAX_FILE_BYTES, decode, too_large};
pub use write::{escape_json_strings, inline, stream, write};

use crate::diagnostic::{Diagnostics, Place, Result};

/// The documents of a file, in any encoding that we accept.
pub fn load(bytes: &[u8], file: &Place, found: &mut Diagnostics) -> Result<Vec<Node>> {
    read(&decode(bytes, file)?, file, found)
}

/// [`load`] that builds no tree for the `bulk` of a file, where it can.
pub fn load_around(bulk: Bulk, bytes: &[u8], file: &Place, found: &mut Diagnostics) -> Result<Vec<Node>> {
    read::read_around(Some(bulk), &decode(bytes, file)?, file, found)
}
