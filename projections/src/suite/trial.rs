//! A stream of the ledger, read as one trial of a suite.

use std::{fmt, time::SystemTime};

use operatebench_ledger::{Digest, Instant, Record, Stream, StreamId};
use serde::{Deserialize, Serialize};

use super::{SystemResult, plan::FORMAT};
use crate::{EpisodeError, ScenarioId, Seal, Text, Version};

/// A wall-clock time, as microseconds since the Unix epoch. It shows as Python's `isoformat` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(pub i64);

impl Moment {
    /// The second in which it lies.
    pub fn instant(self) -> Instant {
        Instant::from_unix_seconds(self.0.div_euclid(1_000_000))
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self(since.as_micros().try_into().unwrap_or(i64::MAX))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.instant().to_string().trim_end_matches('Z'))?;
        match self.0.rem_euclid(1_000_000) {
            0 => f.write_str("+00:00"),
            micros => write!(f, ".{micros:06}+00:00"),
        }
    }
}

/// A trial's first record. All but its time follows from its plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TrialOpening {
    /// The engine that grades it.
    pub engine_version: Version,
    /// The version of the stream's format.
    pub format: u32,
    /// The digest of its plan's document.
    pub plan: Digest,
    /// Its run.
    pub run_id: Text,
    /// Its scenario.
    pub scenario_id: ScenarioId,
    /// When the system was asked.
    pub started_at_us: Moment,
    /// The digest of its suite's document.
    pub suite: Digest,
    /// The system's name.
    pub system: Text,
    /// Which of the scenario's trials it is, from 1.
    pub trial: u32,
}

impl TrialOpening {
    /// The kind of its record.
    pub const KIND: &str = "trial.opened";

    /// Reads a trial's first record.
    ///
    /// # Errors
    /// If it is no opening that this release understands.
    pub fn decode(record: &Record<'_>) -> Result<Self, EpisodeError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        if record.kind() != Self::KIND {
            return Err(malformed(0, "a trial begins with `trial.opened`"));
        }
        match record.decode::<Self>() {
            Ok(opening) if opening.format == FORMAT => Ok(opening),
            other => Err(match record.decode() {
                Ok(Versioned { format }) if format > FORMAT => EpisodeError::NewerFormat(format),
                _ => malformed(0, other.err().map_or("unknown format".into(), |it| it.to_string())),
            }),
        }
    }
}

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
    /// Its last record, once it is sealed.
    pub seal: Option<Seal>,
}

impl Trial {
    /// What the name of every trial's stream starts with.
    pub const PREFIX: &str = "trial_";

    /// Decodes every record of `stream`.
    ///
    /// # Errors
    /// If it is not an opening, a reply and at most a seal.
    pub fn decode(stream: &Stream) -> Result<Self, EpisodeError> {
        let record = |seq| stream.record(seq).ok_or_else(|| malformed(seq, "it is missing"));
        let (opening, reply) = (TrialOpening::decode(&record(0)?)?, record(Reply::SEQ)?);
        let failed = |error| SystemResult { error: Some(error), ..SystemResult::default() };
        let decoded = match reply.kind() {
            Reply::ANSWERED => reply.decode().map(|Answered { answer, elapsed_ns }| {
                let parsed = SystemResult::parse(&answer, stream.id().as_str());
                (parsed.unwrap_or_else(|why| failed(format!("InvalidAnswer: {why}"))), elapsed_ns)
            }),
            Reply::FAULTED => reply.decode().map(|it: Faulted| (failed(it.error), it.elapsed_ns)),
            _ => return Err(malformed(Reply::SEQ, "it is no reply of a system")),
        };
        let (result, elapsed_ns) = decoded.map_err(|cause| malformed(Reply::SEQ, cause))?;
        let seal = stream.record(2).map(|last| match Seal::decode(&last)? {
            Some(seal @ Seal::Graded(_)) => Ok(seal),
            _ => Err(malformed(2, "only a grade follows a reply")),
        });
        let ended_at = Moment(opening.started_at_us.0.saturating_add_unsigned(elapsed_ns / 1000));
        Ok(Self {
            id: stream.id().clone(),
            opening,
            result: result.timed(elapsed_ns, ended_at),
            ended_at,
            seal: seal.transpose()?,
        })
    }
}

fn malformed(seq: u64, cause: impl fmt::Display) -> EpisodeError {
    EpisodeError::Malformed { seq, cause: cause.to_string() }
}
