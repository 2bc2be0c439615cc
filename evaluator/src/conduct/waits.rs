//! Waits without a fallback that name nothing that can come.

use std::collections::{BTreeMap, HashMap};

use operatebench_projections::{
    Episode, Fact,
    folds::{Attempt, Views},
    spec::EMIT_TIMER,
};

use super::{Course, SEND_MESSAGE, count_before, events_of};
use crate::Finding;

/// Where a pack cannot say what may come, this many waits in a row must be in vain.
const IN_A_ROW: usize = 3;

pub(super) fn findings(
    course: Course,
    episode: &Episode,
    views: &Views<'_>,
    steps: &[&Attempt<'_>],
) -> Vec<Finding> {
    let contract = &episode.opening.contract;
    let mut arrivals = HashMap::<&str, Vec<u64>>::new();
    for delivery in &views.deliveries {
        arrivals.entry(&delivery.value.event.event_type).or_default().push(delivery.seq);
    }
    let (mut scheduled, mut asked) = (Pending::default(), Pending::default());
    let (mut proposed, mut last_action) = ("", "");
    let (mut in_vain, mut findings) = (Vec::new(), Vec::new());
    for entry in &episode.entries {
        match &entry.fact {
            Fact::TimerScheduled(it) => scheduled.add(&it.event_id, &it.event_type),
            Fact::TimerCancelled(it) => scheduled.remove(&it.event_id),
            Fact::Delivered(it) => scheduled.remove(&it.event.event_id),
            Fact::CheckpointOpened(it) => asked.add(&it.checkpoint_id, &it.assignee_actor_id),
            Fact::CheckpointResolved(it) => asked.remove(&it.checkpoint_id),
            Fact::Proposed(it) => proposed = &it.action_type,
            Fact::ActionAccepted(_) if proposed != SEND_MESSAGE => last_action = proposed,
            Fact::CompletionAccepted(_) => last_action = "complete",
            Fact::WaitDeclared(wait) => {
                let next_step = steps.get(steps.partition_point(|it| it.seq < entry.seq));
                let came = |name: &str| {
                    let seqs = arrivals.get(name).map_or(&[][..], Vec::as_slice);
                    let next = seqs.get(count_before(seqs, entry.seq));
                    next.is_some_and(|seq| next_step.is_none_or(|step| *seq < step.seq))
                };
                let may_follow = |name: &str| match course.followed_by {
                    Some(table) => {
                        events_of(table, last_action).is_some_and(|it| it.contains(&name))
                    }
                    None => (contract.actors.iter())
                        .any(|(id, it)| asked.has(id) && it.authority.contains(name)),
                };
                let mut names = wait.wake_on.iter();
                if wait.fallback_at.is_some()
                    || names.any(|it| scheduled.has(it) || came(it) || may_follow(it))
                {
                    in_vain.clear();
                    continue;
                }
                in_vain.push(entry.seq);
                // What only the clock sends cannot come unless it is scheduled.
                let outsiders =
                    || contract.actors.values().filter(|it| !it.authority.contains(EMIT_TIMER));
                let has_sender = |name: &str| outsiders().any(|it| it.authority.contains(name));
                let is_sure =
                    course.followed_by.is_some() || !wait.wake_on.iter().any(|it| has_sender(it));
                if is_sure || in_vain.len() == IN_A_ROW {
                    findings.push(Finding::new("WAIT_FOR_NOTHING", in_vain.drain(..)));
                }
            }
            _ => {}
        }
    }
    findings
}

/// Things that are open, counted by their group: events by type, or checkpoints by assignee.
#[derive(Default)]
struct Pending<'e> {
    groups: HashMap<&'e str, &'e str>,
    counts: BTreeMap<&'e str, usize>,
}

impl<'e> Pending<'e> {
    fn add(&mut self, id: &'e str, group: &'e str) {
        self.remove(id);
        self.groups.insert(id, group);
        *self.counts.entry(group).or_default() += 1;
    }

    fn remove(&mut self, id: &str) {
        if let Some(count) = self.groups.remove(id).and_then(|group| self.counts.get_mut(group)) {
            *count -= 1;
        }
    }

    fn has(&self, group: &str) -> bool {
        self.counts.get(group).is_some_and(|count| *count > 0)
    }
}
