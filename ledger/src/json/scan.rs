//! Checks that text is canonical JSON without building a value.

use super::{JsonError, MAX_DEPTH};

/// Checks that `text` is exactly one canonical JSON value.
///
/// # Errors
/// Names the first byte that is not canonical, and why.
pub fn check(text: &str) -> Result<(), JsonError> {
    match value_end(text, 0, 0)? {
        end if end == text.len() => Ok(()),
        end => Err(Flaw(end, "text follows the value").into()),
    }
}

/// Where the canonical value at `start` ends, when it lies inside `depth` containers.
pub(crate) fn value_end(text: &str, start: usize, depth: usize) -> Result<usize, JsonError> {
    Ok(value(text.as_bytes(), start, depth)?)
}

/// A byte offset and what is wrong there. Small, so that the hot path returns in registers.
struct Flaw(usize, &'static str);

impl From<Flaw> for JsonError {
    fn from(Flaw(offset, cause): Flaw) -> Self {
        Self::new(format_args!("not canonical JSON at byte {offset}: {cause}"))
    }
}

fn value(bytes: &[u8], at: usize, depth: usize) -> Result<usize, Flaw> {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first() {
        Some(b'"') => string(bytes, at),
        Some(b'{' | b'[') if depth >= MAX_DEPTH => Err(Flaw(at, "nested deeper than 64 levels")),
        Some(b'{') => object(bytes, at, depth + 1),
        Some(b'[') => array(bytes, at, depth + 1),
        Some(b'-' | b'0'..=b'9') => integer(bytes, at),
        _ if rest.starts_with(b"null") || rest.starts_with(b"true") => Ok(at + 4),
        _ if rest.starts_with(b"false") => Ok(at + 5),
        _ => Err(Flaw(at, "expected a value")),
    }
}

fn array(bytes: &[u8], mut at: usize, depth: usize) -> Result<usize, Flaw> {
    if bytes.get(at + 1) == Some(&b']') {
        return Ok(at + 2);
    }
    loop {
        at = value(bytes, at + 1, depth)?;
        match bytes.get(at) {
            Some(b',') => {}
            Some(b']') => return Ok(at + 1),
            _ => return Err(Flaw(at, "expected `,` or `]`")),
        }
    }
}

fn object(bytes: &[u8], mut at: usize, depth: usize) -> Result<usize, Flaw> {
    if bytes.get(at + 1) == Some(&b'}') {
        return Ok(at + 2);
    }
    let mut previous: Option<&[u8]> = None;
    loop {
        let start = at + 1;
        if bytes.get(start) != Some(&b'"') {
            return Err(Flaw(start, "expected a key"));
        }
        let end = string(bytes, start)?;
        let key = &bytes[start..end];
        if previous.is_some_and(|previous| key_order(previous, key).is_ge()) {
            return Err(Flaw(start, "a key is repeated or out of order"));
        }
        previous = Some(key);
        if bytes.get(end) != Some(&b':') {
            return Err(Flaw(end, "expected `:`"));
        }
        // Most values are strings, which need no call.
        at = match bytes.get(end + 1) {
            Some(b'"') => string(bytes, end + 1)?,
            _ => value(bytes, end + 1, depth)?,
        };
        match bytes.get(at) {
            Some(b',') => {}
            Some(b'}') => return Ok(at + 1),
            _ => return Err(Flaw(at, "expected `,` or `}`")),
        }
    }
}

/// Orders two quoted keys by the code points that they stand for.
#[inline]
pub(super) fn key_order(left: &[u8], right: &[u8]) -> std::cmp::Ordering {
    let (plain_left, plain_right) = (&left[1..left.len() - 1], &right[1..right.len() - 1]);
    for (a, b) in plain_left.iter().zip(plain_right) {
        if *a == b'\\' || *b == b'\\' {
            return unescaped(left).cmp(&unescaped(right));
        }
        if a != b {
            return a.cmp(b);
        }
    }
    left.len().cmp(&right.len())
}

#[cold]
fn unescaped(key: &[u8]) -> String {
    serde_json::from_slice(key).unwrap_or_default()
}

fn integer(bytes: &[u8], at: usize) -> Result<usize, Flaw> {
    let negative = bytes[at] == b'-';
    let first = at + usize::from(negative);
    let end = first + bytes[first..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let limit: &[u8] = if negative { b"9223372036854775808" } else { b"9223372036854775807" };
    match &bytes[first..end] {
        _ if matches!(bytes.get(end), Some(b'.' | b'e' | b'E')) => {
            Err(Flaw(at, "numbers must be integers"))
        }
        b"0" if !negative => Ok(end),
        [] | [b'0', ..] => Err(Flaw(at, "an integer is not in its shortest form")),
        digits if (digits.len(), digits) > (limit.len(), limit) => {
            Err(Flaw(at, "an integer does not fit 64 bits"))
        }
        _ => Ok(end),
    }
}

#[inline(always)]
fn string(bytes: &[u8], start: usize) -> Result<usize, Flaw> {
    let mut at = start + 1;
    loop {
        at = next_special(bytes, at);
        at += match &bytes[at..] {
            [b'"', ..] => return Ok(at + 1),
            [b'\\', b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', b'0', b'0', b'0', b'0'..=b'7' | b'b' | b'e' | b'f', ..]
            | [b'\\', b'u', b'0', b'0', b'1', b'0'..=b'9' | b'a'..=b'f', ..] => 6,
            [b'\\', ..] => return Err(Flaw(at, "an escape is not in its shortest form")),
            [] => return Err(Flaw(start, "a string is not closed")),
            _ => return Err(Flaw(at, "a control character is not escaped")),
        };
    }
}

/// The next quote, backslash or control character at or after `at`, or else the end.
#[inline]
pub(crate) fn next_special(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the top bit of the first byte below `bound`; later bytes may be flagged wrongly.
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES << 7);
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let quote = below(word ^ (ONES * u64::from(b'"')), 1);
        let backslash = below(word ^ (ONES * u64::from(b'\\')), 1);
        match quote | backslash | below(word, 0x20) {
            0 => at += 8,
            hits => return at + hits.trailing_zeros() as usize / 8,
        }
    }
    at + bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count()
}
