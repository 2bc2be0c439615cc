//! Putting a stream together from stored records, and finding the first that is wrong.

use crate::{ChainFault, Digest, Head, Problem, ProblemCode, Record, Stream, StreamId};

/// Takes a stream's records one at a time.
pub(crate) struct Assembly {
    stream: Stream,
    end: Head,
    /// The hash of a record whose `prev` did not fit. What follows it tells whether it or its
    /// predecessor was changed.
    suspect: Option<Digest>,
}

impl Assembly {
    /// Expects the records of `id` that follow `start`, up to `end`.
    pub(crate) fn new(id: &StreamId, start: Head, end: Head) -> Self {
        let mut stream = Stream::resume(id.clone(), start);
        stream.reserve(end.count.saturating_sub(start.count));
        Self { stream, end, suspect: None }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        if let Some(suspect) = self.suspect {
            let vouched = Record::parse(bytes).is_ok_and(|next| next.prev() == suspect);
            return Err(self.broken_link(vouched));
        }
        match self.stream.push(bytes) {
            Ok(()) => {}
            Err(error) if error.fault == ChainFault::BrokenLink => {
                self.suspect = Some(Digest::of(bytes));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// The stream, if it ends exactly where it should.
    pub(crate) fn finish(self) -> Result<Stream, Problem> {
        let head = self.end;
        if let Some(suspect) = self.suspect {
            return Err(self.broken_link(suspect == head.hash));
        }
        let (id, found) = (self.stream.id(), self.stream.head());
        if found == head {
            Ok(self.stream)
        } else if found.count < head.count {
            let detail = format!("it ends after {} of its {} records", found.count, head.count);
            Err(ProblemCode::MissingRecords.because(detail).at(id, found.count))
        } else if found.count > head.count {
            let detail = "the stream goes on beyond its recorded head";
            Err(ProblemCode::HeadMismatch.because(detail).at(id, head.count))
        } else {
            Err(head_mismatch(id, head))
        }
    }

    fn broken_link(&self, suspect_is_vouched_for: bool) -> Problem {
        let (id, seq) = (self.stream.id(), self.stream.head().count);
        match seq.checked_sub(1).filter(|_| suspect_is_vouched_for) {
            Some(changed) => ProblemCode::BrokenLink
                .because("it was changed: its hash is not the next record's `prev`")
                .at(id, changed),
            None => ProblemCode::BrokenLink.because(ChainFault::BrokenLink).at(id, seq),
        }
    }
}

#[cfg(feature = "store")]
impl Assembly {
    /// The `seq` that comes next.
    pub(crate) fn count(&self) -> u64 {
        self.stream.head().count + u64::from(self.suspect.is_some())
    }

    /// Checks that records without links, the first of which was at `seq` after `prev`, come next.
    pub(crate) fn expect(&self, seq: u64, prev: Digest) -> Result<(), Problem> {
        let (stream, head) = (self.stream.id(), self.stream.head());
        match self.suspect {
            Some(suspect) => Err(self.broken_link(suspect == prev)),
            None if seq != head.count => {
                let fault = ChainFault::OutOfOrder(seq);
                Err(crate::ChainError { stream: stream.clone(), seq: head.count, fault }.into())
            }
            None if prev != head.hash => Err(self.broken_link(false)),
            None => Ok(()),
        }
    }

    /// Takes a record without its link, and gives its whole size.
    pub(crate) fn link(&mut self, content: &[u8]) -> Result<usize, Problem> {
        Ok(self.stream.link(content)?)
    }

    /// The stream as far as it has come, wherever that is.
    pub(crate) fn into_part(self) -> Stream {
        self.stream
    }

    /// Names the position at which a failure of the file itself stopped the reading.
    pub(crate) fn locate(&self, problem: Problem) -> Problem {
        match problem.stream {
            Some(_) => problem,
            None => problem.at(self.stream.id(), self.stream.head().count),
        }
    }
}

/// Checks that `stream` once stood at `head`.
pub(crate) fn passes_through(stream: &Stream, head: Head) -> Result<(), Problem> {
    if stream.head_at(head.count) == Some(head) {
        return Ok(());
    }
    Err(head_mismatch(stream.id(), head))
}

fn head_mismatch(id: &StreamId, head: Head) -> Problem {
    let detail = "its hash is not the recorded one: it was changed, or the stream was rewritten";
    ProblemCode::HeadMismatch.because(detail).at(id, head.count.saturating_sub(1))
}
