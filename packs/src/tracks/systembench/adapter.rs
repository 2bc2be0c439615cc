//! What stands between the runner and a system.

use std::{fmt::Display, time::Duration};

use operatebench_projections::{
    pyjson::Value,
    suite::{Request, SystemResult},
};

/// A system under test. With several jobs, it is asked from as many threads at once.
pub trait SystemAdapter: Sync {
    /// The name that reports give it.
    fn name(&self) -> &str;

    /// Whether it is the demo, whose name no other system may take.
    #[doc(hidden)]
    fn is_builtin(&self) -> bool {
        false
    }

    /// What is declared of its configuration, unless the caller of a run declares something.
    fn manifest(&self) -> Option<Value> {
        None
    }

    /// Has the system answer. The runner cannot interrupt this, so it should keep to
    /// [`Request::timeout`]; an answer that comes later counts as none.
    ///
    /// # Errors
    /// If there is no answer. That trial fails, and the run goes on, as it does after a panic.
    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault>;

    /// Values that the system may echo and that must not be stored, such as its API key.
    fn credentials(&self) -> Vec<String> {
        Vec::new()
    }

    /// Clears up after a trial, once its time has been taken.
    fn tidy(&self) {}

    /// Ends whatever it keeps between trials, after the last of a run and before that is stored.
    fn finish(&self) {}

    /// Whether the system is known to have given more answers than it was asked for, so that a
    /// trial may have been graded on another's. That is stored with the run, and fails its gates.
    fn has_surplus(&self) -> bool {
        false
    }
}

/// The JSON text of a [`SystemResult`], or whatever a system sent in its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer(pub(super) String);

impl Answer {
    /// The size limit of an answer.
    pub const MAX_BYTES: usize = 1 << 20;

    /// What a system sent. It is stored as it is, and read when it is graded.
    pub fn verbatim(text: String) -> Self {
        Self(text)
    }
}

impl From<SystemResult> for Answer {
    fn from(result: SystemResult) -> Self {
        Self(result.answer())
    }
}

/// Why a system gave no answer. It becomes the trial's `error`, so it must hold no secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct SystemFault {
    pub(super) text: String,
    pub(super) excuse: Option<Excuse>,
}

/// Why a fault does not fail its trial, which is then left to be played.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excuse {
    /// The runner failed, as for want of file descriptors. The run stops.
    Runner,
    /// The system has not answered any request yet, so its command or its address may be wrong.
    NeverAnswered,
}

impl SystemFault {
    /// A fault of a `kind` such as `ConnectionError`. Only the start of a long `detail` is kept.
    pub fn new(kind: &str, detail: impl Display) -> Self {
        Self { text: format!("{kind:.100}: {:.2000}", detail.to_string()), excuse: None }
    }

    /// The same fault, which is not held against the system if there is an `excuse`.
    #[must_use]
    pub fn excused(self, excuse: Option<Excuse>) -> Self {
        Self { excuse, ..self }
    }

    /// Why it is not held against the system, if it is not.
    pub fn excuse(&self) -> Option<Excuse> {
        self.excuse
    }

    /// No answer came within `limit`.
    pub fn timeout(limit: Duration) -> Self {
        Self::new("TimeoutError", format_args!("no answer within {} s", limit.as_secs_f64()))
    }

    /// The answer is larger than [`Answer::MAX_BYTES`].
    pub fn too_large() -> Self {
        Self::new("InvalidAnswer", "it is larger than the limit of 1 MiB")
    }
}

/// A system that is a function in this process.
#[derive(Debug, Clone)]
pub struct FunctionAdapter<F> {
    name: String,
    function: F,
}

impl<F: Fn(&Request<'_>) -> Result<SystemResult, SystemFault> + Sync> FunctionAdapter<F> {
    /// `function`, which reports call `name`.
    pub fn new(name: &str, function: F) -> Self {
        Self { name: name.into(), function }
    }
}

impl<F: Fn(&Request<'_>) -> Result<SystemResult, SystemFault> + Sync> SystemAdapter
    for FunctionAdapter<F>
{
    fn name(&self) -> &str {
        &self.name
    }

    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault> {
        (self.function)(request).map(Answer::from)
    }
}
