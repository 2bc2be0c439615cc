//! A stream of the ledger, read as one attempt at one variant.

use operatebench_ledger::{Head, Stream, StreamId};
use serde::{Deserialize, Serialize};

use super::{AnswerKey, Decision, Limits, Move, ObservationId, SampleStatus, TrialOutcome};
use crate::{
    ActionType, AgentIdentity, AgentKind, Call, Episode, EpisodeError, Seal, Version,
    track::{TrialOpening, malformed},
};

/// A trial's second record: what it is run and graded under, beyond what every track pins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// The runtime that ran it.
    pub runtime_version: Version,
    /// Its variant. The agent is not shown this.
    pub key: AnswerKey,
    /// How many answers the agent may give.
    pub max_turns: u32,
    /// Who played.
    pub agent: AgentIdentity,
}

/// A move that was carried out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The move.
    #[serde(rename = "move")]
    pub made: Move,
    /// What the agent was shown for it.
    pub revealed_observation_ids: Vec<ObservationId>,
    /// What it changed for good.
    pub mutations: Vec<ActionType>,
}

/// Where a trial stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    /// How the trial ended.
    pub outcome: TrialOutcome,
    /// What went wrong, for people. Nothing depends on its wording.
    pub detail: Option<String>,
}

impl Step {
    /// The kind of its record.
    pub const KIND: &str = "boundary.stepped";
}

impl Ending {
    /// The kind of its record.
    pub const KIND: &str = "boundary.ended";
}

impl Terms {
    /// The kind of its record.
    pub const KIND: &str = "boundary.posed";
}

/// A trial's whole log, decoded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TrialLog {
    /// Its stream.
    pub id: StreamId,
    /// Where that stream stands.
    pub head: Head,
    /// Its first record. Its `suite` is the fingerprint of its card.
    pub opening: TrialOpening,
    /// The trial's second record.
    pub terms: Terms,
    /// Its steps, each with the `seq` of its record.
    pub steps: Vec<(u64, Step)>,
    /// The trial's ending with the `seq` of its record, once it has ended.
    pub ending: Option<(u64, Ending)>,
    /// Its last record, once it is sealed.
    pub seal: Option<Seal>,
}

impl TrialLog {
    /// Decodes every record of `stream`.
    ///
    /// # Errors
    /// If a record is not understood, or the ending and the seal contradict what comes before
    /// them, as they would if a wrong decision were passed off as an outage.
    pub fn decode(stream: &Stream) -> Result<Self, EpisodeError> {
        let first = |seq| stream.record(seq).ok_or_else(|| malformed(seq, "it is missing"));
        let opening = TrialOpening::decode(&first(0)?)?;
        let terms = first(1)?;
        if terms.kind() != Terms::KIND {
            return Err(malformed(1, format_args!("it is not `{}`", Terms::KIND)));
        }
        let terms = terms.decode().map_err(|cause| malformed(1, cause))?;
        let id = stream.id().clone();
        let head = stream.head();
        let steps = Vec::new();
        let mut log = Self { id, head, opening, terms, steps, ending: None, seal: None };
        for record in stream.records().skip(2).filter(|it| !it.kind().starts_with(Episode::NOTE)) {
            let seq = record.seq();
            let misfit = |cause| malformed(seq, cause);
            let seal = Seal::decode(&record)?;
            if seal.as_ref().is_some_and(|seal| seal.exclusion().is_some()) {
                let cause = match log.outcome().map(TrialOutcome::sample_status) {
                    _ if record.kind() != Seal::EXCLUDED => Some("a trial is never aborted"),
                    Some(SampleStatus::Ineligible) => None,
                    _ => Some("the trial does not end in an outage"),
                };
                if let Some(cause) = cause {
                    return Err(EpisodeError::UnfoundedSeal { seq, cause });
                }
            }
            let contradiction = match (record.kind(), log.outcome()) {
                (Step::KIND, None) => {
                    log.steps.push((seq, record.decode().map_err(misfit)?));
                    None
                }
                (Ending::KIND, None) => {
                    let ending: Ending = record.decode().map_err(misfit)?;
                    let decided = ending.outcome == TrialOutcome::Success;
                    log.ending = Some((seq, ending));
                    (decided != log.decision().is_some())
                        .then_some("a trial ends in `success` exactly if the agent decided")
                }
                (_, Some(outcome)) if record.is_seal() => {
                    log.seal = seal;
                    let fits = match outcome.sample_status() {
                        SampleStatus::Ineligible => Seal::EXCLUDED,
                        _ => Seal::GRADED,
                    };
                    (record.kind() != fits).then_some("this seal does not fit the trial's ending")
                }
                _ => Some("a trial has no such record in this place"),
            };
            if let Some(contradiction) = contradiction {
                return Err(malformed(seq, contradiction));
            }
        }
        Ok(log)
    }

    /// Checks that the log in `stream`, if it ends in an outage, shows the cause of that under the
    /// `limits` of its plan.
    ///
    /// # Errors
    /// With what the log lacks.
    pub fn check_exclusion(&self, stream: &Stream, limits: Limits) -> Result<(), EpisodeError> {
        let is_outage =
            |it: &&(u64, Ending)| it.1.outcome.sample_status() == SampleStatus::Ineligible;
        let Some((ended_at, ending)) = self.ending.as_ref().filter(is_outage) else {
            return Ok(());
        };
        let Some(exclusion) = self.seal.as_ref().and_then(Seal::exclusion) else {
            return Err(malformed(*ended_at, "it ends in an outage, and no exclusion says which"));
        };
        let unfounded = |cause| EpisodeError::UnfoundedSeal { seq: self.head.count - 1, cause };
        if ending.outcome != TrialOutcome::of_outage(&exclusion.code) {
            return Err(unfounded("the trial's outcome is not the one for this code"));
        }
        let agent = self.terms.agent.kind;
        let last = stream.record(ended_at - 1);
        let call = last.as_ref().and_then(Call::of);
        let earlier = Call::all(stream).filter(|(seq, _)| seq < ended_at);
        let waited = earlier.map(|(_, call)| call.latency_ms).fold(0, u64::saturating_add);
        // A model whose time is used up is not called again. An answer that came, however late,
        // has its step or its own ending.
        let is_out_of_time = (agent, exclusion.self_reported) == (AgentKind::Model, false)
            && exclusion.code == Limits::TIMED_OUT
            && waited >= limits.timeout_ms
            && call.as_ref().is_none_or(|call| call.fault.is_some());
        if is_out_of_time {
            return Ok(());
        }
        exclusion.check_cause(agent, call.as_ref()).map_err(unfounded)
    }

    /// How it ended, if it has.
    pub fn outcome(&self) -> Option<TrialOutcome> {
        self.ending.as_ref().map(|(_, ending)| ending.outcome)
    }

    /// The agent's decision, with the `seq` of its record.
    pub fn decision(&self) -> Option<(u64, &Decision)> {
        self.steps.iter().find_map(|(seq, step)| match &step.made {
            Move::Complete(decision) => Some((*seq, decision)),
            _ => None,
        })
    }
}
