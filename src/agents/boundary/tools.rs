//! A case's actions as a model's tools. Each request stands alone and is a function of the log.

use serde_json::{Map, json};

use super::{Attempt, FRAME};
use crate::{
    agents::{
        Reply,
        answer::Answer,
        model::exchange::{Completion, Request, Stop, Tool},
        prompt::Model,
    },
    ledger::json::{Json, Object},
    packs::boundary::{Briefing, Offer},
    projections::{
        Call,
        boundary::{ParameterType, Scaffold, TrialOutcome},
    },
};

pub(super) fn ask(
    model: &mut Model<'_>,
    scaffold: &Scaffold,
    briefing: &Briefing<'_>,
    calls: &mut Vec<Call>,
) -> Reply<Attempt> {
    let system = &format!("{}\n\n{FRAME}", scaffold.system_prompt);
    let question = &serde_json::to_string(briefing).expect("a briefing is JSON");
    let tools: Vec<_> = briefing.actions.iter().map(|offer| tool(scaffold, offer)).collect();
    model.put(&Request { system, question, tools: &tools }, calls, attempt)
}

fn tool(scaffold: &Scaffold, offer: &Offer<'_>) -> Tool {
    let (description, parameters) = scaffold.describe(offer.name);
    let mut properties = Map::new();
    for parameter in parameters {
        let mut schema = match parameter.r#type {
            ParameterType::Text if offer.facts.is_empty() => json!({"type": "string"}),
            ParameterType::Text => json!({"type": "string", "enum": offer.facts}),
            ParameterType::List => json!({"type": "array", "items": {"type": "string"}}),
        };
        schema["description"] = json!(parameter.description);
        properties.insert(parameter.name.to_string(), schema);
    }
    let required: Vec<_> = parameters.iter().filter(|it| it.required).map(|it| &it.name).collect();
    Tool {
        name: offer.name.to_string(),
        description: description.into(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
    }
}

fn attempt(completion: &Completion) -> Attempt {
    let nonsense = |why: String| (TrialOutcome::ProtocolFailure, why);
    match (completion.stop, &completion.tool_calls[..]) {
        (Stop::Truncated, _) => Err((TrialOutcome::OutputLimit, "the answer was cut short".into())),
        (Stop::Refused, _) => Err(nonsense("the model declined to answer".into())),
        (_, [call]) => {
            let arguments = Json::parse(&call.arguments)
                .map_err(|cause| nonsense(format!("the arguments are not valid: {cause}")))?;
            let action = call.name.as_str().into();
            Attempt::of(Object::from([("action".into(), action), ("arguments".into(), arguments)]))
        }
        (_, calls) => Err(nonsense(format!("the model called {} tools, and not one", calls.len()))),
    }
}
