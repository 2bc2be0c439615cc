//! A pull parser, so that a long array need never be in memory.

use std::io::BufRead;

use operatebench_ledger::json::{MAX_DEPTH, Str, next_special};

use super::{Object, Value, value::Member, write::write_compact};

/// The most digits in an integer: as many as Python converts.
const MAX_DIGITS: usize = 4300;

/// Why a text is not JSON.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// The levels that a report may wrap around a value that is itself at the limit.
const WRAPPING: usize = 8;

const CHUNK_BYTES: usize = 1 << 16;

type Read<T> = Result<T, SyntaxError>;

/// Reads UTF-8 JSON a value at a time. Every method fails as [`Value::parse`] does, or with its input.
#[derive(Debug)]
pub struct Reader<R> {
    input: R,
    /// A copy of what `input` last gave, which is quicker to step through, and how much is used up.
    chunk: Vec<u8>,
    at: usize,
    line: usize,
    depth: usize,
    token: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    /// Starts on the first line of `input`.
    pub fn new(input: R) -> Self {
        Self { input, chunk: Vec::new(), at: 0, line: 1, depth: 0, token: Vec::new() }
    }

    /// Reads all of the input as one value, which nothing wraps.
    pub(super) fn bare(self) -> Read<Value> {
        Self { depth: WRAPPING, ..self }.whole()
    }

    /// Reads all of the input as one value.
    pub(super) fn whole(mut self) -> Read<Value> {
        let value = self.value()?;
        self.end().map(|()| value)
    }

    /// Reads the next value.
    pub fn value(&mut self) -> Read<Value> {
        match self.peek()? {
            Some(b'{') => self.object(|reader, _| reader.value()).map(Value::Object),
            Some(b'[') => {
                let mut items = Vec::new();
                self.array(|reader| reader.value().map(|item| items.push(item)))?;
                Ok(Value::Array(items))
            }
            Some(b'"') => self.text().map(Value::Text),
            _ => self.word(),
        }
    }

    /// Reads an object. `read` is given each key, and must read its value.
    pub fn object(&mut self, mut read: impl FnMut(&mut Self, &str) -> Read<Value>) -> Read<Object> {
        let mut object = Object::new();
        self.enclosed(*b"{}", |reader| {
            let (key, line) = (reader.text()?, reader.line);
            reader.expect(b':')?;
            read(reader, &key).map(|value| object.0.push(Member { key, value, line }))
        })?;
        if !object.is_sorted()
            && let Some(pair) = object.sorted().windows(2).find(|pair| pair[0].key == pair[1].key)
        {
            let cause = format!("the key `{:.100}` is repeated", pair[1].key.as_str());
            return Err(SyntaxError { line: pair[1].line, cause });
        }
        Ok(object)
    }

    /// Reads an array. `read` must read one item each time.
    pub fn array(&mut self, read: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        self.enclosed(*b"[]", read)
    }

