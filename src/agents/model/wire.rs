//! One HTTP request to a model, and what came of it.

use std::{
    error::Error as _,
    io::ErrorKind,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use serde_json::{Map, Value};
use ureq::http::{HeaderName, Uri, Version};

use super::{
    Api, Settings, SettingsError, anthropic, chat, endpoint,
    exchange::{Completion, Fault, Request, Stop, tokens_in},
    responses, retry,
};
use crate::{
    agents::{
        blame::{Cause, Complaint},
        clipped,
        clock::Stopwatch,
        millis, now_ms,
        secrets::{REDACTED, Secrets, redact_setting},
        usage::tokens,
    },
    ledger::Digest,
    projections::{Call, NanoUsd},
};

/// Leaves room for an answer of the largest size, with its escapes, and fits in a record.
const MAX_RESPONSE_BYTES: u64 = 2 << 20;
/// As many as there can be jobs.
const CONNECTIONS: usize = 1024;
/// The fields on which the client relies, divided by spaces.
const RESERVED: &str = "model messages input system instructions tools stream background n \
    max_tokens max_completion_tokens max_output_tokens";

/// A provider's address, and how to speak to it.
pub(super) struct Wire {
    pub settings: Settings,
    /// The options, as they may be recorded.
    pub public_options: Map<String, Value>,
    pub secrets: Secrets,
    url: Uri,
    key_header: HeaderName,
    http: ureq::Agent,
    /// Whether any response has come, which shows that the address is right.
    pub was_reached: AtomicBool,
    /// Whether the last response left its connection open.
    pub keeps_alive: AtomicBool,
    /// The most bytes that a hundred tokens have stood for in a prompt that was read whole.
    widest: AtomicU64,
}

/// The output limit of a request.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub tokens: u32,
    /// Whether Chat Completions gets it as `max_completion_tokens`. OpenAI's newer models take only
    /// that, and many other servers take only `max_tokens`.
    pub has_new_name: bool,
}

/// A finished request.
pub(super) struct Sent {
    pub call: Call,
    pub result: Result<Completion, Failure>,
    /// What it cost, if that is known.
    pub cost: Option<NanoUsd>,
}

pub(super) struct Failure {
    pub fault: Fault,
    /// What the provider said, if it responded.
    pub complaint: Option<Complaint>,
    /// The pause that it asked for.
    pub asked: Option<Duration>,
}

struct Response {
    status: u16,
    asked: Option<Duration>,
    body: String,
}

