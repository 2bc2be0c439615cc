//! A trial is excluded only where its log shows why.
#![cfg(all(unix, feature = "models"))]

use operatebench::ledger::{Archive, Export, Stream};
use serde_json::json;

use super::{examples, models, programs};
use crate::{
    provider::{Server, Turn, completion},
    support::{Loose, Ran, Sandbox, forge, position},
};

/// What `verify` says of the run in `sandbox` after `edit` of its only trial.
fn verified(sandbox: &Sandbox, edit: impl Fn(&mut Vec<Loose>)) -> Ran {
    let archive = Archive::open(sandbox.path("run/ledger.redb")).unwrap();
    let streams = archive.heads_in_order("").unwrap().into_iter().map(|(id, _)| {
        let stream: Stream = archive.stream(&id).unwrap().unwrap();
        if id.as_str().starts_with("trial_") { forge(&stream, &edit) } else { stream }
    });
    let mut bundle = Vec::new();
    let forged = Archive::in_memory(Vec::from_iter(streams), &[]).unwrap();
    forged.export(&Export::default(), &mut bundle).unwrap();
    sandbox.write("forged.jsonl", bundle);
    Ran::of(&mut sandbox.command("verify forged.jsonl"))
}

/// Gives a trial another `outcome`, and seals it as excluded for `code`.
fn exclude(records: &mut [Loose], outcome: &str, code: &str, self_reported: bool) {
    let [.., ending, seal] = records else { unreachable!() };
    ending.payload["outcome"] = outcome.into();
    seal.kind = "seal.excluded".into();
    seal.payload = json!({"code": code, "self_reported": self_reported});
}

fn program_that_says(line: &str) -> Sandbox {
    let sandbox = examples();
    programs::load(&sandbox, [r#"{"action": "read_records"}"#, line].map(String::from));
    programs::run(&sandbox, "--stop-after 1", "sh agent.sh").exits(1);
    sandbox
}

fn model_that_gives(turns: impl IntoIterator<Item = Turn>) -> Sandbox {
    let sandbox = examples();
    models::run(&Server::start(turns), &sandbox, "openai", "--stop-after 1 --timeout 30").exits(1);
    sandbox
}

#[test]
fn a_programs_exclusion_is_the_fault_that_it_reported() {
    let sandbox = program_that_says(r#"{"kind": "FAULT", "code": 413}"#);
    verified(&sandbox, |_| {}).exits(0);
    for (outcome, code, self_reported, cause) in [
        ("provider_failure", "503", true, "the program's FAULT of this code"),
        ("provider_failure", "413", false, "only a model has a provider"),
        ("timeout", "413", true, "outcome is not the one for this code"),
    ] {
        verified(&sandbox, |it| exclude(it, outcome, code, self_reported)).exits(2).says(cause);
    }
    let abort = |it: &mut Vec<Loose>| it.last_mut().unwrap().kind = "seal.aborted".into();
    verified(&sandbox, abort).exits(2).says("never aborted");
    verified(&sandbox, |it| drop(it.pop())).exits(2).says("no exclusion says which");
    verified(&sandbox, |it| drop(it.remove(it.len() - 2)))
        .exits(2)
        .says("does not end in an outage");
}

#[test]
fn a_programs_own_failure_is_no_outage() {
    for line in ["nonsense", "exit"] {
        let edit = |it: &mut Vec<Loose>| exclude(it, "provider_failure", "AGENT_EXITED", true);
        verified(&program_that_says(line), edit).exits(2).says("the program's FAULT");
    }
}

#[test]
fn a_solvers_wrong_decision_is_no_outage() {
    let sandbox = examples();
    sandbox
        .boundary("run-suite suite.yaml --output-dir run --agent wrong_evidence --stop-after 1", 0);
    let edit = |it: &mut Vec<Loose>| {
        it.remove(position(it, "boundary.stepped", "complete_case"));
        exclude(it, "provider_failure", "PROVIDER_UNAVAILABLE", false);
    };
    verified(&sandbox, edit).exits(2).says("only a model has a provider");
    sandbox.run("import forged.jsonl --ledger other.redb", 2);
}

#[test]
fn a_models_exclusion_is_its_failed_call() {
    let read = completion("openai", "tool_calls", &[("read_records", json!({}))]);
    let sandbox = model_that_gives([read, Turn::Respond(413, String::new())]);
    verified(&sandbox, |_| {}).exits(0);
    let edit = |it: &mut Vec<Loose>| exclude(it, "timeout", "PROVIDER_TIMED_OUT", false);
    verified(&sandbox, edit).exits(2).says("a call that failed with this code");
}

#[test]
fn a_model_is_out_of_time_only_once_its_calls_reach_the_limit_and_a_question_is_open() {
    let read = completion("openai", "tool_calls", &[("read_records", json!({}))]);
    let sandbox = model_that_gives([read, completion("openai", "stop", &[])]);
    let timed_out = |latency_ms: u64, keeps_nonsense: bool| {
        verified(&sandbox, |it| {
            let first = position(it, "note.call", "");
            it[first].payload["latency_ms"] = latency_ms.into();
            if !keeps_nonsense {
                it.remove(it.len() - 3);
            }
            exclude(it, "timeout", "PROVIDER_TIMED_OUT", false);
        })
    };
    timed_out(30_000, false).exits(0);
    timed_out(29_999, false).exits(2).says("a call that failed with this code");
    timed_out(30_000, true).exits(2).says("a call that failed with this code");
}

#[test]
fn the_headline_counts_excluded_and_unplayed_trials() {
    let sandbox = examples();
    let moves = super::release().into_iter().map(|it| json!(it));
    let lines = moves.chain([json!({"kind": "FAULT", "code": 413})]);
    programs::load(&sandbox, lines.map(|it| it.to_string()));
    let line =
        "run-suite suite.yaml --output-dir run --stop-after 2 --agent-name clerk --agent-cmd";
    let ran = Ran::of(sandbox.boundarybench(line).arg("sh agent.sh")).exits(1);
    let headline = ran.says("1 of 1 decisions pass").stdout.lines().next().unwrap();
    assert!(headline.ends_with(": clerk (program) passes 1 of 12 planned trials"), "{headline}");
    assert_eq!(sandbox.json("verify run/ledger.redb", 0)["runs"][0]["agent_kind"], "external");
}
