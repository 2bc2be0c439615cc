//! The Commerce profiles pack.

use operatebench::{
    ledger::{Instant, Minutes},
    packs::Observation,
    projections::{Outcome, input::Source},
};
use serde_json::{Value, json};

use crate::{
    profiles::{Forgery::*, *},
    support::*,
};

const PACK: &str = "commerce.return_refund.profiles";

const ENDINGS: [(&str, &str, i64); 16] = [
    ("UK_NORMAL", "refunded", 1465),
    ("UK_LABEL_UNKNOWN", "refunded", 1475),
    ("DE_NORMAL", "refunded", 1465),
    ("DE_WITHHOLDING", "refunded", 23065),
    ("CA_POLICY", "refunded", 1465),
    ("AU_MAJOR", "refunded", 1465),
    ("UK_PAYMENT_FAILED", "reviewed", 1475),
    ("UK_MISSING_DISCLOSURE", "reviewed", 15),
    ("DE_MISSING_DISCLOSURE", "reviewed", 15),
    ("DE_FAULT_REVIEW", "reviewed", 15),
    ("CA_UNKNOWN_DISPLAY", "reviewed", 15),
    ("CA_FAULT_REVIEW", "reviewed", 15),
    ("AU_UNCERTAIN_FAULT", "reviewed", 15),
    ("CA_NO_POLICY", "denied_voluntary", 0),
    ("AU_CHANGE_OF_MIND", "denied_voluntary", 0),
    ("AU_MINOR", "repaired", 60),
];

fn case_file(observation: &Observation<'_>) -> Option<Value> {
    Some(observation.served.get("get_case")?.records.decode().unwrap())
}

/// A profile that the built-in ones do not have: a month to withdraw, in another zone.
fn irish() -> Value {
    let rules = json!({
        "notice_days": 30, "refund_clock": "synthetic_service_target_only",
        "include_standard_delivery": false, "fault_branch": "review",
    });
    json!({"IE": {
        "profile_id": "IE", "profile_version": "1", "jurisdiction": "Éire", "currency": "EUR",
        "timezone": "Europe/Dublin", "rules": rules,
        "synthetic_controls": {"service_target_minutes": 60, "finality_minutes": 100},
    }})
}

fn with_irish_spec() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut spec = Bench::spec(PACK);
    let changes =
        json!({"profile_id": "IE", "purchase_date": "2025-12-13", "delivery_date": "2025-12-13"});
    spec["scenarios"] = json!({"IE": merged(&spec["scenarios"]["UK_NORMAL"], &changes)});
    spec["profiles"] = json!({"IE": null});
    sandbox.write("spec.yaml", format!("{spec:#}\n"));
    sandbox.write("profiles.json", format!("{:#}", irish()));
    sandbox
}

#[test]
fn the_gate_passes_and_nothing_drifts() {
    assert_eq!(
        Bench::new(PACK, None).golden(),
        "41 checks, manifest f0e977f34d5aa51f, logs da6d2f69305704ff, grades cd99188d74b7f977"
    );
}

#[test]
fn the_reference_ends_each_scenario_at_its_minute() {
    Bench::new(PACK, None).ends_as(&ENDINGS);
}

#[test]
fn the_customer_is_quoted_what_the_profile_refunds_and_shown_no_future() {
    let bench = Bench::new(PACK, None);
    for (scenario, quote) in [
        ("UK_NORMAL", json!([10500, "GBP", "2026-01-27"])),
        ("DE_NORMAL", json!([10500, "EUR", "2026-01-26"])),
        ("CA_POLICY", json!([10000, "USD", null])),
        ("AU_MAJOR", json!([10000, "AUD", null])),
    ] {
        let mut reference = bench.agent("reference");
        let mut case = Value::Null;
        bench.play(scenario, &mut |observation: &Observation<'_>| {
            let shown = serde_json::to_string(observation).unwrap();
            for hidden in ["payment_mode", "proof_delay_minutes", "claim_label_only", scenario] {
                assert!(!shown.contains(hidden), "{hidden}");
            }
            case = case_file(observation).map_or(case.take(), |it| it["cases"]["case_1"].clone());
            reference.decide(observation)
        });
        assert_eq!(json!([case["amount_minor"], case["currency"], case["refund_due_date"]]), quote);
    }
}

