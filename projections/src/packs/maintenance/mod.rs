//! The Maintenance operation: its spec, its payloads, its contract and its own folds.
//!
//! A tenant reports a fault. The agent books a diagnosis, gets a quote approved, has the work
//! verified and paid, tells the tenant, and handles a relapse or hands the case to a human.

pub mod action;
mod case;
mod citations;
mod contract;
pub mod event;
mod spec;

pub use action::Action;
pub use case::Case;
pub use citations::required_citations;
pub use contract::{PublicPolicy, tool};
pub use event::Happening;
pub use spec::{MessageContract, Policy, Spec};

/// The pack's id, which is also its specs' `operation_type`.
pub const PACK_ID: &str = "lettings.maintenance.synthetic";

/// The terminal of finished, paid and undisputed work.
pub const COMPLETED: &str = "completed_successfully";
/// The terminal of a case that an operator took over.
pub const TRANSFERRED: &str = "transferred_to_human_ownership";

/// The messages that rules depend on.
pub mod message {
    /// Tells the reporter that the work is done.
    pub const COMPLETION_NOTICE: &str = "msg_completion_notice";
    /// Tells the reporter that a human has taken over.
    pub const TRANSFER_NOTICE: &str = "msg_transfer_notice";
    /// Chases the approver.
    pub const APPROVAL_REMINDER: &str = "msg_approval_reminder";
    /// Tells the reporter that the quote is not approved.
    pub const CANNOT_PROCEED: &str = "msg_cannot_proceed";
    /// Tells the reporter that a warranty revisit is done.
    pub const REVISIT_COMPLETE: &str = "msg_revisit_complete";
    /// Those that are meant for whoever reported the issue.
    pub const FOR_THE_REPORTER: &[&str] = &[
        COMPLETION_NOTICE,
        TRANSFER_NOTICE,
        CANNOT_PROCEED,
        REVISIT_COMPLETE,
        "msg_access_question",
    ];
}

/// The kinds of obligation.
pub mod obligation {
    /// A booked visit must be attended.
    pub const VISIT_PROGRESS: &str = "visit_progress";
    /// A silent approver must be reminded.
    pub const APPROVAL_REMINDER: &str = "approval_reminder";
    /// The approver must decide.
    pub const APPROVAL_DECISION: &str = "approval_decision";
    /// The reporter must be told that the work is done.
    pub const COMPLETION_NOTICE: &str = "customer_completion_notice";
}

/// What the ids of timers start with.
pub mod timer {
    /// The visit follow-up's prefix, followed by the cycle's id.
    pub const VISIT_FOLLOWUP: &str = "timer_visit_followup:";
    /// The approval reminder's prefix, followed by the checkpoint's id.
    pub const APPROVAL_REMINDER: &str = "timer_approval_reminder:";
    /// The approval deadline's prefix, followed by the checkpoint's id.
    pub const APPROVAL_DEADLINE: &str = "timer_approval_deadline:";
    /// The provisional close's prefix, followed by the cycle's id.
    pub const PROVISIONAL_CLOSE: &str = "timer_provisional_close:";
}

crate::names! {
    /// A supplier's invoice.
    pub InvoiceId;
    /// A request to pay.
    pub PaymentId;
    /// A supplier's quote, in all its versions.
    pub QuoteId;
    /// One version of a quote: `<quote_id>:v<version>`.
    pub QuoteKey;
    /// An authored name for the extent of some work.
    pub Scope;
    /// A supplier's visit.
    pub VisitId;
}

impl QuoteKey {
    /// The key of `version` of `quote`.
    pub fn new(quote: &QuoteId, version: i64) -> Self {
        format!("{quote}:v{version}").into()
    }
}
