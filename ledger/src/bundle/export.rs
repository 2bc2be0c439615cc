//! Writing a bundle from an archive.

use std::{
    collections::BTreeSet,
    io::{self, BufWriter, Write},
};

use rayon::prelude::*;
use serde::Serialize;

use super::{Header, Line, Scope};
use crate::{
    Archive, Checkpoint, Head, Problem, PublicKey, ReadError, ReadFault, Stream, StreamId,
    inventory::{Entry, Inventory, Leaf, Proof, Slot},
    json,
    verify::attest::Log,
};

/// What [`Archive::export`] writes. The default is everything, with the latest checkpoint.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Export {
    /// Only these streams. The bundle still lists every leaf, so it shows what it leaves out.
    pub only: Option<BTreeSet<StreamId>>,
    /// Only what this checkpoint covers, with it in place of the latest.
    pub as_of: Option<Checkpoint>,
    /// A proof for each stream instead of all the leaves, and only what the checkpoint covers.
    pub proofs_only: bool,
    /// Leave out what is damaged instead of failing. Open the file with [`Archive::inspect`].
    pub skip_damaged: bool,
    /// Copies from elsewhere, each read in place of the stored stream if it has that one's head.
    pub spares: Vec<Stream>,
}

impl Export {
    fn spare(&self, entry: &Entry) -> Option<Stream> {
        self.spares.iter().find(|spare| spare.head() == entry.head).cloned()
    }
}

/// What a bundle came to hold.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Exported {
    /// The streams, in order.
    pub streams: Vec<StreamId>,
    /// The number of their records.
    pub records: u64,
    /// Whether the bundle carries every stream that its ledger's leaves list.
    pub complete: bool,
    /// The bundle's checkpoint. A salvaged bundle has none if the leaves were damaged.
    pub checkpoint: Option<Checkpoint>,
    /// Streams listed or carried beyond the checkpoint. They keep the bundle from being attested.
    pub newer: Vec<StreamId>,
    /// Streams that were wanted and left out, because the checkpoint is older than they are.
    pub not_covered: Vec<StreamId>,
    /// The damage that was passed over.
    pub skipped: Vec<Problem>,
}

/// Why no bundle was written. What reached the writer by then is to be thrown away.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The source is unreadable or damaged.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The source does not carry this stream.
    #[error("there is no stream {0} to export")]
    NoSuchStream(StreamId),
    /// Proofs were asked for, and nothing is signed.
    #[error("proofs lead to a checkpoint, and there is none; sign one first")]
    NoCheckpoint,
    /// The given checkpoint does not fit the source.
    #[error("the checkpoint does not fit: {0}")]
    OtherCheckpoint(Problem),
    /// The writer failed.
    #[error("the bundle cannot be written: {0}")]
    Write(#[from] io::Error),
}

/// What is to be written.
struct Chosen<'a> {
    /// The file's own inventory.
    stored: &'a Inventory,
    /// The bundle's, which differs if that is too damaged to carry.
    listed: &'a Inventory,
    /// If only so many leaves count.
    cut: Option<usize>,
    /// The streams of `listed`, in order.
    slots: Vec<Slot>,
}