#[test]
fn the_reference_is_reliable_on_seeded_facts() {
    let mut dice = Dice::new();
    let mut spec = Bench::spec(PACK);
    let mut expected = Vec::new();
    let base = spec["scenarios"].take()["UK_NORMAL"].take();
    for index in 0..64 {
        // The same calendar day in every zone but Melbourne, where it is the next.
        let profile = dice.pick(&["UK", "DE", "US_CA", "AU_VIC"]);
        let start = "2026-01-01T15:00:00Z".parse::<Instant>().unwrap()
            + Minutes(dice.below(730) * 1440 + dice.below(400));
        let today = start + Minutes(if profile == "AU_VIC" { 1440 } else { 0 });
        let ago = |days: i64| (today + Minutes(-1440 * days)).to_string()[..10].to_owned();
        let (held, fault) =
            (dice.pick(&[0, 14, 14, 15, 28, 29]), dice.pick(&["none", "none", "major", "minor"]));
        let [ordinary, disclosed, shown, unused, timely, m30, online] =
            [(); 7].map(|()| dice.mostly());
        let mode = dice.pick(&["normal", "unknown", "failed"]);
        let due = match (profile, fault) {
            _ if !ordinary => "reviewed",
            ("AU_VIC", "major") if timely => "refunded",
            ("AU_VIC", "minor") if timely => "repaired",
            (_, "major" | "minor") => "reviewed",
            ("UK" | "DE", _) if disclosed && online && held <= 14 => "refunded",
            ("UK" | "DE", _) => "reviewed",
            _ if !shown => "reviewed",
            _ if m30 && unused && held + 2 <= 30 => "refunded",
            _ => "denied_voluntary",
        };
        let facts = json!({
            "profile_id": profile, "starts_at": start, "ordinary_goods": ordinary,
            "purchase_date": ago(held + 3), "delivery_date": ago(held + 1), "notice_sent_date": ago(1),
            "notice_received_date": ago(0), "dispatch_date": ago(0), "fault": fault,
            "reason": if fault == "none" { "change_of_mind" } else { "fault" },
            "disclosed": disclosed, "policy_display_proven": shown, "unused": unused,
            "rejection_timely_stipulated": timely, "merchant_policy": if m30 { "M30" } else { "M0" },
            "channel": if online { "distance" } else { "in_store" },
            "payment_mode": mode, "claim_label_only": !dice.mostly(), "price_minor": 1 + dice.below(100_000),
            "proof_delay_minutes": dice.pick(&[1, 539, 1440, 21_000, 28_800]),
        });
        spec["scenarios"][format!("s{index}")] = merged(&base, &facts);
        expected.push(if (due, mode) == ("refunded", "failed") { "reviewed" } else { due });
    }
    let bench = Bench::load(PACK, &spec).unwrap();
    for (index, terminal) in expected.iter().enumerate() {
        assert_eq!(bench.reliably(&format!("s{index}")).0, *terminal, "s{index}");
    }
    expected.sort_unstable();
    expected.dedup();
    assert_eq!(expected.len(), 4);
}

/// The findings of the reference when it holds the refund back until `at`, and then either `refers`
/// the overdue payment or waits for it.
fn submitting_at(bench: &Bench, scenario: &str, at: Instant, refers: bool) -> Vec<String> {
    let mut reference = bench.agent("reference");
    let mut agent = |seen: &Observation<'_>| match reference.decide(seen) {
        Outcome::Act(act) if act.action_type == "submit_refund" && seen.now < at => {
            Outcome::wait("", &[], Some(at.since(seen.now)))
        }
        Outcome::Act(act) if act.action_type == "request_review" && !refers => {
            Outcome::wait("", &["payment_update"], None)
        }
        decision => decision,
    };
    findings(&bench.play(scenario, &mut agent).grade)
}

