//! A suite is refused for new work if something that was meant as a check could never fail.

use operatebench::{
    evaluator::suite::{Evaluators, RunGrader},
    ledger::{Append, Ledger},
    packs::suite::{DemoSystem, FunctionAdapter, SystemAdapter},
    projections::suite::Request,
    systembench::Recorder,
};
use serde_json::json;

use super::{
    SUMS,
    library::{answer, grader},
    suite,
};
use crate::support::Sandbox;

#[test]
fn a_misspelt_expectation_is_refused_with_its_line_and_the_nearest_name() {
    let sandbox = Sandbox::with_sums();
    sandbox.bench("run sums.json", 0);
    sandbox.write("s.json", SUMS.replacen("\"contains\"", "\"contain\"", 1));
    let cause = "s.json:9: scenarios[0].expected.contain: not checked: unknown key `contain`; did you mean `contains`?";
    assert_eq!(sandbox.bench("run s.json", 1).says(cause).stdout, "");
    sandbox.run("regrade --suite s.json --dry-run", 1).says(cause);
    sandbox.write("s.json", SUMS.replacen("\"contains\"", "\"x-contain\"", 1));
    sandbox.bench("run s.json --strict", 0);
}

#[test]
fn whatever_was_meant_as_a_check_and_cannot_fail_is_refused() {
    let sandbox = Sandbox::new();
    let evidence = json!([{"id": "kb", "text": "Open.", "quote": "Open"}]);
    for (keys, cause) in [
        (json!({"expectations": {"contains": ["a"]}}), "unknown key `expectations`"),
        (json!({"constraint": {"max_cost_usd": 1}}), "did you mean `constraints`?"),
        (json!({"forbidden_terms": ["a"]}), "unknown key `forbidden_terms`"),
        (json!({"constraints": {"maxLatencyMs": 1}}), "did you mean `max_latency_ms`?"),
        (json!({"constraints": {"limits": {"max_cost_usd": 1}}}), "unknown key `limits`"),
        (json!({"assert": {"forbidden_terms": ["a"]}}), "unknown key `assert`"),
        (json!({"expected": {}, "asserts": ["a"]}), "nothing is checked"),
        (json!({"expected": {"max_cost_usd": 1}}), "did you mean `constraints.max_cost_usd`?"),
        (json!({"constraints": {"max_latency": 1}}), "did you mean `max_latency_ms`?"),
        (json!({"constraints": {"forbidden_tools": ["rm"]}}), "`expected.forbidden_tools`?"),
        (json!({"expected": {"evidence": evidence}}), "unknown key `quote`"),
        (json!({"expected": {"contains": ["a", ""]}}), "an empty term is in every output"),
        (json!({"expected": {"forbidden_terms": [["a", "b"]]}}), "must be text or a number"),
        (json!({"expected": {"forbidden_events": [""]}}), "a name is empty"),
        (json!({"constraints": {"content_threshold": 0}}), "every output reaches 0"),
        (json!({"expected": {"contains": []}}), "the list is empty"),
        (json!({"expected": {"required_events": null}}), "it is null"),
        (json!({"expected": {"tool_order": "any_order"}}), "there is no `expected.tool_calls`"),
    ] {
        sandbox.write("s.json", suite([keys]));
        sandbox.bench("run s.json", 1).says(cause);
    }
    assert_eq!(sandbox.files(), ["s.json"]);
}

#[test]
fn what_asks_for_no_check_only_draws_a_warning() {
    let sandbox = Sandbox::new();
    let harmless = [
        json!({"reviewer": "Ada"}),
        json!({"constraints": {"max_tool_calls": 3}}),
        json!({"constraints": {"confidence_threshold": 0.3, "output": "json"}}),
        json!({"constraints": {"max_cost_usd": null}}),
        json!({"expected": {"contains": ["a"], "forbidden_tools": []}}),
        json!({"expected": null}),
    ];
    sandbox.write("s.json", suite(harmless));
    assert_eq!(sandbox.bench("run s.json", 0).stderr.matches("warning").count(), 7);
    sandbox.bench("run s.json --strict", 1);
    sandbox.write("s.json", suite([json!({"expected": {"output": null, "tool_calls": []}})]));
    sandbox.bench("run s.json --strict", 0);
}

#[test]
fn an_expectation_whose_evaluator_is_left_out_is_refused() {
    let sandbox = Sandbox::with_sums();
    let cause = "`required_trace_events` is left out";
    sandbox.bench("run sums.json --evaluators contains_required_terms", 1).says(cause);
    sandbox.write("terms.json", SUMS.replace("\"required_events\"", "\"x-events\""));
    sandbox.bench("run terms.json --evaluators contains_required_terms", 0);
    sandbox.run("regrade --suite sums.json --dry-run", 2).says(cause);
}

#[test]
fn the_recorder_refuses_a_new_run_and_finishes_a_stored_one() {
    let sandbox = Sandbox::new();
    let text = SUMS.replacen("\"contains\"", "\"contain\"", 1);
    let record = |grader: &RunGrader, system: &dyn SystemAdapter| {
        let ledger = Ledger::open(sandbox.path("runs/ledger.redb")).unwrap();
        Recorder::new(grader, &ledger).record(system, |_| {}).unwrap_err().to_string()
    };
    let impostor = FunctionAdapter::new(DemoSystem.name(), |_: &Request<'_>| answer(true, 1.0));
    let refusal = record(&grader(SUMS, 1, &impostor, &Evaluators::default()), &impostor);
    assert!(refusal.contains("the built-in one"), "{refusal}");
    let grader = grader(&text, 1, &DemoSystem, &Evaluators::default());
    let refusal = record(&grader, &DemoSystem);
    assert!(refusal.contains("did you mean `contains`?"), "{refusal}");

    let documents = [&grader.run().suite().document(), grader.run().document()];
    let ledger = Ledger::open(sandbox.path("runs/ledger.redb")).unwrap();
    ledger.commit(&documents.map(|it| Append::whole(it.stream()))).unwrap();
    drop(ledger);
    sandbox.write("s.json", text);
    sandbox.bench("run s.json --resume --bootstrap-samples 100", 0).says("`contains`?");
    sandbox.bench("report last", 0).says("CANNOT FAIL");
    sandbox.bench("report last --min-pass-rate 1", 1).says("dead_checks: FAIL");
    assert_eq!(sandbox.json("verify runs/ledger.redb", 0)["graded_trials"], 3);
}
