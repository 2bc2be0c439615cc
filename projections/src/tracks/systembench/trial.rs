//! A stream of the ledger, read as one trial of a suite.

use operatebench_ledger::{Stream, StreamId};
use serde::{Deserialize, Serialize};

use super::{Metric, Reading, SystemResult};
use crate::{
    EpisodeError, Seal,
    track::{Moment, TrialOpening, malformed},
};

/// The system answered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answered {
    /// Its answer, verbatim, whether or not that makes sense.
    pub answer: String,
    /// How long it took, by the runner's clock.
    pub elapsed_ns: u64,
}

/// The system gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Faulted {
    /// How long the runner waited.
    pub elapsed_ns: u64,
    /// The kind of fault, a colon, and what is known of it.
    pub error: String,
}

/// What a program made of an answer. It cannot be derived again, and is taken as recorded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// Why, for people.
    pub explanation: String,
    /// What the program measures.
    pub metric: Metric,
    /// Whether the trial passes in this respect.
    pub passed: bool,
    /// Its score, in millionths.
    pub score_ppm: u32,
}

impl Verdict {
    /// The kind of its record.
    pub const KIND: &str = "trial.judged";
}

/// A trial's second record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Reply {
    /// `trial.answered`.
    Answered(Answered),
    /// `trial.faulted`.
    Faulted(Faulted),
}

impl Reply {
    /// Where it stands in its stream.
    pub const SEQ: u64 = 1;
    const ANSWERED: &str = "trial.answered";
    const FAULTED: &str = "trial.faulted";

    /// The kind of its record.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Answered(_) => Self::ANSWERED,
            Self::Faulted(_) => Self::FAULTED,
        }
    }
}

/// One trial, decoded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trial {
    /// Its stream.
    pub id: StreamId,
    /// Its first record.
    pub opening: TrialOpening,
    /// What the system did. An answer that makes no sense is a result with an error.
    pub result: SystemResult,
    /// When the answer came, or the runner gave up.
    pub ended_at: Moment,
    /// Whether it notes that the run's system gave more answers than it was asked for.
    pub notes_surplus: bool,
    /// The verdicts of the programs that judged it.
    pub verdicts: Vec<Verdict>,
    /// Its last record, once it is sealed.
    pub seal: Option<Seal>,
}

impl Trial {
    /// The kind of the record between a reply and a seal that sets [`Self::notes_surplus`].
    pub const SURPLUS: &str = "run.surplus_answers";

    /// Whether `stream` has a record of the kind [`Self::SURPLUS`] after its reply.
    pub fn has_surplus_note(stream: &Stream) -> bool {
        let note = stream.record(Reply::SEQ + 1);
        note.is_some_and(|note| note.kind() == Self::SURPLUS && note.payload() == "{}")
    }

    /// Decodes every record of `stream`.
    ///
    /// # Errors
    /// If it is not an opening, a reply, and at most a note of surplus, some verdicts and a grade.
    pub fn decode(stream: &Stream, reading: Reading) -> Result<Self, EpisodeError> {
        if let Some(last) = stream.records().next_back()
            && Seal::decode(&last)?.is_some_and(|seal| seal.exclusion().is_some())
        {
            let cause = "a suite's trial is always graded, and a fault fails it";
            return Err(EpisodeError::UnfoundedSeal { seq: last.seq(), cause });
        }
        let record = |seq| stream.record(seq).ok_or_else(|| malformed(seq, "it is missing"));
        let opening = TrialOpening::decode(&record(0)?)?;
        let reply = record(Reply::SEQ)?;
        let failed = |error| SystemResult { error: Some(error), ..SystemResult::default() };
        let decoded = match reply.kind() {
            Reply::ANSWERED => reply.decode().map(|Answered { answer, elapsed_ns }| {
                let parsed = SystemResult::read(&answer, stream.id().as_str(), reading);
                (parsed.unwrap_or_else(|why| failed(format!("InvalidAnswer: {why}"))), elapsed_ns)
            }),
            Reply::FAULTED => reply.decode().map(|it: Faulted| (failed(it.error), it.elapsed_ns)),
            _ => return Err(malformed(Reply::SEQ, "it is no reply of a system")),
        };
        let (result, elapsed_ns) = decoded.map_err(|cause| malformed(Reply::SEQ, cause))?;
        let notes_surplus = Self::has_surplus_note(stream);
        let mut rest = stream.records().skip(2 + usize::from(notes_surplus)).peekable();
        let judged = std::iter::from_fn(|| rest.next_if(|it| it.kind() == Verdict::KIND));
        let verdicts = judged.map(|record| {
            let verdict = record.decode().ok().filter(|it: &Verdict| it.score_ppm <= 1_000_000);
            verdict.ok_or_else(|| malformed(record.seq(), "it is no verdict"))
        });
        let verdicts = verdicts.collect::<Result<_, _>>()?;
        let last = rest.next();
        let seal = last.map(|last| match Seal::decode(&last)? {
            Some(seal @ Seal::Graded(_)) => Ok(seal),
            _ => Err(malformed(last.seq(), "only a grade follows a reply")),
        });
        let ended_at = Moment(opening.started_at_us.0.saturating_add_unsigned(elapsed_ns / 1000));
        Ok(Self {
            id: stream.id().clone(),
            opening,
            result: result.timed(elapsed_ns, ended_at),
            ended_at,
            notes_surplus,
            verdicts,
            seal: seal.transpose()?,
        })
    }
}
