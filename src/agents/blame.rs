//! The one table that decides whose fault a request without an answer is.
//!
//! Providers share no error codes, and give one fault under several statuses. So the table goes by
//! the words of an error first, and by its status after.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::clipped;

/// What a request without an answer comes down to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "models"), allow(dead_code))]
pub(super) enum Cause {
    /// The model wrote what the server could not parse. That is its answer, and is graded.
    Unparsable,
    /// The model wrote until the output limit. That is graded too.
    CutOff,
    /// What the model wrote was filtered. That is graded too.
    Withheld,
    /// This prompt is too long. Others may pass.
    TooLong,
    /// This prompt trips a filter. Others may pass.
    Filtered,
    /// The request is refused, in words that do not say whether for its prompt or its settings.
    Unclear,
    /// The provider wants fewer requests.
    RateLimited,
    /// The provider is down or overloaded, or gave up on the answer.
    Unavailable,
    /// The time limit passed.
    TimedOut,
    /// The connection could not be made, or was dropped.
    Disconnected,
    /// The body is not an answer of this API.
    Garbled,
    /// A spend cap or a daily quota is used up.
    Quota,
    /// The key is not accepted.
    Key,
    /// The model, the address or an option is not accepted.
    Settings,
    /// The server's certificate is not trusted.
    Certificate,
    /// The server read only a part of the prompt.
    PromptCut,
}

use Cause::*;

const ANY: RangeInclusive<u16> = 0..=999;
const REFUSAL: RangeInclusive<u16> = 400..=499;

/// Statuses, phrases divided by `|`, and what they mean. The first row that fits decides, and an
/// empty phrase fits any error.
const TABLE: &[(RangeInclusive<u16>, &str, Cause)] = &[
    (401..=401, "", Key),
    // Before all other words, since these errors quote what the model wrote.
    (
        ANY,
        "failed generation|tool use failed|output parse failed|json validate failed|\
         tool call validation|parsing tool call|parse tool call|tool call parsing|\
         parse function call|failed to call a function|failed to parse input at pos|invalid diff|\
         failed to parse xml|xml syntax error|expected element type|remaining in message header|\
         harmony error|malformed function call|malformed tool call|invalid tool call|\
         invalid function call|invalid model output|parse model output|model produced|\
         model generated invalid|eof while parsing|while expecting start token|\
         after array element|after object key|in string literal|in string escape code",
        Unparsable,
    ),
    (ANY, "output limit was reached", CutOff),
    (ANY, "output blocked", Withheld),
    (402..=402, "", Quota),
    (
        ANY,
        "insufficient quota|insufficient balance|insufficient credit|credit balance|spend limit|\
         spending limit|spend cap|spending cap|usage limit|billing error|billing hard limit|\
         out of credit|credits are depleted|budget exceeded|budget has been exceeded",
        Quota,
    ),
    (REFUSAL, "per day|daily|per month|monthly", Quota),
    // A request above the account's limit for a minute never passes, however long one waits.
    (REFUSAL, "request too large for", Settings),
    (429..=429, "", RateLimited),
    (ANY, "rate limit|too many requests|throttl", RateLimited),
    // llama.cpp's slots share a context, which others have filled.
    (ANY, "overloaded|context size has been exceeded", Unavailable),
    (413..=413, "", TooLong),
    (
        ANY,
        "context length|context window|context size|context limit|maximum context|prompt too long|\
         prompt is too long|input is too long|input token count|prompt length|max model len",
        TooLong,
    ),
    (400..=400, "too long|too large|too many tokens|token limit|reduce the length", TooLong),
    // A filter that is down has refused nothing.
    (500..=999, "unavailable|please retry|internal error|filter error", Unavailable),
    (
        ANY,
        "content filter|content policy|content management|invalid prompt|prompt blocked|\
         data inspection failed|content exists risk|prohibited content|bio policy|\
         policy violation|rejected messages",
        Filtered,
    ),
    (REFUSAL, "moderation|flagged|safety|usage polic|inappropriate", Filtered),
    (REFUSAL, "api key", Key),
    (403..=403, "", Key),
    (400..=400, "", Unclear),
    (422..=422, "", Unclear),
    (408..=409, "", Unavailable),
    (425..=425, "", Unavailable),
    (498..=999, "", Unavailable),
    (200..=299, "", Garbled),
];

/// The keys under which an error says what it is. Others may quote the prompt.
const TELLING: &str =
    "error|code|error_code|type|status|message|msg|detail|raw|reason|param|quotaId";

/// What the other side said in place of an answer.
pub(super) struct Complaint {
    status: u16,
    /// In lower case, with single spaces for all that is no letter or digit.
    words: String,
}

impl Complaint {
    /// Reads an error's `body`, which need not be JSON.
    pub fn new(status: u16, body: &str) -> Self {
        let mut said = String::new();
        let mut status = status;
        match serde_json::from_str::<Value>(body) {
            Ok(json) => {
                gather(&json, "error", &mut said);
                // A gateway that has already sent its status can give the real one only here.
                let inner = json["error"]["code"].as_u64().and_then(|it| it.try_into().ok());
                status =
                    inner.filter(|it| status < 300 && (400..600).contains(it)).unwrap_or(status);
            }
            Err(_) => said += body,
        }
        Self { status, words: words(clipped(&said, 16 << 10)) }
    }

    pub fn cause(&self) -> Cause {
        let fits = |(statuses, phrases, _): &&(RangeInclusive<u16>, &str, Cause)| {
            statuses.contains(&self.status) && self.says(phrases)
        };
        TABLE.iter().find(fits).map_or(Settings, |(.., cause)| *cause)
    }

