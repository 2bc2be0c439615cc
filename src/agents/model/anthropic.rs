//! The bodies of Anthropic's Messages.

use serde_json::{Value, json};

use super::{Completion, Message, Parsed, Request, Stop, ToolCall, blocks, prose, text, tokens};

/// The value of the `anthropic-version` header.
pub(super) const VERSION: &str = "2023-06-01";

pub(super) fn body(request: &Request<'_>) -> Value {
    let mut messages: Vec<Value> = Vec::new();
    for message in request.messages {
        match message {
            Message::User(content) => messages.push(json!({"role": "user", "content": content})),
            Message::Assistant(completion) => messages.push(completion.native.clone()),
            Message::ToolResult { id, content } => {
                let result = json!({"type": "tool_result", "tool_use_id": id, "content": content});
                // The results of one answer's calls must come in one message.
                let last = messages.last_mut().filter(|last| last["role"] == "user");
                match last.and_then(|last| last["content"].as_array_mut()) {
                    Some(results) => results.push(result),
                    None => messages.push(json!({"role": "user", "content": [result]})),
                }
            }
        }
    }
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
    let content = response.get("content").filter(|content| content.is_array())?;
    let (usage, finish_reason) = (&response["usage"], response["stop_reason"].as_str());
    let tool_calls = blocks(content, "tool_use").map(|call| ToolCall {
        id: text(&call["id"]),
        name: text(&call["name"]),
        arguments: call["input"].to_string(),
    });
    let stop = match finish_reason {
        Some("max_tokens" | "model_context_window_exceeded") => Stop::Truncated,
        Some("refusal") => Stop::Refused,
        _ => Stop::Finished,
    };
    let native = json!({"role": "assistant", "content": content});
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    Some(Parsed {
        completion: Completion {
            text: prose(content),
            tool_calls: tool_calls.collect(),
            stop,
            native,
        },
        finish_reason: finish_reason.map(Into::into),
        input_tokens: inputs.iter().filter_map(|it| tokens(&usage[it])).reduce(u32::saturating_add),
        output_tokens: tokens(&usage["output_tokens"]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_goes_back_whole_and_its_results_in_one_message() {
        let content = json!([
            {"type": "thinking", "thinking": "", "signature": "sig"},
            {"type": "tool_use", "id": "1", "name": "a", "input": {}},
            {"type": "tool_use", "id": "2", "name": "b", "input": {}},
        ]);
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": 40, "output_tokens": 5});
        let parsed = parse(&json!({"content": content, "usage": usage})).unwrap();
        assert_eq!((parsed.input_tokens, parsed.completion.tool_calls.len()), (Some(43), 2));

        let result = |id: &str| Message::ToolResult { id: id.into(), content: "ok".into() };
        let messages = [Message::Assistant(parsed.completion), result("1"), result("2")];
        let results =
            ["1", "2"].map(|id| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"}));
        assert_eq!(
            body(&Request { system: "s", messages: &messages, tools: &[] })["messages"],
            json!([{"role": "assistant", "content": content}, {"role": "user", "content": results}])
        );
    }
}
