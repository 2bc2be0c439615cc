//! Against the files that SystemBench 0.1.1 wrote.

use std::fs;

use operatebench::{
    evaluator::{
        stats::Random,
        suite::{Evaluators, Report},
    },
    projections::{
        pyjson::{self, Value as Exact},
        suite::{Suite, SystemResult},
    },
};
use serde_json::Value;

use crate::support::{Ran, Sandbox, conformance};

const REPORTS: [&str; 4] = [
    "basic_report.json",
    "baseline/report.json",
    "candidate_ok/report.json",
    "candidate_regressed/report.json",
];

fn text(file: &str) -> String {
    fs::read_to_string(conformance(&format!("systembench/{file}"))).unwrap()
}

fn expected(key: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(&text("expected.json")).unwrap()[key].as_array().unwrap().clone()
}

/// `value` with what `path` leads to replaced, or removed. Every other number keeps its bits.
fn edited(value: &Exact, path: &[&str], new: Option<&Exact>) -> Option<Exact> {
    let Some((step, rest)) = path.split_first() else { return new.cloned() };
    let within =
        |key: &str, it: &Exact| if key == *step { edited(it, rest, new) } else { Some(it.clone()) };
    Some(match value {
        Exact::Array(items) => {
            items.iter().enumerate().filter_map(|(at, it)| within(&at.to_string(), it)).collect()
        }
        other => Exact::Object(
            other
                .as_object()?
                .iter()
                .filter_map(|(key, it)| Some((key, within(key, it)?)))
                .collect(),
        ),
    })
}

#[test]
#[ignore = "needs the conformance files"]
fn every_compare_case_gives_its_exit_code_fingerprint_and_bytes() {
    let cases = expected("compare_cases");
    assert_eq!(cases.len(), 16);
    for case in cases {
        let sandbox = Sandbox::new();
        let mut args: Vec<String> = serde_json::from_value(case["args"].clone()).unwrap();
        let mut candidate = text(&args[2]);
        if let Some(edit) = case.get("edit_candidate_first") {
            let path: Vec<_> = edit["pointer"].as_str().unwrap().split('/').skip(1).collect();
            let report = Exact::parse(&candidate).unwrap();
            candidate = edited(&report, &path, edit.get("set").map(Exact::of).as_ref())
                .unwrap()
                .canonical();
        }
        sandbox.write("a.json", text(&args[1]));
        sandbox.write("b.json", candidate);
        args.splice(1..3, ["a.json", "b.json", "--output", "out.json"].map(String::from));
        let ran = Ran::of(sandbox.systembench("").args(args))
            .exits(case["exit_code"].as_i64().unwrap() as i32);
        if let Some(refusal) = case["refused"].as_str() {
            assert_eq!(ran.says(refusal).stdout, "");
            continue;
        }
        assert_eq!(
            ran.json()["comparison_fingerprint"],
            case["comparison_fingerprint"],
            "{}",
            case["name"]
        );
        assert_eq!(ran.stdout, sandbox.read("out.json"));
        if let Some(file) = case["stdout_equals_file"].as_str() {
            assert_eq!(ran.stdout, text(file));
        }
    }
}

#[test]
#[ignore = "needs the conformance files"]
fn summaries_and_intervals_are_recomputed_bit_for_bit() {
    for file in REPORTS {
        let report = Report::read(&conformance(&format!("systembench/{file}")), "the").unwrap();
        let stated = Exact::parse(&text(file)).unwrap()["summary"].canonical();
        assert_eq!(pyjson::compact(&report.summary().unwrap()), stated, "{file}");
    }
}

#[test]
#[ignore = "needs the conformance files"]
fn every_stored_evaluation_is_given_again() {
    for file in REPORTS {
        let report = Exact::parse(&text(file)).unwrap();
        let suite = Suite::from_value(file, report["suite"].clone()).unwrap();
        let panel = Evaluators::default().needed_by(&suite);
        for row in report["results"].as_array().unwrap() {
            let scenario =
                &suite.scenarios()[suite.position(row["scenario_id"].as_str().unwrap()).unwrap()];
            let result = SystemResult::parse(&row["system_result"].canonical(), "").unwrap();
            assert_eq!(pyjson::compact(&result), row["system_result"].canonical());
            let assessment = panel.assess(scenario, &result);
            assert_eq!(pyjson::compact(assessment.evaluations()), row["evaluations"].canonical());
        }
    }
}

#[test]
#[ignore = "needs the conformance files"]
fn the_unmodified_suites_run_and_compare_with_the_stored_reports() {
    let sandbox = Sandbox::new();
    for file in
        ["basic_suite.json", "basic_report.json", "support_suite.json", "baseline/report.json"]
    {
        sandbox.borrow(&format!("systembench/{file}"));
    }
    let ran = sandbox.bench("run basic_suite.json --trials 2 --strict --min-pass-rate 1", 0);
    let ours = sandbox.report(&ran);
    let theirs = text("basic_report.json").parse::<Value>().unwrap();
    assert_eq!(shape(&ours), shape(&theirs));
    for key in ["fingerprints", "manifests", "configuration", "suite"] {
        assert_eq!(ours[key], theirs[key]);
    }
    sandbox.bench(&format!("compare basic_report.json {}", ran.report()), 0);
    sandbox.bench(&format!("compare {} basic_report.json", ran.report()), 0);

    sandbox.write("budget.json", r#"{"max_tool_calls":6}"#);
    let ran = sandbox
        .bench("run support_suite.json --trials 4 --seed 7 --budget-manifest budget.json", 0);
    ran.says("unknown key `reviewer`").says("constraints.max_turns: not checked");
    sandbox.bench(&format!("compare report.json {}", ran.report()), 1).says("pass_rate   FAIL");
}

#[test]
#[ignore = "needs the conformance files"]
fn a_run_of_the_basic_suite_is_regraded_under_changed_expectations_and_verifies() {
    let sandbox = Sandbox::new();
    sandbox.borrow("systembench/basic_suite.json");
    sandbox.bench("run basic_suite.json --trials 2", 0);
    sandbox.write("changed.json", text("basic_suite.json").replace(r#"["42"]"#, r#"["43"]"#));
    sandbox.run("keygen --output key", 0);
    let regraded = sandbox.json("regrade --suite changed.json --key key --reason note:1", 0);
    assert_eq!(["changed", "unchanged", "refused"].map(|key| &regraded[key]), [2, 2, 0]);

    fs::remove_file(sandbox.path("changed.json")).unwrap();
    sandbox.run("export --output all.jsonl", 0);
    let verified = sandbox.json("verify all.jsonl", 0);
    assert!(verified["corrections"] == 4 && verified["verdicts"]["corrections"] == "pass");
}

/// `value` with only its keys and the kinds of its values.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), shape(it))).collect()
        }
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Number(number) => number.is_f64().into(),
        Value::String(_) => "".into(),
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs the conformance files"]
fn the_generator_and_the_canonical_form_match_their_vectors() {
    for vector in expected("prng") {
        let mut random = Random::new(vector["seed"].as_i64().unwrap().into());
        for drawn in
            vector.get("first_u32").or(vector.get("first_draws")).unwrap().as_array().unwrap()
        {
            let next = match vector["n"].as_u64() {
                Some(bound) => random.below(bound as u32),
                None => random.next_u32(),
            };
            assert_eq!(*drawn, next);
        }
    }
    for vector in expected("canonical_json") {
        let value = Exact::parse(vector["input"].as_str().unwrap()).unwrap();
        assert_eq!(vector["canonical"], value.canonical());
        assert_eq!(vector["fingerprint"], value.fingerprint().to_string());
    }
}
