//! Checks that text is canonical JSON without building a value.

use std::{cmp::Ordering, ops::Range};

use super::{
    JsonError, MAX_DEPTH,
    lanes::{BLOCK, Block},
};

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
    Ok(Scanner::new(text.as_bytes(), start).value(start, depth)?)
}

/// A byte offset and what is wrong there. Small, so that the hot path returns in registers.
struct Flaw(usize, &'static str);

impl From<Flaw> for JsonError {
    fn from(Flaw(offset, cause): Flaw) -> Self {
        Self::new(format_args!("not canonical JSON at byte {offset}: {cause}"))
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    /// Where the current block starts.
    base: usize,
    /// The block's quotes, backslashes and control characters that are still ahead. They occur only
    /// in strings, so strings take them in order, and several share one look at the block.
    specials: u64,
}

impl<'a> Scanner<'a> {
    fn new(bytes: &'a [u8], start: usize) -> Self {
        Self { bytes, base: start, specials: Block::at(bytes, start).specials() }
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    fn value(&mut self, at: usize, depth: usize) -> Result<usize, Flaw> {
        match self.byte(at) {
            b'{' | b'[' if depth >= MAX_DEPTH => Err(Flaw(at, "nested deeper than 64 levels")),
            b'{' => self.object(at, depth + 1),
            b'[' => self.array(at, depth + 1),
            _ => self.item(at, depth),
        }
    }

    /// Like [`Self::value`], but saves the recursive call for a scalar.
    #[inline(always)]
    fn item(&mut self, at: usize, depth: usize) -> Result<usize, Flaw> {
        match self.bytes.get(at..).unwrap_or_default() {
            [b'"', ..] => self.string(at),
            [b'{' | b'[', ..] => self.value(at, depth),
            [b'-' | b'0'..=b'9', ..] => integer(self.bytes, at),
            rest if rest.starts_with(b"null") || rest.starts_with(b"true") => Ok(at + 4),
            rest if rest.starts_with(b"false") => Ok(at + 5),
            _ => Err(Flaw(at, "expected a value")),
        }
    }

    #[inline(always)]
    fn array(&mut self, mut at: usize, depth: usize) -> Result<usize, Flaw> {
        if self.byte(at + 1) == b']' {
            return Ok(at + 2);
        }
        loop {
            at = self.item(at + 1, depth)?;
            match self.byte(at) {
                b',' => {}
                b']' => return Ok(at + 1),
                _ => return Err(Flaw(at, "expected `,` or `]`")),
            }
        }
    }

    #[inline(always)]
    fn object(&mut self, mut at: usize, depth: usize) -> Result<usize, Flaw> {
        if self.byte(at + 1) == b'}' {
            return Ok(at + 2);
        }
        let bytes = self.bytes;
        let mut previous = None::<Range<usize>>;
        loop {
            let start = at + 1;
            if self.byte(start) != b'"' {
                return Err(Flaw(start, "expected a key"));
            }
            let end = self.string(start)?;
            if let Some(previous) = previous.replace(start..end)
                && key_order(&bytes[previous], &bytes[start..end]).is_ge()
            {
                return Err(Flaw(start, "a key is repeated or out of order"));
            }
            if self.byte(end) != b':' {
                return Err(Flaw(end, "expected `:`"));
            }
            at = self.item(end + 1, depth)?;
            match self.byte(at) {
                b',' => {}
                b'}' => return Ok(at + 1),
                _ => return Err(Flaw(at, "expected `,` or `}`")),
            }
        }
    }

    /// Takes the next special byte. The zeros beyond the end are such, so there always is one.
    #[inline(always)]
    fn next_special(&mut self) -> usize {
        while self.specials == 0 {
            self.base += BLOCK;
            self.specials = Block::at(self.bytes, self.base).specials();
        }
        let at = self.base + self.specials.trailing_zeros() as usize;
        self.specials &= self.specials - 1;
        at
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Result<usize, Flaw> {
        let opening_quote = self.next_special();
        assert_eq!(opening_quote, start);
        match self.next_special() {
            at if self.byte(at) == b'"' => Ok(at + 1),
            at => self.rest_of_string(start, at),
        }
    }

    fn rest_of_string(&mut self, start: usize, mut at: usize) -> Result<usize, Flaw> {
        loop {
            match &self.bytes[at..] {
                [b'"', ..] => return Ok(at + 1),
                [b'\\', b'"' | b'\\', ..] => _ = self.next_special(),
                [b'\\', b'b' | b'f' | b'n' | b'r' | b't', ..]
                | [b'\\', b'u', b'0', b'0', b'0', b'0'..=b'7' | b'b' | b'e' | b'f', ..]
                | [b'\\', b'u', b'0', b'0', b'1', b'0'..=b'9' | b'a'..=b'f', ..] => {}
                [b'\\', ..] => return Err(Flaw(at, "an escape is not in its shortest form")),
                [] => return Err(Flaw(start, "a string is not closed")),
                _ => return Err(Flaw(at, "a control character is not escaped")),
            }
            at = self.next_special();
        }
    }
}

/// Orders two quoted keys by the code points that they stand for.
#[inline(always)]
pub(super) fn key_order(left: &[u8], right: &[u8]) -> Ordering {
    let plain_left = &left[1..left.len() - 1];
    let plain_right = &right[1..right.len() - 1];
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
