//! A system that is a web service, and a collector of traces that is one.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use super::OtlpSink;
use crate::{
    agents::http::{Endpoint, Unanswered},
    packs::suite::{Answer, EventSink, Excuse, SystemAdapter, SystemFault},
    projections::{pyjson, suite::Request},
};

/// A service that is posted each request, and answers with a result. Nothing is sent twice, and no
/// redirect is followed.
pub struct WebSystem {
    name: String,
    endpoint: Endpoint,
    /// Whether any request has got through. Until then the address may be wrong.
    was_reached: AtomicBool,
}

impl WebSystem {
    /// The service at `url`, which takes `key` as a bearer token. Trials record only `name`.
    ///
    /// # Errors
    /// If the URL or the key cannot be used. Nothing is contacted yet.
    pub fn new(name: &str, url: &str, key: Option<&str>) -> io::Result<Self> {
        Ok(Self { name: name.into(), endpoint: endpoint(url, key)?, was_reached: false.into() })
    }
}

impl SystemAdapter for WebSystem {
    fn name(&self) -> &str {
        &self.name
    }

    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault> {
        let answer =
            self.endpoint.post(&pyjson::compact(request), request.timeout(), Answer::MAX_BYTES);
        // These statuses come from a wrong key or address, or from what stands in front of the system.
        let is_reached = !matches!(
            answer,
            Err(
                Unanswered::Unreachable(_)
                | Unanswered::Exhausted(_)
                | Unanswered::Status(401 | 403..=405 | 429 | 502..=504, _),
            )
        );
        let is_unknown = !self.was_reached.fetch_or(is_reached, Relaxed);
        answer.map(Answer::verbatim).map_err(|why| match why {
            Unanswered::TimedOut => SystemFault::timeout(request.timeout()),
            Unanswered::TooLong => SystemFault::too_large(),
            Unanswered::NotText => SystemFault::new("InvalidAnswer", why),
            Unanswered::Status(..) => SystemFault::new("HttpError", why)
                .excused((is_unknown && !is_reached).then_some(Excuse::NeverAnswered)),
            Unanswered::Unreachable(_) => SystemFault::new("ConnectionError", why)
                .excused(is_unknown.then_some(Excuse::NeverAnswered)),
            Unanswered::Exhausted(_) => {
                SystemFault::new("ConnectionError", why).excused(Some(Excuse::Runner))
            }
        })
    }

    fn credentials(&self) -> Vec<String> {
        self.endpoint.secrets().values().into()
    }
}

/// An [`OtlpSink`] that posts to `url`, such as `http://127.0.0.1:4318/v1/traces`.
///
/// # Errors
/// If the URL cannot be used. Nothing is contacted yet.
pub fn otlp_collector(url: &str) -> io::Result<impl EventSink + use<>> {
    let endpoint = endpoint(url, None)?;
    Ok(OtlpSink::new(move |body| {
        let answer = endpoint.post(body, Duration::from_secs(10), 1 << 20);
        answer.map(drop).map_err(|why| io::Error::other(format!("the OTLP collector: {why}")))
    }))
}

fn endpoint(url: &str, key: Option<&str>) -> io::Result<Endpoint> {
    Endpoint::new(url, key).map_err(|why| io::Error::new(io::ErrorKind::InvalidInput, why))
}
