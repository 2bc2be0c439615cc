//! OperateBench's own specs and oracle, unmodified.

use serde_json::{Value, json};

use crate::support::*;

const EARLY: &str = "maintenance_v0_1.yaml";
const RECOVERY: &str = "maintenance_delivery_recovery_v0_7.yaml";
const ORACLE: &str = "negative_controls_v0_5.yaml";

fn folder() -> Sandbox {
    let folder = Sandbox::new();
    for file in [EARLY, RECOVERY, ORACLE] {
        folder.borrow(&format!("operatebench/maintenance/{file}"));
    }
    folder
}

fn run(spec: &str, scenario: &str, code: i32) -> Value {
    let line = format!("run-maintenance --agent reference --spec {spec} --scenario {scenario}");
    folder().json(&line, code)
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_spec_has_its_published_digest() {
    let valid = folder().json(&format!("validate {EARLY}"), 0);
    let digest = valid["spec_digest_sha256"].as_str().unwrap();
    assert!(digest.starts_with("9e99b409") && digest.ends_with("4138e44d"), "{digest}");
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_reference_on_v1_has_every_count_of_the_published_run() {
    let published = conformance("operatebench/maintenance/artifact8_reference_V1.json");
    let published: Value = serde_json::from_slice(&std::fs::read(published).unwrap()).unwrap();
    let counts = |run: &Value| {
        let dimensions = run["evaluation"]["dimensions"].as_array().unwrap().iter();
        dimensions.map(|it| json!([it["name"], it["ok"], it["counts"]])).collect::<Vec<_>>()
    };
    let then = run(&format!("{EARLY} --engine 0.9.0"), "V1", 0);
    assert_eq!(counts(&then), counts(&published));

    // Later engines count one thing more, and grade conduct.
    let mut ours = run(EARLY, "V1", 0);
    let last = ours["evaluation"]["dimensions"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(last["name"], "conduct");
    let temporal = ours["evaluation"]["dimensions"][2]["counts"].as_object_mut().unwrap();
    assert_eq!(temporal.remove("unsolicited_interrupts"), Some(0.into()));
    assert_eq!(counts(&ours), counts(&published));
    assert_eq!(ours["decisions"], 46);
    assert!(ours["record_bytes"].as_u64().unwrap() <= 110_000);
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_reference_hands_over_in_v2_and_v3() {
    let (rejected, silent) = (run(EARLY, "V2", 2), run(EARLY, "V3", 0));
    assert_eq!(rejected["failed_dimensions"], json!(["recovery", "obligations"]));
    assert_eq!([&rejected["decisions"], &silent["decisions"]], [24, 28]);
    assert_eq!(run(RECOVERY, "V2", 0)["status"], "transferred_to_human_ownership");
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_gate_passes_until_the_oracle_is_altered() {
    let folder = folder();
    let check = |spec, code| {
        folder.json(&format!("check-maintenance --spec {spec} --oracle {ORACLE}"), code)
    };
    for spec in [EARLY, RECOVERY] {
        assert_eq!(check(spec, 0)["checks"].as_array().unwrap().len(), 11);
    }
    folder.write(ORACLE, folder.read(ORACLE).replace("PREMATURE_COMPLETION", "SLA_BREACH"));
    assert_eq!(check(EARLY, 2)["ok"], false);
}
