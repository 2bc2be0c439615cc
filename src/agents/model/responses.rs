//! The bodies of OpenAI's Responses.

use serde_json::{Value, json};

use super::exchange::{Parsed, Request, Stop, ToolCall};

pub(super) fn body(request: &Request<'_>) -> Value {
    // A strict tool would have to list every field as required.
    let tools = request.tools.iter().map(|it| {
        json!({
            "type": "function",
            "name": it.name,
            "description": it.description,
            "parameters": it.parameters,
            "strict": false,
        })
    });
    // By default the provider would keep each prompt, and with it a held-out scenario.
    json!({
        "instructions": request.system,
        "input": [{"role": "user", "content": request.question}],
        "tools": Vec::from_iter(tools),
        "store": false,
    })
}

pub(super) fn parse(response: &Value) -> Option<Parsed> {
    let output = response["output"].as_array()?;
    let calls = output.iter().filter(|item| item["type"] == "function_call");
    let calls = calls.map(|call| ToolCall::new(&call["name"], &call["arguments"]));
    let reason = response["incomplete_details"]["reason"].as_str().or(response["status"].as_str());
    let mut parsed = Parsed::new(calls.collect(), reason);
    let mut parts = output.iter().filter_map(|item| item["content"].as_array()).flatten();
    if parts.any(|part| part["type"] == "refusal") {
        parsed.stop = Some(Stop::Refused);
    }
    Some(parsed)
}
