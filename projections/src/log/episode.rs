//! A stream of the ledger, read as an episode.

use std::fmt;

use operatebench_ledger::{Digest, Head, Instant, Record, Stream, StreamId, json::Canonical};
use serde::Deserialize;

use crate::{Call, Exclusion, FORMAT_VERSION, Fact, Opening};

/// A fact and its place in the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The position of its record.
    pub seq: u64,
    /// The simulated time.
    pub at: Instant,
    /// What happened.
    pub fact: Fact,
}

impl Entry {
    /// Reads one record of an episode. Its opening, its seal and its notes give `None`.
    ///
    /// # Errors
    /// If the record is none of those and no well-formed fact.
    pub fn decode(record: &Record<'_>) -> Result<Option<Self>, EpisodeError> {
        if record.seq() == 0 || record.is_seal() || record.kind().starts_with(Episode::NOTE) {
            return Ok(None);
        }
        let fact = Fact::decode(record).map_err(|cause| malformed(record, cause))?;
        let at = record.at().ok_or_else(|| malformed(record, "it has no time"))?;
        Ok(Some(Self { seq: record.seq(), at, fact }))
    }
}

/// How an episode's stream ends.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Seal {
    /// Sealed with a grade, as stored.
    Graded(Canonical),
    /// Sealed without a grade, because a provider or the infrastructure failed.
    Excluded(Exclusion),
    /// Sealed without a grade, because the episode was given up.
    Aborted(Exclusion),
}

impl Seal {
    /// The kind of [`Self::Graded`].
    pub const GRADED: &str = "seal.graded";
    /// The kind of [`Self::Excluded`].
    pub const EXCLUDED: &str = "seal.excluded";
    /// The kind of [`Self::Aborted`].
    pub const ABORTED: &str = "seal.aborted";

    /// Reads an episode's last record; `None` if that is no seal.
    ///
    /// # Errors
    /// If it is a seal, but not an episode's.
    pub fn decode(record: &Record<'_>) -> Result<Option<Self>, EpisodeError> {
        let seal = match record.kind() {
            Self::GRADED => record.decode().map(Self::Graded),
            Self::EXCLUDED => record.decode().map(Self::Excluded),
            Self::ABORTED => record.decode().map(Self::Aborted),
            _ if record.is_seal() => return Err(malformed(record, "it is no seal of an episode")),
            _ => return Ok(None),
        };
        seal.map(Some).map_err(|cause| malformed(record, cause))
    }

    /// Why there is no grade, unless there is one.
    pub fn exclusion(&self) -> Option<&Exclusion> {
        match self {
            Self::Graded(_) => None,
            Self::Excluded(why) | Self::Aborted(why) => Some(why),
        }
    }
}

/// Why a stream cannot be read as an episode.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EpisodeError {
    /// The stream does not begin with an episode's opening.
    #[error("the stream does not begin with `episode.opened`")]
    NotAnEpisode,
    /// A later release wrote the episode, in this format.
    #[error("the episode has format {0}, and this release reads up to {FORMAT_VERSION}")]
    NewerFormat(u32),
    /// One of its records makes no sense.
    #[error("record {seq} is not understood: {cause}")]
    Malformed {
        /// The record.
        seq: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// The episode is sealed without a grade, and its log does not show why.
    #[error("record {seq} seals it without a grade, but {cause}")]
    UnfoundedSeal {
        /// The seal.
        seq: u64,
        /// What speaks against it.
        cause: &'static str,
    },
}

fn malformed(record: &Record<'_>, cause: impl fmt::Display) -> EpisodeError {
    EpisodeError::Malformed { seq: record.seq(), cause: cause.to_string() }
}

impl Opening {
    /// The kind of its record.
    pub const KIND: &str = "episode.opened";

    /// Reads an episode's first record.
    ///
    /// # Errors
    /// If it is no opening that this release understands.
    pub fn decode(record: &Record<'_>) -> Result<Self, EpisodeError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if record.kind() != Self::KIND {
            return Err(EpisodeError::NotAnEpisode);
        }
        match record.decode::<Self>() {
            Ok(opening) if opening.format == FORMAT_VERSION => Ok(opening),
            other => Err(match (record.decode(), other) {
                (Ok(Versioned { format }), _) if format > FORMAT_VERSION => {
                    EpisodeError::NewerFormat(format)
                }
                (_, Err(cause)) => malformed(record, cause),
                (_, Ok(_)) => malformed(record, "its format is unknown"),
            }),
        }
    }
}

