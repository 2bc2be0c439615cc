//! Signed corrections under the correction-digest contract.

mod lexical;
mod outcome;
mod wire;

pub use lexical::Name;
pub use outcome::{CommonOutcome, OutcomeStatus, PredicateVerdict};
pub use wire::LexicalError;
