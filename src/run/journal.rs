//! Storing one trial while it is played.

use crate::{
    Error,
    ledger::{Append, Head, Ledger, Stream, StreamId},
};

/// Keeps a ledger, if there is one, up to date with one episode or trial.
pub(crate) struct Journal<'a> {
    ledger: Option<&'a Ledger>,
    /// A document that must never be stored later than the trial.
    spec: Option<&'a Stream>,
    stored: Head,
}

impl<'a> Journal<'a> {
    pub fn new(
        ledger: Option<&'a Ledger>,
        trial: &StreamId,
        spec: Option<&'a Stream>,
    ) -> Result<Self, Error> {
        let stored = ledger.map(|ledger| ledger.archive().head(trial)).transpose()?;
        Ok(Self { ledger, spec, stored: stored.flatten().unwrap_or(Head::EMPTY) })
    }

    /// Whether the ledger holds nothing of the trial beyond `start`.
    pub fn holds_no_more_than(&self, start: &Stream) -> bool {
        self.stored.count <= start.head().count
    }

    /// Stores the records of `trial` that are new.
    pub fn commit(&mut self, trial: &Stream) -> Result<(), Error> {
        if let Some(ledger) = self.ledger {
            let spec = self.spec.map(Append::whole).into_iter();
            ledger.commit(&Vec::from_iter(spec.chain([Append::after(trial, self.stored)])))?;
            self.stored = trial.head();
        }
        Ok(())
    }
}
