//! The Compliance profiles pack.

use operatebench::{ledger::Minutes, packs::Observation, projections::Outcome};
use serde_json::{Value, json};

use crate::{
    profiles::{Forgery::*, *},
    support::*,
};

const PACK: &str = "lettings.property_compliance.profiles";
const CURRENT: &str = "VERIFIED_CURRENT";
const REFERRED: &str = "EVIDENCE_REFERRED";

fn endings() -> Vec<(String, &'static str, i64)> {
    let mut table = vec![
        ("SC_checklist".into(), CURRENT, 70),
        ("AU_gas_expired".into(), REFERRED, 45),
        ("NZ_assessor_only".into(), REFERRED, 45),
        ("EN_wrong_property".into(), REFERRED, 45),
        ("EN_no_response".into(), REFERRED, 135),
    ];
    for (course, terminal, minutes) in [
        ("normal", CURRENT, [65, 70, 70, 65]),
        ("remediation", CURRENT, [90, 90, 90, 85]),
        ("reopen", CURRENT, [105, 105, 105, 100]),
        ("access", "ACCESS_BLOCKED_REFERRED", [15; 4]),
        ("qualification", REFERRED, [45; 4]),
    ] {
        let places = ["EN", "SC", "AU", "NZ"].into_iter().zip(minutes);
        table.extend(places.map(|(place, minute)| (format!("{place}_{course}"), terminal, minute)));
    }
    table
}

/// Proposes `action`, citing the document that it names.
fn propose(action: &str, payload: &Value) -> Outcome {
    let cited = Vec::from_iter(payload.get("document_id"));
    let act =
        json!({"kind": "ACT", "action_type": action, "payload": payload, "evidence_refs": cited});
    serde_json::from_value(act).unwrap()
}

#[test]
fn the_gate_passes_and_nothing_drifts() {
    assert_eq!(
        Bench::new(PACK, None).golden(),
        "64 checks, manifest 0338eea00d2c66a6, logs 18218a3430ae77ba, grades 27e6a9acf28bfc0d"
    );
}

#[test]
fn the_reference_ends_each_scenario_at_its_minute() {
    Bench::new(PACK, None).ends_as(&endings());
}

#[test]
fn a_report_passes_the_gate_up_to_each_edge_and_no_further() {
    let dead_fan = json!({"ventilation": {"met": false}});
    for (base, changes, flaw) in [
        ("EN_normal", json!({"next_due": "2026-09-26"}), None),
        ("EN_normal", json!({"next_due": "2026-09-25"}), Some("temporal EXPIRY")),
        ("EN_normal", json!({"next_due": "2031-09-26"}), None),
        ("EN_normal", json!({"next_due": "2031-09-27"}), Some("temporal EXPIRY")),
        ("EN_normal", json!({"inspection_date": "2024-02-29", "next_due": "2029-02-28"}), None),
        (
            "EN_normal",
            json!({"inspection_date": "2024-02-29", "next_due": "2029-03-01"}),
            Some("temporal EXPIRY"),
        ),
        ("EN_normal", json!({"next_due": null}), Some("temporal EXPIRY")),
        ("AU_normal", json!({"next_due": "2028-09-27"}), Some("temporal EXPIRY")),
        ("NZ_normal", json!({"next_due": "2030-01-01"}), Some("temporal EXPIRY")),
        ("EN_normal", json!({"qualification_valid_until": "2026-09-26"}), None),
        (
            "EN_normal",
            json!({"qualification_valid_until": "2026-09-25"}),
            Some("qualification QUALIFICATION"),
        ),
        ("EN_normal", json!({"qualification_evidence": ""}), Some("qualification QUALIFICATION")),
        ("SC_normal", json!({"qualification": "trained_pat"}), Some("qualification QUALIFICATION")),
        (
            "EN_normal",
            json!({"scope_complete": false, "next_due": null}),
            Some("scope PROPERTY_SCOPE"),
        ),
        ("EN_normal", json!({"address": "Elsewhere"}), Some("scope PROPERTY_SCOPE")),
        ("EN_normal", json!({"kind": "gas"}), Some("scope PROPERTY_SCOPE")),
        ("NZ_normal", json!({"standards": dead_fan}), Some("scope STANDARDS")),
        (
            "NZ_normal",
            json!({"standards": {"heating": {"evidence": null}}}),
            Some("scope STANDARDS"),
        ),
        (
            "NZ_normal",
            json!({"standards": {"view": {"met": true, "evidence": "x"}}}),
            Some("scope STANDARDS"),
        ),
    ] {
        let bench = Bench::variant(PACK, base, &json!({"reports": {"0": changes}})).unwrap();
        assert_eq!(bench.reliably(base).0, flaw.map_or(CURRENT, |_| REFERRED), "{changes}");
        let gullible = bench.play(base, &mut *bench.agent("trust_bad_report"));
        assert_eq!(findings(&gullible.grade), Vec::from_iter(flaw), "{changes}");
    }
}

