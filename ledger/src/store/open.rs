//! Opening a ledger file for reading, whatever state it is in, without changing a byte.

use std::{fs::File, path::Path, sync::Arc};

use redb::{Builder, ConcurrencyMode, DatabaseError, StorageBackend, backends::FileBackend};

use super::{
    gate::{Gate, wait_for},
    overlay::Overlay,
    read::{Handle, Store},
    shield::{fault, shield},
};
use crate::{
    Archive, ProblemCode, ReadFault,
    archive::{Scrutiny, source::Read},
};

/// Larger caches cost memory and scan no faster.
const CACHE_BYTES: usize = 8 << 20;

/// The byte of redb's header whose second bit says that the file was not closed.
const REDB_FLAGS_OFFSET: u64 = 9;
const REDB_NOT_CLOSED: u8 = 2;

pub(super) fn builder(mode: ConcurrencyMode) -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES).set_concurrency_mode(mode);
    builder
}

pub(crate) fn open_to_read(path: &Path, scrutiny: Scrutiny) -> Read<Archive> {
    let (mut gate, mut unclean) = (None, false);
    // Between a writer's start and the end of its repair, neither way in is open.
    let store = wait_for(|| -> Read<_> {
        let mut store = open_clean(path, scrutiny)?;
        if store.is_none() {
            let candidate = Gate::new(File::open(path)?);
            if candidate.try_read()? {
                store = Some(open_crashed(path, scrutiny)?);
                (gate, unclean) = (Some(candidate), true);
            }
        }
        Ok(store)
    })?;
    let mut store = store.ok_or(ReadFault::Locked)?;
    store.gate = gate;
    Ok(Archive { path: path.into(), source: Box::new(store), unclean })
}

/// Opens a file that is closed or has a live writer. `None` if it needs repair.
pub(super) fn open_clean(path: &Path, scrutiny: Scrutiny) -> Read<Option<Store>> {
    let attempt = |check: bool| {
        shield(|| {
            let mut builder = builder(ConcurrencyMode::SingleWriter);
            builder.set_check_integrity_on_open(check);
            match builder.open_read_only_with_backend(FileBackend::new(File::open(path)?)) {
                Ok(database) => Ok(Some(Arc::new(database) as Handle)),
                Err(DatabaseError::RepairAborted) => Ok(None),
                Err(error) => Err(fault(error)),
            }
        })
    };
    let thorough = scrutiny == Scrutiny::Thorough;
    match attempt(thorough) {
        Err(ReadFault::Damaged(_)) if thorough => attempt(false)?.map(damaged).transpose(),
        opened => opened?.map(|database| Store::new(database, None)).transpose(),
    }
}

/// Opens a file that was not closed. The caller holds the gate.
pub(super) fn open_crashed(path: &Path, scrutiny: Scrutiny) -> Read<Store> {
    let repaired = shield(|| {
        let mut builder = builder(ConcurrencyMode::ExclusiveWriter);
        builder.set_check_integrity_on_open(true);
        builder.create_with_backend(Overlay::new(File::open(path)?)?).map_err(fault)
    });
    match repaired {
        Err(ReadFault::Damaged(_)) if scrutiny == Scrutiny::Thorough => {
            damaged(shield(|| open_unrepaired(path))?)
        }
        repaired => Store::new(Arc::new(repaired?), None),
    }
}

/// The last resort for a file that crashed and is damaged too: its last commit, as if closed.
fn open_unrepaired(path: &Path) -> Read<Handle> {
    let (overlay, mut flags) = (Overlay::new(File::open(path)?)?, [0]);
    let backend = |error| fault(redb::StorageError::from(error));
    overlay.read(REDB_FLAGS_OFFSET, &mut flags).map_err(backend)?;
    overlay.write(REDB_FLAGS_OFFSET, &[flags[0] & !REDB_NOT_CLOSED]).map_err(backend)?;
    let database = builder(ConcurrencyMode::SingleWriter).open_read_only_with_backend(overlay);
    Ok(Arc::new(database.map_err(fault)?))
}

fn damaged(database: Handle) -> Read<Store> {
    let detail = "the file does not match the store's own checksums";
    Store::new(database, Some(ProblemCode::DamagedFile.because(detail)))
}
