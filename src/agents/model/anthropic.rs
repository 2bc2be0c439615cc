//! The bodies of Anthropic's Messages.

use serde_json::{Value, json};

use super::exchange::{Completion, Parsed, Request, Stop, ToolCall, text, tokens};

/// The value of the `anthropic-version` header.
pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn body(request: &Request<'_>) -> Value {
    let messages = json!([{"role": "user", "content": request.question}]);
    let mut body = json!({"system": request.system, "messages": messages});
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|it| {
            json!({"name": it.name, "description": it.description, "input_schema": it.parameters})
        });
        body["tools"] = tools.collect();
    }
    body
}

pub(super) fn parse(response: &Value) -> Option<Parsed> {
    let content = response["content"].as_array()?;
    let (usage, finish_reason) = (&response["usage"], response["stop_reason"].as_str());
    let tool_calls = content
        .iter()
        .filter(|block| block["type"] == "tool_use")
        .map(|call| ToolCall { name: text(&call["name"]), arguments: call["input"].to_string() });
    let stop = match finish_reason {
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Truncated,
        Some("refusal") => Stop::Refused,
        _ => Stop::Finished,
    };
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Some(Parsed {
        completion: Completion { tool_calls: tool_calls.collect(), stop },
        finish_reason: finish_reason.map(Into::into),
        input_tokens: inputs.iter().filter_map(|it| tokens(&usage[it])).reduce(u32::saturating_add),
        output_tokens: tokens(&usage["output_tokens"]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_is_found_and_cached_input_counts_as_input() {
        let content = json!([
            {"type": "thinking", "thinking": "", "signature": "sig"},
            {"type": "tool_use", "id": "1", "name": "a", "input": {}},
            {"type": "tool_use", "id": "2", "name": "b", "input": {}},
        ]);
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 40, "output_tokens": 5});
        let parsed = parse(&json!({"content": content, "usage": usage})).unwrap();
        assert_eq!((parsed.input_tokens, parsed.completion.tool_calls.len()), (Some(43), 2));
    }
}
