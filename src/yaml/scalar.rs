//! What a plain scalar means to Kubernetes, whose reader follows YAML 1.1 less dates and base 60.

use std::fmt;

use compact_str::{CompactString, ToCompactString};

use super::Value;

/// A finite number, with the spelling it was read from. Equality ignores the spelling.
#[derive(Clone, Debug)]
pub struct Number {
    amount: Amount,
    spelling: CompactString,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Amount {
    /// Fits `i64` or `u64`.
    Int(i128),
    Float(f64),
}

impl Number {
    pub(super) fn int(value: i128) -> Self {
        Self { amount: Amount::Int(value), spelling: value.to_compact_string() }
    }

    /// Kubernetes holds documents as JSON, where `1.0` and `1` are one number.
    #[expect(clippy::cast_possible_truncation, reason = "the value is whole and in range")]
    pub(super) fn float(value: f64) -> Option<Self> {
        if value.fract() == 0.0 && value.abs() < 2f64.powi(63) {
            return Some(Self::int(value as i128));
        }
        value.is_finite().then(|| Self { amount: Amount::Float(value), spelling: value.to_compact_string() })
    }

    pub(super) fn amount(&self) -> Amount {
        self.amount
    }

    pub(super) fn spelling(&self) -> &str {
        &self.spelling
    }

    pub(super) fn as_i64(&self) -> Option<i64> {
        match self.amount {
            Amount::Int(value) => value.try_into().ok(),
            Amount::Float(_) => None,
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "callers compare bounds, which Kubernetes holds as floats")]
    pub(super) fn as_f64(&self) -> f64 {
        match self.amount {
            Amount::Int(value) => value as f64,
            Amount::Float(value) => value,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.amount == other.amount
    }
}

impl Eq for Number {}

/// The one spelling that YAML 1.1 and 1.2 agree on: a float has a dot, and its exponent a sign.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self.amount {
            Amount::Int(value) => return write!(f, "{value}"),
            Amount::Float(value) => format!("{value:?}"),
        };
        let Some((digits, exponent)) = text.split_once('e') else { return f.write_str(&text) };
        let dot = if digits.contains('.') { "" } else { ".0" };
        let sign = if exponent.starts_with('-') { "" } else { "+" };
        write!(f, "{digits}{dot}e{sign}{exponent}")
    }
}

/// A plain scalar that is infinite or not a number. JSON has no such value, so Kubernetes refuses it.
#[derive(Debug)]
pub struct NotFinite;

/// The value of a plain scalar, or `None` if it is text.
pub fn resolve(text: &str) -> Result<Option<Value>, NotFinite> {
    let Some(first) = text.bytes().next() else { return Ok(Some(Value::Null)) };
    if !matches!(first, b'0'..=b'9' | b'+' | b'-' | b'.') {
        return Ok(match text {
            "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Some(Value::Bool(true))
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Some(Value::Bool(false))
            }
            _ => None,
        });
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err(NotFinite);
    }
    let digits: CompactString = text.chars().filter(|c| *c != '_' || first == b'.').collect();
    let number = integer(&digits).or_else(|| float(&digits));
    Ok(number.map(|number| Value::Number(Box::new(Number { spelling: text.into(), ..number }))))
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
