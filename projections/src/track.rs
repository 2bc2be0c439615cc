//! What the tracks beside Lifecycle have in common.
//!
//! A track's trial is a stream that begins with a [`TrialOpening`] and is sealed with a grade. What
//! lies between is the track's own.

use std::{fmt, time::SystemTime};

use operatebench_ledger::{Digest, Instant, Record, StreamId};
use serde::{Deserialize, Serialize};

use crate::{EpisodeError, PackId, ScenarioId, Text, Version};

/// The version of plans and trials that this release writes.
pub(crate) const FORMAT: u32 = 1;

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

/// A trial's first record, in any track. All but its time follows from its plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TrialOpening {
    /// The digest of its engine's manifest.
    pub engine_digest: Digest,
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
    /// Its track, such as `systembench`.
    pub track: PackId,
    /// Which of the scenario's trials it is, from 1.
    pub trial: u32,
}

impl TrialOpening {
    /// The kind of its record.
    pub const KIND: &str = "trial.opened";
    /// What the name of every trial's stream starts with.
    pub const PREFIX: &str = "trial_";
    /// How many hex digits of its plan's digest end a run's id.
    pub const RUN_DIGITS: usize = 10;

    /// The stream of the trial at `position`, from 0, in the plan with this digest.
    pub fn stream_id(plan: Digest, position: usize) -> StreamId {
        let name = format!("{}{plan:.16}_{:07}", Self::PREFIX, position + 1);
        StreamId::new(&name).expect("a prefix and digits are a valid name")
    }

    /// The start of the plan's digest that ends `run_id`, if it is the id of a run.
    pub fn plan_digits(run_id: &str) -> Option<&str> {
        let (_, digits) = run_id.rsplit_once('-')?;
        let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_hex && digits.len() == Self::RUN_DIGITS).then_some(digits)
    }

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

pub(crate) fn malformed(seq: u64, cause: impl fmt::Display) -> EpisodeError {
    EpisodeError::Malformed { seq, cause: cause.to_string() }
}
