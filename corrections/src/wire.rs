//! What makes serde as strict as the contract: one spelling for each value.

use std::{collections::BTreeSet, str::FromStr};

use serde::{Deserialize, Deserializer, de};

/// A text breaks the rule of its type. The message states the rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LexicalError(pub(crate) &'static str);

/// Writes a type through its `Display` and reads it through its `FromStr`.
macro_rules! as_string {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                operatebench_ledger::json::parse_string(input, "a string")
            }
        }
    };
}

/// Defines an enum of fixed words. A derived enum would also read `{"WORD": null}`.
macro_rules! keywords {
    ($(#[$doc:meta])* $vis:vis $type:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal),+ $(,)?
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $type {
            $($(#[$variant_doc])* $variant),+
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $word),+
                })
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::LexicalError;

            fn from_str(text: &str) -> Result<Self, $crate::LexicalError> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::LexicalError(concat!("allowed:", $(" `", $word, "`"),+))),
                }
            }
        }

        $crate::wire::as_string!($type);
    };
}

pub(crate) use {as_string, keywords};

/// Reads an array that is a set. Sorting it here would change what was hashed and signed.
pub(crate) fn sorted_set<'de, D, T>(input: D) -> Result<BTreeSet<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Ord,
{
    let items = Vec::<T>::deserialize(input)?;
    if !items.is_sorted_by(|a, b| a < b) {
        return Err(de::Error::custom("a set must be sorted and free of repeats"));
    }
    Ok(items.into_iter().collect())
}

/// A value that this crate spells out in its own source.
pub(crate) fn constant<T: FromStr<Err = LexicalError>>(text: &'static str) -> T {
    text.parse().expect("a constant fits its type")
}
