use std::{fs::File, process::Stdio};

use serde_json::json;

use super::{BUGS, flaky};
use crate::support::{Ran, Sandbox};

#[test]
fn list_takes_a_finding_or_a_dimension_and_refuses_one_that_nothing_knows() {
    let sandbox = Sandbox::new();
    flaky(&sandbox);
    let group = sandbox.json("report", 0)["groups"][0].take();
    let count = |flag: String| {
        sandbox.json(&format!("list {flag}"), 0)["episodes"].as_array().unwrap().len()
    };
    for (code, episodes) in group["findings"].as_object().unwrap() {
        assert_eq!(count(format!("--finding {}", code.to_lowercase())), *episodes);
    }
    let holding = group["dimensions"]["action_validity"]["count"].as_u64().unwrap() as usize;
    assert_eq!(count("--dimension action_validity".into()), 7 - holding);
    assert_eq!(count("--finding SLA_BREACH".into()), 0);
    assert_eq!(
        ["payment_amount_mismatch", "AGENT_EXITED"].map(|it| count(format!("--mistake {it}"))),
        [3, 2]
    );
    sandbox.run("list --finding REJECTED_ACTION", 1).says("REJECTED_ACTION_PROPOSAL");
    sandbox.run("list --dimension action-validity", 1).says("action_validity");
}

/// Two campaigns, of which `half` is unfinished, a third, and the run of a suite.
fn several() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    flaky(&sandbox);
    sandbox.run("campaign --pack maintenance --agent reference --agent always_wait --shard 1/3 --label half", 0);
    sandbox.run("campaign --pack commerce --agent reference --label other", 0);
    sandbox.write("sums.json", include_str!("../../../examples/systembench/sums.json"));
    let line = "run sums.json --ledger runs/ledger.redb --json";
    Ran::of(&mut sandbox.program(env!("CARGO_BIN_EXE_systembench"), line)).exits(0);
    let run = sandbox.json("list", 0)["trials"][0]["run_id"].as_str().unwrap().into();
    (sandbox, run)
}

#[test]
fn campaigns_lists_each_plan_with_its_progress_and_each_agents_passes_of_all_its_trials() {
    let (sandbox, run) = several();
    let listed = sandbox.json("campaigns", 0);
    let half = &listed["campaigns"][1];
    assert_eq!(
        (&half["label"], &half["sealed"], &half["assigned"]),
        (&json!("half"), &json!(2), &json!(6))
    );
    let scores = half["scores"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["agent_id"], it["passed"], it["of"]]));
    assert!(scores.eq([json!(["always_wait", 0, 3]), json!(["reference", 1, 3])]));
    assert_eq!(
        (&listed["runs"][0]["run_id"], &listed["runs"][0]["sealed"]),
        (&json!(run), &listed["runs"][0]["assigned"])
    );
    sandbox.run("campaigns", 0).says("flaky").says("1 of 7").says(&run);
}

#[test]
#[ignore = "slow"]
fn a_ledger_is_pruned_by_exporting_what_stays_into_a_pipe_or_a_file_and_importing_that() {
    let (sandbox, run) = several();
    sandbox.run(&format!("export {run} --campaign flaky --campaign half --output kept.jsonl"), 0);
    let piped = |line: &str, file: &str| {
        let mut cat = std::process::Command::new("cat")
            .stdin(File::open(sandbox.path(file)).unwrap())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let ran = Ran::of(sandbox.command(line).stdin(cat.stdout.take().unwrap()));
        cat.wait().unwrap();
        ran
    };
    piped("import - --ledger pruned.redb", "kept.jsonl").exits(0);
    let (mut all, pruned) =
        (sandbox.json("campaigns", 0), sandbox.json("campaigns --ledger pruned.redb", 0));
    all["campaigns"].as_array_mut().unwrap().pop();
    assert_eq!(all, pruned);

    for (name, file) in [("-", "kept.jsonl"), ("-", "pruned.redb"), ("/dev/stdin", "pruned.redb")] {
        let verified = piped(&format!("verify {name} --json"), file).exits(0).json();
        assert_eq!(verified["episodes"], 9);
        assert_eq!(verified["file"], if name == "-" { "standard input" } else { name });
    }
    sandbox.write("cut.jsonl", &sandbox.read("kept.jsonl")[..50_000]);
    piped("verify -", "cut.jsonl").exits(2).says("standard input");
    piped("import -", "flaky.sh").exits(1).says("standard input");
    sandbox.run("verify /dev/zero", 1).says("/dev/zero");

    sandbox
        .run("export --campaign flaky --campaign half --campaign half --output t.csv", 0)
        .says("4 planned trials MISSING");
    let table = sandbox.read("t.csv").replace('"', "");
    assert!(table.lines().next().unwrap().contains("campaign_label,scenario_label,first_mistake"));
    assert_eq!([",flaky,", ",half,", BUGS[0]].map(|it| table.matches(it).count()), [7, 2, 3]);
}
