//! Whether the grades in an episode's corrections follow from its events.

use operatebench_corrections::{History, Slot};
use operatebench_ledger::StreamId;

use super::{Check, Findings, Objection};
use crate::{Difference, GradeError, check_correction, track::Gradable};

/// Grades the stream `id` again as the evaluator of each correction in `history`, whoever signed
/// it.
pub fn examine_regrades(
    subject: Gradable<'_>,
    id: &StreamId,
    history: &History,
    findings: &mut Findings,
) {
    for (position, correction) in (1..).zip(history.chain()) {
        let slot = Slot::new(id, position).expect("it was read from this slot");
        let object = |code, detail: String| Objection::new(code, detail).at(slot.stream_id(), 0);
        let wrong = match check_correction(subject, correction.envelope()) {
            Ok(differences) => {
                differences.first().map(|Difference { field, recorded, replayed }| {
                    format!(
                        "{field}: the correction says {recorded}, and the events give {replayed}"
                    )
                })
            }
            Err(unknown @ (GradeError::UnknownEngine { .. } | GradeError::UnknownEvaluator(_))) => {
                findings.cannot(Check::Corrections, object("unknown_engine", unknown.to_string()));
                None
            }
            Err(GradeError::Unreadable(cause)) => {
                findings.cannot(Check::Corrections, object("damaged_spec", cause));
                None
            }
            Err(GradeError::Script(cut_off)) if cut_off.is_cut_off => {
                findings.cannot(Check::Corrections, object("rules_cut_off", cut_off.to_string()));
                None
            }
            Err(other) => Some(other.to_string()),
        };
        if let Some(detail) = wrong {
            findings.fail(Check::Corrections, object("correction_grade_mismatch", detail));
        }
    }
}
