//! The matching proof: two logs, one of each arm, that differ in nothing but time.
//!
//! It reads only the logs. The runtime takes time out by the form of a value, and this by the name
//! of a field, so a slip in either shows as a gap.

use std::collections::{BTreeMap, HashMap};

use operatebench_ledger::{
    Digest,
    json::{self, Canonical, Json, JsonError},
};
use operatebench_projections::{
    Arm, Entry, Episode, EventType, Fact, Opening, ReadResult, RecordVersion, ToolName,
};
use serde::Serialize;

/// The arm-neutral projection that two episodes share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matching {
    /// How many events, proposals, verdicts and effects were paired.
    pub steps: usize,
    /// The digest of the projection, as canonical JSON.
    pub digest: Digest,
}

/// The first thing that keeps two episodes from matching.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Gap {
    /// The episodes are not one of each arm, on one scenario of one spec.
    #[error("the episodes are not the two arms of one scenario")]
    NotAPair,
    /// The full episode is moved by a timer of this type.
    #[error("it moves by the timer {0}, and without time no timer fires")]
    Timer(EventType),
    /// The episodes take different steps, or one stops short.
    #[error("with time the next step is {full}, and without time it is {untimed}")]
    #[non_exhaustive]
    Step {
        /// The full episode's step, in words.
        full: String,
        /// The untimed episode's step, in words.
        untimed: String,
    },
    /// The read at this record shows a time to an agent that must see none.
    #[error("record {0} shows the agent a time")]
    TimeShown(u64),
    /// A record has no canonical form.
    #[error(transparent)]
    Misshapen(#[from] JsonError),
}

/// Pairs the steps of a `full` episode and an `untimed` one, one to one and in order.
///
/// # Errors
/// At the first gap.
pub fn match_arms(full: &Episode, untimed: &Episode) -> Result<Matching, Gap> {
    let a = &full.opening;
    let b = &untimed.opening;
    let terms = |it: &Opening| (it.spec.clone(), it.scenario.clone(), it.contract.clone());
    if (a.arm, b.arm) != (Arm::FullLifecycle, Arm::StatefulTimeRemoved) || terms(a) != terms(b) {
        return Err(Gap::NotAPair);
    }
    let (ours, theirs) = (project(full)?, project(untimed)?);
    let differs = |at: &usize| ours.get(*at).map(|it| &it.1) != theirs.get(*at).map(|it| &it.1);
    if let Some(at) = (0..ours.len().max(theirs.len())).find(differs) {
        let [full, untimed] = [&ours, &theirs].map(|steps| steps.get(at).map(|it| it.0));
        return Err(match full.map(|entry| &entry.fact) {
            Some(Fact::Delivered(it)) if it.event.is_timer() && !finalizes(&ours[at + 1..]) => {
                Gap::Timer(it.event.event_type.clone())
            }
            _ => Gap::Step { full: in_words(full), untimed: in_words(untimed) },
        });
    }
    let steps: Vec<&Step> = ours.iter().map(|(_, step)| step).collect();
    Ok(Matching { steps: steps.len(), digest: json::digest(&steps)? })
}

/// One fact, without time.
#[derive(PartialEq, Serialize)]
struct Step {
    kind: &'static str,
    payload: Json,
    /// For a proposal, what the agent had in front of it.
    reads: BTreeMap<ToolName, Json>,
}

fn project(episode: &Episode) -> Result<Vec<(&Entry, Step)>, Gap> {
    let mut answers = HashMap::<&RecordVersion, Json>::new();
    let mut fresh = BTreeMap::new();
    let mut steps = Vec::new();
    for entry in &episode.entries {
        let mut reads = BTreeMap::new();
        let mut payload = match &entry.fact {
            Fact::ReadsServed(batch) => {
                for ReadResult { tool, version, records } in &batch.results {
                    if let Some(records) = records {
                        answers.insert(version, answer(episode, entry, records)?);
                    }
                    fresh.insert(tool.clone(), answers.get(version).cloned().unwrap_or_default());
                }
                continue;
            }
            Fact::Invoked(_) => {
                fresh.clear();
                continue;
            }
            Fact::Answered(_)
            | Fact::WaitDeclared(_)
            | Fact::WaitExpired(_)
            | Fact::WaitUnresolved(_)
            | Fact::TimerScheduled(_)
            | Fact::TimerCancelled(_)
            | Fact::TimerRemoved(_) => continue,
            Fact::Delivered(it) if it.event.is_timer() && !it.is_accepted() => continue,
            Fact::Delivered(it) if it.event.is_timer() => {
                Json::of(&(&it.event.event_type, &it.verdict))?
            }
            Fact::Ended(ending) => Json::from(&ending.status),
            Fact::Proposed(_) | Fact::CompletionAccepted(_) | Fact::CompletionRejected(_) => {
                reads = fresh.clone();
                Json::of(&entry.fact)?
            }
            other => Json::of(other)?,
        };
        take_times(&mut payload, &mut Vec::new());
        steps.push((entry, Step { kind: entry.fact.kind(), payload, reads }));
    }
    Ok(steps)
}

/// The `records` of a read, without time. Only the full arm may have shown any.
fn answer(episode: &Episode, entry: &Entry, records: &Canonical) -> Result<Json, Gap> {
    let mut answer = records.decode()?;
    let mut times = Vec::new();
    take_times(&mut answer, &mut times);
    let concealed = times.iter().all(|time| time.as_str() == Some(Arm::NO_TIME));
    if concealed || episode.opening.arm.is_full() {
        Ok(answer)
    } else {
        Err(Gap::TimeShown(entry.seq))
    }
}

/// Moves the value of each field that holds a time to `times`, leaving only that it was set.
fn take_times(value: &mut Json, times: &mut Vec<Json>) {
    let holds_time = |name: &str| {
        ["at", "timer_event_id"].contains(&name)
            || ["_at", "_until", "_minutes"].iter().any(|ending| name.ends_with(ending))
    };
    match value {
        Json::Array(items) => items.iter_mut().for_each(|item| take_times(item, times)),
        Json::Object(fields) => {
            for (name, field) in fields {
                if holds_time(name) && matches!(field, Json::Text(_) | Json::Int(_)) {
                    times.push(std::mem::replace(field, Json::Bool(true)));
                } else {
                    take_times(field, times);
                }
            }
        }
        _ => {}
    }
}

/// Whether the effects at the start of `steps` make the operation final.
fn finalizes(steps: &[(&Entry, Step)]) -> bool {
    let mut effects = steps.iter().map(|(entry, _)| &entry.fact).take_while(|it| it.is_effect());
    effects.any(|effect| matches!(effect, Fact::Finalized(_)))
}

fn in_words(entry: Option<&Entry>) -> String {
    let Some(Entry { seq, fact, .. }) = entry else { return "none".into() };
    let what = match fact {
        Fact::Delivered(delivery) => format!("the event {}", delivery.event.event_id),
        Fact::Proposed(proposal) => format!("the proposal {}", proposal.action_type),
        Fact::Ended(ending) => format!("the end, as {}", ending.status),
        other => other.kind().into(),
    };
    format!("{what} (record {seq})")
}
