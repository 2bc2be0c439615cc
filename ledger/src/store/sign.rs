//! Signing checkpoints. Each goes on from where the last stopped, and checks what is new.

use std::{collections::BTreeMap, io};

use rayon::prelude::*;
use redb::{ReadableTable, ReadableTableMetadata};
use serde::{Deserialize, Serialize};

use super::{
    Ledger, WriteError,
    error::Failure,
    layout::{self, unreadable},
    packing,
    read::{View, decode_checkpoint, decode_leaf},
    shield::fault,
    survey::{headless, placed},
};
use crate::{
    Checkpoint, Head, Problem, ProblemCode, SigningKey, StreamId,
    archive::source::Read,
    inventory::{Entry, Leaf},
    merkle::Frontier,
    verify::attest::{self, Log},
};

/// So many streams are checked side by side.
const BATCH: usize = 1024;
const MOST_WALK_BYTES: usize = 64 << 20;

/// How far the leaves have been read.
#[derive(Default, Serialize, Deserialize)]
struct Walk {
    tree: Frontier,
    streams: u64,
    /// The leaves of each stream that is not sealed, with their positions.
    open: BTreeMap<StreamId, Vec<(usize, Head)>>,
}

impl Ledger {
    /// Signs the ledger as it stands, open streams included, and stores the checkpoint. If
    /// nothing has changed since the last one, that gains this key's signature.
    ///
    /// It reads only what is new since then, and so always continues that checkpoint. After
    /// [`Self::open_checked`] it also holds the older leaves to it.
    ///
    /// # Errors
    /// If what it reads is damaged, or the disk fails.
    pub fn checkpoint(&self, key: &SigningKey) -> Result<Checkpoint, WriteError> {
        // Most is read before the transaction, which keeps other writers waiting.
        let mut walk = self.walk().map_err(|it| Failure::from(it).of(self.archive.path()))?;
        self.transact(|batch| {
            let (origin, last) =
                self.store.read(|view| Ok((view.origin()?, view.last_signed()?)))?;
            while let Some(sealed) = self.store.read(|view| walk.step(view, last.as_ref()))? {
                sealed.iter().try_for_each(|entry| self.archive.check_stream(entry).map(drop))?;
            }
            if let Some(last) = &last {
                attest::is_within(last, Some(&origin), walk.tree.size())?;
            }
            let signed = last.as_ref().map_or(0, Checkpoint::size) as usize;
            for entry in self.store.read(|view| walk.open_streams(view))? {
                if entry.head_within(signed) != entry.head {
                    self.archive.check_stream(&entry)?;
                }
                if entry.head_within(usize::MAX) != entry.head {
                    let row = batch.row(&entry.id)?.ok_or_else(|| unreadable("a head"))?;
                    batch.add_leaf(&entry.id, row)?;
                    walk.take(walk.tree.size(), Leaf::new(&entry.id, row.head))?;
                }
            }
            let mut checkpoint = match last {
                Some(last) if last.size() == walk.tree.size() => last,
                _ => Checkpoint::sign(&origin, walk.tree.size(), walk.tree.root(), key)
                    .map_err(|_| unreadable("the ledger's origin"))?,
            };
            checkpoint.cosign(key);
            batch.put_checkpoint(&checkpoint)?;
            let text = serde_json::to_vec(&walk).map_err(io::Error::other)?;
            batch.put(layout::FRONTIER, &[], &packing::compress(&text)?)?;
            Ok(checkpoint)
        })
    }

    /// Adds the signature lines of `cosigned` to the stored checkpoint that has the same text.
    ///
    /// # Errors
    /// If the ledger has signed no such checkpoint, or the disk fails.
    pub fn add_cosignatures(&self, cosigned: &Checkpoint) -> Result<(), WriteError> {
        self.transact(|batch| -> Result<_, Failure> {
            let inventory = self.archive.source.inventory()?;
            Log::new(&inventory).check(cosigned)?;
            let stored = inventory.checkpoints.iter().find(|it| it.size() == cosigned.size());
            let unsigned = || ProblemCode::NoCheckpoint.because("it has signed none of that size");
            let mut merged = stored.ok_or_else(unsigned)?.clone();
            merged.merge(cosigned);
            Ok(batch.put_checkpoint(&merged)?)
        })
    }

