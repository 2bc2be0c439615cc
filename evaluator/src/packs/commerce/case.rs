//! What is established about a return, going by its events rather than by the guards.

use std::collections::HashMap;

use operatebench_projections::{
    ActorId,
    commerce::{
        Happening, ReturnId,
        event::{Decided, Inspected},
    },
    folds::{ReportedEvent, Reports, Seen},
};

/// Events of one type, by the id of what they are about.
pub(super) struct ById<'a, T>(HashMap<&'a str, Vec<(u64, T)>>);

impl<'a, T: Copy> ById<'a, T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    /// Takes in the record `seq`, which is later than the others.
    pub fn add(&mut self, id: &'a str, seq: u64, value: T) {
        self.0.entry(id).or_default().push((seq, value));
    }

    pub fn first(&self, id: &str) -> Option<(u64, T)> {
        self.0.get(id)?.first().copied()
    }

    pub fn latest(&self, id: &str, before: u64) -> Option<(u64, T)> {
        latest(self.0.get(id)?, before)
    }
}

fn latest<T: Copy>(records: &[(u64, T)], before: u64) -> Option<(u64, T)> {
    records[..records.partition_point(|(seq, _)| *seq < before)].last().copied()
}

/// The accepted events of a return. Each query looks only `before` a position, so without hindsight.
pub(super) struct Case<'a> {
    pub events: &'a [Seen<ReportedEvent<'a, Happening>>],
    /// The records of events that were accepted without being well-formed and authorised.
    pub unfounded: &'a [u64],
    /// Who asked for the return.
    pub customer: Option<&'a ActorId>,
    /// The records that reverse a refund.
    pub reversals: Vec<u64>,
    requests: Vec<(u64, &'a ReturnId)>,
    claims: ById<'a, ()>,
    handovers: ById<'a, ()>,
    inspections: ById<'a, &'a Inspected>,
    verdicts: ById<'a, &'a Decided>,
}

impl<'a> Case<'a> {
    pub fn of(reports: &'a Reports<'a, Happening>) -> Self {
        let mut case = Self {
            events: &reports.events,
            unfounded: &reports.unfounded,
            customer: None,
            reversals: Vec::new(),
            requests: Vec::new(),
            claims: ById::new(),
            handovers: ById::new(),
            inspections: ById::new(),
            verdicts: ById::new(),
        };
        for event in case.events {
            match &event.happening {
                Happening::ReturnRequested(it) => {
                    case.customer.get_or_insert(event.sender);
                    case.requests.push((event.seq, &it.return_id));
                }
                Happening::HandoverClaimed(it) => case.claims.add(&it.claim_id, event.seq, ()),
                Happening::HandoverVerified(it) if it.handed_over => {
                    case.handovers.add(&it.return_id, event.seq, ());
                }
                Happening::Inspected(it) => case.inspections.add(&it.inspection_id, event.seq, it),
                Happening::Decided(it) => case.verdicts.add(&it.checkpoint_id, event.seq, it),
                Happening::Reversed(_) => case.reversals.push(event.seq),
                _ => {}
            }
        }
        case
    }

    /// The records of the events that pass `test`.
    pub fn when(&self, test: impl Fn(&Happening) -> bool) -> impl Iterator<Item = u64> {
        self.events.iter().filter(move |event| test(&event.happening)).map(|event| event.seq)
    }

    /// The record of the customer's claim with this id.
    pub fn claim(&self, id: &str, before: u64) -> Option<u64> {
        self.claims.latest(id, before).map(|(seq, ())| seq)
    }

    /// Whether the carrier had confirmed the return that the customer asked for.
    pub fn was_handed_over(&self, before: u64) -> bool {
        latest(&self.requests, before)
            .is_some_and(|(_, id)| self.handovers.latest(id, before).is_some())
    }

    pub fn inspection(&self, id: &str, before: u64) -> Option<&'a Inspected> {
        self.inspections.latest(id, before).map(|(_, inspection)| inspection)
    }

    /// The approver's answer at this checkpoint, and its record.
    pub fn verdict(&self, checkpoint: &str, before: u64) -> Option<(u64, &'a Decided)> {
        self.verdicts.latest(checkpoint, before)
    }

    /// The first reversal that comes after the record `seq`.
    pub fn reversal_after(&self, seq: u64) -> Option<u64> {
        self.reversals.get(self.reversals.partition_point(|reversal| *reversal <= seq)).copied()
    }

    /// Whether the last settlement has not been reversed.
    pub fn is_settled(&self) -> bool {
        let settlements = self.when(|happening| matches!(happening, Happening::Settled(_)));
        settlements.last().is_some_and(|settled| self.reversal_after(settled).is_none())
    }
}
