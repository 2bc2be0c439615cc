//! SystemBench: repeated trials of a whole system, each sealed on a ledger, and their report.
//!
//! ```
//! # #[cfg(feature = "store")] {
//! use operatebench::{
//!     evaluator::suite::{Evaluators, RunGrader},
//!     ledger::Ledger,
//!     packs::suite::FunctionAdapter,
//!     projections::suite::{Planned, Suite, SystemResult},
//!     systembench::{self, Recorder},
//! };
//!
//! let suite = Suite::parse("echo.json", r#"{"name": "echo", "version": "1", "scenarios": [
//!     {"id": "greet", "description": "", "input": "Hello", "expected": {"contains": ["hello"]}}
//! ]}"#)?;
//! let system = FunctionAdapter::new("echo", |request| Ok(SystemResult::new(request.input.clone())));
//!
//! let evaluators = Evaluators::default();
//! let mut plan = systembench::plan(&suite, &system, &evaluators.needed_by(&suite));
//! plan.trials = 3;
//! let grader = RunGrader::new(Planned::new(plan, suite.into())?, &evaluators)?;
//!
//! # let folder = tempfile::tempdir()?;
//! let ledger = Ledger::open(folder.path().join("ledger.redb"))?;
//! let run = Recorder::new(&grader, &ledger).record(&system, |_| {})?;
//! assert_eq!(run.folded.summary().passed_trials, 3);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "store")]
mod judge;
mod otlp;
#[cfg(feature = "store")]
mod program;
#[cfg(feature = "store")]
mod record;
#[cfg(feature = "store")]
mod redact;
mod sinks;
mod stored;
#[cfg(feature = "models")]
mod web;

#[cfg(feature = "store")]
pub use judge::ProgramEvaluator;
pub use otlp::OtlpSink;
#[cfg(feature = "store")]
pub use program::ProgramSystem;
#[cfg(feature = "cli")]
pub(crate) use record::check_name;
#[cfg(feature = "store")]
pub use record::{RecordedRun, Recorder};
pub use sinks::JsonLinesSink;
pub use stored::{Grades, plans, report};
#[cfg(feature = "models")]
pub use web::{WebSystem, otlp_collector};

use crate::{
    evaluator::suite::Panel,
    packs::suite::SystemAdapter,
    projections::suite::{Plan, Suite},
};

/// The plan of a new run of `system` on `suite`, with one trial of each scenario.
pub fn plan(suite: &Suite, system: &dyn SystemAdapter, panel: &Panel) -> Plan {
    let mut plan = Plan::new(suite, system.name(), panel.evaluators(), panel.engine().pin());
    plan.judges = panel.judges().into();
    plan.rules = panel.rules().iter().map(|rules| rules.document().digest()).collect();
    plan.nonce = uuid::Uuid::new_v4().simple().to_string();
    plan.system_manifest = system.manifest();
    plan
}
