//! Asks one question of many bytes at once.

/// Whether `test` holds for any byte. It should join its comparisons with `|`, so that it has no branch.
#[inline]
pub fn any_byte(bytes: &[u8], test: impl Fn(u8) -> bool + Copy) -> bool {
    in_chunks::<16>(bytes, test)
        .or_else(|| in_chunks::<4>(bytes, test))
        .unwrap_or_else(|| bytes.iter().any(|byte| test(*byte)))
}

/// [`any_byte`] for a whole file.
#[inline]
pub fn any_of_many(bytes: &[u8], test: impl Fn(u8) -> bool + Copy) -> bool {
    in_chunks::<256>(bytes, test).unwrap_or_else(|| any_byte(bytes, test))
}

/// The last chunk overlaps the one before it, so that no byte is left to be tested alone. `None` if there are too few.
#[inline]
fn in_chunks<const N: usize>(bytes: &[u8], test: impl Fn(u8) -> bool) -> Option<bool> {
    // The compiler makes a few vector instructions of a fold that has a fixed length, and is over bytes.
    let in_chunk = |chunk: &[u8; N]| chunk.iter().fold(0, |seen, byte| seen | u8::from(test(*byte))) != 0;
    Some(in_chunk(bytes.last_chunk()?) || bytes.as_chunks().0.iter().any(in_chunk))
}

/// Whether this is anything but a printable character of ASCII.
#[inline]
pub fn is_unusual(byte: u8) -> bool {
    !(b' '..=b'~').contains(&byte)
}

#[inline]
pub fn leading_spaces(bytes: &[u8]) -> usize {
    let mut count = 0;
    for chunk in bytes.as_chunks().0 {
        let others = u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return count + others.trailing_zeros() as usize / 8;
        }
        count += 8;
    }
    count + bytes[count..].iter().take_while(|byte| **byte == b' ').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_position_of_every_length_is_seen() {
        for length in 0..600 {
            let spaces = vec![b' '; length];
            assert!(!any_of_many(&spaces, is_unusual) && leading_spaces(&spaces) == length);
            for position in 0..length {
                let mut bytes = spaces.clone();
                bytes[position] = b'\n';
                assert!(any_of_many(&bytes, is_unusual) && leading_spaces(&bytes) == position);
            }
        }
    }
}
