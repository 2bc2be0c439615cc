//! The decisions that were put to humans.

use foldhash::HashMap;

use super::{Projection, Seen};
use crate::{Checkpoint, Entry, Fact, Resolution};

/// Every checkpoint, in the order opened.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Checkpoints<'e> {
    /// The checkpoints.
    pub all: Vec<HumanCheckpoint<'e>>,
    /// The first and the latest with each id, which differ only in a log that repeats one.
    named: HashMap<&'e str, (usize, usize)>,
}

/// One checkpoint and its answer.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct HumanCheckpoint<'e> {
    /// Its opening.
    pub opened: Seen<&'e Checkpoint>,
    /// Its first resolution.
    pub resolved: Option<Seen<&'e Resolution>>,
}

impl<'e> Checkpoints<'e> {
    /// The checkpoint named `id`.
    pub fn get(&self, id: &str) -> Option<&HumanCheckpoint<'e>> {
        self.named.get(id).map(|&(first, _)| &self.all[first])
    }
}

impl<'e> Projection<'e> for Checkpoints<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::CheckpointOpened(checkpoint) => {
                let at = self.all.len();
                self.named.entry(&checkpoint.checkpoint_id).or_insert((at, at)).1 = at;
                self.all
                    .push(HumanCheckpoint { opened: Seen::new(entry, checkpoint), resolved: None });
            }
            Fact::CheckpointResolved(resolution) => {
                if let Some(&(_, latest)) = self.named.get(resolution.checkpoint_id.as_str()) {
                    self.all[latest].resolved.get_or_insert(Seen::new(entry, resolution));
                }
            }
            _ => {}
        }
    }
}