impl Archive {
    /// Writes a bundle, a stream at a time, checking each. It carries the keys of the signers
    /// that its seals name. Which streams belong together is for the caller to say.
    ///
    /// # Errors
    /// If the archive is damaged, lacks what was asked for, or `out` fails.
    pub fn export(&self, export: &Export, out: impl Write) -> Result<Exported, ExportError> {
        let stored = self.named(self.source.inventory())?;
        let mut done = Exported::default();
        let relisted = self.settle_checkpoint(export, &stored, &mut done)?;
        let inventory = relisted.as_ref().unwrap_or(&stored);
        let proofs_only = export.proofs_only || inventory.proofs.is_some();
        if let Some(flaw) = done.skipped.first().filter(|_| proofs_only && relisted.is_some()) {
            return Err(ReadFault::from(flaw.clone()).of(&self.path).into());
        }
        let covered = match &done.checkpoint {
            None if proofs_only => return Err(ExportError::NoCheckpoint),
            Some(checkpoint) if inventory.proofs.is_none() => Some(checkpoint.size() as usize),
            _ => None,
        };
        let cut = covered.filter(|_| proofs_only || export.as_of.is_some());
        let mut chosen = Chosen { stored: &stored, listed: inventory, cut, slots: Vec::new() };
        let listed = chosen.choose(export, &mut done)?;
        let signers = self.survey(export, &mut chosen, &mut done)?;
        let (leaves, lines) = match proofs_only {
            true => (0, chosen.proof_lines()),
            false => (chosen.size(), chosen.loose_lines()),
        };
        let lines = |from| {
            let indexed = |at| Line::Leaf { index: Some(at as u64), leaf: inventory.leaf(at) };
            (from..leaves).map(indexed).chain(lines.iter().cloned())
        };
        done.complete = !proofs_only && listed == chosen.slots.len();
        if let (Some(covered), None) = (covered, cut) {
            let newer = lines(covered).filter_map(|line| match line {
                Line::Leaf { leaf, .. } => Some(leaf.stream),
                _ => None,
            });
            done.newer = newer.collect::<BTreeSet<_>>().into_iter().collect();
        }
        let scope = match (proofs_only, done.complete) {
            (true, _) => Scope::Proofs,
            (false, true) => Scope::Whole,
            (false, false) => Scope::Part,
        };
        let indexed = if proofs_only { lines(0).count() } else { leaves };
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write_line(&mut out, &Header::new(scope, indexed, signers.len(), chosen.slots.len()))?;
        let note = done.checkpoint.iter().map(Checkpoint::to_string);
        let note = note.map(|checkpoint| Line::Checkpoint { checkpoint });
        let signers = signers.into_iter().map(|signer| Line::Signer { signer });
        note.chain(signers).chain(lines(0)).try_for_each(|line| write_line(&mut out, &line))?;
        for (entry, head) in chosen.slots.iter().map(|slot| chosen.stream(*slot)) {
            let stream = export.spare(&entry).map_or_else(|| self.source.load(&entry), Ok);
            let stream = self.named(stream)?;
            for record in stream.cut(head).records() {
                out.write_all(record.text().as_bytes())?;
                out.write_all(b"\n")?;
            }
            done.streams.push(entry.id);
            done.records += head.count;
        }
        out.flush()?;
        Ok(done)
    }

    /// Picks the checkpoint. If the log is too damaged to carry, returns a new one to carry.
    fn settle_checkpoint(
        &self,
        export: &Export,
        stored: &Inventory,
        done: &mut Exported,
    ) -> Result<Option<Inventory>, ExportError> {
        let log = Log::new(stored);
        let latest = stored.checkpoints.last().filter(|_| export.as_of.is_none());
        let misfit = latest.and_then(|latest| log.check(latest).err());
        let log_is_broken = misfit.is_some() || !stored.log_is_sound();
        done.skipped = stored.flaws.iter().cloned().chain(misfit).collect();
        let may_skip = export.skip_damaged && !(log_is_broken && export.as_of.is_some());
        if let Some(flaw) = done.skipped.first().filter(|_| !may_skip) {
            return Err(ReadFault::from(flaw.clone()).of(&self.path).into());
        }
        if log_is_broken {
            return Ok(Some(stored.relisted()));
        }
        if let Some(given) = &export.as_of {
            log.check(given).map_err(ExportError::OtherCheckpoint)?;
        }
        done.checkpoint = export.as_of.as_ref().or(latest).cloned();
        Ok(None)
    }