impl Wire {
    /// Checks `settings`. Nothing is contacted yet.
    pub fn new(mut settings: Settings) -> Result<Self, SettingsError> {
        let url = endpoint::url(settings.api, settings.base_url.as_deref())?;
        settings.key = settings.key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        match &settings.key {
            None if settings.base_url.is_none() => return Err(SettingsError::NoKey),
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(SettingsError::MalformedKey);
            }
            Some(_) if endpoint::is_exposed(&url) => return Err(SettingsError::ExposedKey),
            _ => {}
        }
        if let Some(field) = RESERVED.split(' ').find(|it| settings.options.contains_key(*it)) {
            return Err(SettingsError::Reserved(field.into()));
        }
        let usual = if settings.api == Api::Anthropic { "x-api-key" } else { "authorization" };
        let key_header = settings.key_header.as_deref().unwrap_or(usual).parse();
        let mut public_options = settings.options.clone();
        let mut found = Vec::from_iter(settings.key.clone());
        public_options.iter_mut().for_each(|(name, it)| redact_setting(name, it, &mut found));
        let secrets = Secrets::around(&[url.to_string()]).and(found.iter().map(String::as_str));
        Ok(Self {
            http: endpoint::agent(&url, Some(settings.timeout), CONNECTIONS)?,
            key_header: key_header.map_err(|_| SettingsError::MalformedHeader)?,
            was_reached: false.into(),
            keeps_alive: false.into(),
            widest: 0.into(),
            public_options,
            secrets,
            url,
            settings,
        })
    }

    pub fn host(&self) -> &str {
        self.url.authority().map_or("", |host| host.as_str())
    }

    pub fn body(&self, request: &Request<'_>, limit: Limit) -> String {
        let Settings { api, model, options, .. } = &self.settings;
        let (mut body, limit_name) = match api {
            Api::OpenAi if limit.has_new_name => (chat::body(request), "max_completion_tokens"),
            Api::OpenAi => (chat::body(request), "max_tokens"),
            Api::OpenAiResponses => (responses::body(request), "max_output_tokens"),
            Api::Anthropic => (anthropic::body(request), "max_tokens"),
        };
        body["model"] = model.as_str().into();
        body[limit_name] = limit.tokens.into();
        for (name, value) in options {
            match (api, name.as_str()) {
                // The option that people know from Chat Completions has another place here.
                (Api::OpenAiResponses, "reasoning_effort")
                    if !options.contains_key("reasoning") =>
                {
                    body["reasoning"]["effort"] = value.clone();
                }
                _ => body[name] = value.clone(),
            }
        }
        body.to_string()
    }

    /// Sends `body`, which was made of `request`.
    pub fn send(&self, request: &Request<'_>, body: &str) -> Sent {
        let mut call = Call::default();
        (call.sent_at_ms, call.request_digest) = (now_ms(), Some(Digest::of(body)));
        let watch = Stopwatch::start();
        let response = self.post(body);
        call.latency_ms = millis(watch.elapsed());
        let (result, is_free) = match response {
            Ok(response) => {
                let result = self.read(request, &response, &mut call);
                let is_refusal = result.is_err() && !(200..300).contains(&response.status);
                (result, is_refusal)
            }
            Err(error) => self.unanswered(&error),
        };
        call.fault = result.as_ref().err().map(|failure| failure.fault.cause.code().into());
        Sent { cost: call.usage.cost_nano_usd.or(is_free.then_some(NanoUsd(0))), call, result }
    }

    fn post(&self, body: &str) -> Result<Response, ureq::Error> {
        let mut request = self.http.post(&self.url).content_type("application/json");
        if self.settings.api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        if let Some(key) = &self.settings.key {
            let scheme = if self.key_header == "authorization" { "Bearer " } else { "" };
            request = request.header(&self.key_header, format!("{scheme}{key}"));
        }
        let mut response = request.send(body)?;
        let closes = response.headers().get("connection").is_some_and(|it| it == "close");
        self.keeps_alive.store(response.version() == Version::HTTP_11 && !closes, Relaxed);
        self.was_reached.store(true, Relaxed);
        let status = response.status();
        let bytes = match response.body_mut().with_config().limit(MAX_RESPONSE_BYTES).read_to_vec()
        {
            Err(_) if !status.is_success() => Vec::new(),
            read => read?,
        };
        let body = String::from_utf8_lossy(&bytes).into_owned();
        // What a model writes must not be taken for a delay.
        let error = if body.contains("\"error\"") || !status.is_success() { &body } else { "" };
        let asked = retry::asked(response.headers(), error, jiff::Timestamp::now());
        Ok(Response { status: status.as_u16(), asked, body })
    }

    /// Fills in `call`.
    fn read(
        &self,
        request: &Request<'_>,
        Response { status, asked, body }: &Response,
        call: &mut Call,
    ) -> Result<Completion, Failure> {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let parsed = match self.settings.api {
            Api::OpenAi => chat::parse(&json),
            Api::OpenAiResponses => responses::parse(&json),
            Api::Anthropic => anthropic::parse(&json),
        };
        let parsed = parsed.filter(|_| (200..300).contains(status));
        let reason = parsed.as_ref().and_then(|parsed| parsed.finish_reason.clone());
        let scrub = |text: &str| self.secrets.scrub(text, request.question);
        let word = |text: Option<&str>| {
            Some(clipped(&scrub(text.filter(|it| !it.is_empty())?), 200).into())
        };
        // No prompt has no tokens, so a gateway that says so has not counted, and must not pass for free.
        call.usage = Some(tokens(&json["usage"]))
            .filter(|usage| usage.input_tokens != Some(0) || !(200..300).contains(status))
            .unwrap_or_default();
        call.usage.cost_nano_usd = self.settings.full_prices().and_then(|it| it.cost(call.usage));
        call.model = word(json["model"].as_str());
        call.finish_reason = word(reason.as_deref());
        if let Some(parsed) = parsed
            && let Some(stop) = parsed.stop
        {
            call.raw = Some(scrub(body));
            return match cut(request, call, &self.widest).filter(|_| self.settings.checks_context) {
                None => Ok(Completion { tool_calls: parsed.tool_calls, stop }),
                Some(fault) => Err(Failure { fault, complaint: None, asked: None }),
            };
        }

        // A gateway puts its provider's error into the choice.
        let in_choice = json.pointer("/choices/0/error").filter(|error| !error.is_null());
        let error =
            in_choice.map_or(body.clone(), |it| serde_json::json!({"error": it}).to_string());
        let complaint = Complaint::new(*status, &error);
        let cause = complaint.cause();
        // A short key would blank out words of an answer, but an error can spare them.
        let short_key = self.settings.key.as_deref().filter(|key| key.len() > 3);
        let scrub =
            |text: &str| short_key.map_or(scrub(text), |key| scrub(text).replace(key, REDACTED));
        // The refusal of a key may quote a part of it.
        if !matches!(cause, Cause::Key | Cause::Settings) {
            call.raw = Some(clipped(&scrub(body), 4 << 10).into());
        }
        let models_own = match cause {
            Cause::Unparsable => Some(Stop::Unparsable),
            Cause::CutOff => Some(Stop::Truncated),
            Cause::Withheld => Some(Stop::Refused),
            _ => None,
        };
        if let Some(stop) = models_own {
            return Ok(Completion { tool_calls: Vec::new(), stop });
        }
        let said = message(&error)
            .or(reason.map(|reason| format!("it ended with the finish reason `{reason}`")));
        let said = scrub(said.as_deref().unwrap_or(body));
        let mut detail = format!("HTTP {status}: {}", clipped(said.trim(), 500));
        if cause == Cause::Key && self.settings.key.is_none() {
            detail += "\nno key was sent to this address; name its variable with --api-key-env";
        }
        Err(Failure { fault: Fault { cause, detail }, complaint: Some(complaint), asked: *asked })
    }

    /// The failure of a request without a response, and whether it surely cost nothing.
    fn unanswered(&self, error: &ureq::Error) -> (Result<Completion, Failure>, bool) {
        use rustls::Error::{InvalidCertificate, InvalidMessage};
        use ureq::Error::{BodyExceedsLimit, ConnectionFailed, HostNotFound, Io, Rustls, Timeout};
        let tls = match error {
            Rustls(cause) => Some(cause),
            Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref()),
            other => other.source().and_then(|cause| cause.downcast_ref()),
        };
        let (cause, advice) = match (error, tls) {
            (_, Some(InvalidCertificate(_))) => {
                (Cause::Certificate, "; SSL_CERT_FILE can name the authority that signed it")
            }
            (_, Some(InvalidMessage(_))) => (Cause::Certificate, "; it may speak only plain HTTP"),
            (Timeout(_), _) => (Cause::TimedOut, ""),
            (BodyExceedsLimit(_), _) => (Cause::Garbled, ""),
            (Io(cause), _) => (Cause::Disconnected, crate::agents::child::advice(cause)),
            _ => (Cause::Disconnected, ""),
        };
        let is_refused = matches!(error, Io(cause) if cause.kind() == ErrorKind::ConnectionRefused);
        let is_unsent = is_refused
            || !advice.is_empty()
            || matches!(error, HostNotFound | ConnectionFailed | Timeout(ureq::Timeout::Connect));
        let said = match error {
            Timeout(ureq::Timeout::Global) => {
                "no answer came within the time-out of a request".into()
            }
            _ => error.to_string(),
        };
        let detail = self.secrets.scrub(&format!("{}: {said}{advice}", self.host()), "");
        (Err(Failure { fault: Fault { cause, detail }, complaint: None, asked: None }), is_unsent)
    }
}

