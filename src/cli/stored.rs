//! Finding the ledger, and an episode in it.

use std::path::{Path, PathBuf};

use super::{Failure, evidence, output::commas};
use crate::{
    Error,
    evaluator::{GradeHistory, Gradebook},
    ledger::{Archive, PublicKey, ReadError, ReadFault, Record, Stream, StreamId},
    projections::{Episode, EpisodeError, Opening},
};

const DEFAULT_LEDGER: &str = "runs/ledger.redb";

#[derive(clap::Args)]
pub(super) struct LedgerArg {
    /// The ledger; commands that only read also take a bundle [default: $OPERATEBENCH_LEDGER, else runs/ledger.redb]
    #[arg(long, value_name = "PATH")]
    ledger: Option<PathBuf>,
}

impl LedgerArg {
    /// The ledger that the flag or the environment names.
    pub fn named(&self) -> Option<PathBuf> {
        let from_environment =
            || std::env::var_os("OPERATEBENCH_LEDGER").filter(|path| !path.is_empty());
        self.ledger.clone().or_else(|| from_environment().map(PathBuf::from))
    }

    pub fn path(&self) -> PathBuf {
        self.named().unwrap_or_else(|| DEFAULT_LEDGER.into())
    }

    pub fn open(&self) -> Result<Archive, Failure> {
        Self::found(Archive::open(self.path()))
    }

    /// Opens it with every checksum read, and damage left for the caller to find.
    pub fn inspect(&self) -> Result<Archive, Failure> {
        Self::found(Archive::inspect(self.path()))
    }

    fn found(opened: Result<Archive, ReadError>) -> Result<Archive, Failure> {
        match opened {
            Err(error @ ReadError { cause: ReadFault::Missing, .. }) => Err(Failure::refused(
                format_args!("{error}; record an episode with `run`, or name one with --ledger"),
            )),
            other => Ok(other?),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct SignersArg {
    /// Count only the corrections that this public key signed; repeatable
    #[arg(long, value_name = "KEY.pub")]
    trust: Vec<PathBuf>,
}

impl SignersArg {
    pub fn keys(&self) -> Result<Vec<PublicKey>, Failure> {
        evidence::trusted(&self.trust)
    }
}

/// The one episode whose id starts with `prefix`, with or without `opinst_`; or the `last` one.
pub(super) fn find(archive: &Archive, prefix: &str) -> Result<StreamId, Failure> {
    let file = archive.path().display();
    let digits = prefix.strip_prefix(Episode::PREFIX).unwrap_or(prefix).to_ascii_lowercase();
    let mut found = match prefix {
        "last" => archive.heads_in_order(Episode::PREFIX)?.pop().into_iter().collect(),
        _ => archive.heads(&format!("{}{digits}", Episode::PREFIX))?,
    };
    match found.len() {
        0 => Err(Failure::refused(format_args!(
            "{file} has no episode `{prefix}`; `list` shows what it has"
        ))),
        1 => Ok(found.remove(0).0),
        many => Err(Failure::refused(format_args!(
            "`{prefix}` fits {many} episodes, among them {}; give more of the id",
            commas(found.iter().take(3).map(|(id, _)| id))
        ))),
    }
}

/// An episode's records, checked as a chain.
pub(super) fn stream(archive: &Archive, id: &StreamId) -> Result<Stream, Failure> {
    let absent =
        || Failure::refused(format_args!("{} has no episode {id}", archive.path().display()));
    archive.stream(id)?.ok_or_else(absent)
}

/// An episode's records, and what they say.
pub(super) fn load(archive: &Archive, id: &StreamId) -> Result<(Stream, Episode), Failure> {
    let stream = stream(archive, id)?;
    let episode =
        Episode::decode(&stream).map_err(|error| unreadable(archive.path(), id, &error))?;
    Ok((stream, episode))
}

/// A format that is too new is refused. Any other nonsense in an episode is damage.
pub(super) fn unreadable(file: &Path, id: &StreamId, error: &EpisodeError) -> Failure {
    let cause = format!("{}: {id}: {error}", file.display());
    if matches!(error, EpisodeError::NewerFormat(_)) {
        Failure::Refused(cause)
    } else {
        Failure::Damaged(cause)
    }
}

/// The grades of the episode `id`, if its `last` record is one.
pub(super) fn history(
    gradebook: &Gradebook<'_>,
    id: &StreamId,
    opening: &Opening,
    last: &Record<'_>,
) -> Result<Option<GradeHistory>, Failure> {
    Ok(gradebook.history(id, opening, last).map_err(Error::from)?)
}
