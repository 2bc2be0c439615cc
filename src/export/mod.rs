//! Other tools' formats.

pub(crate) mod otlp;
#[cfg(feature = "cli")]
mod trace;

#[cfg(feature = "cli")]
pub(crate) use trace::{Subject, Trace, TraceWriter};