    /// Reads the leaves to their end, and checks the streams that are newly sealed.
    fn walk(&self) -> Read<Walk> {
        let last = self.store.read(View::last_signed)?;
        let kept = last.as_ref().filter(|_| !self.is_checked).and_then(|last| {
            let packed = self.store.read(|view| view.get(layout::FRONTIER, &[])).ok()??;
            let walk = serde_json::from_slice(&packing::decompress(&packed, MOST_WALK_BYTES)?);
            walk.ok().filter(|it: &Walk| it.tree.is_of(last.size(), last.root()))
        });
        let mut walk = kept.unwrap_or_default();
        while let Some(sealed) = self.store.read(|view| walk.step(view, last.as_ref()))? {
            sealed.par_iter().try_for_each(|entry| self.archive.check_stream(entry).map(drop))?;
            // Busy writers could keep it from ever reaching the end.
            if sealed.len() < BATCH {
                break;
            }
        }
        Ok(walk)
    }
}

impl Walk {
    /// Reads more leaves, and gives the streams that they seal beyond the `last` checkpoint.
    /// `None` if there were no more.
    fn step(&mut self, view: &View, last: Option<&Checkpoint>) -> Read<Option<Vec<Entry>>> {
        let (from, mut sealed) = (self.tree.size(), Vec::new());
        self.hold_to(last)?;
        view.scan(layout::LEAVES, &from.to_be_bytes(), |index, data| {
            let (index, leaf) = decode_leaf(index, data)?;
            if let Some((id, leaves)) = self.take(index, leaf)?
                && last.is_none_or(|last| index >= last.size())
            {
                sealed.push(entry(view, id, &leaves)?);
            }
            self.hold_to(last)?;
            Ok(sealed.len() < BATCH)
        })?;
        Ok((self.tree.size() > from).then_some(sealed))
    }

    /// Adds a leaf. If that seals its stream, it gives the stream with all its leaves.
    fn take(&mut self, index: u64, leaf: Leaf) -> Result<Option<Listed>, Problem> {
        let (due, head) = (self.tree.size(), leaf.head());
        if index != due {
            return Err(Leaf::misplaced(index, due));
        }
        self.tree.push(leaf.hash());
        let mut leaves = self.open.remove(&leaf.stream).unwrap_or_default();
        if head.count <= leaves.last().map_or(0, |(_, before)| before.count) {
            return Err(leaf.repeated());
        }
        self.streams += u64::from(leaves.is_empty());
        leaves.push((index as usize, head));
        if head.sealed {
            return Ok(Some((leaf.stream, leaves)));
        }
        self.open.insert(leaf.stream, leaves);
        Ok(None)
    }

    fn hold_to(&self, last: Option<&Checkpoint>) -> Result<(), Problem> {
        match last.filter(|it| it.size() == self.tree.size()) {
            Some(last) if last.root() != self.tree.root() => Err(attest::forked(last)),
            _ => Ok(()),
        }
    }

    /// The streams that are open, oldest first. Call it once all leaves are read.
    fn open_streams(&self, view: &View) -> Read<Vec<Entry>> {
        let stored = view.table(layout::STREAMS)?.len().map_err(fault)?;
        if stored != self.streams {
            let detail = format!("it has {stored} streams, and its leaves list {}", self.streams);
            return Err(ProblemCode::BadLeaf.because(detail).into());
        }
        let each = self.open.iter().map(|(id, leaves)| entry(view, id.clone(), leaves));
        let mut open = each.collect::<Read<Vec<_>>>()?;
        open.sort_by_key(|entry| entry.number);
        Ok(open)
    }
}

/// A stream with its leaves.
type Listed = (StreamId, Vec<(usize, Head)>);

/// The stream `id` as its row has it, if that agrees with its `leaves`.
fn entry(view: &View, id: StreamId, leaves: &[(usize, Head)]) -> Read<Entry> {
    let (Some(&(first, _)), Some(&(_, head)), Some(row)) =
        (leaves.first(), leaves.last(), view.row(&id)?)
    else {
        return Err(headless(&id).into());
    };
    let (number, leaves) = (first as u64, leaves.into());
    let entry = Entry { id, slot: 0, number, head, leaves, carried: true };
    placed(&entry, row, true)?;
    Ok(Entry { head: row.head, ..entry })
}

impl View {
    fn origin(&self) -> Read<String> {
        let origin = self.get(layout::META, layout::ORIGIN_KEY)?;
        Ok(origin.ok_or_else(|| unreadable("the ledger's origin"))?.escape_ascii().to_string())
    }

    fn last_signed(&self) -> Read<Option<Checkpoint>> {
        let table = self.table(layout::CHECKPOINTS)?;
        let last = table.last().map_err(fault)?;
        Ok(last.map(|(size, note)| decode_checkpoint(size.value(), note.value())).transpose()?)
    }
}
