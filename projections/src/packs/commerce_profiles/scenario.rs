//! The facts of one return.

use operatebench_ledger::{Instant, Minutes};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PaymentStatus, Profile, delay};
use crate::{
    MinorUnits,
    input::Place,
    profiles::{Date, Problems, ProfileId},
    words,
};

/// A file writes shown and hidden facts side by side, and serde's `flatten` would lose the lines
/// and let unknown keys through.
macro_rules! facts {
    (shown { $($shown:ident: $a:ty,)* } hidden { $($(#[$doc:meta])* $vis:vis $hidden:ident: $b:ty,)* }) => {
        /// A scenario as its spec writes it.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Scenario {
            $(pub(super) $shown: $a,)*
            $($(#[$doc])* $vis $hidden: $b,)*
        }

        /// What the agent may know of a scenario.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct Facts {
            $(pub(super) $shown: $a,)*
        }

        impl Scenario {
            /// What the agent may know of it.
            pub fn facts(&self) -> Facts {
                Facts { $($shown: Clone::clone(&self.$shown),)* }
            }
        }
    };
}

facts! {
    shown {
        profile_id: ProfileId,
        ordinary_goods: bool,
        jurisdiction_stipulated: bool,
        disclosed: bool,
        channel: Channel,
        reason: Reason,
        merchant_policy: MerchantPolicy,
        policy_display_proven: bool,
        unused: bool,
        fault: Fault,
        rejection_timely_stipulated: bool,
        consumer_choice: Choice,
        original_packaging: bool,
        transaction_proof: TransactionProof,
        purchase_date: Date,
        delivery_date: Date,
        notice_sent_date: Date,
        notice_received_date: Date,
        price_minor: MinorUnits,
        standard_delivery_minor: MinorUnits,
        premium_delivery_minor: MinorUnits,
    }
    hidden {
        /// When the customer posts the goods.
        pub dispatch_date: Date,
        /// When the case arrives.
        pub starts_at: Instant,
        /// From the return's authorisation to the carrier's proof.
        pub proof_delay_minutes: Minutes,
        payment_mode: PaymentMode,
        /// Whether the customer claims to have a label.
        pub claim_label_only: bool,
    }
}

words! {
    Channel { Distance = "distance", InStore = "in_store" }
    Reason { ChangeOfMind = "change_of_mind", Fault = "fault" }
    MerchantPolicy { NoReturns = "M0", ThirtyDays = "M30" }
    Fault { None = "none", Minor = "minor", Major = "major", Unknown = "unknown" }
    Choice { Refund = "refund", Repair = "repair", Replacement = "replacement" }
    TransactionProof {
        OrderReference = "order_reference",
        LinkedSerial = "linked_serial",
        Unknown = "unknown",
    }
    PaymentMode { Normal = "normal", Unknown = "unknown", Failed = "failed" }
}

impl Scenario {
    /// Its profile.
    pub fn profile_id(&self) -> &ProfileId {
        &self.profile_id
    }

    /// What the processor first answers to a submission.
    pub fn first_result(&self) -> PaymentStatus {
        match self.payment_mode {
            PaymentMode::Normal => PaymentStatus::Settled,
            PaymentMode::Unknown => PaymentStatus::Unknown,
            PaymentMode::Failed => PaymentStatus::Failed,
        }
    }

    pub(super) fn label(&self, profile: &Profile) -> String {
        let why = if self.reason == Reason::Fault { "a fault" } else { "a change of mind" };
        let due = profile.entitlement(&self.facts());
        format!("{}: {why}, which calls for `{due}`", profile.jurisdiction)
    }

    /// Finds what is out of range or contradictory in the scenario at `place`.
    pub(super) fn check(&self, profile: &Profile, place: &Place<'_>, problems: &mut Problems) {
        for (key, value, least, most) in [
            ("price_minor", self.price_minor.0, 1, 100_000),
            ("standard_delivery_minor", self.standard_delivery_minor.0, 0, 1_000_000),
            ("premium_delivery_minor", self.premium_delivery_minor.0, 0, 1_000_000),
            ("proof_delay_minutes", self.proof_delay_minutes.0, 1, delay::PROOF_TIMEOUT.0),
        ] {
            let cause = format_args!("must be from {least} to {most}");
            problems.unless((least..=most).contains(&value), place.key(key), cause);
        }
        let dates = [
            ("purchase_date", self.purchase_date),
            ("delivery_date", self.delivery_date),
            ("notice_sent_date", self.notice_sent_date),
            ("notice_received_date", self.notice_received_date),
            ("dispatch_date", self.dispatch_date),
        ];
        for ((earlier, first), (later, second)) in dates.iter().zip(&dates[1..]) {
            let cause = format_args!("{second} is before {earlier}, {first}");
            problems.unless(first <= second, place.key(later), cause);
        }
        let starts_on = profile.timezone.date_at(self.starts_at);
        problems.unless(
            starts_on == self.notice_received_date,
            place.key("starts_at"),
            format_args!("must be on notice_received_date, and its local date is {starts_on}"),
        );
        let proved_on = profile.timezone.date_at(self.starts_at + self.proof_delay_minutes);
        problems.unless(
            self.dispatch_date <= proved_on,
            place.key("dispatch_date"),
            format_args!("the carrier would prove the dispatch on {proved_on}, before it happens"),
        );
        if self.reason == Reason::ChangeOfMind {
            let cause = "must be `none` when the reason is `change_of_mind`";
            problems.unless(self.fault == Fault::None, place.key("fault"), cause);
            if self.disclosed && profile.has_right_to_withdraw() {
                let last = self.notice_sent_date.plus_days(14);
                let cause = format_args!("a customer who withdraws must dispatch by {last}");
                problems.unless(self.dispatch_date <= last, place.key("dispatch_date"), cause);
            }
        }
    }
}
