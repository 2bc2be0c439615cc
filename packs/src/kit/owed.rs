//! The obligations of an operation, as its state holds them and a read shows them.

use std::collections::BTreeMap;

use operatebench_ledger::Instant;
use operatebench_projections::{
    Closed, Closure, CycleId, Obligation, ObligationId, ObligationKind, words,
};

use super::records;

words! {
    ObligationStatus {
        Open = "OPEN",
        Discharged = "DISCHARGED",
        Cancelled = "CANCELLED",
        Breached = "BREACHED",
    }
}

records! {
    #[derive(Default)]
    pub(crate) struct Owed {
        obligations: BTreeMap<ObligationId, Duty>,
    }

    pub(crate) struct Duty {
        pub cycle_id: CycleId,
        pub due_at: Instant,
        pub kind: ObligationKind,
        pub obligation_id: ObligationId,
        /// When the obligation was opened. Not every pack shows this.
        #[serde(skip_serializing_if = "Option::is_none")]
        opened_at: Option<Instant>,
        closed_at: Option<Instant>,
        status: ObligationStatus,
    }
}

impl Owed {
    pub fn open(&self) -> impl Iterator<Item = &Duty> {
        self.obligations.values().filter(|duty| duty.status == ObligationStatus::Open)
    }

    pub fn get_open(&self, id: &str) -> Option<&Duty> {
        self.obligations.get(id).filter(|duty| duty.status == ObligationStatus::Open)
    }

    pub fn has(&self, id: &str) -> bool {
        self.obligations.contains_key(id)
    }

    pub fn add(&mut self, owed: &Obligation, opened_at: Option<Instant>) {
        let Obligation { obligation_id, kind, cycle_id, due_at } = owed.clone();
        let status = ObligationStatus::Open;
        let closed_at = None;
        let duty = Duty { cycle_id, due_at, kind, obligation_id, opened_at, closed_at, status };
        self.obligations.insert(owed.obligation_id.clone(), duty);
    }

    pub fn close(&mut self, closure: &Closure, at: Instant) {
        let Some(duty) = self.obligations.get_mut(&closure.obligation_id) else { return };
        duty.closed_at = Some(at);
        duty.status = match closure.status {
            Closed::Discharged => ObligationStatus::Discharged,
            Closed::Cancelled => ObligationStatus::Cancelled,
            Closed::Breached => ObligationStatus::Breached,
        };
    }
}
