//! What the built-in packs share above the runtime.

mod agents;
mod owed;

pub(crate) use agents::{Briefing, Memory, Records, SlipsOnce, Unread};
use operatebench_ledger::json::JsonError;
use operatebench_projections::RecordRef;
pub(crate) use owed::{Duty, Owed};

/// Declares records that a pack writes and its agents read back.
macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $item
    )*};
}

pub(crate) use records;

pub(crate) fn cites(evidence: &[RecordRef], record: &str) -> bool {
    evidence.iter().any(|cited| *cited == record)
}

/// The error of a read that the catalogue lists and the state cannot answer.
pub(crate) fn unanswered(tool: &str) -> JsonError {
    serde::ser::Error::custom(format_args!("no state answers the read {tool}"))
}
