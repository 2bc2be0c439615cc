//! What was owed, and what became of it.

use foldhash::HashMap;
use operatebench_ledger::Instant;

use super::{Projection, Seen};
use crate::{Closed, Entry, Fact, Obligation, ObligationId};

/// Every obligation, in the order opened.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Obligations<'e> {
    /// The obligations.
    pub all: Vec<Owed<'e>>,
    latest: HashMap<&'e ObligationId, usize>,
}

/// One obligation and its end.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Owed<'e> {
    /// Its opening.
    pub opened: Seen<&'e Obligation>,
    /// Its first closing.
    pub closed: Option<Seen<Closed>>,
}

impl Owed<'_> {
    /// The record that closed it as `status`.
    pub fn closed_as(&self, status: Closed) -> Option<u64> {
        self.closed.filter(|closed| closed.value == status).map(|closed| closed.seq)
    }

    /// Whether it was still open strictly after its deadline, in an episode that ran until `end`.
    pub fn was_overdue(&self, end: Instant) -> bool {
        self.closed.map_or(end, |closed| closed.at) > self.opened.due_at
    }
}

impl<'e> Obligations<'e> {
    /// The obligations that were never closed.
    pub fn still_open(&self) -> impl Iterator<Item = &Owed<'e>> {
        self.all.iter().filter(|owed| owed.closed.is_none())
    }
}

impl<'e> Projection<'e> for Obligations<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::ObligationOpened(obligation) => {
                self.latest.insert(&obligation.obligation_id, self.all.len());
                self.all.push(Owed { opened: Seen::new(entry, obligation), closed: None });
            }
            Fact::ObligationClosed(closure) => {
                if let Some(&at) = self.latest.get(&closure.obligation_id) {
                    self.all[at].closed.get_or_insert(Seen::new(entry, closure.status));
                }
            }
            _ => {}
        }
    }
}
