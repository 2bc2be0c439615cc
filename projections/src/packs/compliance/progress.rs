//! How far a renewal has come, going by its steps rather than by what the runtime made of them.

use super::{Condition, Step};
use crate::{
    Contract, Delivery, Entry, Fact,
    folds::{Projection, Seen},
};

/// Every step of an episode, and what the rules make of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Progress<'e> {
    /// Each step as recorded, and its fate under the rules.
    pub steps: Vec<(Seen<&'e Delivery>, StepResult)>,
    /// The terminal that the steps reach.
    pub terminal: Option<Seen<&'static str>>,
    /// The latest of each step that was applied, oldest first.
    applied: Vec<Seen<Step>>,
    contract: &'e Contract,
}

/// What becomes of a step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepResult {
    /// The event is not a step, or its actor may not take it.
    Unauthorised,
    /// The step comes after finality.
    Late,
    /// The step is refused under these codes.
    Refused(Vec<&'static str>),
    /// The step counts.
    Applied,
}

impl<'e> Progress<'e> {
    /// A view under `contract` that has taken in nothing yet.
    pub fn new(contract: &'e Contract) -> Self {
        Self { steps: Vec::new(), terminal: None, applied: Vec::new(), contract }
    }

    /// The latest of these `steps` that was applied.
    pub fn latest(&self, steps: &[Step]) -> Option<Seen<Step>> {
        self.applied.iter().rfind(|it| steps.contains(&it.value)).copied()
    }

    /// Whether `condition` holds now.
    pub fn holds(&self, condition: Condition) -> bool {
        use Step::*;
        let happened = |step| self.latest(&[step]).is_some();
        let stands = |step, undoing| self.latest(&[step, undoing]).is_some_and(|it| *it == step);
        match condition {
            Condition::Noticed => happened(DueNotice),
            Condition::Access => happened(AccessRecorded),
            Condition::Attempted => happened(AccessAttempt),
            Condition::Reminded => happened(AccessReminder),
            Condition::Expired => happened(ExpiryDeadline),
            Condition::Clear => happened(InspectionClear) || happened(ReinspectionClear),
            Condition::DefectOpen => stands(InspectionDefect, ReinspectionClear),
            Condition::NoOpenDefect => !stands(InspectionDefect, ReinspectionClear),
            Condition::Approved => happened(RemediationApproved),
            Condition::Repaired => happened(RepairEvidence),
            Condition::Issued => stands(CertificateIssued, RegistryRejected),
            Condition::Valid => stands(RegistryValidated, RegistryRejected),
        }
    }

    fn take(&mut self, entry: &Entry, step: Step) -> StepResult {
        if self.terminal.is_some() {
            return StepResult::Late;
        }
        let codes = step.refusals(|condition| self.holds(condition));
        if !codes.is_empty() {
            return StepResult::Refused(codes);
        }
        self.applied.retain(|earlier| earlier.value != step);
        self.applied.push(Seen::new(entry, step));
        self.terminal = step.terminal().map(|terminal| Seen::new(entry, terminal));
        StepResult::Applied
    }
}

impl<'e> Projection<'e> for Progress<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        let Fact::Delivered(delivery) = &entry.fact else { return };
        let (name, actor) = (&delivery.event.event_type, &delivery.event.actor_id);
        let step = Step::named(name).filter(|_| self.contract.holds(actor, name));
        let fate = step.map_or(StepResult::Unauthorised, |step| self.take(entry, step));
        self.steps.push((Seen::new(entry, delivery), fate));
    }
}
