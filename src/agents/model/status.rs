//! What a failed request means, and when to try it again.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use serde_json::Value;
use ureq::http::HeaderMap;

use super::exchange::{Fault, Outage};
use crate::agents::clipped;

/// A provider that asks for a longer pause is taken to be down.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// How providers word a refusal of the messages rather than of the set-up.
const ABOUT_THE_MESSAGES: [&str; 6] = [
    "context_length",
    "context length",
    "context size",
    "prompt is too long",
    "content_filter",
    "invalid_prompt",
];

/// The fault of a response that holds no answer.
pub(super) fn fault(status: u16, body: &str) -> Fault {
    let detail = format!("HTTP {status}: {}", clipped(message(body).trim(), 500));
    match status {
        200..300 => Fault::Outage { kind: Outage::Garbled, detail },
        401 | 403 => Fault::Unauthorized(detail),
        // An empty account does not refill, and would exclude every trial that is left.
        429 if body.contains("insufficient_quota") => Fault::Misconfigured(detail),
        429 => Fault::Outage { kind: Outage::RateLimited, detail },
        408 | 409 | 500.. => Fault::Outage { kind: Outage::Unavailable, detail },
        413 => Fault::Unacceptable(detail),
        400 if ABOUT_THE_MESSAGES.iter().any(|it| body.contains(it)) => Fault::Unacceptable(detail),
        _ => Fault::Misconfigured(detail),
    }
}

fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/0/error/message", "/error", "/message"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body).into()
}

/// The pause that a response asks for: in milliseconds, in seconds, or until a date.
pub(super) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(now).as_secs_f64().max(0.0))
    };
    let millis = number("retry-after-ms").map(|millis| millis / 1000.0);
    Duration::try_from_secs_f64(millis.or_else(|| number("retry-after")).or_else(until_date)?).ok()
}

/// How long to pause after `retries` earlier retries; `None` to give up. Up to a quarter is taken
/// off by `chance`, so that parallel callers spread out.
pub(super) fn pause(retries: u32, asked: Option<Duration>, chance: u8) -> Option<Duration> {
    let backoff = Duration::from_millis(500 << retries.min(6));
    let pause = asked.unwrap_or(backoff - backoff * chance.into() / 1024);
    Some(pause).filter(|pause| *pause <= LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_each_of_its_forms() {
        let now = "2031-03-03T09:00:00Z".parse().unwrap();
        for (name, value, millis) in [
            ("retry-after", "7", Some(7000)),
            ("retry-after-ms", "250", Some(250)),
            ("retry-after", "Mon, 03 Mar 2031 09:00:30 GMT", Some(30_000)),
            ("retry-after", "Mon, 03 Mar 2031 08:00:00 GMT", Some(0)),
            ("retry-after", "-1", None),
            ("retry-after", "soon", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(retry_after(&headers, now), millis.map(Duration::from_millis), "{value}");
        }
    }

    #[test]
    fn pauses_double_up_to_a_limit_unless_the_provider_names_one() {
        let millis = |retries, asked: Option<u64>, chance| {
            pause(retries, asked.map(Duration::from_secs), chance).map(|it| it.as_millis())
        };
        assert_eq!([0, 1, 2, 99].map(|n| millis(n, None, 0).unwrap()), [500, 1000, 2000, 32_000]);
        assert_eq!(millis(1, None, 255), Some(750));
        assert_eq!(millis(0, Some(20), 255), Some(20_000));
        assert_eq!(millis(0, Some(301), 0), None);
    }
}
