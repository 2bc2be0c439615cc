//! A file with its changes kept in memory, so that redb can repair what must not be changed.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    io,
    ops::{Bound, Range},
    sync::{Mutex, MutexGuard, PoisonError},
};

use redb::{BackendError, StorageBackend, backends::FileBackend};

const BLOCK: u64 = 4096;

type Outcome<T = ()> = Result<T, BackendError>;

/// The lock methods of a backend that nobody else can see: every lock is free.
macro_rules! free_locks {
    () => {
        fn try_lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
            Ok(true)
        }

        fn try_lock_shared_range(
            &self,
            _: Bound<u64>,
            _: Bound<u64>,
        ) -> Result<bool, BackendError> {
            Ok(true)
        }

        fn lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
            Ok(())
        }

        fn lock_shared_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
            Ok(())
        }

        fn unlock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<(), BackendError> {
            Ok(())
        }

        fn query_lock_range(&self, _: Bound<u64>, _: Bound<u64>) -> Result<bool, BackendError> {
            Ok(false)
        }
    };
}
#[cfg(test)]
pub(super) use free_locks;

#[derive(Debug)]
pub(super) struct Overlay {
    file: FileBackend,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the file has never been cut off. Beyond it, unwritten bytes are zeros.
    visible: u64,
    blocks: BTreeMap<u64, Vec<u8>>,
}

impl Overlay {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        let changes = Changes { length, visible: length, blocks: BTreeMap::new() };
        Ok(Self { file: FileBackend::new(file), changes: Mutex::new(changes) })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_beneath(&self, visible: u64, offset: u64, out: &mut [u8]) -> Outcome {
        let stored = visible.saturating_sub(offset).min(out.len() as u64);
        let (stored, zeros) = out.split_at_mut(stored as usize);
        zeros.fill(0);
        self.file.read(offset, stored)
    }
}

/// The blocks that `length` bytes at `offset` touch, each with the shared part as a range of the
/// block and as a range of those bytes.
fn pieces(offset: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let end = offset + length as u64;
    (offset / BLOCK..end.div_ceil(BLOCK)).map(move |block| {
        let from = offset.max(block * BLOCK);
        let to = end.min((block + 1) * BLOCK);
        let within = |base: u64| (from - base) as usize..(to - base) as usize;
        (block, within(block * BLOCK), within(offset))
    })
}

impl StorageBackend for Overlay {
    fn len(&self) -> Outcome<u64> {
        Ok(self.changes().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        let changes = self.changes();
        if offset.saturating_add(out.len() as u64) > changes.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        self.read_beneath(changes.visible, offset, out)?;
        for (block, inside, outside) in pieces(offset, out.len()) {
            if let Some(changed) = changes.blocks.get(&block) {
                out[outside].copy_from_slice(&changed[inside]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Outcome {
        let mut changes = self.changes();
        changes.length = length;
        changes.visible = changes.visible.min(length);
        changes.blocks.split_off(&length.div_ceil(BLOCK));
        if let Some(last) = changes.blocks.get_mut(&(length / BLOCK)) {
            last[(length % BLOCK) as usize..].fill(0);
        }
        Ok(())
    }

    fn sync_data(&self) -> Outcome {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        let mut changes = self.changes();
        let visible = changes.visible;
        for (block, inside, outside) in pieces(offset, data.len()) {
            let changed = match changes.blocks.entry(block) {
                Entry::Occupied(changed) => changed.into_mut(),
                Entry::Vacant(unchanged) => {
                    let mut copy = vec![0; BLOCK as usize];
                    self.read_beneath(visible, block * BLOCK, &mut copy)?;
                    unchanged.insert(copy)
                }
            };
            changed[inside].copy_from_slice(&data[outside]);
        }
        Ok(())
    }

    free_locks!();
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn behaves_as_a_copy_of_the_file(
            steps in prop::collection::vec((any::<bool>(), 0..15_000_usize, 0..6_000_usize), 0..8),
        ) {
            let mut model: Vec<u8> = (0..10_000).map(|at| (at % 251) as u8).collect();
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &model).unwrap();
            let overlay = Overlay::new(File::open(&file).unwrap()).unwrap();
            for (resize, at, length) in steps {
                if resize {
                    model.resize(at, 0);
                    overlay.set_len(at as u64).unwrap();
                } else if let Some(span) = model.get_mut(at..at + length) {
                    span.fill(length as u8);
                    overlay.write(at as u64, span).unwrap();
                }
                let from = model.len() / 3;
                let mut seen = vec![1; model.len() - from];
                overlay.read(from as u64, &mut seen).unwrap();
                prop_assert!(seen == model[from..]);
                prop_assert!(overlay.read(model.len() as u64, &mut [0]).is_err());
            }
        }
    }
}
