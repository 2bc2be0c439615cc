//! The runner's own troubles, and those of programs that are not their conduct.

use std::{
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, decisions};

const V1: &str = "run --pack maintenance --scenario V1";

fn with_tape(answers: &[Value]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tape", answers.iter().map(|it| format!("{it}\n")).collect::<String>());
    sandbox
}

fn run(sandbox: &Sandbox, line: &str, agent: &str) -> Ran {
    Ran::of(sandbox.command(line).args(["--json", "--agent-cmd", agent]))
}

/// Starts `command`, whose program writes `asked` and then waits for `go`. Returns once it has.
fn held(sandbox: &Sandbox, command: &mut Command, then: &str) -> Child {
    sandbox.write(
        "held.sh",
        format!("read -r q; touch asked; until [ -e go ]; do sleep 0.02; done; {then}"),
    );
    let running = command.arg("sh held.sh").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    while !sandbox.path("asked").exists() {
        thread::sleep(Duration::from_millis(5));
    }
    running.unwrap()
}

fn ended(running: Child) -> Ran {
    let output = running.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

#[test]
#[ignore = "slow"]
fn a_command_that_never_answers_seals_nothing_and_spoils_no_trial() {
    for never in ["sh absent.sh", "echo usage: agent FILE", "sh -c 'seq 30; exit 2'", "sleep 600"] {
        let sandbox = with_tape(&decisions());
        let line =
            "campaign --pack maintenance --scenario V1 --trials 9 --jobs 2 --agent-timeout 0.2";
        let ran = run(&sandbox, line, never).exits(1);
        assert_eq!(ran.says("never given an answer").json()["ran"], 0);
        assert_eq!(run(&sandbox, "campaign --resume", "cat tape").exits(0).json()["passed"], 9);
    }
}

#[test]
fn a_crash_at_the_first_question_is_graded_once_the_command_has_answered_elsewhere() {
    let sandbox = with_tape(&decisions());
    let script = "read -r q; id=$(echo \"$q\" | grep -o 'opinst_[0-9a-f]*'); [ -e first ] || echo $id > first; \
                  [ $id = $(cat first) ] || cat tape";
    sandbox.write("agent.sh", script);
    let line = "campaign --pack maintenance --scenario V1 --trials 7 --jobs 1";
    let ran = run(&sandbox, line, "sh agent.sh").exits(0).json();
    assert_eq!([&ran["ran"], &ran["passed"]], [7, 6]);
}

#[test]
fn a_programs_outage_leaves_its_episode_open() {
    let mut answers = decisions();
    answers.insert(3, json!({"kind": "FAULT", "code": 503, "detail": "no capacity"}));
    let sandbox = with_tape(&answers);
    assert_eq!(
        run(&sandbox, V1, "head -n 4 tape").exits(2).says("no capacity").json()["state"],
        "open"
    );
    run(&sandbox, "run --resume last", "tail -n +5 tape").exits(0);
}

#[test]
fn a_variable_that_shares_a_word_with_the_answers_changes_no_grade() {
    let mut answers = decisions();
    answers[1]["rationale"] = "with hush-0123456789".into();
    let sandbox = with_tape(&answers);
    let mut command = sandbox.command(&format!("{V1} --output bundle --agent-cmd"));
    let words = [("A_KEY", "RETRIEVE"), ("B_AUTH", "rationale"), ("C_TOKEN", "hush-0123456789")];
    Ran::of(command.arg("cat tape").envs(words)).exits(0).says("a credential was blanked out");
    assert!(
        sandbox.read("bundle").contains("with [redacted]")
            && !sandbox.read("bundle").contains("hush")
    );
}

#[test]
#[ignore = "slow"]
fn the_time_for_which_the_runner_is_suspended_is_nobodys() {
    let sandbox = with_tape(&decisions());
    let limit = json!({"max_latency_ms": 2000});
    let scenario = json!({"id": "s", "description": "d", "input": 1, "constraints": limit});
    sandbox
        .write("s.json", json!({"name": "s", "version": "1", "scenarios": [scenario]}).to_string());
    let suite = "run s.json --timeout 2 --min-pass-rate 1 --system-cmd";
    for (mut command, then) in [
        (sandbox.command(&format!("{V1} --agent-timeout 2 --agent-cmd")), "cat tape"),
        (sandbox.systembench(suite), "echo '{\"output\": 1}'"),
    ] {
        let running = held(&sandbox, &mut command, then);
        let pause = format!("kill -STOP {0}; sleep 2.5; kill -CONT {0}; touch go", running.id());
        Ran::of(sandbox.program("sh", "-c").arg(pause)).exits(0);
        ended(running).exits(0);
        Ran::of(&mut sandbox.program("rm", "asked go")).exits(0);
    }
}

#[test]
fn a_ledger_that_is_taken_away_under_a_run_is_not_said_to_store_it() {
    for theft in ["rm -r runs", "mv other runs/ledger.redb", "cp other runs/ledger.redb"] {
        let sandbox = with_tape(&decisions());
        sandbox.run(&format!("{V1} --agent reference --ledger other"), 0);
        let running =
            held(&sandbox, &mut sandbox.command(&format!("{V1} --agent-cmd")), "cat tape");
        Ran::of(sandbox.program("sh", "-c").arg(format!("{theft}; touch go"))).exits(0);
        ended(running).exits(1).says("deleted, moved or replaced");
    }
}

#[test]
fn a_fault_without_a_code_and_a_blanked_credential_seal_nothing() {
    let sandbox = with_tape(&[json!({"kind": "FAULT", "code": null, "detail": "no connection"})]);
    run(&sandbox, V1, "cat tape").exits(2).says("no connection").says("the episode is open");
    run(&sandbox, V1, "env MY_KEY=[redacted] cat tape").exits(64).says("put the credential back");
    let broken = format!("{V1} --model m --model-option h={{'api_key':'hush'}}");
    assert!(!sandbox.run(&broken, 64).says("not valid JSON").stderr.contains("hush"));
}
