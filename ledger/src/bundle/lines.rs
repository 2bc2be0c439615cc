//! The lines of a large text file, however it was saved.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
};

use crate::{MAX_RECORD_BYTES, text};

const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

/// A line that is not blank, without its ending.
pub(super) struct Span<'a> {
    /// The line's number, from 1.
    pub number: u64,
    pub offset: u64,
    /// The line's bytes, or `None` if the line is too long to be a record.
    pub bytes: Option<&'a [u8]>,
}

/// The file as UTF-8 that can be read at any offset, given the `start` already taken from it.
/// UTF-16 and pipes go through a temporary file.
pub(super) fn seekable_utf8(mut file: File, start: &[u8]) -> io::Result<File> {
    if text::encoding(start) != encoding_rs::UTF_8 || !file.metadata()?.is_file() {
        let mut input = text::utf8(BufReader::new(start.chain(file)))?;
        file = tempfile::tempfile()?;
        io::copy(&mut input, &mut file)?;
    }
    file.rewind()?;
    Ok(file)
}

/// Visits the lines, which end in LF, CRLF or CR. It holds at most one in memory.
pub(super) fn for_each<E: From<io::Error>>(
    mut input: impl BufRead,
    mut visit: impl FnMut(Span<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut number, mut offset) = (1, 0);
    if input.fill_buf()?.starts_with(UTF8_MARK) {
        input.consume(UTF8_MARK.len());
        offset = UTF8_MARK.len() as u64;
    }
    // The part of the line that earlier buffers held, and its length before any was dropped.
    let mut held = Vec::new();
    let mut length = 0;
    let mut after_return = false;
    loop {
        let buffer = input.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', buffer);
        let piece = &buffer[..end.unwrap_or(buffer.len())];
        let taken = piece.len();
        let ending = end.map(|end| buffer[end]);
        let complete = end.is_some() || buffer.is_empty();
        length += taken as u64;
        let fits = length <= MAX_RECORD_BYTES as u64;
        if fits && !(complete && held.is_empty()) {
            held.extend_from_slice(piece);
        }
        if complete {
            let line = if held.is_empty() { piece } else { &held };
            if !fits || !line.trim_ascii_start().is_empty() {
                visit(Span { number, offset, bytes: fits.then_some(line) })?;
            }
            let Some(ending) = ending else { return Ok(()) };
            number += u64::from(!(after_return && length == 0 && ending == b'\n'));
            after_return = ending == b'\r';
            offset += length + 1;
            length = 0;
            held.clear();
        }
        input.consume(taken + usize::from(complete));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(input: impl BufRead) -> Vec<(u64, u64, Option<String>)> {
        let mut found = Vec::new();
        for_each::<io::Error>(input, |Span { number, offset, bytes }| {
            found.push((number, offset, bytes.map(|bytes| String::from_utf8_lossy(bytes).into())));
            Ok(())
        })
        .unwrap();
        found
    }

    #[test]
    fn lines_are_the_same_wherever_the_buffer_ends() {
        let text = "\u{feff}one\r\n \r\ntwo\rthree\n\nfour";
        let expected = [(1, 3, "one"), (3, 11, "two"), (4, 15, "three"), (6, 22, "four")]
            .map(|(number, offset, line)| (number, offset, Some(line.to_owned())));
        for capacity in 3..30 {
            assert_eq!(spans(BufReader::with_capacity(capacity, text.as_bytes())), expected);
        }
    }

    #[test]
    fn an_overlong_line_is_passed_over() {
        let long = MAX_RECORD_BYTES as u64 + 1;
        let found = spans(BufReader::new(io::repeat(b'x').take(long).chain(&b"\nend"[..])));
        assert_eq!(found, [(1, 0, None), (2, long + 1, Some("end".into()))]);
    }
}
