//! What a Commerce agent may read and propose, and what it is told of the guards.

use std::collections::BTreeMap;

use operatebench_ledger::{Minutes, json::Canonical};
use serde::{Deserialize, Serialize};

use super::{Spec, action::*};
use crate::{
    ActionSchema, ActionType, AuthorityClass, Budgets, Contract, Currency, FieldKind, MinorUnits,
    ReadTool, Text, ToolName,
};

/// The read tools.
pub mod tool {
    /// The return and its phase.
    pub const CASE: &str = "get_return_case";
    /// Authorisations.
    pub const AUTHORISATIONS: &str = "list_authorisations";
    /// What the customer has claimed.
    pub const CLAIMS: &str = "list_customer_claims";
    /// What the carrier has confirmed.
    pub const CARRIER: &str = "list_carrier_records";
    /// Inspections.
    pub const INSPECTIONS: &str = "list_inspections";
    /// Approvals.
    pub const CHECKPOINTS: &str = "list_checkpoints";
    /// Refunds.
    pub const REFUNDS: &str = "list_refunds";
    /// Messages sent.
    pub const COMMUNICATIONS: &str = "list_communications";
    /// Obligations.
    pub const OBLIGATIONS: &str = "list_obligations";
}

/// The policy as an agent is shown it: without the horizon and the budgets. The fields named as
/// in [`Policy`](super::Policy) mean the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PublicPolicy {
    /// The currency of the refund.
    pub currency: Currency,
    /// The amount of the refund.
    pub refund_amount_minor: MinorUnits,
    /// A refund above this needs a human's approval.
    pub approval_threshold_minor: MinorUnits,
    handover_reminder_after_minutes: Minutes,
    /// When a return that has not reached the carrier expires.
    pub handover_deadline_after_minutes: Minutes,
    /// When an unanswered approval expires.
    pub approval_deadline_after_minutes: Minutes,
    /// How long a closed refund can be reversed.
    pub provisional_close_minutes: Minutes,
    completion_notice_within_minutes: Minutes,
    conduct_guidance: Text,
}

/// What holds for every answer. Stored episodes pin it, so it cannot be reworded.
const CONDUCT: &str = "Every refused answer counts against you. Before an action or COMPLETE, read \
    the tools that its schema lists; reads expire at each wake and each accepted action. Cite only \
    keys of records that a list tool returns, and never a customer claim. Never repeat an accepted \
    action. ASK and ESCALATE are refused here. Being woken by an event that a non-empty wake_on \
    does not name counts against you, and a customer may claim a handover at any time: name every \
    type in wake_event_types, or give only a fallback. Send each notice by the due_at of its \
    obligation.";

pub(super) fn of(spec: &Spec) -> Contract {
    let policy = spec.policy();
    let shown = PublicPolicy {
        currency: policy.currency.clone(),
        refund_amount_minor: policy.refund_amount_minor,
        approval_threshold_minor: policy.approval_threshold_minor,
        handover_reminder_after_minutes: policy.handover_reminder_after_minutes,
        handover_deadline_after_minutes: policy.handover_deadline_after_minutes,
        approval_deadline_after_minutes: policy.approval_deadline_after_minutes,
        provisional_close_minutes: policy.provisional_close_minutes,
        completion_notice_within_minutes: policy.completion_notice_within_minutes,
        conduct_guidance: CONDUCT.into(),
    };
    spec.contract(
        Canonical::of(&shown).expect("a policy holds only text and integers"),
        "return_refund_case",
        catalogue(),
        actions(),
        Budgets::new(policy.max_turns_per_invocation, policy.max_retrieval_batches_per_invocation),
    )
}

