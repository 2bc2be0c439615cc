//! The arm `stateful_time_removed`: the same world, with its clock stopped and out of sight.

use operatebench_ledger::{
    Instant,
    json::{Canonical, Json, JsonError},
};
use operatebench_projections::{Arm, Contract, EventId, Opening, Status};

use super::{RunError, machine::Machine};

/// What an episode without time keeps beside the rest.
pub(super) struct Untimed {
    /// The contract as the agent is shown it, with every duration 1.
    pub contract: Contract,
    /// What the clock would say if it ran. It decides only which events come before finality.
    pub paced: Instant,
    /// The timers that stand for a finality cut.
    pub cuts: Vec<EventId>,
}

impl Untimed {
    pub fn of(opening: &Opening) -> Result<Option<Self>, JsonError> {
        if opening.arm.is_full() {
            return Ok(None);
        }
        let mut contract = Contract::clone(&opening.contract);
        contract.policy = rewritten(&contract.policy, &|name, _| {
            name.ends_with("_minutes").then_some(Json::Int(1))
        })?;
        Ok(Some(Self { contract, paced: opening.scenario.starts_at, cuts: Vec::new() }))
    }

    /// `records` without any instant or timer.
    pub fn conceal(&self, records: &Canonical) -> Result<Canonical, JsonError> {
        let tells_time =
            |text: &str| text.parse::<Instant>().is_ok() || self.cuts.iter().any(|id| *id == text);
        rewritten(records, &|_, value| {
            value.as_str().is_some_and(tells_time).then(|| Arm::NO_TIME.into())
        })
    }
}

/// Gives another value for the member of this name, if it is to have one.
type Rewrite<'a> = &'a dyn Fn(&str, &Json) -> Option<Json>;

fn rewritten(text: &Canonical, rewrite: Rewrite<'_>) -> Result<Canonical, JsonError> {
    fn visit(name: &str, value: &mut Json, rewrite: Rewrite<'_>) {
        match value {
            Json::Object(fields) => fields.iter_mut().for_each(|(key, it)| visit(key, it, rewrite)),
            Json::Array(items) => items.iter_mut().for_each(|it| visit(name, it, rewrite)),
            _ => *value = rewrite(name, value).unwrap_or_else(|| value.clone()),
        }
    }
    let mut value = text.decode()?;
    visit("", &mut value, rewrite);
    Canonical::of(&value)
}

impl Machine {
    /// Delivers the next event whatever the agent waits for, or ends the episode if there is none.
    pub fn step_untimed(&mut self) -> Result<(), RunError> {
        let Some((due_at, event)) = self.queue.pop_as_scripted() else {
            return self.end(Status::DEADLOCK);
        };
        if let Some(untimed) = &mut self.untimed {
            untimed.paced = untimed.paced.max(due_at);
        }
        self.deliver(event)
    }
}
