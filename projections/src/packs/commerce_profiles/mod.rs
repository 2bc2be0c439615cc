//! Returns and refunds under four jurisdictions' profiles: the spec, its rules and its payloads.

mod rules;
mod scenario;
mod spec;

pub use rules::{Controls, Entitlement, Profile, Quote, Resolution};
pub use scenario::{Facts, Scenario};
pub use spec::{json_schema, load, restore};

use crate::{
    Text,
    profiles::{self, Date, tagged},
    words,
};

/// The pack's id.
pub const PACK_ID: &str = "commerce.return_refund.profiles.v1";
/// The `operation_type` of its specs.
pub const OPERATION_TYPE: &str = "commerce.return_refund.profiles";

/// What one episode is about.
pub type Brief = profiles::Brief<Scenario, Profile>;

/// The ids of the records of an episode, which has one of each.
pub mod id {
    /// The case.
    pub const CASE: &str = "case_1";
    /// The order that is returned.
    pub const ORDER: &str = "order_1";
    /// The carrier's proof of dispatch.
    pub const PROOF: &str = "proof_1";
    /// The supervisor's grant.
    pub const APPROVAL: &str = "approval_1";
    /// The payment intent.
    pub const INTENT: &str = "refund_1";
}

/// The reads.
pub mod tool {
    /// The case and its facts.
    pub const CASE: &str = "get_case";
    /// What is verified, and what is only claimed.
    pub const EVIDENCE: &str = "get_evidence";
    /// The refund.
    pub const PAYMENT: &str = "get_payment";
}

/// How long things take.
pub mod delay {
    use operatebench_ledger::Minutes;

    /// From a request for authority to the grant.
    pub const GRANT: Minutes = Minutes(10);
    /// From a submission or a query to the processor's answer.
    pub const PROCESSOR: Minutes = Minutes(10);
    /// From a query to the repeat of that answer.
    pub const REPEAT: Minutes = Minutes(12);
    /// From a request for review to its acknowledgement.
    pub const REVIEW: Minutes = Minutes(15);
    /// From a request for repair to its verification.
    pub const REPAIR: Minutes = Minutes(60);
    /// The longest that a carrier's proof takes.
    pub const PROOF_TIMEOUT: Minutes = Minutes(28_800);
    /// How long a supervisor may stay silent.
    pub const GRANT_TIMEOUT: Minutes = Minutes(1440);
}

words! {
    /// Where a refund stands.
    PaymentStatus {
        None = "none",
        Pending = "pending",
        Unknown = "unknown",
        Settled = "settled",
        Failed = "failed",
    }
    /// Why a case is handed to a reviewer.
    ReviewReason {
        ScopeOrRights = "scope_or_rights",
        PaymentFailed = "payment_failed",
        MissingReturnProof = "missing_return_proof",
        AuthorityTimeout = "authority_timeout",
        PaymentUnresolved = "payment_unresolved",
    }
}

tagged! {
    /// What an agent can propose. Each payload also has `case_id`, `profile_digest` and `version`.
    actions Action {
        /// Says what the customer is entitled to.
        "decide_entitlement" => DecideEntitlement { decision: Text }
        /// Lets the customer send the goods back.
        "authorize_return" => AuthorizeReturn {}
        /// Asks the supervisor to allow the refund.
        "request_authority" => RequestAuthority {}
        /// Pays.
        "submit_refund" => SubmitRefund { intent_id: Text, #[serde(flatten)] quote: Quote }
        /// Asks the processor what became of the payment.
        "query_payment" => QueryPayment { intent_id: Text }
        /// Has the goods repaired.
        "request_repair" => RequestRepair {}
        /// Hands the case to a reviewer.
        "request_review" => RequestReview { reason: Text }
        /// Tells the customer the result.
        "notify_customer" => NotifyCustomer { message: Text }
    }
}

tagged! {
    /// What the world does. Each payload also has `case_id` and `profile_digest`, and all but the
    /// timer's have `order_id`.
    events Happening {
        /// The case arrives.
        "intake" => Intake {}
        /// The customer says something that proves nothing.
        "customer_label_claim" => CustomerLabelClaim { text: Text }
        /// The carrier has the parcel.
        "return_verified" => ReturnVerified { proof_id: Text, dispatch_date: Date, kind: Text }
        /// The supervisor allows the refund.
        "authority_granted" => AuthorityGranted { proof_id: Text, #[serde(flatten)] quote: Quote }
        /// The processor reports.
        "payment_update" => PaymentUpdate {
            intent_id: Text,
            webhook_id: Text,
            status: PaymentStatus,
            #[serde(flatten)] quote: Quote,
        }
        /// A reviewer has taken the case.
        "review_acknowledged" => ReviewAcknowledged {}
        /// The goods are repaired.
        "repair_verified" => RepairVerified {}
        /// A settlement has stood long enough.
        "finality_due" => FinalityDue {}
    }
}
