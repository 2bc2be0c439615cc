//! Text as a person reads it. An engine's grades depend on every character that is listed here.

use unicode_normalization::UnicodeNormalization;

/// Hangul fillers and the empty Braille cell, which one font draws as a gap and another not at all.
const FILLERS: [char; 5] = ['\u{115F}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{FFA0}'];

/// Each way in which `text` can be read.
pub(super) fn readings(text: &str) -> impl Iterator<Item = String> {
    let closed_up = text.contains(FILLERS).then(|| as_read(&text.replace(FILLERS, "")));
    std::iter::once(as_read(text)).chain(closed_up)
}

/// The form that `text` shares with all text that reads the same.
pub(super) fn as_read(text: &str) -> String {
    let seen = text.chars().map(plain).filter(|it| !is_invisible(*it)).nfkd();
    // The way through upper case joins `ß` with `ss`, and the two small sigmas.
    let upper = seen.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    // Composed again, so that `cafe` is not found in `café`.
    let folded = upper.flat_map(char::to_lowercase).map(plain).nfc();
    let mut read = String::with_capacity(text.len());
    for character in folded {
        if character != ' ' || !read.ends_with(' ') {
            read.push(character);
        }
    }
    // The small letter of `İ` keeps a dot that nobody sees.
    read.replace("i\u{307}", "i")
}

/// The ASCII character for each kind of space, hyphen and quotation mark.
fn plain(character: char) -> char {
    match character {
        _ if character.is_whitespace() || FILLERS.contains(&character) => ' ',
        '\u{02D7}'
        | '\u{058A}'
        | '\u{05BE}'
        | '\u{1400}'
        | '\u{1806}'
        | '\u{2010}'..='\u{2015}'
        | '\u{2043}'
        | '\u{2212}'
        | '\u{2E17}'
        | '\u{2E1A}'
        | '\u{2E3A}'
        | '\u{2E3B}'
        | '\u{2E40}'
        | '\u{2E5D}'
        | '\u{30A0}' => '-',
        '\u{00B4}' | '\u{02B9}' | '\u{02BC}' | '\u{2018}'..='\u{201B}' | '\u{2032}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        other => other,
    }
}

/// Controls, and Unicode's default ignorable code points.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{00AD}' | '\u{034F}' | '\u{061C}' | '\u{17B4}' | '\u{17B5}' | '\u{180B}'..='\u{180F}'
            | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFF0}'..='\u{FFFB}'
            | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}
