//! Turns a file's bytes into text, and names the reason when they are not a manifest at all.

use std::borrow::Cow;

use crate::diagnostic::{Diagnostic, Id, Place, Pos, Result};

pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub fn too_large(file: Place) -> Diagnostic {
    let message = format!("{} is over the size limit of {} MiB for a manifest file", file.file, MAX_FILE_BYTES >> 20);
    Id::LimitExceeded.at(file, message, "split the file, or move it away if it is not a manifest")
}

/// Accepts UTF-8, with or without a byte-order mark, and UTF-16 with one.
pub fn decode<'a>(bytes: &'a [u8], file: &Place) -> Result<Cow<'a, str>> {
    let line_at = |bytes: &[u8], offset| file.at(Pos::new(memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1, 1));
    let not_text = |place, why: &str| {
        Id::NotText.at(
            place,
            format!("{} {why}", file.file),
            "save it as UTF-8, or move it away if it is not a manifest",
        )
    };
    let binary = |place| not_text(place, "is a binary file, or UTF-16 with no byte-order mark");
    let damaged = || not_text(file.clone(), "is not valid UTF-16");
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes).ok_or_else(damaged)?.into(),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes).ok_or_else(damaged)?.into(),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => Cow::Borrowed(std::str::from_utf8(rest).map_err(|error| {
            let place = line_at(rest, error.valid_up_to());
            if rest.contains(&0) { binary(place) } else { not_text(place, "is not valid UTF-8") }
        })?),
    };
    let bytes = text.as_bytes();
    if let Some(offset) = memchr::memchr(0, bytes) {
        return Err(binary(line_at(bytes, offset)));
    }
    let is_mark = |&at: &usize| (at == 0 || bytes[at - 1] == b'\n') && bytes[at..].starts_with(b"<<<<<<< ");
    if let Some(offset) = memchr::memchr_iter(b'<', bytes).find(is_mark) {
        let message = format!("{} holds merge conflict marks", file.file);
        return Err(Id::MergeConflict.at(line_at(bytes, offset), message, "resolve the conflict and remove the marks"));
    }
    Ok(text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<std::result::Result<_, _>>().ok()
}