fn message(body: &str) -> Option<String> {
    let json: Value = serde_json::from_str(body).ok()?;
    let places = ["/error/message", "/0/error/message", "/error", "/message"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).map(Into::into)
}

/// The fault of a server that counts far too few tokens for `request`.
///
/// Tokenisers take about four bytes of these prompts at a time. A count at a power of two may be the
/// size of a context, and is doubted as soon as it is out of line with this server's `widest` tokens.
fn cut(request: &Request<'_>, call: &Call, widest: &AtomicU64) -> Option<Fault> {
    let counted = call.usage.input_tokens.filter(|tokens| *tokens > 0)?;
    let bytes = request.prompt_bytes() as u64;
    let width = bytes * 100 / counted;
    let is_a_context = counted > 2000 && (counted - 8).next_power_of_two().abs_diff(counted) <= 8;
    let is_cut = match widest.load(Relaxed) {
        _ if width > 600 => true,
        _ if !is_a_context => false,
        0 => width > 500,
        known => width > known + known / 10,
    };
    if !is_cut && !is_a_context {
        widest.fetch_max(width, Relaxed);
    }
    is_cut.then(|| {
        // Later prompts hold more records, and the answer needs room too.
        let needed = bytes.next_power_of_two().max(16_384);
        let detail = format!(
            "it read {counted} tokens of about {}; give it a context of at least {needed} tokens \
             (OLLAMA_CONTEXT_LENGTH, or -c in llama.cpp), or pass --no-context-check if it only \
             miscounts",
            tokens_in(request.prompt_bytes())
        );
        Fault { cause: Cause::PromptCut, detail }
    })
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
            Wire::new(settings).map(drop)
        };
        assert_eq!(with(|_| ()), Ok(()));
        assert_eq!(with(|it| it.base_url = Some("http://127.0.0.1".into())), Ok(()));
        let exposed = with(|it| it.base_url = Some("http://192.0.2.1".into()));
        assert_eq!(exposed, Err(SettingsError::ExposedKey));
        assert_eq!(with(|it| it.key = Some(" ".into())), Err(SettingsError::NoKey));
        assert_eq!(with(|it| it.key = Some("a\nb".into())), Err(SettingsError::MalformedKey));
        let streaming = with(|it| drop(it.options.insert("stream".into(), true.into())));
        assert_eq!(streaming, Err(SettingsError::Reserved("stream".into())));
    }

    #[test]
    fn a_prompt_counts_as_cut_only_if_its_tokens_are_far_too_few() {
        // Each row is one server's prompts, of which only the last can be cut.
        for (prompts, is_cut) in [
            (&[(14_000, 3500)][..], false),
            (&[(14_000, 2700)], false),
            (&[(14_000, 0)], false),
            (&[(14_000, 12)], true),
            (&[(14_000, 2050)], true),
            (&[(22_000, 4096)], true),
            (&[(14_000, 3500), (19_000, 4096)], true),
            (&[(14_000, 3000), (19_000, 4096)], false),
        ] {
            let widest = 0.into();
            let found = prompts.iter().map(|&(bytes, counted)| {
                let question = &"x".repeat(bytes);
                let mut call = Call::default();
                call.usage.input_tokens = Some(counted);
                let request = Request { system: "", question, constant: 0, tools: &[] };
                cut(&request, &call, &widest).is_some()
            });
            assert_eq!(found.filter(|it| *it).count(), usize::from(is_cut), "{prompts:?}");
        }
    }
}
