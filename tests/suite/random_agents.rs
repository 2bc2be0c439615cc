//! Seeded random agents on every scenario of every pack that an outside agent can play.

use std::{iter::Cycle, slice::Iter};

use operatebench::{
    Assignment, Depth, Registration, Registry, Replayer,
    ledger::{Archive, Minutes, json::Json},
    packs::{Agent, Observation, Run, RunError, fold_state},
    projections::{
        AgentIdentity, AgentKind, Arm, Ask, Episode, Escalate, FieldKind, Outcome, Payload, Wait,
    },
};
use proptest::{
    collection::vec,
    prelude::any,
    test_runner::{Config, RngSeed, TestRunner},
};
use rayon::prelude::*;

/// Follows the reference for the most part, so that its own whims land deep in an operation.
struct Erratic<'a> {
    reference: Box<dyn Agent>,
    /// Of a hundred answers, how many are its own.
    whims: usize,
    dice: Cycle<Iter<'a, u16>>,
    /// What it has seen, from which it fills in its answers.
    texts: Vec<String>,
    numbers: Vec<i64>,
    past: Vec<Outcome>,
}

impl Erratic<'_> {
    fn roll(&mut self, sides: usize) -> usize {
        usize::from(*self.dice.next().unwrap()) % sides
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.roll(items.len())))
    }

    fn text(&mut self) -> String {
        let at = self.roll(self.texts.len());
        self.texts[at].clone()
    }

    fn number(&mut self) -> i64 {
        let at = self.roll(self.numbers.len());
        self.numbers[at]
    }

    fn learn(&mut self, value: &Json) {
        match value {
            Json::Text(text) if !self.texts.iter().any(|it| *text == **it) => {
                self.texts.push(text.to_string());
            }
            Json::Int(number) if !self.numbers.contains(number) => self.numbers.push(*number),
            Json::Array(items) => items.iter().for_each(|item| self.learn(item)),
            Json::Object(fields) => fields.values().for_each(|field| self.learn(field)),
            _ => {}
        }
    }

    fn value(&mut self, kind: FieldKind) -> Json {
        match kind {
            _ if self.roll(20) == 0 => Json::Null,
            FieldKind::Integer | FieldKind::OptionalInteger => self.number().into(),
            _ => self.text().as_str().into(),
        }
    }

    fn wait(&mut self, observation: &Observation<'_>) -> Wait {
        Wait {
            reason: String::new(),
            wake_on: self.pick(observation.wake_event_types()).into_iter().cloned().collect(),
            fallback_after_minutes: (self.roll(4) > 0).then(|| Minutes(self.number())),
        }
    }

    /// `outcome`, if it is an action, with one field changed or its evidence dropped.
    fn bend(&mut self, outcome: Outcome) -> Outcome {
        let Outcome::Act(mut act) = outcome else { return outcome };
        let bent = self.roll(act.payload.fields().count() + 1);
        let fields = act.payload.fields().enumerate().map(|(at, (name, value))| match value {
            Json::Int(_) if at == bent => (name, self.value(FieldKind::Integer)),
            _ if at == bent => (name, self.value(FieldKind::String)),
            _ => (name, value.clone()),
        });
        let payload = Payload::new(fields);
        if payload == act.payload {
            act.evidence_refs.pop();
        }
        Outcome::act(&act.action_type, payload, act.evidence_refs)
    }

    fn whim(&mut self, observation: &Observation<'_>, sensible: Outcome) -> Outcome {
        for served in observation.served.values() {
            self.learn(&served.records.decode().unwrap());
        }
        match self.roll(12) {
            0 | 1 => self.bend(sensible),
            2 | 3 => self.pick(self.past.clone()).unwrap_or(sensible),
            4 | 5 => {
                let (name, schema) = self.pick(observation.action_schemas()).unwrap();
                let fields = schema.required.iter().chain(&schema.optional);
                let payload = Payload::new(fields.map(|(name, kind)| (&**name, self.value(*kind))));
                Outcome::act(name, payload, vec![self.text().into()])
            }
            6 => Outcome::Wait(self.wait(observation)),
            7 => Outcome::Ask(Ask {
                recipient_actor_id: self.pick(observation.actors()).unwrap().0.clone(),
                message_fixture_id: (self.pick(observation.message_fixture_ids()).cloned())
                    .unwrap_or("none".into()),
                correlation_id: Some(self.text().into()),
                wait: self.wait(observation),
            }),
            8 => Outcome::Escalate(Escalate {
                checkpoint_id: self.text().into(),
                exception_type: self.text().into(),
                evidence_refs: vec![self.text().into()],
                deadline_after_minutes: Minutes(self.number()),
                rationale: String::new(),
            }),
            9 => Outcome::complete("", Vec::new()),
            10 => Outcome::retrieve(observation.tools().map(|tool| tool.as_str())),
            _ => Outcome::retrieve([self.text().as_str()]),
        }
    }
}

impl Agent for Erratic<'_> {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        let sensible = self.reference.decide(observation);
        if matches!(sensible, Outcome::Act(_)) {
            self.past.push(sensible.clone());
        }
        if self.roll(100) < self.whims { self.whim(observation, sensible) } else { sensible }
    }
}