    /// Learns what the header must say in advance: which streams are sound, and who signed them.
    fn survey(
        &self,
        export: &Export,
        chosen: &mut Chosen<'_>,
        done: &mut Exported,
    ) -> Result<BTreeSet<PublicKey>, ReadError> {
        let mut signers = BTreeSet::new();
        if !export.skip_damaged && chosen.stored.signers.is_empty() {
            return Ok(signers);
        }
        let find_signers = chosen.stored.signer_finder();
        let read = |slot: &Slot| {
            let (entry, head) = chosen.stream(*slot);
            let stream = export.spare(&entry).map_or_else(|| self.check_stream(&entry), Ok);
            let named = stream.map(|stream| find_signers(&stream.cut(head)));
            let outcome = if export.skip_damaged { ReadFault::split(named)? } else { Ok(named?) };
            Ok((!outcome.as_ref().is_ok_and(Vec::is_empty)).then_some((*slot, outcome)))
        };
        let outcomes = chosen.slots.par_iter().map(read).filter_map(Result::transpose);
        let mut damaged = BTreeSet::new();
        for (slot, outcome) in self.named(outcomes.collect::<Result<Vec<_>, _>>())? {
            match outcome {
                Ok(named) => signers.extend(named),
                Err(problem) => {
                    damaged.insert(slot);
                    done.skipped.push(problem);
                }
            }
        }
        chosen.slots.retain(|slot| !damaged.contains(slot));
        Ok(signers)
    }
}

impl Chosen<'_> {
    fn size(&self) -> usize {
        self.cut.unwrap_or(self.listed.leaf_count())
    }

    fn head(&self, entry: &Entry) -> Head {
        self.cut.map_or(entry.head, |cut| entry.head_within(cut))
    }

    /// A stream as it is stored, and how far it is written.
    fn stream(&self, slot: Slot) -> (Entry, Head) {
        let entry = self.listed.entry(slot);
        (self.stored.find(&entry.id).expect("both list the same streams"), self.head(&entry))
    }

    /// Takes the wanted streams, and gives how many the leaves list.
    fn choose(&mut self, export: &Export, done: &mut Exported) -> Result<usize, ExportError> {
        let at_hand = |entry: &Entry| entry.carried || export.spare(entry).is_some();
        let slot = |id: &StreamId| {
            let entry = self.listed.find(id).filter(at_hand);
            entry.map(|it| it.slot).ok_or_else(|| ExportError::NoSuchStream(id.clone()))
        };
        let wanted = match &export.only {
            Some(only) => self.listed.ordered(only.iter().map(slot).collect::<Result<_, _>>()?),
            None => self.listed.order(),
        };
        for entry in wanted.into_iter().map(|slot| self.listed.entry(slot)).filter(at_hand) {
            match self.head(&entry) {
                Head::EMPTY => done.not_covered.push(entry.id),
                _ => self.slots.push(entry.slot),
            }
        }
        Ok(self.listed.listed_within(self.cut))
    }

    /// The heads of open streams that have grown since their last leaves.
    fn loose_lines(&self) -> Vec<Line> {
        let entries = self.slots.iter().map(|slot| self.listed.entry(*slot));
        let moved = entries.filter(|entry| entry.head_within(self.size()) != self.head(entry));
        moved.map(|it| Line::Leaf { index: None, leaf: Leaf::new(&it.id, it.head) }).collect()
    }

    /// Each stream's last leaf within the cut, with a proof. A reader sees no other leaf, so the
    /// streams are put in the order of these.
    fn proof_lines(&mut self) -> Vec<Line> {
        let (inventory, size) = (self.listed, self.size());
        let tree = inventory.tree();
        let last = |slot: &Slot| {
            inventory.entry(*slot).leaves.iter().map(|it| it.0).rfind(|position| *position < size)
        };
        self.slots.sort_by_cached_key(last);
        let line = |position: usize| {
            let index = position as u64;
            let Proof { index, path } = match &inventory.proofs {
                Some(proofs) => proofs[position].clone(),
                None => Proof { index, path: tree.prove(index, size as u64) },
            };
            Line::Proof { index, leaf: inventory.leaf(position), proof: path }
        };
        self.slots.iter().filter_map(last).map(line).collect()
    }
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", json::to_string(line).map_err(io::Error::other)?)
}
