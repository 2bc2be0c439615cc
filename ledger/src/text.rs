//! Reading small text files as editors and shells save them.

use std::{fs::File, io::Read, path::Path};

/// Why a file gave no text. The caller names the file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// It could not be read.
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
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
    let (file, mut bytes) = (File::open(path)?, Vec::new());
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
    let transcoded = utf16_unit(bytes).map(|unit| utf16(bytes, unit)).transpose()?;
    let text = match &transcoded {
        Some(text) => text,
        None => str::from_utf8(bytes).map_err(|error| bad_line(&bytes[..error.valid_up_to()]))?,
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    Ok(if text.contains('\r') { text.replace('\r', "\n") } else { text })
}

/// How to read the code units of a text that starts so, if it is UTF-16.
pub(crate) fn utf16_unit(start: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match start {
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..0x80, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, TextError> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| bad_line(text.as_bytes()))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(bad_line(text.as_bytes())) }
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
    fn the_limit_is_exact() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "12345").unwrap();
        assert_eq!(read(file.path(), 5).unwrap(), "12345");
        assert!(matches!(read(file.path(), 4), Err(TextError::TooLarge(4))));
    }
}