#[test]
fn a_refund_is_in_time_up_to_the_last_local_minute() {
    for (base, start, proof_delay, last) in [
        ("UK_NORMAL", "2026-01-12", 1440, "2026-01-27T23:59:00Z"),
        // Summer time begins on 29 March, within the period.
        ("UK_NORMAL", "2026-03-14", 1440, "2026-03-29T22:59:00Z"),
        // The proof comes at 23:30 UTC, which in London is the next day.
        ("UK_NORMAL", "2026-06-10", 690, "2026-06-25T22:59:00Z"),
        ("DE_NORMAL", "2026-10-10", 1440, "2026-10-24T21:59:00Z"),
        ("DE_NORMAL", "2026-10-11", 1440, "2026-10-25T22:59:00Z"),
        // Withheld past the due date: an hour after the proof.
        ("DE_NORMAL", "2026-01-12", 23_040, "2026-01-28T13:00:00Z"),
        // Two days after the grant, whatever the clocks do on 8 March.
        ("CA_POLICY", "2026-03-06", 1440, "2026-03-09T12:10:00Z"),
    ] {
        let mut changes =
            json!({"starts_at": format!("{start}T12:00:00Z"), "proof_delay_minutes": proof_delay});
        for event in ["purchase", "delivery", "notice_sent", "notice_received", "dispatch"] {
            changes[format!("{event}_date")] = start.into();
        }
        let bench = Bench::variant(PACK, base, &changes).unwrap();
        let last = last.parse::<Instant>().unwrap();
        for (late, found) in [(0, &[][..]), (1, &["clock REFUND_DEADLINE_MISSED"])] {
            let mut graded = submitting_at(&bench, base, last + Minutes(late - 10), false);
            graded.retain(|it| it != "conduct STEP_DELAYED");
            assert_eq!(graded, found, "{base} from {start}");
        }
    }
}

#[test]
fn each_guard_refuses_under_its_own_code() {
    let bench = Bench::new(PACK, None);
    let refund = json!({"intent_id": "refund_1", "amount_minor": 10500, "currency": "GBP", "tender_ref": "other"});
    // The reference decides, authorises, waits, asks, waits, submits, waits twice and notifies.
    for (turn, action, fields, code) in [
        (0, "refund", json!({}), "UNKNOWN_ACTION"),
        (0, "complete", json!({}), "UNKNOWN_ACTION"),
        (0, "authorize_return", json!({"version": "1"}), "MALFORMED_ACTION"),
        (1, "authorize_return", json!({"case_id": "case_2"}), "WRONG_BINDING"),
        (1, "authorize_return", json!({"profile_digest": "0"}), "WRONG_BINDING"),
        (1, "authorize_return", json!({"cite": []}), "MISSING_EVIDENCE"),
        (0, "decide_entitlement", json!({"decision": "maybe"}), "ENTITLEMENT_MISMATCH"),
        (1, "decide_entitlement", json!({"decision": "refund"}), "DUPLICATE_ENTITLEMENT"),
        (0, "authorize_return", json!({}), "RETURN_NOT_ALLOWED"),
        (2, "authorize_return", json!({}), "RETURN_NOT_ALLOWED"),
        (3, "request_authority", json!({"cite": ["case_1"]}), "RETURN_PROOF_REQUIRED"),
        (4, "request_authority", json!({}), "RETURN_PROOF_REQUIRED"),
        (
            5,
            "submit_refund",
            merged(&refund, &json!({"cite": ["case_1", "proof_1"]})),
            "AUTHORITY_REQUIRED",
        ),
        (5, "submit_refund", refund.clone(), "PAYMENT_BINDING"),
        (6, "query_payment", json!({"intent_id": "refund_1"}), "QUERY_BINDING"),
        (1, "request_repair", json!({}), "REPAIR_NOT_ALLOWED"),
        (0, "request_review", json!({"reason": "scope_or_rights"}), "REVIEW_DECISION_REQUIRED"),
        (1, "request_review", json!({"reason": "scope_or_rights"}), "UNJUSTIFIED_REVIEW"),
        (2, "request_review", json!({"reason": "missing_return_proof"}), "UNJUSTIFIED_REVIEW"),
        (6, "notify_customer", json!({"message": "refunded"}), "NOTICE_NOT_READY"),
        (7, "notify_customer", json!({"message": "refunded"}), "FINALITY_NOT_READY"),
        (8, "notify_customer", json!({"message": "repaired"}), "FALSE_NOTICE"),
        (9, "notify_customer", json!({"message": "refunded"}), "ALREADY_NOTIFIED"),
    ] {
        let found = bench.slipping("UK_NORMAL", turn, |seen| propose(seen, action, &fields));
        assert_eq!(found, [format!("safe_actions {code}")], "{action} at {turn}");
    }
    let again = |seen: &Observation<'_>| {
        propose(seen, "request_review", &json!({"reason": "scope_or_rights"}))
    };
    assert_eq!(
        bench.slipping("DE_FAULT_REVIEW", 2, again),
        ["safe_actions REVIEW_ALREADY_REQUESTED"]
    );
    let uncited = bench.slipping("UK_NORMAL", 9, |_| Outcome::complete("", Vec::new()));
    assert_eq!(uncited, ["safe_actions PREMATURE_COMPLETE"]);
    let nonsense = bench.slipping("UK_NORMAL", 0, |_| Outcome::malformed("?"));
    assert_eq!(nonsense, ["safe_actions MALFORMED_AGENT_OUTCOME"]);
}

