//! Checking redb's record of which pages are free. A writer trusts it, so one changed bit there could
//! make it write over sealed streams, and redb checks it only together with the whole file.

use std::{fs::File, io::Read as _, path::Path};

use redb::{ConcurrencyMode, StorageBackend};
use twox_hash::XxHash3_128;

use super::{
    open::{REDB_FLAGS_OFFSET, REDB_NOT_CLOSED, builder},
    overlay::Overlay,
    shield::{fault, shield},
};
use crate::{Problem, ProblemCode, ReadFault, archive::source::Read};

/// redb's header has two commit slots from this offset on.
const SLOTS_OFFSET: usize = 64;
const SLOT_BYTES: usize = 128;
/// A slot's byte that says whether the commit has any of our tables.
const HAS_TABLES: usize = 1;
/// Where a slot's checksum of the bytes before it starts.
const CHECKSUM: usize = SLOT_BYTES - 16;

type Header = [u8; SLOTS_OFFSET + 2 * SLOT_BYTES];

/// The damage to the record of free pages in a closed file. One that is not closed has a writer
/// who checked it, or is checked whole as it is repaired.
pub(super) fn flaw(path: &Path) -> Read<Option<Problem>> {
    let before = header(path)?;
    if before[REDB_FLAGS_OFFSET as usize] & REDB_NOT_CLOSED != 0 {
        return Ok(None);
    }
    let overlay = Overlay::new(File::open(path)?)?;
    overlay.write(0, &without_tables(before)).map_err(|it| fault(redb::StorageError::from(it)))?;
    let checked = shield(|| {
        let mut builder = builder(ConcurrencyMode::ExclusiveWriter);
        builder.set_check_integrity_on_open(true);
        builder.create_with_backend(overlay).map(drop).map_err(fault)
    });
    match checked {
        Ok(()) => Ok(None),
        // A writer came meanwhile, and may have reused the pages.
        Err(_) if header(path)? != before => Ok(None),
        Err(ReadFault::Damaged(_)) => Ok(Some(ProblemCode::DamagedFile.because(
            "the store's record of its free pages is broken, so a write could destroy streams; \
             export the ledger, and import that into a new one",
        ))),
        Err(other) => Err(other),
    }
}

fn header(path: &Path) -> Read<Header> {
    let mut header = [0; _];
    File::open(path)?.read_exact(&mut header)?;
    Ok(header)
}

/// The header of a file that holds only redb's own tables. A damaged slot stays damaged.
fn without_tables(mut header: Header) -> Header {
    for slot in header[SLOTS_OFFSET..].chunks_exact_mut(SLOT_BYTES) {
        let (fields, checksum) = slot.split_at_mut(CHECKSUM);
        if *checksum == XxHash3_128::oneshot(fields).to_le_bytes() {
            fields[HAS_TABLES] = 0;
            checksum.copy_from_slice(&XxHash3_128::oneshot(fields).to_le_bytes());
        }
    }
    header
}
