//! The runner as a library, with systems, evaluators and sinks of a caller's own.

use std::{
    io,
    num::NonZeroUsize,
    sync::{Barrier, Mutex},
};

use operatebench::{
    evaluator::suite::{Evaluation, Evaluator, Evaluators, Floors, Misfit, RunGrader},
    ledger::Ledger,
    packs::suite::{EventSink, FunctionAdapter, SystemAdapter, SystemFault},
    projections::{
        pyjson,
        suite::{Planned, Request, Scenario, Suite, SystemResult, TraceEvent, Trial},
    },
    systembench::{self, RecordedRun, Recorder},
};
use serde_json::{Value, json};

use super::suite;
use crate::support::Sandbox;

pub type Answered = Result<SystemResult, SystemFault>;

pub fn system(answer: impl Fn(usize, u32) -> Answered + Sync) -> impl SystemAdapter {
    FunctionAdapter::new("scripted", move |request: &Request<'_>| {
        answer(request.input.as_integer().unwrap(), request.trial)
    })
}

/// The output `right` or `wrong`, after `latency_ms`.
pub fn answer(is_right: bool, latency_ms: f64) -> Answered {
    let mut result = SystemResult::new(if is_right { "right" } else { "wrong" });
    (result.latency_ms, result.cost_usd) = (latency_ms, 0.25);
    Ok(result)
}

pub fn grader(
    text: &str,
    trials: u32,
    system: &dyn SystemAdapter,
    evaluators: &Evaluators,
) -> RunGrader {
    let suite = Suite::parse("suite", text).unwrap();
    let mut plan = systembench::plan(&suite, system, &evaluators.needed_by(&suite));
    (plan.trials, plan.bootstrap_samples) = (trials, 100);
    RunGrader::new(Planned::new(plan, suite.into()).unwrap(), evaluators).unwrap()
}

pub fn record(sandbox: &Sandbox, grader: &RunGrader, system: &dyn SystemAdapter) -> RecordedRun {
    let ledger = Ledger::open(sandbox.path("runs/ledger.redb")).unwrap();
    Recorder::new(grader, &ledger).record(system, |_| {}).unwrap()
}

pub fn written(run: &RecordedRun) -> String {
    let mut text = Vec::new();
    run.folded.write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn results(run: &RecordedRun) -> Vec<Value> {
    written(run).parse::<Value>().unwrap()["results"].as_array().unwrap().clone()
}

/// Passes an output of five letters, and goes wrong on three others.
pub struct Brevity;

impl Evaluator for Brevity {
    fn metric(&self) -> &str {
        "brevity"
    }

    fn keys(&self) -> &[&str] {
        &[]
    }

    fn evaluate(&self, _: &Scenario, result: &SystemResult) -> Result<Evaluation, Misfit> {
        match result.output.to_string().as_str() {
            "right, panic" => panic!("on purpose"),
            "right, no score" => Ok(Evaluation::new(true, f64::NAN, "")),
            "right, misfit" => Err(Misfit::new("expected.length", "is missing")),
            output => Ok(Evaluation::new(output.len() == 5, 1.0, "Counted.")),
        }
    }
}

#[test]
fn a_bad_trial_fails_alone() {
    let system = system(|scenario, _| match scenario {
        0 => panic!("on purpose"),
        1 => Err(SystemFault::new("QuotaError", "spent")),
        2 => answer(true, f64::NAN),
        3 => Ok(SystemResult::new("x".repeat(1 << 20))),
        4..7 => Ok(SystemResult::new(
            ["right, panic", "right, no score", "right, misfit"][scenario - 4],
        )),
        _ => answer(true, 1.0),
    });
    let grader =
        grader(&suite(vec![json!({}); 8]), 1, &system, &Evaluators::default().with(Brevity));
    let results = results(&record(&Sandbox::new(), &grader, &system));
    let why = |row: &Value| {
        let evaluator = &row["evaluations"][4]["evidence"]["error"];
        row["system_result"]["error"].as_str().or(evaluator.as_str()).unwrap_or("").to_owned()
    };
    let expected = [
        "Panic: on purpose",
        "QuotaError: spent",
        "InvalidAnswer: latency_ms: expected a number from 0 to 1e15, found -1.0",
        "InvalidAnswer: it is larger than the limit of 1 MiB",
        "it panicked",
        "its score was NaN",
        "expected.length: is missing",
        "",
    ];
    assert_eq!(Vec::from_iter(results.iter().map(why)), expected);
    assert_eq!(results.iter().position(|row| row["passed"] == true), Some(7));
}

#[test]
fn a_system_is_shown_nothing_that_gives_the_answer_away() {
    let asked = Mutex::new(Vec::new());
    let system = FunctionAdapter::new("spy", |request: &Request<'_>| {
        asked.lock().unwrap().push(pyjson::compact(request).parse::<Value>().unwrap());
        answer(true, 1.0)
    });
    let keys = json!({"description": "right", "tags": ["right"], "failure_injection": {"down": true},
        "constraints": {"max_turns": 3, "max_latency_ms": 9, "content_threshold": 1}});
    let grader = grader(&suite([keys]), 2, &system, &Evaluators::default());
    record(&Sandbox::new(), &grader, &system);
    let expected = json!({"id": grader.run().trial_id(1), "run_id": grader.run().run_id(), "scenario_id": "s0",
        "trial": 2, "turn": 2, "seed": 1, "input": 0, "constraints": {"max_turns": 3},
        "failure_injection": {"down": true}, "timeout_ms": 120_000});
    assert_eq!(asked.lock().unwrap()[1], expected);
}