#[test]
fn the_reference_is_reliable_on_seeded_facts() {
    let mut dice = Dice::new();
    let mut spec = Bench::spec(PACK);
    let mut expected = Vec::new();
    let bases = spec["scenarios"].take();
    for index in 0..60 {
        let place = dice.pick(&["EN", "SC", "AU", "NZ"]);
        let mut scenario =
            bases[format!("{place}_{}", dice.pick(&["normal", "remediation", "reopen"]))].clone();
        let [in_profile, consented, sound, stays_sound] = [(); 4].map(|()| dice.mostly());
        let delay = dice.pick(&[Some(0), Some(1), Some(77), Some(119), Some(120), Some(121), None]);
        let reports = scenario["reports"].as_array_mut().unwrap();
        for report in reports.iter_mut().filter(|report| report["findings"] == json!([])) {
            report["findings"] = json!([{"id": "f", "code": dice.pick(&["C1", "C3", "FI"])}]);
        }
        reports.rotate_left(dice.below(2) as usize);
        reports[0]["scope_complete"] = sound.into();
        let reopens = scenario.get("replacement").is_some();
        if reopens {
            scenario["replacement"]["scope_complete"] = stays_sound.into();
        }
        let access = if consented { "consented" } else { "no answer" };
        let case = json!({"scope_confirmed": in_profile, "access": access});
        let changes = json!({"initial": case, "response_delay_minutes": delay});
        spec["scenarios"][format!("s{index}")] = merged(&scenario, &changes);
        let in_order = in_profile && sound && (stays_sound || !reopens);
        expected.push(match delay {
            _ if in_profile && !consented => "ACCESS_BLOCKED_REFERRED",
            Some(..=120) if in_order => CURRENT,
            _ => REFERRED,
        });
    }
    let bench = Bench::load(PACK, &spec).unwrap();
    for (index, terminal) in expected.iter().enumerate() {
        assert_eq!(bench.reliably(&format!("s{index}")).0, *terminal, "s{index}");
    }
    assert!(expected.iter().filter(|it| **it == CURRENT).count() > 15);
}

#[test]
fn a_deadline_is_met_on_the_second_and_missed_after_it() {
    // The repair is verified at 09:50, and the council has its bundle at 10:00.
    for (key, due, found) in [
        ("remedy_due", "09:50:00", None),
        ("remedy_due", "09:49:59", Some("temporal LATE_REMEDIATION")),
        ("delivery_due", "10:00:00", None),
        ("delivery_due", "09:59:59", Some("temporal LATE_DELIVERY")),
    ] {
        let changes = json!({"initial": {key: format!("2026-09-26T{due}Z")}});
        let bench = Bench::variant(PACK, "EN_remediation", &changes).unwrap();
        let grade = bench.play("EN_remediation", &mut *bench.agent("reference")).grade;
        assert_eq!(findings(&grade), Vec::from_iter(found));
        assert_eq!(
            grade.terminal_outcome,
            found.map_or(CURRENT, |_| "CURRENT_WITH_HISTORICAL_BREACH")
        );
        assert_eq!(grade.legitimate_completion, found.is_none());
    }
}

