//! What sets a Maintenance spec apart.

use operatebench_ledger::Minutes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{COMPLETED, Happening, PACK_ID, TRANSFERRED, action, event, message, timer};
use crate::{
    ActorId, Contract, Currency, MinorUnits, Text, Version,
    input::{Place, Problem},
    scenario::Scenario,
    spec::{Domain, oversized_budgets},
};

/// A Maintenance spec that has been checked.
pub type Spec = crate::spec::Spec<Policy>;

/// The numbers of a Maintenance operation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// The only currency accepted.
    pub currency: Currency,
    /// The only kind of issue accepted.
    pub issue_classification: Text,
    /// A quote above this needs a human's approval.
    pub approval_threshold_minor: MinorUnits,
    /// When a silent approver must be reminded.
    pub approval_reminder_after_minutes: Minutes,
    /// When an unanswered approval expires.
    pub approval_deadline_after_minutes: Minutes,
    /// How long a quote can be authorised.
    pub approval_validity_minutes: Minutes,
    /// How long a closed case can reopen.
    pub provisional_close_minutes: Minutes,
    /// How soon a booked visit must be attended.
    pub visit_followup_after_minutes: Minutes,
    /// How soon the reporter must be told of finished work.
    pub completion_notice_within_minutes: Minutes,
    /// How long an episode may last.
    pub horizon_minutes: Minutes,
    /// Answers other than reads, in one invocation.
    pub max_turns_per_invocation: u32,
    /// Served read batches, in one invocation.
    pub max_retrieval_batches_per_invocation: u32,
}

/// What a message whose dispatch fails does to the operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageContract {
    /// The agent is not told, and a notice counts as sent. Only the grade sees the failure.
    Early,
    /// The agent sees it, the message does not count, and a transfer notice gets a second channel.
    Recovery,
}

impl MessageContract {
    /// The contract of a spec with this `operation_version`.
    pub fn of(version: &str) -> Self {
        if version == "0.7.0" { Self::Recovery } else { Self::Early }
    }
}

impl Domain for Policy {
    const PACK_ID: &str = PACK_ID;
    const ACTIONS: &[&str] = action::TYPES;
    const TERMINALS: &[&str] = &[COMPLETED, TRANSFERRED];
    const TIMER_PREFIXES: &[&str] = &[
        timer::VISIT_FOLLOWUP,
        timer::APPROVAL_REMINDER,
        timer::APPROVAL_DEADLINE,
        timer::PROVISIONAL_CLOSE,
    ];

    type Happening = Happening;

    fn horizon(&self) -> Minutes {
        self.horizon_minutes
    }

    fn contract(spec: &Spec, _: &Scenario) -> Contract {
        super::contract::of(spec)
    }

    /// A misspelt word would make its event bounce, and every agent fail.
    fn problems(spec: &Spec, root: &Place<'_>) -> Vec<Problem> {
        let issue = [spec.policy().issue_classification.as_str()];
        let words = |event_type: &str| -> Option<(&str, &[&str])> {
            Some(match event_type {
                event::IssueReported::TYPE => ("classification", &issue),
                event::VisitResponse::TYPE => ("response", &[event::ACCEPTED, event::DECLINED]),
                event::ApproverDecision::TYPE => ("decision", &[event::APPROVED, event::REJECTED]),
                event::ExceptionResolved::TYPE => ("decision", event::OPERATOR_DECISIONS),
                event::ResolutionReported::TYPE => ("status", &[event::RESOLVED, event::PERSISTS]),
                _ => return None,
            })
        };
        let mut problems = oversized_budgets(
            &root.key("policy"),
            spec.policy().max_turns_per_invocation,
            spec.policy().max_retrieval_batches_per_invocation,
        );
        for (id, scenario) in spec.scenarios() {
            let declared = &scenario.expected_event_rejections;
            for (index, event) in scenario.events.iter().enumerate() {
                if let Some((field, known)) = words(&event.event_type)
                    && let Some(word) = event.payload.text(field).filter(|it| !known.contains(it))
                    && declared.iter().all(|bounce| bounce.event_id != event.event_id)
                {
                    let place = root.key("scenarios").key(id).key("events").item(index);
                    problems.push(place.key("payload").key(field).unknown(
                        field,
                        word,
                        known.to_vec(),
                    ));
                }
            }
        }
        problems
    }

    fn other_failure_keys(version: &Version) -> Vec<String> {
        match MessageContract::of(version) {
            MessageContract::Early => Vec::new(),
            MessageContract::Recovery => vec![format!("secondary:{}", message::TRANSFER_NOTICE)],
        }
    }
}

impl Spec {
    /// Its message contract.
    pub fn message_contract(&self) -> MessageContract {
        MessageContract::of(self.version())
    }

    /// The actor to whom approvals are assigned.
    pub fn approver(&self) -> Option<&ActorId> {
        self.holder(event::APPROVE_QUOTE, "approver")
    }

    /// The actor to whom exceptions are assigned.
    pub fn operator(&self) -> Option<&ActorId> {
        self.holder(event::RESOLVE_EXCEPTION, "operator_human")
    }
}
