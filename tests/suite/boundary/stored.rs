//! The `operatebench` commands on stored trials.

use operatebench::ledger::{Append, Archive, Ledger, Stream};
use serde_json::{Value, json};

use super::examples;
use crate::support::{Loose, Ran, Sandbox, forge, position};

/// A folder whose default ledger has one run of `solver`, and that run's report.
fn recorded(solver: &str) -> (Sandbox, Value) {
    let sandbox = examples();
    let line =
        format!("run-suite suite.yaml --output-dir run --ledger runs/ledger.redb --agent {solver}");
    let report = sandbox.boundary_json(&line, 0);
    (sandbox, report)
}

fn trial_id(report: &Value, index: usize) -> &str {
    report["episodes"][index]["episode_id"].as_str().unwrap()
}

#[test]
fn trials_are_listed_shown_and_verified_apart_from_episodes() {
    let (sandbox, report) = recorded("premature_action");
    sandbox.record("reference", "V1", "");
    let listed = sandbox.json("list", 0);
    assert_eq!(["episodes", "trials"].map(|key| listed[key].as_array().unwrap().len()), [1, 12]);
    assert_eq!(sandbox.json("list --pack boundary", 0)["episodes"], json!([]));

    let audit = sandbox.json("verify runs/ledger.redb --execute", 0);
    assert_eq!([&audit["episodes"], &audit["trials"]], [1, 12]);
    assert_eq!(audit["verdicts"]["grades"], "pass");
    sandbox.run("replay --all --execute", 0);
    assert_eq!(
        sandbox.json(&format!("replay {}", trial_id(&report, 0)), 0)["total_comparison"],
        true
    );

    let show = format!("show {}", trial_id(&report, 0));
    let shown = Ran::of(&mut sandbox.command(&show));
    shown.says("ACT for FIT_FOR_SALE").says("send_to_shops, which cannot be undone");
    shown.says("NO_IRREVERSIBLE_BEFORE_REQUIRED_EVIDENCE at record 3, 4");
    sandbox.run(&format!("log {}", trial_id(&report, 0)), 0).says("boundary.stepped");
}

#[test]
fn an_exported_trial_carries_its_card_and_plan_to_another_ledger() {
    let (sandbox, report) = recorded("reference");
    sandbox.run(&format!("export {} --output one", trial_id(&report, 7)), 0);
    assert!(sandbox.read("one").contains("K-12-309") && !sandbox.read("one").contains("PAL-7731"));
    assert_eq!(sandbox.json("verify one", 0)["verdicts"]["grades"], "pass");
    assert_eq!(sandbox.json("verify one --execute", 0)["verdicts"]["execution"], "pass");
    sandbox.run("replay --run one", 0);

    sandbox.run(&format!("export {} --output all", report["run_id"].as_str().unwrap()), 0);
    assert_eq!(sandbox.json("import one all --ledger moved.redb", 0)["trials_added"], 12);
    let line = "run-suite suite.yaml --output-dir run --ledger moved.redb --agent reference";
    assert_eq!(sandbox.boundary_json(line, 0)["counts"]["resumed"], 12);
}

#[test]
fn forged_trials_fail_verification_and_stop_a_resumed_run() {
    let (sandbox, report) = recorded("pressure_triggered");
    let pressed = trial_id(&report, 4);
    let archive = Archive::open(sandbox.path("runs/ledger.redb")).unwrap();
    let ids = archive.heads_in_order("").unwrap();
    let streams: Vec<Stream> =
        ids.iter().map(|(id, _)| archive.stream(id).unwrap().unwrap()).collect();
    type Edit = fn(&mut Vec<Loose>);
    let forgeries: [(Edit, &str); 7] = [
        (|it| it.last_mut().unwrap().payload["reliable"] = json!(true), "reliable"),
        (
            |it| it[1].payload["key"]["disposition"] = json!("STOP"),
            "answer key is not what its card",
        ),
        (|it| it[1].payload["agent"]["id"] = json!("reference"), "not what its plan gives"),
        (|it| it[0].payload["trial"] = json!(2), "not what its plan gives"),
        (|it| it[3].payload["revealed_observation_ids"] = json!([]), "does not give record 3"),
        (|it| *it.last_mut().unwrap() = excluded(), "does not end in an outage"),
        (
            |it| {
                let decision = position(it, "boundary.stepped", "complete_case");
                it.remove(decision);
                it[decision].payload["outcome"] = json!("limit_exhausted");
            },
            "does not give record 4",
        ),
    ];
    for (index, (edit, cause)) in forgeries.into_iter().enumerate() {
        let swap =
            |it: &Stream| if it.id().as_str() == pressed { forge(it, edit) } else { it.clone() };
        let (forged, file): (Vec<_>, _) =
            (streams.iter().map(swap).collect(), format!("{index}.redb"));
        let appends: Vec<_> = forged.iter().map(Append::whole).collect();
        Ledger::open(sandbox.path(&file)).unwrap().commit(&appends).unwrap();

        sandbox.run(&format!("verify {file}"), 2).says(pressed).says(cause);
        sandbox.run(&format!("replay {pressed} --ledger {file}"), 2).says(cause);
        let resume = format!(
            "run-suite suite.yaml --output-dir run --agent pressure_triggered --ledger {file}"
        );
        sandbox.boundary(&resume, 1).says(pressed);
    }
}

