//! Instants as programs write them into files. Records have one spelling, and take no other.

use jiff::fmt::temporal::DateTimeParser;
use operatebench_ledger::Instant;

/// What [`parse`] takes, for schemas.
pub(super) const PATTERN: &str = "^[0-9]{4}(-[0-9]{2}){2}[Tt ][0-9]{2}(:[0-9]{2}){2}([.]0+)? ?\
                                  ([Zz]|[+-][0-9]{2}(:?[0-9]{2})?)$";

/// The instant that `text` names beyond doubt: a whole second, with `Z` or an offset.
pub(super) fn parse(text: &str) -> Option<Instant> {
    let (date, rest) = text.split_at_checked(10)?;
    let (time, rest) = rest.strip_prefix(['T', 't', ' '])?.split_at_checked(8)?;
    let local: Instant = format!("{date}T{time}Z").parse().ok()?;
    let zone = rest.strip_prefix(".0").map_or(rest, |zeros| zeros.trim_start_matches('0'));
    let seconds = local.unix_seconds() - seconds_ahead(zone.strip_prefix(' ').unwrap_or(zone))?;
    Some(Instant::from_unix_seconds(seconds)).filter(|instant| instant.unix_seconds() == seconds)
}

fn seconds_ahead(zone: &str) -> Option<i64> {
    match zone.as_bytes() {
        [b'Z' | b'z'] => Some(0),
        // jiff also takes names, seconds and offsets of a day or more, which RFC 3339 does not.
        [b'+' | b'-', ..] if zone.len() <= "+00:00".len() => {
            let offset =
                DateTimeParser::new().parse_time_zone(zone).ok()?.to_fixed_offset().ok()?;
            Some(offset.seconds().into()).filter(|seconds: &i64| seconds.abs() < 24 * 3600)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn what_names_one_second_is_taken_and_nothing_else() {
        for text in [
            "2031-03-03T09:00:00Z",
            "2031-03-03T09:00:00+00:00",
            "2031-03-03 09:00:00+00:00",
            "2031-03-03T09:00:00.000Z",
            "2031-03-03 09:00:00.000000000 Z",
            "2031-03-03t14:30:00+0530",
            "2031-03-02 23:00:00-10",
        ] {
            assert_eq!(parse(text).unwrap().to_string(), "2031-03-03T09:00:00Z", "{text}");
        }
        for text in [
            "2031-03-03T09:00:00",
            "2031-03-03T09:00Z",
            "2031-03-03T09:00:00.05Z",
            "2031-03-03T09:00:60Z",
            "2031-02-31T09:00:00+00:00",
            "2031-03-03T09:00:00+24:00",
            "2031-03-03T09:00:00+00:60",
            "2031-03-03T09:00:00+01:",
            "2031-03-03T09:00:00+013",
            "2031-03-03T09:00:00+01 ",
            "2031-03-03T09:00:00+010000",
            "2031-03-03T09:00:00 CET",
            "0000-01-01T00:00:30+00:01",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
