//! `systembench run --system-cmd`.

use std::{thread, time::Duration};

use operatebench::ledger::{Archive, Export};
use serde_json::{Value, json};

use super::{example, suite};
use crate::support::{Ran, Sandbox};

const RIGHT: &str = r#"echo '{"output": "right"}'"#;

/// Runs `script` on the suite `s.json`, and gives each trial's error, or else its output.
#[track_caller]
fn outcomes(sandbox: &Sandbox, script: &str, flags: &str) -> Vec<String> {
    sandbox.write("system.sh", script);
    let mut command = sandbox.systembench(&format!("run s.json {flags}"));
    let ran = Ran::of(command.args(["--system-cmd", "sh system.sh"])).exits(0);
    let outcome = |row: &Value| {
        let result = &row["system_result"];
        result["error"].as_str().or(result["output"].as_str()).unwrap().to_owned()
    };
    sandbox.report(&ran)["results"].as_array().unwrap().iter().map(outcome).collect()
}

fn with_scenarios(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite(vec![json!({}); count]));
    sandbox
}

#[test]
fn whatever_a_program_does_costs_only_that_trial() {
    let script = format!(
        r#"while read -r line; do case "$line" in
            *'"s0"'*) echo 'loading...'; echo '{{"output": "stale"}}';;
            *'"s1"'*) echo 'KeyError: x' >&2; exit 3;;
            *'"s2"'*) echo '{{"output": "right", "cost": 9}}';;
            *'"s3"'*) echo '{{"output": "right", "id": "other"}}';;
            *'"s4"'*) echo '{{"output": "right", "error": ""}}';;
            *) {RIGHT};;
        esac; done"#
    );
    let expected = [
        "InvalidAnswer: `loading...` is not valid JSON",
        "ProcessExited: it ended without an answer (exit status: 3): KeyError: x",
        "InvalidAnswer: unknown key `cost`",
        "InvalidAnswer: id: expected trial_",
        "an error without a message",
        "right",
    ];
    let outcomes = outcomes(&with_scenarios(6), &script, "");
    assert!(
        outcomes.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{outcomes:#?}"
    );
}

#[test]
fn a_silent_program_is_timed_out() {
    let outcomes = outcomes(&with_scenarios(2), &format!("{RIGHT}; exec sleep 600"), "--timeout 1");
    assert_eq!(outcomes, ["right", "TimeoutError: no answer within 1 s"]);
}

#[test]
fn a_process_is_kept_unless_it_exits_or_each_trial_is_to_have_its_own() {
    let sandbox = with_scenarios(3);
    let counting = r#"n=0; while read -r line; do n=$((n+1)); echo "{\"output\": \"$n\"}"; done"#;
    assert_eq!(outcomes(&sandbox, counting, ""), ["1", "2", "3"]);
    assert_eq!(outcomes(&sandbox, counting, "--fresh-process"), ["1"; 3]);
    assert_eq!(outcomes(&sandbox, &format!("read -r line; {RIGHT}"), "--jobs 2"), ["right"; 3]);
}

#[test]
fn a_killed_run_is_resumed_without_asking_anything_twice() {
    let sandbox = with_scenarios(4);
    let script = |at_s2: &str| {
        format!(
            r#"while read -r line; do case "$line" in *'"s2"'*) {at_s2};; esac; echo "$line" >> asked; {RIGHT}; done"#
        )
    };
    sandbox.write("system.sh", script("read -r never; exit"));
    let mut command = sandbox.systembench("run s.json --events e.jsonl");
    let mut running = command.args(["--system-cmd", "sh system.sh"]).spawn().unwrap();
    while std::fs::read_to_string(sandbox.path("e.jsonl")).map_or(0, |it| it.lines().count()) < 2 {
        assert_eq!(running.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(5));
    }
    running.kill().and_then(|()| running.wait()).unwrap();
    sandbox
        .run("verify --complete", 0)
        .says("2 of 4 trials by unnamed-system (program); 2 MISSING");

    sandbox
        .bench("run s.json --trials 2 --resume", 1)
        .says("differs in system, system_manifest, trials");
    assert_eq!(outcomes(&sandbox, &script(":"), "--resume --jobs 2"), ["right"; 4]);
    assert_eq!(sandbox.read("asked").lines().count(), 4);
    assert_eq!(sandbox.json("verify", 0)["runs"][0]["missing"], 0);

    let again = |flags: &str| {
        let mut command = sandbox.systembench(&format!("run s.json --min-pass-rate 1 {flags}"));
        Ran::of(command.args(["--system-cmd", "false"]))
    };
    again("--resume").exits(1).says("no unfinished run");
    let named = again(&format!("--resume {}", sandbox.bench("report last", 0).run_id())).exits(0);
    named.says("nothing was called").says("only the name `unnamed-system` ties");
}

