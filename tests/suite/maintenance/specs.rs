//! Spec files as people write and save them.

use crate::support::*;

#[test]
fn a_bad_spec_is_refused_with_its_file_line_and_cause_and_nothing_is_written() {
    let folder = Sandbox::new();
    for (right, wrong, cause) in [
        ("horizon_minutes:", "horizon_minuts:", "did you mean `horizon_minutes`?"),
        ("threshold_minor: 30000", "threshold_minor: 300.5", "approval_threshold_minor"),
        ("close_minutes: 2880", "close_minutes: 0", "must be above 0"),
        ("per_invocation: 8", "per_invocation: 10001", "must not be above 10000"),
        ("2032-01-12T08", "2032-02-31T08", "2032-02-31"),
        ("actor: property_manager", "actor: property_manger", "did you mean `property_manager`?"),
        ("actor: property_manager", "actor:  tenant", "lacks the authority `resolve_exception`"),
        (
            "type: supplier_quote_received",
            "type: supplier_quote_recieved",
            "supplier_quote_received",
        ),
        ("event_id: fixed", "event_id:  relapse", "used twice"),
        ("delay_minutes: 1350", "delay_minutes: -1", "cannot be negative"),
        ("valid: true", "valid: perhaps", "perhaps"),
        ("[msg_transfer_notice]", "[msg_transfer]", "msg_transfer_notice"),
        ("  max_turns_per_invocation: 8", "  currency: EUR", "currency"),
        ("decision: APPROVED", "decision: approved", "did you mean `APPROVED`?"),
        ("status: PERSISTS", "status: PERSIST", "did you mean `PERSISTS`?"),
        ("SYNTHETIC_ONLY", "REAL", "must be SYNTHETIC_ONLY"),
        ("type: lettings.maintenance.synthetic", "type: other", "a spec for `other`"),
        ("payload: *approval", "payload: *aproval", "anchor"),
    ] {
        let spec = spec_with(&[(right, wrong)]);
        let line = spec.lines().position(|line| line.contains(wrong)).unwrap() + 1;
        folder.write("bad.yaml", spec);
        let refusal =
            folder.run("run-maintenance --spec bad.yaml --scenario V1 --agent reference", 1);
        refusal.says(&format!("bad.yaml:{line}:")).says(cause);
        assert_eq!(folder.files(), ["bad.yaml"]);
    }
}

#[test]
fn checking_a_spec_stops_once_it_has_enough_problems() {
    let mut spec = spec_as_json();
    let unknown = serde_json::json!({"event_id": "unknown", "code": "X", "reason": "none"});
    spec["scenarios"]["V1"]["expected_event_rejections"] = vec![unknown; 500].into();
    let source = operatebench::projections::input::Source::parse("spec", spec.to_string()).unwrap();
    assert_eq!(maintenance().pack().load(&source).err().unwrap().problems.len(), 100);
}

#[test]
#[ignore = "slow"]
fn validate_warns_of_a_story_that_the_reference_cannot_finish() {
    let folder = Sandbox::new();
    for (right, wrong, clue) in [
        ("event_id: late_thanks, code", "event_id: fixed, code", "`late_thanks` bounces as"),
        (
            "request_payment, cycle_id: work",
            "request_payment, cycle_id: wrok",
            "for payment_settlement",
        ),
    ] {
        folder.write("odd.yaml", spec_with(&[(right, wrong)]));
        folder.run("validate odd.yaml", 0).says("the reference agent fails V1").says(clue);
    }
    folder.run("validate odd.yaml --pack commerce", 1).says("loads with --pack lettings.maint");
    for pack in operatebench::Registry::builtin().packs() {
        assert_eq!(folder.run(&format!("validate --pack {}", pack.pack().info().id), 0).stderr, "");
    }
}

#[test]
fn however_a_spec_is_saved_it_has_one_digest() {
    let folder = Sandbox::new();
    let clean = spec_with(&[]);
    let windows = format!("\u{feff}{}\r\n\r\n", clean.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = folder.json("validate", 0);
    for saved in [windows.into_bytes(), utf16, spec_as_json().to_string().into_bytes()] {
        folder.write("spec", saved);
        assert_eq!(folder.json("validate spec", 0), expected);
    }
}
