//! The episode runtime. It knows no actor, action or event by name.

mod commit;
mod execute;
mod given;
mod invocation;
mod machine;
mod observation;
mod queue;
mod reads;
mod run;
mod untimed;
mod world;

pub use commit::{Commit, Decision};
pub use execute::{StateFold, execute, fold_state};
pub use given::{Given, Then};
pub use observation::{Observation, Rejection, Served, WakingEvent};
use operatebench_ledger::{ChainError, json::JsonError};
use operatebench_projections::{Arm, EpisodeError, EventId, Version, script::ScriptError};
pub use run::{Run, SelfCheck};
pub use world::{Change, Context, World, ensure, require};

/// The version of the rules by which episodes are executed. Recorded decisions give the same log
/// only under the version that recorded them.
pub fn runtime_version() -> Version {
    "1.0.0".into()
}

/// The [`runtime_version`] of `arm`. Each arm has its own, so whatever pools or compares only the
/// results of one runtime keeps the arms apart.
pub fn runtime_version_in(arm: Arm) -> Version {
    match arm {
        Arm::FullLifecycle => runtime_version(),
        _ => format!("{}+{}.v1", runtime_version(), arm.name().replace('_', "-")).into(),
    }
}

/// Why an episode could not be run. An agent's nonsense is none of these, but is recorded and
/// graded. Only an answer or a read that is too large for a record causes one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The operation cannot play this episode, for the reason given.
    #[error("{0}")]
    Unplayable(String),
    /// The episode was recorded by this other runtime.
    #[error("the episode was run by runtime {0}, and this is runtime {ours}", ours = runtime_version())]
    OtherRuntime(Version),
    /// The episode's first record disagrees with its spec about this part.
    #[error("the episode's {0} is not what its spec says")]
    DepartsFromSpec(&'static str),
    /// The recorded decisions do not lead to this record.
    #[error("executing the recorded decisions does not give record {0}")]
    Diverged(u64),
    /// The pack scheduled an event under an id that the episode had already used.
    #[error("the pack used the event id {0} twice")]
    EventIdReused(EventId),
    /// One of the pack's scripts failed. That is the pack's fault, and no agent's.
    #[error(transparent)]
    Script(#[from] ScriptError),
    /// An answer was given, but no question is open.
    #[error("the episode has ended, so there is nothing to answer")]
    Ended,
    /// The episode was to be finished, but a question is open.
    #[error("the episode has not ended yet")]
    NotEnded,
    /// The pack's state has no canonical form.
    #[error("the pack's state cannot be stored: {0}")]
    State(#[from] JsonError),
    /// A record could not be written.
    #[error(transparent)]
    Record(#[from] ChainError),
    /// A stored log could not be read.
    #[error(transparent)]
    Log(#[from] EpisodeError),
}
