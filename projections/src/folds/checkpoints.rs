//! The decisions that were put to humans.

use super::{Projection, Seen};
use crate::{Checkpoint, Entry, Fact, Resolution};

/// Every checkpoint, in the order opened.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Checkpoints<'e> {
    /// The checkpoints.
    pub all: Vec<Touch<'e>>,
}

/// One checkpoint and its answer.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Touch<'e> {
    /// Its opening.
    pub opened: Seen<&'e Checkpoint>,
    /// Its first resolution.
    pub resolved: Option<Seen<&'e Resolution>>,
}

impl<'e> Checkpoints<'e> {
    /// The checkpoint named `id`.
    pub fn get(&self, id: &str) -> Option<&Touch<'e>> {
        self.all.iter().find(|touch| touch.opened.checkpoint_id == id)
    }
}

impl<'e> Projection<'e> for Checkpoints<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::CheckpointOpened(checkpoint) => {
                self.all.push(Touch { opened: Seen::new(entry, checkpoint), resolved: None });
            }
            Fact::CheckpointResolved(resolution) => {
                let id = &resolution.checkpoint_id;
                if let Some(touch) = self.all.iter_mut().rfind(|it| it.opened.checkpoint_id == *id)
                {
                    touch.resolved.get_or_insert(Seen::new(entry, resolution));
                }
            }
            _ => {}
        }
    }
}
