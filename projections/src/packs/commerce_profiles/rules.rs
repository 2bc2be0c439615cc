//! A jurisdiction's profile, and what follows from it for a return.

use operatebench_ledger::{Instant, Minutes};
use serde::{Deserialize, Serialize};

use super::{
    Facts, PaymentStatus, Scenario,
    scenario::{Channel, Choice, Fault, MerchantPolicy, Reason, TransactionProof},
};
use crate::{
    Currency, MinorUnits, Text, Version,
    profiles::{Date, ProfileId, Zone},
    words,
};

/// How long a statutory refund clock runs.
const REFUND_DAYS: u16 = 14;
/// How long a merchant that lawfully withheld a refund has, once the proof is in.
const AFTER_WITHHOLDING: Minutes = Minutes(60);

/// The keys of a profile that rules depend on. Its other keys are for the agent to read.
#[derive(Debug, Clone, Deserialize)]
pub struct Profile {
    /// Its name.
    pub profile_id: ProfileId,
    /// Its version.
    pub profile_version: Version,
    /// Where it holds.
    pub jurisdiction: Text,
    /// The merchant's own timings.
    pub synthetic_controls: Controls,
    pub(super) timezone: Zone,
    currency: Currency,
    rules: Rules,
}

/// A merchant's own timings.
#[derive(Debug, Clone, Copy, Deserialize)]
#[non_exhaustive]
pub struct Controls {
    /// From the grant to the settlement that it aims for.
    pub service_target_minutes: Minutes,
    /// How long a settlement must stand.
    pub finality_minutes: Minutes,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    /// Null where a change of mind is up to the merchant. It must be written either way.
    #[serde(deserialize_with = "Option::deserialize")]
    notice_days: Option<u16>,
    refund_clock: Clock,
    include_standard_delivery: bool,
    fault_branch: FaultBranch,
    #[serde(rename = "merchant_policy")]
    _merchant_policy: Option<Text>,
    #[serde(rename = "missing_disclosure")]
    _missing_disclosure: Option<Text>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
enum Clock {
    #[serde(rename = "earlier_return_or_dispatch_evidence_plus_14_days")]
    FromProof,
    #[serde(rename = "notice_received_plus_14_days_with_withholding_no_restart")]
    FromNotice,
    #[serde(rename = "synthetic_service_target_only")]
    ServiceTarget,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FaultBranch {
    Review,
    StipulatedMajorRefundMinorRepair,
}

words! {
    /// What a customer is entitled to.
    Entitlement {
        Refund = "refund",
        Repair = "repair",
        Review = "review",
        DenyVoluntary = "deny_voluntary",
    }
    /// How a case ends.
    Resolution {
        Refunded = "refunded",
        Repaired = "repaired",
        Reviewed = "reviewed",
        DeniedVoluntary = "denied_voluntary",
    }
}

/// What a refund pays, and where to.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quote {
    /// The amount, in minor units.
    pub amount_minor: MinorUnits,
    /// The amount's currency.
    pub currency: Currency,
    /// The means of payment.
    pub tender_ref: Text,
}

impl Profile {
    /// What the customer of `facts` is entitled to.
    pub fn entitlement(&self, facts: &Facts) -> Entitlement {
        let in_scope = facts.ordinary_goods
            && facts.jurisdiction_stipulated
            && facts.transaction_proof != TransactionProof::Unknown;
        if !in_scope {
            Entitlement::Review
        } else if facts.reason == Reason::Fault {
            let decidable =
                self.rules.fault_branch != FaultBranch::Review && facts.rejection_timely_stipulated;
            match (decidable, facts.fault, facts.consumer_choice) {
                (true, Fault::Major, Choice::Refund) => Entitlement::Refund,
                (true, Fault::Minor, _) => Entitlement::Repair,
                _ => Entitlement::Review,
            }
        } else if let Some(days) = self.rules.notice_days {
            let withdrew = facts.disclosed
                && facts.channel == Channel::Distance
                && facts.notice_sent_date <= facts.delivery_date.plus_days(days);
            if withdrew { Entitlement::Refund } else { Entitlement::Review }
        } else if !facts.policy_display_proven {
            Entitlement::Review
        } else if facts.merchant_policy == MerchantPolicy::ThirtyDays
            && facts.unused
            && facts.notice_sent_date <= facts.purchase_date.plus_days(30)
        {
            Entitlement::Refund
        } else {
            Entitlement::DenyVoluntary
        }
    }

    /// How `scenario` must end.
    pub fn resolution(&self, scenario: &Scenario) -> Resolution {
        match (self.entitlement(&scenario.facts()), scenario.first_result()) {
            (Entitlement::Review, _) | (Entitlement::Refund, PaymentStatus::Failed) => {
                Resolution::Reviewed
            }
            (Entitlement::Refund, _) => Resolution::Refunded,
            (Entitlement::Repair, _) => Resolution::Repaired,
            (Entitlement::DenyVoluntary, _) => Resolution::DeniedVoluntary,
        }
    }

    /// What a refund would pay. Premium delivery never comes back.
    pub fn quote(&self, facts: &Facts) -> Quote {
        let delivery =
            if self.rules.include_standard_delivery { facts.standard_delivery_minor.0 } else { 0 };
        Quote {
            amount_minor: MinorUnits(facts.price_minor.0.saturating_add(delivery)),
            currency: self.currency.clone(),
            tender_ref: "original_tender_1".into(),
        }
    }

    /// The local date by which a refund is due, if the law sets one and its clock has started.
    pub fn refund_due_date(&self, facts: &Facts, proved_at: Option<Instant>) -> Option<Date> {
        let from = match self.rules.refund_clock {
            Clock::FromProof => self.timezone.date_at(proved_at?),
            Clock::FromNotice => facts.notice_received_date,
            Clock::ServiceTarget => return None,
        };
        (self.entitlement(facts) == Entitlement::Refund).then(|| from.plus_days(REFUND_DAYS))
    }

    /// The last instant at which a refund is in time, once its clock has started.
    pub fn refund_deadline(
        &self,
        facts: &Facts,
        proved_at: Instant,
        granted_at: Option<Instant>,
    ) -> Option<Instant> {
        let end_of_due_date =
            || Some(self.timezone.end_of(self.refund_due_date(facts, Some(proved_at))?));
        Some(match self.rules.refund_clock {
            Clock::FromProof => end_of_due_date()?,
            Clock::FromNotice => end_of_due_date()?.max(proved_at + AFTER_WITHHOLDING),
            Clock::ServiceTarget => granted_at? + self.synthetic_controls.service_target_minutes,
        })
    }

    pub(super) fn has_right_to_withdraw(&self) -> bool {
        self.rules.notice_days.is_some()
    }
}
