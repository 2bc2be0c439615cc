//! What an audit asks of one stream and its corrections.

use super::{Auditor, trials::Plans};
use crate::{
    Depth, Error, Mismatch, Replayer, Section,
    evaluator::{
        GradeError,
        audit::{Check, Objection, Worksheet, examine_corrections, examine_regrades},
    },
    ledger::{Family, Member, ReadError, Stream, StreamId},
    packs::RunError,
    projections::{
        Episode, EpisodeError,
        track::{Subject, SubjectKind},
    },
};

/// The code of an imported grade whose engine no build has.
pub(crate) const UNVERIFIED: &str = "unverified_grade";

pub(super) struct Examiner<'a> {
    pub auditor: &'a Auditor<'a>,
    pub replayer: Replayer<'a>,
    pub plans: &'a Plans,
}

/// The name decides, so that no edit of its records takes an episode out of the audit.
pub(crate) fn is_episode(id: &StreamId) -> bool {
    id.as_str().starts_with(Episode::PREFIX)
}

impl Examiner<'_> {
    /// Returns the family's owner, if it is a readable episode or trial.
    pub fn examine<'f>(
        &self,
        family: &'f Family,
        sheet: &mut Worksheet,
    ) -> Result<Option<Subject<'f>>, ReadError> {
        let subject = match &family.owner {
            owner if !Subject::is_named(owner.id()) => None,
            Member::Sound(stream) => decode(stream, sheet).inspect(|subject| {
                if let SubjectKind::Episode(episode) = &subject.kind {
                    self.plans.examine(stream, episode, sheet);
                }
            }),
            Member::Damaged(_) => {
                sheet.leave_open([Check::Grades, Check::Execution]);
                None
            }
            Member::Absent(_) => None,
        };
        if let Some(subject) = &subject {
            let depth = if self.auditor.execute { Depth::Execution } else { Depth::Grade };
            self.replay(subject, depth, sheet)?;
        }
        self.corrections(family, subject.as_ref(), sheet);
        Ok(subject)
    }

    /// Every rule about a stream's stored corrections.
    fn corrections(&self, family: &Family, subject: Option<&Subject<'_>>, sheet: &mut Worksheet) {
        let trusted = self.auditor.correction_signers.as_deref();
        let history = examine_corrections(family, subject, trusted, sheet);
        let Some(subject) = subject else { return };
        if let Some(history) = &history {
            examine_regrades(self.replayer.gradable(subject).ok(), subject.id(), history, sheet);
        }
        if subject.label.unverified {
            // Once a correction has taken its place, nothing rests on it any more.
            if history.is_some_and(|history| history.effective().is_some()) {
                sheet.leave_open([Check::Grades]);
            } else {
                let why = GradeError::Unverified(subject.label.engine.version.clone());
                let obstacle = Objection::new(UNVERIFIED, format_args!("{why}; regrade it"));
                sheet.cannot(Check::Grades, obstacle.at(subject.id(), 0));
            }
        }
    }

    fn replay(
        &self,
        subject: &Subject<'_>,
        depth: Depth,
        sheet: &mut Worksheet,
    ) -> Result<(), ReadError> {
        let obstacle = match self.replayer.replay_any(subject, depth) {
            Ok(replayed) => {
                for section in replayed.mismatches.chunk_by(|a, b| a.section == b.section) {
                    report(subject.id(), section, sheet);
                }
                return Ok(());
            }
            Err(Error::Read(error)) if error.damage().is_none() => return Err(error),
            Err(obstacle) => obstacle,
        };
        let (check, code) = match &obstacle {
            Error::Unknown(_) => (Check::Grades, "unknown_pack"),
            Error::Grade(GradeError::UnknownEngine { .. }) => (Check::Grades, "unknown_engine"),
            Error::Grade(GradeError::UnknownEvaluator(_)) => (Check::Grades, "unknown_evaluator"),
            Error::Read(_) | Error::Grade(GradeError::Unreadable(_)) => {
                (Check::Grades, "damaged_spec")
            }
            Error::Run(RunError::OtherRuntime(_)) => (Check::Execution, "unknown_runtime"),
            _ => (Check::Execution, "unplayable_episode"),
        };
        sheet.cannot(check, Objection::new(code, obstacle).at(subject.id(), 0));
        sheet.leave_open([Check::Execution]);
        match check {
            // The grade needs no runtime, so it still gets its answer.
            Check::Execution if depth > Depth::Grade => {
                self.replay(subject, Depth::Grade, sheet)?
            }
            _ => sheet.leave_open([Check::Grades]),
        }
        Ok(())
    }
}

fn decode<'s>(stream: &'s Stream, sheet: &mut Worksheet) -> Option<Subject<'s>> {
    let error = match Subject::decode(stream) {
        Ok(subject) => return Some(subject),
        Err(error) => error,
    };
    let at = |code, seq| Objection::new(code, &error).at(stream.id(), seq);
    match error {
        EpisodeError::NewerFormat(_) => sheet.cannot(Check::Grades, at("newer_format", 0)),
        EpisodeError::Malformed { seq, .. } => {
            sheet.fail(Check::Grades, at("malformed_episode", seq));
        }
        EpisodeError::UnfoundedSeal { seq, .. } => {
            sheet.fail(Check::Grades, at("unfounded_seal", seq));
        }
        _ => sheet.fail(Check::Grades, at("malformed_episode", 0)),
    }
    sheet.leave_open([Check::Execution]);
    None
}

/// One problem for the `mismatches` of one section, of which `replay` shows the rest.
fn report(episode: &StreamId, mismatches: &[Mismatch], sheet: &mut Worksheet) {
    let Some((Mismatch { section, field, seq, detail }, more)) = mismatches.split_first() else {
        return;
    };
    let (check, code) = match section {
        Section::Identity => {
            sheet.leave_open([Check::Execution]);
            (Check::Grades, "identity_mismatch")
        }
        Section::Evaluation => (Check::Grades, "grade_mismatch"),
        Section::FinalState => (Check::Execution, "state_mismatch"),
        Section::Trajectory => (Check::Execution, "execution_diverged"),
    };
    let others: String =
        more.iter().map(|other| format!("; {} differs too", other.field)).collect();
    sheet.fail(check, Objection::new(code, format!("{field}: {detail}{others}")).at(episode, *seq));
}
