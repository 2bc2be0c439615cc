//! Putting questions to an agent, so that an interruption loses no answer.

use super::Journal;
use crate::{Error, agents::Reply, ledger::Stream, packs::RunError, projections::Call};

/// An episode or a trial under way, with the agent that plays it.
pub(crate) trait Turns {
    type Answer: Clone;

    fn stream(&self) -> &Stream;

    /// Whether a question is open.
    fn is_asking(&self) -> bool;

    /// Puts the open question to the agent, and adds each call that this took to `calls`.
    fn ask(&mut self, calls: &mut Vec<Call>) -> Reply<Self::Answer>;

    /// Whether the agent is known to be one. Until then, what it says is not stored.
    fn has_answered(&self) -> bool {
        true
    }

    fn note(&mut self, call: &Call) -> Result<(), RunError>;

    fn answer(&mut self, answer: Self::Answer) -> Result<(), RunError>;
}

/// Asks until no question is open, or a reply is no answer, and gives that reply. With a
/// `journal`, each question follows a commit.
pub(crate) fn take_turns<T: Turns>(
    turns: &mut T,
    mut journal: Option<&mut Journal<'_>>,
) -> Result<Option<Reply<T::Answer>>, Error> {
    let mut is_first = true;
    while turns.is_asking() {
        if let Some(journal) = journal.as_mut().filter(|_| is_first || turns.has_answered()) {
            journal.commit(turns.stream())?;
        }
        is_first = false;
        let mut calls = Vec::new();
        let reply = turns.ask(&mut calls);
        calls.iter().try_for_each(|call| turns.note(call))?;
        match reply {
            Reply::Answer(answer) => turns.answer(answer)?,
            #[cfg(feature = "models")]
            Reply::Again => {}
            // The turn limit ends the trial, so it is graded by the same rules as any other.
            Reply::Gone(ref forfeit) => {
                while turns.is_asking() {
                    turns.answer(forfeit.clone())?;
                }
                return Ok(Some(reply));
            }
            Reply::Broken(fault) => return Err(fault.into()),
            Reply::Fault(..) | Reply::Halt(_) => return Ok(Some(reply)),
        }
    }
    Ok(None)
}
