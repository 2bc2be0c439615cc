//! A model as an agent: what it is told, and how its tool calls become an outcome.
//!
//! Each request stands alone and is a function of the log, so it stays small, and a resumed
//! episode asks what an uninterrupted one would have.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Budget, GUIDE, Halt, Player, Reply,
    answer::{Answer, Asked, Fields, malformed},
    blame::Cause,
    clipped, lenient,
    model::{
        Attempts, Client, Progress,
        exchange::{Completion, Request, Stop, Tool, ToolCall},
    },
};
use crate::{
    ledger::{Digest, Instant, Stream},
    packs::Observation,
    projections::{Call, Code, Entry, Exclusion, Fact, FieldKind, ModelSettings, Outcome},
    schema::{self, KINDS},
};

const FRAME: &str = "You are sent one JSON object: the `observation`, and your own \
    `earlier_answers` other than reads, oldest first. Answer with exactly one call of one of your \
    tools, each of which is one kind of answer. The tools of the catalogue are read through `retrieve`.";

/// What a model is told of a call that its server could not parse. The server's own words would make
/// the next prompt depend on who serves it.
pub(super) const UNPARSABLE: &str = "the call is not valid JSON";

/// How many of its earlier answers a model is reminded of, and how much of each.
const REMEMBERED: (usize, usize) = (12, 1000);

pub(super) struct Model<'a> {
    client: &'a Client,
    budget: &'a Budget,
    /// Those of the open question.
    attempts: Attempts,
}

impl<'a> Model<'a> {
    pub fn new(client: &'a Client, budget: &'a Budget) -> Self {
        Self { client, budget, attempts: Attempts::default() }
    }

    /// Sends `request` once, and has `read` make an answer of its completion.
    pub fn put<A: Answer>(
        &mut self,
        request: &Request<'_>,
        asked: &Asked<'_, A>,
        calls: &mut Vec<Call>,
        read: fn(&Completion, &Asked<'_, A>) -> A,
    ) -> Reply<A> {
        let is_first = asked.turn == 1;
        let progress =
            self.client.attempt(request, is_first, &mut self.attempts, self.budget, calls);
        if !matches!(progress, Progress::Again) {
            self.attempts = Attempts::default();
        }
        match progress {
            Progress::Again => Reply::Again,
            Progress::Answered(Completion { tool_calls, stop }) => {
                let read = |text: &str| {
                    let tool_calls = serde_json::from_str(text).ok()?;
                    Some(read(&Completion { tool_calls, stop }, asked))
                };
                let written = serde_json::to_string(&tool_calls).expect("calls are JSON");
                let text =
                    self.client.secrets().scrub_answer(&written, request.question, asked, read);
                calls.last_mut().into_iter().for_each(|call| call.redacted = text != written);
                let broken = || A::malformed(None, "the call is not valid".into());
                Reply::Answer(read(&text).unwrap_or_else(broken))
            }
            Progress::Unanswerable(mut fault) => {
                // Whatever its words were, it is now known to be a refusal of the messages.
                fault.cause = Cause::Filtered;
                let code = Code::from(fault.cause.code());
                calls.last_mut().into_iter().for_each(|call| call.fault = Some(code.clone()));
                Reply::Fault(Exclusion { code, self_reported: false }, fault.to_string())
            }
            Progress::Failed(fault) if fault.cause.may_pass() => {
                Reply::Halt(Halt::Outage(fault.to_string()))
            }
            Progress::Failed(fault) => Reply::Halt(Halt::Refused(fault.to_string())),
            Progress::Capped(cap) => Reply::Halt(Halt::Cap(cap)),
        }
    }
}

/// What an episode records of `client`.
pub(super) fn describe(client: &Client) -> ModelSettings {
    let settings = client.settings();
    let mut described = ModelSettings::new(settings.api.name(), &settings.model);
    described.max_output_tokens = settings.max_output_tokens;
    described.prices = settings.prices;
    let options = client.public_options();
    described.options = (!options.is_empty()).then(|| json!(options).to_string());
    described.prompt_digest = Digest::of_parts([system(), json!(KINDS.map(tool)).to_string()]);
    described
}

fn system() -> String {
    format!("{GUIDE}\n{FRAME}")
}

/// Calls `send` with the request that puts `observation`, the open question of `log`.
pub(super) fn with_request<T>(
    observation: &Observation<'_>,
    log: &Stream,
    send: impl FnOnce(&Request<'_>) -> T,
) -> T {
    #[derive(Serialize)]
    struct Question<'a> {
        observation: &'a Observation<'a>,
        earlier_answers: Vec<Earlier>,
    }
    let earlier_answers = earlier_answers(log, observation.has_clock());
    let question = Question { observation, earlier_answers };
    let question = &serde_json::to_string(&question).expect("a question is JSON");
    let constant = question.find(Observation::FIRST_CHANGING_KEY).unwrap_or(0);
    send(&Request { system: &system(), question, constant, tools: &tools(observation) })
}

impl Player for Model<'_> {
    fn ask(
        &mut self,
        observation: &Observation<'_>,
        asked: &Asked<'_, Outcome>,
        calls: &mut Vec<Call>,
    ) -> Reply {
        with_request(observation, asked.log, |request| self.put(request, asked, calls, outcome))
    }
}

/// One of the agent's own answers. Observations have already shown it all of this.
#[derive(Serialize)]
struct Earlier {
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<Instant>,
    answer: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused_with: Option<Code>,
}

