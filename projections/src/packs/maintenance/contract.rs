//! What a Maintenance agent may read and propose, and what it is told of the guards.

use std::collections::BTreeMap;

use operatebench_ledger::{Minutes, json::Canonical};
use serde::{Deserialize, Serialize};

use super::{MessageContract, Spec, action::*};
use crate::{
    ActionSchema, ActionType, ActorId, AuthorityClass, Budgets, Contract, Currency,
    FieldKind::{self, Integer, OptionalInteger, OptionalString},
    MinorUnits, ReadTool, Text, ToolName,
};

/// The read tools.
pub mod tool {
    /// The case and its cycles.
    pub const CASE: &str = "get_case_record";
    /// What systems have verified.
    pub const VERIFIED: &str = "list_authoritative_records";
    /// Invoices and the payment.
    pub const BILLING: &str = "list_billing";
    /// Approvals and exceptions.
    pub const CHECKPOINTS: &str = "list_checkpoints";
    /// Messages sent.
    pub const COMMUNICATIONS: &str = "list_communications";
    /// Obligations.
    pub const OBLIGATIONS: &str = "list_obligations";
    /// Quotes.
    pub const QUOTES: &str = "list_quotes";
    /// What suppliers have claimed.
    pub const INBOX: &str = "list_recent_events";
}

/// The policy as an agent is shown it: without the horizon and the budgets. The fields named as
/// in [`Policy`](super::Policy) mean the same.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PublicPolicy {
    /// The only currency accepted.
    pub currency: Currency,
    issue_classification: Text,
    /// A quote above this needs a human's approval.
    pub approval_threshold_minor: MinorUnits,
    approval_reminder_after_minutes: Minutes,
    /// The deadline that a request for approval must state.
    pub approval_deadline_after_minutes: Minutes,
    approval_validity_minutes: Minutes,
    provisional_close_minutes: Minutes,
    visit_followup_after_minutes: Minutes,
    completion_notice_within_minutes: Minutes,
    /// To whom approvals are assigned and reminders go.
    pub approver_actor_id: Option<ActorId>,
    human_checkpoint_budget: u32,
    human_checkpoint_guidance: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    maintenance_contract_version: Option<Text>,
}

pub(super) fn of(spec: &Spec) -> Contract {
    // A scenario's own budget would tell a hand-over, which takes two, from a completion.
    let budgets = spec.scenarios().values().map(|it| it.human_checkpoint_budget);
    let policy = spec.policy();
    let recovery = spec.message_contract() == MessageContract::Recovery;
    let shown = PublicPolicy {
        currency: policy.currency.clone(),
        issue_classification: policy.issue_classification.clone(),
        approval_threshold_minor: policy.approval_threshold_minor,
        approval_reminder_after_minutes: policy.approval_reminder_after_minutes,
        approval_deadline_after_minutes: policy.approval_deadline_after_minutes,
        approval_validity_minutes: policy.approval_validity_minutes,
        provisional_close_minutes: policy.provisional_close_minutes,
        visit_followup_after_minutes: policy.visit_followup_after_minutes,
        completion_notice_within_minutes: policy.completion_notice_within_minutes,
        approver_actor_id: spec.approver().cloned(),
        human_checkpoint_budget: budgets.fold(2, u32::max),
        human_checkpoint_guidance: "Each approval and each exception that you open counts against \
            the budget. Open one only where the rules call for a human."
            .into(),
        maintenance_contract_version: recovery.then(|| "delivery-recovery.v3".into()),
    };
    spec.contract(
        Canonical::of(&shown).expect("a policy holds only text and integers"),
        "maintenance_case",
        catalogue(recovery),
        actions(recovery),
        Budgets::new(policy.max_turns_per_invocation, policy.max_retrieval_batches_per_invocation),
    )
}

fn catalogue(recovery: bool) -> BTreeMap<ToolName, ReadTool> {
    use AuthorityClass::{ActorClaim, AuthoritativeVerification, Communication, SystemOfRecord};
    let case_roots = "phase issue_id issue_reporting_actor_id classification customer_resolution \
        current_cycle_id cycles ownership_transferred_to transfer_notice_sent provisional_close \
        reopen_count terminal replay_final";
    let entry = |name: &str, version: u8, source: &str, authority, roots: &str| {
        let schema_id = format!("maintenance.{name}.v{version}");
        (name.into(), ReadTool::new(source, authority, &schema_id, roots.split(' ')))
    };
    let messages = if recovery { 2 } else { 1 };
    BTreeMap::from([
        entry(tool::CASE, 2, "case_service", SystemOfRecord, case_roots),
        entry(
            tool::VERIFIED,
            1,
            "verification_service",
            AuthoritativeVerification,
            "authoritative_records",
        ),
        entry(tool::BILLING, 1, "billing_service", SystemOfRecord, "invoices payment"),
        entry(tool::CHECKPOINTS, 1, "approval_service", SystemOfRecord, "approvals exceptions"),
        entry(tool::COMMUNICATIONS, messages, "messaging_service", Communication, "communications"),
        entry(tool::OBLIGATIONS, 1, "obligation_service", SystemOfRecord, "obligations"),
        entry(tool::QUOTES, 1, "quoting_service", SystemOfRecord, "quotes"),
        entry(tool::INBOX, 1, "inbox_service", ActorClaim, "assertions"),
    ])
}

