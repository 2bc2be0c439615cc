//! What an audit asks of one stream and its corrections.

use super::Auditor;
use crate::{
    Depth, Error, Mismatch, Replayer, Section,
    evaluator::{
        GradeError,
        audit::{Check, Objection, Worksheet, examine_corrections, examine_regrades},
    },
    ledger::{Family, Member, ReadError, Stream, StreamId},
    packs::RunError,
    projections::{Episode, EpisodeError},
};

/// The code of an imported grade whose engine no build has.
pub(crate) const UNVERIFIED: &str = "unverified_grade";

pub(super) struct Examiner<'a> {
    pub auditor: &'a Auditor<'a>,
    pub replayer: Replayer<'a>,
}

/// The name decides, so that no edit of its records takes an episode out of the audit.
pub(crate) fn is_episode(id: &StreamId) -> bool {
    id.as_str().starts_with(Episode::PREFIX)
}

impl Examiner<'_> {
    /// Returns the family's owner, if it is a readable episode.
    pub fn examine(
        &self,
        family: &Family,
        sheet: &mut Worksheet,
    ) -> Result<Option<Episode>, ReadError> {
        let episode = match &family.owner {
            owner if !is_episode(owner.id()) => None,
            Member::Sound(stream) => decode(stream, sheet),
            Member::Damaged(_) => {
                sheet.leave_open([Check::Grades, Check::Execution]);
                None
            }
            Member::Absent(_) => None,
        };
        if let Some(episode) = &episode {
            let depth = if self.auditor.execute { Depth::Execution } else { Depth::Grade };
            self.replay(episode, depth, sheet)?;
        }
        self.corrections(family, episode.as_ref(), sheet);
        Ok(episode)
    }

    /// Every rule about a stream's stored corrections.
    fn corrections(&self, family: &Family, episode: Option<&Episode>, sheet: &mut Worksheet) {
        let trusted = self.auditor.correction_signers.as_deref();
        let history = examine_corrections(family, episode, trusted, sheet);
        let Some(episode) = episode else { return };
        if let Some(history) = &history {
            let pack = self.auditor.registry.find(&episode.opening.pack).ok();
            examine_regrades(pack.map(|pack| pack.grader()), episode, history, sheet);
        }
        if episode.opening.grade_is_unverified() {
            // Once a correction has taken its place, nothing rests on it any more.
            if history.is_some_and(|history| history.effective().is_some()) {
                sheet.leave_open([Check::Grades]);
            } else {
                let why = GradeError::Unverified(episode.opening.engine_version.clone());
                let obstacle = Objection::new(UNVERIFIED, format_args!("{why}; regrade it"));
                sheet.cannot(Check::Grades, obstacle.at(&episode.id, 0));
            }
        }
    }

    fn replay(
        &self,
        episode: &Episode,
        depth: Depth,
        sheet: &mut Worksheet,
    ) -> Result<(), ReadError> {
        let obstacle = match self.replayer.replay(episode, depth) {
            Ok(replayed) => {
                for section in replayed.mismatches.chunk_by(|a, b| a.section == b.section) {
                    report(&episode.id, section, sheet);
                }
                return Ok(());
            }
            Err(Error::Read(error)) if error.damage().is_none() => return Err(error),
            Err(obstacle) => obstacle,
        };
        let (check, code) = match &obstacle {
            Error::Unknown(_) => (Check::Grades, "unknown_pack"),
            Error::Grade(GradeError::UnknownEngine { .. }) => (Check::Grades, "unknown_engine"),
            Error::Read(_) => (Check::Grades, "damaged_spec"),
            Error::Run(RunError::OtherRuntime(_)) => (Check::Execution, "unknown_runtime"),
            _ => (Check::Execution, "unplayable_episode"),
        };
        sheet.cannot(check, Objection::new(code, obstacle).at(&episode.id, 0));
        sheet.leave_open([Check::Execution]);
        match check {
            // The grade needs no runtime, so it still gets its answer.
            Check::Execution if depth > Depth::Grade => {
                self.replay(episode, Depth::Grade, sheet)?
            }
            _ => sheet.leave_open([Check::Grades]),
        }
        Ok(())
    }
}

fn decode(stream: &Stream, sheet: &mut Worksheet) -> Option<Episode> {
    let error = match Episode::decode(stream) {
        Ok(episode) => return Some(episode),
        Err(error) => error,
    };
    let at = |code, seq| Objection::new(code, &error).at(stream.id(), seq);
    match error {
        EpisodeError::NewerFormat(_) => sheet.cannot(Check::Grades, at("newer_format", 0)),
        EpisodeError::Malformed { seq, .. } => {
            sheet.fail(Check::Grades, at("malformed_episode", seq));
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
