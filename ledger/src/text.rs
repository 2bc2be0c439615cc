//! Reading text files as editors and shells save them.

use std::{
    fs::File,
    io::{self, BufRead, Read},
    path::Path,
};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_rw::{DecodingReader, MalformedError};

/// Why a file gave no text. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// It could not be read.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    /// It is larger than this many bytes.
    #[error("is larger than the limit of {}", size(*.0))]
    TooLarge(usize),
    /// This line, from 1, is in no supported encoding.
    #[error("line {0} is neither UTF-8 nor UTF-16; save the file as UTF-8")]
    Encoding(usize),
}

fn size(bytes: usize) -> String {
    match bytes {
        0x10_0000.. => format!("{} MiB", bytes >> 20),
        _ => format!("{bytes} bytes"),
    }
}

/// Reads and [`decode`]s a file whose text takes at most `limit` bytes.
///
/// # Errors
/// If it is unreadable, too large or no text.
pub fn read(path: &Path, limit: usize) -> Result<String, TextError> {
    // UTF-16 with CRLF takes up to four bytes for each byte of text.
    let file_limit = (limit as u64).saturating_mul(4).saturating_add(2);
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    // A pipe has no length, so what is read is counted too.
    if file.metadata()?.len() > file_limit
        || file.take(file_limit.saturating_add(1)).read_to_end(&mut bytes)? as u64 > file_limit
    {
        return Err(TextError::TooLarge(limit));
    }
    Some(decode(&bytes)?).filter(|text| text.len() <= limit).ok_or(TextError::TooLarge(limit))
}

/// Decodes UTF-8 or UTF-16, drops a byte-order mark, and turns every line ending into `\n`.
///
/// # Errors
/// If the bytes are in another encoding.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    let mut decoded = Vec::with_capacity(bytes.len());
    utf8(bytes)?.read_to_end(&mut decoded)?;
    let text = str::from_utf8(&decoded).map_err(|it| bad_line(&decoded[..it.valid_up_to()]))?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(if text.contains('\r') { text.replace('\r', "\n") } else { text })
}

/// Streams UTF-8 or UTF-16 `input` as UTF-8, without its byte-order mark.
///
/// Damaged bytes come out as `0xff`, which no UTF-8 holds, so the caller refuses their line.
/// The usual U+FFFD would let damage pass for a record that really holds that character.
///
/// # Errors
/// If the start of `input` cannot be read.
pub fn utf8(mut input: impl BufRead) -> io::Result<impl Read> {
    let decoder = encoding(input.fill_buf()?).new_decoder();
    Ok(KeepDamage(DecodingReader::new(input, decoder)))
}

/// The encoding of a text that begins with `start`. Unmarked UTF-16 must begin with ASCII.
pub(crate) fn encoding(start: &[u8]) -> &'static Encoding {
    match start {
        [1..0x80, 0, ..] => UTF_16LE,
        [0, 1..0x80, ..] => UTF_16BE,
        _ => Encoding::for_bom(start).map_or(UTF_8, |(marked, _)| marked),
    }
}

struct KeepDamage<R>(DecodingReader<R>);

impl<R: BufRead> Read for KeepDamage<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match self.0.read(out) {
            Err(error) if MalformedError::wrapped_in(&error).is_some() && !out.is_empty() => {
                out[0] = 0xff;
                Ok(1)
            }
            read => read,
        }
    }
}

fn bad_line(sound: &[u8]) -> TextError {
    TextError::Encoding(1 + sound.iter().filter(|byte| **byte == b'\n').count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_encodings_and_line_endings_make_no_difference() {
        let saved = "\u{feff}a: é\r\nb: 𐀀\r\n";
        let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [saved.as_bytes(), &little, &big, &little[2..], &big[2..]] {
            assert_eq!(decode(bytes).unwrap(), "a: é\nb: 𐀀\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_with_its_line() {
        assert!(matches!(decode(b"a: 1\nb: \xe9\n"), Err(TextError::Encoding(2))));
    }

    #[test]
    fn damaged_utf16_stays_damaged_however_it_arrives() {
        let units = [0xfeff, 0xfffd, 0xa, 0xdc00, 0xd800, 0xdc00];
        let bytes: Vec<u8> = units.into_iter().flat_map(u16::to_le_bytes).chain([b'x']).collect();
        assert!(matches!(decode(&bytes), Err(TextError::Encoding(2))));
        for capacity in 1..=bytes.len() {
            let input = io::BufReader::with_capacity(capacity, &*bytes);
            let mut read = Vec::new();
            utf8(input).unwrap().read_to_end(&mut read).unwrap();
            assert_eq!(read, b"\xef\xbf\xbd\n\xff\xf0\x90\x80\x80\xff", "{capacity}");
        }
    }

    #[test]
    fn the_limit_is_exact() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read(file.path(), 5).unwrap(), "12345");
        assert!(matches!(read(file.path(), 4), Err(TextError::TooLarge(4))));
    }
}
