//! A command's answer, or why it has none: which errors are a refusal, and which a "no".

use std::{
    fmt::{self, Display},
    path::Path,
};

use crate::{
    Error,
    evaluator::{GradeError, HistoryError, RegradeError, campaign::CampaignError},
    ledger::{
        CheckpointFileError, ExportError, KeyFileError, ReadError, WriteError, file::FileError,
    },
    projections::{EpisodeError, input::InputError},
};

/// What a command that ran has to say.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes,
    No,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// Why a command has no result.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The input cannot be used.
    Refused(String),
    /// What is stored has been changed, which is itself a "no".
    Damaged(String),
}

impl Failure {
    pub fn refused(cause: impl Display) -> Self {
        Self::Refused(cause.to_string())
    }

    fn of(cause: impl Display, is_damage: bool) -> Self {
        if is_damage { Self::Damaged(cause.to_string()) } else { Self::refused(cause) }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(cause) | Self::Damaged(cause)) = self;
        f.write_str(cause)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Write(error) => error.into(),
            Error::Read(error) | Error::History(HistoryError::Read(error)) => error.into(),
            Error::Regrade(RegradeError::Grade(
                GradeError::UnknownEngine { .. }
                | GradeError::UnknownEvaluator(_)
                | GradeError::OtherSuite(_)
                | GradeError::OtherInputs(_),
            )) => Self::refused(error),
            Error::Grade(GradeError::Unreadable(_)) => Self::of(error, true),
            Error::History(_)
            | Error::Regrade(_)
            | Error::Replay(_)
            | Error::Unsound(_)
            | Error::Untrusted { .. }
            | Error::Grade(GradeError::Malformed(EpisodeError::UnfoundedSeal { .. }))
            | Error::Episode(EpisodeError::UnfoundedSeal { .. })
            | Error::Campaign(CampaignError::Unsound { .. }) => Self::of(error, true),
            other => Self::refused(other),
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::of(&error, error.damage().is_some())
    }
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        Self::of(&error, error.damage().is_some())
    }
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Read(error) => error.into(),
            other => Self::refused(other),
        }
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::refused(error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::refused(error)
    }
}

impl From<KeyFileError> for Failure {
    fn from(error: KeyFileError) -> Self {
        Self::refused(error)
    }
}

impl From<CheckpointFileError> for Failure {
    fn from(error: CheckpointFileError) -> Self {
        Self::refused(error)
    }
}

/// Says that the file at `path` could not be written.
pub(crate) fn unwritable(path: &Path, cause: impl Display) -> Failure {
    Failure::refused(format_args!("cannot write {}: {cause}", path.display()))
}
