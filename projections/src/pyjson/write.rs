//! Writing compact JSON, and laying it out for files.

use std::io::{self, Write};

use operatebench_ledger::json::next_special;
use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::{
    ser::{CompactFormatter, Formatter},
    value::RawValue,
};

use super::{Object, Value};

/// Writes `value` without whitespace and with Python's floats. The text is canonical if its
/// structs declare their fields in sorted order.
///
/// # Panics
/// If it has no JSON form: a map whose keys are not text, say.
pub fn compact<T: Serialize + ?Sized>(value: &T) -> String {
    let mut text = Vec::with_capacity(256);
    write_compact(&mut text, value);
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub(super) fn write_compact<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    let mut serializer = serde_json::Serializer::with_formatter(out, PythonFloats);
    value.serialize(&mut serializer).expect("the value has a JSON form");
}

/// The shortest text that reads back as `number`, as Python's `repr` spells it.
pub(super) fn float_text(number: f64) -> String {
    compact(&number)
}

struct PythonFloats;

impl Formatter for PythonFloats {
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        // The digits are serde_json's, which breaks ties to even as Python does and `{:e}` does not.
        if number == 0.0 || (1e-4..1e16).contains(&number.abs()) {
            return CompactFormatter.write_f64(out, number);
        }
        let mut text = Vec::with_capacity(24);
        CompactFormatter.write_f64(&mut text, number.abs())?;
        let text = String::from_utf8_lossy(&text);
        let (mantissa, exponent) = match (text.split_once('e'), text.strip_prefix("0.")) {
            (Some((mantissa, exponent)), _) => {
                (mantissa.into(), exponent.parse().map_err(io::Error::other)?)
            }
            (None, fraction) => {
                let fraction = fraction.ok_or(io::ErrorKind::InvalidData)?;
                let digits = fraction.trim_start_matches('0');
                let point = if digits.len() > 1 { "." } else { "" };
                let zeros = (fraction.len() - digits.len()) as i32;
                (format!("{}{point}{}", &digits[..1], &digits[1..]), -1 - zeros)
            }
        };
        write!(out, "{}{mantissa}e{exponent:+03}", if number < 0.0 { "-" } else { "" })
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::BigInt(digits) => RawValue::from_string(digits.to_string())
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(members) => members.serialize(serializer),
        }
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_sorted() {
            return serializer.collect_map(self.iter());
        }
        serializer.collect_map(self.sorted().iter().map(|member| (&member.key, &member.value)))
    }
}

/// Serialises a value with its keys in the order in which they were given.
pub(crate) struct AsGiven<'a>(pub &'a Value);

impl Serialize for AsGiven<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(AsGiven)),
            Value::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, AsGiven(value))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

/// Lays compact JSON out as Python does with `indent=2`, a piece at a time.
#[derive(Debug, Default)]
pub struct Indenter {
    depth: usize,
    /// A bracket has opened, and whether anything is in it is not known yet.
    opened: bool,
    laid_out: Vec<u8>,
}

impl Indenter {
    /// The layout of the next piece, which must not end inside a string. A newline ends the last.
    pub fn piece(&mut self, compact: &str) -> &[u8] {
        self.laid_out.clear();
        let mut rest = compact.as_bytes();
        while let Some(&byte) = rest.first() {
            let closes = matches!(byte, b'}' | b']');
            self.depth = self.depth.saturating_sub(closes.into());
            if closes != std::mem::take(&mut self.opened) {
                self.newline();
            }
            let (token, later) = rest.split_at(token_length(rest));
            self.laid_out.extend_from_slice(token);
            rest = later;
            match byte {
                b'{' | b'[' => (self.depth, self.opened) = (self.depth + 1, true),
                b',' => self.newline(),
                b':' => self.laid_out.push(b' '),
                _ if closes && self.depth == 0 => self.newline(),
                _ => {}
            }
        }
        &self.laid_out
    }

    fn newline(&mut self) {
        self.laid_out.push(b'\n');
        self.laid_out.resize(self.laid_out.len() + 2 * self.depth, b' ');
    }
}

/// The length of the string, the word or the mark that `text` starts with.
fn token_length(text: &[u8]) -> usize {
    if text[0] != b'"' {
        let is_mark = |byte: &u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':' | b'"');
        return text.iter().position(is_mark).unwrap_or(text.len()).max(1);
    }
    let mut at = 1;
    loop {
        at = next_special(text, at.min(text.len()));
        match text.get(at) {
            None => return text.len(),
            Some(b'"') => return at + 1,
            Some(byte) => at += if *byte == b'\\' { 2 } else { 1 },
        }
    }
}
