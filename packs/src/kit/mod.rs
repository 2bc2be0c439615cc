//! What the built-in packs share above the runtime.

mod agents;
mod owed;

pub(crate) use agents::{Desk, Memory, Records, SlipsOnce, Unread};
pub(crate) use owed::{Duty, Owed};

/// Declares records that a pack writes and its agents read back.
macro_rules! records {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $item
    )*};
}

/// Declares closed sets of upper-case words.
macro_rules! words {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        $item
    )*};
}

pub(crate) use {records, words};

/// The error of a read that the catalogue lists and the state cannot answer.
pub(crate) fn unanswered(tool: &str) -> operatebench_ledger::json::JsonError {
    serde::ser::Error::custom(format_args!("no state answers the read {tool}"))
}
