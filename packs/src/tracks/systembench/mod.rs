//! The write side of SystemBench: systems, and putting a trial to one.
//! Nothing here grades.

mod adapter;
mod demo;
mod play;

use std::io;

pub use adapter::{Answer, Excuse, FunctionAdapter, SystemAdapter, SystemFault};
pub use demo::DemoSystem;
use operatebench_projections::suite::Trial;
pub use play::{PlayedTrial, play};

/// Takes the traces of a run somewhere else while it goes on. No result depends on it.
pub trait EventSink {
    /// Takes a trial that has just been stored.
    ///
    /// # Errors
    /// If it cannot. It is then given no more, and the run goes on.
    fn record(&mut self, trial: &Trial, passed: bool) -> io::Result<()>;

    /// Sends on what it has taken. It is called after each group of trials.
    ///
    /// # Errors
    /// As [`Self::record`].
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