    /// Whether it has any of `phrases`, which are divided by `|`.
    pub fn says(&self, phrases: &str) -> bool {
        phrases.split('|').any(|phrase| self.words.contains(phrase))
    }
}

fn gather(value: &Value, key: &str, said: &mut String) {
    match value {
        _ if key == "failed_generation" => *said = format!("{key} {said}"),
        Value::String(text) if TELLING.split('|').any(|it| it == key) => said.extend([text, " "]),
        Value::Array(items) => items.iter().for_each(|item| gather(item, key, said)),
        Value::Object(members) => (members.iter())
            .filter(|(key, _)| !["input", "body", "choices", "output"].contains(&key.as_str()))
            .for_each(|(key, member)| gather(member, key, said)),
        _ => {}
    }
}

/// `text` as lower-case words, so that `PerDay`, `per_day` and `per day` read alike.
pub(super) fn words(text: &str) -> String {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for letter in text.chars() {
        if follows_lower && letter.is_uppercase() || !letter.is_alphanumeric() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|it| it.is_alphanumeric()));
        follows_lower = letter.is_lowercase();
    }
    Vec::from_iter(spaced.split_whitespace()).join(" ")
}

#[cfg(feature = "models")]
impl Cause {
    /// Whether the same request may succeed later.
    pub fn may_pass(self) -> bool {
        matches!(self, RateLimited | Unavailable | TimedOut | Disconnected | Garbled)
    }

    /// The code under which a call records it.
    pub fn code(self) -> &'static str {
        match self {
            Unparsable | CutOff | Withheld => "MODEL_OUTPUT_UNPARSABLE",
            TooLong | Filtered => "PROVIDER_REJECTED_MESSAGES",
            RateLimited => "PROVIDER_RATE_LIMITED",
            Unavailable => "PROVIDER_UNAVAILABLE",
            TimedOut => "PROVIDER_TIMED_OUT",
            Disconnected => "PROVIDER_CONNECTION_FAILED",
            Garbled => "PROVIDER_RESPONSE_INVALID",
            Quota => "PROVIDER_QUOTA_EXHAUSTED",
            Key => "PROVIDER_REJECTED_KEY",
            Unclear | Settings => "PROVIDER_REJECTED_REQUEST",
            Certificate => "PROVIDER_NOT_TRUSTED",
            PromptCut => "PROVIDER_CUT_PROMPT",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_fault_is_known_under_every_status_and_wording() {
        let said = |message: &str| json!({"error": {"message": message}}).to_string();
        let coded = |code: &str| json!({"error": {"code": code, "message": "No."}}).to_string();
        let gemini = |id: &str| {
            let details = json!([{"violations": [{"quotaId": id}]}]);
            json!([{"error": {"message": "Check your billing.", "details": details}}]).to_string()
        };
        let echo = json!({"detail": [{"msg": "no such field", "input": {"message": "daily"}}]});
        for (status, body, expected) in [
            (500, said("error parsing tool call: raw='{\"reason\":\"spend limit'"), Unparsable),
            (500, json!({"error": "XML syntax error on line 7"}).to_string(), Unparsable),
            (500, said("Failed to parse input at pos 12: <tool_call>"), Unparsable),
            (500, said("Failed to parse tool call arguments as JSON"), Unparsable),
            (400, json!({"error": {"failed_generation": "<f"}}).to_string(), Unparsable),
            (400, coded("output_parse_failed"), Unparsable),
            (400, said("1 validation error: Invalid JSON: EOF while parsing"), Unparsable),
            (400, said("Unexpected token 12 while expecting start token 200006"), Unparsable),
            (500, said("invalid character '}' after array element"), Unparsable),
            (400, said("max_tokens or model output limit was reached"), CutOff),
            (400, said("Output blocked by content filtering policy"), Withheld),
            (503, said("The content filter is unavailable"), Unavailable),
            (500, coded("content_filter_error"), Unavailable),
            (429, said("Your prepayment credits are depleted"), Quota),
            (400, coded("context_length_exceeded"), TooLong),
            (500, json!({"error": {"type": "exceed_context_size_error"}}).to_string(), TooLong),
            (400, said("The input token count (9) exceeds the maximum"), TooLong),
            (400, said("Prompt contains 9 tokens, too large for model"), TooLong),
            (413, "<html>".into(), TooLong),
            (400, coded("content_filter"), Filtered),
            (403, said("Your input was flagged"), Filtered),
            (200, coded("invalid_prompt"), Filtered),
            (400, said("We would rather not."), Unclear),
            (422, echo.to_string(), Unclear),
            (429, said("Rate limit on tokens per min. Upgrade at /settings/billing"), RateLimited),
            (429, gemini("GenerateRequestsPerMinutePerProject"), RateLimited),
            (200, json!({"error": {"code": 429}}).to_string(), RateLimited),
            (429, gemini("GenerateRequestsPerDayPerProject"), Quota),
            (429, said("Rate limit reached on tokens per day (TPD)"), Quota),
            (429, coded("project_spend_limit_exceeded"), Quota),
            (400, said("Your credit balance is too low"), Quota),
            (400, said("You have reached your specified API usage limits"), Quota),
            (402, String::new(), Quota),
            (429, said("Request too large for m on tokens per min"), Settings),
            (504, said("The upstream took too long; context deadline exceeded"), Unavailable),
            (500, said("Context size has been exceeded."), Unavailable),
            (529, String::new(), Unavailable),
            (200, "<html>".into(), Garbled),
            (400, said("API key not valid"), Key),
            (404, said("no such model"), Settings),
            (307, String::new(), Settings),
        ] {
            assert_eq!(Complaint::new(status, &body).cause(), expected, "{status} {body}");
        }
    }
}
