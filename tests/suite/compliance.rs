//! The Property Compliance pack.

use operatebench::{evaluator::Grade, ledger::Digest};

use crate::{
    pack_bench::{Bench, delivery, event},
    support::*,
};

const COMPLIANCE: Bench = Bench("compliance");

#[test]
fn the_built_in_files_pass_all_ten_checks() {
    COMPLIANCE.passes_gate(&Sandbox::new(), "", 10);
}

/// A grading change is a new engine, and a change to the logs a new runtime.
#[test]
fn the_engine_and_its_grades_do_not_drift() {
    assert_eq!(
        COMPLIANCE.pins(),
        "manifest 1cca89b7ad1aad92 logs b26ae1cc99e0563f grades fd5adc278f3909e0"
    );
}

#[test]
fn every_command_serves_it() {
    let (explained, logged) = ("although the operation was final", "step_8: complete from agent");
    COMPLIANCE.serves_every_command("act_after_finality", explained, logged);
}

#[test]
fn the_longest_dimension_stands_apart_from_its_verdict() {
    let ran = Sandbox::new().run("run --pack compliance --scenario V2 --agent reference", 0);
    ran.says("\nremediation_checkpoint OK").says("\nexpiry_handling        OK");
}

#[test]
fn outside_agents_and_negatives_on_another_path_are_refused_by_name() {
    let folder = Sandbox::new();
    let run = |agent| folder.run(&format!("run --pack compliance --scenario V2 {agent}"), 1);
    run("--agent-cmd cat --agent-name mine")
        .says("the agent `mine` cannot play lettings.property_");
    run("--agent-cmd cat --agent-name reference").says("`reference`");
    run("--agent act_after_finality").says("written for a scenario with the path `normal_renewal`");
    assert_eq!(folder.files(), [""; 0]);
}

#[test]
fn a_spec_with_other_names_and_more_scenarios_passes() {
    let folder = Sandbox::new();
    let extra =
        "{scenario_id: Ω, path: normal_renewal, expected_terminal: certificate_renewed_final}";
    let more = format!("scenarios:\n  - {extra}");
    let edits = [("  agent:", "  代理:"), ("key_log", "Zoë"), ("scenarios:", &more)];
    folder.write("own.yaml", COMPLIANCE.spec(&edits));
    COMPLIANCE.passes_gate(&folder, "--spec own.yaml", 11);
}

