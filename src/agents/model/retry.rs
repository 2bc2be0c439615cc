//! When to send a request again, and how fast all jobs together may send.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use ureq::http::HeaderMap;

/// A provider that asks for a longer pause has a quota that will not come back soon.
pub(super) const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// How long a request is repeated, unless a number of retries is set.
const PATIENCE: Duration = Duration::from_secs(330);
/// How often it is repeated at least, and at most if the provider is not expected back.
const FEW: u32 = 3;

/// What comes before a delay in the body of an error.
const BEFORE_A_DELAY: [&str; 7] = [
    "retrydelay",
    "retry_after_ms",
    "retry_after_seconds",
    "retry_after",
    "retry after",
    "retry in",
    "try again in",
];

/// The pause that a response asks for, in a header or in its body.
pub(super) fn asked(headers: &HeaderMap, body: &str, now: Timestamp) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(now).try_into().unwrap_or_default())
    };
    let in_header = (header("retry-after-ms").and_then(|it| delay(it, 1e-3)))
        .or_else(|| delay(header("retry-after")?, 1.0))
        .or_else(until_date);
    let body = body.to_ascii_lowercase();
    let in_body = BEFORE_A_DELAY.iter().find_map(|lead| {
        let rest = body.split_once(lead)?.1.trim_start_matches(['"', '\\', ':', ' ']);
        let rest =
            rest.split(|it: char| !it.is_ascii_alphanumeric() && !". ".contains(it)).next()?;
        let words = Vec::from_iter(rest.split(' ').take(2).map(|it| it.trim_end_matches('.')));
        let unit = if lead.ends_with("_ms") { 1e-3 } else { 1.0 };
        delay(&words.join(" "), unit).or_else(|| delay(words[0], unit))
    });
    in_header.max(in_body)
}

/// A duration such as `9m38s`, or a number of a `unit` of seconds.
fn delay(text: &str, unit: f64) -> Option<Duration> {
    match text.parse::<f64>() {
        Ok(number) if number >= 0.0 => {
            Some(Duration::try_from_secs_f64(number * unit).unwrap_or(Duration::MAX))
        }
        _ => text.parse::<SignedDuration>().ok()?.try_into().ok(),
    }
}

/// Half a second, doubling with each of the earlier `failures` up to half a minute. The first few
/// take the provider's word instead, and none is shorter than that.
fn pause(failures: u32, asked: Option<Duration>) -> Duration {
    let backoff = Duration::from_millis(500 << failures.min(6));
    // Up to an eighth more, so that the jobs spread out.
    let backoff = backoff + backoff * uuid::Uuid::new_v4().as_bytes()[0].into() / 2048;
    asked.map_or(backoff, |asked| if failures < FEW { asked } else { asked.max(backoff) })
}

/// The failures of one question so far.
#[derive(Default)]
pub(super) struct Retries {
    made: u32,
    /// The time since its first request.
    pub spent: Duration,
}

impl Retries {
    /// Counts another retry, and gives the pause before it; `None` to give up. A provider that
    /// `is_expected_back` is waited for longer.
    pub fn next(
        &mut self,
        limit: Option<u32>,
        is_expected_back: bool,
        asked: Option<Duration>,
    ) -> Option<Duration> {
        let is_patient = self.made < FEW || is_expected_back && self.spent < PATIENCE;
        limit.map_or(is_patient, |limit| self.made < limit).then(|| {
            self.made += 1;
            pause(self.made - 1, asked)
        })
    }
}

/// Spaces out the requests of all jobs, once the provider has asked for fewer.
#[derive(Default)]
pub(super) struct Throttle {
    /// Held by the job whose turn is next, while it waits.
    turnstile: Mutex<()>,
    state: Mutex<Rate>,
}

#[derive(Default)]
struct Rate {
    next_at: Option<Instant>,
    gap: Duration,
    slowed_at: Option<Instant>,
    /// How often it was slowed since the last answer.
    refusals: u32,
}

