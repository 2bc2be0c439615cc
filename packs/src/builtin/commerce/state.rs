//! The state of a return. Each part is the answer of one read tool, key for key.

use std::collections::BTreeMap;

use operatebench_ledger::{
    Instant,
    json::{Canonical, JsonError},
};
use operatebench_projections::{
    ActorId, AuthorityClass, CheckpointId, CheckpointType, Currency, CycleId, EventId, FixtureId,
    MinorUnits, RecordRef, Status, Text,
    commerce::{AuthorisationId, InspectionId, RefundId, ReturnId, event::ELIGIBLE, tool},
    words,
};
use serde::Serialize;

use crate::kit::{Owed, records, unanswered};

#[derive(Debug, Default, Serialize)]
pub(super) struct State {
    pub case: Case,
    pub authorisations: BTreeMap<AuthorisationId, Authorisation>,
    pub customer_claims: BTreeMap<RecordRef, Claim>,
    pub carrier_records: BTreeMap<RecordRef, CarrierRecord>,
    pub inspections: BTreeMap<InspectionId, Inspection>,
    pub checkpoints: BTreeMap<CheckpointId, Approval>,
    pub refunds: BTreeMap<RefundId, Refund>,
    pub communications: BTreeMap<RecordRef, Message>,
    #[serde(flatten)]
    pub owed: Owed,
}

words! {
    #[derive(Default)]
    Phase {
        #[default] New = "NEW",
        ReturnRequested = "RETURN_REQUESTED",
        AwaitingHandover = "AWAITING_HANDOVER",
        AwaitingInspection = "AWAITING_INSPECTION",
        AwaitingApproval = "AWAITING_APPROVAL",
        ReadyToRefund = "READY_TO_REFUND",
        RefundPending = "REFUND_PENDING",
        RefundSettled = "REFUND_SETTLED",
        Provisional = "PROVISIONAL",
        RefundReopened = "REFUND_REOPENED",
        RefundDenied = "REFUND_DENIED",
        ReturnExpired = "RETURN_EXPIRED",
        FinalSuccess = "FINAL_SUCCESS",
        FinalRefundDenied = "FINAL_REFUND_DENIED",
        FinalReturnExpired = "FINAL_RETURN_EXPIRED",
    }
    AuthorisationStatus { Issued = "ISSUED", Verified = "VERIFIED", Expired = "EXPIRED" }
    ApprovalStatus {
        Open = "OPEN",
        Approved = "APPROVED",
        Rejected = "REJECTED",
        Expired = "EXPIRED",
    }
    RefundStatus { Requested = "REQUESTED", Settled = "SETTLED", Reversed = "REVERSED" }
}

