//! Shards, interruptions and resumption.

use std::{collections::BTreeSet, process::Stdio, time::Duration};

use operatebench::{evaluator::stats::Random, ledger::Archive};

use super::*;

fn sealed(sandbox: &Sandbox) -> usize {
    let heads = Archive::open(sandbox.path("runs/ledger.redb")).and_then(|it| it.heads("opinst_"));
    heads.unwrap_or_default().iter().filter(|(_, head)| head.sealed).count()
}

#[test]
fn two_shards_merged_report_the_same_figures_as_one_run() {
    let sandbox = Sandbox::new();
    let line = format!("{REFERENCE} --agent always_wait --trials 2");
    sandbox.run(&format!("{line} --ledger one --jobs 1"), 0);
    for shard in [1, 2] {
        let ran =
            sandbox.json(&format!("{line} --shard {shard}/2 --ledger part{shard} --jobs 3"), 0);
        assert_eq!(ran["ran"], 6);
    }
    assert_eq!(funnel(&sandbox.json("report --ledger part1", 2))[..4], [12, 6, 0, 6]);
    sandbox.run("verify part1", 0).says("6 of 12 trials by").says("; 6 MISSING");

    sandbox.run("import part2 part1 --ledger merged", 0);
    assert_eq!(sandbox.json("report --ledger merged", 0), sandbox.json("report --ledger one", 0));
    let heads = |file| Archive::open(sandbox.path(file)).unwrap().heads("").unwrap();
    assert!(heads("part1").iter().all(|head| heads("merged").contains(head)));
}

#[test]
fn a_plan_runs_once_and_a_changed_flag_resumes_nothing() {
    let sandbox = Sandbox::new();
    let line = format!("{V1} --agent always_wait");
    sandbox.run(&format!("{line} --trials 4 --shard 1/2"), 0);
    sandbox.run(&format!("{line} --trials 4"), 1).says("--resume").says("new --label");
    sandbox
        .run(&format!("{line} --trials 5 --resume"), 1)
        .says("differs from this one in its trials");
    let resumed = sandbox.json(&format!("{line} --trials 4 --resume"), 0);
    assert_eq!([&resumed["skipped"], &resumed["ran"]], [2, 2]);
    assert_eq!(sandbox.json(&format!("{line} --trials 4 --label again"), 0)["ran"], 4);
    assert_eq!(sandbox.json("list --campaign again", 0)["episodes"].as_array().unwrap().len(), 4);
    sandbox.run("report --campaign nightly", 1).says("no campaign `nightly`").says("(again)");
}

#[test]
fn resuming_begins_no_second_plan_under_the_label_of_an_unfinished_one() {
    let sandbox = Sandbox::new();
    for label in ["--label nightly", ""] {
        sandbox.run(&format!("{V1} --agent always_wait {label} --plan-only"), 0);
        let renamed = format!("{V1} --agent reference {label} --resume");
        sandbox.run(&renamed, 1).says("in its agents or their names;");
    }
    let other = format!("{REFERENCE} --scenario V3 --resume");
    sandbox.run(&format!("{other} --label nightly"), 1).says("names, its specs or scenarios");
    assert_eq!(sealed(&sandbox), 0);
    sandbox.run(&format!("{other} --label weekly"), 0);
    sandbox.run(&other, 0);
}

#[test]
#[cfg(unix)]
fn a_signal_ends_the_campaign_of_a_program_at_once_and_it_resumes() {
    use std::os::unix::process::ExitStatusExt;

    let sandbox = Sandbox::new();
    sandbox.write("plan", "packs: [maintenance]\nagents: [{name: mine, command: sh agent.sh}]");
    sandbox.write("agent.sh", "read -r question; touch asked; read -r never");
    let line = "campaign --plan plan --scenario V1";
    let mut command = sandbox.command(&format!("{line} --json"));
    let mut running = command.stdout(Stdio::piped()).spawn().unwrap();
    while !sandbox.path("asked").exists() && running.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ran::of(sandbox.program("sh", "-c").arg(format!("kill -TERM {}", running.id()))).exits(0);
    let output = running.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), output.stdout.len()), (Some(15), 0));
    sandbox.write("tape", decisions().iter().map(|it| format!("{it}\n")).collect::<String>());
    sandbox.write("agent.sh", "cat tape");
    assert_eq!(sandbox.json(&format!("{line} --resume"), 0)["passed"], 1);
}

#[test]
#[ignore = "slow"]
fn a_campaign_killed_at_random_moments_has_every_trial_exactly_once() {
    let sandbox = Sandbox::new();
    let line = "campaign --pack maintenance --agent always_wait --trials 100 --resume";
    let mut random = Random::new(7);
    let mut before = 0;
    for _ in 0..8 {
        let mut running = sandbox.command(line).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(random.below(200).into()));
        running.kill().unwrap();
        running.wait().unwrap();
        assert!(sealed(&sandbox) >= before, "a stored trial was lost");
        before = sealed(&sandbox);
    }
    assert_eq!(sandbox.json(line, 0)["ran"], 300 - before);
    assert_eq!(funnel(&sandbox.json("report", 0)), [300, 300, 0, 0, 0]);
    let leaves = Archive::open(sandbox.path("runs/ledger.redb")).unwrap().leaves(0).unwrap();
    assert_eq!([leaves.len(), BTreeSet::from_iter(leaves.iter().map(|it| &it.0)).len()], [302; 2]);
    sandbox.run("verify", 0);
}

#[test]
#[cfg(unix)]
fn ctrl_c_stores_what_is_finished_and_closes_the_ledger() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("{V1} --agent always_wait --trials 20000 --json"));
    let mut running = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while sealed(&sandbox) == 0 && running.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ran::of(sandbox.program("sh", "-c").arg(format!("kill -INT {}", running.id()))).exits(0);
    let output = running.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    let ran: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(ran["ran"], sealed(&sandbox));
    assert!(!Archive::open(sandbox.path("runs/ledger.redb")).unwrap().is_unclean());
}

#[test]
#[cfg(unix)]
fn an_open_trial_goes_on_without_a_question_asked_twice() {
    let sandbox = Sandbox::new();
    let answers = decisions();
    let tape = |answers: &[Value]| answers.iter().map(|it| format!("{it}\n")).collect::<String>();
    sandbox.write("plan", "packs: [maintenance]\nagents: [{name: mine, command: cat tape}]");
    let line = "campaign --plan plan --scenario V1";
    sandbox.write("tape", tape(&answers));
    sandbox.run(&format!("{line} --max-calls 5"), 2).says("--resume");
    let report = sandbox.json("report", 2);
    assert_eq!(report["open"], 1);
    assert_eq!(report["unscored"][0]["state"], "open");
    sandbox.write("tape", tape(&answers[5..]));
    sandbox.run(&format!("{line} --resume"), 0);
    assert_eq!(funnel(&sandbox.json("report --execute", 0)), [1, 1, 0, 0, 1]);
    sandbox.run(&format!("{line} --resume"), 0).says("1 trial stored already");
}

#[test]
fn a_program_that_cannot_start_spends_no_trial() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        sandbox.run(&format!("{V1} --agent-cmd ./absent --trials 3"), 1).says("absent");
    }
    assert_eq!(funnel(&sandbox.json("report", 2)), [3, 0, 0, 3, 0]);
}