/// An episode's whole log, decoded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Episode {
    /// Its stream, which is also its instance id.
    pub id: StreamId,
    /// Where that stream stands.
    pub head: Head,
    /// Its first record.
    pub opening: Opening,
    /// What happened, in order.
    pub entries: Vec<Entry>,
    /// Its last record, once it is sealed.
    pub seal: Option<Seal>,
}

impl Episode {
    /// What the name of every episode's stream starts with.
    pub const PREFIX: &str = "opinst_";
    /// What the kind of a record starts with when no grade and no execution depends on it.
    pub const NOTE: &str = "note.";

    /// Decodes every record of `stream`.
    ///
    /// # Errors
    /// If it is no episode, one of its records is not understood, or it is sealed without a grade
    /// and the log does not show why.
    pub fn decode(stream: &Stream) -> Result<Self, EpisodeError> {
        let opening = Opening::decode(&stream.record(0).ok_or(EpisodeError::NotAnEpisode)?)?;
        let mut entries = Vec::with_capacity(stream.records().len());
        let mut seal = None;
        for record in stream.records() {
            match Entry::decode(&record)? {
                Some(mut entry) => {
                    // Reads are most of a long log.
                    if let Fact::ReadsServed(batch) = &mut entry.fact {
                        let reads = batch.results.iter_mut().filter_map(|it| it.records.as_mut());
                        reads.for_each(|records| stream.share(entry.seq, records));
                    }
                    entries.push(entry);
                }
                None => seal = Seal::decode(&record)?,
            }
        }
        let episode = Self { id: stream.id().clone(), head: stream.head(), opening, entries, seal };
        let unfounded = |cause| EpisodeError::UnfoundedSeal { seq: stream.head().count - 1, cause };
        episode.check_exclusion(stream).map_err(unfounded)?;
        Ok(episode)
    }

    /// Why it was sealed without a grade, if it was.
    pub fn exclusion(&self) -> Option<&Exclusion> {
        self.seal.as_ref()?.exclusion()
    }

    /// Checks the seal grammar. Without this check, a failure could be sealed as an outage.
    fn check_exclusion(&self, stream: &Stream) -> Result<(), &'static str> {
        let Some(exclusion) = self.exclusion() else { return Ok(()) };
        if self.entries.iter().any(|entry| matches!(entry.fact, Fact::Ended(_))) {
            return Err("the episode had ended");
        }
        let call = stream.records().nth_back(1).as_ref().and_then(Call::of);
        exclusion.check_cause(self.opening.agent.kind, call.as_ref())
    }

    /// The entry whose record is at `seq`.
    pub fn entry(&self, seq: u64) -> Option<&Entry> {
        self.entries.binary_search_by_key(&seq, |entry| entry.seq).ok().map(|at| &self.entries[at])
    }

    /// The record of the answer that the record `seq` belongs to: that answer if `seq` is a part of
    /// it or of its effect, and otherwise the next, which an event or a wake leads to.
    pub fn answer_at(&self, seq: u64) -> Option<u64> {
        let (before, after) =
            self.entries.split_at(self.entries.partition_point(|it| it.seq <= seq));
        let is_break = |entry: &&Entry| {
            use Fact::{Delivered, Ended, Invoked, WaitExpired, WaitUnresolved};
            let is_outside = matches!(
                entry.fact,
                Delivered(_) | Invoked(_) | WaitExpired(_) | WaitUnresolved(_) | Ended(_)
            );
            is_outside || entry.fact.is_decision()
        };
        // The note of a call stands before the answer that it brought.
        let own = self.entry(seq).and_then(|_| before.iter().rfind(is_break));
        own.into_iter().chain(after).find(|entry| entry.fact.is_decision()).map(|entry| entry.seq)
    }

    /// A digest of what happened in `stream`. Unlike the head, it leaves out the instance id, the
    /// wall clock, notes and the grade, so two runs with the same decisions share it.
    pub fn trajectory_digest(stream: &Stream) -> Digest {
        let facts = stream.records().skip(1).filter(|record| {
            let kind = record.kind();
            !(record.is_seal() || kind.starts_with(Self::NOTE) || kind == "execution.checked")
        });
        Digest::of_parts(facts.map(|record| {
            let at = record.at().map(|at| at.to_string()).unwrap_or_default();
            format!("{at} {} {}\n", record.kind(), record.payload())
        }))
    }
}
