//! The tree.

use std::ops::Index;

use operatebench_ledger::Digest;
use operatebench_ledger::json::Str;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use super::{Fingerprint, Reader, SyntaxError, compact};

/// Any JSON value. Two are equal when their canonical texts are, so `1` is not `1.0`.
///
/// It serialises with sorted keys, and deserialises only straight from JSON text.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer of 64 bits.
    Int(i64),
    /// The digits of an integer that does not fit 64 bits.
    BigInt(Str),
    /// A number with a fraction or an exponent. One that is not finite is written as `null`.
    Float(f64),
    /// A string.
    Text(Str),
    /// An array.
    Array(Vec<Value>),
    /// An object.
    Object(Object),
}

/// The members of an object, in the order in which they were given.
#[derive(Debug, Clone, Default)]
pub struct Object(pub(super) Vec<Member>);

#[derive(Debug, Clone)]
pub(super) struct Member {
    pub key: Str,
    pub value: Value,
    /// The line on which the member was read, from 1; 0 if it was not read from a text.
    pub line: usize,
}

impl Value {
    /// Parses JSON in any layout.
    ///
    /// # Errors
    /// On bad syntax, a repeated key, a number that is not finite, or nesting beyond 64 levels.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Reader::new(text.as_bytes()).bare()
    }

    /// The tree of a serialisable value.
    ///
    /// # Panics
    /// If it has no JSON form: a map whose keys are not text, say.
    pub fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        Reader::new(compact(value).as_bytes())
            .whole()
            .expect("what was written as JSON reads as JSON")
    }

    /// The value's canonical text.
    pub fn canonical(&self) -> String {
        compact(self)
    }

    /// The hash of [`Self::canonical`].
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Digest::of(self.canonical()))
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The members, if this is an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// The integer, if this is one that fits.
    pub fn as_integer<T: TryFrom<i128>>(&self) -> Option<T> {
        match self {
            Self::Int(number) => i128::from(*number).try_into().ok(),
            Self::BigInt(digits) => digits.parse::<i128>().ok()?.try_into().ok(),
            _ => None,
        }
    }

    /// The nearest float, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::BigInt(digits) => digits.parse().ok(),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is anything but null, false, zero or empty.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Text(text) => !text.is_empty(),
            Self::Array(items) => !items.is_empty(),
            Self::Object(members) => !members.is_empty(),
            number => number.as_f64() != Some(0.0),
        }
    }

    /// Says, for a message, that this was found where `wanted` was expected.
    pub fn instead_of(&self, wanted: &str) -> String {
        match self {
            Self::Array(_) => format!("expected {wanted}, found a list"),
            Self::Object(_) => format!("expected {wanted}, found an object"),
            other => format!("expected {wanted}, found {:.100}", other.canonical()),
        }
    }

    /// Puts every object within in canonical order.
    pub(crate) fn sort_keys(&mut self) {
        match self {
            Self::Array(items) => items.iter_mut().for_each(Self::sort_keys),
            Self::Object(Object(members)) => {
                members.sort_by(|a, b| a.key.cmp(&b.key));
                members.iter_mut().for_each(|member| member.value.sort_keys());
            }
            _ => {}
        }
    }
}

impl Object {
    /// An object without members.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The object of a file, whose `members` have distinct keys and each its line.
    pub(crate) fn on_lines(members: impl Iterator<Item = (Str, Value, usize)>) -> Self {
        Self(members.map(|(key, value, line)| Member { key, value, line }).collect())
    }

    /// Sets `key`, in place of any value that it had.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        match self.0.iter_mut().find(|member| member.key == key) {
            Some(member) => member.value = value,
            None => self.0.push(Member { key: key.into(), value, line: 0 }),
        }
        self
    }

    /// The value of `key`. Indexing gives null for one that is absent.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.member(key).map(|member| &member.value)
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let position = self.0.iter().position(|member| member.key == key)?;
        Some(self.0.remove(position).value)
    }

    /// The keys and their values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|member| (member.key.as_str(), &member.value))
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The line on which `key` was read.
    pub(crate) fn line(&self, key: &str) -> Option<usize> {
        self.member(key).map(|member| member.line).filter(|line| *line > 0)
    }

    pub(super) fn is_sorted(&self) -> bool {
        self.0.is_sorted_by(|a, b| a.key < b.key)
    }

    pub(super) fn sorted(&self) -> Vec<&Member> {
        let mut members: Vec<_> = self.0.iter().collect();
        members.sort_by(|a, b| a.key.cmp(&b.key));
        members
    }

    fn member(&self, key: &str) -> Option<&Member> {
        self.0.iter().find(|member| member.key == key)
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        let same = |(a, b): (&Member, &Member)| a.key == b.key && a.value == b.value;
        self.0.len() == other.0.len() && self.sorted().into_iter().zip(other.sorted()).all(same)
    }
}

static NULL: Value = Value::Null;

impl Index<&str> for Object {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NULL)
    }
}

/// Gives null for a key that is absent, and for any key of what is no object.
impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.as_object().map_or(&NULL, |members| &members[key])
    }
}

macro_rules! conversions {
    ($($source:ty => |$it:ident| $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |flag| Self::Bool(flag);
    f64 => |number| Self::Float(number);
    i128 => |number| number.try_into().map_or_else(|_| Self::BigInt(number.to_string().into()), Self::Int);
    u32 => |number| Self::Int(number.into());
    usize => |number| (number as i128).into();
    &str => |text| Self::Text(text.into());
    String => |text| Self::Text(text.into());
    Object => |members| Self::Object(members);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

/// Of a repeated key, the first value is kept.
impl<'a> FromIterator<(&'a str, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value)>>(members: I) -> Self {
        let mut seen = std::collections::HashSet::new();
        let distinct = members.into_iter().filter(|(key, _)| seen.insert(*key));
        Self(distinct.map(|(key, value)| Member { key: key.into(), value, line: 0 }).collect())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        Reader::new(text.as_bytes()).whole().map_err(de::Error::custom)
    }
}
