//! `systembench run` with the demo system.

use serde_json::{Value, json};

use super::{SUMS, fingerprint, suite};
use crate::support::Sandbox;

#[test]
fn a_run_writes_a_sealed_report_that_reads_back() {
    let sandbox = Sandbox::with_sums();
    sandbox.write("system.json", r#"{"release": 2.50}"#);
    let ran = sandbox
        .bench("run sums.json --trials 2 --seed -3 --strict --system-manifest system.json", 0);
    ran.says("Pass rate: 100.0%").says("pass under fault  100.0% (2 of 2)");
    assert_eq!(ran.report(), format!("runs/{}/report.json", ran.run_id()));
    let report = sandbox.report(&ran);
    assert_eq!(
        report["report_fingerprint"],
        fingerprint(&sandbox.read(ran.report()), "report_fingerprint")
    );
    assert_eq!(report["configuration"]["bootstrap_seed"], -3);
    assert_eq!(report["manifests"]["system"]["declared"]["configuration"], json!({"release": 2.5}));
    let explained = sandbox.bench(&format!("summary runs/{} --json", ran.run_id()), 0).json();
    assert_eq!(explained["summary"], report["summary"]);
    let figures = sandbox.read(&format!("runs/{}/figures.json", ran.run_id()));
    assert_eq!(explained["figures"], figures.parse::<Value>().unwrap());
    assert_eq!(sandbox.bench("run sums.json --json", 0).json()["trial_count"], 3);
}

#[test]
fn an_expected_output_is_checked_unless_its_evaluator_is_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite([json!({"expected": {"output": "7"}})]));
    let ours = sandbox.bench("run s.json", 0);
    ours.says("Pass rate: 0.0%").says("exact_match");
    sandbox.bench("run s.json --json --min-pass-rate 0.5", 1).says("min_pass_rate: FAIL");
    let flag = "--evaluators contains_required_terms,latency_slo,cost_slo,required_trace_events";
    let theirs = sandbox.bench(&format!("run s.json {flag}"), 0);
    theirs.says("Pass rate: 100.0%").says("`exact_match` is left out");
    sandbox.bench(&format!("compare {} {}", theirs.report(), ours.report()), 1).says(flag);
}

#[test]
fn a_suites_name_stays_inside_the_output_folder() {
    let sandbox = Sandbox::new();
    for name in ["../../up", "/root", "..", &"é".repeat(300)] {
        sandbox.write("s.json", SUMS.replace("\"sums\"", &format!("\"{name}\"")));
        let ran = sandbox.bench("run s.json --output out/in", 0);
        assert_eq!(sandbox.report(&ran)["suite"]["name"], name);
    }
    assert_eq!(sandbox.files(), ["out", "runs", "s.json"]);
    assert_eq!(sandbox.path("out/in").read_dir().unwrap().count(), 4);
}

