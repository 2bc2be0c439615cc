//! A value as Python's `str` shows it.

use std::fmt::{self, Formatter, Write};

use super::{Value, float_text};

/// A string is itself; anything else is as Python shows it: `None`, `True`, `{'k': [1.0]}`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            other => repr(other, f),
        }
    }
}

fn repr(value: &Value, f: &mut Formatter<'_>) -> fmt::Result {
    let comma = |index: usize| if index > 0 { ", " } else { "" };
    match value {
        Value::Null => f.write_str("None"),
        Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
        Value::Int(number) => write!(f, "{number}"),
        Value::BigInt(digits) => f.write_str(digits),
        Value::Float(number) => f.write_str(&float_text(*number)),
        Value::Text(text) => quoted(text, f),
        Value::Array(items) => {
            f.write_char('[')?;
            for (index, item) in items.iter().enumerate() {
                f.write_str(comma(index))?;
                repr(item, f)?;
            }
            f.write_char(']')
        }
        Value::Object(members) => {
            f.write_char('{')?;
            for (index, (key, value)) in members.iter().enumerate() {
                f.write_str(comma(index))?;
                quoted(key, f)?;
                f.write_str(": ")?;
                repr(value, f)?;
            }
            f.write_char('}')
        }
    }
}

fn quoted(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for character in text.chars() {
        match (character, u32::from(character)) {
            ('\\' | '\n' | '\r' | '\t', _) => write!(f, "{}", character.escape_default()),
            _ if character == quote => write!(f, "\\{quote}"),
            _ if is_printable(character) => f.write_char(character),
            (_, code @ ..0x100) => write!(f, "\\x{code:02x}"),
            (_, code @ ..0x1_0000) => write!(f, "\\u{code:04x}"),
            (_, code) => write!(f, "\\U{code:08x}"),
        }?;
    }
    f.write_char(quote)
}

/// Fixed ranges, not Unicode's tables, so that a grade does not move with their version.
fn is_printable(character: char) -> bool {
    !matches!(u32::from(character),
        ..0x20 | 0x7f..=0xa0 | 0xad | 0x61c | 0x1680 | 0x180e | 0x2000..=0x200f | 0x2028..=0x202f
        | 0x205f..=0x206f | 0x3000 | 0xe000..=0xf8ff | 0xfeff | 0xfff0..=0xfffb | 0xfffe | 0xffff
        | 0xe0000..=0xe00ff | 0xf0000..)
}
