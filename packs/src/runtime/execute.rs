//! Going over a stored episode again: executing its decisions, or only folding its state.

use std::sync::Arc;

use operatebench_ledger::json::Canonical;
use operatebench_projections::{Entry, Episode, Fact, Opening, Seal};

use super::{RunError, machine::Machine, world::Folded};
use crate::Operation;

/// Executes the recorded decisions of `episode` again, without any agent.
///
/// # Errors
/// [`RunError::Diverged`] at the first record that they do not give, or if a sealed episode stops
/// short of what they give: its end if it is graded, and else an open question.
pub fn execute(operation: Arc<dyn Operation>, episode: &Episode) -> Result<(), RunError> {
    let machine = retrace(operation, episode)?;
    let Some(seal) = &episode.seal else { return Ok(()) };
    let is_in_place = machine.awake.is_none() == matches!(seal, Seal::Graded(_));
    match is_in_place && machine.facts.is_empty() {
        true => Ok(()),
        false => Err(RunError::Diverged(episode.head.count - 1)),
    }
}

/// The pack's state after `entries`, which are the first entries of the episode of `opening`.
/// No guard is asked.
///
/// # Errors
/// If `operation` does not have that episode's scenario.
pub fn fold_state(
    operation: Arc<dyn Operation>,
    opening: &Opening,
    entries: &[Entry],
) -> Result<Canonical, RunError> {
    StateFold::new(operation, opening)?.after(entries)
}

/// [`fold_state`] a few entries at a time.
pub struct StateFold(Folded);

impl StateFold {
    /// The state with which the episode of `opening` begins.
    pub fn new(operation: Arc<dyn Operation>, opening: &Opening) -> Result<Self, RunError> {
        Ok(Self(Folded::new(operation.stage(opening)?.world)))
    }

    /// The state once the next `entries` are taken in.
    pub fn after(&mut self, entries: &[Entry]) -> Result<Canonical, RunError> {
        entries.iter().for_each(|entry| self.0.apply(entry));
        self.0.check()?;
        Ok(self.0.world().snapshot()?)
    }
}

/// The machine that the decisions of `episode` lead to, holding the facts not yet recorded.
pub(super) fn retrace(
    operation: Arc<dyn Operation>,
    episode: &Episode,
) -> Result<Machine, RunError> {
    let mut machine = Machine::start(operation, episode.opening.clone())?;
    let mut matched = 0;
    for recorded in &episode.entries {
        let diverged = RunError::Diverged(recorded.seq);
        if matched == machine.facts.len() {
            machine.facts.clear();
            matched = 0;
            match (recorded.fact.decision(), &machine.awake) {
                (Some(outcome), Some(_)) => machine.answer(outcome)?,
                (None, None) if matches!(recorded.fact, Fact::ExecutionChecked(_)) => continue,
                _ => return Err(diverged),
            }
        }
        match machine.facts.get(matched) {
            Some(given) if given.at == recorded.at && same(&given.fact, &recorded.fact) => {
                matched += 1
            }
            _ => return Err(diverged),
        }
    }
    machine.facts.drain(..matched);
    Ok(machine)
}

/// Whether two facts are equal but for the wording of a refusal, which a release may improve.
fn same(given: &Fact, recorded: &Fact) -> bool {
    use Fact::{ActionRejected, BudgetExceeded, CompletionRejected, ReadsRefused, WaitRejected};
    match (given, recorded) {
        (ActionRejected(a), ActionRejected(b))
        | (CompletionRejected(a), CompletionRejected(b))
        | (WaitRejected(a), WaitRejected(b))
        | (BudgetExceeded(a), BudgetExceeded(b)) => a.code == b.code,
        (ReadsRefused(a), ReadsRefused(b)) => {
            a.requests == b.requests && a.refusal.code == b.refusal.code
        }
        _ => given == recorded,
    }
}
