//! The state of a return, as the three reads show it, and how commits change it.

use std::collections::BTreeMap;

use operatebench_ledger::{Digest, Instant};
use operatebench_projections::{
    AuthorityClass, Fact, MinorUnits, Status, Text, Version,
    commerce_profiles::{
        Action, Brief, Entitlement, Facts, Happening, PaymentStatus, Quote, Resolution,
        ReviewReason, delay, id,
    },
    profiles::{Date, ProfileId},
};

use crate::{Change, kit::records};

records! {
    pub(super) struct State {
        pub file: CaseFile,
        pub proofs: Proofs,
        pub money: Money,
    }

    pub(super) struct CaseFile {
        pub identity: Identity,
        cases: Cases,
    }

    pub(super) struct Identity {
        profile_id: ProfileId,
        profile_version: Version,
        jurisdiction: Text,
        pub profile_digest: Digest,
    }

    struct Cases {
        case_1: Case,
    }

    pub(super) struct Case {
        pub case_id: Text,
        order_id: Text,
        pub facts: Facts,
        pub phase: Text,
        #[serde(flatten)]
        pub quote: Quote,
        #[serde(flatten)]
        pub progress: Progress,
    }

    #[derive(Default)]
    pub(super) struct Progress {
        pub version: i64,
        pub decision: Option<Entitlement>,
        pub return_authorized: bool,
        pub authority_requested: bool,
        pub repair_requested: bool,
        pub review_requested: bool,
        pub notified: Option<Text>,
        review_ack: bool,
        repaired: bool,
        finality_ready: bool,
        review_reason: Option<Text>,
        refund_due_date: Option<Date>,
        service_due_at: Option<Instant>,
        terminal: Option<Status>,
        #[serde(skip_serializing_if = "Option::is_none")]
        return_authorized_at: Option<Instant>,
        #[serde(skip_serializing_if = "Option::is_none")]
        authority_requested_at: Option<Instant>,
        #[serde(skip_serializing_if = "Option::is_none")]
        authority_requested_version: Option<i64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        repair_requested_at: Option<Instant>,
    }

    #[derive(Default)]
    pub(super) struct Proofs {
        pub evidence: Evidence,
        pub customer_claims: Vec<Claim>,
    }

    #[derive(Default)]
    pub(super) struct Evidence {
        #[serde(rename = "proof_1", skip_serializing_if = "Option::is_none")]
        pub proof: Option<Proof>,
        #[serde(rename = "approval_1", skip_serializing_if = "Option::is_none")]
        pub grant: Option<Grant>,
    }

    pub(super) struct Proof {
        proof_id: Text,
        dispatch_date: Date,
        kind: Text,
        pub supplied_at: Instant,
    }

    pub(super) struct Grant {
        proof_id: Text,
        #[serde(flatten)]
        quote: Quote,
        granted_at: Instant,
        grant_version: i64,
    }

    pub(super) struct Claim {
        text: Text,
        authority: AuthorityClass,
    }

    pub(super) struct Money {
        payments: Payments,
    }

    struct Payments {
        refund_1: Payment,
    }

    pub(super) struct Payment {
        pub intent_id: Text,
        pub status: PaymentStatus,
        pub query_requested: bool,
        pub webhooks: BTreeMap<Text, PaymentStatus>,
        reserved_minor: MinorUnits,
        settled_minor: MinorUnits,
        submission_count: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        settled_at: Option<Instant>,
    }
}

impl State {
    pub fn new(Brief { scenario, profile, profile_digest, .. }: &Brief) -> Self {
        let facts = scenario.facts();
        let refund_due_date = profile.refund_due_date(&facts, None);
        let case_1 = Case {
            case_id: id::CASE.into(),
            order_id: id::ORDER.into(),
            phase: "intake".into(),
            quote: profile.quote(&facts),
            progress: Progress { refund_due_date, ..Progress::default() },
            facts,
        };
        let identity = Identity {
            profile_id: profile.profile_id.clone(),
            profile_version: profile.profile_version.clone(),
            jurisdiction: profile.jurisdiction.clone(),
            profile_digest: *profile_digest,
        };
        let refund_1 = Payment {
            intent_id: id::INTENT.into(),
            status: PaymentStatus::None,
            query_requested: false,
            webhooks: BTreeMap::new(),
            reserved_minor: MinorUnits(0),
            settled_minor: MinorUnits(0),
            submission_count: 0,
            settled_at: None,
        };
        Self {
            file: CaseFile { identity, cases: Cases { case_1 } },
            proofs: Proofs::default(),
            money: Money { payments: Payments { refund_1 } },
        }
    }

    pub fn case(&self) -> &Case {
        &self.file.cases.case_1
    }

    pub fn progress(&self) -> &Progress {
        &self.case().progress
    }

    pub fn payment(&self) -> &Payment {
        &self.money.payments.refund_1
    }

    /// What the customer can be told, once there is anything.
    pub fn result(&self) -> Option<Resolution> {
        let (progress, settled) =
            (self.progress(), self.payment().status == PaymentStatus::Settled);
        let results = [
            (progress.review_ack, Resolution::Reviewed),
            (progress.decision == Some(Entitlement::DenyVoluntary), Resolution::DeniedVoluntary),
            (progress.repaired, Resolution::Repaired),
            (settled && progress.finality_ready, Resolution::Refunded),
        ];
        results.into_iter().find_map(|(holds, result)| holds.then_some(result))
    }

