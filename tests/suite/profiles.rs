//! What the tests of the two packs with jurisdiction profiles share.

use std::sync::Arc;

use operatebench::{
    Assignment, Gate, Recorded, Registration, Registry,
    ledger::{Instant, Minutes, json},
    packs::{Agent, Observation, Operation},
    projections::{AgentIdentity, AgentKind, Episode, Fact, Outcome, input::Source},
};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::{Value, json};

use crate::support::*;

/// A pack with a spec loaded.
pub struct Bench {
    pack: Registration,
    operation: Arc<dyn Operation>,
}

/// One way to falsify a log. A record is found by its kind and some words in its payload.
pub enum Forgery {
    /// Sets what the first record has at this JSON pointer, under `/scenario/facts`.
    Fact(&'static str, Value),
    /// Sets what a record has at a JSON pointer.
    Set(&'static str, &'static str, &'static str, Value),
    /// Sets a field in the payload of an event.
    Field(&'static str, &'static str, Value),
    /// Removes a record.
    Drop(&'static str, &'static str),
    /// Makes an event a minute later.
    Delay(&'static str),
    /// Moves an event to the end.
    Postpone(&'static str),
    /// Turns the first refusal into an acceptance.
    Accept,
}

pub const EVENT: &str = "event.delivered";
pub const PROPOSAL: &str = "action.proposed";
pub const READ: &str = "reads.served";

impl Forgery {
    fn apply(&self, records: &mut Vec<Loose>) {
        let mut set = |kind, words, pointer: &str, value: &Value| {
            let at = position(records, kind, words);
            let field = records[at].payload.pointer_mut(pointer);
            *field.unwrap_or_else(|| panic!("record {at} has no {pointer}")) = value.clone();
        };
        match *self {
            Self::Fact(pointer, ref to) => {
                set("episode.opened", "", &format!("/scenario/facts{pointer}"), to)
            }
            Self::Set(kind, words, pointer, ref to) => set(kind, words, pointer, to),
            Self::Field(words, name, ref to) => {
                set(EVENT, words, &format!("/event/payload/{name}"), to)
            }
            Self::Drop(kind, words) => drop(records.remove(position(records, kind, words))),
            Self::Delay(words) => {
                let at = position(records, EVENT, words);
                let time: Instant = records[at].at.as_str().unwrap().parse().unwrap();
                records[at].at = json!(time + Minutes(1));
            }
            Self::Postpone(words) => {
                let event = records.remove(position(records, EVENT, words));
                records.insert(position(records, "episode.ended", ""), event);
            }
            Self::Accept => {
                let refusal = records.iter_mut().find(|it| it.kind.ends_with(".rejected")).unwrap();
                refusal.kind = refusal.kind.replace("rejected", "accepted");
                refusal.payload = json!({"code": "ACCEPTED"});
            }
        }
    }
}

impl Bench {
    /// The built-in spec of the pack `name`, with its aliases expanded.
    pub fn spec(name: &str) -> Value {
        let pack = Registry::builtin().find(name).unwrap().clone();
        pack.pack().builtin_specs()[0].source().unwrap().decode().unwrap()
    }

    pub fn new(name: &str, spec: Option<&std::path::Path>) -> Self {
        let pack = Registry::builtin().find(name).unwrap().clone();
        Self { operation: pack.spec(spec).unwrap(), pack }
    }

    pub fn load(name: &str, spec: &Value) -> Result<Self, String> {
        let pack = Registry::builtin().find(name).unwrap().clone();
        let source = Source::parse("spec", format!("{spec:#}")).unwrap();
        Ok(Self { operation: pack.pack().load(&source).map_err(|it| it.to_string())?, pack })
    }

    /// The built-in spec, with only the scenario `base` and `changes` merged into it.
    pub fn variant(name: &str, base: &str, changes: &Value) -> Result<Self, String> {
        let mut spec = Self::spec(name);
        spec["scenarios"] = json!({base: merged(&spec["scenarios"][base], changes)});
        Self::load(name, &spec)
    }

    pub fn agent(&self, name: &str) -> Box<dyn Agent> {
        self.pack.agent(name).unwrap().instantiate()
    }

    pub fn play(&self, scenario: &str, agent: &mut dyn Agent) -> Recorded {
        let identity = AgentIdentity::new("test", AgentKind::External);
        let task = Assignment::new(&self.pack, self.operation.clone(), scenario, &identity);
        let recorded = task.unwrap().play(agent).unwrap();
        self.explains(&recorded.grade);
        recorded
    }

    /// The findings of the reference when it first gives `slip`'s answer in place of its decision
    /// number `turn`. Decisions count from 0, without the reads.
    pub fn slipping(
        &self,
        scenario: &str,
        turn: usize,
        slip: impl Fn(&Observation<'_>) -> Outcome,
    ) -> Vec<String> {
        let mut reference = self.agent("reference");
        let mut turns = 0..;
        let mut agent = |observation: &Observation<'_>| match reference.decide(observation) {
            read @ Outcome::Retrieve(_) => read,
            _ if turns.next() == Some(turn) => slip(observation),
            decision => decision,
        };
        findings(&self.play(scenario, &mut agent).grade)
    }

    /// Plays the reference, which must be reliable and end as expected, and gives its terminal and
    /// the minute of that.
    #[track_caller]
    pub fn reliably(&self, scenario: &str) -> (String, i64) {
        let Recorded { stream, grade, .. } = self.play(scenario, &mut *self.agent("reference"));
        let episode = Episode::decode(&stream).unwrap();
        let terms = &episode.opening.scenario;
        assert!(grade.reliable, "{:?} on {terms:?}", findings(&grade));
        assert_eq!(grade.terminal_outcome, terms.expected_terminal, "{terms:?}");
        let end = episode.entries.iter().find(|it| matches!(it.fact, Fact::Finalized(_))).unwrap();
        (grade.terminal_outcome.to_string(), end.at.since(terms.starts_at).0)
    }

    /// Holds the reference to `table`, which has every scenario.
    pub fn ends_as(&self, table: &[(impl AsRef<str>, &str, i64)]) {
        assert_eq!(table.len(), self.operation.identity().scenario_ids.len());
        for (scenario, terminal, minute) in table {
            let scenario = scenario.as_ref();
            assert_eq!(self.reliably(scenario), (terminal.to_string(), *minute), "{scenario}");
        }
    }

    /// Each row is `agent on scenario`, a forgery, and findings that only the forgery brings about.
    pub fn catches(&self, rows: &[(&str, Forgery, &[&str])]) {
        let grader = self.pack.grader();
        let mut missed = Vec::new();
        for (run, forgery, expected) in rows {
            let (agent, scenario) = run.split_once(" on ").unwrap();
            let honest = self.play(scenario, &mut *self.agent(agent));
            let forged = Episode::decode(&forge(&honest.stream, |it| forgery.apply(it))).unwrap();
            let grade = grader.grade(grader.default_engine().unwrap(), &forged).unwrap();
            self.explains(&grade);
            let (before, after) = (findings(&honest.grade), findings(&grade));
            let is_new = |it: &str| after.contains(&it.into()) && !before.contains(&it.into());
            if grade.reliable || !expected.iter().all(|finding| is_new(finding)) {
                missed.push(format!("{run}: {expected:?} is not in {after:?}"));
            }
        }
        assert!(missed.is_empty(), "{missed:#?}");
    }

    /// The gate, which must pass, as its size and the digests of the engine, of what the episodes
    /// pin and did, and of their grades.
    pub fn golden(&self) -> String {
        let oracle = self.pack.oracle(None).unwrap();
        let checks = Gate::new(&self.pack, &self.operation, &oracle, &[]).unwrap().run().unwrap();
        for check in &checks {
            assert_eq!(check.problems, [""; 0], "{} on {}", check.agent.id, check.scenario);
            let is_exact = check.expectation.only_these_codes && check.expectation.status.is_some();
            assert_eq!(is_exact, check.agent.kind == AgentKind::Negative);
        }
        let grades: Vec<_> = checks.iter().map(|it| &it.recorded.grade).collect();
        let logs = checks.iter().map(|it| {
            let setting = self.operation.setting(&it.scenario).unwrap();
            (
                setting.scenario,
                setting.contract.policy,
                Episode::trajectory_digest(&it.recorded.stream),
            )
        });
        format!(
            "{} checks, manifest {:.16}, logs {:.16}, grades {:.16}",
            checks.len(),
            self.pack.grader().default_engine().unwrap().digest(),
            json::digest(&logs.collect::<Vec<_>>()).unwrap(),
            json::digest(&grades).unwrap()
        )
    }

    fn explains(&self, grade: &operatebench::evaluator::Grade) {
        let grader = self.pack.grader();
        assert!(
            grade
                .dimensions
                .iter()
                .map(|it| &it.name)
                .eq(grader.default_engine().unwrap().dimensions())
        );
        let names = grade.dimensions.iter().map(|it| it.name.as_str());
        for name in names.chain(grade.findings().map(|it| it.code.as_str())) {
            assert!(grader.explain(name).is_some(), "{name} has no explanation");
        }
        assert!(grade.findings().all(|finding| !finding.seqs.is_empty()));
    }
}

/// `base` with `changes`. A mapping changes a list by position.
pub fn merged(base: &Value, changes: &Value) -> Value {
    let (mut merged, Value::Object(changes)) = (base.clone(), changes) else {
        return changes.clone();
    };
    for (key, change) in changes {
        let part = match &mut merged {
            Value::Array(items) => &mut items[key.parse::<usize>().unwrap()],
            other => &mut other[key],
        };
        *part = self::merged(part, change);
    }
    merged
}

/// Seeded choices.
pub struct Dice(TestRng);

impl Dice {
    pub fn new() -> Self {
        Self(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    pub fn below(&mut self, limit: u32) -> i64 {
        (self.0.next_u32() % limit).into()
    }

    pub fn mostly(&mut self) -> bool {
        self.below(8) > 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }
}

/// Records a negative agent through the binary, takes its spec away, and audits the episode.
pub fn survives_an_audit(sandbox: &Sandbox, pack: &str, [agent, scenario, code]: [&str; 3]) {
    let line = format!("run --pack {pack} --spec spec.yaml --agent {agent} --scenario {scenario}");
    let ran = Ran::of(&mut sandbox.command(&format!("{line} --json"))).json();
    let id = ran["operation_instance_id"].as_str().unwrap();
    for file in sandbox.files().iter().filter(|name| *name != "runs") {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    assert_eq!(sandbox.json(&format!("replay {id} --execute"), 0)["ok"], true);
    let sentence =
        Registry::builtin().find(pack).unwrap().grader().explain(code).unwrap().to_owned();
    Ran::of(&mut sandbox.command(&format!("show {id}"))).says(code).says(&sentence);
    sandbox.run(&format!("log {id}"), 0).says("operation.finalized");
    sandbox.run("export --output all.jsonl", 0);
    let verdicts = &sandbox.json("verify all.jsonl --execute", 0)["verdicts"];
    assert_eq!([&verdicts["chains"], &verdicts["grades"], &verdicts["execution"]], ["pass"; 3]);
}

/// The unmodified spec in `folder` of the conformance files, once `check` has passed on it.
pub fn conforming(pack: &str, folder: &str, checks: usize, digest: &str) -> Bench {
    let sandbox = Sandbox::new();
    let path = conformance(&format!("operatebench/{folder}/operation.yaml"));
    let ran = |line: String| Ran::of(sandbox.command(&line).arg(&path)).exits(0).json();
    assert_eq!(ran(format!("validate --json --pack {pack}"))["spec_digest_sha256"], digest);
    let gate = ran(format!("check --json --pack {pack} --spec"));
    assert_eq!(gate["checks"].as_array().unwrap().len(), checks);
    Bench::new(pack, Some(&path))
}
