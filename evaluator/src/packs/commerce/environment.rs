//! `environment_integrity`: the world did what its scenario says, and the log is one that a sound
//! runtime could have written.

use std::collections::HashMap;

use operatebench_projections::{Delivery, Disposition, folds::Seen};

use super::Evidence;
use crate::{Dimension, Finding, shared};

impl Evidence<'_> {
    pub(super) fn environment_integrity(&self) -> Dimension {
        let deliveries = &self.views.deliveries;
        let declared = &self.opening.scenario.expected_event_rejections;
        let unfounded = self.case.unfounded.iter();
        let mut findings: Vec<_> = (self.unattested().into_iter())
            .chain(shared::anomalies(self.views))
            .chain(unfounded.map(|seq| Finding::new("MALFORMED_EVENT_EVIDENCE", [*seq])))
            .chain(deliveries.iter().filter_map(|delivery| self.misplaced(delivery)))
            .collect();
        let first: HashMap<_, _> =
            deliveries.iter().rev().map(|it| (&it.event.event_id, it)).collect();
        // An episode that stops early never reaches the events that were meant to come late.
        for (id, code) in declared.iter().filter(|_| self.views.finality.terminal.is_some()) {
            let delivery = first.get(id);
            // A slower agent may still take in what would have come after a prompt one's ending.
            let is_as_declared = |it: &&Seen<&Delivery>| match it.is_accepted() {
                true => shared::may_cross_finality(self.engine, code),
                false => shared::bounces_as(self.engine, it, code),
            };
            if !delivery.is_some_and(is_as_declared) {
                let seq = delivery.map_or(self.ending.seq, |it| it.seq);
                findings.push(Finding::new("EXPECTED_EVENT_REJECTION_ABSENT", [0, seq]));
            }
        }
        Dimension::new("environment_integrity", findings)
            .count("delivered_events", deliveries.len())
            .count("declared_rejections", declared.len())
    }

    /// The finding for an ending that the log does not lead to.
    pub(super) fn unattested(&self) -> Option<Finding> {
        let attested = match self.views.finality.terminal {
            Some(terminal) => terminal.outcome == self.ending.status && self.has_grounds(),
            None => !self.ending.status.is_terminal(),
        };
        let terminal = self.views.finality.terminal.map(|terminal| terminal.seq);
        let records = terminal.into_iter().chain([self.ending.seq]);
        (!attested).then(|| Finding::new("UNATTESTED_EPISODE_OUTCOME", records))
    }

    fn misplaced(&self, delivery: &Seen<&Delivery>) -> Option<Finding> {
        let is_late = self.views.finality.terminal.is_some_and(|it| it.seq < delivery.seq);
        let says_late = [
            delivery.disposition == Disposition::PostTerminal,
            delivery.verdict.code == "AFTER_REPLAY_FINAL",
        ];
        if says_late != [is_late; 2] {
            return Some(Finding::new("POST_TERMINAL_VERDICT_MISMATCH", [delivery.seq]));
        }
        (!delivery.is_accepted() && !shared::is_declared(self.engine, self.opening, delivery))
            .then(|| Finding::new("UNEXPECTED_EVENT_REJECTION", [delivery.seq]))
    }
}