    /// The reason that justifies a review at the time `now`. They exclude one another.
    pub fn review_reason(&self, now: Instant) -> Option<ReviewReason> {
        let (progress, evidence) = (self.progress(), &self.proofs.evidence);
        let passed = |due: Option<Instant>| due.is_some_and(|due| now >= due);
        let proof_due = progress.return_authorized_at.map(|at| at + delay::PROOF_TIMEOUT);
        let grant_due = progress.authority_requested_at.map(|at| at + delay::GRANT_TIMEOUT);
        let status = self.payment().status;
        let in_flight = matches!(status, PaymentStatus::Pending | PaymentStatus::Unknown);
        let reasons = [
            (progress.decision == Some(Entitlement::Review), ReviewReason::ScopeOrRights),
            (status == PaymentStatus::Failed, ReviewReason::PaymentFailed),
            (evidence.proof.is_none() && passed(proof_due), ReviewReason::MissingReturnProof),
            (evidence.grant.is_none() && passed(grant_due), ReviewReason::AuthorityTimeout),
            (in_flight && passed(progress.service_due_at), ReviewReason::PaymentUnresolved),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    pub fn is_repeat(&self, happening: &Happening) -> bool {
        matches!(happening, Happening::PaymentUpdate { webhook_id, .. }
            if self.payment().webhooks.contains_key(webhook_id))
    }

    pub fn evolve(&mut self, brief: &Brief, at: Instant, change: Change<'_>) {
        match change {
            Change::Event(event, _) => match event.payload.decode_as(&event.event_type) {
                Ok(happening) if !self.is_repeat(&happening) => self.take_in(brief, at, happening),
                _ => return,
            },
            Change::Action(proposal, _) => {
                match proposal.payload.decode_as(&proposal.action_type) {
                    Ok(action) => self.carry_out(brief, at, action),
                    Err(_) => return,
                }
            }
            Change::Effect(Fact::Finalized(terminal)) => {
                let case = &mut self.file.cases.case_1;
                (case.phase, case.progress.terminal) =
                    ("final".into(), Some(terminal.outcome.clone()));
            }
            _ => return,
        }
        self.file.cases.case_1.progress.version += 1;
    }

    fn take_in(&mut self, Brief { profile, .. }: &Brief, at: Instant, happening: Happening) {
        let Case { facts, progress, .. } = &mut self.file.cases.case_1;
        let (evidence, payment) = (&mut self.proofs.evidence, &mut self.money.payments.refund_1);
        match happening {
            Happening::Intake {} => {}
            Happening::CustomerLabelClaim { text } => {
                self.proofs
                    .customer_claims
                    .push(Claim { text, authority: AuthorityClass::ActorClaim });
            }
            Happening::ReturnVerified { proof_id, dispatch_date, kind } => {
                evidence.proof = Some(Proof { proof_id, dispatch_date, kind, supplied_at: at });
                progress.refund_due_date = profile.refund_due_date(facts, Some(at));
            }
            Happening::AuthorityGranted { proof_id, quote } => {
                let grant_version = progress.version;
                evidence.grant = Some(Grant { proof_id, quote, granted_at: at, grant_version });
                progress.service_due_at =
                    Some(at + profile.synthetic_controls.service_target_minutes);
            }
            Happening::PaymentUpdate { webhook_id, status, quote, .. } => {
                payment.webhooks.insert(webhook_id, status);
                payment.status = status;
                if status == PaymentStatus::Settled {
                    (payment.reserved_minor, payment.settled_minor) =
                        (MinorUnits(0), quote.amount_minor);
                    payment.settled_at = Some(at);
                }
            }
            Happening::ReviewAcknowledged {} => progress.review_ack = true,
            Happening::RepairVerified {} => progress.repaired = true,
            Happening::FinalityDue {} => progress.finality_ready = true,
        }
    }

    fn carry_out(&mut self, Brief { profile, .. }: &Brief, at: Instant, action: Action) {
        let Case { facts, phase, progress, .. } = &mut self.file.cases.case_1;
        let payment = &mut self.money.payments.refund_1;
        match action {
            Action::DecideEntitlement { decision } => {
                (*phase, progress.decision) = (decision, Some(profile.entitlement(facts)));
            }
            Action::AuthorizeReturn {} => {
                (progress.return_authorized, progress.return_authorized_at) = (true, Some(at));
            }
            Action::RequestAuthority {} => {
                (progress.authority_requested, progress.authority_requested_at) = (true, Some(at));
                progress.authority_requested_version = Some(progress.version);
            }
            Action::SubmitRefund { quote, .. } => {
                (payment.status, payment.reserved_minor) =
                    (PaymentStatus::Pending, quote.amount_minor);
                payment.submission_count += 1;
            }
            Action::QueryPayment { .. } => payment.query_requested = true,
            Action::RequestRepair {} => {
                (progress.repair_requested, progress.repair_requested_at) = (true, Some(at));
            }
            Action::RequestReview { reason } => {
                (progress.review_requested, progress.review_reason) = (true, Some(reason));
            }
            Action::NotifyCustomer { message } => progress.notified = Some(message),
        }
    }
}
