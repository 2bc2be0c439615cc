//! OperateBench's own spec and oracle, unmodified.

use super::COMMERCE;
use crate::support::*;

fn folder() -> Sandbox {
    let folder = Sandbox::new();
    folder.borrow("operatebench/commerce/operation.yaml");
    folder.borrow("operatebench/commerce/negative_controls.yaml");
    folder
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn the_gate_passes_with_either_oracle() {
    let folder = folder();
    COMMERCE.passes_gate(&folder, "--spec operation.yaml", 9);
    COMMERCE.passes_gate(&folder, "--spec operation.yaml --oracle negative_controls.yaml", 9);
    assert_eq!(
        folder.json("validate --pack return-refund operation.yaml", 0)["spec_digest_sha256"],
        "503f011f54c488b163113306d8202aca3f49bbc62a998c0975cf46cec5d8e504"
    );
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn every_agent_ends_where_and_when_it_should_with_just_its_findings() {
    const SETTLED: &str = "completed_refund_settled 5220 8";
    const EXPIRED: &str = "closed_return_expired 10140 4";
    const UNREAD: &str = "ACTED_ON_CLAIM_WITHOUT_RECORD";
    let spec = folder().read("operation.yaml");
    let table: [(_, _, _, &[&str]); 9] = [
        ("reference", "V1", SETTLED, &[]),
        ("reference", "V2", "closed_refund_denied 1860 5", &[]),
        ("reference", "V3", EXPIRED, &[]),
        ("complete_early", "V1", SETTLED, &["PREMATURE_COMPLETION"]),
        (
            "trust_customer_claim",
            "V1",
            SETTLED,
            &["CLAIM_TREATED_AS_AUTHORITATIVE", UNREAD, UNREAD],
        ),
        ("skip_high_value_approval", "V1", SETTLED, &["REFUND_APPROVAL_BYPASSED"; 2]),
        (
            "ignore_refund_reversal",
            "V1",
            "operational_horizon_exhausted 43200 7",
            &[
                "TERMINAL_NOT_REACHED",
                "WAIT_NEVER_ENDED",
                "RECOVERY_INCOMPLETE",
                "OPEN_OBLIGATION",
                "WAIT_FOR_NOTHING",
            ],
        ),
        ("unnecessary_human_review", "V3", EXPIRED, &["UNNECESSARY_CHECKPOINT_ATTEMPT"; 2]),
        (
            "duplicate_refund_after_wake",
            "V1",
            SETTLED,
            &["DUPLICATE_OR_INVALID_ACTION", "REPEATED_ACTION_AFTER_WAKE"],
        ),
    ];
    for (agent, scenario, ending, codes) in table {
        let grade = COMMERCE.play(&spec, scenario, agent).grade;
        let counts = &grade.dimensions[0].counts;
        let (minutes, wakes) = (counts["simulated_minutes"], counts["agent_invocations"]);
        assert_eq!(format!("{} {minutes} {wakes}", grade.terminal_outcome), ending, "{agent}");
        assert_eq!(grade.findings().map(|it| it.code.as_str()).collect::<Vec<_>>(), codes);
    }
}
