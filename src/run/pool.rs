//! Playing the trials that a ledger lacks on several threads, and committing them in groups.

use std::{
    num::NonZeroUsize,
    sync::{
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use crate::{
    Error,
    ledger::{Append, Archive, Ledger, ReadError, Stream, StreamId},
};

/// A group is committed once it holds this many bytes, which a writer's cache has room for.
const GROUP_BYTES: usize = 2 << 20;
/// How long a group of a built-in agent's trials waits for more.
const GROUP_WAIT: Duration = Duration::from_millis(50);
/// How many finished trials may queue behind a commit.
const QUEUED: usize = 32;

/// Where the trials of a plan stand in a ledger.
#[derive(Default)]
pub(crate) struct Backlog {
    /// The positions of those that are sealed.
    pub sealed: Vec<usize>,
    /// The positions of the others, each with its id if it was begun.
    pub pending: Vec<(usize, Option<StreamId>)>,
}

impl Backlog {
    /// Looks up `trials`, each a position in the plan and its id.
    pub fn of(
        archive: &Archive,
        trials: impl Iterator<Item = (usize, StreamId)>,
    ) -> Result<Self, ReadError> {
        let mut backlog = Self::default();
        for (position, id) in trials {
            match archive.head(&id)? {
                Some(head) if head.sealed => backlog.sealed.push(position),
                head => backlog.pending.push((position, head.map(|_| id))),
            }
        }
        Ok(backlog)
    }
}

/// A trial that a job is done with. If it is not sealed, every later one would meet the same
/// obstacle, so none is begun.
pub(crate) trait Finished: Send {
    fn stream(&self) -> &Stream;

    /// Whether a [`Journal`](super::Journal) has stored it already.
    fn is_stored(&self) -> bool;
}

/// The jobs of one run, and the ledger that takes their trials.
pub(crate) struct Pool<'a> {
    pub ledger: &'a Ledger,
    pub jobs: NonZeroUsize,
    /// A built-in agent's trial can be played again for nothing, so it may wait in memory.
    pub is_builtin: bool,
    /// Once this is set no trial is begun, and those under way are finished and stored.
    pub interrupt: Option<&'a AtomicBool>,
}

impl Pool<'_> {
    /// Plays the pending trials of `backlog`, begun in its order. `play` gets a position, and the
    /// log if that trial is open. Each group goes through `prepare` before its commit, and to
    /// `committed` after it, both on this thread.
    ///
    /// # Errors
    /// The first of any of them. The trials that finished beside a failing one are stored.
    pub fn play<T: Finished>(
        &self,
        backlog: &Backlog,
        play: impl Fn(usize, Option<Stream>) -> Result<T, Error> + Sync,
        mut prepare: impl FnMut(&mut [T]) -> Result<(), Error>,
        mut committed: impl FnMut(Vec<T>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let next = AtomicUsize::new(0);
        let halted = AtomicBool::new(false);
        let work = |finished: mpsc::SyncSender<_>| {
            while !halted.load(Relaxed)
                && !self.interrupt.is_some_and(|it| it.load(Relaxed))
                && let Some((position, begun)) = backlog.pending.get(next.fetch_add(1, Relaxed))
            {
                let log = begun.as_ref().map_or(Ok(None), |id| self.ledger.archive().stream(id));
                let result = log.map_err(Error::from).and_then(|log| play(*position, log));
                let goes_on = result.as_ref().is_ok_and(|trial| trial.stream().head().sealed);
                if finished.send(result).is_err() || !goes_on {
                    halted.store(true, Relaxed);
                }
            }
        };
        thread::scope(|scope| {
            let (finished, queue) = mpsc::sync_channel(QUEUED);
            for finished in
                std::iter::repeat_n(finished, self.jobs.get().min(backlog.pending.len()))
            {
                scope.spawn(|| work(finished));
            }
            let mut failure = None;
            while let Ok(first) = queue.recv() {
                let mut group = self.gather(first, &queue, &mut failure);
                prepare(&mut group)?;
                let unstored = group.iter().filter(|trial| !trial.is_stored());
                let appends = Vec::from_iter(unstored.map(|trial| Append::whole(trial.stream())));
                if !appends.is_empty() {
                    self.ledger.commit(&appends)?;
                }
                committed(group)?;
            }
            failure.map_or(Ok(()), Err)
        })
    }

    /// `first`, and what follows it in time to share its commit.
    fn gather<T: Finished>(
        &self,
        first: Result<T, Error>,
        queue: &mpsc::Receiver<Result<T, Error>>,
        failure: &mut Option<Error>,
    ) -> Vec<T> {
        let due = Instant::now() + if self.is_builtin { GROUP_WAIT } else { Duration::ZERO };
        let later = || queue.recv_timeout(due.saturating_duration_since(Instant::now())).ok();
        let mut group = Vec::new();
        let mut bytes = 0;
        for result in std::iter::once(first).chain(std::iter::from_fn(later)) {
            match result {
                Ok(trial) => {
                    bytes += trial.stream().byte_len();
                    group.push(trial);
                }
                Err(error) => _ = failure.get_or_insert(error),
            }
            if bytes >= GROUP_BYTES {
                break;
            }
        }
        group
    }
}
