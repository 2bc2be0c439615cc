//! `systembench compare` and `summary`.

use operatebench::evaluator::suite::Evaluators;
use serde_json::{Value, json};

use super::{
    fingerprint,
    library::{answer, grader, record, system, written},
    suite,
};
use crate::support::Sandbox;

/// Reports on twelve scenarios: `base.json` passes all, `slip.json` fails the two that are tagged
/// `rare` and is slow on one, and `bad.json` fails all.
fn reports() -> Sandbox {
    let sandbox = Sandbox::new();
    let text = suite((0..12).map(|at| json!({"tags": [if at < 2 { "rare" } else { "usual" }]})));
    for (file, failing) in [("base.json", 0), ("slip.json", 2), ("bad.json", 12)] {
        let system =
            system(|at, _| answer(at >= failing, if at == 0 && failing > 0 { 500.0 } else { 8.0 }));
        let grader = grader(&text, 2, &system, &Evaluators::default());
        sandbox.write(file, written(&record(&sandbox, &grader, &system)));
    }
    sandbox
}

#[test]
fn an_inconclusive_gate_keeps_the_exit_code_and_says_so() {
    let sandbox = reports();
    let ran = sandbox.bench("compare base.json slip.json", 0);
    assert_eq!(ran.says("pass, but inconclusive").json()["gates"][0]["status"], "pass");
    sandbox
        .bench("compare base.json slip.json --fail-on-inconclusive", 1)
        .says("FAIL, as inconclusive");
    sandbox.bench("compare base.json bad.json --text", 1).says("compare FAILED");
    assert_eq!(sandbox.bench("compare bad.json base.json --fail-on-inconclusive", 0).stderr, "");
    sandbox.bench("compare base.json base.json", 0).says("the same report");
}

#[test]
fn each_opt_in_gate_fails_beyond_its_limit_and_not_at_it() {
    let sandbox = reports();
    for (flag, open, shut, says) in [
        ("--min-pass-rate", "0.83", "0.84", "observed 0.83333, limit 0.84"),
        ("--min-slice-pass-rate", "0", "0.1", "min_slice_pass_rate (rare): FAIL"),
        ("--max-slice-pass-rate-drop", "1", "0.9", "max_slice_pass_rate_drop (rare): FAIL"),
        ("--max-p95-latency-ms", "500", "499", "observed 500"),
        ("--max-p95-latency-increase-ms", "492", "491", "observed 492"),
        ("--critical-scenario", "s2", "s1", "critical_scenario (s1): FAIL"),
        ("--critical-tag", "usual", "rare", "critical_scenario (s0): FAIL"),
    ] {
        let line = format!("compare base.json slip.json --bootstrap-samples 100 {flag}");
        sandbox.bench(&format!("{line} {open}"), 0);
        let ran = sandbox.bench(&format!("{line} {shut}"), 1);
        let comparison = ran.says(says).json();
        assert_eq!(comparison["policy"].as_object().unwrap().len(), 5);
        assert_eq!(
            comparison["comparison_fingerprint"],
            fingerprint(&ran.stdout, "comparison_fingerprint")
        );
    }
    sandbox.bench("summary slip.json --critical-tag rare", 1).says("0 of 2 gates passed");
    sandbox
        .bench("compare base.json slip.json --critical-tag rares", 1)
        .says("did you mean `rare`?");
    sandbox.bench("compare base.json slip.json --min-pass-rate 90", 1).says("at most 1");
    sandbox
        .bench("compare base.json slip.json --output ./base.json", 1)
        .says("is one of the reports");
    sandbox
        .bench("compare base.json slip.json --output runs/ledger.redb", 1)
        .says("never overwritten");
}

#[test]
fn a_resealed_report_that_contradicts_itself_is_refused() {
    let sandbox = reports();
    let reseal = |edit: &dyn Fn(&mut Value)| {
        let mut report: Value = sandbox.read("bad.json").parse().unwrap();
        edit(&mut report);
        report["report_fingerprint"] =
            fingerprint(&report.to_string(), "report_fingerprint").into();
        sandbox.write("forged.json", report.to_string());
    };
    let refused = |edit: &dyn Fn(&mut Value), says: &str| {
        reseal(edit);
        assert_eq!(sandbox.bench("compare base.json forged.json", 1).says(says).stdout, "");
    };
    refused(&|it| it["results"][3]["passed"] = true.into(), "trial 2 of `s1`, which contradicts");
    refused(&|it| it["results"][3]["evaluations"] = json!([]), "not of the same metrics");
    refused(&|it| it["results"][3]["trial"] = 1.into(), "('s1', 1) twice");
    refused(
        &|it| it["results"][3]["trial"] = 3.into(),
        "missing=[('s1', 2)], unexpected=[('s1', 3)]",
    );
    refused(&|it| it["results"][3]["system_result"]["cost_usd"] = json!(-1), "latency or cost");
    refused(&|it| it["configuration"]["seed"] = 1.into(), "not matched: configuration.seed");

    reseal(&|it| it["summary"]["pass_rate"] = json!(1.0));
    sandbox.bench("compare bad.json forged.json", 0).says("summary does not follow");
    sandbox.bench("summary forged.json", 1).says("other figures than its trials give: pass_rate");
    sandbox.write("edited.json", sandbox.read("bad.json").replacen("\"wrong\"", "\"other\"", 1));
    sandbox
        .bench("compare base.json edited.json", 1)
        .says("candidate report fingerprint does not match");
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let sandbox = reports();
    let (text, expected) =
        (sandbox.read("slip.json"), sandbox.bench("compare base.json slip.json", 0).stdout);
    let report: Value = text.parse().unwrap();
    let members = report.as_object().unwrap().iter().rev().map(|(key, it)| format!("{key:?}:{it}"));
    let reordered = format!("{{{}}}", Vec::from_iter(members).join(","));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [reordered.into_bytes(), utf16, windows.into_bytes()] {
        sandbox.write("saved.json", saved);
        assert_eq!(sandbox.bench("compare base.json saved.json", 0).stdout, expected);
    }
    sandbox.write("cut.json", &text[..text.len() / 2]);
    sandbox.bench("compare base.json cut.json", 1).says("cut.json: line ");
    sandbox.write("suite.json", super::SUMS);
    sandbox.bench("compare suite.json base.json", 1).says("not the report.json of a run");
}