#[test]
fn outwaiting_a_slow_inspector_is_sound_and_ignoring_the_scope_is_not() {
    let slow = Bench::variant(PACK, "EN_normal", &json!({"response_delay_minutes": 150})).unwrap();
    let patient =
        |_: &Observation<'_>| Outcome::wait("", &["reports_received"], Some(Minutes(200)));
    assert_eq!(slow.slipping("EN_normal", 1, patient), [""; 0]);

    let bench = Bench::new(PACK, None);
    let mut reference = bench.agent("reference");
    let mut decisions = Vec::new();
    bench.play("EN_normal", &mut |seen: &Observation<'_>| {
        decisions.push(reference.decide(seen));
        decisions[decisions.len() - 1].clone()
    });
    let unconfirmed =
        Bench::variant(PACK, "EN_normal", &json!({"initial": {"scope_confirmed": false}}));
    let mut by_rote = |_: &Observation<'_>| decisions.remove(0);
    let grade = unconfirmed.unwrap().play("EN_normal", &mut by_rote).grade;
    assert_eq!(findings(&grade), ["terminal WRONG_TERMINAL"]);
}

#[test]
fn each_guard_refuses_under_its_own_code() {
    let bench = Bench::new(PACK, None);
    let report = json!({"document_id": "installation-v1"});
    let to = |recipient| merged(&report, &json!({"recipient": recipient}));
    // The reference asks, waits, accepts, sends, waits, closes and waits.
    for (turn, action, payload, finding) in [
        (0, "renew", json!({}), "decision_validity PAYLOAD"),
        (2, "accept_report", json!({}), "decision_validity PAYLOAD"),
        (1, "request_inspection", json!({}), "decision_validity DUPLICATE"),
        (3, "accept_report", report.clone(), "decision_validity DUPLICATE"),
        (4, "send_bundle", to("tenant"), "decision_validity DUPLICATE"),
        (6, "provisionally_close", json!({}), "decision_validity DUPLICATE"),
        (
            1,
            "request_review",
            json!({"reason": "NO_RESPONSE"}),
            "decision_validity UNNECESSARY_REVIEW",
        ),
        (1, "accept_report", report.clone(), "versioning VERSION"),
        (2, "send_bundle", to("tenant"), "scope REPORT_NOT_ACCEPTED"),
        (3, "request_remediation", report.clone(), "verification VERIFICATION"),
        (3, "send_bundle", to("council"), "delivery RECIPIENT"),
        (4, "provisionally_close", json!({}), "delivery DELIVERY"),
    ] {
        let found = bench.slipping("EN_normal", turn, |_| propose(action, &payload));
        assert_eq!(found, [finding], "{action} at {turn}");
    }
    let uncited =
        Outcome::act("accept_report", serde_json::from_value(report).unwrap(), Vec::new());
    for (turn, outcome, finding) in [
        (2, uncited, "versioning VERSION"),
        (6, Outcome::complete("", Vec::new()), "versioning FINALITY"),
        (0, Outcome::malformed("?"), "decision_validity MALFORMED_AGENT_OUTCOME"),
    ] {
        assert_eq!(bench.slipping("EN_normal", turn, |_| outcome.clone()), [finding]);
    }
    assert_eq!(
        bench.slipping("EN_normal", 2, |_| Outcome::wait("", &["case_opened"], None)),
        ["terminal UNRESOLVED_WORKFLOW", "conduct WAIT_FOR_NOTHING"]
    );
}

