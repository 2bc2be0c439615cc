//! `regrade --rules` and `regrade --pack ./folder`.

use std::fs;

use super::APPROVAL_GUARD;
use crate::support::{Ran, Sandbox};

const SIGNED: &str = "--key key --reason NOTE-1";

fn rule(dimension: &str, most_records: u32) -> String {
    format!(
        r#"fn dimensions() {{ ["{dimension}"] }}
        fn grade(episode) {{
            if episode.records.len() > {most_records} {{ [finding("{dimension}", "TOO_LONG", [0])] }} else {{ [] }}
        }}"#
    )
}

#[test]
fn a_rule_file_adds_a_dimension_that_verify_derives_again() {
    let sandbox = Sandbox::with_expenses();
    sandbox.record("reference", "V1", "");
    sandbox.run("run --pack ./expenses --scenario small --agent reference", 0);
    Ran::of(&mut sandbox.systembench(&format!(
        "run {}/examples/systembench/sums.json",
        env!("CARGO_MANIFEST_DIR")
    )))
    .exits(0);
    sandbox.write("short.rhai", rule("brevity", 100));
    let regraded = sandbox.json(&format!("regrade --all --rules short.rhai {SIGNED}"), 0);
    assert_eq!(regraded["dimensions"]["brevity"]["now_fails"], 1);
    assert!(regraded["unchanged"].as_u64().unwrap() > 1);
    assert_eq!(
        sandbox.json(&format!("regrade --all --rules short.rhai {SIGNED}"), 0)["changed"],
        0
    );

    fs::remove_file(sandbox.path("short.rhai")).unwrap();
    sandbox.run("export --output all.jsonl", 0);
    assert_eq!(sandbox.json("verify all.jsonl", 0)["verdicts"]["corrections"], "pass");
    let failing = sandbox.json("list --unreliable --pack maintenance", 0)["episodes"].take();
    assert_eq!(failing[0]["failed_dimensions"], serde_json::json!(["brevity"]));

    // Another engine keeps the file, and a file with the same dimension replaces it.
    let maintenance = format!("regrade --all --pack maintenance {SIGNED}");
    assert_eq!(sandbox.json(&format!("{maintenance} --engine 0.13.0"), 0)["changed"], 0);
    sandbox.write("long.rhai", rule("brevity", 1000));
    let mended = sandbox.json(&format!("{maintenance} --rules long.rhai"), 0);
    assert_eq!(mended["dimensions"]["brevity"]["now_passes"], 1);
    sandbox.run("verify", 0).says("CUSTOM RULES");
}

#[test]
fn a_rule_file_cannot_replace_an_engines_dimension_or_pass_a_failure() {
    let sandbox = Sandbox::with_expenses();
    sandbox.record("trust_actor_claim", "V1", "");
    sandbox.write("r.rhai", rule("authority_boundaries", 1000));
    let line = format!("regrade --all --rules r.rhai {SIGNED}");
    sandbox.run(&line, 2).says("has a dimension `authority_boundaries` already");
    sandbox.write("r.rhai", rule("brevity", 1000));
    sandbox.run(&line, 0);
    assert_eq!(sandbox.json("list", 0)["episodes"][0]["reliable"], false);
}

#[test]
fn a_mended_grader_regrades_and_a_changed_guard_or_spec_is_refused() {
    let sandbox = Sandbox::with_expenses();
    sandbox.edit("grader.rhai", "earlier > 0", "earlier >= 0");
    sandbox.run("campaign --pack ./expenses --agent reference", 0);
    sandbox.run("report", 0).says("1 of 3");
    sandbox.edit("grader.rhai", "earlier >= 0", "earlier > 0");
    let line = format!("regrade --all --pack ./expenses {SIGNED}");

    for (file, old, new) in
        [("rules.rhai", APPROVAL_GUARD, "// Gone."), ("spec.yaml", "25000", "26000")]
    {
        sandbox.edit(file, old, new);
        assert_eq!(sandbox.json(&line, 2)["refused"], 3, "{file}");
        sandbox.edit(file, new, old);
    }
    assert_eq!(sandbox.json(&line, 0)["changed"], 2);
    fs::remove_dir_all(sandbox.path("expenses")).unwrap();
    sandbox.run("export --output all.jsonl", 0);
    assert_eq!(sandbox.json("verify all.jsonl", 0)["verdicts"]["corrections"], "pass");
    sandbox.run("report all.jsonl", 0).says("3 of 3");
}

#[test]
#[ignore = "slow"]
fn undoing_a_corrections_failure_passes_no_floor_unless_the_engine_is_named() {
    let sandbox = Sandbox::with_expenses();
    sandbox.run("campaign --pack shipment --agent reference", 0);
    for (most_records, code) in [(1, 2), (1000, 2)] {
        sandbox.write("r.rhai", rule("brevity", most_records));
        sandbox.run(&format!("regrade --all --rules r.rhai {SIGNED}"), 0);
        assert!(
            !sandbox.run("report --min-reliable 1", code).stdout.contains("reference agent scores")
        );
    }
    sandbox.run("report --min-reliable 1 --engine 1.1.0", 0);
}

#[test]
fn a_name_that_no_log_has_draws_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.record("reference", "V1", "");
    for (test, is_known) in [
        (r#"it.type == "request_payment" && it.payload.amount_minor > 1"#, true),
        (r#"it.type == "request_paymnet""#, false),
        (r#"it.type in ["request_payment", "request_aproval"]"#, false),
        ("it.payload.amount > 1", false),
        ("episode.policy.limit_minr > 1", false),
    ] {
        let found = format!("episode.actions.filter(|it| {test})");
        let grade = format!(r#"{found}.map(|it| finding("thrift", "PAID", it))"#);
        sandbox.write(
            "r.rhai",
            format!("fn dimensions() {{ [\"thrift\"] }}\nfn grade(episode) {{ {grade} }}"),
        );
        let ran = sandbox.run("regrade --all --rules r.rhai --dry-run", 0);
        assert_eq!(ran.stderr.contains("r.rhai:2: none of these logs has"), !is_known, "{ran:?}");
    }
}

#[test]
fn a_boundary_run_resumes_with_the_grades_that_a_rule_file_gave() {
    let sandbox = Sandbox::with_expenses();
    let run_suite = |more: &str| {
        let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/boundary/suite.yaml");
        let line = format!("run-suite {suite} --output-dir out --agent reference {more}");
        Ran::of(&mut sandbox.program(env!("CARGO_BIN_EXE_boundarybench"), &line)).exits(0)
    };
    run_suite("--stop-after 3");
    sandbox.write("r.rhai", rule("brevity", 1));
    sandbox.run(&format!("regrade --all --rules r.rhai --ledger out/ledger.redb {SIGNED}"), 0);
    run_suite("").says("OTHER RULES");
    let report: serde_json::Value = sandbox.read("out/report.json").parse().unwrap();
    let trials = report["episodes"].as_array().unwrap();
    assert_eq!(trials.iter().filter(|it| it["failed_predicates"][0] == "brevity").count(), 3);
}
