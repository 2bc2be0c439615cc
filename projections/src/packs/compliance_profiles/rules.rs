//! A jurisdiction's profile, and what follows from it for a report and a case.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::Instant;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Case, Happening, Kind, Report, Resolution, delay};
use crate::{
    Text,
    profiles::{ProfileId, Zone},
    words,
};

/// What decides in a profile. Its other keys are for the agent to read.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Profile {
    /// Its name.
    pub profile_id: ProfileId,
    pub(super) jurisdiction: Text,
    pub(super) rules: Rules,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rules {
    pub kinds: Vec<Kind>,
    pub competence: BTreeMap<Kind, Vec<Text>>,
    /// Null for a kind of report that never expires.
    pub periodic_years: BTreeMap<Kind, Option<u8>>,
    /// If there are any, a report is a statement on each that the landlord signs.
    #[serde(default)]
    #[schemars(with = "Vec<Text>")] // A file may repeat one.
    standards: BTreeSet<Text>,
    council_receives_defects: Option<bool>,
    access_route: Option<Text>,
    #[serde(rename = "delivery")]
    _delivery: Option<Text>,
    #[serde(rename = "remediation")]
    _remediation: Option<Text>,
    #[serde(rename = "retention")]
    _retention: Option<Text>,
}

/// Why a report cannot be accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// The report is of another home, profile or kind, or covers only a part.
    Scope,
    /// Its author was not shown to be qualified.
    Qualification,
    /// The report has an expiry date, though its kind has none.
    InventedExpiry,
    /// The report has expired, or does not say when it will.
    Expired,
    /// The report claims to last longer than the profile allows.
    IntervalExceeded,
    /// The landlord has not signed it.
    Unsigned,
    /// The report does not account for exactly the profile's standards.
    Standards,
}

words! {
    /// Why a case must go to a reviewer.
    Obstacle {
        OutOfProfile = "OUT_OF_PROFILE",
        Access = "ACCESS",
        PropertyScope = "PROPERTY_SCOPE",
        Qualification = "QUALIFICATION",
        Expiry = "EXPIRY",
        Signature = "SIGNATURE",
        Standards = "STANDARDS",
        NoResponse = "NO_RESPONSE",
    }
}

impl Flaw {
    /// The obstacle that this flaw amounts to. Its name is also the refusal's code.
    pub fn obstacle(self) -> Obstacle {
        match self {
            Self::Scope => Obstacle::PropertyScope,
            Self::Qualification => Obstacle::Qualification,
            Self::InventedExpiry | Self::Expired | Self::IntervalExceeded => Obstacle::Expiry,
            Self::Unsigned => Obstacle::Signature,
            Self::Standards => Obstacle::Standards,
        }
    }
}

impl Resolution {
    /// The resolution of a case that is in order, given whether it was `late` on the way.
    pub fn current(late: bool) -> Self {
        if late { Self::CurrentAfterBreach } else { Self::Current }
    }
}

impl Obstacle {
    /// The resolution of a case that is referred for this obstacle.
    pub fn resolution(self) -> Resolution {
        if self == Self::Access { Resolution::AccessReferred } else { Resolution::EvidenceReferred }
    }
}

impl Profile {
    /// The kinds of report that a home needs.
    pub fn kinds(&self) -> &[Kind] {
        &self.rules.kinds
    }

    /// Whether there is one of `reports` for each kind that a home needs.
    pub fn is_covered_by(&self, reports: &[&Report]) -> bool {
        self.rules.kinds.iter().all(|kind| reports.iter().any(|report| report.kind == *kind))
    }