    /// Reads the next value as its canonical text. If its keys are in order, no tree is built.
    pub fn canonical<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Read<&'a str> {
        buffer.clear();
        if !self.copy(buffer)? {
            let tree = Reader::new(&buffer[..]).value().map_err(|error| self.error(error.cause))?;
            buffer.clear();
            write_compact(buffer, &tree);
        }
        self.utf8(buffer)
    }

    /// Checks that only whitespace is left.
    pub fn end(&mut self) -> Read<()> {
        match self.peek()? {
            None => Ok(()),
            Some(_) => Err(self.unexpected("the end of the text")),
        }
    }

    /// Appends the next value in canonical spelling, and says whether its keys are surely in order.
    fn copy(&mut self, out: &mut Vec<u8>) -> Read<bool> {
        let mut ordered = true;
        let pair = match self.peek()? {
            Some(b'{') => *b"{}",
            Some(b'[') => *b"[]",
            Some(b'"') => return self.copy_string(out).map(|_| true),
            _ => return self.copy_word(out).map(|()| true),
        };
        out.push(pair[0]);
        let first = out.len();
        let mut last_key = None;
        self.enclosed(pair, |reader| {
            if out.len() > first {
                out.push(b',');
            }
            if pair[0] == b'{' {
                let start = out.len() + 1;
                ordered &= !reader.copy_string(out)?;
                let key = start..out.len() - 1;
                ordered &= last_key.replace(key.clone()).is_none_or(|last| out[last] < out[key]);
                reader.expect(b':')?;
                out.push(b':');
            }
            reader.copy(out).map(|within| ordered &= within)
        })?;
        out.push(pair[1]);
        Ok(ordered)
    }

    fn copy_word(&mut self, out: &mut Vec<u8>) -> Read<()> {
        let rest = &self.chunk[self.at..];
        match rest.get(..word_length(rest)).filter(|it| it.len() < rest.len() && is_canonical(it)) {
            Some(word) => {
                out.extend_from_slice(word);
                self.at += word.len();
            }
            None => write_compact(out, &self.word()?),
        }
        Ok(())
    }

    /// Says whether the string had an escape.
    #[inline]
    fn copy_string(&mut self, out: &mut Vec<u8>) -> Read<bool> {
        let start = out.len();
        out.push(b'"');
        let escaped = self.string(out)?;
        if escaped {
            let decoded = out.split_off(start);
            write_compact(out, self.utf8(&decoded[1..])?);
        } else {
            out.push(b'"');
        }
        Ok(escaped)
    }

    fn enclosed(
        &mut self,
        [open, close]: [u8; 2],
        mut read: impl FnMut(&mut Self) -> Read<()>,
    ) -> Read<()> {
        self.expect(open)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH + WRAPPING {
            return Err(self.error("nested deeper than the limit of 64 levels"));
        }
        let mut more = !self.accept(close)?;
        while more {
            read(self)?;
            more = self.accept(b',')?;
            if more == self.accept(close)? {
                return Err(match more {
                    true => self.error("JSON allows no comma after the last item"),
                    false => self.unexpected(&format!("`,` or `{}`", char::from(close))),
                });
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn text(&mut self) -> Read<Str> {
        let mut token = std::mem::take(&mut self.token);
        token.clear();
        self.string(&mut token)?;
        let text = self.utf8(&token)?.into();
        self.token = token;
        Ok(text)
    }

    /// Appends what a string stands for, and says whether it had an escape.
    #[inline]
    fn string(&mut self, out: &mut Vec<u8>) -> Read<bool> {
        self.expect(b'"')?;
        let mut escaped = false;
        loop {
            match self.take_until(out, |text| next_special(text, 0))? {
                Some(b'"') => break,
                Some(b'\\') => {
                    self.at += 1;
                    out.extend(self.escape()?.encode_utf8(&mut [0; 4]).bytes());
                    escaped = true;
                }
                Some(b'\n' | b'\r') | None => return Err(self.error("a string is not closed")),
                Some(_) => return Err(self.error("a control character must be escaped")),
            }
        }
        self.at += 1;
        Ok(escaped)
    }

    fn escape(&mut self) -> Read<char> {
        Ok(match self.byte()? {
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = self.code_unit()?;
                let paired = (0xd800..0xdc00).contains(&first)
                    && self.byte()? == b'\\'
                    && self.byte()? == b'u';
                let second = if paired { self.code_unit()? } else { 0 };
                let decoded = char::decode_utf16([first, second]).next().and_then(Result::ok);
                decoded.ok_or_else(|| self.error("an escape is half of a surrogate pair"))?
            }
            _ => return Err(self.error("unknown escape; write a backslash as `\\\\`")),
        })
    }

    fn code_unit(&mut self) -> Read<u16> {
        (0..4).try_fold(0, |unit, _| match char::from(self.byte()?).to_digit(16) {
            Some(digit) => Ok(unit << 4 | digit as u16),
            None => Err(self.error("`\\u` takes four hex digits")),
        })
    }

    /// Reads a number, `true`, `false` or `null`.
    fn word(&mut self) -> Read<Value> {
        let mut token = std::mem::take(&mut self.token);
        token.clear();
        self.take_until(&mut token, word_length)?;
        let value = match self.utf8(&token)? {
            "" => return Err(self.unexpected("a value")),
            "null" => Value::Null,
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            word => number(word).map_err(|why| self.error(format!("`{word:.40}` {why}")))?,
        };
        self.token = token;
        Ok(value)
    }

    /// Moves as many bytes to `out` as `length` says, and gives the next, which is not consumed.
    #[inline]
    fn take_until(
        &mut self,
        out: &mut Vec<u8>,
        length: impl Fn(&[u8]) -> usize,
    ) -> Read<Option<u8>> {
        loop {
            let chunk = self.chunk()?;
            let length = length(chunk);
            let end = chunk.get(length).copied();
            out.extend_from_slice(&chunk[..length]);
            self.at += length;
            if end.is_some() || length == 0 {
                return Ok(end);
            }
        }
    }

    /// The next byte that is no whitespace, which is not consumed.
    #[inline(always)]
    fn peek(&mut self) -> Read<Option<u8>> {
        loop {
            match self.chunk.get(self.at).copied() {
                Some(b' ') => self.at += spaces(&self.chunk[self.at..]),
                Some(b'\n') => (self.at, self.line) = (self.at + 1, self.line + 1),
                Some(b'\r' | b'\t') => self.at += 1,
                Some(next) => return Ok(Some(next)),
                None if self.chunk()?.is_empty() => return Ok(None),
                None => {}
            }
        }
    }

    #[inline(always)]
    fn accept(&mut self, wanted: u8) -> Read<bool> {
        let found = self.peek()? == Some(wanted);
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline(always)]
    fn expect(&mut self, wanted: u8) -> Read<()> {
        match self.accept(wanted)? {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{}`", char::from(wanted)))),
        }
    }

    fn byte(&mut self) -> Read<u8> {
        let byte = self.chunk()?.first().copied();
        self.at += usize::from(byte.is_some());
        byte.ok_or_else(|| self.error("a string is not closed"))
    }

    /// Some of what is unread. It is empty only at the end.
    #[inline]
    fn chunk(&mut self) -> Read<&[u8]> {
        if self.at == self.chunk.len() {
            self.refill()?;
        }
        Ok(&self.chunk[self.at..])
    }

    #[cold]
    fn refill(&mut self) -> Read<()> {
        let line = self.line;
        let failed = |cause| SyntaxError { line, cause: format!("cannot be read: {cause}") };
        let given = self.input.fill_buf().map_err(failed)?;
        self.chunk.clear();
        self.chunk.extend_from_slice(&given[..given.len().min(CHUNK_BYTES)]);
        self.input.consume(self.chunk.len());
        self.at = 0;
        Ok(())
    }

    fn utf8<'a>(&self, bytes: &'a [u8]) -> Read<&'a str> {
        str::from_utf8(bytes).map_err(|_| self.error("this is not UTF-8; save the file as UTF-8"))
    }

    #[cold]
    fn unexpected(&mut self, wanted: &str) -> SyntaxError {
        let start = self.chunk().map(|chunk| &chunk[..chunk.len().min(4)]).unwrap_or_default();
        let found = match String::from_utf8_lossy(start).chars().next() {
            None => "the end of the text".into(),
            Some('/' | '#') => "a comment, which JSON does not allow".into(),
            Some(other) => format!("{other:?}"),
        };
        self.error(format!("not valid JSON: expected {wanted}, found {found}"))
    }

    #[cold]
    fn error(&self, cause: impl Into<String>) -> SyntaxError {
        SyntaxError { line: self.line, cause: cause.into() }
    }
}

/// How many of the spaces with which `text` starts can be passed at once.
#[inline]
fn spaces(text: &[u8]) -> usize {
    let blank = u128::from_le_bytes([b' '; 16]);
    let differing = |first: &[u8; 16]| u128::from_le_bytes(*first) ^ blank;
    text.first_chunk().map_or(1, |first| differing(first).trailing_zeros() as usize / 8)
}

fn word_length(text: &[u8]) -> usize {
    let is_in_word = |it: &&u8| it.is_ascii_alphanumeric() || matches!(it, b'+' | b'-' | b'.');
    text.iter().take_while(is_in_word).count()
}

/// Whether `word` is surely spelt as it would be written. A float keeps any 15 digits.
fn is_canonical(word: &[u8]) -> bool {
    let digits = |text: &[u8]| text.iter().take_while(|it| it.is_ascii_digit()).count();
    let (whole, rest) = word.split_at(digits(word));
    match (whole, rest) {
        ([], _) => matches!(word, b"null" | b"true" | b"false"),
        _ if word.len() > 16 => false,
        ([b'0', _, ..], _) | (b"0", [b'.', b'0', b'0', b'0', b'0', ..]) => false,
        (_, b"" | b".0") => true,
        (_, [b'.', fraction @ .., b'1'..=b'9']) => digits(fraction) == fraction.len(),
        _ => false,
    }
}

fn number(word: &str) -> Result<Value, &'static str> {
    const NO_VALUE: &str = "is not valid JSON";
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (whole, rest) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let bare_point =
        rest.strip_prefix('.').is_some_and(|it| !it.starts_with(|c: char| c.is_ascii_digit()));
    if whole.is_empty() || (whole.starts_with('0') && whole.len() > 1) || bare_point {
        return Err(NO_VALUE);
    }
    if rest.is_empty() && whole.len() <= MAX_DIGITS {
        return Ok(word.parse().map_or_else(|_| Value::BigInt(word.into()), Value::Int));
    }
    match word.parse::<f64>() {
        Ok(float) if float.is_finite() => Ok(Value::Float(float)),
        Ok(_) => Err("is too large a number"),
        Err(_) => Err(NO_VALUE),
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::{super::compact, *};

    #[test]
    fn a_copied_value_is_spelt_as_a_parsed_one_wherever_the_chunks_end() {
        let wholes =
            ["", "-", "0", "-0", "00", "7", "10", "01", "99999999999999", "9007199254740993"];
        let rests = ["", ".", ".0", ".00", ".5", ".50", ".0001", ".00001", ".1e1", "e2", ".3.1"];
        let long = [".1234567890123", ".30000000000000004", ".10000000000000001", "null", "nul"];
        for word in
            wholes.iter().flat_map(|a| rests.iter().chain(&long).map(move |b| format!("{a}{b}")))
        {
            let text = format!("{{\"a b\":\r\n\t{}[{word} ,\"\\u00e9\"]}}", " ".repeat(35));
            let parsed = Reader::new(text.as_bytes()).whole().map(|it| compact(&it));
            for size in [1, 7, 1000] {
                let mut reader = Reader::new(BufReader::with_capacity(size, text.as_bytes()));
                assert_eq!(reader.canonical(&mut Vec::new()).map(String::from), parsed, "{word}");
            }
        }
    }
}
