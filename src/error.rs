//! What can go wrong in a use case that needs both sides.

use crate::{
    evaluator::GradeError,
    ledger::{ChainError, ReadError},
    packs::RunError,
    projections::{EpisodeError, input::InputError},
};

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no pack, spec, scenario or agent of that name. The message offers the nearest.
    #[error("{0}")]
    Unknown(String),
    /// A file was refused.
    #[error(transparent)]
    Input(#[from] InputError),
    /// An episode could not be run.
    #[error(transparent)]
    Run(#[from] RunError),
    /// An episode could not be graded.
    #[error(transparent)]
    Grade(#[from] GradeError),
    /// A stream could not be read as an episode.
    #[error(transparent)]
    Episode(#[from] EpisodeError),
    /// A record could not be written.
    #[error(transparent)]
    Record(#[from] ChainError),
    /// A ledger or a bundle is unreadable or damaged.
    #[error(transparent)]
    Read(#[from] ReadError),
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
