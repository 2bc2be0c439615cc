//! The Agent Trajectory Interchange Format of Harbor, version 1.8.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Subject,
    turns::{self, Answer, Turn},
};
use crate::{
    export::otlp::present,
    projections::{AgentKind, NanoUsd, Spend, Usage},
    schema::{self, KINDS},
};

/// A struct, so that `schema_version` comes first.
#[derive(Serialize)]
pub(super) struct Trajectory {
    schema_version: &'static str,
    #[serde(flatten)]
    rest: Value,
}

pub(super) fn trajectory(subject: &Subject<'_>) -> Trajectory {
    let (id, opening) = (&subject.episode.id, &subject.episode.opening);
    let terms = json!({
        "timestamp": opening.scenario.starts_at,
        "source": "system",
        "message": json!({
            "operation_id": opening.operation.operation_id,
            "policy": opening.contract.policy,
            "actions": opening.contract.actions,
            "reads": opening.contract.reads,
        }).to_string(),
    });
    let turns = turns::of(subject).0.into_iter().map(|turn| match turn {
        Turn::Answered(answer) => answered(&answer, opening.agent.kind),
        Turn::Woken(entry, event) => {
            let event = event.map(|it| {
                json!({"event_id": it.event_id, "event_type": it.event_type, "actor_id": it.actor_id, "payload": it.payload})
            });
            let message = json!({"event": event}).to_string();
            json!({"timestamp": entry.at, "source": "user", "message": message, "extra": {"seq": entry.seq}})
        }
    });
    let mut steps: Vec<Value> = std::iter::once(terms).chain(turns).collect();
    steps.iter_mut().zip(1..).for_each(|(step, id): (_, u64)| step["step_id"] = id.into());

    let tools = KINDS.map(|kind| {
        let function = json!({"name": kind.to_lowercase(), "parameters": schema::fields(kind)});
        json!({"type": "function", "function": function})
    });
    let usage = Spend::of(subject.stream).map(|spend| spend.usage).unwrap_or_default();
    let rest = json!({
        "session_id": id,
        "trajectory_id": id,
        "agent": present(json!({
            "name": opening.agent.id,
            "version": "unknown",
            "model_name": subject.model().map(|settings| settings.model),
            "tool_definitions": tools,
            "extra": {"kind": opening.agent.kind},
        })),
        "notes": "Timestamps are simulated time.",
        "final_metrics": present(json!({
            "total_prompt_tokens": usage.input_tokens,
            "total_completion_tokens": usage.output_tokens,
            "total_cost_usd": usage.cost_nano_usd.map(NanoUsd::dollars),
            "total_steps": steps.len(),
        })),
        "steps": steps,
        "extra": subject.summary(),
    });
    Trajectory { schema_version: "ATIF-v1.8", rest }
}

fn answered(answer: &Answer<'_>, agent: AgentKind) -> Value {
    let Answer { entry, tool, arguments, calls, result, .. } = answer;
    let id = format!("call_{}", entry.seq);
    let calls = calls.iter().map(|(_, call)| call);
    let usage: Usage = calls.clone().map(|call| call.usage).sum();
    let metrics = present(json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cost_usd": usage.cost_nano_usd.map(NanoUsd::dollars),
    }));
    // An answer that was no outcome is no tool call either, and is shown as it came.
    let is_call = KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(tool));
    let raw = calls.clone().next_back().and_then(|call| call.raw.as_deref()).filter(|_| !is_call);
    let said = ["rationale", "reason"].iter().find_map(|key| arguments[key].as_str());
    let call = json!([{"tool_call_id": id, "function_name": tool, "arguments": arguments}]);
    let result = json!({"source_call_id": is_call.then_some(id), "content": result.to_string()});
    present(json!({
        "timestamp": entry.at,
        "source": "agent",
        "model_name": calls.clone().rev().find_map(|call| call.model.as_ref()),
        "message": raw.or(said).unwrap_or_default(),
        "tool_calls": is_call.then_some(call),
        "observation": {"results": [present(result)]},
        "metrics": (usage != Usage::default()).then_some(metrics),
        "llm_call_count": match agent {
            AgentKind::Reference | AgentKind::Negative => Some(0),
            AgentKind::Model => Some(1),
            _ => None,
        },
        "extra": {"seq": entry.seq},
    }))
}
