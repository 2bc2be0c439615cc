//! Instants as programs write them into files. Records have one spelling, and take no other.

use operatebench_ledger::{Instant, Minutes};

/// What [`parse`] takes, for schemas.
pub(super) const PATTERN: &str = "^[0-9]{4}(-[0-9]{2}){2}[Tt ][0-9]{2}(:[0-9]{2}){2}([.]0+)? ?\
                                  ([Zz]|[+-][0-9]{2}(:?[0-9]{2})?)$";

/// The instant that `text` names beyond doubt: a whole second, with `Z` or an offset.
pub(super) fn parse(text: &str) -> Option<Instant> {
    let (date, rest) = text.split_at_checked(10)?;
    let (time, rest) = rest.strip_prefix(['T', 't', ' '])?.split_at_checked(8)?;
    let local: Instant = format!("{date}T{time}Z").parse().ok()?;
    let zone = rest.strip_prefix(".0").map_or(rest, |zeros| zeros.trim_start_matches('0'));
    let Minutes(ahead) = offset(zone.strip_prefix(' ').unwrap_or(zone))?;
    let instant = local + Minutes(-ahead);
    // The sum stops at the ends of the calendar.
    (local.unix_seconds() - instant.unix_seconds() == ahead * 60).then_some(instant)
}

fn offset(zone: &str) -> Option<Minutes> {
    let (sign, hours, minutes) = match *zone.as_bytes() {
        [b'Z' | b'z'] => return Some(Minutes(0)),
        [sign, a, b] => (sign, [a, b], *b"00"),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, [a, b], [c, d]),
        _ => return None,
    };
    let below = |end: i64, [tens, ones]: [u8; 2]| {
        let digit = |byte| char::from(byte).to_digit(10).map(i64::from);
        Some(digit(tens)? * 10 + digit(ones)?).filter(|number| *number < end)
    };
    let minutes = below(24, hours)? * 60 + below(60, minutes)?;
    match sign {
        b'+' => Some(Minutes(minutes)),
        b'-' => Some(Minutes(-minutes)),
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
            "2031-03-03T09:00:00 CET",
            "0000-01-01T00:00:30+00:01",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
