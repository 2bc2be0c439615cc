//! Opening a ledger file for reading, whatever state it is in, without changing a byte.

use std::{
    fs::File,
    path::Path,
    sync::{Arc, atomic::AtomicBool},
};

use redb::{
    Builder, ConcurrencyMode, Database, DatabaseError, StorageBackend, backends::FileBackend,
};

use super::{
    allocator,
    header::Header,
    lock::{RepairLock, wait_for},
    overlay::Overlay,
    padded::Padded,
    read::Store,
    shield::{fault, shield},
};
use crate::{
    Archive, ProblemCode, ReadFault,
    archive::{Inspection, source::Read},
};

/// Larger caches cost memory and scan no faster.
const CACHE_BYTES: usize = 4 << 20;
/// A reader meets most pages once, and is faster if their buffers stay in the processor's cache.
const READER_CACHE_BYTES: usize = 512 << 10;

pub(super) fn builder(mode: ConcurrencyMode) -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES).set_concurrency_mode(mode);
    builder
}

pub(crate) fn open_to_read(path: &Path, inspection: Inspection) -> Read<Archive> {
    let mut lock = None;
    let mut unclean = false;
    // From a writer's start to the end of its repair, both ways of opening fail, so retry.
    let store = wait_for(|| -> Read<_> {
        let mut store = open_clean(path, inspection)?;
        if store.is_none() {
            let candidate = RepairLock::new(File::open(path)?);
            if candidate.try_read()? {
                // A writer may have come and repaired it just before the lock was won.
                store = open_clean(path, inspection)?;
                if store.is_none() {
                    store = Some(open_crashed(path, inspection)?.0);
                    (lock, unclean) = (Some(candidate), true);
                }
            }
        }
        Ok(store)
    })?;
    let mut store = store.ok_or(ReadFault::Locked)?;
    (store.lock, store.is_inspected) = (lock, inspection == Inspection::Thorough);
    if store.is_inspected && store.flaw.is_none() {
        store.flaw = allocator::flaw(path)?;
    }
    Ok(Archive { path: path.into(), source: Box::new(Arc::new(store)), unclean })
}

/// Opens a file that is closed or has a live writer. `None` if it needs repair.
pub(super) fn open_clean(path: &Path, inspection: Inspection) -> Read<Option<Store>> {
    let file = || File::open(path).map(FileBackend::new);
    match inspection {
        Inspection::Quick => match open_read_only(file()?, Pages::Trusted) {
            // Damage can look like another program's file, or another release's.
            Err(other @ (ReadFault::Foreign(_) | ReadFault::Unsupported(_))) => {
                let flaw =
                    open_clean(path, Inspection::Thorough)?.and_then(|mut it| it.flaw.take());
                Err(flaw.map_or(other, ReadFault::from))
            }
            opened => opened,
        },
        Inspection::Thorough => match open_read_only(file()?, Pages::Checked) {
            Err(ReadFault::Damaged(_)) => open_read_only(file()?, Pages::Damaged),
            opened => opened,
        },
    }
}

/// Opens a file that was not closed. The caller holds the lock.
///
/// No checksum covers the bit that names the current commit, and one flip there would undo an
/// acknowledged one. So a newer commit that is whole is taken, and returned with the header for it.
pub(super) fn open_crashed(path: &Path, inspection: Inspection) -> Read<(Store, Option<Header>)> {
    let header = Header::of(path)?;
    if let Some(advanced) = header.advanced()
        && let Ok(database) = ReadFault::split(repair(path, advanced))?
    {
        return Ok((Store::new(Arc::new(database), None, Arc::default())?, Some(advanced)));
    }
    let store = match repair(path, header) {
        Err(ReadFault::Damaged(problem)) if inspection == Inspection::Thorough => {
            open_unrepaired(path)?.ok_or(problem)?
        }
        repaired => Store::new(Arc::new(repaired?), None, Arc::default())?,
    };
    Ok((store, None))
}

/// Checks and repairs the file in memory, as if it had this header.
fn repair(path: &Path, header: Header) -> Read<Database> {
    let overlay = Overlay::new(File::open(path)?)?;
    header.write(&overlay)?;
    shield(|| {
        let mut builder = builder(ConcurrencyMode::ExclusiveWriter);
        builder.set_check_integrity_on_open(true);
        builder.create_with_backend(overlay).map_err(fault)
    })
}

/// The last resort for a file that crashed and is damaged too: its last commit, as if closed.
fn open_unrepaired(path: &Path) -> Read<Option<Store>> {
    let overlay = Overlay::new(File::open(path)?)?;
    Header::of(path)?.closed().write(&overlay)?;
    open_read_only(overlay, Pages::Damaged)
}

/// What an open makes of a file's pages.
#[derive(Clone, Copy, PartialEq)]
enum Pages {
    Trusted,
    Checked,
    /// The check has failed, and what can be read is wanted all the same.
    Damaged,
}

fn open_read_only(file: impl StorageBackend, pages: Pages) -> Read<Option<Store>> {
    let suspect = pages == Pages::Damaged;
    let overrun = Arc::<AtomicBool>::default();
    let detail = "the file does not match the store's own checksums";
    let flaw = suspect.then(|| ProblemCode::DamagedFile.because(detail));
    let mut builder = builder(ConcurrencyMode::MultiWriter);
    builder.set_cache_size(READER_CACHE_BYTES).set_check_integrity_on_open(pages == Pages::Checked);
    let file = Padded { file, suspect, overrun: overrun.clone() };
    shield(|| match builder.open_read_only_with_backend(file) {
        Ok(database) => Store::new(Arc::new(database), flaw, overrun).map(Some),
        Err(DatabaseError::RepairAborted) => Ok(None),
        Err(error) => Err(fault(error)),
    })
}
