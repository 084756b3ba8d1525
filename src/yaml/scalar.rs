//! What a plain scalar means to Kubernetes, whose reader follows YAML 1.1 less dates and base 60.

use compact_str::CompactString;

use super::node::{Null, Value};
use super::number::Number;

/// A plain scalar that is infinite or not a number. JSON has no such value, so Kubernetes refuses it.
#[derive(Debug)]
pub struct NotFinite;

/// The value of a plain scalar, or `None` if it is text.
#[inline]
pub fn resolve(text: &str) -> Result<Option<Value>, NotFinite> {
    let Some(first) = text.bytes().next() else { return Ok(Some(Value::Null(Null::Blank))) };
    if !matches!(first, b'0'..=b'9' | b'+' | b'-' | b'.') {
        return Ok(match text {
            "~" | "null" | "Null" | "NULL" => Some(Value::Null(Null::Spelled)),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Some(Value::Bool(true))
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Some(Value::Bool(false))
            }
            _ => None,
        });
    }
    number(text)
}

fn number(text: &str) -> Result<Option<Value>, NotFinite> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err(NotFinite);
    }
    // Such as a file name that starts with a number.
    if !text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte)) {
        return Ok(None);
    }
    let digits: CompactString = text.chars().filter(|c| *c != '_' || text.starts_with('.')).collect();
    let number = integer(&digits).or_else(|| float(&digits));
    Ok(number.map(|number| Value::Number(Box::new(number.spelled(text)))))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') { -size } else { size };
    (value >= i64::MIN.into()).then(|| Number::int(value))
}

fn float(text: &str) -> Option<Number> {
    let numeric = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
    numeric.then(|| Number::float(text.parse().ok()?))?
}
