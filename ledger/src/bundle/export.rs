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
    inventory::{Entry, Inventory, Leaf, Proof},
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

/// A stream to write, up to a head.
type Chosen<'a> = (&'a Entry, Head);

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
        let covered = match &done.checkpoint {
            None if proofs_only => return Err(ExportError::NoCheckpoint),
            Some(checkpoint) if inventory.proofs.is_none() => Some(checkpoint.size() as usize),
            _ => None,
        };
        let cut = covered.filter(|_| proofs_only || export.as_of.is_some());
        let mut chosen = choose(export, inventory, cut, &mut done)?;
        let signers = self.survey(export, &stored, &mut chosen, &mut done)?;

        let lines = match proofs_only {
            true => proof_lines(inventory, &mut chosen, cut),
            false => leaf_lines(inventory, &chosen, cut),
        };
        let listed = |entry: &&Entry| entry.leaves[0] < cut.unwrap_or(usize::MAX);
        done.complete =
            !proofs_only && inventory.entries.values().filter(listed).count() == chosen.len();
        if let (Some(covered), None) = (covered, cut) {
            let newer = lines.iter().skip(covered).filter_map(|line| match line {
                Line::Leaf { leaf, .. } => Some(leaf.stream.clone()),
                _ => None,
            });
            done.newer = newer.collect::<BTreeSet<_>>().into_iter().collect();
        }
        let scope = match (proofs_only, done.complete) {
            (true, _) => Scope::Proofs,
            (false, true) => Scope::Whole,
            (false, false) => Scope::Part,
        };
        let indexed = lines.iter().filter(|line| !matches!(line, Line::Leaf { index: None, .. }));

        let mut out = BufWriter::with_capacity(1 << 16, out);
        write_line(&mut out, &Header::new(scope, indexed.count(), signers.len(), chosen.len()))?;
        let note = done.checkpoint.iter().map(Checkpoint::to_string);
        let note = note.map(|checkpoint| Line::Checkpoint { checkpoint });
        let signers = signers.into_iter().map(|signer| Line::Signer { signer });
        note.chain(signers).chain(lines).try_for_each(|line| write_line(&mut out, &line))?;
        for (entry, head) in chosen {
            let entry = &stored.entries[&entry.id];
            let stream = export.spare(entry).map_or_else(|| self.source.load(&stored, entry), Ok);
            let stream = self.named(stream)?;
            for record in stream.cut(head).records() {
                out.write_all(record.text().as_bytes())?;
                out.write_all(b"\n")?;
            }
            done.streams.push(entry.id.clone());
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
        stored: &Inventory,
        chosen: &mut Vec<Chosen<'_>>,
        done: &mut Exported,
    ) -> Result<BTreeSet<PublicKey>, ReadError> {
        let mut signers = BTreeSet::new();
        if !export.skip_damaged && stored.signers.is_empty() {
            return Ok(signers);
        }
        let find_signers = stored.signer_finder();
        let read = |(entry, head): &Chosen<'_>| {
            let entry = &stored.entries[&entry.id];
            let stream = export.spare(entry).map_or_else(|| self.check_stream(stored, entry), Ok);
            let named = stream.map(|stream| find_signers(&stream.cut(*head)));
            if export.skip_damaged { ReadFault::split(named) } else { named.map(Ok) }
        };
        let outcomes: Vec<_> = self.named(chosen.par_iter().map(read).collect())?;
        for (stream, outcome) in std::mem::take(chosen).into_iter().zip(outcomes) {
            match outcome {
                Ok(named) => {
                    signers.extend(named);
                    chosen.push(stream);
                }
                Err(problem) => done.skipped.push(problem),
            }
        }
        Ok(signers)
    }
}

/// The wanted streams in order, each as the first `cut` leaves leave it.
fn choose<'a>(
    export: &Export,
    inventory: &'a Inventory,
    cut: Option<usize>,
    done: &mut Exported,
) -> Result<Vec<Chosen<'a>>, ExportError> {
    let at_hand = |entry: &Entry| entry.carried || export.spare(entry).is_some();
    let carried = |id: &StreamId| inventory.entries.get(id).is_some_and(at_hand);
    if let Some(absent) = export.only.iter().flatten().find(|id| !carried(id)) {
        return Err(ExportError::NoSuchStream(absent.clone()));
    }
    let wanted = |id| export.only.as_ref().is_none_or(|only| only.contains(id));
    let mut chosen = Vec::new();
    for entry in inventory.in_order().into_iter().filter(|e| at_hand(e) && wanted(&e.id)) {
        match cut.map_or(entry.head, |cut| inventory.head_within(entry, cut)) {
            Head::EMPTY => done.not_covered.push(entry.id.clone()),
            head => chosen.push((entry, head)),
        }
    }
    Ok(chosen)
}

fn leaf_lines(inventory: &Inventory, chosen: &[Chosen<'_>], cut: Option<usize>) -> Vec<Line> {
    let size = cut.unwrap_or(inventory.leaves.len());
    let indexed = (0..).zip(&inventory.leaves[..size]);
    let indexed =
        indexed.map(|(index, leaf)| Line::Leaf { index: Some(index), leaf: leaf.clone() });
    let moved = chosen.iter().filter(|(entry, head)| inventory.head_within(entry, size) != *head);
    let loose = moved.map(|(e, head)| Line::Leaf { index: None, leaf: Leaf::new(&e.id, *head) });
    indexed.chain(loose).collect()
}

/// Each stream's last leaf within `cut`, with a proof. A reader sees no other leaf, so the streams
/// are put in the order of these.
fn proof_lines(inventory: &Inventory, chosen: &mut [Chosen<'_>], cut: Option<usize>) -> Vec<Line> {
    let size = cut.unwrap_or(inventory.leaves.len());
    let tree = inventory.tree();
    let last = |(entry, _): &Chosen<'_>| entry.leaves.iter().copied().rfind(|at| *at < size);
    chosen.sort_by_key(last);
    let line = |position: usize| {
        let index = position as u64;
        let Proof { index, path } = match &inventory.proofs {
            Some(proofs) => proofs[position].clone(),
            None => Proof { index, path: tree.prove(index, size as u64) },
        };
        Line::Proof { index, leaf: inventory.leaves[position].clone(), proof: path }
    };
    chosen.iter().filter_map(last).map(line).collect()
}

fn write_line(out: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", json::to_string(line).map_err(io::Error::other)?)
}