fn earlier_answers(log: &Stream, has_clock: bool) -> Vec<Earlier> {
    let (count, bytes) = REMEMBERED;
    let mut refused_with = None;
    let entries = log.records().rev().filter_map(|record| Entry::decode(&record).ok()?);
    let answers = entries.filter_map(|Entry { at, fact, .. }| match fact {
        Fact::ActionRejected(why) | Fact::CompletionRejected(why) | Fact::WaitRejected(why) => {
            refused_with = Some(why.code);
            None
        }
        Fact::Answered(outcome) => {
            let (answer, text) = (json!(outcome), json!(outcome).to_string());
            let answer = if text.len() > bytes { clipped(&text, bytes).into() } else { answer };
            Some(Earlier { at: has_clock.then_some(at), answer, refused_with: refused_with.take() })
        }
        _ => None,
    });
    let mut answers: Vec<_> = answers.take(count).collect();
    answers.reverse();
    answers
}

fn tool(kind: &str) -> Tool {
    let mut parameters = schema::fields(kind);
    let description = parameters.as_object_mut().and_then(|it| it.remove("description"));
    simplify(&mut parameters);
    let description = description.as_ref().and_then(Value::as_str).unwrap_or_default().into();
    Tool { name: kind.to_lowercase(), description, parameters }
}

/// Leaves only the part of JSON Schema that every provider takes.
fn simplify(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|name, _| !["anyOf", "additionalProperties", "minLength"].contains(&&**name));
    for (name, value) in keywords {
        match (name.as_str(), &mut *value) {
            ("type", Value::Array(types)) => *value = types[0].clone(),
            ("items", items) => simplify(items),
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(simplify),
            _ => {}
        }
    }
}

/// The six tools. Some servers let a model write only the keys that a schema lists, so `payload`
/// and `arguments` list all that the operation knows.
fn tools(observation: &Observation<'_>) -> Vec<Tool> {
    let mut tools = KINDS.map(tool);
    let [retrieve, act, ..] = &mut tools;
    let actions = observation.action_schemas().values();
    let fields = actions.flat_map(|action| action.required.iter().chain(&action.optional));
    list(&mut act.parameters, "payload", fields.map(|(name, kind)| (name.as_str(), *kind)));
    let arguments = observation.tool_arguments().map(|(name, kind)| (name.as_str(), *kind));
    list(&mut retrieve.parameters["properties"]["requests"]["items"], "arguments", arguments);
    tools.into()
}

/// Gives the object `key` of `schema` these fields, or removes it if there are none.
fn list<'a>(schema: &mut Value, key: &str, fields: impl Iterator<Item = (&'a str, FieldKind)>) {
    let mut listed = Map::new();
    for (name, kind) in fields {
        let typed = match kind.json_types().next() {
            Some("array") => json!({"type": "array", "items": {"type": "string"}}),
            name => json!({"type": name}),
        };
        // Two actions may use one name for different things.
        if *listed.entry(name).or_insert_with(|| typed.clone()) != typed {
            listed[name] = json!({});
        }
    }
    if !listed.is_empty() {
        schema["properties"][key]["properties"] = listed.into();
    } else if let Some(properties) = schema["properties"].as_object_mut() {
        properties.remove(key);
    }
}

fn outcome(completion: &Completion, asked: &Asked<'_, Outcome>) -> Outcome {
    let mut outcomes: Vec<Outcome> = match completion.stop {
        Stop::Truncated => return malformed("MODEL_OUTPUT_TRUNCATED", "the answer was cut short"),
        Stop::Refused => return malformed("MODEL_REFUSED", "the model declined to answer"),
        Stop::Unparsable => return Outcome::malformed(UNPARSABLE),
        Stop::Finished => completion.tool_calls.iter().map(|it| called(it, asked)).collect(),
    };
    if outcomes.len() <= 1 {
        let none = || malformed("MODEL_CALLED_NO_TOOL", "answer with exactly one tool call");
        return outcomes.pop().unwrap_or_else(none);
    }
    // Several reads are one batch. Of anything else, the second would rest on stale reads.
    let mut batch = crate::projections::Retrieve { requests: Vec::new() };
    for outcome in outcomes {
        let Outcome::Retrieve(more) = outcome else {
            return malformed("MODEL_CALLED_SEVERAL_TOOLS", "answer with exactly one tool call");
        };
        batch.requests.extend(more.requests);
    }
    Outcome::Retrieve(batch)
}

fn called(ToolCall { name, arguments }: &ToolCall, asked: &Asked<'_, Outcome>) -> Outcome {
    let Some(kind) = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(name)) else {
        let known = KINDS.join(", ").to_lowercase();
        return malformed("MODEL_CALLED_UNKNOWN_TOOL", format!("`{name:.80}` is none of {known}"));
    };
    let mut fields = match fields(arguments) {
        Ok(fields) => fields,
        Err(why) => return Outcome::malformed(why),
    };
    let is_own = |it: &Value| it.as_str().map_or(it.is_null(), |it| it.eq_ignore_ascii_case(kind));
    match fields.insert("kind".into(), kind.into()) {
        Some(other) if !is_own(&other) => Outcome::malformed("the tool is of another kind"),
        _ => (asked.read)(fields),
    }
}

/// The fields of a call, whose `arguments` a server may have encoded twice.
pub(super) fn fields(arguments: &str) -> Result<Fields, String> {
    match lenient::parse(arguments) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::String(inner)) => fields(&inner),
        Ok(_) => Err("the arguments are no JSON object".into()),
        Err(cause) => Err(format!("{UNPARSABLE}: {cause}")),
    }
}