#[test]
fn jobs_overlap_a_broken_sink_stops_nothing_and_the_report_is_a_fold_of_the_ledger() {
    struct Broken;
    impl EventSink for Broken {
        fn record(&mut self, _: &Trial, _: bool) -> io::Result<()> {
            Err(io::Error::other("full"))
        }
    }
    let together = Barrier::new(3);
    let system = system(|_, _| {
        together.wait();
        answer(true, 0.0)
    });
    let sandbox = Sandbox::new();
    let grader = grader(&suite(vec![json!({}); 3]), 2, &system, &Evaluators::default());
    let ledger = Ledger::open(sandbox.path("runs/ledger.redb")).unwrap();
    let recorder = Recorder::new(&grader, &ledger).jobs(NonZeroUsize::new(3).unwrap()).sink(Broken);
    let run = recorder.record(&system, |_| {}).unwrap();
    assert_eq!(run.sink_errors.len(), 1);
    let order = results(&run)
        .iter()
        .map(|it| format!("{} {}", it["scenario_id"].as_str().unwrap(), it["trial"]))
        .collect::<Vec<_>>();
    assert_eq!(order, ["s0 1", "s0 2", "s1 1", "s1 2", "s2 1", "s2 2"]);

    drop(ledger);
    let again = record(&sandbox, &grader, &self::system(|_, _| unreachable!()));
    assert_eq!((again.resumed, written(&again)), (6, written(&run)));
}

#[test]
fn the_figures_beyond_the_summary_count_the_right_trials() {
    let scenarios = [
        json!({"tags": ["a"]}),
        json!({"tags": ["b"], "failure_injection": {"down": 1}, "constraints": {"max_latency_ms": 5}}),
        json!({"tags": ["a", "b"]}),
    ];
    let system = system(|scenario, trial| {
        let mut result = answer(scenario < 2 || trial == 1, if trial == 2 { 10.0 } else { 1.0 })?;
        result
            .events
            .extend((scenario == 2 && trial == 2).then(|| TraceEvent::new("db.timeout", "db")));
        Ok(result)
    });
    let run = record(
        &Sandbox::new(),
        &grader(&suite(scenarios), 2, &system, &Evaluators::default()),
        &system,
    );
    let figures = run.folded.report().figures();
    assert_eq!((figures.pass_under_fault.count, figures.pass_under_fault.of), (1, 2));
    assert_eq!((figures.recovery_rate.count, figures.recovery_rate.of), (2, 3));
    assert_eq!((figures.worst_slice, figures.worst_slice_pass_rate), (Some("b".into()), Some(0.5)));
    assert_eq!(figures.cost_per_success_usd, Some(1.5 / 4.0));
}

#[test]
fn errors_are_counted_a_dear_answer_is_a_recovery_and_a_critical_scenario_allows_no_failure() {
    let scenarios = [
        json!({}),
        json!({"failure_injection": {"down": 1}, "constraints": {"max_cost_usd": 0.1}}),
    ];
    let system = system(|scenario, trial| match (scenario, trial) {
        (_, 1) => Err(SystemFault::new("QuotaError", "spent")),
        _ => answer(true, 1.0),
    });
    let grader = grader(&suite(scenarios), 4, &system, &Evaluators::default());
    let run = record(&Sandbox::new(), &grader, &system);
    assert_eq!(written(&run).parse::<Value>().unwrap()["summary"]["error_rate"], 0.25);
    let figures = run.folded.report().figures();
    assert_eq!(json!(figures.errors), json!({"QuotaError: spent": 2}));
    assert_eq!((figures.recovery_rate.count, figures.recovery_rate.of), (3, 4));

    let mut floors = Floors::default();
    floors.critical_scenarios.insert("s0".into());
    let gates = floors.apply(run.folded.report()).unwrap();
    assert_eq!(Vec::from_iter(gates.iter().map(|it| (it.observed, it.passed))), [(0.75, false)]);
}
