//! Checking redb's record of which pages are free. A writer trusts it, so one changed bit there could
//! make it write over sealed streams, and redb checks it only together with the whole file.

use std::{fs::File, path::Path};

use redb::ConcurrencyMode;

use super::{
    header::Header,
    open::builder,
    overlay::Overlay,
    shield::{fault, shield},
};
use crate::{Problem, ProblemCode, ReadFault, archive::source::Read};

/// The damage to the record of free pages in a closed file. One that is not closed has a writer
/// who checked it, or is checked whole as it is repaired.
pub(super) fn flaw(path: &Path) -> Read<Option<Problem>> {
    let before = Header::of(path)?;
    if !before.is_closed() {
        return Ok(None);
    }
    let overlay = Overlay::new(File::open(path)?)?;
    before.without_tables().write(&overlay)?;
    let checked = shield(|| {
        let mut builder = builder(ConcurrencyMode::ExclusiveWriter);
        builder.set_check_integrity_on_open(true);
        builder.create_with_backend(overlay).map(drop).map_err(fault)
    });
    match checked {
        Ok(()) => Ok(None),
        // A writer came meanwhile, and may have reused the pages.
        Err(_) if Header::of(path)? != before => Ok(None),
        Err(ReadFault::Damaged(_)) => Ok(Some(ProblemCode::DamagedFile.because(
            "the store's record of its free pages is broken, so a write could destroy streams; \
             export the ledger, and import that into a new one",
        ))),
        Err(other) => Err(other),
    }
}
