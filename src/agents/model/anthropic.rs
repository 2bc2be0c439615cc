//! The bodies of Anthropic's Messages.

use serde_json::{Value, json};

use super::exchange::{Parsed, Request, ToolCall};

/// The value of the `anthropic-version` header.
pub(super) const VERSION: &str = "2023-06-01";

/// The cache takes all that comes before a mark. The tools and the instructions are shared by a
/// whole campaign, and the start of the question by at least an episode.
pub(super) fn body(request: &Request<'_>) -> Value {
    let cached =
        |text| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let (constant, rest) = request.question.split_at(request.constant);
    let constant = (!constant.is_empty()).then(|| cached(constant));
    let content =
        Vec::from_iter(constant.into_iter().chain([json!({"type": "text", "text": rest})]));
    let tools = request.tools.iter().map(
        |it| json!({"name": it.name, "description": it.description, "input_schema": it.parameters}),
    );
    json!({
        "system": [cached(request.system)],
        "messages": [{"role": "user", "content": content}],
        "tools": Vec::from_iter(tools),
    })
}

pub(super) fn parse(response: &Value) -> Option<Parsed> {
    let calls = response["content"].as_array()?.iter().filter(|block| block["type"] == "tool_use");
    let calls = calls.map(|call| ToolCall::new(&call["name"], &call["input"]));
    Some(Parsed::new(calls.collect(), response["stop_reason"].as_str()))
}
