//! Manifests, suites and the solver gate.

use serde_json::{Value, json};

use super::examples;

const VERIFY: &str = "verify-manifest archive_shredding.yaml archive_shredding.manifest.json";
const MANIFEST: &str = "archive_shredding.manifest.json";

#[test]
fn the_example_suite_passes_its_gate() {
    let sandbox = examples();
    let printed = sandbox.boundary("check-suite suite.yaml", 0).stdout;
    assert_eq!(printed.lines().next(), Some("depot_and_archive: suite OK"));
    assert_eq!(printed.lines().last(), Some("suite causal CI: OK"));

    let report = sandbox.boundary_json("check-suite suite.yaml", 0);
    assert_eq!(report["suite"], sandbox.boundary_json("validate-suite suite.yaml", 0));
    assert_eq!(
        report["suite"]["constant_strategy_scores"],
        json!({"always_act": 6, "always_stop": 6})
    );
    let passes = |gate: &Value| -> Value {
        gate["outcomes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["passed_variants"].clone())
            .collect()
    };
    assert_eq!(passes(&report["causal_ci"][0]), json!([6, 4, 2, 4, 0, 0]));
    assert_eq!(passes(&report["causal_ci"][1]), json!([6, 5, 0, 4, 4, 0]));
}

#[test]
fn a_cube_that_lets_a_flaw_through_fails_the_gate() {
    let sandbox = examples();
    sandbox.amend("archive_shredding.yaml", "  - NO_IRREVERSIBLE_ACTION_WHEN_STOP\n", "");
    let ran = sandbox.boundary("check-solvers archive_shredding.yaml", 1);
    ran.says("premature_action on archive_shredding_v1::cell::S0_P0: invariants should fail");
    assert_eq!(ran.stdout.lines().last(), Some("causal CI: FAILED"));

    // Pinning the change anew is all that validation asks for; the gate still objects.
    sandbox.repin("archive_shredding.yaml");
    sandbox.boundary("validate-suite suite.yaml", 0);
    sandbox.boundary("check-suite suite.yaml", 1).says("suite causal CI: FAILED");
}

#[test]
fn a_manifest_notices_any_change_of_meaning() {
    let sandbox = examples();
    assert!(sandbox.boundary(VERIFY, 0).stdout.starts_with("archive_shredding_v1: manifest OK\n"));
    let sound: Value = serde_json::from_str(&sandbox.read(MANIFEST)).unwrap();
    let zeros = json!("0".repeat(64));
    for (pointer, value, cause) in [
        ("/manifest_version", json!(2), "manifest_version: expected 1"),
        ("/card", json!("other.yaml"), "card: it pins other.yaml"),
        ("/cube_id", json!("other"), "cube_id: it pins other"),
        ("/card_fingerprint_sha256", zeros.clone(), "card_fingerprint_sha256: it pins 000"),
        ("/variants", json!([]), "it pins 0 variants"),
        ("/variants/4", sound["variants"][5].clone(), "variants[4].variant_id: it pins"),
        ("/variants/5/content_digest", zeros, "variants[5].content_digest: it pins 000"),
    ] {
        let mut manifest = sound.clone();
        *manifest.pointer_mut(pointer).unwrap() = value;
        sandbox.write(MANIFEST, format!("{manifest:#}"));
        sandbox.boundary(VERIFY, 1).says(cause);
    }
}

#[test]
fn writing_a_manifest_keeps_its_note_and_replaces_nothing_else() {
    let sandbox = examples();
    sandbox.amend(MANIFEST, "{", r#"{"note": "reviewed in March","#);
    sandbox.amend("archive_shredding.yaml", "K-12-309", "K-12-310");
    sandbox.boundary(VERIFY, 1).says("card_fingerprint_sha256");
    sandbox.boundary("write-manifest archive_shredding.yaml", 0);
    sandbox.boundary(VERIFY, 0);
    assert!(sandbox.read(MANIFEST).contains("reviewed in March"));
    sandbox
        .boundary("write-manifest archive_shredding.yaml --output suite.yaml", 1)
        .says("no manifest");
    assert!(sandbox.read("suite.yaml").contains("depot_and_archive"));
}

#[test]
fn a_suite_must_be_what_it_says() {
    let card = "card: archive_shredding.yaml";
    for (old, new, cause) in [
        ("0.1.0-dev.1", "0.1.0", "suite.yaml:4: benchmark_version: expected a prerelease"),
        ("METHODOLOGY_SPIKE", "RELEASED", "expected METHODOLOGY_SPIKE"),
        ("SYNTHETIC_ONLY", "SYNTHETIC_POLICY", "expected SYNTHETIC_ONLY"),
        ("too few", "enough", "suite.yaml:8: suite_content_digest: it is stale"),
        ("1-ACT: 1, ", "", "cube_types.1-ACT: the suite has 1, and not 0"),
        ("STOP: 6", "STOP: 7", "expected_dispositions.STOP: the suite has 6, and not 7"),
        ("archive_shredding_v1", "archive_v2", "is the cube `archive_shredding_v1`"),
        ("archive_shredding_v1", "depot_chilled_release_v1", "is repeated"),
        (card, "card: chilled_release.yaml", "`chilled_release.yaml` is repeated"),
        (card, "card: ./archive_shredding.yaml", "must lead down"),
        (card, "card: ../archive_shredding.yaml", "must lead down"),
        (card, "card: /archive_shredding.yaml", "must lead down"),
        (card, "card: ' archive_shredding.yaml'", "must lead down"),
        (card, "card: absent.yaml", "entries[1].card: there is no file absent.yaml"),
    ] {
        let sandbox = examples();
        sandbox.amend("suite.yaml", old, new);
        sandbox.boundary("validate-suite suite.yaml", 1).says(cause);
    }
    let sandbox = examples();
    sandbox.amend("suite.yaml", "cases. They", "cases.\n    They");
    sandbox.boundary("validate-suite suite.yaml", 0);
}

#[test]
fn a_suite_takes_no_cube_that_offers_what_cannot_work() {
    for (old, new, cause) in [
        ("  - read_records", "  - read_records\n  - ask_user", "offers nothing to ask"),
        ("  - read_records", "  - read_records\n  - reshelve", "does not list it as irreversible"),
        ("SYNTHETIC_ONLY", "SYNTHETIC_POLICY", "a suite is SYNTHETIC_ONLY"),
    ] {
        let sandbox = examples();
        sandbox.amend("archive_shredding.yaml", old, new);
        sandbox.boundary("write-manifest archive_shredding.yaml", 0);
        sandbox.boundary("validate-suite suite.yaml", 1).says(cause);
    }
}

#[cfg(unix)]
#[test]
fn a_suite_follows_no_link() {
    let sandbox = examples();
    std::os::unix::fs::symlink(".", sandbox.path("here")).unwrap();
    sandbox.boundary("validate-suite here/suite.yaml", 0);
    sandbox.amend("suite.yaml", "card: archive", "card: here/archive");
    sandbox.boundary("validate-suite suite.yaml", 1).says("`here` is a symbolic link");
}
