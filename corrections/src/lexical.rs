//! The contract's string types. Holding one means that the whole string fits its rule.

use std::{borrow::Borrow, fmt, str::FromStr};

use smol_str::SmolStr;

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
