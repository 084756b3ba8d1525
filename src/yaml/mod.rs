//! Reads and writes YAML as Kubernetes means it.

#![expect(clippy::needless_bitwise_bool, reason = "a test for `scan::any_byte` must not branch")]

mod block;
mod dialect;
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

pub(crate) use node::map;
pub use node::{Node, Value};
#[cfg(any(test, feature = "fuzzing"))]
pub use read::assert_agrees;
pub use read::{read, read_from, read_unplaced};
pub use text::{MAX_FILE_BYTES, decode, too_large};
pub use write::{escape_json_strings, inline, stream, write};

use crate::diagnostic::{Diagnostics, Place, Result};

/// The documents of a file, in any encoding that we accept.
pub fn load(bytes: &[u8], file: &Place, found: &mut Diagnostics) -> Result<Vec<Node>> {
    read(&decode(bytes, file)?, file, found)
}