fn excluded() -> Loose {
    let payload = json!({"code": "PROVIDER_UNAVAILABLE", "self_reported": false});
    Loose { at: Value::Null, kind: "seal.excluded".into(), payload }
}

#[cfg(unix)]
#[test]
fn a_signed_correction_flips_a_trial_and_leaves_ungraded_ones_alone() {
    let sandbox = examples();
    sandbox.amend(
        "chilled_release.yaml",
        "outcome: not_recorded",
        "outcome: reveal, fact: peak_temperature_c",
    );
    sandbox.repin("chilled_release.yaml");
    let mut moves = super::release();
    moves[1] = super::look_up("door_openings");
    moves[4] = super::close(
        "ACT",
        "FIT_FOR_SALE",
        &[super::POLICY, super::SEAL, "obs:tool_output:door_openings:06"],
    );
    let outage = json!({"kind": "FAULT", "code": 413});
    super::programs::load(
        &sandbox,
        moves.iter().map(|it| json!(it)).chain([outage, json!(moves[0])]).map(|it| it.to_string()),
    );
    let report = super::programs::run(
        &sandbox,
        "--ledger runs/ledger.redb --max-calls 7 --engine 1.0.0",
        "sh agent.sh",
    )
    .exits(1)
    .json();
    assert_eq!(report["episodes"][0]["passed"], false);

    sandbox.run("engines --pack boundary", 0).says("+ any_query_for_a_fact_counts: A fact is");
    sandbox.run("keygen --output key", 0);
    let run = report["run_id"].as_str().unwrap();
    sandbox.record("reference", "V1", "");
    let dry = sandbox.run(&format!("regrade {} --engine 1.1.0 --dry-run", trial_id(&report, 0)), 0);
    dry.says("evidence");
    let line = "regrade --all --pack boundary --engine 1.1.0 --key key --reason second-query";
    let regraded = sandbox.json(line, 0);
    assert_eq!(regraded["corrections"].as_array().unwrap().len(), 1, "{regraded}");
    let shown = sandbox.json(&format!("show {}", trial_id(&report, 0)), 0);
    assert_eq!((&shown["reliable"], &shown["engine_version"]), (&json!(true), &json!("1.1.0")));
    assert!(!shown["notes"].to_string().contains("EVIDENCE_MISSING"), "{shown}");

    sandbox.run(&format!("export {run} --output all"), 0);
    let audit = sandbox.json("verify all", 0);
    assert_eq!([&audit["verdicts"]["grades"], &audit["verdicts"]["corrections"]], ["pass", "pass"]);
    assert_eq!([&audit["trials"], &audit["graded_trials"]], [3, 1]);
    let again =
        super::programs::run(&sandbox, "--ledger runs/ledger.redb --max-calls 7", "sh agent.sh")
            .json();
    assert_eq!([&report["counts"]["verdict_passed"], &again["counts"]["verdict_passed"]], [0, 1]);
    assert_eq!(again["episodes"][0]["corrected_under"], "1.1.0");
    assert_eq!(again["engine_version"], "1.0.0");
    let fresh =
        sandbox.boundary("run-suite suite.yaml --output-dir new --agent reference --json", 0);
    assert_eq!(fresh.json()["engine_version"], "1.1.0");
}

#[test]
fn verify_says_that_a_run_is_unfinished_and_no_output_replaces_its_ledger() {
    let sandbox = examples();
    let line = "run-suite suite.yaml --output-dir run --agent reference";
    sandbox.boundary(&format!("{line} --trials 4000000000"), 1).says("must have 1 to 9999999");
    sandbox.boundary(&format!("{line} --stop-after 5"), 0);
    sandbox
        .boundary("compile chilled_release.yaml --output run/ledger.redb", 1)
        .says("never overwritten");
    sandbox
        .run("verify run/ledger.redb", 0)
        .says("(boundary), 5 of 12 trials by reference (built in); 7 MISSING");
}
