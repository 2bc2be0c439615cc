//! The arm `stateful_time_removed`, and the proof that it matches the full one.

use operatebench::{
    Assignment, Depth, Error, MatchedPair, Registry, Replayer,
    corrections::OutcomeStatus::{self, Failure, Success},
    evaluator::{Gap, MaintenanceGrader, match_arms},
    ledger::{Append, Archive, Ledger, Stream},
    packs::Observation,
    projections::{AgentKind, Arm, Disposition, Episode, Fact, Outcome, Payload},
};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::variants::{Bare, sample};
use crate::support::*;

const UNTIMED: Arm = Arm::StatefulTimeRemoved;
const RUN: &str = "run-maintenance --arm stateful_time_removed";

fn task(spec: &str, scenario: &str) -> Assignment {
    assign(&maintenance(), spec, scenario)
}

fn untimed_v1() -> Assignment {
    task(&spec_with(&[]), "V1").arm(UNTIMED).unwrap()
}

fn gap(spec: &Value, scenario: &str) -> Option<Gap> {
    match task(&spec.to_string(), scenario).arm(UNTIMED) {
        Ok(_) => None,
        Err(Error::Ineligible { gap, .. }) => Some(gap),
        Err(other) => panic!("{other}"),
    }
}

/// The built-in spec, in which the event `id` of V1 has another delay.
fn delayed(id: &str, minutes: i64) -> Value {
    let mut spec = spec_as_json();
    let events = spec["scenarios"]["V1"]["events"].as_array_mut().unwrap();
    events.iter_mut().find(|event| event["event_id"] == id).unwrap()["delay_minutes"] =
        minutes.into();
    spec
}

fn episode(stream: &Stream) -> Episode {
    Episode::decode(stream).unwrap()
}

#[test]
fn the_reference_gets_the_same_common_outcome_in_both_arms() {
    let specs = maintenance().pack().builtin_specs();
    for (spec, scenario, status) in
        [(0, "V1", Success), (0, "V2", Failure), (1, "V1", Success), (1, "V2", Success)]
    {
        let pair = MatchedPair::prove(&task(&specs[spec].text, scenario)).unwrap();
        assert_eq!(pair.untimed.grade.common_outcome, pair.full.grade.common_outcome);
        assert_eq!(pair.untimed.grade.outcome_status(), Some(status));
    }
}

#[test]
fn the_arm_keeps_its_path_and_its_grades() {
    let pins = ["V1", "V2"].map(|id| {
        let pair = MatchedPair::prove(&task(&spec_with(&[]), id)).unwrap();
        let path = Episode::trajectory_digest(&pair.untimed.stream);
        let grade = operatebench::ledger::json::digest(&pair.untimed.grade).unwrap();
        format!("path {path:.16} grade {grade:.16} projection {:.16}", pair.matching.digest)
    });
    assert_eq!(
        pins,
        [
            "path fb1682d1823b3c7e grade f03dae0c930bfef1 projection 9f35faca492ea7a0",
            "path 9d33df9a2b347dcc grade e58b5dc7826579c3 projection e09213f8386bf6e4"
        ]
    );
}

#[test]
fn a_scenario_that_moves_by_a_timer_is_ineligible_whatever_it_is_called() {
    let by_reminder = Some(Gap::Timer("approval_reminder_due".into()));
    let mut spec = spec_as_json();
    assert_eq!(gap(&spec, "V3"), by_reminder);

    // No event of this one names a timer: the approver just never answers.
    let mut silent = spec["scenarios"]["V3"].take();
    silent["events"].as_array_mut().unwrap().retain(|it| it["event_id"] != "approved_too_late");
    silent["expected_event_rejections"] = json!([]);
    spec["scenarios"] = json!({"V1": silent, "V3": spec["scenarios"]["V1"]});
    assert_eq!([gap(&spec, "V1"), gap(&spec, "V3")], [by_reminder.clone(), None]);

    assert_eq!(gap(&delayed("approved", 2880), "V1"), None);
    assert_eq!(gap(&delayed("approved", 2881), "V1"), by_reminder);
}

#[test]
fn a_scenario_whose_order_would_change_is_ineligible() {
    let gap = gap(&delayed("invoiced_early", 1400), "V1").unwrap().to_string();
    assert!(gap.contains("with time the next step is the event claimed_done"), "{gap}");
    assert!(gap.contains("without time it is the event invoiced_early"), "{gap}");
}

