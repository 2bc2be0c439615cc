//! Why reading failed: the file could not be read, or it could and is damaged.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{Problem, StreamId};

/// A ledger or a bundle could not be read. [`Self::damage`] tells the two kinds of failure apart.
#[derive(Debug, thiserror::Error)]
#[error("{} {cause}", path.display())]
#[non_exhaustive]
pub struct ReadError {
    /// The file.
    pub path: PathBuf,
    /// What went wrong.
    pub cause: ReadFault,
}

/// The cause of a [`ReadError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadFault {
    /// There is no such file.
    #[error("does not exist")]
    Missing,
    /// The system refused.
    #[error("cannot be read: {0}")]
    Io(io::Error),
    /// The file is of some other kind, for this reason.
    #[error("is neither a ledger nor a bundle: {0}")]
    Foreign(&'static str),
    /// The file is in a format that this build does not read.
    #[error("cannot be read by this build: {0}")]
    Unsupported(String),
    /// Another process keeps readers out.
    #[error("is locked by another process, which may be repairing it; try again")]
    Locked,
    /// The stream is sound, and never stood at the head from which it was to be read.
    #[error("holds another history of the stream {0} than the one that was being followed")]
    Diverged(StreamId),
    /// The file was changed after it was written.
    #[error("is damaged: {0}")]
    Damaged(Problem),
}

impl ReadError {
    /// The damage, if that is the cause. After any other cause the file was not read, so nothing is
    /// known of its content.
    pub fn damage(&self) -> Option<&Problem> {
        match &self.cause {
            ReadFault::Damaged(problem) => Some(problem),
            _ => None,
        }
    }
}

impl ReadFault {
    pub(crate) fn of(self, path: &Path) -> ReadError {
        ReadError { path: path.into(), cause: self }
    }

    /// Separates damage, which is a finding, from the failures that end the work.
    pub(crate) fn split<T>(result: Result<T, Self>) -> Result<Result<T, Problem>, Self> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Damaged(problem)) => Ok(Err(problem)),
            Err(other) => Err(other),
        }
    }
}

impl From<Problem> for ReadFault {
    fn from(problem: Problem) -> Self {
        Self::Damaged(problem)
    }
}

impl From<io::Error> for ReadFault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            _ => Self::Io(error),
        }
    }
}
