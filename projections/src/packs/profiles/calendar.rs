//! Calendar dates, and the time zones that relate them to instants.

use std::{fmt, str::FromStr};

use jiff::{
    Span, Timestamp, civil,
    tz::{TimeZone, TimeZoneDatabase},
};
use operatebench_ledger::{Instant, json::parse_string};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A day of the calendar, written `YYYY-MM-DD`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(civil::Date);

impl Date {
    pub(crate) fn plus_days(self, days: u16) -> Self {
        Self(self.0.saturating_add(Span::new().days(days)))
    }

    /// The date `years` later. 29 February becomes the 28th in a year that has no 29th.
    pub(crate) fn plus_years(self, years: u8) -> Self {
        Self(self.0.saturating_add(Span::new().years(years)))
    }
}

impl FromStr for Date {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let date = text.parse().ok().map(Self);
        date.filter(|date| date.0.year() >= 0 && date.to_string() == text)
            .ok_or("a date is a real day, written like 2026-01-12")
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_string(deserializer, "a date such as 2026-01-12")
    }
}

crate::__schema!(Date => {"type": "string", "pattern": "^[0-9]{4}(-[0-9]{2}){2}$"});

/// A time zone of the database that is compiled in. The host's is never read, or a grade would
/// depend on the machine.
#[derive(Debug, Clone)]
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The local date at `instant`.
    pub fn date_at(&self, instant: Instant) -> Date {
        let timestamp = Timestamp::from_second(instant.unix_seconds()).unwrap_or(Timestamp::MAX);
        Date(self.0.to_datetime(timestamp).date())
    }

    /// The last second of the local `date`.
    pub fn end_of(&self, date: Date) -> Instant {
        let midnight = date.0.tomorrow().and_then(|next| next.to_zoned_datetime(self.0.clone()));
        midnight
            .map_or(Instant::MAX, |it| Instant::from_unix_seconds(it.timestamp().as_second() - 1))
    }
}

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or("the IANA database has no such time zone")
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_string(deserializer, "a time zone such as Europe/London")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_ends_by_the_offset_in_force_that_night() {
        for (zone, date, end) in [
            ("Europe/London", "2026-03-28", "2026-03-28T23:59:59Z"),
            ("Europe/London", "2026-03-29", "2026-03-29T22:59:59Z"),
            ("Europe/Berlin", "2026-10-24", "2026-10-24T21:59:59Z"),
            ("Europe/Berlin", "2026-10-25", "2026-10-25T22:59:59Z"),
            ("Australia/Melbourne", "2026-01-12", "2026-01-12T12:59:59Z"),
            // The midnight that would follow this day is skipped.
            ("America/Sao_Paulo", "2018-11-03", "2018-11-04T02:59:59Z"),
        ] {
            let (zone, date): (Zone, Date) = (zone.parse().unwrap(), date.parse().unwrap());
            let last = zone.end_of(date);
            assert_eq!(last.to_string(), end);
            assert_eq!(zone.date_at(last), date);
            let next = Instant::from_unix_seconds(last.unix_seconds() + 1);
            assert_eq!(zone.date_at(next), date.plus_days(1));
        }
    }

    #[test]
    fn dates_have_one_form_and_stop_at_the_end_of_the_calendar() {
        for text in ["2026-02-30", "20260112", "2026-1-12", "2026-01-12T00:00", "-000001-01-01"] {
            assert!(text.parse::<Date>().is_err(), "{text}");
        }
        let date = |text: &str| text.parse::<Date>().unwrap();
        assert_eq!(date("2024-02-29").plus_years(2), date("2026-02-28"));
        assert_eq!(date("9999-12-30").plus_days(14), date("9999-12-31"));
        assert_eq!(Zone::UTC.end_of(date("9999-12-31")), Instant::MAX);
    }
}
