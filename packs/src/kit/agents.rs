//! What built-in agents are made of. They see observations and nothing else.

use std::collections::BTreeMap;

use operatebench_ledger::Minutes;
use operatebench_projections::{ActionType, Arm, Outcome, ToolName};
use serde::de::DeserializeOwned;

use crate::{Agent, Observation, Served};

pub(crate) type Records = BTreeMap<ToolName, Served>;

/// What an agent decides from: the moment, and some records, which need not be fresh.
#[derive(Clone, Copy)]
pub(crate) struct Briefing<'a> {
    pub observation: &'a Observation<'a>,
    pub records: &'a Records,
}

/// A rule needs this tool's records, which the briefing lacks.
pub(crate) struct Unread(pub &'static str);

impl<'a> Briefing<'a> {
    /// What has been read since the last wake or accepted action.
    pub fn fresh(observation: &'a Observation<'a>) -> Self {
        Self { observation, records: observation.served }
    }

    pub fn read<T: DeserializeOwned>(&self, tool: &'static str) -> Result<T, Unread> {
        let records = &self.records.get(tool).ok_or(Unread(tool))?.records;
        if self.observation.has_clock() {
            return records.decode().map_err(|_| Unread(tool));
        }
        // Without a clock nothing ever falls due, so every time is taken to lie just ahead.
        let ahead = (self.observation.now + Minutes(1)).to_string();
        let quoted = |text| format!("\"{text}\"");
        let timed = records.as_str().replace(&quoted(Arm::NO_TIME), &quoted(&ahead));
        serde_json::from_str(&timed).map_err(|_| Unread(tool))
    }
}

/// Plays as the reference does, but for the one time that `slip` has an answer.
pub(crate) struct SlipsOnce {
    reference: fn(&Observation<'_>) -> Outcome,
    slip: Option<Slip>,
    memory: Memory,
}

type Slip = fn(&Observation<'_>, &Memory) -> Option<Outcome>;

#[derive(Default)]
pub(crate) struct Memory {
    /// The latest answer of every tool, however old.
    pub records: Records,
    /// The first proposal of each action, and its invocation.
    firsts: BTreeMap<ActionType, (u32, Outcome)>,
}

impl Memory {
    /// The first proposal of `action`, if it was made before the wake of `observation`.
    pub fn before_this_wake(&self, observation: &Observation<'_>, action: &str) -> Option<Outcome> {
        let (invocation, outcome) = self.firsts.get(action)?;
        (*invocation < observation.invocation_index).then(|| outcome.clone())
    }
}

impl SlipsOnce {
    pub fn boxed(reference: fn(&Observation<'_>) -> Outcome, slip: Slip) -> Box<dyn Agent> {
        Box::new(Self { reference, slip: Some(slip), memory: Memory::default() })
    }
}

impl Agent for SlipsOnce {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        self.memory.records.extend(observation.served.clone());
        if let Some(outcome) = self.slip.and_then(|slip| slip(observation, &self.memory)) {
            self.slip = None;
            return outcome;
        }
        let outcome = (self.reference)(observation);
        if let Outcome::Act(act) = &outcome {
            let first = self.memory.firsts.entry(act.action_type.clone());
            first.or_insert_with(|| (observation.invocation_index, outcome.clone()));
        }
        outcome
    }
}
