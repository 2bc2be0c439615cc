//! The one runner, for campaigns, SystemBench runs and Boundary suites. A plan names its trials, so
//! a run skips those that are sealed, resumes those that are open, and plays the rest.

mod coverage;
#[cfg(feature = "store")]
mod journal;
#[cfg(feature = "store")]
mod pool;
#[cfg(feature = "store")]
mod turns;

pub(crate) use coverage::Unsealed;
#[cfg(feature = "store")]
pub(crate) use {
    journal::Journal,
    pool::{Backlog, Finished, Pool},
    turns::{Turns, take_turns},
};
