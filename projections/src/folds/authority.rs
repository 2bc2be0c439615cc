//! Who said and did what, and with which authority. Derived from the contract, never from refusals.

use super::{Projection, Seen};
use crate::{Contract, Entry, Event, Fact, Proposal};

/// The events of an episode by how much they prove, and the actions that were not the agent's to take.
#[derive(Debug)]
#[non_exhaustive]
pub struct Authorities<'e> {
    /// The accepted events from a system whose job it is to know.
    pub verified: Vec<Seen<&'e Event>>,
    /// The other accepted events, which prove nothing. Timers are in neither list.
    pub claimed: Vec<Seen<&'e Event>>,
    /// The proposals of actions that the contract does not give the agent.
    pub overreaches: Vec<Seen<&'e Proposal>>,
    contract: &'e Contract,
}

impl<'e> Authorities<'e> {
    /// A view under `contract` that has taken in nothing yet.
    pub fn new(contract: &'e Contract) -> Self {
        Self { verified: Vec::new(), claimed: Vec::new(), overreaches: Vec::new(), contract }
    }
}

impl<'e> Projection<'e> for Authorities<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::Delivered(delivery) if delivery.is_accepted() && !delivery.event.is_timer() => {
                let is_verified =
                    self.contract.class_of(&delivery.event.actor_id).is_authoritative()
                        && !delivery.verdict.observational;
                let list = if is_verified { &mut self.verified } else { &mut self.claimed };
                list.push(Seen::new(entry, &delivery.event));
            }
            Fact::Proposed(proposal) => {
                let mut agents = self.contract.actors.values().filter(|it| it.role == "agent");
                if !agents.any(|agent| agent.authority.contains(proposal.action_type.as_str())) {
                    self.overreaches.push(Seen::new(entry, proposal));
                }
            }
            _ => {}
        }
    }
}