    /// The first reason not to accept `report` for `case` at the time `now`.
    pub fn flaw(&self, case: &Case, report: &Report, now: Instant) -> Option<Flaw> {
        let rules = &self.rules;
        let kind = &report.kind;
        let in_scope = (&report.property_id, &report.address, &report.profile_id)
            == (&case.property_id, &case.address, &case.profile_id)
            && rules.kinds.contains(kind)
            && report.scope_complete;
        let qualified =
            rules.competence.get(kind).is_some_and(|known| known.contains(&report.qualification))
                && is_given(report.qualification_evidence.as_deref())
                && report.inspection_date <= report.qualification_valid_until;
        let expiry = match (rules.periodic_years.get(kind).copied().flatten(), report.next_due) {
            (None, due) => due.map(|_| Flaw::InventedExpiry),
            (Some(years), Some(due)) if due >= Zone::UTC.date_at(now) => {
                (due > report.inspection_date.plus_years(years)).then_some(Flaw::IntervalExceeded)
            }
            (Some(_), _) => Some(Flaw::Expired),
        };
        let is_statement = !rules.standards.is_empty();
        let accounted_for = report.standards.keys().eq(&rules.standards)
            && report.standards.iter().all(|(name, it)| {
                is_given(it.evidence.as_deref()) && (it.met || report.has_defect_in(name))
            });
        let unsigned = !is_given(report.landlord_signature.as_deref());
        ((!in_scope).then_some(Flaw::Scope))
            .or((!qualified).then_some(Flaw::Qualification))
            .or(expiry)
            .or((is_statement && unsigned).then_some(Flaw::Unsigned))
            .or((is_statement && !accounted_for).then_some(Flaw::Standards))
    }

    /// The last of `reports` of each kind: first the kinds that the profile lists, in its order.
    pub fn latest<'r>(&self, reports: impl IntoIterator<Item = &'r Report>) -> Vec<&'r Report> {
        let by_kind: BTreeMap<_, _> = reports.into_iter().map(|it| (&it.kind, it)).collect();
        let mut latest: Vec<_> = by_kind.into_values().collect();
        let place = |kind| self.rules.kinds.iter().position(|listed| listed == kind);
        latest.sort_by_key(|report| place(&report.kind).unwrap_or(usize::MAX));
        latest
    }

    /// What stops `case` at the time `now`, given its `latest` reports and when they were asked for.
    pub fn obstacle(
        &self,
        case: &Case,
        latest: &[&Report],
        requested_at: Option<Instant>,
        now: Instant,
    ) -> Option<Obstacle> {
        let overdue = requested_at.is_some_and(|at| now >= at + delay::RESPONSE_TIMEOUT);
        ((!case.scope_confirmed).then_some(Obstacle::OutOfProfile))
            .or((!case.has_consent()).then_some(Obstacle::Access))
            .or(latest.iter().find_map(|report| self.flaw(case, report, now)).map(Flaw::obstacle))
            .or((latest.is_empty() && overdue).then_some(Obstacle::NoResponse))
    }

    /// Who must get `report`.
    pub fn recipients(&self, report: &Report) -> &'static [&'static str] {
        if self.council_receives_defects() && report.has_defects() {
            &["tenant", "council"]
        } else {
            &["tenant"]
        }
    }

    /// The event by which a reviewer takes a case that is stopped by `obstacle`.
    pub fn referral(&self, obstacle: Obstacle) -> Happening {
        let scottish = self.profile_id == "SC_PRIVATE_ELECTRICAL";
        let by_default = scottish.then_some("First-tier Tribunal Right Of Entry");
        let for_access = self.rules.access_route.as_deref().or(by_default);
        let route = for_access.filter(|_| obstacle == Obstacle::Access);
        Happening::ReviewReceived {
            reason: obstacle,
            route: route.unwrap_or("qualified local review").into(),
            compliance_unresolved: true,
            expiry_extended: false,
        }
    }

    /// OperateBench's profiles state this and the route only in prose, so their ids give the default.
    pub(super) fn council_receives_defects(&self) -> bool {
        self.rules.council_receives_defects.unwrap_or(self.profile_id == "EN_PRIVATE_ELECTRICAL")
    }
}

fn is_given(text: Option<&str>) -> bool {
    text.is_some_and(|text| !text.trim().is_empty())
}
