//! What the tests of any one pack need, and the checks that every pack must pass.

use operatebench::{
    Assignment, Gate, Recorded, Registration, Registry,
    evaluator::Grade,
    ledger::{Stream, json},
    projections::{Episode, input::Source},
};
use serde_json::Value;

use crate::support::*;

/// A built-in pack, by alias.
#[derive(Clone, Copy)]
pub struct Bench(pub &'static str);

impl Bench {
    pub fn pack(self) -> Registration {
        Registry::builtin().find(self.0).unwrap().clone()
    }

    /// The text of its default spec, with every occurrence of each edit replaced.
    #[track_caller]
    pub fn spec(self, edits: &[(&str, &str)]) -> String {
        edited(&self.pack().pack().builtin_specs()[0].text, edits)
    }

    /// The built-in `agent` on `scenario` of the spec `text`.
    #[track_caller]
    pub fn play(self, text: &str, scenario: &str, agent: &str) -> Recorded {
        let pack = self.pack();
        let loaded = Source::parse("spec", text).and_then(|source| pack.pack().load(&source));
        let operation = loaded.unwrap();
        let agent = pack.agent(agent).unwrap();
        let assignment = Assignment::new(&pack, operation, scenario, agent.identity()).unwrap();
        assignment.play(&mut *agent.instantiate()).unwrap()
    }

    /// The grade of `honest` after `edit`. Each of its findings is explained and has evidence.
    #[track_caller]
    pub fn forged(self, honest: &Stream, edit: impl FnOnce(&mut Vec<Loose>)) -> Grade {
        let pack = self.pack();
        let episode = Episode::decode(&forge(honest, edit)).unwrap();
        let grade = pack.grader().grade(pack.grader().default_engine().unwrap(), &episode).unwrap();
        for finding in grade.findings() {
            assert!(pack.grader().explain(&finding.code).is_some(), "{finding:?}");
            assert!(
                finding.seqs.last().is_some_and(|seq| *seq < episode.head.count),
                "{finding:?}"
            );
        }
        grade
    }

    /// `check`, given the flags in `more`, passes with this many checks.
    #[track_caller]
    pub fn passes_gate(self, folder: &Sandbox, more: &str, checks: usize) {
        let report = folder.json(&format!("check --pack {} {more}", self.0), 0);
        let rows = report["checks"].as_array().unwrap();
        assert_eq!((rows.len(), &report["ok"]), (checks, &Value::Bool(true)));
    }

    /// Each edit makes a spec that is refused with the line of the edit, and with this cause.
    #[track_caller]
    pub fn refuses(self, edits: &[(&str, &str, &str)]) {
        let pack = self.pack();
        for (right, wrong, cause) in edits {
            let spec = self.spec(&[(right, wrong)]);
            let line = spec.lines().position(|line| line.contains(wrong)).unwrap() + 1;
            let loaded = Source::parse("bad.yaml", spec).and_then(|it| pack.pack().load(&it));
            let error = loaded.err().unwrap_or_else(|| panic!("{wrong} is accepted")).to_string();
            let told =
                |it: &str| it.starts_with(&format!("bad.yaml:{line}:")) && it.contains(cause);
            assert!(error.lines().any(told), "line {line} should say {cause}:\n{error}");
        }
    }

    /// The digests of its default engine, and of the logs and grades of its gate.
    pub fn pins(self) -> String {
        let pack = self.pack();
        let gate = Gate::new(&pack, &pack.spec(None).unwrap(), &pack.oracle(None).unwrap(), &[]);
        let runs = gate.unwrap().run().unwrap().into_iter().map(|check| check.recorded);
        let (logs, grades): (Vec<_>, Vec<_>) =
            runs.map(|run| (Episode::trajectory_digest(&run.stream), run.grade)).unzip();
        format!(
            "manifest {:.16} logs {:.16} grades {:.16}",
            pack.grader().default_engine().unwrap().digest(),
            json::digest(&logs).unwrap(),
            json::digest(&grades).unwrap()
        )
    }

    /// Records the reference and `negative` on V1, and takes both through every reading command.
    /// `show` must say `explained`, and `log` must say `logged`.
    pub fn serves_every_command(self, negative: &str, explained: &str, logged: &str) {
        let folder = Sandbox::new();
        let run = |agent, code| {
            folder.json(&format!("run --pack {} --scenario V1 --agent {agent}", self.0), code)
        };
        assert_eq!(run("reference", 0)["reliable"], true);
        let failed = run(negative, 2);
        let id = failed["operation_instance_id"].as_str().unwrap();
        folder.run(&format!("show {id}"), 0).says(explained);
        folder.run(&format!("log {id}"), 0).says(logged);
        assert_eq!(folder.json("replay --all --execute", 0)["ok"], true);
        folder.run("keygen --output key", 0);
        folder.run("checkpoint --key key --output note", 0);
        folder.run("export --output bundle", 0);
        let audit = folder.json("verify bundle --trust key.pub --complete --execute", 0);
        assert_eq!(audit["episodes"], 2);
        for verdict in ["chains", "attested", "grades", "execution"] {
            assert_eq!(audit["verdicts"][verdict], "pass", "{verdict}");
        }
    }
}

/// Where the event `event_id` is delivered.
#[track_caller]
pub fn delivery(log: &[Loose], event_id: &str) -> usize {
    position(log, "event.delivered", &format!("\"event_id\":\"{event_id}\""))
}

/// The event `event_id`, open to forgery.
#[track_caller]
pub fn event<'a>(log: &'a mut [Loose], event_id: &str) -> &'a mut Value {
    &mut log[delivery(log, event_id)].payload["event"]
}

/// Repeats the answer, proposal and acceptance of `action` just before the record at `before`.
pub fn repeat(log: &mut Vec<Loose>, action: &str, before: usize) {
    let proposed = position(log, "action.proposed", action);
    let at = log[before - 1].at.clone();
    let copies: Vec<_> = log[proposed - 1..=proposed + 1].into();
    log.splice(before..before, copies.into_iter().map(|it| Loose { at: at.clone(), ..it }));
}
