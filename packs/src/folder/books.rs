//! What the runtime keeps for a folder pack beside its state.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{Instant, json::Json};
use operatebench_projections::{
    Checkpoint, CheckpointId, Code, CycleId, Dispatch, EventId, Fact, Text, script::Value,
};
use serde::Serialize;

use crate::kit::Owed;

#[derive(Default, Serialize)]
pub(super) struct Books {
    #[serde(flatten)]
    pub owed: Owed,
    pub checkpoints: BTreeMap<CheckpointId, Asked>,
    pub messages: Vec<Sent>,
    /// How often `new_id` has been given each prefix.
    pub ids: BTreeMap<Text, i64>,
    pub reopenings: u32,
    pub is_closed: bool,
    /// Every id of an event that is scripted or was scheduled.
    #[serde(skip)]
    pub event_ids: BTreeSet<EventId>,
}

#[derive(Serialize)]
pub(super) struct Asked {
    #[serde(flatten)]
    checkpoint: Checkpoint,
    pub resolution: Option<Code>,
}

#[derive(Serialize)]
pub(super) struct Sent {
    #[serde(flatten)]
    pub dispatch: Dispatch,
    sent_at: Instant,
}

impl Books {
    /// The round of work after so many more reopenings.
    pub fn cycle(&self, later: u32) -> CycleId {
        format!("cycle_{}", self.reopenings + later + 1).into()
    }

    /// Takes in an effect, and says whether scripts can see the change.
    pub fn apply(&mut self, at: Instant, effect: &Fact) -> bool {
        match effect {
            Fact::ObligationOpened(owed) => self.owed.add(owed, Some(at)),
            Fact::ObligationClosed(closure) => self.owed.close(closure, at),
            Fact::CheckpointOpened(checkpoint) => {
                let asked = Asked { checkpoint: checkpoint.clone(), resolution: None };
                self.checkpoints.insert(checkpoint.checkpoint_id.clone(), asked);
            }
            Fact::CheckpointResolved(it) => {
                let asked = self.checkpoints.get_mut(&it.checkpoint_id);
                asked.into_iter().for_each(|asked| asked.resolution = Some(it.resolution.clone()));
            }
            Fact::Dispatched(it) => self.messages.push(Sent { dispatch: it.clone(), sent_at: at }),
            Fact::TimerScheduled(timer) => _ = self.event_ids.insert(timer.event_id.clone()),
            Fact::ClosedProvisionally(_) => self.is_closed = true,
            Fact::Reopened(_) => (self.is_closed, self.reopenings) = (false, self.reopenings + 1),
            _ => {}
        }
        !matches!(effect, Fact::TimerScheduled(_) | Fact::TimerCancelled(_) | Fact::Finalized(_))
    }

    /// The books as scripts and reads see them.
    pub fn shown(&self) -> Value {
        (&Json::of(self).expect("they hold names, numbers and instants")).into()
    }
}
