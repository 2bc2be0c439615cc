//! What an archive needs of the thing that holds its records.

use std::{collections::BTreeMap, sync::Arc};

use super::{Ends, ReadFault, assemble::passes_through};
use crate::{
    Checkpoint, Head, PublicKey, Stream, StreamId,
    inventory::{Entry, Inventory, Leaf},
};

pub(crate) type Read<T> = Result<T, ReadFault>;

/// A ledger file, a bundle, or streams in memory. Two methods say everything; a source whose
/// inventory is costly answers the others more directly.
pub(crate) trait Source: Send + Sync {
    /// The state at one moment. Damage is listed in it, not returned.
    fn inventory(&self) -> Read<Arc<Inventory>>;

    fn is_proofs_only(&self) -> Read<bool> {
        Ok(self.inventory()?.proofs.is_some())
    }

    /// The chain of a carried stream, ending at `entry.head`.
    fn records(&self, entry: &Entry) -> Read<Stream>;

    /// Visits the number, name and head of each carried stream whose name starts with `prefix`.
    fn list(&self, prefix: &str, visit: &mut dyn FnMut(u64, StreamId, Head)) -> Read<()> {
        self.inventory()?.starting_with(prefix, |entry| {
            if entry.carried {
                visit(entry.number, entry.id, entry.head);
            }
        });
        Ok(())
    }

    fn head(&self, id: &StreamId) -> Read<Option<Head>> {
        Ok(self.inventory()?.find(id).filter(|entry| entry.carried).map(|entry| entry.head))
    }

    fn heads_of(&self, ids: &[StreamId]) -> Read<Vec<Option<Head>>> {
        ids.iter().map(|id| self.head(id)).collect()
    }

    /// The streams that its leaves list and that it does not carry.
    fn absent(&self) -> Read<Vec<StreamId>> {
        let inventory = self.inventory()?;
        let absent = inventory.slots().filter(|slot| !inventory.is_carried(*slot));
        Ok(absent.map(|slot| inventory.id(slot)).collect())
    }

    /// Gives `visit` each block of its index, if it has one that may be used.
    fn index(&self, _visit: &mut dyn FnMut(&[u8])) -> Read<()> {
        Ok(())
    }

    fn stream(&self, id: &StreamId) -> Read<Option<Stream>> {
        let entry = self.inventory()?.find(id).filter(|entry| entry.carried);
        entry.map(|entry| self.load(&entry)).transpose()
    }

    fn ends(&self, id: &StreamId) -> Read<Option<Ends>> {
        Ok(self.stream(id)?.as_ref().and_then(Ends::of))
    }

    /// The records after `head` without reading those before, if that can be done and they fit.
    fn shortcut(&self, _id: &StreamId, _head: Head) -> Option<Stream> {
        None
    }

    fn leaves(&self, from: u64, visit: &mut dyn FnMut(Leaf)) -> Read<()> {
        let (inventory, first) = (self.inventory()?, usize::try_from(from).unwrap_or(usize::MAX));
        (first..inventory.leaf_count()).for_each(|position| visit(inventory.leaf(position)));
        Ok(())
    }

    /// Visits at least once each name that starts with `prefix`, whether its stream is carried or not.
    fn listed(&self, prefix: &str, visit: &mut dyn FnMut(StreamId)) -> Read<()> {
        let inventory = self.inventory()?;
        let names = inventory.slots().map(|slot| inventory.id(slot));
        names.filter(|id| id.as_str().starts_with(prefix)).for_each(visit);
        Ok(())
    }

    fn checkpoints(&self) -> Read<Vec<Checkpoint>> {
        Ok(self.inventory()?.checkpoints.clone())
    }

    fn signers(&self) -> Read<Vec<PublicKey>> {
        Ok(self.inventory()?.signers.iter().copied().collect())
    }

    /// [`Self::records`], checked against every leaf of the stream.
    fn load(&self, entry: &Entry) -> Read<Stream> {
        let stream = self.records(entry)?;
        for (_, head) in &entry.leaves {
            passes_through(&stream, *head)?;
        }
        Ok(stream)
    }
}

/// Streams that were never stored, as the ledger that one commit of them would make.
pub(super) struct Memory {
    inventory: Arc<Inventory>,
    streams: BTreeMap<StreamId, Stream>,
}

impl Memory {
    pub(super) fn new(given: impl Iterator<Item = Stream>, signers: &[PublicKey]) -> Self {
        let mut inventory = Inventory::default();
        inventory.signers.extend(signers);
        let mut streams = BTreeMap::<StreamId, Stream>::new();
        for stream in given {
            if stream.head() != streams.get(stream.id()).map_or(Head::EMPTY, Stream::head) {
                let leaf = Leaf::new(stream.id(), stream.head());
                inventory.add_leaf(inventory.leaf_count() as u64, leaf);
                streams.insert(stream.id().clone(), stream);
            }
        }
        Self { inventory: Arc::new(inventory), streams }
    }
}

impl Source for Memory {
    fn inventory(&self) -> Read<Arc<Inventory>> {
        Ok(self.inventory.clone())
    }

    fn records(&self, entry: &Entry) -> Read<Stream> {
        let stream = self.streams.get(&entry.id).ok_or(ReadFault::Missing)?;
        passes_through(stream, entry.head)?;
        Ok(stream.clone().cut(entry.head))
    }
}
