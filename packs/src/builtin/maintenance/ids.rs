//! The ids that the pack allocates. None is ever used twice in an episode.

use operatebench_projections::{
    CheckpointId, CycleId, EventId, ObligationId,
    maintenance::{VisitId, obligation, timer},
};

use super::state::State;

pub(super) fn reminder_timer(checkpoint: &CheckpointId) -> EventId {
    format!("{}{checkpoint}", timer::APPROVAL_REMINDER).into()
}

pub(super) fn deadline_timer(checkpoint: &CheckpointId) -> EventId {
    format!("{}{checkpoint}", timer::APPROVAL_DEADLINE).into()
}

pub(super) fn reminder_owed(checkpoint: &CheckpointId) -> ObligationId {
    format!("{}:{checkpoint}", obligation::APPROVAL_REMINDER).into()
}

pub(super) fn decision_owed(checkpoint: &CheckpointId) -> ObligationId {
    format!("{}:{checkpoint}", obligation::APPROVAL_DECISION).into()
}

pub(super) fn notice_owed(cycle: &CycleId) -> ObligationId {
    format!("completion_notice:{cycle}").into()
}

/// The timer and the obligation that watch one booking of a visit.
pub(super) struct Watch {
    pub timer: EventId,
    pub obligation: ObligationId,
}

/// `cycle` for the first of something on it, then `cycle:2` and so on.
fn nth(cycle: &CycleId, count: usize) -> String {
    if count <= 1 { cycle.to_string() } else { format!("{cycle}:{count}") }
}

fn watch(cycle: &CycleId, booking: usize) -> Watch {
    let suffix = nth(cycle, booking);
    Watch {
        timer: format!("{}{suffix}", timer::VISIT_FOLLOWUP).into(),
        obligation: format!("{}:{suffix}", obligation::VISIT_PROGRESS).into(),
    }
}

impl State {
    pub fn current_watch(&self, cycle: &CycleId) -> Watch {
        watch(cycle, self.bookings.get(cycle).map_or(0, |count| *count))
    }

    pub fn next_watch(&self, cycle: &CycleId) -> Watch {
        watch(cycle, self.bookings.get(cycle).map_or(1, |count| count + 1))
    }

    pub fn next_close_timer(&self, cycle: &CycleId) -> EventId {
        let closing = self.closings.get(cycle).map_or(1, |count| count + 1);
        format!("{}{}", timer::PROVISIONAL_CLOSE, nth(cycle, closing)).into()
    }

    pub fn next_visit(&self) -> VisitId {
        format!("visit_{}", self.visits.len() + 1).into()
    }

    pub fn next_checkpoint(&self) -> CheckpointId {
        let held = self.checkpoints.approvals.len() + self.checkpoints.exceptions.len();
        format!("checkpoint_{}", held + 1).into()
    }

    /// The next free cycle id. A spec names its own cycles, so the next number may be taken.
    pub fn next_cycle(&self) -> CycleId {
        let mut number = self.case.cycles.len() + 1;
        while self.case.cycles.contains_key(format!("work_cycle_{number}").as_str()) {
            number += 1;
        }
        format!("work_cycle_{number}").into()
    }
}