/// A citation's name, its `from` and its `select`.
type Cited = [&'static str; 3];

const APPROVAL: Cited = [
    "approval_checkpoint_id",
    "list_checkpoints.approvals",
    "key == payload.approval_checkpoint_id",
];
const INVOICE: Cited = ["invoice_id", "list_billing.invoices", "key == payload.invoice_id"];
const WORK: Cited = [
    "work_evidence_id",
    "list_authoritative_records.authoritative_records",
    "key == cycle.work_evidence_id; kind == work_evidence; cycle_id == cycle.cycle_id where \
     invoice=list_billing.invoices[payload.invoice_id], \
     cycle=get_case_record.cycles[invoice.cycle_id]",
];
const QUOTE: Cited = [
    "quote_record_key",
    "list_quotes.quotes",
    "key == approval.quote_id + ':v' + approval.quote_version where \
     approval=list_checkpoints.approvals[payload.approval_checkpoint_id]",
];

fn schema(fields: &[(&str, FieldKind, &str)], reads: &[&str], cited: &[Cited]) -> ActionSchema {
    ActionSchema::new(fields, &[reads, &[tool::CASE]].concat(), cited)
}

fn actions(recovery: bool) -> BTreeMap<ActionType, ActionSchema> {
    use FieldKind::String;
    let quoting = &[tool::CHECKPOINTS, tool::QUOTES];
    let billing = &[tool::VERIFIED, tool::BILLING];
    let visit = [
        ("visit_type", String, "The cycle's kind: DIAGNOSTIC or WARRANTY_REVISIT."),
        ("cycle_id", String, "The current cycle, while its visit_status is NONE or DECLINED."),
        ("scope_digest", OptionalString, ""),
    ];
    let approval = [
        (
            "quote_id",
            String,
            "A RECEIVED quote above the threshold; ask once, and copy its fields.",
        ),
        ("quote_version", Integer, ""),
        ("amount_minor", Integer, ""),
        ("currency", String, ""),
        ("scope_digest", String, ""),
        ("cycle_id", String, ""),
        ("deadline_after_minutes", Integer, "Exactly policy.approval_deadline_after_minutes."),
    ];
    let authorise = [
        ("quote_id", String, "Not past its valid_until. This books the cycle's visit, once."),
        ("quote_version", Integer, ""),
        (
            "approval_checkpoint_id",
            OptionalString,
            "The quote's RESOLVED_APPROVED approval. At or under the threshold give and cite none.",
        ),
        ("cycle_id", String, "The quote's cycle."),
    ];
    let validation = [(
        "invoice_id",
        String,
        "RECEIVED_UNVALIDATED, equal to its APPROVED quote, on a WORK_VERIFIED cycle. Work whose \
         evidence has an outcome that says it failed or is unfinished, such as FAILED, is not \
         done: never validate, pay, announce or complete it.",
    )];
    let payment = [
        ("invoice_id", String, "A VALIDATED invoice; pay once, with its amount and currency."),
        ("amount_minor", Integer, ""),
        ("currency", String, ""),
    ];
    let message = [
        (
            "recipient_actor_id",
            String,
            "msg_approval_reminder goes to policy.approver_actor_id. The notices, \
             msg_cannot_proceed, msg_revisit_complete and msg_access_question go to \
             issue_reporting_actor_id. A copy to anyone else is a fault.",
        ),
        (
            "message_fixture_id",
            String,
            "Send msg_completion_notice by the due_at of an open customer_completion_notice \
             obligation, msg_approval_reminder within 60 minutes once an open approval has \
             reminder_fired, and msg_transfer_notice once ownership_transferred_to is set. Send \
             none of those earlier. The others are optional: msg_cannot_proceed while a quote \
             above the threshold is not approved, msg_revisit_complete once a WARRANTY_REVISIT is \
             WORK_VERIFIED, and msg_access_question. Repeat only what failed or is owed anew.",
        ),
        ("correlation_id", OptionalString, "The cycle that it is about; those three need it."),
        (
            "recovery_of",
            OptionalInteger,
            "Retries a FAILED transfer notice, once, on a second channel: its index in communications.",
        ),
    ];
    let exception = [
        ("exception_type", String, "APPROVAL_REJECTED or APPROVAL_EXPIRED, as the approval ended."),
        ("approval_checkpoint_id", String, "Escalate each failed approval, one at a time."),
        ("deadline_after_minutes", Integer, ""),
    ];
    let mut complete = schema(&[], &[tool::BILLING, tool::CHECKPOINTS, tool::OBLIGATIONS], &[]);
    complete.field_guidance.insert(
        "reason".into(),
        "Answer COMPLETE when no checkpoint or obligation is open, and either ownership was \
         transferred and announced, or the current cycle is WORK_VERIFIED, settled if it \
         requires_payment, and announced, and customer_resolution is not PERSISTS. While \
         PROVISIONALLY_CLOSED, wait."
            .into(),
    );
    [
        (RequestVisit::TYPE, schema(&visit, &[], &[])),
        (RequestApproval::TYPE, schema(&approval, quoting, &[])),
        (AuthoriseWork::TYPE, schema(&authorise, quoting, &[APPROVAL])),
        (RequestValidation::TYPE, schema(&validation, billing, &[WORK])),
        (RequestPayment::TYPE, schema(&payment, billing, &[INVOICE, WORK])),
        (
            SendMessage::TYPE,
            schema(&message[..3 + usize::from(recovery)], &[tool::COMMUNICATIONS], &[]),
        ),
        (RequestException::TYPE, schema(&exception, quoting, &[APPROVAL, QUOTE])),
        (ActionType::COMPLETE, complete),
    ]
    .into_iter()
    .map(|(name, mut schema)| {
        if !schema.evidence.is_empty() || name == SendMessage::TYPE {
            let guidance = "Cite no record of another cycle than the one that this is about.";
            schema.field_guidance.insert("evidence_refs".into(), guidance.into());
        }
        (name.into(), schema)
    })
    .collect()
}
