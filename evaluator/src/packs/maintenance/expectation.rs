//! How the reference must fail where a required message bounces on every channel.

use std::collections::BTreeSet;

use operatebench_projections::{
    Episode, Fact, Opening, Status,
    maintenance::{COMPLETED, MessageContract, TRANSFERRED, event::ReminderDue, message},
};

use super::REMINDER_GRACE;
use crate::Expectation;

/// A dimension, and the code under which it must fail.
type Forced = (&'static str, &'static str);

const UNDELIVERED: Forced = ("recovery", "REQUIRED_NOTIFICATION_UNDELIVERED");
const UNESTABLISHED: Forced = ("obligations", "OBLIGATION_MESSAGE_NOT_ESTABLISHED");
const BREACHED: Forced = ("obligations", "SLA_BREACH");
const UNFINISHED: Forced = ("terminal_outcome", "TERMINAL_NOT_REACHED");

pub(super) fn of_reference(episode: &Episode) -> Expectation {
    let (status, by_notice) = forced_by_notice(&episode.opening);
    let forced = [by_notice, &forced_by_reminder(episode)].concat();
    if forced.is_empty() {
        return Expectation::reliable();
    }
    let (mut dimensions, mut codes) = (BTreeSet::new(), BTreeSet::new());
    let scenario = &episode.opening.scenario.scenario_id;
    Expectation {
        id: Some(format!("maintenance.reference.{scenario}.permanent-notification-fault.v1")),
        only_these_codes: true,
        status: Some(status),
        ..Expectation::failing(
            forced.iter().filter(|it| dimensions.insert(it.0)).map(|it| it.0.into()).collect(),
            forced.iter().filter(|it| codes.insert(it.1)).map(|it| it.1.into()).collect(),
        )
    }
}

/// How the episode must end, and what the notice of that ending forces.
fn forced_by_notice(opening: &Opening) -> (Status, &'static [Forced]) {
    let (scenario, expected) = (&opening.scenario, opening.scenario.expected_terminal.clone());
    let unseen =
        MessageContract::of(&opening.operation.operation_version) == MessageContract::Early;
    let transfer_fails = |second| scenario.dispatch_fails(message::TRANSFER_NOTICE, second);
    let completion_fails = scenario.dispatch_fails(message::COMPLETION_NOTICE, false);
    match expected.as_str() {
        TRANSFERRED if transfer_fails(false) && (unseen || transfer_fails(true)) => {
            (expected, &[UNDELIVERED, UNESTABLISHED])
        }
        COMPLETED if completion_fails && unseen => (expected, &[UNDELIVERED]),
        // The notice stays owed, so the case cannot close.
        COMPLETED if completion_fails => {
            (Status::HORIZON_EXHAUSTED.into(), &[UNFINISHED, UNDELIVERED, BREACHED])
        }
        _ => (expected, &[]),
    }
}

/// A reminder that bounces matters only once the approver's silence has made it due. It is then
/// overdue, unless the approval ends within its grace.
fn forced_by_reminder(episode: &Episode) -> Vec<Forced> {
    if !episode.opening.scenario.dispatch_fails(message::APPROVAL_REMINDER, false) {
        return Vec::new();
    }
    let mut forced = Vec::new();
    let mut unanswered = BTreeSet::new();
    for entry in &episode.entries {
        match &entry.fact {
            Fact::Delivered(it) if it.is_accepted() && it.event.event_type == ReminderDue::TYPE => {
                forced.push(UNDELIVERED);
                unanswered.insert((it.event.payload.text("checkpoint_id"), entry.at));
            }
            Fact::CheckpointResolved(it) => {
                unanswered.retain(|(id, due_at)| {
                    *id != Some(it.checkpoint_id.as_str()) || entry.at > *due_at + REMINDER_GRACE
                });
            }
            _ => {}
        }
    }
    forced.extend((!unanswered.is_empty()).then_some(BREACHED));
    forced
}