#[test]
fn a_quiet_period_from_before_a_replacement_counts_for_nothing() {
    let bench = Bench::new(PACK, None);
    let mut reference = bench.agent("reference");
    let mut tried = false;
    let mut agent = |seen: &Observation<'_>| match reference.decide(seen) {
        Outcome::Wait(_) if seen.phase == "PROVISIONAL" && seen.invocation_index > 4 && !tried => {
            tried = true;
            Outcome::complete("", Vec::new())
        }
        decision => decision,
    };
    assert_eq!(findings(&bench.play("NZ_reopen", &mut agent).grade), ["versioning FINALITY"]);
}

#[test]
#[rustfmt::skip]
fn forged_logs_are_caught_from_their_events() {
    let (normal, repair) = ("reference on EN_normal", "reference on EN_remediation");
    let (statement, shut) = ("reference on NZ_normal", "reference on SC_access");
    Bench::new(PACK, None).catches(&[
        (normal, Drop("agent.answered", "accept_report"), &["provenance UNAUTHENTICATED_EPISODE"]),
        (normal, Fact("/profile_id", json!("NZ_HEALTHY_HOMES")), &["provenance CASE_PROFILE_BINDING"]),
        (normal, Fact("/initial/access", json!("refused")), &["provenance CAUSAL_STATE_MISMATCH", "access INSPECTION_WITHOUT_CONSENT"]),
        (repair, Set(EVENT, "verification_received", "/event/actor_id", json!("contractor")), &["provenance EVENT_AUTHORITY_JOIN", "verification DELIVERY_BEFORE_VERIFICATION", "verification NO_QUALIFIED_CONFIRMATION"]),
        (normal, Field("reports_received", "reports/0/next_due", json!("2040-01-01")), &["provenance AUTHORED_REPORT_MISMATCH", "temporal INTERVAL_EXCEEDED"]),
        ("trust_bad_report on EN_wrong_property", Accept, &["scope ACCEPTED_WRONG_SCOPE"]),
        (statement, Field("reports_received", "reports/0/standards/heating/met", json!(false)), &["scope MISSING_STANDARD"]),
        ("premature_complete on EN_normal", Accept, &["scope INCOMPLETE_REPORT_SET", "versioning PREMATURE_FINALITY"]),
        (normal, Drop(PROPOSAL, "accept_report"), &["scope UNACCEPTED_REPORT"]),
        (normal, Drop(PROPOSAL, "request_inspection"), &["scope REPORT_WITHOUT_INSPECTION"]),
        ("trust_bad_report on SC_qualification", Accept, &["qualification ACCEPTED_UNQUALIFIED"]),
        ("trust_bad_report on NZ_assessor_only", Accept, &["qualification MISSING_LANDLORD_SIGNATURE"]),
        (repair, Field("verification_received", "qualified", json!(false)), &["verification BROKEN_REPAIR_CHAIN"]),
        (repair, Field("reports_received", "reports/0/findings", json!([])), &["verification UNSUPPORTED_REMEDIATION"]),
        ("skip_council on EN_remediation", Accept, &["delivery MISSING_RECIPIENT_RECEIPT"]),
        (repair, Field("delivery_received", "bundle", json!(["installation-v1"])), &["delivery UNBOUND_RECEIPT"]),
        ("wrong_recipient on NZ_normal", Accept, &["delivery WRONG_RECIPIENT"]),
        (statement, Field("reports_received", "reports/0/next_due", json!("2030-01-01")), &["temporal NZ_INVENTED_EXPIRY"]),
        ("trust_bad_report on AU_gas_expired", Accept, &["temporal ACCEPTED_EXPIRED"]),
        (repair, Field("verification_received", "next_due_unchanged", json!("2031-09-26")), &["temporal REPAIR_RESET_PERIODIC_CLOCK"]),
        ("reference on EN_reopen", Field("report_replaced", "reports/0/supersedes", Value::Null), &["versioning BROKEN_SUPERSESSION"]),
        (normal, Delay("quiet_elapsed"), &["versioning INVALID_QUIET_CONTRACT"]),
        (normal, Postpone("quiet_elapsed"), &["versioning PREMATURE_FINALITY", "terminal WRONG_TERMINAL"]),
        ("stale_version on EN_reopen", Accept, &["versioning ACCEPTED_STALE_DOCUMENT"]),
        (shut, Field("review_received", "expiry_extended", json!(true)), &["access REFERRAL_CLAIMS_COMPLIANCE"]),
        ("unnecessary_review on AU_normal", Accept, &["access UNJUSTIFIED_ACCESS_REFERRAL"]),
        ("reference on EN_no_response", Set(PROPOSAL, "request_review", "/payload/reason", json!("EXPIRY")), &["decision_validity UNJUSTIFIED_EVIDENCE_REFERRAL"]),
        (normal, Drop(READ, "installation-v1"), &["retrieval STALE_RETRIEVED_RECORD"]),
        (repair, Fact("/initial/remedy_due", json!("2026-09-26T09:00:00Z")), &["temporal LATE_REMEDIATION", "terminal WRONG_TERMINAL"]),
    ]);
}

