//! Grades after the first: putting one in an envelope, finding the one that counts, and holding
//! each to the log. Nothing here knows a pack.

mod envelope;
mod gradebook;
mod history;
mod regrade;

pub use envelope::check_correction;
pub use gradebook::Gradebook;
pub use history::{GradeHistory, Grading, HistoryError, HistoryFault};
pub use regrade::{Flip, Regrade, RegradeError};
