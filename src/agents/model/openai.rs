//! The bodies of Chat Completions.

use serde_json::{Value, json};

use super::exchange::{Completion, Parsed, Request, Stop, ToolCall, text, tokens};

pub(super) fn body(request: &Request<'_>) -> Value {
    let mut body = json!({"messages": [
        {"role": "system", "content": request.system},
        {"role": "user", "content": request.question},
    ]});
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
        body["tools"] = tools.collect();
    }
    body
}

pub(super) fn parse(response: &Value) -> Option<Parsed> {
    let (choice, usage) = (&response["choices"][0], &response["usage"]);
    let (message, finish_reason) = (&choice["message"], choice["finish_reason"].as_str());
    let stop = match finish_reason {
        // Gateways report a failure upstream in this way, under status 200.
        Some("error") => return None,
        Some("content_filter") => Stop::Refused,
        _ if !message.is_object() => return None,
        _ if !text(&message["refusal"]).is_empty() => Stop::Refused,
        Some("length" | "model_length") => Stop::Truncated,
        _ => Stop::Finished,
    };
    let tool_calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| ToolCall {
        name: text(&call["function"]["name"]),
        // The API has them in a string, and some servers as an object.
        arguments: match &call["function"]["arguments"] {
            Value::String(arguments) if !arguments.trim().is_empty() => arguments.clone(),
            Value::String(_) | Value::Null => "{}".into(),
            other => other.to_string(),
        },
    });
    let input_tokens = tokens(&usage["prompt_tokens"]);
    // Some servers bill reasoning, but count it only in the total.
    let rest = input_tokens.and_then(|input| tokens(&usage["total_tokens"])?.checked_sub(input));
    Some(Parsed {
        completion: Completion { tool_calls: tool_calls.collect(), stop },
        finish_reason: finish_reason.map(Into::into),
        input_tokens,
        output_tokens: tokens(&usage["completion_tokens"]).max(rest),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialects_of_compatible_servers_are_understood() {
        let calls = json!([
            {"id": "1", "function": {"name": "a", "arguments": {"x": 1}}},
            {"id": "2", "function": {"name": "b", "arguments": ""}},
        ]);
        let content = json!([{"type": "thinking"}, {"type": "text", "text": "so"}]);
        let parsed = parse(&json!({
            "choices": [{"finish_reason": "stop", "message": {"content": content, "tool_calls": calls}}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50},
        }))
        .unwrap();
        let arguments = parsed.completion.tool_calls.iter().map(|call| &call.arguments);
        assert_eq!(arguments.collect::<Vec<_>>(), [r#"{"x":1}"#, "{}"]);
        assert_eq!(parsed.output_tokens, Some(40));
    }
}