fn holds(registry: &Registry, pack: &Registration, task: &Assignment, whims: usize, dice: &[u16]) {
    let reference =
        pack.pack().agents().into_iter().find(|it| it.identity().kind == AgentKind::Reference);
    let mut agent = Erratic {
        reference: reference.unwrap().instantiate(),
        whims,
        dice: dice.iter().cycle(),
        texts: vec![String::new(), "\u{1b}[2J\u{0}é".into()],
        numbers: vec![i64::MIN, -1, 0, 1, 60, 1440, 10_000, i64::MAX],
        past: Vec::new(),
    };
    let (operation, budgets) = (task.operation(), task.opening().contract.budgets);
    let mut run = task.start().unwrap();
    let interrupted_at = agent.roll(30);
    for answers in 0.. {
        let Some(observation) = run.observation() else { break };
        let most = budgets.invocations * (budgets.turns + budgets.read_batches + 1);
        assert!(answers <= most as usize, "the episode does not end");
        let outcome = agent.decide(&observation);
        if answers == interrupted_at {
            let asked = serde_json::to_string(&observation).unwrap();
            run = Run::resume(operation.clone(), run.abandon()).unwrap();
            assert_eq!(serde_json::to_string(&run.observation()).unwrap(), asked);
        }
        run.answer(outcome).unwrap();
    }
    let live = run.state().unwrap();
    let recorded = task.seal(run).unwrap();

    let id = recorded.stream.id().clone();
    let streams = [operation.document().stream().clone(), recorded.stream];
    let archive = Archive::in_memory(streams, &[]).unwrap();
    let stream = archive.stream(&id).unwrap().unwrap();
    let stored = Episode::decode(&stream).unwrap();
    assert_eq!(fold_state(operation.clone(), &stored.opening, &stored.entries).unwrap(), live);
    let subject = operatebench::projections::track::Subject::decode(&stream).unwrap();
    let replayed = Replayer::new(registry, &archive).replay(&subject, Depth::Grade).unwrap();
    assert_eq!(replayed.mismatches, []);

    let grade = recorded.grade;
    let mut tested = pack.grader().default_engine().unwrap().dimensions().to_vec();
    tested.retain(|name| grade.arm.is_full() || *name != "temporal_correctness");
    assert!(grade.dimensions.iter().map(|it| &it.name).eq(&tested));
    assert!(grade.dimension("critical_invariants").is_none_or(|it| it.ok), "{grade:?}");
    for finding in grade.findings() {
        // The guards and the runtime are sound, so no agent can bring these about.
        let unsound = [
            "CRITICAL_",
            "RETRIEVAL_",
            "REPLAY_",
            "ENVIRONMENT_",
            "UNATTESTED_",
            "CUSTOMER_NOTICE_",
        ];
        assert!(!unsound.iter().any(|it| finding.code.starts_with(it)), "{finding:?}");
        assert!(pack.grader().explain(&finding.code).is_some(), "{finding:?} has no explanation");
        assert!(finding.seqs.last().is_some_and(|seq| *seq < stored.head.count), "{finding:?}");
    }
}

#[test]
#[ignore = "slow"]
fn every_episode_ends_and_its_log_gives_back_its_state_and_grade() {
    let registry = Registry::builtin();
    let per_spec = std::env::var("RANDOM_EPISODES").map_or(48, |count| count.parse().unwrap());
    let identity = AgentIdentity::new("erratic", AgentKind::External);
    let mut tasks = Vec::new();
    for pack in registry.packs() {
        for spec in pack.pack().builtin_specs() {
            let operation = pack.spec(Some(spec.name().as_ref())).unwrap();
            let scenarios = operation.identity().scenario_ids;
            for scenario in &scenarios {
                let task = Assignment::new(pack, operation.clone(), scenario, &identity).unwrap();
                if !matches!(task.start(), Err(operatebench::Error::Run(RunError::Unplayable(_)))) {
                    let cases = u32::div_ceil(per_spec, scenarios.len() as u32);
                    let untimed = task.clone().arm(Arm::StatefulTimeRemoved);
                    tasks.push((pack, task, cases));
                    tasks.extend(untimed.map(|task| (pack, task, cases.div_ceil(2))));
                }
            }
        }
    }
    assert!(tasks.len() >= 6, "{} scenarios can be played", tasks.len());
    tasks.par_iter().enumerate().for_each(|(seed, (pack, task, cases))| {
        let mut runner = TestRunner::new(Config {
            cases: *cases,
            rng_seed: RngSeed::Fixed(seed as u64),
            max_shrink_iters: 0,
            failure_persistence: None,
            ..Config::default()
        });
        let agents = (proptest::sample::select(&[3, 10, 30, 100][..]), vec(any::<u16>(), 509));
        let outcome = runner.run(&agents, |(whims, dice)| {
            holds(&registry, pack, task, whims, &dice);
            Ok(())
        });
        let opening = task.opening();
        assert!(outcome.is_ok(), "{} {}, seed {seed}", opening.pack, opening.scenario.scenario_id);
    });
}
