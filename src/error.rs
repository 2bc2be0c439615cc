//! What can go wrong in a use case that needs both sides.

use crate::{
    Mismatch,
    corrections::CorrectionError,
    evaluator::{Difference, GradeError, HistoryError, RegradeError, audit::Objection},
    ledger::{ChainError, ReadError},
    packs::RunError,
    projections::{AgentIdentity, EpisodeError, artifact::ArtifactError, input::InputError},
};

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no pack, spec, scenario or agent of that name. The message offers the nearest.
    #[error("{0}")]
    Unknown(String),
    /// An outside agent was given the name of this built-in one.
    #[error("`{0}` is the name of a built-in agent; give yours another with --agent-name")]
    BuiltinName(crate::projections::AgentId),
    /// The scenario would not stay the same in the arm.
    #[error("the scenario {scenario} is ineligible for the arm {arm}: {gap}")]
    #[non_exhaustive]
    Ineligible {
        /// The scenario.
        scenario: crate::projections::ScenarioId,
        /// The arm.
        arm: crate::projections::Arm,
        /// Where the reference agent's two episodes part.
        gap: crate::evaluator::Gap,
    },
    /// A file was refused.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The rules that are stored with an episode cannot be used.
    #[error(transparent)]
    Rules(#[from] crate::projections::folder::StoredRulesError),
    /// An episode could not be run.
    #[error(transparent)]
    Run(#[from] RunError),
    /// An episode could not be graded.
    #[error(transparent)]
    Grade(#[from] GradeError),
    /// An episode's grades could not be listed.
    #[error(transparent)]
    History(#[from] HistoryError),
    /// An episode's earlier grades do not allow another.
    #[error(transparent)]
    Regrade(#[from] RegradeError),
    /// A folder's grader was to regrade an episode of other guards or another spec.
    #[error(
        "it was played with another pack.yaml, rules.rhai or spec than the folder has now, so play it \
         again; --spec names a spec that is not the folder's own"
    )]
    OtherRules,
    /// An episode's log does not hold together.
    #[error("it fails replay at record {}, {}: {}", .0.seq, .0.field, .0.detail)]
    Replay(Mismatch),
    /// An episode, a trial or a correction is not what it claims.
    #[error("{0}")]
    Unsound(Objection),
    /// This build cannot check an episode or a trial, which is no sign of tampering.
    #[error("{0}; this build cannot check it, and `list` gives its stored grade")]
    Unchecked(Objection),
    /// A file falls short of a reader's [`Trust`](crate::Trust).
    #[error("{}: {cause}", file.display())]
    #[non_exhaustive]
    Untrusted {
        /// The file.
        file: std::path::PathBuf,
        /// How.
        cause: String,
    },
    /// A run of a suite gives no report.
    #[error(transparent)]
    Report(#[from] crate::evaluator::suite::ReportError),
    /// A campaign's plan was refused.
    #[error(transparent)]
    Plan(#[from] crate::projections::campaign::PlanError),
    /// A campaign gives no figures.
    #[error(transparent)]
    Campaign(#[from] crate::evaluator::campaign::CampaignError),
    /// A correction could not be written.
    #[error(transparent)]
    Correction(#[from] CorrectionError),
    /// One of OperateBench's run files was refused.
    #[error(transparent)]
    Artifact(#[from] ArtifactError),
    /// A run file states a grade that its events do not give, in these parts.
    #[error("GRADE_NOT_SUPPORTED: {}", claims(.0))]
    UnsupportedGrade(Vec<Difference>),
    /// A stream could not be read as an episode.
    #[error(transparent)]
    Episode(#[from] EpisodeError),
    /// A record could not be written.
    #[error(transparent)]
    Record(#[from] ChainError),
    /// A ledger or a bundle is unreadable or damaged.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A ledger could not be written.
    #[cfg(feature = "store")]
    #[error(transparent)]
    Write(#[from] crate::ledger::WriteError),
    /// A file could not be written.
    #[error(transparent)]
    File(#[from] crate::ledger::file::FileError),
    /// An agent's program could not be started.
    #[cfg(feature = "store")]
    #[error(transparent)]
    Start(#[from] crate::agents::StartError),
    /// A run stopped for a reason that is not its agent's to be graded for. It can be resumed.
    #[error("{0}")]
    Stopped(String),
    /// An episode was to be played on by an agent other than the one that began it.
    #[error("the episode is played by {recorded}, and cannot go on with {offered}")]
    #[non_exhaustive]
    OtherAgent {
        /// Who began it.
        recorded: AgentIdentity,
        /// Who was to go on.
        offered: AgentIdentity,
    },
}

fn claims(differences: &[Difference]) -> String {
    let claims =
        differences.iter().take(3).map(|Difference { field, recorded, replayed, .. }| {
            format!("its {field} is {recorded}, and its events give {replayed}")
        });
    claims.collect::<Vec<_>>().join("; ")
}

impl Error {
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown(crate::projections::input::unknown_name(what, name, known))
    }
}
