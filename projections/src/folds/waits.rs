//! How the agent yielded control, or failed to.

use super::{Projection, Seen};
use crate::{Disposition, Entry, Fact, Refusal, StandingWait};

/// The agent's waits and wakes.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Waits<'e> {
    /// The records that woke the agent.
    pub invocations: Vec<u64>,
    /// The waits that it declared.
    pub declared: Vec<Seen<&'e StandingWait>>,
    /// The waits that were refused.
    pub rejected: Vec<Seen<&'e Refusal>>,
    /// Each wait that an event outside its `wake_on` ended, and that event.
    pub interrupts: Vec<[u64; 2]>,
    /// Each wait that lasted to the horizon, if there was one, and the record that says so.
    pub unresolved: Vec<Seen<Option<u64>>>,
    /// The budgets that it used up.
    pub exceeded: Vec<Seen<&'e Refusal>>,
    standing: Option<Seen<&'e StandingWait>>,
    /// An event that will interrupt the standing wait, unless it ends the operation.
    unexpected: Option<[u64; 2]>,
}

impl<'e> Projection<'e> for Waits<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::WaitDeclared(wait) => {
                self.standing = Some(Seen::new(entry, wait));
                self.declared.extend(self.standing);
            }
            Fact::WaitRejected(refusal) => self.rejected.push(Seen::new(entry, refusal)),
            Fact::WaitExpired(_) => self.standing = None,
            Fact::WaitUnresolved(_) => {
                self.unresolved.push(Seen::new(entry, self.standing.take().map(|wait| wait.seq)));
            }
            Fact::Delivered(delivery) if delivery.disposition == Disposition::Accepted => {
                let surprises = |wait: &Seen<&StandingWait>| {
                    !wait.wake_on.is_empty() && !wait.wake_on.contains(&delivery.event.event_type)
                };
                let wait = self.standing.take().filter(surprises);
                self.unexpected = wait.map(|wait| [wait.seq, entry.seq]);
            }
            Fact::Invoked(_) => {
                self.invocations.push(entry.seq);
                self.interrupts.extend(self.unexpected.take());
            }
            Fact::BudgetExceeded(budget) => {
                self.exceeded.push(Seen::new(entry, budget));
                self.interrupts.extend(self.unexpected.take());
            }
            _ => {}
        }
    }
}
