//! Keeps one bad page pointer from costing a reader the whole file.
//!
//! redb refuses all further work after a failed read, and allocates whatever size a pointer
//! claims, up to 4 GiB, before it reads.

use std::{
    io::ErrorKind,
    ops::Bound,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use redb::{BackendError, StorageBackend};

use crate::MAX_RECORD_BYTES;

const PAGE_BYTES: usize = 4096;
/// The page of a segment with the largest record.
const MAX_PAGE_BYTES: usize = 2 * MAX_RECORD_BYTES;

type Outcome<T = ()> = Result<T, BackendError>;

/// A file that reads as zeros beyond its end, which redb takes for one bad page.
#[derive(Debug)]
pub(super) struct Padded<B> {
    pub file: B,
    /// Whether the file is known to be damaged, so that its pointers need a look.
    pub suspect: bool,
    /// Set once a read was too large to pad: redb's refusals from then on mean damage.
    pub overrun: Arc<AtomicBool>,
}

/// Makes a branch page's pointers to oversized pages ones that redb refuses at sight. The page is
/// its type (2), a count of keys at byte 2, and from byte 8 each child's 16-byte checksum, then
/// each child's pointer, whose top five bits double the size of a page that often.
fn defuse_pointers(page: &mut [u8]) {
    let [2, _, low, high, ..] = *page else { return };
    let children = usize::from(u16::from_le_bytes([low, high])) + 1;
    let pointers = page.get_mut(8 + 16 * children..).unwrap_or_default();
    for pointer in pointers.chunks_exact_mut(8).take(children) {
        if u32::from(pointer[7] >> 3) > (MAX_PAGE_BYTES / PAGE_BYTES).ilog2() {
            pointer[7] = 0xff;
        }
    }
}

impl<B: StorageBackend> StorageBackend for Padded<B> {
    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        if out.len() > MAX_PAGE_BYTES {
            self.overrun.store(true, Ordering::Relaxed);
            return Err(std::io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        match self.file.read(offset, out) {
            Ok(()) if self.suspect && offset > 0 => defuse_pointers(out),
            Err(_) if offset.saturating_add(out.len() as u64) > self.file.len()? => out.fill(0),
            outcome => outcome?,
        }
        Ok(())
    }

    fn len(&self) -> Outcome<u64> {
        self.file.len()
    }

    fn set_len(&self, length: u64) -> Outcome {
        self.file.set_len(length)
    }

    fn sync_data(&self) -> Outcome {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.file.write(offset, data)
    }

    fn close(&self) -> Outcome {
        self.file.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.lock_range(start, end)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.query_lock_range(start, end)
    }
}
