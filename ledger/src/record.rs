//! One record: its layout, and the check that bytes are one.

use std::{borrow::Borrow, fmt, ops::Range, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize};
use smol_str::SmolStr;

use crate::{
    Digest, Head, Instant,
    json::{self, JsonError},
};

/// The size limit of one record.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

const MAX_NAME_BYTES: usize = 200;

/// The name of a stream: 1 to 200 ASCII letters, digits, `.`, `_`, `:` or `-`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct StreamId(SmolStr);

/// The text cannot name a stream.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a stream's name is 1 to 200 ASCII letters, digits, `.`, `_`, `:` or `-`")]
#[non_exhaustive]
pub struct InvalidName;

fn is_name(text: &str) -> bool {
    // A table, because branches on the random digits of an id mispredict.
    static ALLOWED: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b':' | b'-');
            byte += 1;
        }
        table
    };
    (1..=MAX_NAME_BYTES).contains(&text.len()) && text.bytes().all(|it| ALLOWED[usize::from(it)])
}

fn is_kind(text: &str) -> bool {
    let dot = text.bytes().position(|byte| byte == b'.');
    is_name(text) && dot.is_some_and(|dot| (1..text.len() - 1).contains(&dot))
}

impl StreamId {
    /// Checks `name`.
    ///
    /// # Errors
    /// If it is empty, too long or holds another character.
    pub fn new(name: &str) -> Result<Self, InvalidName> {
        if is_name(name) { Ok(Self(name.into())) } else { Err(InvalidName) }
    }

    /// `prefix` followed by the first `digits` hex digits of `digest`.
    ///
    /// # Panics
    /// If that is no valid name, which only a wrong constant for `prefix` can cause.
    pub fn from_digest(prefix: &'static str, digest: Digest, digits: usize) -> Self {
        Self::new(&format!("{prefix}{digest:.digits$}")).expect("the prefix is a valid name")
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for StreamId {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        Self::new(name)
    }
}

impl Borrow<str> for StreamId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl<'de> Deserialize<'de> for StreamId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        json::parse_string(deserializer, "a stream's name")
    }
}

/// Why bytes are not a record, or a value cannot become one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// The record is larger than [`MAX_RECORD_BYTES`].
    #[error("the record takes {0} bytes, over the limit of 16 MiB")]
    TooLarge(usize),
    /// The bytes are not UTF-8.
    #[error("the record is not UTF-8")]
    NotUtf8,
    /// The named member is missing, misplaced or badly written.
    #[error("the record's `{0}` is missing or not in canonical form")]
    Member(&'static str),
    /// The payload is not canonical JSON.
    #[error("the record's payload: {0}")]
    Payload(#[from] JsonError),
}

/// What a record's text says and where, so that it is scanned only once. A stream keeps one for
/// each record, so it holds only the offsets from which the others follow.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    at: Option<Instant>,
    kind: Range<u16>,
    payload_end: u32,
    seq: u64,
    hash: Digest,
}

const BEFORE_PAYLOAD: &str = r#"","payload":"#;
const BEFORE_PREV: &str = r#","prev":""#;

/// A record whose bytes are known to be canonical. It borrows them.
#[derive(Debug, Clone)]
pub struct Record<'a> {
    pub(crate) text: &'a str,
    pub(crate) layout: Layout,
}

impl<'a> Record<'a> {
    /// Checks that `bytes` are exactly one record, and hashes them.
    ///
    /// # Errors
    /// If they are not.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, RecordError> {
        Self::parse_linked(bytes).map(|(record, ..)| record)
    }

    /// As [`Self::parse`], with the record's `prev` and its stream.
    pub(crate) fn parse_linked(bytes: &'a [u8]) -> Result<(Self, Digest, &'a str), RecordError> {
        let (mut cursor, at, kind) = Cursor::past_content(bytes)?;
        let (text, payload_end) = (cursor.text, cursor.at as u32);
        let prev = cursor.parse(BEFORE_PREV).ok_or(RecordError::Member("prev"))?;
        let seq = cursor.count(r#","seq":"#).ok_or(RecordError::Member("seq"))?;
        let stream = cursor
            .quoted(r#","stream":""#)
            .filter(|name| is_name(&text[name.clone()]) && &text[cursor.at..] == "}")
            .ok_or(RecordError::Member("stream"))?;
        let layout = Layout { at, kind, payload_end, seq, hash: Digest::of(bytes) };
        Ok((Self { text, layout }, prev, &text[stream]))
    }

    /// The exact text that is stored and hashed.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Its text up to the end of the payload. The rest follows from its place in its stream.
    #[cfg(feature = "store")]
    pub(crate) fn content(&self) -> &'a str {
        &self.text[..self.layout.payload_end as usize]
    }

    /// The SHA-256 of [`Self::text`].
    pub fn hash(&self) -> Digest {
        self.layout.hash
    }

    /// When it happened, in the stream's own (simulated) time.
    pub fn at(&self) -> Option<Instant> {
        self.layout.at
    }

    /// What it records, such as `event.delivered`.
    pub fn kind(&self) -> &'a str {
        &self.text[self.layout.kind.start.into()..self.layout.kind.end.into()]
    }

    /// The payload, as canonical JSON.
    pub fn payload(&self) -> &'a str {
        let start = usize::from(self.layout.kind.end) + BEFORE_PAYLOAD.len();
        &self.text[start..self.layout.payload_end as usize]
    }

    /// Reads the payload as a `T`.
    ///
    /// # Errors
    /// If it has another shape.
    pub fn decode<T: Deserialize<'a>>(&self) -> Result<T, JsonError> {
        json::from_checked(self.payload())
    }

    /// The hash of the record before it.
    pub fn prev(&self) -> Digest {
        let start = self.layout.payload_end as usize + BEFORE_PREV.len();
        self.text[start..start + 64].parse().expect("the record was checked")
    }

    /// Its position in its stream, from 0.
    pub fn seq(&self) -> u64 {
        self.layout.seq
    }

    /// The name of its stream.
    pub fn stream(&self) -> &'a str {
        let text = &self.text[..self.text.len() - r#""}"#.len()];
        text.rsplit_once('"').expect("the record was checked").1
    }

    /// Whether this record is a seal, which ends its stream.
    pub fn is_seal(&self) -> bool {
        self.kind().starts_with("seal.")
    }
}

