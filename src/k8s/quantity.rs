//! Quantities such as `500m` and `1Gi`, in the one spelling that the API server gives back.

const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10 to the -9th, in steps of a thousand.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS: u128 = 1_000_000_000;

/// The smallest part that is kept. Anything finer is rounded up.
#[derive(Clone, Copy)]
pub enum Precision {
    Nano = 1,
    /// That of a list of resources.
    Milli = 1_000_000,
}

#[derive(PartialEq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

/// `None` if this is no quantity, or too large for us.
pub fn canonical(text: &str, precision: Precision) -> Option<String> {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let (nanos, notation) = parse(text.strip_prefix(['+', '-']).unwrap_or(text))?;
    let nanos = nanos.checked_next_multiple_of(precision as u128)?;
    if nanos == 0 {
        return Some("0".into());
    }
    if notation == Notation::Binary && nanos % NANOS == 0 && nanos / NANOS >= 1024 {
        let (amount, steps) = reduce(nanos / NANOS, 1024, BINARY.len());
        return Some(format!("{sign}{amount}{}", BINARY[steps]));
    }
    let (amount, steps) = reduce(nanos, 1000, DECIMAL.len());
    Some(match DECIMAL[steps] {
        suffix if notation != Notation::Exponent || suffix.is_empty() => format!("{sign}{amount}{suffix}"),
        _ => format!("{sign}{amount}e{}", steps.cast_signed() * 3 - 9),
    })
}

/// The amount in whole units, rounded up. `None` if this is no quantity, or a negative one.
pub fn whole(text: &str) -> Option<u128> {
    parse(text.strip_prefix('+').unwrap_or(text)).map(|(nanos, _)| nanos.div_ceil(NANOS))
}

/// The amount in billionths, to compare two by. `None` if it is negative or no quantity.
pub fn nanos(text: &str) -> Option<u128> {
    parse(text).map(|(nanos, _)| nanos)
}

/// Divides by `base` for as long as that is exact and there is a suffix. Returns the rest, and how often it did.
fn reduce(mut amount: u128, base: u128, suffixes: usize) -> (u128, usize) {
    let mut steps = 0;
    while amount.is_multiple_of(base) && steps + 1 < suffixes {
        amount /= base;
        steps += 1;
    }
    (amount, steps)
}

/// The amount in billionths, rounded up.
fn parse(text: &str) -> Option<(u128, Notation)> {
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let position =
        |suffixes: &[&str]| suffixes.iter().zip(0_u32..).find(|(known, _)| **known == suffix).map(|(_, at)| at);
    let (digits, exponent, notation) = if let Some(steps) = position(&DECIMAL) {
        (digits, steps.cast_signed() * 3, Notation::Decimal)
    } else if let Some(steps) = position(&BINARY) {
        (digits.checked_mul(1024_u128.pow(steps))?, 9, Notation::Binary)
    } else {
        (digits, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.checked_add(9)?, Notation::Exponent)
    };
    let exponent = exponent.checked_sub(i32::try_from(fraction.len()).ok()?)?;
    let factor = 10_u128.checked_pow(exponent.unsigned_abs())?;
    Some((if exponent < 0 { digits.div_ceil(factor) } else { digits.checked_mul(factor)? }, notation))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_amount_has_one_spelling() {
        let cases = [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.1Gi", "107374182400m"),
            ("2000", "2k"),
            ("1500M", "1500M"),
            ("0.5Ki", "512"),
            ("12e6", "12e6"),
            ("1.5e3", "1500"),
            ("0Mi", "0"),
            ("100u", "1m"),
            ("-1.0", "-1"),
            ("1E", "1E"),
        ];
        for (text, stored) in cases {
            assert_eq!(canonical(text, Precision::Milli).as_deref(), Some(stored), "{text}");
        }
        for text in ["", "lots", "${MEMORY}", "1.2.3", "1GB", "1e99"] {
            assert_eq!(canonical(text, Precision::Nano), None, "{text}");
        }
    }
}