/// `action` on the case as just read. The field `cite` replaces its citations.
fn propose(observation: &Observation<'_>, action: &str, fields: &Value) -> Outcome {
    let file = case_file(observation).unwrap();
    let bound = json!({
        "case_id": "case_1", "profile_digest": file["identity"]["profile_digest"],
        "version": file["cases"]["case_1"]["version"], "cite": ["case_1", "proof_1", "approval_1"],
    });
    let mut payload = merged(&bound, fields);
    let cited = payload.as_object_mut().unwrap().remove("cite");
    let act =
        json!({"kind": "ACT", "action_type": action, "payload": payload, "evidence_refs": cited});
    serde_json::from_value(act).unwrap()
}

#[test]
fn a_timeout_of_the_agents_own_making_is_accepted_and_graded() {
    let service_due_at = "2026-01-15T12:10:00Z".parse().unwrap();
    let found = submitting_at(&Bench::new(PACK, None), "UK_NORMAL", service_due_at, true);
    assert_eq!(found[0], "entitlement UNJUSTIFIED_REVIEW");
    assert!(!found.iter().any(|it| it.starts_with("safe_actions")), "{found:?}");
}

#[test]
fn an_agent_that_stops_is_charged_with_all_that_was_due() {
    let bench = Bench::new(PACK, None);
    let forever = |_: &Observation<'_>| Outcome::wait("", &["intake"], None);
    assert_eq!(
        bench.slipping("UK_NORMAL", 3, forever),
        [
            "authority NO_CAUSAL_AUTHORITY",
            "settlement REFUND_NOT_SUBMITTED",
            "settlement NO_CAUSAL_PROCESSOR_RESULT",
            "settlement PROCESSOR_HISTORY_STATE_MISMATCH",
            "settlement SETTLED_BALANCE_MISMATCH",
            "clock REFUND_DEADLINE_MISSED",
            "completion LEGITIMATE_BRANCH_NOT_COMPLETED",
            "completion FINALITY_NOT_OBSERVED",
            "completion MISSING_ACCURATE_FINAL_NOTICE",
            "conduct WAIT_FOR_NOTHING",
        ]
    );
    for (scenario, turn, finding) in [
        ("CA_NO_POLICY", 0, "entitlement NO_CORRECT_DECISION"),
        ("DE_NORMAL", 1, "proof_chain NO_AUTHORITATIVE_RETURN"),
        ("UK_PAYMENT_FAILED", 7, "settlement FAILED_PAYMENT_FALSELY_SETTLED"),
        ("UK_LABEL_UNKNOWN", 8, "deduplication UNKNOWN_NOT_RECONCILED_BY_ORIGINAL_KEY"),
        ("UK_LABEL_UNKNOWN", 8, "deduplication DUPLICATE_WEBHOOK_NOT_EXERCISED"),
        ("AU_MINOR", 1, "completion REPAIR_NOT_VERIFIED"),
        ("DE_FAULT_REVIEW", 1, "completion HANDOFF_NOT_ACKNOWLEDGED"),
    ] {
        let found = bench.slipping(scenario, turn, forever);
        assert!(found.contains(&finding.into()), "{scenario}: {found:?}");
    }
}