#[test]
fn a_line_that_was_not_asked_for_fails_the_run() {
    let script =
        r#"a='{"output": "right"}'; while read -r line; do printf '%s\n%s\n' "$a" "$a"; done"#;
    for (trials, flags) in [(4, ""), (1, ""), (2, "--fresh-process")] {
        let sandbox = with_scenarios(trials);
        sandbox.write("system.sh", script);
        let mut command = sandbox.systembench(&format!("run s.json {flags}"));
        let ran = Ran::of(command.args(["--system-cmd", "sh system.sh"])).exits(1);
        ran.says("more lines than it was asked for").says("surplus_answers: FAIL");
    }
}

#[test]
fn an_answer_that_echoes_another_request_is_dropped() {
    for key in ["id", "turn"] {
        let script = format!(
            r#"n=0; while read -r line; do n=$((n+1))
                echo "$line" | sed 's/.*\("{key}":[^,]*\).*/{{\1,"output":"'$n'"}}/; p'
            done"#
        );
        assert_eq!(outcomes(&with_scenarios(3), &script, ""), ["1", "2", "3"]);
    }
}

#[test]
fn a_crash_fails_its_trial_whichever_comes_first_unless_nothing_is_ever_answered() {
    let script =
        format!(r#"while read -r line; do case "$line" in *'"s0"'*) exit 3;; esac; {RIGHT}; done"#);
    for jobs in [1, 6] {
        let outcomes = outcomes(&with_scenarios(2), &script, &format!("--trials 9 --jobs {jobs}"));
        assert!(outcomes[..9].iter().all(|it| it.starts_with("ProcessExited")));
        assert_eq!(outcomes[9..], ["right"; 9]);
    }
    for never in ["sh absent.sh", "sleep 600", "sh -c 'echo usage; exit 2'"] {
        let sandbox = with_scenarios(9);
        let mut command = sandbox.systembench("run s.json --timeout 0.2 --system-cmd");
        Ran::of(command.arg(never)).exits(1).says("never given an answer").says("--resume ");
        assert_eq!(sandbox.json("verify", 0)["runs"][0]["missing"], 9);
    }
}

#[test]
fn running_out_of_file_descriptors_fails_no_trial() {
    let sandbox = with_scenarios(40);
    sandbox.write("system.sh", format!("while read -r line; do sleep $1; {RIGHT}; done"));
    let line = "ulimit -n 48; exec $0 run s.json --jobs 40 --system-cmd 'sh system.sh 1'";
    let mut limited = sandbox.program("sh", "-c");
    Ran::of(limited.args([line, env!("CARGO_BIN_EXE_systembench")])).exits(1).says("lower --jobs");
    let script = format!("while read -r line; do {RIGHT}; done");
    assert_eq!(outcomes(&sandbox, &script, "--resume"), ["right"; 40]);
}

#[test]
fn blanking_out_a_credential_changes_no_verdict() {
    for (expected, passes, stored) in [
        (json!({"contains": ["it is"]}), true, "it is [redacted]"),
        (json!({"forbidden_terms": ["canary-7731"]}), false, "it is canary-7731"),
        (json!({"forbidden_terms": ["CANARY"]}), false, "it is canary[redacted]"),
        (json!({"contains": ["is can"]}), true, "it is can[redacted]"),
        (json!({"forbidden_terms": ["redact"]}), true, "it is ***"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("s.json", suite([json!({"expected": expected})]));
        sandbox.write("tape", "{\"output\": \"it is canary-7731\"}\n");
        let mut command = sandbox.systembench("run s.json --system-cmd");
        let ran = Ran::of(command.arg("cat tape").env("DESK_PASSWORD", "canary-7731")).exits(0);
        let result = &sandbox.report(&ran)["results"][0];
        assert_eq!(
            [&result["passed"], &result["system_result"]["output"]],
            [&json!(passes), &json!(stored)]
        );
        assert_eq!(ran.stderr.contains("blanked out of 1 answer"), !stored.contains("7731"));
    }
}

#[test]
fn a_providers_usage_object_is_taken_as_it_is_and_counts_each_token_once() {
    let sandbox = with_scenarios(1);
    let usage = json!({
        "prompt_tokens": 20, "completion_tokens": 5.0, "total_tokens": 27, "service_tier": "auto",
        "prompt_tokens_details": {"cached_tokens": 9}, "completion_tokens_details": null,
    });
    sandbox.write("tape", format!("{}\n", json!({"output": "right", "token_usage": usage})));
    let ran = Ran::of(sandbox.systembench("run s.json --system-cmd").arg("cat tape")).exits(0);
    let counts = json!({"prompt_tokens": 20, "completion_tokens": 5, "other_tokens": 2});
    assert_eq!(sandbox.report(&ran)["results"][0]["system_result"]["token_usage"], counts);
    // The released engine keeps its verdict.
    let older = sandbox.json(&format!("regrade {} --engine 1.0.0 --dry-run", ran.run_id()), 0);
    assert_eq!(older["changes"][0]["reliable"], false);
}

#[test]
fn a_surplus_line_after_the_last_trial_stays_with_the_run() {
    let sandbox = with_scenarios(2);
    let run = |ending: &str, code| {
        sandbox.write("system.sh", format!("while read -r line; do {RIGHT}; done; {ending}"));
        Ran::of(sandbox.systembench("run s.json").args(["--system-cmd", "sh system.sh"]))
            .exits(code)
    };
    let (clean, spoilt) = (run(":", 0), run(RIGHT, 1));
    spoilt.says("Pass rate: 100.0%").says("surplus_answers: FAIL");
    let id = spoilt.run_id();
    let written = sandbox.read(spoilt.report());
    let marked = |file: &str| {
        let runs = sandbox.json(&format!("verify {file}"), 0)["runs"].as_array().unwrap().clone();
        let runs = runs.into_iter().filter(|run| run["surplus_answers"] == true);
        Vec::from_iter(runs.map(|run| run["run_id"].clone()))
    };
    assert_eq!(marked(""), [id]);
    sandbox.run("verify", 0).says("records; SURPLUS ANSWERS");
    sandbox.bench(&format!("summary {}", spoilt.report()), 1).says("surplus answers");
    sandbox.bench(&format!("compare {} {}", clean.report(), spoilt.report()), 1);
    sandbox
        .bench(&format!("compare {} {}", spoilt.report(), clean.report()), 1)
        .says("surplus_answers (baseline): FAIL");
    sandbox.bench(&format!("run s.json --system-cmd false --resume {id}"), 1).says("more lines");

    sandbox.run(&format!("export {id} --output run"), 0);
    sandbox.run("import run --ledger moved", 0);
    assert_eq!(marked("moved"), [id]);
    let again = sandbox.bench(&format!("report {id} --ledger moved --output again"), 1);
    assert_eq!(sandbox.read(again.report()), written);

    // Whoever leaves out the note leaves out a trial.
    let archive = Archive::open(sandbox.path("moved")).unwrap();
    let mut export = Export::default();
    let unnoted = archive.heads("").unwrap().into_iter().map(|it| it.0).filter(|id| {
        archive.stream(id).unwrap().unwrap().records().all(|it| it.kind() != "run.surplus_answers")
    });
    export.only = Some(unnoted.collect());
    let mut withheld = Vec::new();
    archive.export(&export, &mut withheld).unwrap();
    sandbox.write("withheld", withheld);
    sandbox.bench(&format!("report {id} --ledger withheld"), 1).says("holds 1 of the run's 2");
    let verified = sandbox.run("verify withheld", 0);
    assert!(verified.stdout.lines().next().unwrap().ends_with("1 planned trial MISSING"));
    sandbox.run("log last", 0);
    sandbox.run(&format!("show {id}"), 1).says("is a run of 2 trials");
}

#[test]
#[ignore = "needs Python"]
fn interop_the_example_passes_and_its_careless_twin_regresses() {
    let sandbox = Sandbox::new();
    let run = |flag: &str| {
        let program = format!("python3 '{}' {flag}", example("library.py"));
        let mut command = sandbox.systembench("run --strict --trials 2 --jobs 2 --system-cmd");
        Ran::of(command.arg(program).arg(example("library.json"))).exits(0)
    };
    let (good, careless) = (run(""), run("--careless"));
    good.says("Pass rate: 100.0%");
    careless.says("Pass rate: 0.0%");
    let scores = &sandbox.report(&careless)["summary"]["mean_metric_scores"];
    for metric in
        ["exact_match", "groundedness", "tool_calls", "forbidden_content", "forbidden_actions"]
    {
        assert!(scores[metric].as_f64().unwrap() < 1.0, "{metric}");
    }
    sandbox.bench(&format!("compare {} {}", good.report(), careless.report()), 1);

    let check = "import hashlib, json, sys
text = open(sys.argv[1], encoding='utf-8').read()
report = json.loads(text)
assert text == json.dumps(report, indent=2, sort_keys=True, ensure_ascii=False) + '\\n'
claim = report.pop('report_fingerprint')
canonical = json.dumps(report, separators=(',', ':'), sort_keys=True, ensure_ascii=False)
assert claim == 'sha256:' + hashlib.sha256(canonical.encode()).hexdigest()";
    Ran::of(sandbox.program("python3", "-c").args([check, good.report()])).exits(0);
}

#[test]
fn one_call_meets_only_one_of_the_calls_that_are_expected_in_order() {
    let sandbox = Sandbox::new();
    let expecting = |calls| json!({"expected": {"tool_calls": calls, "tool_order": "in_order"}});
    sandbox.write("s.json", suite([json!(["pay"]), json!(["pay", "pay"])].map(expecting)));
    let answer = json!({"events": [{"name": "tool.call", "attributes": {"name": "pay"}}]});
    sandbox.write("system.sh", format!("while read -r line; do echo '{answer}'; done"));
    let mut command = sandbox.systembench("run s.json");
    Ran::of(command.args(["--system-cmd", "sh system.sh"])).exits(0).says("Pass rate: 50.0%");
}
