//! The header of redb's file: a byte of flags and two commit slots, of which one is current.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use redb::StorageBackend;
use twox_hash::XxHash3_128;

use super::shield::fault;
use crate::archive::source;

const FLAGS: usize = 9;
const SECOND_IS_CURRENT: u8 = 1;
const NOT_CLOSED: u8 = 2;

const SLOTS: usize = 64;
const SLOT_BYTES: usize = 128;
/// A slot's byte that says whether the commit has any of our tables.
const HAS_TABLES: usize = 1;
/// Where a slot's transaction id starts.
const TRANSACTION: usize = CHECKSUM - 8;
/// Where a slot's checksum of the bytes before it starts.
const CHECKSUM: usize = SLOT_BYTES - 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Header([u8; SLOTS + 2 * SLOT_BYTES]);

impl Header {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut header = Self([0; _]);
        File::open(path)?.read_exact(&mut header.0)?;
        Ok(header)
    }

    pub fn write(&self, file: &impl StorageBackend) -> source::Read<()> {
        file.write(0, &self.0).map_err(|error| fault(redb::StorageError::from(error)))
    }

    pub fn is_closed(&self) -> bool {
        self.0[FLAGS] & NOT_CLOSED == 0
    }

    pub fn closed(mut self) -> Self {
        self.0[FLAGS] &= !NOT_CLOSED;
        self
    }

    /// The header with the other slot as the current one, if that is the newer.
    pub fn advanced(mut self) -> Option<Self> {
        let current = usize::from(self.0[FLAGS] & SECOND_IS_CURRENT);
        self.0[FLAGS] ^= SECOND_IS_CURRENT;
        (self.transaction(1 - current)? > self.transaction(current)?).then_some(self)
    }

    /// The header of a file that holds only redb's own tables. A damaged slot stays damaged.
    pub fn without_tables(mut self) -> Self {
        for slot in self.0[SLOTS..].chunks_exact_mut(SLOT_BYTES).filter(|slot| is_sound(slot)) {
            slot[HAS_TABLES] = 0;
            let sum = checksum(slot);
            slot[CHECKSUM..].copy_from_slice(&sum);
        }
        self
    }

    fn transaction(&self, slot: usize) -> Option<u64> {
        let slot = &self.0[SLOTS + slot * SLOT_BYTES..][..SLOT_BYTES];
        slot[TRANSACTION..]
            .first_chunk()
            .filter(|_| is_sound(slot))
            .map(|id| u64::from_le_bytes(*id))
    }
}

fn checksum(slot: &[u8]) -> [u8; 16] {
    XxHash3_128::oneshot(&slot[..CHECKSUM]).to_le_bytes()
}

fn is_sound(slot: &[u8]) -> bool {
    slot[CHECKSUM..] == checksum(slot)
}