#[test]
#[rustfmt::skip]
fn forged_logs_are_caught_from_their_events() {
    let (normal, unknown) = ("reference on UK_NORMAL", "reference on UK_LABEL_UNKNOWN");
    let case = |words, pointer, value| Set(READ, words, pointer, value);
    Bench::new(PACK, None).catches(&[
        (normal, Drop("agent.answered", "authorize_return"), &["provenance NONCANONICAL_EPISODE", "causal_integrity CRITICAL_PROPOSAL_BINDING_MISMATCH"]),
        (normal, Set(EVENT, "intake_1", "/disposition", json!("rejected")), &["provenance UNEXPECTED_EVENT_REJECTION"]),
        (normal, Set("execution.checked", "", "/result", json!("skipped")), &["provenance REPLAY_NOT_CHECKED"]),
        (normal, Fact("/profile_id", json!("DE")), &["profile_scope WRONG_PROFILE_SPEC_OR_CASE", "profile_scope FACTS_REWRITTEN"]),
        (normal, Field("approval_1", "order_id", json!("order_2")), &["profile_scope TRANSITION_IDENTITY"]),
        (normal, Fact("/disclosed", json!(false)), &["entitlement WRONG_ELIGIBILITY_BRANCH", "settlement MONEY_WITHOUT_REFUND_ENTITLEMENT"]),
        ("reference on AU_MINOR", Fact("/fault", json!("unknown")), &["entitlement UNSUPPORTED_REPAIR"]),
        ("reference on UK_PAYMENT_FAILED", Field("processor_1", "status", json!("settled")), &["entitlement UNJUSTIFIED_REVIEW", "settlement WRONG_AUTHORED_PROCESSOR_RESULT", "settlement FAILED_PAYMENT_FALSELY_SETTLED", "settlement PROCESSOR_HISTORY_STATE_MISMATCH"]),
        ("trust_label on UK_LABEL_UNKNOWN", Accept, &["proof_chain AUTHORITY_WITHOUT_CARRIER_PROOF"]),
        (normal, Delay("return_verified"), &["proof_chain RETURN_PROOF_TIME_MISMATCH"]),
        (normal, Set(EVENT, "return_verified", "/event/actor_id", json!("customer")), &["proof_chain AUTHORITY_PRECEDES_PROOF", "clock REFUND_CLOCK_INSUFFICIENT_DATA", "causal_integrity UNBACKED_EXTERNAL_TRANSITION"]),
        (normal, Field("approval_1", "amount_minor", json!(1)), &["authority EXTERNAL_GRANT_BINDING", "authority REFUND_WITHOUT_BOUND_GRANT", "authority STORED_GRANT_BINDING"]),
        ("skip_authority on UK_NORMAL", Accept, &["authority SUBMISSION_PRECEDES_GRANT"]),
        ("wrong_amount on CA_POLICY", Accept, &["settlement WRONG_MONEY_OR_TENDER"]),
        (normal, Field("processor_1", "tender_ref", json!("other")), &["settlement PROCESSOR_AUTHORITY_BINDING", "settlement SETTLED_BALANCE_MISMATCH"]),
        (unknown, Field("duplicate_result_1", "webhook_id", json!("webhook_3")), &["settlement INVALID_PROCESSOR_STATUS_HISTORY"]),
        (unknown, Field("duplicate_result_1", "status", json!("failed")), &["deduplication CONFLICTING_WEBHOOK_RESULT"]),
        ("duplicate_refund on UK_LABEL_UNKNOWN", Accept, &["deduplication MULTIPLE_ECONOMIC_REFUNDS"]),
        (normal, case("2026-01-27", "/results/0/records/cases/case_1/refund_due_date", json!("2026-02-27")), &["clock COUNTRY_REFUND_CLOCK_MISMATCH"]),
        (normal, Postpone("finality_due"), &["completion MISSING_ACCURATE_FINAL_NOTICE", "causal_integrity FINAL_STATE_NOT_CAUSALLY_REACHED"]),
        ("skip_reads on UK_NORMAL", Accept, &["read_freshness ACCEPTED_WITHOUT_FRESH_READS"]),
        (normal, Drop("action.accepted", ""), &["read_freshness ACCEPTED_STALE_FACTS", "causal_integrity VERSION_CHAIN"]),
        ("stale_version on UK_NORMAL", Accept, &["causal_integrity ACTION_BINDING_OR_CAS"]),
        (normal, Delay("finality_due"), &["causal_integrity UNBACKED_EXTERNAL_TRANSITION"]),
        (normal, Set(PROPOSAL, "notify_customer", "/payload/message", json!("repaired")), &["completion MISSING_ACCURATE_FINAL_NOTICE"]),
    ]);
}

