//! Instants to the second, and spans of whole minutes.

use std::{fmt, marker::PhantomData, ops::Add, str::FromStr};

use jiff::{SignedDuration, civil::DateTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::Parse;

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A UTC instant between the years 0 and 9999, written `YYYY-MM-DDTHH:MM:SSZ`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(i64);

/// A span of whole minutes.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Minutes(pub i64);

/// The text is not an instant in the one accepted form, or names a date that does not exist.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("an instant is a real UTC date and time, written like 2031-03-03T09:00:00Z")]
#[non_exhaustive]
pub struct ParseInstantError;

impl Instant {
    /// The first second of the year 0.
    pub const MIN: Self = Self(-62_167_219_200);
    /// The last second of the year 9999.
    pub const MAX: Self = Self(253_402_300_799);
    /// The newtype name given to serde, by which a deserialiser can allow more spellings.
    pub const SERDE_NAME: &str = "$operatebench::Instant";

    /// The instant `seconds` after the Unix epoch, held within [`Self::MIN`] and [`Self::MAX`].
    pub fn from_unix_seconds(seconds: i64) -> Self {
        Self(seconds.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Seconds since the Unix epoch.
    pub const fn unix_seconds(self) -> i64 {
        self.0
    }

    /// The whole minutes from `earlier` to this instant; negative if `earlier` is later.
    pub const fn since(self, earlier: Self) -> Minutes {
        Minutes((self.0 - earlier.0) / 60)
    }
}

/// Saturates, so that an agent's absurd delay means "never" rather than a panic.
impl Add<Minutes> for Instant {
    type Output = Self;

    fn add(self, span: Minutes) -> Self {
        Self::from_unix_seconds(self.0.saturating_add(span.0.saturating_mul(60)))
    }
}

impl FromStr for Instant {
    type Err = ParseInstantError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const SHAPE: &[u8] = b"0000-00-00T00:00:00Z";
        let fits = |(byte, shape): (u8, &u8)| match shape {
            b'0' => byte.is_ascii_digit(),
            _ => byte == *shape,
        };
        // jiff takes many more spellings, and reads a leap second as the one before it.
        if text.len() != SHAPE.len() || !text.bytes().zip(SHAPE).all(fits) || &text[17..] == "60Z" {
            return Err(ParseInstantError);
        }
        let civil: DateTime = text[..19].parse().map_err(|_| ParseInstantError)?;
        Ok(Self(civil.duration_since(EPOCH).as_secs()))
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}Z", EPOCH.saturating_add(SignedDuration::from_secs(self.0)))
    }
}

impl fmt::Debug for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Minutes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Instant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Instant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = Parse("an instant such as 2031-03-03T09:00:00Z", PhantomData);
        deserializer.deserialize_newtype_struct(Self::SERDE_NAME, visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds_minutes_across_a_leap_day() {
        let start: Instant = "2032-02-28T23:30:00Z".parse().unwrap();
        let later = start + Minutes(1500);
        assert_eq!(later.to_string(), "2032-03-01T00:30:00Z");
        assert_eq!(later.since(start), Minutes(1500));
    }

    #[test]
    fn saturates_at_the_ends_of_the_calendar() {
        let start = Instant::from_unix_seconds(0);
        assert_eq!((start + Minutes(i64::MAX)).to_string(), "9999-12-31T23:59:59Z");
        assert_eq!((start + Minutes(i64::MIN)).to_string(), "0000-01-01T00:00:00Z");
    }

    #[test]
    fn refuses_other_forms_and_dates_that_do_not_exist() {
        for text in [
            "2031-02-31T09:00:00Z",
            "2031-03-03T09:00:60Z",
            "2031-03-03T24:00:00Z",
            "2031-03-03 09:00:00Z",
            "2031-03-03T09:00:00+00:00",
            "2031-03-03T09:00:00.0Z",
        ] {
            assert_eq!(text.parse::<Instant>(), Err(ParseInstantError), "{text}");
        }
    }
}