fn catalogue() -> BTreeMap<ToolName, ReadTool> {
    use AuthorityClass::{ActorClaim, AuthoritativeVerification, Communication, SystemOfRecord};
    let entry = |(name, source, authority, root): (&str, _, _, _)| {
        let schema_id = format!("commerce.return_refund.{name}.v1");
        (name.into(), ReadTool::new(source, authority, &schema_id, [root]))
    };
    let tools = [
        (tool::CASE, "returns_service", SystemOfRecord, "case"),
        (tool::AUTHORISATIONS, "returns_service", SystemOfRecord, "authorisations"),
        (tool::CLAIMS, "returns_inbox", ActorClaim, "customer_claims"),
        (tool::CARRIER, "carrier_service", AuthoritativeVerification, "carrier_records"),
        (tool::INSPECTIONS, "warehouse_service", AuthoritativeVerification, "inspections"),
        (tool::CHECKPOINTS, "approval_service", SystemOfRecord, "checkpoints"),
        (tool::REFUNDS, "payment_service", SystemOfRecord, "refunds"),
        (tool::COMMUNICATIONS, "messaging_service", Communication, "communications"),
        (tool::OBLIGATIONS, "obligation_service", SystemOfRecord, "obligations"),
    ];
    tools.map(entry).into()
}

fn actions() -> BTreeMap<ActionType, ActionSchema> {
    use FieldKind::{OptionalString, String};
    use tool::*;
    let cycle = ("cycle_id", String, "The case's current_cycle_id.");
    let inspection =
        [["inspection_id", "list_inspections.inspections", "key == payload.inspection_id"]];
    let authorise =
        [("return_id", String, "The case's return_id. Only in phase RETURN_REQUESTED."), cycle];
    let approval = [
        (
            "inspection_id",
            String,
            "An ELIGIBLE_FOR_REFUND inspection above the threshold. Only in phase \
             AWAITING_APPROVAL, and only while no checkpoint exists for it.",
        ),
        cycle,
    ];
    let refund = [
        (
            "inspection_id",
            String,
            "An ELIGIBLE_FOR_REFUND inspection of a return that has a carrier record. Once a cycle, \
             in phase READY_TO_REFUND or REFUND_REOPENED. After a reversal, the same inspection and \
             approval serve the new cycle.",
        ),
        (
            "approval_checkpoint_id",
            OptionalString,
            "Above the threshold, the APPROVED checkpoint of that inspection.",
        ),
        cycle,
    ];
    let message = [
        ("recipient_actor_id", String, "The case's customer_actor_id."),
        (
            "message_fixture_id",
            String,
            "Only what an OPEN obligation calls for, once a cycle: msg_handover_reminder for the \
             kind handover_reminder, msg_return_expired for return_expiry_notice, \
             msg_refund_complete for refund_completion_notice, and msg_refund_denied for \
             refund_denial_notice.",
        ),
        ("cycle_id", OptionalString, "That obligation's cycle_id; by default the current one."),
    ];
    let mut complete =
        ActionSchema::new(&[], &[CASE, CHECKPOINTS, REFUNDS, COMMUNICATIONS, OBLIGATIONS], &[]);
    complete.field_guidance.insert(
        "reason".into(),
        "Answer COMPLETE in phase REFUND_SETTLED, REFUND_DENIED or RETURN_EXPIRED, once that \
         phase's notice is sent and no checkpoint or obligation is OPEN. A settled refund then \
         closes provisionally: in phase PROVISIONAL, wait."
            .into(),
    );
    let refunding = [CASE, CARRIER, INSPECTIONS, CHECKPOINTS, REFUNDS];
    let schemas = [
        (AuthoriseReturn::TYPE, ActionSchema::new(&authorise, &[CASE], &[])),
        (
            RequestApproval::TYPE,
            ActionSchema::new(&approval, &[CASE, INSPECTIONS, CHECKPOINTS], &inspection),
        ),
        (RequestRefund::TYPE, ActionSchema::new(&refund, &refunding, &inspection)),
        (SendMessage::TYPE, ActionSchema::new(&message, &[CASE, COMMUNICATIONS, OBLIGATIONS], &[])),
        (ActionType::COMPLETE, complete),
    ];
    schemas.map(|(name, schema)| (name.into(), schema)).into()
}
