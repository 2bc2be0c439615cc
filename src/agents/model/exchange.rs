//! A question and tools in, tool calls out, whatever the API and whatever they are about.

use serde_json::Value;

use crate::agents::blame::{Cause, words};

/// What a model is asked.
#[derive(Debug, Clone, Copy)]
pub(in crate::agents) struct Request<'a> {
    /// Its standing instructions.
    pub system: &'a str,
    /// The one message. There is no conversation.
    pub question: &'a str,
    /// How many bytes at the start of the question are the same in the next, and so worth caching.
    pub constant: usize,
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
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    /// The server could not parse what it wrote.
    Unparsable,
}

/// The finish reasons that are the model's own doing, in [`words`] and divided by `|`.
const FINISH_REASONS: [(&str, Stop); 4] = [
    (
        "stop|end turn|stop sequence|eos|eos token|complete|completed|tool calls|tool call|\
         tool use|function call",
        Stop::Finished,
    ),
    (
        "length|model length|max tokens|max output tokens|model context window exceeded|repetition",
        Stop::Truncated,
    ),
    (
        "content filter|refusal|safety|recitation|blocklist|prohibited content|spii|sensitive|\
         guardrail intervened",
        Stop::Refused,
    ),
    (
        "malformed function call|malformed response|unexpected tool call|too many tool calls|\
         schema enforcement failed|malformed tool use|malformed model output",
        Stop::Unparsable,
    ),
];

impl Stop {
    /// What a finish reason means. Any other than those known is the provider's failure.
    pub fn of(reason: &str) -> Option<Self> {
        // Gemini's endpoint puts its own reason after a colon.
        reason.rsplit(':').map(words).find_map(|reason| {
            let is_listed = |(all, _): &(&str, Self)| all.split('|').any(|it| it == reason);
            FINISH_REASONS.into_iter().find(is_listed).map(|(_, stop)| stop)
        })
    }
}

impl Request<'_> {
    /// How many bytes of text the model has to read.
    pub fn prompt_bytes(&self) -> usize {
        let tools = serde_json::to_string(self.tools).map_or(0, |tools| tools.len());
        self.system.len() + self.question.len() + tools
    }
}

/// About how many tokens `bytes` of a prompt or an answer take.
pub(in crate::agents) fn tokens_in(bytes: usize) -> u32 {
    u32::try_from(bytes / 4).unwrap_or(u32::MAX)
}

/// Why a request has no answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::agents) struct Fault {
    pub cause: Cause,
    /// What is known of it, for people. It holds no key.
    pub detail: String,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match self.cause {
            Cause::Key => "the provider rejects the API key",
            Cause::Quota => "the account's quota or spend cap is used up",
            Cause::Settings | Cause::Unclear => "the provider refuses the request",
            Cause::TooLong | Cause::Filtered => "the provider refuses the messages",
            Cause::Certificate => "no trusted connection to the provider can be made",
            Cause::PromptCut => "the server cut the prompt",
            _ => "the provider gives no answer",
        };
        write!(f, "{what}: {}", self.detail)
    }
}

/// What a response's body says, in any API.
pub(super) struct Parsed {
    pub tool_calls: Vec<ToolCall>,
    /// In the provider's word.
    pub finish_reason: Option<String>,
    /// `None` if the provider gave up, or it is unknown whether it did.
    pub stop: Option<Stop>,
}

impl Parsed {
    pub fn new(tool_calls: Vec<ToolCall>, finish_reason: Option<&str>) -> Self {
        // Some servers give no reason, and then only a whole call shows that the model got to an end.
        let is_whole = |call: &ToolCall| {
            !serde_json::from_str::<Value>(&call.arguments).is_err_and(|cause| cause.is_eof())
        };
        let unsaid = tool_calls.last().is_some_and(is_whole).then_some(Stop::Finished);
        let stop = finish_reason.filter(|it| !it.is_empty()).map_or(unsaid, Stop::of);
        Self { tool_calls, finish_reason: finish_reason.map(Into::into), stop }
    }
}

impl ToolCall {
    /// The call of the tool `name`. An API has its `arguments` as an object or in a string.
    pub(super) fn new(name: &Value, arguments: &Value) -> Self {
        let name = name.as_str().unwrap_or_default();
        Self {
            // Some servers leave on the namespace under which they showed the tools.
            name: name.strip_prefix("functions.").unwrap_or(name).into(),
            arguments: match arguments {
                Value::String(arguments) if !arguments.trim().is_empty() => arguments.clone(),
                Value::String(_) | Value::Null => "{}".into(),
                other => other.to_string(),
            },
        }
    }
}
