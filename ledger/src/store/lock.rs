//! A lock beside redb's own. A writer holds it alone; readers of a crashed file share it, since
//! they work from a repair that a writer would undo.
//!
//! The locked bytes lie far beyond any real file's end and below those that redb locks. A writer
//! also locks the byte that spells its process id, which cannot go stale as a lock file would.

use std::{
    fs::File,
    io,
    ops::Bound::{self, Excluded, Included},
    thread,
    time::{Duration, Instant},
};

use redb::{BackendError, StorageBackend, backends::FileBackend};

const WRITER: u64 = 1 << 61;
const PROCESS_IDS: u64 = WRITER + 1;

/// How long to wait for a holder that is about to finish.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct WriterLock(FileBackend);

fn bytes(start: u64, count: u64) -> (Bound<u64>, Bound<u64>) {
    (Included(start), Excluded(start + count))
}

impl WriterLock {
    /// `file` must be opened for this alone, and for writing if [`Self::try_write`] is to be used.
    pub(super) fn new(file: File) -> Self {
        Self(FileBackend::new(file))
    }

    pub(super) fn try_write(&self) -> io::Result<bool> {
        let lock = |byte| {
            let (start, end) = bytes(byte, 1);
            self.0.try_lock_range(start, end).map_err(io_error)
        };
        Ok(lock(WRITER)? && lock(PROCESS_IDS + u64::from(std::process::id()))?)
    }

    pub(super) fn try_read(&self) -> io::Result<bool> {
        let (start, end) = bytes(WRITER, 1);
        self.0.try_lock_shared_range(start, end).map_err(io_error)
    }

    /// The process id of the writer, if a writer holds the lock.
    pub(super) fn writer(&self) -> Option<u32> {
        let held = |first, count| {
            let (start, end) = bytes(PROCESS_IDS + first, count);
            self.0.query_lock_range(start, end).unwrap_or(false)
        };
        let id =
            (0..32).rev().fold(0, |id, bit| if held(id, 1 << bit) { id } else { id | 1 << bit });
        held(id, 1).then_some(id as u32)
    }
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        // Closing alone would leave the locks to a child process that is just being started.
        let _ = self.0.close();
    }
}

/// Repeats `attempt` until it gives something, or patience runs out.
pub(super) fn wait_for<T, E>(
    mut attempt: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let started = Instant::now();
    loop {
        match attempt()? {
            None if started.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(5)),
            outcome => return Ok(outcome),
        }
    }
}

fn io_error(error: BackendError) -> io::Error {
    match error {
        BackendError::Io(error) => error,
        other => io::Error::other(format!("it cannot be locked: {other}")),
    }
}
