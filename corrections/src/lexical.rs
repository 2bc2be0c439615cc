//! The contract's string types. Holding one means that the whole string fits its rule.

use std::{borrow::Borrow, fmt, str::FromStr};

use operatebench_ledger::Digest;
use smol_str::{SmolStr, format_smolstr};

use crate::{LexicalError, wire::as_string};

macro_rules! lexical {
    ($(#[$doc:meta])* $vis:vis $type:ident, $fits:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $type(SmolStr);

        impl $type {
            /// Checks `text`.
            ///
            /// # Errors
            /// If it breaks the rule of this type.
            pub fn new(text: &str) -> Result<Self, LexicalError> {
                if $fits(text) { Ok(Self(text.into())) } else { Err(LexicalError($rule)) }
            }

            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = LexicalError;

            fn from_str(text: &str) -> Result<Self, LexicalError> {
                Self::new(text)
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                self.as_str()
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        as_string!($type);
    };
}

lexical!(
    /// A name such as `business.success`: `[a-z][a-z0-9]*([._-][a-z0-9]+)*`, at most 255 long.
    pub Name,
    is_name,
    "a name is at most 255 lower-case letters and digits, starts with a letter, and may have \
     single `.`, `_` or `-` between them"
);

impl Name {
    /// The name of an upper-case finding code such as `OBLIGATION_BREACHED`.
    ///
    /// # Errors
    /// If the code is no name even in lower case.
    pub fn lowercased(code: &str) -> Result<Self, LexicalError> {
        Self::new(&code.to_ascii_lowercase())
    }
}

lexical!(
    /// A path that an evaluator owns or excludes, such as `/evaluator`.
    pub FieldPath,
    is_field_path,
    "a path is `/`, or at most 1024 characters of `/segment`s of letters, digits and `._~-`"
);

lexical!(
    /// Which versions of a component will do: a digest, `>=a.b.c,<=d.e.f` or `name@N`.
    pub Compatible,
    is_compatible,
    "expected a digest, `>=a.b.c,<=d.e.f` or `name@N` with N from 1, in at most 255 characters"
);

lexical!(
    /// What an envelope calls the key that signed it.
    pub KeyId,
    |text| is_label(text, 255, b"._:@/-"),
    "a key id is at most 255 letters, digits and `._:@/-`, and starts with a letter or digit"
);

lexical!(
    /// Why a correction was made: the id or URI of a note that explains it.
    pub Reference,
    |text| is_label(text, 512, b"._~:/?#[]@!$&'()*+,;=%-"),
    "a reference is 1 to 512 URI characters without spaces, and starts with a letter or digit"
);

lexical!(
    /// The random id of a correction: `corr_` and 32 hex digits.
    pub CorrectionId,
    |text| is_hex_after(text, "corr_", 32),
    "a correction id is `corr_` and 32 lower-case hex digits"
);

lexical!(
    /// A Git commit: `git_sha1_` and 40 hex digits.
    pub SourceRevision,
    |text| is_hex_after(text, "git_sha1_", 40),
    "a revision is `git_sha1_` and 40 lower-case hex digits"
);

impl CorrectionId {
    /// The id that spells these bytes, which should be random.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(format_smolstr!("corr_{:032x}", u128::from_be_bytes(bytes)))
    }
}

impl SourceRevision {
    /// The revision of a commit, as `git rev-parse` prints it.
    ///
    /// # Errors
    /// If that is not 40 lower-case hex digits.
    pub fn of_commit(hash: &str) -> Result<Self, LexicalError> {
        Self::new(&format!("git_sha1_{hash}"))
    }

    pub(crate) fn zero() -> Self {
        Self(format_smolstr!("git_sha1_{:040}", 0))
    }
}

impl Compatible {
    /// The two ends, if this is a range of versions.
    pub fn range(&self) -> Option<(&str, &str)> {
        range(self.as_str())
    }
}

impl From<Digest> for Compatible {
    fn from(digest: Digest) -> Self {
        Self(format_smolstr!("{digest}"))
    }
}

fn range(text: &str) -> Option<(&str, &str)> {
    let is_version = |text: &str| text.split('.').map(is_number).eq([true; 3]);
    let ends = text.strip_prefix(">=")?.split_once(",<=");
    ends.filter(|(lowest, highest)| is_version(lowest) && is_version(highest))
}

fn is_compatible(text: &str) -> bool {
    let is_numbered_name = text.split_once('@').is_some_and(|(name, number)| {
        is_name(name) && is_number(number) && !number.starts_with('0')
    });
    text.len() <= 255 && (is_hex_after(text, "", 64) || range(text).is_some() || is_numbered_name)
}

fn is_field_path(text: &str) -> bool {
    let fits = |rest: &str| {
        rest.is_empty() || rest.split('/').all(|segment| is_alphanumeric_or(segment, b"._~-"))
    };
    text.len() <= 1024 && text.strip_prefix('/').is_some_and(fits)
}

fn is_label(text: &str, longest: usize, punctuation: &[u8]) -> bool {
    text.len() <= longest
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && is_alphanumeric_or(text, punctuation)
}

fn is_hex_after(text: &str, prefix: &str, digits: usize) -> bool {
    text.strip_prefix(prefix).is_some_and(|hex| {
        hex.len() == digits && is_run(hex, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    })
}

fn is_alphanumeric_or(text: &str, punctuation: &[u8]) -> bool {
    is_run(text, |byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

fn is_number(text: &str) -> bool {
    is_run(text, |byte| byte.is_ascii_digit())
}

fn is_name(text: &str) -> bool {
    let is_word = |word| is_run(word, |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    text.len() <= 255
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.split(['.', '_', '-']).all(is_word)
}

/// Whether `text` is one or more allowed bytes.
fn is_run(text: &str, allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sound text must also be refused with a newline, a space or a non-ASCII letter added.
    fn check<T: FromStr>(sound: &[&str], broken: &[&str]) {
        let fits = |text: &str| text.parse::<T>().is_ok();
        for text in sound {
            assert!(fits(text), "{text:?}");
            for extra in ["\n", " ", "é"] {
                assert!(!fits(&format!("{text}{extra}")) && !fits(&format!("{extra}{text}")));
            }
        }
        for text in broken.iter().chain(&[""]) {
            assert!(!fits(text), "{text:?}");
        }
    }

    #[test]
    fn names() {
        let long = "a".repeat(256);
        check::<Name>(&["a", "a.1_b-c", &long[1..]], &["A", "1a", "a..b", "a.", "_a", &long]);
    }

    #[test]
    fn paths() {
        let long = "/a".repeat(512);
        check::<FieldPath>(&["/", "/A/b._~-", &long], &["a", "//", "/a/", &format!("{long}a")]);
    }

    #[test]
    fn compatibilities() {
        let digest = "f".repeat(64);
        let long = format!("{}@1", "a".repeat(254));
        check::<Compatible>(
            &[&digest, ">=0.9.0,<=10.0.12", "a.b@10", &long[1..]],
            &[&digest[1..], ">=1.0,<=1.0.0", ">=1.0.0,<=1.0.0.0", ">=1.0.0", "a@0", "a@", &long],
        );
    }

    #[test]
    fn key_ids_and_references() {
        let long = "a".repeat(513);
        check::<KeyId>(&["Me@x/1:._-", &long[..255]], &[":a", "a#b", &long[..256]]);
        check::<Reference>(&["OB-1", "https://a/b?c=%20#d", &long[1..]], &["#1", "a\"", &long]);
    }

    #[test]
    fn ids_and_revisions() {
        let id = CorrectionId::from_bytes(0xab_u128.to_be_bytes());
        assert_eq!(id.as_str(), "corr_000000000000000000000000000000ab");
        check::<CorrectionId>(&[id.as_str()], &["corr_ab", &id.as_str().replace('b', "B")]);
        check::<SourceRevision>(&[SourceRevision::zero().as_str()], &[&"0".repeat(40)]);
    }
}