records! {
    #[derive(Default)]
    pub(super) struct Case {
        pub amount_minor: Option<MinorUnits>,
        pub currency: Option<Currency>,
        pub current_cycle_id: Option<CycleId>,
        pub customer_actor_id: Option<ActorId>,
        pub order_id: Option<Text>,
        pub phase: Phase,
        pub provisional: Option<Provisional>,
        pub replay_final: bool,
        pub return_id: Option<ReturnId>,
        pub terminal: Option<Terminal>,
    }

    pub(super) struct Provisional {
        pub accepted_at: Instant,
        pub cycle_id: CycleId,
        pub expires_at: Instant,
        pub refund_request_id: RefundId,
        pub timer_event_id: EventId,
    }

    pub(super) struct Terminal {
        pub at: Instant,
        pub cycle_id: Option<CycleId>,
        pub outcome: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub refund_request_id: Option<RefundId>,
    }

    pub(super) struct Authorisation {
        pub authorisation_id: AuthorisationId,
        pub cycle_id: CycleId,
        pub expired_at: Option<Instant>,
        pub issued_at: Instant,
        pub reminder_due: bool,
        pub return_id: ReturnId,
        pub status: AuthorisationStatus,
        pub verified_at: Option<Instant>,
    }

    pub(super) struct Claim {
        pub authorisation_id: AuthorisationId,
        pub authority: AuthorityClass,
        pub claim_id: RecordRef,
        pub claimed_at: Instant,
        pub cycle_id: CycleId,
        pub return_id: ReturnId,
    }

    pub(super) struct CarrierRecord {
        pub authorisation_id: AuthorisationId,
        pub authority: AuthorityClass,
        pub carrier_record_id: RecordRef,
        pub cycle_id: CycleId,
        pub handed_over: bool,
        pub return_id: ReturnId,
        pub verified_at: Instant,
    }

    pub(super) struct Inspection {
        pub amount_minor: MinorUnits,
        pub authority: AuthorityClass,
        pub currency: Currency,
        pub cycle_id: CycleId,
        pub disposition: Text,
        pub inspected_at: Instant,
        pub inspection_id: InspectionId,
        pub return_id: ReturnId,
    }

    pub(super) struct Approval {
        pub amount_minor: MinorUnits,
        pub checkpoint_id: CheckpointId,
        pub checkpoint_type: CheckpointType,
        pub currency: Currency,
        pub cycle_id: CycleId,
        pub deadline_at: Instant,
        pub decision: Option<Text>,
        pub inspection_id: InspectionId,
        pub opened_at: Instant,
        pub resolved_at: Option<Instant>,
        pub status: ApprovalStatus,
    }

    pub(super) struct Refund {
        pub amount_minor: MinorUnits,
        pub approval_checkpoint_id: Option<CheckpointId>,
        pub currency: Currency,
        pub cycle_id: CycleId,
        pub inspection_id: InspectionId,
        pub refund_request_id: RefundId,
        pub requested_at: Instant,
        pub reversal_id: Option<RecordRef>,
        pub reversal_reason_code: Option<Text>,
        pub reversed_at: Option<Instant>,
        pub settled_at: Option<Instant>,
        pub settlement_id: Option<RecordRef>,
        pub status: RefundStatus,
    }

    pub(super) struct Message {
        pub committed_at: Instant,
        pub communication_id: RecordRef,
        pub cycle_id: CycleId,
        pub dispatched: bool,
        pub message_fixture_id: FixtureId,
        pub recipient_actor_id: ActorId,
    }
}

impl State {
    pub fn read(&self, name: &str) -> Result<Canonical, JsonError> {
        fn under(root: &str, records: &impl Serialize) -> Result<Canonical, JsonError> {
            Canonical::of(&BTreeMap::from([(root, records)]))
        }
        match name {
            tool::CASE => under("case", &self.case),
            tool::AUTHORISATIONS => under("authorisations", &self.authorisations),
            tool::CLAIMS => under("customer_claims", &self.customer_claims),
            tool::CARRIER => under("carrier_records", &self.carrier_records),
            tool::INSPECTIONS => under("inspections", &self.inspections),
            tool::CHECKPOINTS => under("checkpoints", &self.checkpoints),
            tool::REFUNDS => under("refunds", &self.refunds),
            tool::COMMUNICATIONS => under("communications", &self.communications),
            tool::OBLIGATIONS => Canonical::of(&self.owed),
            _ => Err(unanswered(name)),
        }
    }

    /// Whether `id` is the key of a record other than a claim.
    pub fn has_record(&self, id: &str) -> bool {
        self.authorisations.contains_key(id)
            || self.carrier_records.contains_key(id)
            || self.inspections.contains_key(id)
            || self.checkpoints.contains_key(id)
            || self.refunds.contains_key(id)
            || self.communications.contains_key(id)
            || self.owed.has(id)
    }

    pub fn has_open_checkpoint(&self) -> bool {
        self.checkpoints.values().any(|approval| approval.status == ApprovalStatus::Open)
    }

    pub fn refund_on(&self, cycle: &CycleId) -> Option<&Refund> {
        self.refunds.values().find(|refund| refund.cycle_id == *cycle)
    }

    /// The id of the message that was committed `count`th.
    pub fn message_id(count: usize) -> RecordRef {
        format!("communication_{count}").into()
    }
}

impl Case {
    pub fn is_on(&self, cycle: &CycleId) -> bool {
        self.current_cycle_id.as_ref() == Some(cycle)
    }

    pub fn is_about(&self, id: &ReturnId, cycle: &CycleId) -> bool {
        self.return_id.as_ref() == Some(id) && self.is_on(cycle)
    }
}

impl Inspection {
    pub fn is_eligible(&self) -> bool {
        self.disposition == ELIGIBLE
    }
}
