//! From a failing figure to its cause, and trying the fix at that step.

mod forks;
mod lists;

use operatebench::{
    Assignment, Registry,
    evaluator::{CauseKind, Mistake},
    projections::{AgentKind, Episode, Fact},
};
use serde_json::{Value, json};

use crate::support::{Sandbox, decisions};

/// The first mistakes of [`flaky`]'s agent, commonest first.
pub const BUGS: [&str; 3] = [
    "request_payment refused with PAYMENT_AMOUNT_MISMATCH",
    "the program crashed (AGENT_EXITED)",
    "read refused with UNKNOWN_RETRIEVAL_TOOL",
];

pub fn lines(answers: &[Value]) -> String {
    answers.iter().map(|it| format!("{it}\n")).collect()
}

/// The place of the reference's payment among its answers on V1.
fn payment() -> usize {
    decisions().iter().position(|it| it["action_type"] == "request_payment").unwrap()
}

/// Plays the campaign `flaky`: of 7 trials one is right, 3 pay wrongly, 2 crash and 1 reads amiss.
pub fn flaky(sandbox: &Sandbox) {
    let right = decisions();
    let with = |at, wrong| [&right[..at], &[wrong], &right[at..]].concat();
    let mut overpaid = right[payment()].clone();
    overpaid["payload"]["amount_minor"] = 1.into();
    let misread = json!({"kind": "RETRIEVE", "requests": [{"tool": "list_everything"}]});
    // Those that pay wrongly also read amiss, but read again, so that no harm comes of it.
    let overpays = [std::slice::from_ref(&misread), &with(payment(), overpaid)].concat();
    let misreads = with(payment() - 1, misread.clone());
    let misreads = [&misreads[..payment()], &misreads[payment() + 1..]].concat();
    let courses: [&[Value]; 7] =
        [&right, &overpays, &right[..9], &misreads, &overpays, &right[..20], &overpays];
    for (at, course) in courses.into_iter().enumerate() {
        sandbox.write(&format!("answers{}", at + 1), lines(course));
    }
    // `head` takes the questions, as the shell's `read` asks the system for each byte.
    let script = "echo >>count; own=answers$(($(wc -l <count))); \
                  cat $own; head -n $(($(wc -l <$own))) >/dev/null";
    sandbox.write("flaky.sh", script);
    let mut command = sandbox.command(
        "campaign --pack maintenance --scenario V1 --trials 7 --jobs 1 --label flaky --agent-name desk",
    );
    crate::support::Ran::of(command.args(["--agent-cmd", "sh flaky.sh"])).exits(0);
}

#[test]
fn the_first_screen_of_a_report_has_the_score_and_each_bug_with_an_example() {
    let sandbox = Sandbox::new();
    flaky(&sandbox);
    let report = sandbox.run("report", 0).stdout;
    let screen = Vec::from_iter(report.lines().take(12));
    assert!(screen[1].starts_with("desk (program): 1 of 7 reliable"), "{report}");
    let place = |words| screen.iter().position(|line| line.contains(words)).expect(&report);
    assert!(BUGS.map(place).is_sorted());
    assert_eq!(report.matches("1 of 7 reliable").count(), 1);
    assert_eq!(report.matches("7 assigned").count(), 1);
    assert!(report.contains("crashed in: 2 episodes") && !report.contains("malformed_outcomes"));

    let causes = sandbox.json("report", 0)["groups"][0]["causes"].take();
    for (at, bug) in BUGS.into_iter().enumerate() {
        assert_eq!(
            (&causes[at]["summary"], &causes[at]["episodes"]),
            (&json!(bug), &json!(3 - at))
        );
        let line = screen[place(bug)];
        let shown = sandbox.run(line[line.find("show ").unwrap()..].trim(), 0).stdout;
        assert_eq!(shown.lines().nth(4), Some(&*format!("first mistake: {bug}")), "{shown}");
    }
}

#[test]
fn compare_names_only_the_causes_that_the_baseline_lacks() {
    let sandbox = Sandbox::new();
    flaky(&sandbox);
    sandbox.write("crash.sh", "while read -r a <&3; do read -r _; echo \"$a\"; done 3<answers3");
    let mut command = sandbox.command("campaign --pack maintenance --scenario V1 --label old");
    crate::support::Ran::of(command.args(["--agent-cmd", "sh crash.sh"])).exits(0);
    let new = sandbox.json("compare old flaky", 0)["new_causes"].take();
    assert!(new.as_array().unwrap().iter().map(|it| &it["summary"]).eq([BUGS[0], BUGS[2]]));
    let text = sandbox.run("compare old flaky", 0);
    assert!(!text.says("New causes").says(BUGS[0]).stdout.contains(BUGS[1]));
}

