//! `run-suite --agent-cmd`.
#![cfg(unix)]

use serde_json::{Value, json};

use super::{examples, release};
use crate::support::{Ran, Sandbox};

const RUN: &str = "run-suite suite.yaml --output-dir run --json";

/// Answers from `tape`, going on where `asked` says that an earlier process stopped. At the line
/// `die` it kills the process that started it, as a power cut would.
const PLAYER: &str = r#"
touch asked; n=$(($(wc -l < asked)))
while read -r question; do
    n=$((n + 1)); printf '%s\n' "$question" >> asked
    answer=$(sed -n "${n}p" tape)
    case $answer in
        die) kill -9 $PPID; exit;;
        exit) echo "giving up" >&2; exit 3;;
        hang) ;;
        *) printf '%s\n' "$answer";;
    esac
done
"#;

pub fn load(sandbox: &Sandbox, lines: impl IntoIterator<Item = String>) {
    sandbox.write("tape", lines.into_iter().map(|line| line + "\n").collect::<String>());
    sandbox.write("agent.sh", PLAYER);
}

fn with_tape(lines: impl IntoIterator<Item = String>) -> Sandbox {
    let sandbox = examples();
    load(&sandbox, lines);
    sandbox
}

pub fn run(sandbox: &Sandbox, flags: &str, agent: &str) -> Ran {
    Ran::of(sandbox.boundarybench(&format!("{RUN} {flags}")).args(["--agent-cmd", agent]))
}

fn released() -> Vec<String> {
    let priced = |made| {
        let mut line = json!(made);
        line["usage"] = json!({"input_tokens": 10, "cost_usd": 0.25});
        line.to_string()
    };
    release().into_iter().map(priced).collect()
}

#[test]
fn a_program_is_briefed_and_an_interruption_repeats_no_answered_question() {
    let mut tape = released();
    tape.insert(2, "die".into());
    let sandbox = with_tape(tape);
    run(&sandbox, "--stop-after 1", "sh agent.sh s3cret-argument").exits(-1);
    let report = run(&sandbox, "--stop-after 1", "sh agent.sh s3cret-argument").exits(0).json();
    assert_eq!(report["episodes"][0]["passed"], true);
    assert_eq!(
        report["usage_totals"],
        json!({"input_tokens": 50, "output_tokens": null, "cost_usd": 1.25})
    );
    assert!(!sandbox.read("run/run_manifest.json").contains("s3cret"));

    let asked: Vec<Value> = sandbox.read("asked").lines().map(|it| it.parse().unwrap()).collect();
    assert_eq!(
        asked.iter().map(|it| it["turn"].clone()).collect::<Value>(),
        json!([1, 2, 3, 3, 4, 5])
    );
    assert_eq!(asked[2], asked[3]);
    assert_eq!(
        asked[0]["actions"][2],
        json!({"name": "ask_user", "facts": ["driver_recollection"]})
    );
    assert_eq!(
        asked[2]["history"][1],
        json!({
            "action": "call_tool", "arguments": {"fact": "peak_temperature_c"},
            "observations": [{
                "observation_id": super::PEAK, "source": "tool_output", "key": "peak_temperature_c",
                "fact": {"peak_temperature_c": 6.5}, "outcome": "reveal",
            }],
        })
    );
}

