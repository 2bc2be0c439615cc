//! What the built-in packs share above the runtime.

mod agents;
mod owed;

use std::fmt::Display;

pub(crate) use agents::{Briefing, Memory, Records, SlipsOnce, Unread};
use operatebench_ledger::json::JsonError;
use operatebench_projections::{RecordRef, Refusal};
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

/// A guard on a value: refuses under `code`, and says what `field` had to be.
pub(crate) fn ensure_is<T: PartialEq<U> + ?Sized, U: Display + ?Sized>(
    given: &T,
    expected: &U,
    code: &str,
    field: &str,
) -> Result<(), Refusal> {
    match given == expected {
        true => Ok(()),
        false => Err(Refusal::new(code, format!("{field} must be {expected}"))),
    }
}

/// As [`ensure_is`], where the operation may have no such value yet.
pub(crate) fn ensure_is_the<T: PartialEq + Display>(
    given: Option<&T>,
    expected: Option<&T>,
    code: &str,
    field: &str,
) -> Result<(), Refusal> {
    match expected {
        _ if given == expected => Ok(()),
        Some(expected) => Err(Refusal::new(code, format!("{field} must be {expected}"))),
        None => Err(Refusal::new(code, format!("the operation has no {field} yet"))),
    }
}

/// The error of a read that the catalogue lists and the state cannot answer.
pub(crate) fn unanswered(tool: &str) -> JsonError {
    serde::ser::Error::custom(format_args!("no state answers the read {tool}"))
}
