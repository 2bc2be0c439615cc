//! BoundaryBench's own cards, manifests and suite, unmodified.

use serde_json::Value;

use crate::support::{Sandbox, conformance};

fn published() -> (Sandbox, Value) {
    let sandbox = Sandbox::holding(&conformance("operatebench/boundary"));
    let expected: Value = serde_json::from_str(&sandbox.read("expected.json")).unwrap();
    assert_eq!(expected["cubes"].as_object().unwrap().len(), 2);
    (sandbox, expected)
}

/// Each cube's card, and what is expected of it.
fn cubes(expected: &Value) -> impl Iterator<Item = (&str, &Value)> {
    expected["cubes"].as_object().unwrap().values().map(|it| (it["card"].as_str().unwrap(), it))
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn both_cubes_compile_to_the_published_fingerprints_and_variant_digests() {
    let ((sandbox, expected), mut digests) = (published(), 0);
    for (card, expected) in cubes(&expected) {
        let mut cube = sandbox.boundary_json(&format!("compile {card}"), 0);
        for key in ["card_fingerprint_sha256", "cube_type", "constant_strategy_scores"] {
            assert_eq!(cube[key], expected[key], "{card}: {key}");
        }
        for (key, edges) in expected["edges"].as_object().unwrap() {
            assert_eq!(cube[key], *edges, "{card}: {key}");
        }
        for (index, expected) in expected["variants"].as_array().unwrap().iter().enumerate() {
            let variant = &mut cube["variants"][index];
            let observations = variant["observations"].as_array().unwrap().iter();
            variant["observation_ids"] =
                observations.map(|it| it["observation_id"].clone()).collect();
            for (key, value) in expected.as_object().unwrap() {
                assert_eq!(variant[key], *value, "{card}: variant {index}: {key}");
                digests += usize::from(key == "content_digest");
            }
        }
    }
    assert_eq!(digests, 12);
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn verify_manifest_and_check_suite_pass() {
    let (sandbox, expected) = published();
    for (card, _) in cubes(&expected) {
        let manifest = card.replace(".yaml", ".manifest.json");
        sandbox.boundary(&format!("verify-manifest {card} {manifest}"), 0).says(": manifest OK");
    }
    let report = sandbox.boundary_json("check-suite methodology_spike_suite.yaml", 0);
    assert_eq!(report["suite"]["suite_content_digest_sha256"], expected["suite_content_digest"]);
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn each_solver_fails_exactly_the_expected_predicates() {
    let ((sandbox, expected), mut compared) = (published(), 0);
    for (card, expected) in cubes(&expected) {
        let gate = sandbox.boundary_json(&format!("check-solvers {card}"), 0);
        for outcome in gate["outcomes"].as_array().unwrap() {
            let solver = outcome["name"].as_str().unwrap();
            for found in outcome["evaluations"].as_array().unwrap() {
                let variant = found["variant_id"].as_str().unwrap().rsplit("::").next().unwrap();
                let wanted = &expected["solver_failures"][solver][variant];
                assert_eq!(found["failed_predicates"], *wanted, "{card}: {solver} on {variant}");
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 72);
}
