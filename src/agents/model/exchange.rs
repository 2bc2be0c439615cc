//! A question and tools in, tool calls out, whatever the API and whatever they are about.

use serde_json::Value;

use crate::{agents::CapReached, projections::Call};

/// What a model is asked.
#[derive(Debug, Clone, Copy)]
pub(in crate::agents) struct Request<'a> {
    /// Its standing instructions.
    pub system: &'a str,
    /// The one message. There is no conversation.
    pub question: &'a str,
    /// What it may call. It is not forced to, as several models refuse to be.
    pub tools: &'a [Tool],
}

/// A function that a model may call.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub(in crate::agents) struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::agents) struct Completion {
    /// The tools that it called: none, one or several.
    pub tool_calls: Vec<ToolCall>,
    /// Why it stopped.
    pub stop: Stop,
}

/// One call of a tool.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::agents) struct ToolCall {
    /// The tool, which need not exist.
    pub name: String,
    /// Its arguments as the model wrote them, which need not be JSON.
    pub arguments: String,
}

/// Why a model stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::agents) enum Stop {
    /// It had finished.
    Finished,
    /// It ran out of tokens, so its last call may be cut short.
    Truncated,
    /// It, or a filter, declined.
    Refused,
}

/// Why there is no answer. Each text is for people, and holds no key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(in crate::agents) enum Fault {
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
pub(in crate::agents) enum Outage {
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
pub(in crate::agents) struct Exchange {
    /// Each HTTP request that it took, failed ones included.
    pub calls: Vec<Call>,
    /// The answer, or why there is none.
    pub result: Result<Completion, Fault>,
}

/// What a response's body says, in either API.
pub(super) struct Parsed {
    pub completion: Completion,
    pub finish_reason: Option<String>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub(super) fn tokens(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
