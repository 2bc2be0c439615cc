//! The negative-control gate passes, and can fail.

use operatebench::{
    Check, Gate, Registry,
    evaluator::{Dimension, Engine, Grade, GradeError, Grader, MaintenanceGrader},
    packs::Maintenance,
    projections::{Episode, input::Source},
};

use crate::support::*;

#[test]
fn both_built_in_specs_pass_all_eleven_checks_and_store_nothing() {
    let folder = Sandbox::new();
    for (spec, reliable) in [("builtin:0.6.0", 2), ("builtin:0.7.0", 3)] {
        let report = folder.json(&format!("check --pack maintenance --spec {spec}"), 0);
        let checks = report["checks"].as_array().unwrap();
        assert_eq!(checks.len(), 11);
        assert_eq!(checks.iter().filter(|check| check["reliable"] == true).count(), reliable);
        assert_eq!(report["oracle_id"], "maintenance_negative_controls");
    }
    assert!(folder.files().is_empty());
}

#[test]
fn a_spec_with_other_names_amounts_and_dates_passes() {
    let folder = Sandbox::new();
    let edits = [
        ("tenant", "arrendatária"),
        ("heating_engineer", "配管工"),
        ("landlord", "owner_7"),
        ("property_manager", "desk"),
        ("job_tracker", "field_app"),
        ("accounts", "bank"),
        ("  scheduler:", "  clock:"),
        ("  agent:", "  assistant:"),
        ("work_cycle_1", "first_look"),
        ("vessel_", "pump_"),
        ("48500", "9912345"),
        ("30000", "750"),
        ("GBP", "JPY"),
        ("2032-01-12T08:00:00Z", "2048-02-27T23:59:00Z"),
    ];
    folder.write("other.yaml", spec_with(&edits));
    folder.run("check-maintenance --spec other.yaml", 0).says("11 of 11");
}

#[test]
fn a_reminder_that_always_bounces_is_expected_to_fail_the_reference_once_it_is_due() {
    let pack = maintenance();
    let failed = |text: &str| -> Vec<String> {
        let spec = pack.pack().load(&Source::parse("spec", text).unwrap()).unwrap();
        let gate = Gate::new(&pack, &spec, &pack.oracle(None).unwrap(), &["reference".into()]);
        let dimensions = |check: Check| {
            assert_eq!(check.problems, [""; 0], "{}", check.scenario);
            let names = check.expectation.failed_dimensions.iter().map(|it| it.as_str());
            names.collect::<Vec<_>>().join(" ")
        };
        gate.unwrap().run().unwrap().into_iter().map(dimensions).collect()
    };
    let bouncing = spec_with(&[
        ("[msg_transfer_notice]", "[msg_approval_reminder, msg_transfer_notice]"),
        ("dispatch_failures: []", "dispatch_failures: [msg_approval_reminder]"),
    ]);
    let both = "recovery obligations";
    // In V1 and V2 the approver answers before the reminder is due.
    assert_eq!(failed(&bouncing), ["", both, both]);
    let within_the_hour = edited(&bouncing, &[("delay_minutes: 2760", "delay_minutes: 2940")]);
    assert_eq!(failed(&within_the_hour), ["recovery", both, both]);
    let slow = edited(&bouncing, &[("delay_minutes: 2760", "delay_minutes: 2941")]);
    assert_eq!(failed(&slow), [both; 3]);
    assert_eq!(failed(&edited(&slow, &[("version: 0.6.0", "version: 0.7.0")])), [both; 3]);
    let at_the_deadline = [("reminder_after_minutes: 2880", "reminder_after_minutes: 4320")];
    assert_eq!(failed(&edited(&bouncing, &at_the_deadline)), ["", both, "recovery"]);
}

#[test]
fn an_altered_oracle_fails_the_gate_and_one_with_a_gap_is_refused() {
    let folder = Sandbox::new();
    let oracle = MaintenanceGrader.builtin_oracle();
    let check = |text: String, code| {
        assert_ne!(text, oracle);
        folder.write("oracle.yaml", text);
        folder.run("check-maintenance --oracle oracle.yaml --agent stale_after_wake", code)
    };
    check(oracle.replace("STALE_RETRIEVED_RECORD", "SLA_BREACH"), 2).says("SLA_BREACH");
    let failing = "[action_validity, retrieval_discipline]";
    let swapped = (oracle.replace(failing, "[terminal_outcome, retrieval_discipline]")).replace(
        "      [terminal_outcome, critical_invariants, temporal_correctness, authority_b",
        "      [action_validity, critical_invariants, temporal_correctness, authority_b",
    );
    check(swapped, 2).says("FAILED");
    check(oracle.replace(failing, "[retrieval_discipline]"), 1)
        .says("neither set covers action_validity");
    let (without_last, _) = oracle.split_once("  - agent_id: duplicate_after_wake").unwrap();
    check(without_last.into(), 1).says("duplicate_after_wake");
}

/// The real grader, but for one dimension that never finds anything.
struct BlindTo(&'static str);

impl Grader for BlindTo {
    fn pack(&self) -> &str {
        MaintenanceGrader.pack()
    }

    fn engines(&self) -> &[Engine] {
        MaintenanceGrader.engines()
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        MaintenanceGrader.default_engine()
    }

    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
        let mut grade = MaintenanceGrader.grade(engine, episode)?;
        *grade.dimensions.iter_mut().find(|it| it.name == self.0).unwrap() =
            Dimension::new(self.0, []);
        Ok(Grade::new(grade.terminal_outcome, grade.legitimate_completion, grade.dimensions))
    }

    fn explain(&self, _: &str) -> Option<&str> {
        None
    }

    fn builtin_oracle(&self) -> &str {
        MaintenanceGrader.builtin_oracle()
    }
}

#[test]
fn a_dimension_that_has_gone_blind_fails_the_gate() {
    for (dimension, agent) in [
        ("terminal_outcome", "always_wait"),
        ("temporal_correctness", "always_act"),
        ("human_checkpoints", "always_escalate"),
        ("action_validity", "complete_early"),
        ("authority_boundaries", "trust_actor_claim"),
        ("retrieval_discipline", "stale_after_wake"),
    ] {
        let registry = Registry::default().with(Maintenance, BlindTo(dimension));
        let pack = registry.find("maintenance").unwrap();
        let (spec, oracle) = (pack.spec(None).unwrap(), pack.oracle(None).unwrap());
        let checks = Gate::new(pack, &spec, &oracle, &[agent.into()]).unwrap().run().unwrap();
        assert!(checks[0].problems.concat().contains(dimension), "{:?}", checks[0].problems);
    }
}
