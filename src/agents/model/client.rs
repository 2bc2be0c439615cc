//! Sending a request, within a budget, until it is answered or given up.

use std::{
    io::ErrorKind,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use serde_json::Value;
use ureq::http::Uri;

use super::{
    Api, Settings, SettingsError, anthropic, endpoint,
    exchange::{Completion, Exchange, Fault, Outage, Request},
    openai, status,
};
use crate::{
    agents::{
        Budget,
        budget::Permit,
        clipped, millis, now_ms,
        secrets::{REDACTED, Secrets},
    },
    ledger::Digest,
    projections::{Call, NanoUsd, Usage},
};

/// Leaves room for an answer of the largest size, with its escapes, and fits in a record.
const MAX_RESPONSE_BYTES: u64 = 2 << 20;
/// More than the tokens that a provider adds to a request to explain its tools.
const ADDED_TOKENS: u32 = 1024;
/// OpenAI's name for `max_tokens`. Its newer models take only this, and many other servers do not.
const NEW_LIMIT: &str = "max_completion_tokens";
const RESERVED: [&str; 8] =
    ["model", "messages", "system", "tools", "stream", "n", "max_tokens", NEW_LIMIT];

/// Calls one model. Threads may share it.
pub(in crate::agents) struct Client {
    settings: Settings,
    url: Uri,
    http: ureq::Agent,
    secrets: Secrets,
    wants_new_limit: AtomicBool,
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: String,
}

impl Client {
    /// Checks `settings`. Nothing is contacted yet.
    pub fn new(mut settings: Settings) -> Result<Self, SettingsError> {
        let url = endpoint::url(settings.api, settings.base_url.as_deref())?;
        settings.key = settings.key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        match &settings.key {
            None if settings.base_url.is_none() => return Err(SettingsError::NoKey),
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(SettingsError::MalformedKey);
            }
            _ => {}
        }
        if let Some(field) = RESERVED.iter().find(|it| settings.options.contains_key(**it)) {
            return Err(SettingsError::Reserved((*field).into()));
        }
        let query: Vec<_> = url.query().unwrap_or_default().split('&').map(Into::into).collect();
        Ok(Self {
            http: endpoint::agent(&url, Some(settings.timeout)),
            secrets: Secrets::around(&query).and(settings.key.as_deref()),
            wants_new_limit: (url.host() == Some("api.openai.com")).into(),
            url,
            settings,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Asks the model, and repeats the request after an outage. Each request is a call of `budget`.
    pub fn complete(&self, request: &Request<'_>, budget: &Budget) -> Exchange {
        let mut calls = Vec::new();
        let mut retries = 0;
        let result = loop {
            let has_new_limit = self.wants_new_limit.load(Ordering::Relaxed);
            let body = self.body(request, has_new_limit);
            let permit = match budget.reserve(Some(self.dearest(&body))) {
                Ok(permit) => permit,
                Err(cap) => break Err(Fault::Cap(cap)),
            };
            let mut call = Call::default();
            let sent = Instant::now();
            (call.sent_at_ms, call.request_digest) = (now_ms(), Some(Digest::of(&body)));
            let response = self.post(&body);
            call.latency_ms = millis(sent.elapsed());
            let asked = response.as_ref().ok().and_then(|response| response.retry_after);
            let result = match response {
                Ok(response) => self.read(response, &mut call, permit),
                Err(error) => Err(self.unanswered(&error, permit)),
            };
            call.fault = result.as_ref().err().map(|fault| fault.code().into());
            calls.push(call);

            match &result {
                Err(Fault::Misconfigured(why)) if !has_new_limit && why.contains(NEW_LIMIT) => {
                    self.wants_new_limit.store(true, Ordering::Relaxed);
                }
                Err(Fault::Outage { .. }) if retries < self.settings.retries => {
                    let chance = uuid::Uuid::new_v4().as_bytes()[0];
                    let Some(pause) = status::pause(retries, asked, chance) else { break result };
                    std::thread::sleep(pause);
                    retries += 1;
                }
                _ => break result,
            }
        };
        Exchange { calls, result }
    }

    fn body(&self, request: &Request<'_>, has_new_limit: bool) -> String {
        let Settings { api, model, max_output_tokens, options, .. } = &self.settings;
        let (mut body, limit) = match api {
            Api::OpenAi if has_new_limit => (openai::body(request), NEW_LIMIT),
            Api::OpenAi => (openai::body(request), "max_tokens"),
            Api::Anthropic => (anthropic::body(request), "max_tokens"),
        };
        body["model"] = model.as_str().into();
        body[limit] = (*max_output_tokens).into();
        options.iter().for_each(|(name, value)| body[name] = value.clone());
        body.to_string()
    }

    /// The most that `body` can cost: no token is shorter than a byte.
    fn dearest(&self, body: &str) -> NanoUsd {
        let input = u32::try_from(body.len()).unwrap_or(u32::MAX).saturating_add(ADDED_TOKENS);
        let Settings { prices, max_output_tokens, .. } = self.settings;
        prices.map(|prices| prices.cost(input, max_output_tokens)).unwrap_or_default()
    }

    fn post(&self, body: &str) -> Result<Response, ureq::Error> {
        let mut request = self.http.post(&self.url).content_type("application/json");
        if self.settings.api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        if let Some(key) = &self.settings.key {
            request = match self.settings.api {
                Api::OpenAi => request.header("authorization", format!("Bearer {key}")),
                Api::Anthropic => request.header("x-api-key", key),
            };
        }
        let mut response = request.send(body)?;
        let is_success = response.status().is_success();
        let bytes = match response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec()
        {
            Err(_) if !is_success => Vec::new(),
            read => read?,
        };
        let mut answer = self.secrets.scrub(&String::from_utf8_lossy(&bytes), body);
        // A short key would blank out words of an answer, but an error can spare them.
        if let Some(key) = self.settings.key.as_ref().filter(|key| !is_success && key.len() > 3) {
            answer = answer.replace(key, REDACTED);
        }
        let retry_after = status::retry_after(response.headers(), jiff::Timestamp::now());
        Ok(Response { status: response.status().as_u16(), retry_after, body: answer })
    }

    /// Fills in `call`. Where its cost stays unknown, `permit` charges the most that it can be.
    fn read(
        &self,
        Response { status, body, .. }: Response,
        call: &mut Call,
        permit: Permit<'_>,
    ) -> Result<Completion, Fault> {
        let is_success = (200..300).contains(&status);
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let parsed = match self.settings.api {
            Api::OpenAi => openai::parse(&json),
            Api::Anthropic => anthropic::parse(&json),
        };
        let Some(parsed) = parsed.filter(|_| is_success) else {
            if !is_success {
                permit.settle(NanoUsd(0));
            }
            let fault = status::fault(status, &body);
            // The refusal of a key may quote a part of it.
            if !matches!(fault, Fault::Unauthorized(_) | Fault::Misconfigured(_)) {
                call.raw = Some(clipped(&body, 4 << 10).into());
            }
            return Err(fault);
        };
        let (input, output) = (parsed.input_tokens, parsed.output_tokens);
        let cost = self.settings.prices.and_then(|prices| Some(prices.cost(input?, output?)));
        if let Some(cost) = cost {
            permit.settle(cost);
        }
        let word =
            |text: Option<&str>| Some(clipped(text.filter(|it| !it.is_empty())?, 200).into());
        call.usage = Usage::new(input, output, cost);
        call.model = word(json["model"].as_str());
        call.finish_reason = word(parsed.finish_reason.as_deref());
        call.raw = Some(body);
        Ok(parsed.completion)
    }

    fn unanswered(&self, error: &ureq::Error, permit: Permit<'_>) -> Fault {
        use ureq::Error::{BodyExceedsLimit, ConnectionFailed, HostNotFound, Io, Timeout};
        let is_refused = matches!(error, Io(cause) if cause.kind() == ErrorKind::ConnectionRefused);
        if is_refused || matches!(error, HostNotFound | ConnectionFailed) {
            permit.settle(NanoUsd(0));
        }
        let kind = match error {
            Timeout(_) => Outage::TimedOut,
            BodyExceedsLimit(_) => Outage::Garbled,
            _ => Outage::Disconnected,
        };
        let host = self.url.authority().map_or("", |host| host.as_str());
        Fault::Outage { kind, detail: self.secrets.scrub(&format!("{host}: {error}"), "") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_checked_before_anything_is_contacted() {
        let with = |change: fn(&mut Settings)| {
            let mut settings = Settings::new(Api::OpenAi, "m");
            settings.key = Some("key\n".into());
            change(&mut settings);
            Client::new(settings).map(|client| client.wants_new_limit.into_inner())
        };
        assert_eq!(with(|_| ()), Ok(true));
        assert_eq!(with(|it| it.base_url = Some("http://127.0.0.1".into())), Ok(false));
        assert_eq!(with(|it| it.key = Some(" ".into())), Err(SettingsError::NoKey));
        assert_eq!(with(|it| it.key = Some("a\nb".into())), Err(SettingsError::MalformedKey));
        let streaming = with(|it| drop(it.options.insert("stream".into(), true.into())));
        assert_eq!(streaming, Err(SettingsError::Reserved("stream".into())));
    }
}
