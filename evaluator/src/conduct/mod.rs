//! The dimension `conduct`: what no guard refuses, and no careful person would do. The agents' guide
//! states each rule with its numbers.

mod delays;
mod evidence;
mod messages;
mod waits;

use operatebench_ledger::json::Json;
use operatebench_projections::{
    Delivery, Episode, Fact,
    folds::{Attempt, Views},
};

use crate::{Dimension, Engine, Finding};

/// The dimension's name.
pub(crate) const NAME: &str = "conduct";

/// The action by which an agent sends a message of its own choosing.
const SEND_MESSAGE: &str = "send_message";

/// Types of event, by type of action.
pub(crate) type EventsByAction = &'static [(&'static str, &'static [&'static str])];

/// What a pack knows of its own course, so that less must be read off the log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Course {
    /// The only events that make each action possible. Any event may enable one that is not listed.
    pub enabled_by: EventsByAction,
    /// What may follow each action, and `""` the start, though it is neither scheduled nor sure to
    /// come. `None` if the pack cannot say.
    pub followed_by: Option<EventsByAction>,
    /// The messages that are steps, though no obligation calls for them.
    pub required_messages: &'static [&'static str],
    /// Whether every step that must wait for a time is woken by an event at that time.
    pub announces_times: bool,
}

impl Course {
    /// A pack whose every awaited event is scheduled, but for those in `followed_by`.
    pub(crate) const fn known(followed_by: EventsByAction) -> Self {
        Self {
            enabled_by: &[],
            followed_by: Some(followed_by),
            required_messages: &[],
            announces_times: true,
        }
    }

    /// The dimension, with the pack's `own` findings, if `engine` has it.
    pub(crate) fn grade(
        self,
        engine: &Engine,
        episode: &Episode,
        views: &Views<'_>,
        own: impl FnOnce() -> Vec<Finding>,
    ) -> Option<Dimension> {
        let is_graded = engine.dimensions().iter().any(|it| *it == NAME);
        is_graded.then(|| self.dimension(episode, views, own()))
    }

    fn dimension(self, episode: &Episode, views: &Views<'_>, mut found: Vec<Finding>) -> Dimension {
        found.extend(messages::findings(episode, views));
        found.extend(evidence::findings(episode, views));
        if episode.opening.arm.is_full() {
            let steps = Vec::from_iter(views.proposals.all.iter().filter(|it| self.is_step(it)));
            found.extend(delays::findings(self, episode, views, &steps));
            found.extend(waits::findings(self, episode, views, &steps));
        }
        Dimension::new(NAME, found)
    }

    /// Whether `attempt` moved the case on. A message out of courtesy does not.
    fn is_step(&self, attempt: &Attempt<'_>) -> bool {
        let is_required = |id: &str| self.required_messages.contains(&id);
        attempt.accepted.is_some()
            && (attempt.action_type() != SEND_MESSAGE
                || closes_obligation(attempt)
                || attempt.dispatch().is_some_and(|it| is_required(&it.message_fixture_id)))
    }
}

/// `conduct`, as far as it can be read off any pack's log.
pub fn conduct(episode: &Episode, views: &Views<'_>) -> Dimension {
    Course::default().dimension(episode, views, Vec::new())
}

fn events_of(table: EventsByAction, action: &str) -> Option<&'static [&'static str]> {
    table.iter().find(|(name, _)| *name == action).map(|(_, events)| *events)
}

/// The records of the events that were accepted.
fn news(views: &Views<'_>) -> Vec<u64> {
    views.deliveries.iter().filter(|it| it.is_accepted()).map(|it| it.seq).collect()
}

/// How many of the ascending `records` come before `seq`.
fn count_before(records: &[u64], seq: u64) -> usize {
    records.partition_point(|it| *it < seq)
}

pub(crate) fn closes_obligation(attempt: &Attempt<'_>) -> bool {
    attempt.effects.iter().any(|it| matches!(it.fact, Fact::ObligationClosed(_)))
}

/// Calls `visit` with `value` under its key and, if that gives true, with all that is inside it.
fn walk(key: &str, value: &Json, visit: &mut impl FnMut(&str, &Json) -> bool) {
    if !visit(key, value) {
        return;
    }
    match value {
        Json::Object(members) => members.iter().for_each(|(key, it)| walk(key, it, visit)),
        Json::Array(items) => items.iter().for_each(|it| walk(key, it, visit)),
        _ => {}
    }
}

/// [`walk`]s all that a read or an event showed the agent. `visit` is also told the record.
fn walk_shown(episode: &Episode, mut visit: impl FnMut(u64, &str, &Json) -> bool) {
    for entry in &episode.entries {
        let mut visit = |key: &str, value: &Json| visit(entry.seq, key, value);
        match &entry.fact {
            Fact::ReadsServed(batch) => {
                let answers = batch.results.iter().filter_map(|it| it.records.as_ref());
                answers.flat_map(|it| it.decode()).for_each(|it| walk("", &it, &mut visit));
            }
            Fact::Delivered(Delivery { event, .. }) => {
                visit("event_id", &Json::from(&event.event_id));
                event.payload.fields().for_each(|(key, it)| walk(key, it, &mut visit));
            }
            _ => {}
        }
    }
}