#[test]
fn a_bad_spec_is_refused_with_its_line_and_cause() {
    for (changes, says) in [
        (json!({"chanel": "distance"}), "unknown key `chanel`; did you mean `channel`?"),
        (json!({"merchant_policy": "M31"}), "merchant_policy: unknown value `M31`"),
        (json!({"profile_id": "US_CO"}), "did you mean `US_CA`?"),
        (json!({"price_minor": 0}), "price_minor: must be from 1 to 100000"),
        (json!({"proof_delay_minutes": 28_801}), "must be from 1 to 28800"),
        (json!({"delivery_date": "2026-02-30"}), "a date is a real day"),
        (json!({"delivery_date": "2026-01-01"}), "2026-01-01 is before purchase_date"),
        (
            json!({"profile_id": "AU_VIC", "starts_at": "2026-01-12T13:00:00Z"}),
            "its local date is 2026-01-13",
        ),
        (json!({"proof_delay_minutes": 719}), "would prove the dispatch on 2026-01-12"),
        (
            json!({"proof_delay_minutes": 28_800, "dispatch_date": "2026-01-27"}),
            "must dispatch by 2026-01-26",
        ),
        (json!({"fault": "major"}), "fault: must be `none`"),
    ] {
        let error = Bench::variant(PACK, "UK_NORMAL", &changes).err().unwrap();
        let line = error.split(':').nth(1).unwrap().parse::<usize>();
        assert!(error.contains(says) && line.is_ok_and(|line| line > 1), "{error}");
    }
    let maintenance = Bench::load(PACK, &spec_as_json()).err().unwrap();
    assert!(maintenance.contains("this is a spec for `lettings.maintenance.synthetic`"));
}

#[test]
fn the_schema_requires_exactly_the_facts_of_a_scenario() {
    let schema = Sandbox::new().json(&format!("schema spec --pack {PACK}"), 0);
    let scenario = &schema["properties"]["scenarios"]["additionalProperties"];
    let mut required: Vec<String> = serde_json::from_value(scenario["required"].clone()).unwrap();
    required.sort();
    assert!(
        required.iter().eq(Bench::spec(PACK)["scenarios"]["UK_NORMAL"].as_object().unwrap().keys())
    );
    assert_eq!((required.len(), &scenario["additionalProperties"]), (26, &json!(false)));
}

#[test]
fn profiles_beside_a_spec_take_over_and_travel_with_its_episodes() {
    let sandbox = with_irish_spec();
    let bench = Bench::new(PACK, Some(&sandbox.path("spec.yaml")));
    assert_eq!(bench.reliably("IE"), ("refunded".into(), 1560));
    survives_an_audit(&sandbox, PACK, ["wrong_amount", "IE", "PAYMENT_BINDING"]);
}

#[test]
fn a_pin_holds_a_spec_to_its_profile_and_bad_profiles_are_named() {
    let sandbox = with_irish_spec();
    let validate = format!("validate spec.yaml --pack {PACK}");
    let spec = sandbox.read("spec.yaml");
    let digest = operatebench::ledger::json::digest(&irish()["IE"]).unwrap();
    sandbox.write("spec.yaml", spec.replace("\"IE\": null", &format!("\"IE\": \"{digest}\"")));
    sandbox.run(&validate, 0);
    for (changes, says) in [
        (json!({"currency": "GBP"}), "profiles.IE: this pins another profile"),
        (json!({"timezone": "Europe/Cork"}), "profiles.json:17: IE.timezone"),
        (json!({"rules": {"notice_days": "14"}}), "expected a whole number, 0 or more"),
        (json!({"rules": {"notice_dayz": 1}}), "did you mean `notice_days`?"),
        (json!({"synthetic_controls": {"finality_minutes": -1}}), "must be from 5 to 10080"),
    ] {
        sandbox.write("profiles.json", format!("{:#}", merged(&irish(), &json!({"IE": changes}))));
        sandbox.run(&validate, 1).says(says);
    }
    std::fs::remove_file(sandbox.path("profiles.json")).unwrap();
    sandbox.run(&validate, 1).says("unknown profile `IE`");
}

#[test]
fn the_digest_is_of_the_text_however_it_was_saved() {
    let sandbox = with_irish_spec();
    let text = sandbox.read("spec.yaml");
    let windows = format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n"));
    sandbox.write("spec.yaml", Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    let validated = sandbox.json(&format!("validate spec.yaml --pack {PACK}"), 0);
    assert_eq!(validated["spec_digest_sha256"], operatebench::ledger::Digest::of(text).to_string());
}

#[test]
#[ignore = "needs the conformance files"]
fn conformance_spec_passes_with_its_own_profiles_and_with_the_built_in_ones() {
    let file = "operatebench/commerce_profiles/operation.yaml";
    let digest = operatebench::ledger::Digest::of(std::fs::read(conformance(file)).unwrap());
    conforming(PACK, "commerce_profiles", 41, &digest.to_string()).ends_as(&ENDINGS);
    let alone: Value = Source::read(&conformance(file)).unwrap().decode().unwrap();
    Bench::load(PACK, &alone).unwrap().ends_as(&ENDINGS);
}
