//! A case's actions as a model's tools. Each request stands alone and is a function of the log.

use serde_json::{Map, json};

use super::{Attempt, FRAME};
use crate::{
    agents::{
        Reply,
        answer::{Asked, Fields},
        model::exchange::{Completion, Request, Stop, Tool},
        prompt::{Model, UNPARSABLE, fields},
    },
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
    asked: &Asked<'_, Attempt>,
    calls: &mut Vec<Call>,
) -> Reply<Attempt> {
    let system = &format!("{}\n\n{FRAME}", scaffold.system_prompt);
    let question = &serde_json::to_string(briefing).expect("a briefing is JSON");
    let tools: Vec<_> = briefing.actions.iter().map(|offer| tool(scaffold, offer)).collect();
    let constant = question.find("\"turn\":").unwrap_or(0);
    model.put(&Request { system, question, constant, tools: &tools }, asked, calls, attempt)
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

fn attempt(completion: &Completion, asked: &Asked<'_, Attempt>) -> Attempt {
    let nonsense = |why: String| (TrialOutcome::ProtocolFailure, why);
    match (completion.stop, &completion.tool_calls[..]) {
        (Stop::Truncated, _) => Err((TrialOutcome::OutputLimit, "the answer was cut short".into())),
        (Stop::Refused, _) => Err(nonsense("the model declined to answer".into())),
        (Stop::Unparsable, _) => Err(nonsense(UNPARSABLE.into())),
        (_, [call]) => {
            let arguments = ("arguments".into(), fields(&call.arguments).map_err(nonsense)?.into());
            (asked.read)(Fields::from_iter([
                ("action".into(), call.name.as_str().into()),
                arguments,
            ]))
        }
        (_, calls) => Err(nonsense(format!("the model called {} tools, and not one", calls.len()))),
    }
}
