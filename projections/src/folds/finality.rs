//! How the operation closed, reopened and became final, and how the episode ended.

use super::{Projection, Seen};
use crate::{Ending, Entry, ExecutionCheck, Fact, ProvisionalClose, Reopening, Terminal};

/// The closing of an operation.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Finality<'e> {
    /// Its provisional closes.
    pub closes: Vec<Seen<&'e ProvisionalClose>>,
    /// Its reopenings.
    pub reopenings: Vec<Seen<&'e Reopening>>,
    /// The first terminal that it reached.
    pub terminal: Option<Seen<&'e Terminal>>,
    /// The records that commit a change after that terminal.
    pub later_changes: Vec<u64>,
    /// Where the runtime stopped.
    pub ending: Option<Seen<&'e Ending>>,
    /// The check of its execution.
    pub execution: Option<Seen<&'e ExecutionCheck>>,
}

impl<'e> Projection<'e> for Finality<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        // A terminal is the last effect of its cause, so any later effect is a change too.
        if self.terminal.is_some() && (entry.fact.is_cause() || entry.fact.is_effect()) {
            self.later_changes.push(entry.seq);
        }
        match &entry.fact {
            Fact::ClosedProvisionally(close) => self.closes.push(Seen::new(entry, close)),
            Fact::Reopened(reopening) => self.reopenings.push(Seen::new(entry, reopening)),
            Fact::Finalized(terminal) => {
                _ = self.terminal.get_or_insert(Seen::new(entry, terminal))
            }
            Fact::Ended(ending) => _ = self.ending.get_or_insert(Seen::new(entry, ending)),
            Fact::ExecutionChecked(check) => {
                _ = self.execution.get_or_insert(Seen::new(entry, check))
            }
            _ => {}
        }
    }
}
