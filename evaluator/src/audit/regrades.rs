//! Whether the grades in an episode's corrections follow from its events.

use operatebench_corrections::{History, Slot};
use operatebench_projections::Episode;

use super::{Check, Objection, Worksheet};
use crate::{Difference, GradeError, Grader, check_correction};

/// Grades `episode` again under the engine of each correction in `history`, whoever signed it.
/// There is no `grader` if this build lacks the episode's pack.
pub fn examine_regrades(
    grader: Option<&dyn Grader>,
    episode: &Episode,
    history: &History,
    sheet: &mut Worksheet,
) {
    let Some(grader) = grader else { return sheet.leave_open([Check::Corrections]) };
    for (position, correction) in (1..).zip(history.chain()) {
        let slot = Slot::new(&episode.id, position).expect("it was read from this slot");
        let object = |code, detail: String| Objection::new(code, detail).at(slot.stream_id(), 0);
        let wrong = match check_correction(grader, episode, correction.envelope()) {
            Ok(differences) => {
                differences.first().map(|Difference { field, recorded, replayed }| {
                    format!(
                        "{field}: the correction says {recorded}, and the events give {replayed}"
                    )
                })
            }
            Err(unknown @ (GradeError::UnknownEngine { .. } | GradeError::UnknownEvaluator(_))) => {
                sheet.cannot(Check::Corrections, object("unknown_engine", unknown.to_string()));
                None
            }
            Err(other) => Some(other.to_string()),
        };
        if let Some(detail) = wrong {
            sheet.fail(Check::Corrections, object("correction_grade_mismatch", detail));
        }
    }
}