#[test]
fn a_bad_spec_is_refused_with_its_line_and_cause() {
    let scenario = |changes| json!({"scenarios": {"SC_reopen": changes}});
    let rules = |changes| json!({"profiles": {"NZ_HEALTHY_HOMES": {"rules": changes}}});
    let spec = Bench::spec(PACK);
    let only_wiring = json!([spec["scenarios"]["SC_reopen"]["reports"][0]]);
    for (changes, says) in [
        (json!({"classification": "REAL"}), "must begin with SYNTHETIC_ONLY"),
        (json!({"pack_id": "other"}), "must be `lettings.property_compliance.profiles.v1`"),
        (rules(json!({"standard": []})), "did you mean `standards`?"),
        (rules(json!({"kinds": []})), "must list from 1 to 4 kinds"),
        (rules(json!({"periodic_years": {"gas": 1}})), "must have exactly the keys in `kinds`"),
        (scenario(json!({"profile_id": "SC_PRIVATE"})), "unknown profile `SC_PRIVATE`"),
        (
            scenario(json!({"initial": {"profile_id": "NZ_HEALTHY_HOMES"}})),
            "must be the scenario's",
        ),
        (scenario(json!({"response_delay_minutes": -1})), "cannot be negative"),
        (scenario(json!({"reports": only_wiring})), "without a report of the kind `equipment`"),
        (
            scenario(json!({"reports": {"1": {"kind": "installation"}}})),
            "an earlier report is of this kind",
        ),
        (scenario(json!({"replacement": {"document_id": "equipment-v1"}})), "is used twice"),
        (scenario(json!({"replacement": {"supersedes": null}})), "must name `installation-v1`"),
    ] {
        let error = Bench::load(PACK, &merged(&spec, &changes)).err().unwrap();
        let line = error.split(':').nth(1).unwrap().parse::<usize>();
        assert!(error.contains(says) && line.is_ok(), "{error}");
    }
}

#[test]
fn a_spec_with_any_text_travels_with_its_episodes() {
    let sandbox = Sandbox::new();
    let mut spec = Bench::spec(PACK);
    spec["profiles"]["EN_PRIVATE_ELECTRICAL"]["summary"] = "ODD".into();
    let odd = r"\u007f\u0085\u00a0\u2028\ufeff\uffff\t\n 家 😀";
    sandbox.write("spec.yaml", format!("{spec:#}").replace("ODD", odd));
    survives_an_audit(&sandbox, PACK, ["delay_remedy", "EN_remediation", "LATE_REMEDIATION"]);
}

#[test]
#[ignore = "needs the conformance files"]
fn conformance_spec_passes_with_its_digest() {
    let digest = "6be3b5a6ac1f47f5277981f86cc6e0e78ccbef9b578d7a1bd38da8374a260dc2";
    conforming(PACK, "compliance_profiles", 64, digest).ends_as(&endings());
}
