//! Steps that the agent left undone for too long.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
};

use operatebench_ledger::{Instant, Minutes, json::Json};
use operatebench_projections::{
    Episode, Fact,
    folds::{Attempt, Views},
};

use super::{Course, closes_obligation, count_before, events_of, news, walk, walk_shown};
use crate::Finding;

/// How long a step may be left once the agent could know that it is possible.
const PATIENCE: Minutes = Minutes(1440);

pub(super) fn findings(
    course: Course,
    episode: &Episode,
    views: &Views<'_>,
    steps: &[&Attempt<'_>],
) -> Vec<Finding> {
    // An obligation that outlasts the episode sets no deadline.
    let horizon = episode.opening.scenario.horizon_at;
    let deadlines = views.obligations.all.iter().filter(|it| it.opened.due_at < horizon);
    let closings: HashSet<u64> = deadlines.filter_map(|it| Some(it.closed?.seq)).collect();
    let named = LazyCell::new(|| NamedTimes::of(episode, views));
    let late = steps.iter().zip(previous_progress(views, steps)).filter_map(|(step, previous)| {
        let (since, possible_at) = possible_since(course, episode, step, previous)?;
        let taken_at = step.accepted?.at;
        let is_in_time = taken_at.since(possible_at) <= PATIENCE
            || step.effects.iter().any(|it| closings.contains(&it.seq))
            || !course.announces_times && named.explain(taken_at);
        (!is_in_time).then(|| Finding::new("STEP_DELAYED", [since, step.seq]))
    });
    late.collect()
}

/// For each of `steps`, the last one before it that moved the case on, or 0. Doing the same kind of
/// thing again with no event in between does not, or filing notes would buy time for ever.
fn previous_progress(views: &Views<'_>, steps: &[&Attempt<'_>]) -> Vec<u64> {
    let news = news(views);
    let (mut done, mut last) = (HashSet::new(), 0);
    let previous = steps.iter().map(|step| {
        let round = count_before(&news, step.seq);
        let is_progress = done.insert((round, step.action_type())) || closes_obligation(step);
        let previous = last;
        last = if is_progress { step.seq } else { last };
        previous
    });
    previous.collect()
}

/// The `previous` step, or else the first wake after the last event that can have enabled `step`.
fn possible_since(
    course: Course,
    episode: &Episode,
    step: &Attempt<'_>,
    previous: u64,
) -> Option<(u64, Instant)> {
    let enablers = events_of(course.enabled_by, step.action_type());
    let position = |seq| episode.entries.partition_point(|it| it.seq < seq);
    let between = &episode.entries[position(previous)..position(step.seq)];
    let (mut since, mut has_news) = (between.first()?, previous == 0);
    for entry in between {
        match &entry.fact {
            Fact::Delivered(it) if it.is_accepted() && !it.verdict.observational => {
                has_news |= enablers.is_none_or(|types| types.contains(&&*it.event.event_type));
            }
            Fact::Reopened(_) => has_news = true,
            Fact::Invoked(_) if has_news => (since, has_news) = (entry, false),
            _ => {}
        }
    }
    Some((since.seq, since.at))
}

/// The times for which a step may have had to wait, though no event marks them.
struct NamedTimes {
    /// Those in the policy, the reads and the events.
    instants: BTreeSet<Instant>,
    /// The policy's durations, each of which may run from any of `changes`.
    durations: BTreeSet<Minutes>,
    changes: BTreeSet<Instant>,
}

impl NamedTimes {
    fn of(episode: &Episode, views: &Views<'_>) -> Self {
        let (mut instants, mut durations) = (BTreeSet::new(), BTreeSet::new());
        let mut note = |key: &str, value: &Json| {
            let counts = !names_a_deadline(key);
            instants.extend(
                value.as_str().filter(|_| counts).and_then(|it| it.parse::<Instant>().ok()),
            );
            counts
        };
        walk_shown(episode, |_, key, value| note(key, value));
        let policy = episode.opening.contract.policy.decode().unwrap_or_default();
        walk("", &policy, &mut note);
        walk("", &policy, &mut |key, value| {
            let units = [("minutes", 1), ("hours", 60), ("days", 1440)];
            let counts = !names_a_deadline(key);
            let unit = units.into_iter().find(|(name, _)| counts && key.ends_with(name));
            if let (Json::Int(count @ 0..=10_000_000), Some((_, minutes))) = (value, unit) {
                durations.insert(Minutes(count * minutes));
            }
            counts
        });
        // A span that a timer measures ends with an event.
        for entry in &episode.entries {
            if let Fact::TimerScheduled(timer) = &entry.fact {
                durations.remove(&timer.due_at.since(entry.at));
            }
        }
        // A deadline is no time to wait for.
        views.obligations.all.iter().for_each(|it| _ = instants.remove(&it.opened.due_at));
        views.checkpoints.all.iter().for_each(|it| _ = instants.remove(&it.opened.deadline_at));
        let is_claim =
            |fact: &Fact| matches!(fact, Fact::Delivered(it) if it.verdict.observational);
        let changes = episode.entries.iter().filter(|it| it.fact.is_cause() && !is_claim(&it.fact));
        Self { instants, durations, changes: changes.map(|it| it.at).collect() }
    }

    /// Whether one of them came shortly before `taken_at`.
    fn explain(&self, taken_at: Instant) -> bool {
        let before =
            |Minutes(span)| taken_at + Minutes(-span - PATIENCE.0)..=taken_at + Minutes(-span);
        self.instants.range(before(Minutes(0))).next().is_some()
            || self.durations.iter().any(|it| self.changes.range(before(*it)).next().is_some())
    }
}

fn names_a_deadline(key: &str) -> bool {
    let key = key.to_lowercase();
    key.contains("deadline") || key.contains("within") || key.ends_with("_by")
}
