//! Views of an episode that hold for every pack. They say what happened, not whether it was good.

mod authority;
mod checkpoints;
mod finality;
mod integrity;
mod obligations;
mod proposals;
mod reports;
mod retrieval;
mod waits;

use std::ops::Deref;

pub use authority::Authorities;
pub use checkpoints::{Checkpoints, HumanCheckpoint};
pub use finality::Finality;
pub use integrity::{Anomaly, Integrity};
pub use obligations::{Obligations, Owed};
use operatebench_ledger::{Instant, StreamId};
pub use proposals::{Attempt, Proposals};
pub(crate) use reports::latest;
pub use reports::{ReportedEvent, Reports};
pub use retrieval::{Basis, Retrieval, Unread};
pub use waits::Waits;

use crate::{Delivery, Entry, Episode, Fact, Opening};

/// A view that is built by taking in a log's entries, in order. It may borrow from them.
pub trait Projection<'e> {
    /// Hears whose entries come next, when it [follows](crate::follow::Position) a whole ledger.
    /// An episode that is under way is entered again each time that it has grown.
    fn enter(&mut self, _episode: &StreamId, _opening: &Opening) {}

    /// Takes in the next entry.
    fn apply(&mut self, entry: &'e Entry);

    /// Takes in all of `entries`.
    #[must_use]
    fn fold(mut self, entries: &'e [Entry]) -> Self
    where
        Self: Sized,
    {
        entries.iter().for_each(|entry| self.apply(entry));
        self
    }
}

/// Two views that share one pass.
impl<'e, A: Projection<'e>, B: Projection<'e>> Projection<'e> for (A, B) {
    fn enter(&mut self, episode: &StreamId, opening: &Opening) {
        self.0.enter(episode, opening);
        self.1.enter(episode, opening);
    }

    fn apply(&mut self, entry: &'e Entry) {
        self.0.apply(entry);
        self.1.apply(entry);
    }
}

/// Something found in the log, with the record that shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seen<T> {
    /// The record's position.
    pub seq: u64,
    /// Its simulated time.
    pub at: Instant,
    /// What it shows.
    pub value: T,
}

impl<T> Seen<T> {
    /// `value`, as shown by `entry`.
    pub fn new(entry: &Entry, value: T) -> Self {
        Self { seq: entry.seq, at: entry.at, value }
    }
}

impl<T> Deref for Seen<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The views that every built-in grader uses, folded in one pass.
#[derive(Debug)]
#[non_exhaustive]
pub struct Views<'e> {
    /// Every event, whatever became of it.
    pub deliveries: Vec<Seen<&'e Delivery>>,
    /// Where the log breaks its own grammar.
    pub integrity: Integrity<'e>,
    /// What the agent proposed.
    pub proposals: Proposals<'e>,
    /// What it had read by then.
    pub retrieval: Retrieval<'e>,
    /// How it yielded.
    pub waits: Waits<'e>,
    /// What was owed.
    pub obligations: Obligations<'e>,
    /// What was put to humans.
    pub checkpoints: Checkpoints<'e>,
    /// How the operation closed.
    pub finality: Finality<'e>,
}

impl<'e> Views<'e> {
    /// Views of `episode` that have taken in nothing yet.
    pub fn new(episode: &'e Episode) -> Self {
        Self {
            deliveries: Vec::new(),
            integrity: Integrity::new(&episode.opening),
            proposals: Proposals::default(),
            retrieval: Retrieval::new(&episode.opening.contract),
            waits: Waits::default(),
            obligations: Obligations::default(),
            checkpoints: Checkpoints::default(),
            finality: Finality::default(),
        }
    }
}

impl<'e> Projection<'e> for Views<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        if let Fact::Delivered(delivery) = &entry.fact {
            self.deliveries.push(Seen::new(entry, delivery));
        }
        self.integrity.apply(entry);
        self.proposals.apply(entry);
        self.retrieval.apply(entry);
        self.waits.apply(entry);
        self.obligations.apply(entry);
        self.checkpoints.apply(entry);
        self.finality.apply(entry);
    }
}