#[test]
#[ignore = "slow"]
fn in_every_pack_a_first_mistake_comes_no_later_than_any_refusal_and_no_pass_has_one() {
    let mut kinds = std::collections::BTreeSet::new();
    for pack in Registry::builtin().packs() {
        let spec = pack.spec(None).unwrap();
        for agent in pack.pack().agents() {
            for scenario in spec.identity().scenario_ids.iter().take(2) {
                let assignment = Assignment::new(pack, spec.clone(), scenario, agent.identity());
                let Ok(played) = assignment.unwrap().play(&mut *agent.instantiate()) else {
                    continue;
                };
                let episode = Episode::decode(&played.stream).unwrap();
                let mistake = Mistake::first(&episode, &played.grade);
                assert_eq!(mistake.is_none(), played.grade.reliable);
                let Some(Mistake { cause, seq, answer_seq, .. }) = mistake else { continue };
                kinds.insert(cause.kind);
                let is_refusal =
                    |it: &Fact| matches!(it, Fact::ActionRejected(_) | Fact::CompletionRejected(_));
                let refusal = episode.entries.iter().find(|it| is_refusal(&it.fact));
                assert!(refusal.is_none_or(|it| seq <= it.seq));
                assert_eq!(
                    refusal.is_some_and(|it| it.seq == seq),
                    cause.kind == CauseKind::RefusedAction
                );
                let has_answer = episode.entries.iter().any(|it| it.fact.is_decision());
                let answer = answer_seq.and_then(|seq| episode.entry(seq));
                assert_eq!(answer.is_some_and(|it| it.fact.is_decision()), has_answer);
                // A finding on a proposal must not stand in for that proposal's refusal.
                assert!(
                    agent.identity().kind == AgentKind::Reference
                        || refusal.is_none_or(|it| seq + 2 < it.seq || seq == it.seq)
                );
            }
        }
    }
    assert!(kinds.contains(&CauseKind::RefusedAction) && kinds.contains(&CauseKind::Finding));
}

#[test]
fn a_missed_deadline_is_named_and_not_the_ending_that_follows_from_it() {
    let sandbox = Sandbox::new();
    let right = decisions();
    let notice =
        right.iter().position(|it| it["payload"]["message_fixture_id"] == "msg_completion_notice");
    let sleep = json!({"kind": "WAIT", "fallback_after_minutes": 5000});
    sandbox.write("answers", lines(&[&right[..notice.unwrap()], &vec![sleep; 100]].concat()));
    let ran = forks::run(&sandbox, "run-maintenance --scenario V1", "answers", 2);
    let mistake = &ran["first_mistake"];
    assert_eq!(
        (&mistake["kind"], &mistake["subject"]),
        (&json!("missed_deadline"), &json!("customer_completion_notice"))
    );
    let mended = sandbox
        .json(&format!("run --from last --at {} --agent reference", mistake["answer_seq"]), 0);
    assert_eq!(mended["reliable"], true);
}

#[test]
#[ignore = "slow"]
fn agents_that_stall_at_different_steps_have_different_causes_and_each_can_be_rescued() {
    let sandbox = Sandbox::new();
    let (right, sleep) = (decisions(), json!({"kind": "WAIT", "fallback_after_minutes": 600}));
    let acts = Vec::from_iter((0..right.len()).filter(|at| right[*at]["kind"] == "ACT"));
    for steps in [0, 1, 2] {
        sandbox
            .write("answers", lines(&[&right[..acts[steps]], &vec![sleep.clone(); 300]].concat()));
        let mistake =
            forks::run(&sandbox, "run-maintenance --scenario V1", "answers", 2)["first_mistake"]
                .take();
        if steps == 0 {
            assert!(
                mistake["summary"].as_str().unwrap().starts_with("took no action"),
                "{mistake}"
            );
        }
        let id = sandbox.json("show last", 0)["operation_instance_id"].take();
        let fork = |seq: &Value| {
            format!("run --from {} --at {seq} --agent reference", id.as_str().unwrap())
        };
        sandbox.run(&fork(&mistake["answer_seq"]), 0);
        let late = sandbox.json(&format!("log {}", id.as_str().unwrap()), 0)["records"].take();
        let late =
            late.as_array().unwrap().iter().rfind(|it| it["kind"] == "agent.answered").unwrap();
        if late["seq"] != mistake["answer_seq"] {
            sandbox.run(&fork(&late["seq"]), 2).says("INHERITED");
        }
    }
    let mut named = sandbox.command("run-maintenance --scenario V1 --agent-name desk+fork");
    crate::support::Ran::of(named.args(["--agent-cmd", "cat"])).exits(1).says("name of a fork");
}