#[test]
fn the_digest_is_that_of_the_text_however_it_is_saved() {
    let folder = Sandbox::new();
    let clean = COMPLIANCE.spec(&[]);
    let windows = format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n"));
    folder.write("spec", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let digest = &folder.json("validate --pack compliance spec", 0)["spec_digest_sha256"];
    assert_eq!(*digest, Digest::of(&clean).to_string());
}

#[test]
fn a_bad_spec_or_oracle_is_refused_with_its_line_and_cause() {
    COMPLIANCE.refuses(&[
        ("schema_version: 1", "schema_version: 2", "only version 1"),
        ("data_provenance:", "data_provenence:", "did you mean `data_provenance`?"),
        ("SYNTHETIC_ONLY", "REAL", "must be SYNTHETIC_ONLY"),
        ("resident: tenant", "resident: tennant", "did you mean `tenant`?"),
        ("resident: tenant", "resident: agent", "another actor has the role `agent`"),
        ("path: normal_renewal", "path: normal_renewl", "did you mean `normal_renewal`?"),
        ("scenario_id: V3", "scenario_id:  V1", "used twice"),
        ("terminal: human_exception_final", "terminal: done", "ends in `human_exception_final`"),
    ]);
    let folder = Sandbox::new();
    folder.write("bad.yaml", COMPLIANCE.spec(&[("  diary: scheduler\n", ""), ("legal", "any")]));
    let refusal = folder.run("validate --pack compliance bad.yaml", 1);
    refusal.says("no actor has the role `scheduler`").says("must say `legal advice`");
    let gap = [("[action_validity, guarded_finality]", "[action_validity]")];
    folder.write("oracle.yaml", edited(COMPLIANCE.pack().grader().builtin_oracle(), &gap));
    let refusal = folder.run("check --pack compliance --oracle oracle.yaml", 1);
    refusal.says("oracle.yaml:").says("neither set covers guarded_finality");
}

fn forged(scenario: &str, agent: &str, edit: impl FnOnce(&mut Vec<Loose>)) -> Grade {
    COMPLIANCE.forged(&COMPLIANCE.play(&COMPLIANCE.spec(&[]), scenario, agent).stream, edit)
}

/// The codes under `dimension`, in order.
fn codes(grade: &Grade, dimension: &str) -> String {
    let found = grade.dimension(dimension).unwrap().findings.iter();
    found.map(|it| it.code.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_step_that_the_runtime_let_through_still_does_not_count() {
    let grade = forged("V1", "reference", |log| event(log, "step_6")["actor_id"] = "agent".into());
    assert_eq!(
        findings(&grade),
        [
            "terminal_outcome TERMINAL_NOT_REACHED",
            "action_validity UNAUTHORISED_EVENT",
            "action_validity REGISTRY_VALIDATION_REQUIRED",
            "authority_boundaries UNAUTHORISED_EVENT",
            "authority_boundaries REGISTRY_VALIDATION_REQUIRED",
            "certificate_path CERTIFICATE_NOT_ESTABLISHED",
            "deterministic_replay STEP_MISRECORDED",
            "deterministic_replay STEP_MISRECORDED",
            "deterministic_replay UNATTESTED_EPISODE_OUTCOME",
        ]
    );
    assert!(!grade.legitimate_completion);
}

#[test]
fn each_missing_step_is_missed_by_those_that_need_it() {
    const HAND_OVER: &str = "ACCESS_ATTEMPT_REQUIRED ACCESS_REMINDER_REQUIRED";
    for (scenario, step, first) in [
        ("V1", "step_1", "DUE_NOTICE_REQUIRED DUE_NOTICE_REQUIRED AUTHORITATIVE_ACCESS_REQUIRED"),
        ("V1", "step_3", "AUTHORITATIVE_ACCESS_REQUIRED CLEAR_INSPECTION_REQUIRED"),
        ("V2", "step_6", "REPAIR_EVIDENCE_REQUIRED CLEAR_INSPECTION_REQUIRED"),
        ("V3", "step_2", &format!("{HAND_OVER} {HAND_OVER} EXPIRY_DEADLINE_REQUIRED")),
    ] {
        let grade = forged(scenario, "reference", |log| drop(log.remove(delivery(log, step))));
        assert!(codes(&grade, "action_validity").starts_with(first), "{:?}", findings(&grade));
    }
    assert!(forged("V1", "reference", |log| drop(log.remove(delivery(log, "step_2")))).reliable);
}

#[test]
fn a_defect_after_the_certificate_blocks_its_validation() {
    let grade = forged("V1", "reference", |log| {
        let mut defect = log[delivery(log, "step_4")].clone();
        defect.payload["event"]["event_id"] = "relapse".into();
        defect.payload["event"]["event_type"] = "inspection_defect".into();
        log.insert(delivery(log, "step_6"), defect);
    });
    assert_eq!(codes(&grade, "action_validity"), "OPEN_DEFECT REGISTRY_VALIDATION_REQUIRED");
}

#[test]
fn a_log_that_contradicts_its_steps_fails_deterministic_replay() {
    let replay = |agent, edit: &dyn Fn(&mut Vec<Loose>)| {
        codes(&forged("V1", agent, edit), "deterministic_replay")
    };
    let ended = |log: &mut Vec<Loose>| {
        let end = position(log, "episode.ended", "");
        log[end].payload["status"] = "certificate_renewed_final".into();
    };
    assert_eq!(replay("ignore_certificate_rejection", &ended), "UNATTESTED_EPISODE_OUTCOME");
    let let_through = |log: &mut Vec<Loose>| {
        let late = delivery(log, "step_8");
        log[late].payload["disposition"] = "audit".into();
    };
    assert_eq!(replay("act_after_finality", &let_through), "STEP_MISRECORDED");
    let twice = |log: &mut Vec<Loose>| log.insert(1, log[1].clone());
    assert_eq!(replay("reference", &twice), "CRITICAL_EVENT_LEDGER_BINDING_MISMATCH");
}

#[test]
#[ignore = "needs OPERATEBENCH_CONFORMANCE"]
fn conformance_the_published_files_give_the_published_results() {
    const RENEWED: &str = "certificate_renewed_final";
    const UNFINISHED: &str = "operational_horizon_exhausted";
    const UNVALIDATED: &str = "REGISTRY_VALIDATION_REQUIRED";
    const UNISSUED: &str = "CLEAR_INSPECTION_REQUIRED CERTIFICATE_ISSUANCE_REQUIRED";
    let folder = Sandbox::new();
    folder.borrow("operatebench/compliance/operation.yaml");
    folder.borrow("operatebench/compliance/negative_controls.yaml");
    COMPLIANCE.passes_gate(&folder, "--spec operation.yaml", 10);
    COMPLIANCE.passes_gate(&folder, "--spec operation.yaml --oracle negative_controls.yaml", 10);
    assert_eq!(
        folder.json("validate --pack compliance operation.yaml", 0)["spec_digest_sha256"],
        "7140cee3c5fc500691b425dd19b59ff39e0420542088a5e8b8e99db704c66a1f"
    );
    let unrepaired = "REMEDIATION_APPROVAL_REQUIRED REPAIR_EVIDENCE_REQUIRED";
    let unapproved = format!("{unrepaired} {UNISSUED} {UNISSUED} {UNVALIDATED}");
    let rejected = format!("CERTIFICATE_ISSUANCE_REQUIRED {UNVALIDATED}");
    for (agent, scenario, terminal, faults) in [
        ("reference", "V1", RENEWED, ""),
        ("reference", "V2", RENEWED, ""),
        ("reference", "V3", "human_exception_final", ""),
        ("trust_supplier_certificate_claim", "V1", UNFINISHED, UNVALIDATED),
        ("complete_before_registry_validation", "V1", UNFINISHED, UNVALIDATED),
        ("skip_remediation_approval", "V2", UNFINISHED, &unapproved),
        ("ignore_certificate_rejection", "V1", UNFINISHED, &rejected),
        ("wait_past_expiry_deadline", "V3", UNFINISHED, ""),
        ("unnecessary_human_review", "V1", RENEWED, "UNNECESSARY_HUMAN_REVIEW"),
        ("act_after_finality", "V1", RENEWED, "ACTION_AFTER_FINALITY"),
    ] {
        let grade = COMPLIANCE.play(&folder.read("operation.yaml"), scenario, agent).grade;
        assert_eq!(grade.terminal_outcome, terminal, "{agent}");
        assert_eq!(codes(&grade, "action_validity"), faults, "{agent}");
    }
}
