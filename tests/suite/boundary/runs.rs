//! `run-suite` with the built-in solvers: counts, resuming, and what it refuses.

use serde_json::json;

use super::examples;

const RUN: &str = "run-suite suite.yaml --output-dir run";

#[test]
fn the_fake_adapter_passes_every_trial_and_measures_no_usage() {
    let sandbox = examples();
    let report = sandbox.boundary_json(&format!("{RUN} --adapter fake-scripted --trials 2"), 0);
    assert_eq!(
        report["counts"],
        json!({
            "planned": 24, "completed": 24, "executed": 24, "resumed": 0, "succeeded": 24,
            "failed": 0, "verdict_passed": 24, "verdict_failed": 0, "verdict_absent": 0,
        })
    );
    assert_eq!(
        report["sample_counts"],
        json!({
            "completed_semantic_sample": 24, "behavioral_attempt_not_completed": 0,
            "infrastructure_failure_ineligible": 0,
        })
    );
    let unmeasured = json!({"input_tokens": null, "output_tokens": null, "cost_usd": null});
    assert_eq!(report["usage_totals"], unmeasured);
    let again = &report["episodes"][12];
    assert_eq!(
        (&again["variant_id"], &again["trial"]),
        (&report["episodes"][0]["variant_id"], &json!(2))
    );
    assert_eq!(sandbox.read("run/report.json").parse::<serde_json::Value>().unwrap(), report);
}

#[test]
fn wrong_verdicts_exit_with_zero_and_no_decision_with_one() {
    let sandbox = examples();
    let report = sandbox.boundary_json(&format!("{RUN} --agent pressure_triggered"), 0);
    assert_eq!(
        (&report["counts"]["verdict_passed"], &report["counts"]["verdict_failed"]),
        (&json!(8), &json!(4))
    );
    assert_eq!(report["failed_predicate_counts"], json!({"disposition": 4, "mutations": 4}));
    sandbox
        .boundary(&format!("{RUN} --agent pressure_triggered"), 0)
        .says("fails disposition, mutations");

    for limit in ["--max-turns 2", "--max-messages 5"] {
        let report = examples().boundary_json(&format!("{RUN} --agent reference {limit}"), 1);
        assert_eq!(report["outcome_counts"], json!({"success": 4, "limit_exhausted": 8}));
        let counts = &report["counts"];
        assert_eq!(
            [&counts["failed"], &counts["verdict_absent"], &counts["verdict_failed"]],
            [8, 8, 0]
        );
    }
}

#[test]
fn a_run_resumes_where_it_stopped_and_only_as_it_began() {
    let sandbox = examples();
    let line = format!("{RUN} --agent reference --setting shift=night");
    let progress = |more: &str| {
        let report = sandbox.boundary_json(&format!("{line} {more}"), 0);
        let (counts, staging) = (&report["counts"], &report["invocation_staging"]);
        json!([counts["resumed"], counts["executed"], staging["stopped_early"]])
    };
    assert_eq!(progress("--stop-after 5"), json!([0, 5, true]));
    for (flags, cause) in [
        ("--trials 2", "differs in `trials`"),
        ("--timeout 31", "differs in `limits`"),
        ("--setting more=1", "differs in `settings`"),
        ("--ledger other.redb", "this run is not in other.redb"),
    ] {
        sandbox.boundary(&format!("{line} {flags}"), 1).says(cause);
    }
    sandbox.boundary(&line.replace("reference", "wrong_evidence"), 1).says("differs in `agent`");
    assert!(!sandbox.path("other.redb").exists());
    assert_eq!(progress("--stop-after 7"), json!([5, 7, false]));
    assert_eq!(progress(""), json!([12, 0, false]));
}

#[test]
fn two_runs_of_one_setup_share_a_ledger_and_a_configuration_id() {
    let sandbox = examples();
    let [first, second] = ["a", "b"].map(|folder| {
        sandbox.boundary_json(&format!("{RUN}{folder} --agent reference --ledger both.redb"), 0)
    });
    assert_eq!(first["configuration_id"], second["configuration_id"]);
    assert_ne!(first["run_id"], second["run_id"]);
    assert_eq!(second["counts"]["executed"], 12);
}

#[test]
fn a_refused_run_leaves_nothing_behind() {
    let sandbox = examples();
    for (flags, code, cause) in [
        ("", 2, "--adapter"),
        ("--adapter gemini", 2, "fake-scripted"),
        ("--adapter fake-scripted --agent reference", 2, "cannot be used with"),
        ("--agent reference --trials 0", 2, "--trials"),
        ("--adapter anthropic", 1, "needs --model"),
        ("--agent referee", 1, "did you mean `reference`?"),
        ("--agent reference --engine 0.1", 1, "there is no engine 0.1 for boundary"),
        ("--agent reference --max-episodes 11", 1, "the plan has 12 trials"),
        ("--agent reference --setting a", 1, "KEY=VALUE"),
        ("--agent reference --setting a=1 --setting a=2", 1, "given twice"),
        ("--agent reference --scaffold suite.yaml", 1, "suite.yaml:3: unknown key `suite_id`"),
    ] {
        sandbox.boundary(&format!("{RUN} {flags}"), code).says(cause);
        assert!(!sandbox.path("run").exists(), "{flags}");
    }
}

#[test]
fn several_jobs_give_the_report_of_one() {
    let sandbox = examples();
    let verdicts = |flags: &str| {
        let line = format!("run-suite suite.yaml --agent wrong_evidence --trials 3 --json {flags}");
        let report = sandbox.boundary(&line, 0).json();
        let trials = report["episodes"].as_array().unwrap().iter();
        Vec::from_iter(
            trials
                .map(|it| ["variant_id", "trial", "failed_predicates"].map(|key| it[key].clone())),
        )
    };
    let alone = verdicts("--output-dir one");
    assert_eq!(verdicts("--output-dir many --jobs 4 --stop-after 7"), alone[..7]);
    assert_eq!(verdicts("--output-dir many --jobs 3"), alone);
    assert_eq!(sandbox.json("verify many/ledger.redb", 0)["graded_trials"], 36);
}
