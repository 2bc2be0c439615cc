//! Agents that are the functions of `agents.rhai`. They see observations and nothing else.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use operatebench_ledger::json::Json;
use operatebench_projections::{
    AgentIdentity, AgentKind, Outcome, RecordVersion,
    folder::{Folder, FolderSpec},
    input::unknown_name,
    script::{Language, Mention, Reply, Request, Scene, Script, ScriptError, Value},
};

use crate::{Agent, BuiltinAgent, Observation, RunError};

const LARGEST_MEMORY: usize = 1 << 20;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| {
    fn answer(kind: &str, request: &Request, keys: &[&str]) -> Result<Reply, String> {
        let given = keys.iter().copied().zip(request.args.iter().cloned());
        Ok(Reply::Value(Value::map(given.chain([("kind", kind.into())]))))
    }
    Language::strict(&["now", "policy"])
        .function("act", 1..=3, |it| {
            answer("ACT", it, &["action_type", "payload", "evidence_refs"])
        })
        .function("wait", 1..=2, |it| answer("WAIT", it, &["wake_on", "fallback_after_minutes"]))
        .function("complete", 0..=1, |it| answer("COMPLETE", it, &["evidence_refs"]))
        .function("read", 1..=2, |request| {
            let served = request.global("served").get(&request.text(0, "read")?);
            let arguments = request.args.get(1).map(Value::to_json);
            let is_as_asked = |it: &Value| it.get("arguments").map(|it| it.to_json()) == arguments;
            let records = served.filter(is_as_asked).and_then(|it| it.get("records"));
            Ok(records.map_or(Reply::Stop, Reply::Value))
        })
});

/// The agents that `references()` and `negatives()` name.
pub(super) fn load(folder: &Folder, spec: &FolderSpec) -> Result<Vec<BuiltinAgent>, ScriptError> {
    let script =
        Arc::new(LANGUAGE.compile(folder.name(Folder::AGENTS), folder.text(Folder::AGENTS))?);
    let reads = Vec::from_iter(spec.manifest.reads.keys().map(|it| it.as_str()));
    let policy = Vec::from_iter(spec.policy.fields().map(|it| it.0));
    script.check_names(Mention::Argument("read", 0), "read", &reads)?;
    script.check_names(
        Mention::Argument("act", 0),
        "action",
        &Vec::from_iter(spec.manifest.types()),
    )?;
    script.check_names(Mention::KeyOfVariable("policy"), "key of the policy", &policy)?;

    let mut agents: Vec<BuiltinAgent> = Vec::new();
    for (list, kind) in [("references", AgentKind::Reference), ("negatives", AgentKind::Negative)] {
        for name in script.names(list)? {
            script.expect(&name, &["observation", "memory"])?;
            if agents.iter().any(|other| other.identity().id == &*name) {
                return Err(script.error_in(list, format_args!("`{name}` is a reference too")));
            }
            let (identity, script) = (AgentIdentity::new(&*name, kind), script.clone());
            agents.push(BuiltinAgent::new(identity, move || Box::new(Player::new(&script, &name))));
        }
        if agents.is_empty() {
            return Err(script.error_in(list, "it needs an agent that is meant to pass"));
        }
    }
    Ok(agents)
}

struct Player {
    script: Arc<Script>,
    name: String,
    memory: Value,
    policy: Option<Value>,
    /// The last answer of each read, as the script sees it.
    seen: BTreeMap<String, (RecordVersion, Value)>,
    /// The arguments with which each read was last asked for, if it had any.
    arguments: BTreeMap<String, Value>,
}

impl Player {
    fn new(script: &Arc<Script>, name: &str) -> Self {
        Self {
            script: script.clone(),
            name: name.into(),
            memory: Value::map([]),
            policy: None,
            seen: BTreeMap::new(),
            arguments: BTreeMap::new(),
        }
    }

