//! A home, the reports on it, and a scenario made of those.

use std::collections::BTreeMap;

use operatebench_ledger::{Instant, Minutes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Happening;
use crate::{
    Text, names,
    profiles::{Date, ProfileId},
};

names! {
    /// A report, or the confirmation of its repairs.
    pub DocumentId;
    /// What a report is about, such as `gas`.
    pub Kind;
}

/// The code of a finding that only recommends.
const RECOMMENDATION: &str = "C3";

/// A scenario as its spec writes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scenario {
    /// Its profile.
    pub profile_id: ProfileId,
    /// The case.
    pub initial: Case,
    /// What the inspector reports.
    pub reports: Vec<Report>,
    /// The report that reopens the case after its first provisional close.
    pub replacement: Option<Report>,
    /// How long the inspector takes; null for ever, which must be written.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(required, extend("type" = ["integer", "null"]))]
    pub response_delay_minutes: Option<Minutes>,
}

/// A home whose checks are due.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// The last instant at which a receipt is in time.
    pub delivery_due: Instant,
    /// The last instant at which a verification is in time.
    pub remedy_due: Instant,
    pub(super) property_id: Text,
    pub(super) profile_id: ProfileId,
    pub(super) address: Text,
    pub(super) scope_confirmed: bool,
    access: Text,
    #[serde(default)]
    access_log: Vec<Text>,
    tenant_actor: Option<Text>,
    #[serde(default)]
    prior_due: BTreeMap<Kind, Option<Date>>,
    disclosure: Option<Disclosure>,
    delivery_deadline_basis: Option<Text>,
    remedy_deadline_basis: Option<Text>,
}

impl Case {
    /// Its profile.
    pub fn profile_id(&self) -> &ProfileId {
        &self.profile_id
    }

    /// Whether the tenant lets people in.
    pub fn has_consent(&self) -> bool {
        self.access == "consented"
    }

    /// The event that confirms the repair of all that `report` found. A repair renews nothing.
    pub fn verification(&self, report: &Report) -> Happening {
        Happening::VerificationReceived {
            document_id: report.document_id.clone(),
            verification_id: report.confirmation(),
            property_id: self.property_id.clone(),
            defects_resolved: report.defects(),
            qualified: true,
            standards_met: true,
            next_due_unchanged: report.next_due,
        }
    }
}

/// What the tenant was told before the tenancy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Disclosure {
    last_check_dates: BTreeMap<Kind, Date>,
    outstanding_recommendations: Vec<Text>,
    delivered_before_agreement: bool,
}

/// An inspector's report.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// Its id.
    pub document_id: DocumentId,
    /// The report that it replaces.
    pub supersedes: Option<DocumentId>,
    /// What it is about.
    pub kind: Kind,
    /// When the next inspection is due.
    pub next_due: Option<Date>,
    pub(super) property_id: Text,
    pub(super) address: Text,
    pub(super) profile_id: ProfileId,
    pub(super) inspection_date: Date,
    pub(super) qualification: Text,
    pub(super) qualification_evidence: Option<String>,
    pub(super) qualification_valid_until: Date,
    pub(super) scope_complete: bool,
    pub(super) landlord_signature: Option<String>,
    #[serde(default)]
    pub(super) standards: BTreeMap<Text, Standard>,
    #[serde(default)]
    findings: Vec<Remark>,
    version: Option<u32>,
    issued_at: Option<Instant>,
    issuer: Option<Text>,
    scope_evidence: Option<String>,
    remedy_due: Option<Instant>,
    content_hash: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Standard {
    pub met: bool,
    pub evidence: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remark {
    id: Text,
    code: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    standard: Option<Text>,
}

impl Report {
    /// The ids of the findings that must be put right.
    pub fn defects(&self) -> Vec<Text> {
        self.serious().map(|finding| finding.id.clone()).collect()
    }

    /// Whether the report has findings that must be put right.
    pub fn has_defects(&self) -> bool {
        self.serious().next().is_some()
    }

    /// What its recipients must get.
    pub fn bundle(&self) -> Vec<DocumentId> {
        let confirmation = self.has_defects().then(|| self.confirmation());
        std::iter::once(self.document_id.clone()).chain(confirmation).collect()
    }

    /// The key of its delivery to `recipient`.
    pub fn delivery_key(&self, recipient: &str) -> Text {
        format!("{}:{recipient}", self.document_id).into()
    }

    /// The event that confirms that delivery.
    pub fn receipt(&self, recipient: &str) -> Happening {
        let (key, bundle) = (self.delivery_key(recipient), self.bundle());
        Happening::DeliveryReceived { key, bundle, recipient: recipient.into() }
    }

    fn confirmation(&self) -> DocumentId {
        format!("confirmation-{}", self.document_id).into()
    }

    pub(super) fn has_defect_in(&self, standard: &Text) -> bool {
        self.serious().any(|finding| finding.standard.as_ref() == Some(standard))
    }

    fn serious(&self) -> impl Iterator<Item = &Remark> {
        self.findings.iter().filter(|finding| finding.code != RECOMMENDATION)
    }
}