impl Throttle {
    /// Returns when the next request may be sent.
    pub fn wait(&self) {
        let _turn = self.turnstile.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut rate = self.rate();
            let now = Instant::now();
            let Some(wait) = rate.next_at.and_then(|at| at.checked_duration_since(now)) else {
                rate.next_at = Some(now + rate.gap);
                return;
            };
            drop(rate);
            thread::sleep(wait);
        }
    }

    /// Holds every job back, as the request that was sent at `sent` met a rate limit. Gives the pause.
    pub fn slow_down(&self, sent: Instant, asked: Option<Duration>) -> Duration {
        let mut rate = self.rate();
        let now = Instant::now();
        let mut wait = asked.unwrap_or_default();
        // Requests that were already under way tell of the same excess.
        if rate.slowed_at.is_none_or(|at| sent > at) {
            if rate.refusals == 0 {
                rate.gap =
                    (rate.gap * 3 / 2).clamp(Duration::from_millis(10), Duration::from_secs(10));
            }
            wait = pause(rate.refusals, asked);
            rate.slowed_at = Some(now);
            rate.refusals += 1;
        }
        rate.next_at = rate.next_at.max(Some(now + wait));
        wait
    }

    /// Narrows the gap after an answer, so that it halves in about 15 seconds.
    pub fn speed_up(&self) {
        let mut rate = self.rate();
        rate.refusals = 0;
        rate.gap = rate.gap.mul_f64(1.0 - (rate.gap.as_secs_f64() / 20.0).min(0.1));
    }

    fn rate(&self) -> MutexGuard<'_, Rate> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_is_read_wherever_and_however_it_is_written() {
        let now = "2031-03-03T09:00:00Z".parse().unwrap();
        for (name, value, body, millis) in [
            ("retry-after", "7", "", Some(7000)),
            ("retry-after-ms", "250", "", Some(250)),
            ("retry-after", "Mon, 03 Mar 2031 09:00:30 GMT", "", Some(30_000)),
            ("retry-after", "Mon, 03 Mar 2031 08:00:00 GMT", "", Some(0)),
            ("retry-after", "-1", "", None),
            ("retry-after", "soon", "Try again in a while.", None),
            ("retry-after", "1", r#"{"retryDelay": "6.5s"}"#, Some(6500)),
            ("date", "", r#""{\"retryDelay\": \"26s\"}""#, Some(26_000)),
            ("date", "", "Please try again in 9m38.016s. Need more?", Some(578_016)),
            ("date", "", "Please try again in 20ms.", Some(20)),
            ("date", "", "Please retry after 2 minutes.", Some(120_000)),
            ("date", "", r#"{"retry_after": 1.5}"#, Some(1500)),
            ("date", "", r#"{"retry_after_ms":40}"#, Some(40)),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(
                asked(&headers, body, now),
                millis.map(Duration::from_millis),
                "{value}{body}"
            );
        }
    }

    #[test]
    fn retries_outlast_five_minutes_whatever_the_provider_asks() {
        let total = |limit, is_expected_back, asked: Option<u64>| {
            let mut retries = Retries::default();
            while let Some(pause) =
                retries.next(limit, is_expected_back, asked.map(Duration::from_secs))
            {
                assert!(pause.as_secs() >= asked.unwrap_or(0));
                retries.spent += pause;
            }
            (retries.made, retries.spent.as_secs())
        };
        for asked in [None, Some(0), Some(1), Some(40)] {
            assert!(matches!(total(None, true, asked), (..20, 330..370)), "{asked:?}");
        }
        assert_eq!(total(None, true, Some(600)), (3, 1800));
        assert_eq!(total(None, false, None), (3, 3));
        assert_eq!(total(Some(1), true, Some(7)), (1, 7));
    }

    #[test]
    fn one_excess_slows_all_jobs_once_and_answers_speed_them_up() {
        let throttle = Throttle::default();
        let sent = Instant::now();
        (0..64).for_each(|_| _ = throttle.slow_down(sent, Some(Duration::from_secs(9))));
        assert!(throttle.rate().next_at >= Some(sent + Duration::from_secs(9)));
        assert_eq!(throttle.rate().gap, Duration::from_millis(10));
        throttle.speed_up();
        assert!(throttle.rate().gap < Duration::from_millis(10));
    }
}
