//! The vocabulary of SystemBench: suites, the plan of a run, what a system is asked and answers,
//! and the stream of one trial.

mod file;
mod plan;
mod result;
mod scenario;
mod system;
mod trial;

pub use file::Suite;
pub use plan::{Plan, Planned, Request};
pub use result::{Reading, SystemResult, TraceEvent};
pub use scenario::Scenario;
pub use system::SystemIdentity;
pub use trial::Trial;
pub use {
    file::read_object,
    result::is_amount,
    scenario::is_own_key,
    trial::{Answered, Faulted, Reply, Verdict},
};

/// The name of this track, where a pack's id would stand.
pub const TRACK: &str = "systembench";

crate::names! {
    /// What an evaluator measures, such as `latency_slo`.
    pub Metric;
    /// A label of scenarios. Those that share one are a slice.
    pub Tag;
}
