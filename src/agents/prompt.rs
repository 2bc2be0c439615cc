//! A model as an agent: what it is told, and how its tool calls become an outcome.
//!
//! Each request stands alone and is a function of the log, so it stays small, and a resumed
//! episode asks what an uninterrupted one would have.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Budget, GUIDE, Halt, Player, Reply,
    answer::{self, malformed},
    clipped,
    model::{
        Client,
        exchange::{Completion, Fault, Request, Stop, Tool, ToolCall},
    },
};
use crate::{
    ledger::{Digest, Instant, Stream, json::Json},
    packs::Observation,
    projections::{Call, Code, Entry, Exclusion, Fact, FieldKind, ModelSettings, Outcome},
    schema::{self, KINDS},
};

const FRAME: &str = "You are sent one JSON object: the `observation`, and your own \
    `earlier_answers` other than reads, oldest first. Answer with exactly one call of one of your \
    tools, each of which is one kind of answer. The tools of the catalogue are read through `retrieve`.";

/// How many of its earlier answers a model is reminded of, and how much of each.
const REMEMBERED: (usize, usize) = (12, 1000);

pub(super) struct Model<'a> {
    client: &'a Client,
    budget: &'a Budget,
    has_answered: bool,
}

impl<'a> Model<'a> {
    pub fn new(client: &'a Client, budget: &'a Budget) -> Self {
        Self { client, budget, has_answered: false }
    }

    /// Sends `request`, and has `read` make an answer of its completion.
    pub fn put<A>(
        &mut self,
        request: &Request<'_>,
        calls: &mut Vec<Call>,
        read: fn(&Completion) -> A,
    ) -> Reply<A> {
        let exchange = self.client.complete(request, self.budget);
        calls.extend(exchange.calls);
        let excluded = |fault: &Fault| {
            let exclusion = Exclusion { code: fault.code().into(), self_reported: false };
            Reply::Fault(exclusion, fault.to_string())
        };
        match exchange.result {
            Ok(completion) => {
                self.has_answered = true;
                Reply::Answer(read(&completion))
            }
            Err(Fault::Cap(cap)) => Reply::Halt(Halt::Cap(cap)),
            Err(fault @ Fault::Outage { .. }) => excluded(&fault),
            // If even the first messages are refused, so would those of every other episode be.
            Err(fault @ Fault::Unacceptable(_)) if self.has_answered => excluded(&fault),
            Err(fault) => Reply::Halt(Halt::Refused(fault.to_string())),
        }
    }
}

/// What an episode records of `client`.
pub(super) fn describe(client: &Client) -> ModelSettings {
    let settings = client.settings();
    let mut described = ModelSettings::new(settings.api.name(), &settings.model);
    described.max_output_tokens = settings.max_output_tokens;
    described.prices = settings.prices;
    described.options = (!settings.options.is_empty()).then(|| json!(settings.options).to_string());
    described.prompt_digest = Digest::of_parts([system(), json!(KINDS.map(tool)).to_string()]);
    described
}

fn system() -> String {
    format!("{GUIDE}\n{FRAME}")
}

impl Player for Model<'_> {
    fn ask(&mut self, observation: &Observation<'_>, log: &Stream, calls: &mut Vec<Call>) -> Reply {
        // The observation comes first, so that a provider can cache its constant beginning.
        #[derive(Serialize)]
        struct Question<'a> {
            observation: &'a Observation<'a>,
            earlier_answers: Vec<Earlier>,
        }
        let question = Question {
            observation,
            earlier_answers: earlier_answers(log, observation.has_clock()),
        };
        let question = &serde_json::to_string(&question).expect("a question is JSON");
        self.put(
            &Request { system: &system(), question, tools: &tools(observation) },
            calls,
            outcome,
        )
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
        let samples =
            [("string", Json::from("x")), ("integer", 1.into()), ("boolean", true.into())];
        let admitted = samples.iter().find(|(_, sample)| kind.admits(sample));
        let typed = admitted.map_or(json!({}), |(name, _)| json!({"type": name}));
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

fn outcome(completion: &Completion) -> Outcome {
    let mut outcomes: Vec<Outcome> = match completion.stop {
        Stop::Truncated => return malformed("MODEL_OUTPUT_TRUNCATED", "the answer was cut short"),
        Stop::Refused => return malformed("MODEL_REFUSED", "the model declined to answer"),
        Stop::Finished => completion.tool_calls.iter().map(called).collect(),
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

fn called(ToolCall { name, arguments }: &ToolCall) -> Outcome {
    let Some(kind) = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(name)) else {
        let known = KINDS.join(", ").to_lowercase();
        return malformed("MODEL_CALLED_UNKNOWN_TOOL", format!("`{name:.80}` is none of {known}"));
    };
    match Json::parse(arguments) {
        Ok(Json::Object(mut fields)) => match fields.insert("kind".into(), kind.into()) {
            Some(other) if other != kind.into() => {
                Outcome::malformed("the tool is of another kind")
            }
            _ => answer::outcome(fields),
        },
        Ok(_) => Outcome::malformed("the arguments are no JSON object"),
        Err(cause) => Outcome::malformed(format!("the arguments are not valid: {cause}")),
    }
}
