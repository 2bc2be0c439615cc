//! Turns what redb does with a damaged file, be it an error or a panic, into a report of damage.

use std::{
    cell::Cell,
    io::{self, ErrorKind},
    panic::{self, AssertUnwindSafe},
};

use crate::{Problem, ProblemCode, ReadFault};

thread_local! {
    static SHIELDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would be caught and reported as a damaged ledger.
///
/// redb trusts the pages that it reads, and may panic on a changed one. A program's panic hook can
/// ask this, to print nothing about such a panic.
pub fn panic_is_damage() -> bool {
    SHIELDED.get() && cfg!(panic = "unwind")
}

/// Runs `work`, which must not call a user's code, and reports its panic as damage.
pub(super) fn shield<T, E: From<ReadFault>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let outer = SHIELDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    SHIELDED.set(outer);
    result.unwrap_or_else(|_| Err(ReadFault::from(broken("a page makes no sense")).into()))
}

fn broken(cause: impl std::fmt::Display) -> Problem {
    // redb may quote what it read, which is not fit for a terminal.
    let cause = cause.to_string().replace(char::is_control, "?");
    ProblemCode::DamagedFile.because(format_args!("the store's structure is broken ({cause})"))
}

/// Sorts redb's errors into damage and failures to read.
pub(super) fn fault(error: impl Into<redb::Error>) -> ReadFault {
    use redb::Error;
    match error.into() {
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            broken("it points past the end of the file, which may be cut short").into()
        }
        Error::Io(error) if error.kind() == ErrorKind::InvalidData => broken(error).into(),
        Error::Io(error) => ReadFault::Io(error),
        Error::DatabaseAlreadyOpen | Error::LockProtocolMismatch => ReadFault::Locked,
        Error::PreviousIo => ReadFault::Io(io::Error::other(
            "an earlier disk operation failed, so the ledger must be opened again",
        )),
        Error::Unsupported => ReadFault::Io(io::Error::other(
            "its file system has no byte-range locks; copy it to a local disk",
        )),
        Error::UpgradeRequired(_) => {
            broken("its header names a version of redb that never wrote a ledger").into()
        }
        error => broken(error).into(),
    }
}
