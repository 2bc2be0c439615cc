//! The bodies of Chat Completions.

use serde_json::{Value, json};

use super::exchange::{Parsed, Request, Stop, ToolCall};

pub(super) fn body(request: &Request<'_>) -> Value {
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "function": tool}));
    json!({
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.question},
        ],
        "tools": Vec::from_iter(tools),
    })
}

pub(super) fn parse(response: &Value) -> Option<Parsed> {
    let choice = response["choices"].get(0)?;
    let message = &choice["message"];
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|it| &it["function"]);
    let mut calls = Vec::from_iter(calls);
    if calls.is_empty() && message["function_call"].is_object() {
        calls.push(&message["function_call"]);
    }
    let calls = calls.iter().map(|call| ToolCall::new(&call["name"], &call["arguments"]));
    // A gateway maps its provider's reason to `stop` or `error`, which loses whose failure it was.
    let native = choice["native_finish_reason"].as_str();
    let native = native.filter(|it| Stop::of(it).is_some_and(|stop| stop != Stop::Finished));
    let mut parsed = Parsed::new(calls.collect(), native.or(choice["finish_reason"].as_str()));
    if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
        parsed.stop = Some(Stop::Refused);
    }
    let is_whole = message.is_object() && choice["error"].is_null() && response["error"].is_null();
    // A gateway whose provider failed may send an empty message, and count no token of the prompt.
    let is_void = parsed.tool_calls.is_empty()
        && (message["content"].is_null() || message["content"] == "")
        && response["usage"]["prompt_tokens"] == 0;
    parsed.stop.take_if(|stop| *stop == Stop::Finished && (is_void || !is_whole));
    Some(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialects_of_compatible_servers_are_understood() {
        let calls = json!([
            {"id": "1", "function": {"name": "a", "arguments": {"x": 1}}},
            {"id": "2", "function": {"name": "functions.b", "arguments": ""}},
        ]);
        let content = json!([{"type": "thinking"}, {"type": "text", "text": "so"}]);
        let choice = json!({"message": {"content": content, "tool_calls": calls}});
        let parsed = parse(&json!({"choices": [choice]})).unwrap();
        let calls = parsed.tool_calls.iter().map(|it| format!("{} {}", it.name, it.arguments));
        assert_eq!(Vec::from_iter(calls), [r#"a {"x":1}"#, "b {}"]);
        assert_eq!(parsed.stop, Some(Stop::Finished));
    }

    #[test]
    fn an_answer_that_was_never_made_or_never_finished_is_not_the_models() {
        let stop = |message: Value, reason: Value, tokens: u32| {
            let choice = json!({"finish_reason": reason, "message": message});
            parse(&json!({"choices": [choice], "usage": {"prompt_tokens": tokens}})).unwrap().stop
        };
        let half = json!({"tool_calls": [{"function": {"name": "a", "arguments": "{\"x\":"}}]});
        assert_eq!(stop(json!({"content": ""}), json!("stop"), 0), None);
        assert_eq!(stop(json!({"content": ""}), json!("stop"), 900), Some(Stop::Finished));
        assert_eq!(stop(json!({"content": "no"}), json!("stop"), 0), Some(Stop::Finished));
        assert_eq!(stop(half.clone(), json!(null), 900), None);
        assert_eq!(stop(half, json!("tool_calls"), 900), Some(Stop::Finished));
    }

    #[test]
    fn only_a_known_finish_reason_is_the_models_own() {
        for (reason, native, expected) in [
            (json!("stop"), json!("COMPLETE"), Some(Stop::Finished)),
            (json!("stop"), json!("its own word"), Some(Stop::Finished)),
            (json!("error"), json!("MALFORMED_FUNCTION_CALL"), Some(Stop::Unparsable)),
            (json!("stop"), json!("MALFORMED_FUNCTION_CALL"), Some(Stop::Unparsable)),
            (
                json!("function_call_filter: MALFORMED_FUNCTION_CALL"),
                json!(null),
                Some(Stop::Unparsable),
            ),
            (json!("content_filter: OTHER"), json!(null), Some(Stop::Refused)),
            (json!("error"), json!("stop"), None),
            (json!("abort"), json!(null), None),
            (json!("insufficient_system_resource"), json!(null), None),
            (json!(null), json!(null), None),
        ] {
            let choice =
                json!({"finish_reason": reason, "native_finish_reason": native, "message": {}});
            assert_eq!(parse(&json!({"choices": [choice]})).unwrap().stop, expected, "{choice}");
        }
    }
}
