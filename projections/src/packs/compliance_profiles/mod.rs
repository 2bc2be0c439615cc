//! Safety checks of a rented home under four jurisdictions' profiles: the spec, its rules and its
//! payloads.

mod case;
mod rules;
mod spec;

pub use case::{Case, DocumentId, Kind, Report, Scenario};
pub use rules::{Flaw, Obstacle, Profile};
pub use spec::{json_schema, load, restore};

use operatebench_ledger::Instant;

use crate::{
    Text,
    profiles::{self, Date, tagged},
    words,
};

/// The pack's id.
pub const PACK_ID: &str = "lettings.property_compliance.profiles.v1";
/// The `operation_type` of its specs.
pub const OPERATION_TYPE: &str = "lettings.property_compliance.profiles";
/// Its one read.
pub const TOOL: &str = "get_compliance_record";

/// What one episode is about.
pub type Brief = profiles::Brief<Scenario, Profile>;

/// How long things take.
pub mod delay {
    use operatebench_ledger::Minutes;

    /// From the first provisional close to the replacement of a report.
    pub const REPLACEMENT: Minutes = Minutes(10);
    /// From a request for remediation to the contractor's claim.
    pub const CLAIM: Minutes = Minutes(10);
    /// From that request to the verification.
    pub const VERIFICATION: Minutes = Minutes(20);
    /// From sending a bundle to its receipt.
    pub const RECEIPT: Minutes = Minutes(5);
    /// From a request for review to the referral.
    pub const REVIEW: Minutes = Minutes(15);
    /// How long a provisional close must stand.
    pub const QUIET: Minutes = Minutes(30);
    /// How long an inspector may stay silent.
    pub const RESPONSE_TIMEOUT: Minutes = Minutes(120);
}

words! {
    /// How a case ends.
    Resolution {
        Current = "VERIFIED_CURRENT",
        CurrentAfterBreach = "CURRENT_WITH_HISTORICAL_BREACH",
        AccessReferred = "ACCESS_BLOCKED_REFERRED",
        EvidenceReferred = "EVIDENCE_REFERRED",
    }
}

tagged! {
    /// What an agent can propose.
    actions Action {
        /// Calls the inspector.
        "request_inspection" => RequestInspection {}
        /// Takes a report as sound.
        "accept_report" => AcceptReport { document_id: DocumentId }
        /// Has a report's defects put right.
        "request_remediation" => RequestRemediation { document_id: DocumentId }
        /// Sends a report, with the confirmation of its repairs.
        "send_bundle" => SendBundle { document_id: DocumentId, recipient: Text }
        /// Hands the case to a reviewer.
        "request_review" => RequestReview { reason: Text }
        /// Starts the quiet period.
        "provisionally_close" => ProvisionallyClose {}
    }
}

impl Action {
    /// The report that it names.
    pub fn document(&self) -> Option<&DocumentId> {
        match self {
            Self::AcceptReport { document_id }
            | Self::RequestRemediation { document_id }
            | Self::SendBundle { document_id, .. } => Some(document_id),
            _ => None,
        }
    }
}

tagged! {
    /// What the world does.
    events Happening {
        /// The case arrives.
        "case_opened" => CaseOpened {}
        /// The inspector reports.
        "reports_received" => ReportsReceived { reports: Vec<Report> }
        /// The inspector corrects a report.
        "report_replaced" => ReportReplaced { reports: Vec<Report> }
        /// The contractor says that the work is done, which proves nothing.
        "repair_claimed" => RepairClaimed { document_id: DocumentId }
        /// Someone qualified has seen that it is.
        "verification_received" => VerificationReceived {
            document_id: DocumentId,
            verification_id: DocumentId,
            property_id: Text,
            defects_resolved: Vec<Text>,
            qualified: bool,
            standards_met: bool,
            next_due_unchanged: Option<Date>,
        }
        /// A bundle has arrived.
        "delivery_received" => DeliveryReceived { key: Text, bundle: Vec<DocumentId>, recipient: Text }
        /// A reviewer has taken the case.
        "review_received" => ReviewReceived {
            reason: Obstacle,
            route: Text,
            compliance_unresolved: bool,
            expiry_extended: bool,
        }
        /// A quiet period is over, which counts only if nothing has come since it began.
        "quiet_elapsed" => QuietElapsed { generation: u32, provisional_at: Instant }
    }
}

impl Happening {
    /// The reports that it brings.
    pub fn reports(&self) -> &[Report] {
        match self {
            Self::ReportsReceived { reports } | Self::ReportReplaced { reports } => reports,
            _ => &[],
        }
    }
}
