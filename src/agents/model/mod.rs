//! A language model behind an HTTP API: messages and tools in, tool calls out.
//!
//! The client knows nothing of what the messages are about.

mod anthropic;
mod client;
pub(super) mod endpoint;
mod openai;
mod status;

use std::time::Duration;

pub use client::Client;
use serde_json::{Map, Value};

use super::CapReached;
use crate::projections::{Call, Prices};

/// The wire format of a provider.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// Chat Completions, as OpenAI and many other servers speak it.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}

impl Api {
    /// Its name in records and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
        }
    }
}

/// Which model to call, and how. It holds a key, so nothing prints it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The wire format.
    pub api: Api,
    /// The model, as the provider names it.
    pub model: String,
    /// Where the API is, unless it is the provider's own, which needs a key.
    pub base_url: Option<String>,
    /// The API key.
    pub key: Option<String>,
    /// The most that one answer may take, reasoning included.
    pub max_output_tokens: u32,
    /// Without them, cost is neither recorded nor capped.
    pub prices: Option<Prices>,
    /// The time limit of each request.
    pub timeout: Duration,
    /// How often a request is repeated after an outage.
    pub retries: u32,
    /// More fields for each request's body, such as `temperature`.
    pub options: Map<String, Value>,
}

impl Settings {
    /// The default of [`Self::max_output_tokens`].
    pub const MAX_OUTPUT_TOKENS: u32 = 8192;
    /// The default of [`Self::retries`].
    pub const RETRIES: u32 = 3;

    /// `model` at the provider's own address, with two minutes for each request.
    pub fn new(api: Api, model: &str) -> Self {
        Self {
            api,
            model: model.into(),
            base_url: None,
            key: None,
            max_output_tokens: Self::MAX_OUTPUT_TOKENS,
            prices: None,
            timeout: Duration::from_secs(120),
            retries: Self::RETRIES,
            options: Map::new(),
        }
    }
}

/// Why settings cannot be used. It quotes neither the key nor the URL.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// The base URL is not usable, for the reason given.
    #[error("the base URL {0}")]
    Url(&'static str),
    /// The provider's own API was to be called without a key.
    #[error("there is no API key")]
    NoKey,
    /// The key cannot be sent in a header.
    #[error("the API key holds a space or a character that is not ASCII")]
    MalformedKey,
    /// An option would replace this field, on which the client relies.
    #[error("the request's field `{0}` cannot be set as an option")]
    Reserved(String),
}

/// What a model is asked.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// Its standing instructions.
    pub system: &'a str,
    /// The conversation so far.
    pub messages: &'a [Message],
    /// What it may call. It is not forced to, as several models refuse to be.
    pub tools: &'a [Tool],
}

/// One turn of a conversation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Message {
    /// Something said to the model.
    User(String),
    /// Its earlier answer, which is sent back as it came, with any signed reasoning.
    Assistant(Completion),
    /// The result of one tool call in that answer.
    ToolResult {
        /// The call's [`ToolCall::id`].
        id: String,
        /// What the tool returned.
        content: String,
    },
}

/// A function that a model may call.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completion {
    /// What it said beside any calls.
    pub text: String,
    /// The tools that it called: none, one or several.
    pub tool_calls: Vec<ToolCall>,
    /// Why it stopped.
    pub stop: Stop,
    /// The message in its provider's form.
    native: Value,
}

/// One call of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's id for it.
    pub id: String,
    /// The tool, which need not exist.
    pub name: String,
    /// Its arguments as the model wrote them, which need not be JSON.
    pub arguments: String,
}

/// Why a model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// It had finished.
    Finished,
    /// It ran out of tokens, so its last call may be cut short.
    Truncated,
    /// It, or a filter, declined.
    Refused,
}

/// Why there is no answer. Each text is for people, and holds no key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The provider failed each time that it was tried.
    #[error("{detail}")]
    Outage {
        /// How it failed last.
        kind: Outage,
        /// What it said.
        detail: String,
    },
    /// It does not accept the key.
    #[error("the provider rejects the API key: {0}")]
    Unauthorized(String),
    /// It does not accept the model, the address, an option or the account.
    #[error("the provider refuses the request: {0}")]
    Misconfigured(String),
    /// It will not take these messages, which are too long or trip a filter. Others may pass.
    #[error("the provider refuses the messages: {0}")]
    Unacceptable(String),
    /// The budget does not cover the call.
    #[error(transparent)]
    Cap(CapReached),
}

/// A failure that may pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outage {
    /// Status 429.
    RateLimited,
    /// A status from 500 up, 408 or 409.
    Unavailable,
    /// The time limit passed.
    TimedOut,
    /// The connection could not be made, or was dropped.
    Disconnected,
    /// The body is not an answer of this API.
    Garbled,
}

impl Fault {
    /// The code under which it is recorded.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Outage { kind: Outage::RateLimited, .. } => "PROVIDER_RATE_LIMITED",
            Self::Outage { kind: Outage::Unavailable, .. } => "PROVIDER_UNAVAILABLE",
            Self::Outage { kind: Outage::TimedOut, .. } => "PROVIDER_TIMED_OUT",
            Self::Outage { kind: Outage::Disconnected, .. } => "PROVIDER_CONNECTION_FAILED",
            Self::Outage { kind: Outage::Garbled, .. } => "PROVIDER_RESPONSE_INVALID",
            Self::Unauthorized(_) => "PROVIDER_REJECTED_KEY",
            Self::Misconfigured(_) => "PROVIDER_REJECTED_REQUEST",
            Self::Unacceptable(_) => "PROVIDER_REJECTED_MESSAGES",
            Self::Cap(_) => "CAP_REACHED",
        }
    }
}

/// All that came of one [`Request`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exchange {
    /// Each HTTP request that it took, failed ones included.
    pub calls: Vec<Call>,
    /// The answer, or why there is none.
    pub result: Result<Completion, Fault>,
}

/// What a response's body says, in either API.
struct Parsed {
    completion: Completion,
    finish_reason: Option<String>,
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn tokens(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// The blocks of one `kind` in a message's content.
fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

/// The text of content that is a string or a list of blocks.
fn prose(content: &Value) -> String {
    text(content) + &blocks(content, "text").map(|block| text(&block["text"])).collect::<String>()
}
