//! What the world has established, going by its events rather than by the guards.

use super::{Projection, Seen};
use crate::{ActorId, Contract, Entry, Fact, scenario::Happenings};

/// The accepted events of an episode, with their payloads decoded as `H`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Reports<'e, H> {
    /// The events that are well-formed and come from someone with the authority.
    pub events: Vec<Seen<ReportedEvent<'e, H>>>,
    /// The records of events that were accepted although they are not.
    pub unfounded: Vec<u64>,
    contract: &'e Contract,
}

/// An event and who stands for it.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReportedEvent<'e, H> {
    /// The sender.
    pub sender: &'e ActorId,
    /// What it reports.
    pub happening: H,
}

impl<'e, H> Reports<'e, H> {
    /// A view under `contract` that has taken in nothing yet.
    pub fn new(contract: &'e Contract) -> Self {
        Self { events: Vec::new(), unfounded: Vec::new(), contract }
    }

    /// What `pick` takes from the latest event that suits it. It looks only `before` a position,
    /// so without hindsight.
    pub fn latest<'a, T>(
        &'a self,
        before: u64,
        pick: impl Fn(&'a H) -> Option<T>,
    ) -> Option<Seen<T>> {
        let earlier = &self.events[..self.events.partition_point(|event| event.seq < before)];
        earlier.iter().rev().find_map(|event| {
            pick(&event.happening).map(|value| Seen { seq: event.seq, at: event.at, value })
        })
    }
}

/// Defines a query of [`Reports`] for the latest event of one type that meets a condition.
macro_rules! latest {
    ($(#[$doc:meta])* $name:ident($key:ident: $type:ty) -> $variant:ident, |$it:ident| $test:expr) => {
        $(#[$doc])*
        pub fn $name(&self, $key: $type, before: u64) -> Option<Seen<&$variant>> {
            self.latest(before, |happening| match happening {
                Happening::$variant($it) if $test => Some($it),
                _ => None,
            })
        }
    };
}
pub(crate) use latest;

impl<'e, H: Happenings> Projection<'e> for Reports<'e, H> {
    fn apply(&mut self, entry: &'e Entry) {
        let Fact::Delivered(delivery) = &entry.fact else { return };
        if !delivery.is_accepted() {
            return;
        }
        let (event, sender) = (&delivery.event, &delivery.event.actor_id);
        let needed = H::authority_for(&event.event_type);
        let authorised = needed.is_some_and(|authority| self.contract.holds(sender, authority));
        match event.payload.decode_as(&event.event_type) {
            Ok(happening) if authorised => {
                self.events.push(Seen::new(entry, ReportedEvent { sender, happening }));
            }
            _ => self.unfounded.push(entry.seq),
        }
    }
}
