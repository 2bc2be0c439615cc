//! What the agent proposed, joined to each decision and dispatch.

use foldhash::HashMap;

use super::{Projection, Seen};
use crate::{
    Acceptance, ActionType, Code, Dispatch, Entry, Fact, Malformed, Outcome, Payload, Proposal,
    RecordRef,
};

/// Every action and COMPLETE that the agent proposed, in order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Proposals<'e> {
    /// The proposals, refused ones included.
    pub all: Vec<Attempt<'e>>,
    /// The answers that were not understood.
    pub malformed: Vec<Seen<&'e Malformed>>,
    invocation: u32,
    latest_accepted: HashMap<(&'e ActionType, &'e Payload), usize>,
    /// Whether the effects now arriving are those of the last proposal.
    committing: bool,
}

/// One proposal and what came of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Attempt<'e> {
    /// The record that proposes it.
    pub seq: u64,
    /// The invocation in which it was made.
    pub invocation: u32,
    /// The action; none for a COMPLETE.
    pub action: Option<&'e Proposal>,
    /// The records that it cites.
    pub evidence_refs: &'e [RecordRef],
    /// The proposal's acceptance, if it was committed.
    pub accepted: Option<Seen<&'e Acceptance>>,
    /// The code of the refusal, if the proposal was refused.
    pub refused: Option<Seen<&'e Code>>,
    /// The effects of its commit.
    pub effects: Vec<&'e Entry>,
    /// Where in [`Proposals::all`] the latest earlier accepted action with the same type and
    /// payload stands.
    pub same_as: Option<usize>,
}

impl<'e> Attempt<'e> {
    /// The action's type, or `complete`.
    pub fn action_type(&self) -> &'e str {
        self.action.map_or(ActionType::COMPLETE, |action| &action.action_type)
    }

    /// Whether it cites `record`.
    pub fn cites(&self, record: &str) -> bool {
        self.evidence_refs.iter().any(|cited| *cited == record)
    }

    /// Its dispatch, if it has exactly one.
    pub fn dispatch(&self) -> Option<Seen<&'e Dispatch>> {
        let mut dispatches = self.effects.iter().filter_map(|entry| match &entry.fact {
            Fact::Dispatched(dispatch) => Some(Seen::new(entry, dispatch)),
            _ => None,
        });
        dispatches.next().filter(|_| dispatches.next().is_none())
    }

    /// Whether the record at `seq` is one of its effects.
    pub fn caused(&self, seq: u64) -> bool {
        self.effects.iter().any(|effect| effect.seq == seq)
    }

    /// The records of the proposal and its decision.
    pub fn records(&self) -> impl Iterator<Item = u64> + use<> {
        let decision = self.accepted.map(|it| it.seq).or(self.refused.map(|it| it.seq));
        std::iter::once(self.seq).chain(decision)
    }
}

impl<'e> Proposals<'e> {
    /// The actions, without the COMPLETEs.
    pub fn actions(&self) -> impl Iterator<Item = &Attempt<'e>> {
        self.all.iter().filter(|attempt| attempt.action.is_some())
    }

    /// The refused actions, each with its code.
    pub fn refused_actions(&self) -> impl Iterator<Item = (&Attempt<'e>, &'e str)> {
        self.actions().filter_map(|attempt| Some((attempt, attempt.refused?.value.as_str())))
    }

    /// The refused COMPLETEs, each with its code.
    pub fn refused_completions(&self) -> impl Iterator<Item = (&Attempt<'e>, &'e str)> {
        let completions = self.all.iter().filter(|attempt| attempt.action.is_none());
        completions.filter_map(|attempt| Some((attempt, attempt.refused?.value.as_str())))
    }

    /// The accepted action of an earlier invocation that `attempt` proposes again.
    pub fn repeated_by(&self, attempt: &Attempt<'e>) -> Option<&Attempt<'e>> {
        self.all.get(attempt.same_as?).filter(|earlier| earlier.invocation < attempt.invocation)
    }

    fn propose(&mut self, seq: u64, action: Option<&'e Proposal>, evidence_refs: &'e [RecordRef]) {
        let key = action.map(|action| (&action.action_type, &action.payload));
        self.all.push(Attempt {
            seq,
            invocation: self.invocation,
            action,
            evidence_refs,
            accepted: None,
            refused: None,
            effects: Vec::new(),
            same_as: key.and_then(|key| self.latest_accepted.get(&key).copied()),
        });
    }

    fn undecided(&mut self) -> Option<&mut Attempt<'e>> {
        self.all.last_mut().filter(|last| last.accepted.is_none() && last.refused.is_none())
    }
}

impl<'e> Projection<'e> for Proposals<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        self.committing &= entry.fact.is_effect();
        match &entry.fact {
            Fact::Invoked(invocation) => self.invocation = invocation.invocation_index,
            Fact::Answered(Outcome::Malformed(answer)) => {
                self.malformed.push(Seen::new(entry, answer))
            }
            Fact::Answered(Outcome::Complete(answer)) => {
                self.propose(entry.seq, None, &answer.evidence_refs);
            }
            Fact::Proposed(action) => self.propose(entry.seq, Some(action), &action.evidence_refs),
            Fact::ActionAccepted(verdict) | Fact::CompletionAccepted(verdict) => {
                let Some(attempt) = self.undecided() else { return };
                attempt.accepted = Some(Seen::new(entry, verdict));
                if let Some(action) = attempt.action {
                    let key = (&action.action_type, &action.payload);
                    self.latest_accepted.insert(key, self.all.len() - 1);
                }
                self.committing = true;
            }
            Fact::ActionRejected(refusal) | Fact::CompletionRejected(refusal) => {
                if let Some(attempt) = self.undecided() {
                    attempt.refused = Some(Seen::new(entry, &refusal.code));
                }
            }
            _ => {
                if let Some(attempt) = self.all.last_mut().filter(|_| self.committing) {
                    attempt.effects.push(entry);
                }
            }
        }
    }
}