#[test]
fn what_cannot_be_run_is_refused_before_anything_is_written() {
    let sandbox = Sandbox::with_sums();
    for (old, new, says) in [
        (r#""id": "index-down""#, r#""id": 7"#, "s.json:14: scenarios[1].id: expected text"),
        ("index-down", "three-numbers", "`three-numbers` is repeated"),
        (r#"["faults"]"#, r#""faults""#, "tags: expected a list of names"),
        (r#"["999"]"#, r#""999""#, "s.json:17: scenarios[1].expected.contains: expected a list"),
        ("5000", "NaN", "s.json:10: `NaN`"),
        ("\"scenarios\"", "\"senarios\"", "did you mean `scenarios`?"),
    ] {
        sandbox.write("s.json", SUMS.replace(old, new));
        sandbox.bench("run s.json", 1).says(says);
    }
    for (flags, code, says) in [
        ("--trials 0", 1, "has 0 trials"),
        ("--confidence-level 95", 1, "below 1"),
        ("--critical-scenario index-dawn", 1, "did you mean `index-down`?"),
        ("--evaluators latency", 1, "unknown evaluator"),
        ("--budget-manifest none.json", 1, "none.json: cannot be read"),
        ("--system-cmd ./absent", 1, "cannot start"),
        ("--events ./sums.json", 1, "./sums.json is the suite"),
        ("--otlp-file s.json --budget-manifest s.json", 1, "s.json is a manifest"),
        ("--resume", 1, "ledger.redb"),
        ("--nope", 2, "systembench: error: unrecognized arguments: --nope"),
    ] {
        sandbox.bench(&format!("run sums.json {flags}"), code).says(says);
    }
    assert_eq!(sandbox.files(), ["s.json", "sums.json"]);
}

#[test]
fn a_suite_nested_to_the_limit_gives_a_report_that_compares() {
    let sandbox = Sandbox::new();
    let nested = |levels| (0..levels).fold(json!(1e-7), |inner, _| json!([inner]));
    sandbox.write("s.json", suite([json!({"expected": {"output": nested(60)}})]));
    let ran = sandbox.bench("run s.json", 0);
    sandbox.bench(&format!("compare {0} {0}", ran.report()), 0).says("Fewer than two");
    sandbox.write("s.json", suite([json!({"expected": {"output": nested(61)}})]));
    sandbox.bench("run s.json", 1).says("limit of 64 levels");
}

#[test]
fn sinks_get_every_event_and_a_span_for_each_trial() {
    let sandbox = Sandbox::with_sums();
    let ran = sandbox.bench("run sums.json --events e.jsonl --otlp-file o.jsonl", 0);
    let lines =
        |file| Vec::from_iter(sandbox.read(file).lines().map(|it| it.parse::<Value>().unwrap()));
    let events = lines("e.jsonl");
    assert_eq!((events.len(), &events[0]["run_id"]), (10 + 3, &json!(ran.run_id())));
    assert_eq!(
        (&events[3]["name"], &events[3]["attributes"]["passed"]),
        (&json!("trial.finished"), &json!(true))
    );
    let requests = lines("o.jsonl");
    let spans = requests
        .iter()
        .flat_map(|it| it["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap());
    let spans = Vec::from_iter(spans);
    assert_eq!(
        (spans.len(), &spans[1]["name"], &spans[1]["status"]),
        (3, &json!("index-down"), &json!({"code": 1}))
    );
    assert_eq!(spans[1]["events"][2]["name"], "fallback.used");
    assert_eq!(
        ["traceId", "spanId", "startTimeUnixNano"].map(|key| spans[1][key].as_str().unwrap().len()),
        [32, 16, 19]
    );
    sandbox.bench("run sums.json --events runs/ledger.redb", 1).says("never overwritten");
}

#[test]
#[cfg(unix)]
fn a_call_that_cannot_be_read_may_be_a_forbidden_one() {
    let sandbox = Sandbox::new();
    let forbidden = json!({"forbidden_tools": [{"name": "rm", "arguments": {"all": true}}]});
    sandbox.write("s.json", suite([json!({"expected": forbidden})]));
    for (attributes, code) in [
        (json!({"tool_name": "rm"}), 1),
        (json!({"name": "rm", "arguments": "all=true"}), 1),
        (json!({"name": "ls", "arguments": "all=true"}), 0),
    ] {
        let answer = json!({"events": [{"name": "tool.call", "attributes": attributes}]});
        sandbox.write("answer", answer.to_string());
        let mut command = sandbox.systembench("run s.json --min-pass-rate 1 --system-cmd");
        crate::support::Ran::of(command.arg("cat answer")).exits(code).says("Pass rate");
    }
}

#[test]
fn a_modifier_is_idle_only_without_its_check_and_evidence_needs_its_text() {
    let sandbox = Sandbox::new();
    let threshold = json!({"content_threshold": 0.5});
    let sound = [
        json!({"constraints": threshold}),
        json!({"expected": {"tool_calls": ["pay"], "tool_order": "any_order"}}),
        json!({"expected": {"tool_order": "exact"}}),
    ];
    sandbox.write("s.json", suite(sound));
    sandbox.bench("run s.json --strict", 0);
    for (keys, cause) in [
        (json!({"expected": {}, "constraints": threshold}), "there is no `expected.contains`"),
        (json!({"expected": {"citations": true, "evidence": [{"id": "kb1"}]}}), "evidence to cite"),
    ] {
        sandbox.write("s.json", suite([keys]));
        sandbox.bench("run s.json --strict", 1).says(cause);
    }
    sandbox.write("s.json", suite([json!({})]));
    sandbox.bench("run s.json --min-pass-rate NaN", 1).says("must be finite");
}

#[test]
fn a_tolerance_written_as_a_percentage_draws_a_warning() {
    let sandbox = Sandbox::with_sums();
    let ran = sandbox.bench("run sums.json", 0);
    let line = format!("compare {0} {0} --max-pass-rate-drop", ran.report());
    sandbox.bench(&format!("{line} 5"), 0).says("--max-pass-rate-drop is 1 or more");
    assert!(!sandbox.bench(&format!("{line} 0.05"), 0).stderr.contains("CANNOT FAIL"));
}

#[test]
fn trials_that_agree_are_given_an_exact_bound() {
    let sandbox = Sandbox::new();
    sandbox.write("s.json", suite(vec![json!({"expected": {"contains": ["unable"]}}); 12]));
    let ran = sandbox.bench("run s.json --trials 3", 0);
    ran.says("100.0% (95% exact bound 73.5% to 100.0%)")
        .says("0.0% (95% exact bound 0.0% to 26.5%)");
    let stated = &sandbox.report(&ran)["summary"]["confidence_intervals"]["metrics"]["pass_rate"];
    assert_eq!(*stated, json!({"lower": 1.0, "upper": 1.0}));
    let line = format!(
        "compare {0} {0} --text --fail-on-inconclusive --max-mean-cost-increase-usd 0",
        ran.report()
    );
    sandbox
        .bench(&line, 0)
        .says("exact bound -0.30592 to 0.30592")
        .says("up to 26.5% of other scenarios may differ");
}

#[test]
#[cfg(unix)]
fn a_system_is_named_with_its_kind_and_cannot_pass_as_the_demo() {
    let sandbox = Sandbox::with_sums();
    sandbox
        .bench("run sums.json --system-cmd true --system-name Offline_Demo_System", 1)
        .says("the built-in one");
    assert_eq!(sandbox.files(), ["sums.json"]);
    let demo = sandbox.bench("run sums.json", 0);
    let own = sandbox.bench("run sums.json --system-cmd cat --system-name own", 0);
    demo.says("offline-demo-system (built in)");
    own.says("own (program)");
    let compared = sandbox.bench(&format!("compare {} {} --text", demo.report(), own.report()), 1);
    compared.says("FAILED: own (program) in ").says("against offline-demo-system (built in) in ");
}