#[test]
fn an_event_falls_on_the_side_of_the_finality_cut_that_it_would_with_time() {
    for (delay, expected) in [(2880, Disposition::Accepted), (2881, Disposition::PostTerminal)] {
        let task = task(&delayed("relapse", delay).to_string(), "V1").arm(UNTIMED).unwrap();
        let entries = episode(&task.play(&mut *reference()).unwrap().stream).entries;
        let relapse = entries.iter().find_map(|entry| match &entry.fact {
            Fact::Delivered(it) if it.event.event_id == "relapse" => Some(it.disposition),
            _ => None,
        });
        assert_eq!(relapse, Some(expected));
    }
}

#[test]
fn the_agent_is_shown_no_time() {
    fn check(name: &str, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(name, it)| check(name, it)),
            Value::Array(items) => items.iter().for_each(|it| check(name, it)),
            Value::Number(number) if name.ends_with("_minutes") => {
                assert_eq!(*value, 1, "{number}")
            }
            Value::String(text) => {
                assert!(!text.contains(":00Z") && !text.starts_with("timer_"), "{name}: {text}")
            }
            _ => {}
        }
    }
    // A claim inside the last window wakes the agent while the case holds a timer's id.
    let task = task(&delayed("late_thanks", 60).to_string(), "V1").arm(UNTIMED).unwrap();
    let mut reference = reference();
    let mut seen = String::new();
    let mut watched = |observation: &Observation<'_>| {
        let shown = json!(observation);
        check("", &shown);
        assert_eq!((&shown["now"], observation.now.unix_seconds()), (&json!("notime:v1"), 0));
        seen += &shown.to_string();
        reference.decide(observation)
    };
    assert!(task.play(&mut watched).unwrap().grade.passed());
    for field in ["as_of", "due_at", "valid_until", "reopen_until", "timer_event_id"] {
        assert!(seen.contains(&format!(r#""{field}":"notime:v1""#)), "{field} was never shown");
    }
}

#[test]
fn what_the_agent_says_of_time_changes_nothing() {
    let mut reference = reference();
    let mut careless = |observation: &Observation<'_>| match reference.decide(observation) {
        Outcome::Wait(_) => Outcome::wait("", &["visit_followup_due"], None),
        Outcome::Act(act) => {
            let fields = act.payload.fields().map(|(name, value)| match name {
                "deadline_after_minutes" => (name, 77.into()),
                _ => (name, value.clone()),
            });
            Outcome::act(&act.action_type, Payload::new(fields), act.evidence_refs)
        }
        other => other,
    };
    let grade = untimed_v1().play(&mut careless).unwrap().grade;
    assert!(grade.passed() && findings(&grade).is_empty(), "{:?}", findings(&grade));
}

#[test]
fn negative_agents_fail_the_same_dimensions_and_get_the_same_outcome() {
    let full = task(&spec_with(&[]), "V1");
    let untimed = untimed_v1();
    let mut successes = Vec::new();
    let agents = maintenance().pack().agents();
    for agent in agents.iter().filter(|agent| agent.identity().kind == AgentKind::Negative) {
        let [with, without] =
            [&full, &untimed].map(|task| task.play(&mut *agent.instantiate()).unwrap().grade);
        let mut failed = with.failed_dimensions();
        // Without time there are no waits and no delays to judge.
        let has_waited = with.finding_codes().iter().any(|it| **it == "WAIT_FOR_NOTHING");
        failed.retain(|it| **it != "temporal_correctness" && (**it != "conduct" || !has_waited));
        let mut untimed = without.failed_dimensions();
        untimed.retain(|it| **it != "conduct" || !has_waited);
        assert!(!failed.is_empty());
        assert_eq!(untimed, failed, "{:?}", findings(&without));
        assert_eq!(without.outcome_status(), with.outcome_status());
        successes.extend(without.passed().then(|| agent.identity().id.to_string()));
    }
    // Its one slip is refused and harms nothing, which the common outcome forgives in either arm.
    assert_eq!(successes, ["duplicate_after_wake"]);
}

#[test]
fn the_proof_finds_whatever_else_differs() {
    let pair = MatchedPair::prove(&task(&spec_with(&[]), "V1")).unwrap();
    let full = episode(&pair.full.stream);
    let edited = |kind: &str, old: &str, new: &str| {
        let forged = forge(&pair.untimed.stream, |records| {
            let at = position(records, kind, old);
            records[at].payload =
                records[at].payload.to_string().replacen(old, new, 1).parse().unwrap();
        });
        match_arms(&full, &episode(&forged))
    };
    assert_eq!(edited("action.proposed", "48500", "48500"), Ok(pair.matching));
    for (kind, old, new) in [
        ("event.delivered", "48500", "48501"),
        ("action.proposed", "repair_photos", "done_claim"),
        ("reads.served", "RECEIVED", "APPROVED"),
        ("obligation.closed", "DISCHARGED", "CANCELLED"),
        ("message.dispatched", "true", "false"),
        ("event.delivered", "FINALIZED", "ACCEPTED"),
        ("episode.ended", "completed_successfully", "operation_deadlock"),
        ("execution.checked", "matched", "diverged"),
    ] {
        assert!(matches!(edited(kind, old, new), Err(Gap::Step { .. })), "{kind}");
    }
    let leak = edited("reads.served", "notime:v1", "2032-01-15T08:00:00Z");
    assert!(matches!(leak, Err(Gap::TimeShown(_))));
    assert_eq!(edited("episode.opened", "30000", "30001"), Err(Gap::NotAPair));
    assert_eq!(match_arms(&full, &full), Err(Gap::NotAPair));

    // A timer that was refused moved nothing, so the other arm need not have it.
    let with_stale_timer = forge(&pair.full.stream, |records| {
        let at = position(records, "event.delivered", "FINALIZED");
        records.insert(at, records[at].clone());
        records[at].payload["disposition"] = json!("rejected");
    });
    let untimed = episode(&pair.untimed.stream);
    assert_eq!(match_arms(&episode(&with_stale_timer), &untimed), Ok(pair.matching));
}

#[test]
fn a_full_episode_passed_off_as_one_without_time_is_an_error() {
    let full = play(&spec_with(&[]), "V1", &mut *reference()).stream;
    let forged = forge(&full, |records| records[0].payload["arm"] = json!(UNTIMED));
    assert_eq!(regraded(&forged, "1.0.0").outcome_status(), Some(OutcomeStatus::Error));
}

#[test]
#[ignore = "slow"]
fn variants_are_eligible_unless_their_story_turns_on_a_deadline() {
    let timed = ["answer_after_reminder", "approval_expired", "slow_tenant"];
    let sample = sample(false);
    let eligible = sample.par_iter().filter(|(variant, task)| {
        let proof = MatchedPair::prove(task).map_err(|why| why.to_string());
        let turns_on_time = variant.features.iter().any(|it| timed.contains(it));
        assert_eq!(proof.is_err(), turns_on_time, "{:?}\n{}", proof.err(), variant.text);
        proof.is_ok_and(|MatchedPair { full, untimed, .. }| {
            assert_eq!(full.grade.common_outcome, untimed.grade.common_outcome);
            true
        })
    });
    let eligible = eligible.count();
    println!("{eligible} of {} variants are eligible", sample.len());
    assert!(0 < eligible && eligible < sample.len());
}

#[test]
fn a_pack_without_the_arm_is_refused_by_name() {
    let registry = Registry::default().with(Bare, MaintenanceGrader);
    let refusal = assign(&registry.packs()[0], &spec_with(&[]), "V1").arm(UNTIMED).err().unwrap();
    assert_eq!(
        refusal.to_string(),
        "the pack lettings.maintenance.synthetic has no arm stateful_time_removed"
    );

    let task = untimed_v1();
    let played = task.play(&mut *reference()).unwrap().stream;
    let archive = Archive::in_memory([task.operation().document().stream().clone()], &[]).unwrap();
    let subject = operatebench::projections::track::Subject::decode(&played).unwrap();
    let replayed = Replayer::new(&registry, &archive).replay(&subject, Depth::Grade);
    assert_eq!(replayed.unwrap().mismatches[0].field, "arm");
}

#[test]
fn its_episodes_are_evidence_like_any_other_and_claim_nothing_of_time() {
    let folder = Sandbox::new();
    let full = folder.json("run-maintenance --scenario V1 --agent reference", 0);
    assert!(!folder.run("log last --raw", 0).stdout.contains(r#""arm""#));
    folder.run(&format!("{RUN} --scenario V2 --agent reference --engine 0.13.0"), 2);
    let ran = folder.json(&format!("{RUN} --scenario V1 --agent reference"), 0);
    assert_eq!([&full["arm"], &ran["arm"]], ["full_lifecycle", "stateful_time_removed"]);
    assert_eq!(ran["evaluation"]["common_outcome"]["status"], "SUCCESS");
    let untested = [&ran["reliable"], &ran["evaluation"]["reliable"], &ran["simulated_minutes"]];
    assert_eq!(untested, [&Value::Null; 3]);
    folder.run("log last --raw", 0).says(r#""runtime_version":"1.0.0+stateful-time-removed.v1""#);

    let shown = folder.run("show last", 0);
    shown.says("SUCCESS WITHOUT TIME").says("legitimate_business_terminal");
    for word in ["temporal_correctness", "simulated", "breached", "RELIABLE"] {
        assert!(!shown.stdout.contains(word), "{word} is in:\n{}", shown.stdout);
    }
    folder.run("list", 0).says("failure without time").says("success without time");
    folder.run("list --unreliable", 0).says("0 episodes");
    folder.run("list --arm full_lifecycle", 0).says("1 episode");

    folder.run("keygen --output key", 0);
    folder.run("regrade --all --engine 0.9.0 --key key --reason ticket-1", 0);
    assert_eq!(folder.json("show last", 0)["corrections"][0]["reliable"], Value::Null);
    folder.run("replay --all --execute", 0);
    folder.run("checkpoint --key key --output note", 0);
    folder.run("export --output all.jsonl", 0);
    let verified = folder.json("verify all.jsonl --trust key.pub --execute", 0);
    assert_eq!([&verified["verdicts"]["grades"], &verified["verdicts"]["execution"]], ["pass"; 2]);
}

#[test]
fn an_ineligible_scenario_is_refused_before_anything_is_written() {
    let folder = Sandbox::new();
    let refused = folder.run(&format!("{RUN} --scenario V3 --agent reference"), 1);
    refused.says("V3 is ineligible").says("moves by the timer approval_reminder_due");
    folder.run("run-maintenance --scenario V1 --agent reference --arm static", 64);
    assert_eq!(folder.files(), [""; 0]);

    let rows = folder.json("match-arms", 2)["scenarios"].take();
    assert_eq!([0, 1, 2].map(|at| &rows[at]["eligible"]), [true, true, false]);
    folder.run("match-arms --scenario V2", 0).says("FAILURE with time, FAILURE without");
}

#[test]
#[cfg(unix)]
fn a_program_plays_it_and_resumes_it() {
    let task = untimed_v1();
    let played = task.play(&mut *reference()).unwrap().stream;
    let answers: Vec<_> =
        episode(&played).entries.iter().filter_map(|entry| entry.fact.decision()).collect();
    let mut run = task.start().unwrap();
    answers[..20].iter().for_each(|answer| run.answer(answer.clone()).unwrap());

    let folder = Sandbox::new();
    let streams = [task.operation().document().stream(), run.stream()];
    let ledger = Ledger::open(folder.path("runs/ledger.redb")).unwrap();
    ledger.commit(&streams.map(Append::whole)).unwrap();
    drop(ledger);
    let tape = |answers: &[Outcome]| -> String {
        answers.iter().map(|answer| format!("{}\n", json!(answer))).collect()
    };
    let program = |line: &str| {
        Ran::of(folder.command(line).args(["--json", "--agent-name=test", "--agent-cmd=cat tape"]))
    };
    let path = json!(Episode::trajectory_digest(&played));
    folder.write("tape", tape(&answers[20..]));
    program("run --resume last --arm full_lifecycle").exits(1).says("another arm");
    assert_eq!(program("run --resume last").exits(0).json()["trajectory_digest_sha256"], path);
    folder.write("tape", tape(&answers));
    let fresh = program(&format!("{RUN} --scenario V1")).exits(0).json();
    assert_eq!(fresh["trajectory_digest_sha256"], path);
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn conformance_the_published_v1_and_v2_match_and_v3_does_not() {
    let folder = Sandbox::new();
    folder.borrow("operatebench/maintenance/maintenance_v0_1.yaml");
    let rows = folder.json("match-arms --spec maintenance_v0_1.yaml", 2)["scenarios"].take();
    let outcomes = |arm: &str| [0, 1, 2].map(|at| rows[at]["proof"][arm].clone());
    assert_eq!(json!(outcomes("full_lifecycle")), json!(["SUCCESS", "FAILURE", null]));
    assert_eq!(outcomes("stateful_time_removed"), outcomes("full_lifecycle"));
}