    fn scene(&mut self, observation: &Observation<'_>) -> Scene {
        let mut served = Vec::new();
        for (tool, read) in observation.served {
            if self.seen.get(tool.as_str()).is_none_or(|(version, _)| *version != read.version) {
                let records = read.records.decode().unwrap_or_default();
                self.seen.insert(tool.to_string(), (read.version.clone(), records));
            }
            let arguments = self.arguments.get(tool.as_str()).map(|it| ("arguments", it.clone()));
            let records = ("records", self.seen[tool.as_str()].1.clone());
            served.push((tool.as_str(), Value::map(arguments.into_iter().chain([records]))));
        }
        let policy =
            self.policy.get_or_insert_with(|| observation.policy().decode().unwrap_or_default());
        Scene::new(Scene::FEW_STEPS)
            .with("now", observation.now.into())
            .with("policy", policy.clone())
            .with("served", Value::map(served))
    }

    /// The batch with the read that `request` lacks. The others come along, as a wake has few batches.
    fn fetch(&mut self, request: &Request, observation: &Observation<'_>) -> Result<Json, String> {
        let wanted = request.text(0, "read")?;
        let tools = || observation.tools().map(|it| it.as_str());
        if tools().all(|it| wanted != it) {
            return Err(unknown_name("read", &wanted, tools()));
        }
        self.arguments.remove(wanted.as_str());
        self.arguments.extend(request.args.get(1).map(|it| (wanted.to_string(), it.clone())));
        let is_due = |tool: &&str| {
            wanted != *tool
                && !observation.served.contains_key(*tool)
                && !self.arguments.contains_key(*tool)
        };
        let batch = [wanted.as_str()].into_iter().chain(tools().filter(is_due)).take(8);
        let requests = batch.map(|tool| {
            let arguments = self.arguments.get(tool).map(|it| ("arguments", it.clone()));
            Value::map(arguments.into_iter().chain([("tool", tool.into())]))
        });
        Ok(Value::map([("kind", "RETRIEVE".into()), ("requests", requests.collect())]).to_json())
    }

    fn answer(&mut self, observation: &Observation<'_>) -> Result<Outcome, ScriptError> {
        let (script, memory) = (self.script.clone(), self.memory.lent());
        let scene = self.scene(observation);
        let called = script.call(&self.name, [shown(observation), memory.clone()], scene);
        let memory = memory.returned(LARGEST_MEMORY);
        let called = called?;
        let answer = match &called.stop {
            // The function starts again once the read is served, so it must find its memory as it was.
            Some(read) => {
                self.fetch(read, observation).map_err(|it| script.error(read.line, it))?
            }
            None => {
                let faulty =
                    |it| script.error_in(&self.name, format_args!("its memory is faulty: {it}"));
                self.memory = memory.map_err(faulty)?;
                called.value.to_json()
            }
        };
        answer.decode().map_err(|cause| {
            let cause = format_args!("it must answer with act(), wait() or complete(): {cause}");
            script.error_in(&self.name, cause)
        })
    }
}

fn shown(observation: &Observation<'_>) -> Value {
    let event = observation.event.map(|event| {
        Value::map([
            ("id", event.event_id.as_str().into()),
            ("type", event.event_type.as_str().into()),
            ("actor", event.actor_id.as_str().into()),
            ("payload", event.payload.into()),
            ("is_authoritative", event.is_authoritative.into()),
        ])
    });
    let rejection = observation.last_rejection.map(|it| {
        Value::map([("type", it.action_type.as_str().into()), ("code", it.code.as_str().into())])
    });
    let entries = [
        ("phase", observation.phase.into()),
        ("event", event.into()),
        ("last_rejection", rejection.into()),
    ];
    Value::map(entries).fixed()
}

impl Agent for Player {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        self.answer(observation).unwrap_or_else(|error| Outcome::malformed(error.to_string()))
    }

    fn try_decide(&mut self, observation: &Observation<'_>) -> Result<Outcome, RunError> {
        Ok(self.answer(observation)?)
    }
}