/// Walks the members of a record, which canonical order puts in one sequence. It is inlined so that
/// each literal is compared as a constant.
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

/// A cursor after the payload, with the record's time and where its kind lies.
type PastContent<'a> = (Cursor<'a>, Option<Instant>, Range<u16>);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn past_content(bytes: &'a [u8]) -> Result<PastContent<'a>, RecordError> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(RecordError::TooLarge(bytes.len()));
        }
        let text = simdutf8::basic::from_utf8(bytes).map_err(|_| RecordError::NotUtf8)?;
        let mut cursor = Cursor { text, at: 0 };
        let at = match cursor.skip(r#"{"at":null"#) {
            Some(()) => None,
            None => Some(cursor.parse(r#"{"at":""#).ok_or(RecordError::Member("at"))?),
        };
        let kind = cursor.quoted(r#","kind":""#).filter(|kind| is_kind(&text[kind.clone()]));
        let kind = kind.ok_or(RecordError::Member("kind"))?;
        cursor.skip(r#","payload":"#).ok_or(RecordError::Member("payload"))?;
        cursor.at = json::value_end(text, cursor.at, 1)?;
        // A time and a kind are short.
        Ok((cursor, at, kind.start as u16..kind.end as u16))
    }

    #[inline(always)]
    fn skip(&mut self, literal: &str) -> Option<()> {
        self.text[self.at..].starts_with(literal).then(|| self.at += literal.len())
    }

    #[inline(always)]
    fn quoted(&mut self, opening: &str) -> Option<Range<usize>> {
        self.skip(opening)?;
        let inside = self.at..json::next_special(self.text.as_bytes(), self.at);
        self.at = inside.end;
        self.skip("\"").map(|()| inside)
    }

    #[inline(always)]
    fn parse<T: FromStr>(&mut self, opening: &str) -> Option<T> {
        let inside = self.quoted(opening)?;
        self.text[inside].parse().ok()
    }

    #[inline(always)]
    fn count(&mut self, key: &str) -> Option<u64> {
        self.skip(key)?;
        let rest = &self.text[self.at..];
        let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
        self.at += digits.len();
        let is_shortest = digits == "0" || !digits.starts_with('0');
        digits.parse().ok().filter(|count| is_shortest && i64::try_from(*count).is_ok())
    }
}

/// The most bytes that [`link`] adds to a record's content.
pub(crate) const MOST_LINK_BYTES: usize = 128 + MAX_NAME_BYTES;

/// Adds to `out` the record that has `content` and stands after `head` in `stream`.
pub(crate) fn link(
    out: &mut String,
    content: &[u8],
    stream: &StreamId,
    Head { count: seq, hash: prev, .. }: Head,
) -> Result<Layout, RecordError> {
    let (Cursor { text, at: payload_end }, at, kind) = Cursor::past_content(content)?;
    if payload_end != text.len() {
        return Err(RecordError::Member("prev"));
    }
    let (start, hex) = (out.len(), prev.hex());
    let hex = simdutf8::basic::from_utf8(&hex).expect("hex digits are ASCII");
    let mut digits = itoa::Buffer::new();
    let digits = digits.format(seq);
    out.extend([text, BEFORE_PREV, hex, r#"","seq":"#, digits, r#","stream":""#]);
    out.extend([stream.as_str(), r#""}"#]);
    let size = out.len() - start;
    if size > MAX_RECORD_BYTES {
        out.truncate(start);
        return Err(RecordError::TooLarge(size));
    }
    let hash = Digest::of(&out[start..]);
    Ok(Layout { at, kind, payload_end: payload_end as u32, seq, hash })
}

/// Writes the content of a record. [`link`] is what vouches for it.
pub(crate) fn encode<T: Serialize + ?Sized>(
    at: Option<Instant>,
    kind: &str,
    payload: &T,
) -> Result<String, RecordError> {
    #[derive(Serialize)]
    struct Members<'a, T: ?Sized> {
        at: Option<Instant>,
        kind: &'a str,
        payload: &'a T,
    }
    let mut text = String::with_capacity(1024);
    json::write_into(&mut text, &Members { at, kind, payload })?;
    text.pop();
    Ok(text)
}