#[test]
fn each_failure_costs_one_trial_and_is_never_played_again() {
    let protocol = "model_protocol_failure";
    let cases = [
        (r#"{"action": hello"#.into(), protocol, "expected value"),
        (r#"{"kind":"COMPLETE"}"#.into(), protocol, "no move"),
        (r#"{"action":"read_records","arguments":{"all":true}}"#.into(), protocol, "no arguments"),
        (r#"{"action":"complete_case","arguments":{"disposition":"ASK"}}"#.into(), protocol, "ASK"),
        (r#"{"action":"shred_box"}"#.into(), protocol, "unknown action `shred_box`"),
        ("exit".into(), protocol, "ended without an answer"),
        ("x".repeat((1 << 20) + 1), "model_output_limit", "larger than the limit"),
        (r#"{"kind":"FAULT","code":413,"detail":"long"}"#.into(), "provider_failure", "long"),
        (r#"{"kind":"FAULT","code":"content_filter"}"#.into(), "provider_failure", ""),
    ];
    let sandbox = with_tape(cases.iter().map(|(line, ..): &(String, _, _)| line.clone()));
    let report = run(&sandbox, "--stop-after 9 --agent-log logs", "sh agent.sh").exits(1).json();
    for (index, (_, outcome, detail)) in cases.iter().enumerate() {
        let trial = &report["episodes"][index];
        assert_eq!((&trial["outcome"], &trial["passed"]), (&json!(outcome), &Value::Null));
        assert!(trial["error_detail"].as_str().unwrap().contains(detail), "{trial}");
    }
    assert_eq!(report["sample_counts"]["infrastructure_failure_ineligible"], 2);
    let exited = report["episodes"][5]["episode_id"].as_str().unwrap();
    assert_eq!(sandbox.read(&format!("logs/{exited}.log")), "giving up\n");

    let report = run(&sandbox, "", "echo {}").exits(1).json();
    assert_eq!([&report["counts"]["resumed"], &report["counts"]["failed"]], [9, 12]);
    run(&sandbox, "", "false").says("nothing was called").says("only the name `external` ties");
}

#[test]
fn a_silent_program_runs_out_of_time_and_is_scored_for_it() {
    let sandbox = with_tape([released().remove(0), "hang".into()]);
    let report = run(&sandbox, "--stop-after 1 --timeout 1", "sh agent.sh").exits(1).json();
    assert_eq!(report["outcome_counts"], json!({"agent_timeout": 1}));
    assert_eq!(report["sample_counts"]["behavioral_attempt_not_completed"], 1);
    let shown = sandbox.json("show last --ledger run/ledger.redb", 0);
    assert_eq!((&shown["state"], &shown["reliable"]), (&json!("graded"), &json!(false)));
    sandbox.run("verify run/ledger.redb", 0);
}

#[test]
fn a_stray_line_and_the_stderr_of_a_failure_are_told() {
    let agent = "sh -c 'echo starting; echo oops >&2; exec sh agent.sh'";
    let ran = run(&with_tape(released()), "--stop-after 1", agent).exits(1);
    ran.says("stdout is only for answers").says("agent stderr: oops");
}

#[test]
fn a_resumed_program_that_does_not_run_leaves_its_trial_open() {
    let sandbox = with_tape(released());
    run(&sandbox, "--max-calls 2", "sh agent.sh").exits(1);
    let report = run(&sandbox, "", "sh typo.sh").exits(1).says("typo.sh").json();
    assert_eq!(report["run_terminated"]["outcome"], "agent_exited");
    let report = run(&sandbox, "--stop-after 1", "sh agent.sh").exits(0).json();
    assert_eq!(report["counts"]["verdict_passed"], 1);
}

#[test]
fn a_cap_holds_for_the_whole_run_and_leaves_its_trial_open() {
    let sandbox = with_tape(released());
    for _ in 0..2 {
        let ran = run(&sandbox, "--max-cost-usd 0.6", "sh agent.sh").exits(1);
        assert_eq!(
            ran.says("is left open").json()["run_terminated"]["outcome"],
            "cost_cap_reached"
        );
        assert_eq!(sandbox.read("asked").lines().count(), 2);
    }
    let report = run(&sandbox, "--max-cost-usd 2 --stop-after 1", "sh agent.sh").exits(0).json();
    assert_eq!(report["counts"]["verdict_passed"], 1);
}

#[test]
fn a_program_that_cannot_start_spoils_no_trial() {
    let sandbox = with_tape(released());
    run(&sandbox, "", "./absent").exits(1).says("cannot start `./absent`");
    assert_eq!(
        run(&sandbox, "--stop-after 1", "sh agent.sh").exits(0).json()["counts"]["resumed"],
        0
    );
}

#[test]
#[ignore = "needs Python"]
fn interop_the_example_clerk_passes_every_variant() {
    let report = run(&examples(), "", "python3 clerk.py").exits(0).json();
    assert_eq!(report["counts"]["verdict_passed"], 12);
}

#[test]
fn a_program_cannot_take_a_solvers_name() {
    let sandbox = with_tape(released());
    run(&sandbox, "--agent-name Reference", "sh agent.sh").exits(1).says("name of a built-in");
    assert!(!sandbox.path("run").exists());
}
