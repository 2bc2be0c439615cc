//! What must never drift in Maintenance.

use operatebench::{ledger::Stream, projections::Episode};

use super::quirks;
use crate::{
    golden::{gate_episodes, pack_pins},
    support::*,
};

/// Logs that depend on the rules which no built-in scenario reaches.
fn rare_logs() -> [Stream; 5] {
    let played = |scenario| play(&spec_with(&[]), scenario, &mut *reference()).stream;
    let overdue = forge(&played("V1"), |records| {
        let owed = position(records, "obligation.opened", "");
        records[owed].payload["due_at"] = "2032-01-12T08:01:00Z".into();
    });
    let same_notice_twice = forge(&played("V1"), |records| {
        let second = position(records, "action.proposed", "proposal_9");
        records[second].payload["payload"]["correlation_id"] = "work_cycle_2".into();
    });
    let reminded_of_two_approvals = forge(&played("V3"), |records| {
        let is_reminder = |it: &Loose| it.payload["event"]["event_type"] == "approval_reminder_due";
        let at = records.iter().position(is_reminder).unwrap();
        let mut other = records[at].clone();
        other.payload["event"]["event_id"] = "other".into();
        other.payload["event"]["payload"]["checkpoint_id"] = "checkpoint_0".into();
        records.insert(at, other);
    });
    let [small_work, declined_visit] =
        [quirks::small_work(), quirks::declined_visit()].map(|it| it.play().stream);
    [overdue, same_notice_twice, reminded_of_two_approvals, small_work, declined_visit]
}

#[test]
fn every_engine_keeps_its_manifest_and_its_grades() {
    let pack = maintenance();
    let mut episodes = gate_episodes(&pack);
    episodes.extend(rare_logs().iter().map(|log| Episode::decode(log).unwrap()));
    assert_eq!(
        pack_pins(&pack, &episodes),
        [
            "0.9.0 manifest 7c2b927cbe3c4e61 grades 475d24fec8850866",
            "0.13.0 manifest 467f1522c1c00885 grades d5b8b3611917725a",
            "1.0.0 manifest 49c1e8e96802bd45 grades ceae96ecbe013343",
            "1.1.0 manifest 251ee17b2935f1c0 grades 09e35e4e647ee9ba"
        ]
    );
}

#[test]
fn the_reference_keeps_its_path_and_v1_its_size() {
    let runs = ["V1", "V2", "V3"].map(|id| play(&spec_with(&[]), id, &mut *reference()).stream);
    assert!(runs[0].byte_len() <= 110_000, "{}", runs[0].byte_len());
    assert_eq!(
        runs.map(|run| format!("{:.16}", Episode::trajectory_digest(&run))),
        ["2111e04e08c1b0e6", "4e25bfeca6088af6", "9dc1b9e45f9b6bb8"]
    );
}
