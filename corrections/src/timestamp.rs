//! Wall-clock time, to the microsecond.

use std::{
    fmt,
    str::FromStr,
    time::{SystemTime, UNIX_EPOCH},
};

use operatebench_ledger::Instant;

use crate::{LexicalError, wire::as_string};

/// A UTC time, written `YYYY-MM-DDThh:mm:ss.ffffffZ`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    second: Instant,
    micros: u32,
}

impl From<Instant> for Timestamp {
    fn from(second: Instant) -> Self {
        Self { second, micros: 0 }
    }
}

/// Holds a wrongly set clock within the years 1970 to 9999.
impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let elapsed = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let second = Instant::from_unix_seconds(elapsed.as_secs().try_into().unwrap_or(i64::MAX));
        Self { second, micros: elapsed.subsec_micros() }
    }
}

impl FromStr for Timestamp {
    type Err = LexicalError;

    fn from_str(text: &str) -> Result<Self, LexicalError> {
        let parse = || {
            let (whole, fraction) = text.strip_suffix('Z')?.split_once('.')?;
            if fraction.len() != 6 || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
                return None;
            }
            Some(Self { second: format!("{whole}Z").parse().ok()?, micros: fraction.parse().ok()? })
        };
        parse().ok_or(LexicalError(
            "a timestamp is a real UTC date and time, written like 2031-03-03T09:00:00.000000Z",
        ))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06}Z", self.second.to_string().trim_end_matches('Z'), self.micros)
    }
}

as_string!(Timestamp);

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn always_has_six_fraction_digits() {
        let time = Timestamp::from(UNIX_EPOCH + Duration::new(951_782_400, 42_900));
        assert_eq!(time.to_string(), "2000-02-29T00:00:00.000042Z");
        assert_eq!(time.to_string().parse(), Ok(time));
    }

    #[test]
    fn refuses_other_forms_and_dates_that_do_not_exist() {
        for text in [
            "2031-02-31T09:00:00.000000Z",
            "2100-02-29T09:00:00.000000Z",
            "2031-03-03T23:59:60.000000Z",
            "2031-03-03T09:00:00Z",
            "2031-03-03T09:00:00.000Z",
            "2031-03-03T09:00:00.+00001Z",
            "2031-03-03T09:00:00.000000+00:00",
            "2031-03-03T09:00:00.000000Z\n",
        ] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }
}
