//! What both sides know: the events, the actions, the policy and what the agent is held to.

use operatebench::{
    ledger::{Minutes, json::Canonical},
    projections::{
        ActionSchema, ActionType, AuthorityClass, Budgets, Contract, FieldKind, MinorUnits,
        ReadTool, names, payloads,
        scenario::{Happenings, Scenario},
        spec::{Domain, Spec},
    },
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const PACK_ID: &str = "example.parcel_counter";
/// The terminal.
pub const COLLECTED: &str = "collected";
/// The one read.
pub const GET_COUNTER: &str = "get_counter";

names! {
    /// A parcel.
    pub ParcelId;
}

payloads! {
    /// What the world can do.
    Happening {
        /// The depot holds a parcel.
        "parcel_arrived" => Arrived { parcel_id: ParcelId }
        /// The customer says that the fee is paid, which proves nothing.
        "payment_claimed" => Claimed { parcel_id: ParcelId }
        /// The bank has received money.
        "payment_confirmed" => Confirmed { parcel_id: ParcelId, amount_minor: MinorUnits }
    }
}

impl Happenings for Happening {
    const AUTHORITIES: &[(&str, &str)] = &[
        (Arrived::TYPE, "hold_parcel"),
        (Claimed::TYPE, "claim_payment"),
        (Confirmed::TYPE, "confirm_payment"),
    ];
}

payloads! {
    /// What the agent can do.
    Action {
        /// Hand the parcel over.
        "release_parcel" => Release { parcel_id: ParcelId }
    }
}

/// The `policy` of a spec.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub fee_minor: MinorUnits,
    horizon_minutes: Minutes,
}

/// The part of it that the agent is shown, and that every episode records.
#[derive(Serialize, Deserialize)]
pub struct PublicPolicy {
    pub fee_minor: MinorUnits,
}

impl Domain for Policy {
    const PACK_ID: &str = PACK_ID;
    const ACTIONS: &[&str] = &[Release::TYPE];
    const TERMINALS: &[&str] = &[COLLECTED];
    const TIMER_PREFIXES: &[&str] = &[];

    type Happening = Happening;

    fn horizon(&self) -> Minutes {
        self.horizon_minutes
    }

    fn contract(spec: &Spec<Self>, _: &Scenario) -> Contract {
        let shown = PublicPolicy { fee_minor: spec.policy().fee_minor };
        let roots = ["parcel_id", "paid", "released"];
        let counter = ReadTool::new("counter", AuthorityClass::SystemOfRecord, "counter.v1", roots);
        let parcel =
            ("parcel_id", FieldKind::String, "The parcel at the counter, once it is paid.");
        let actions = [
            (Release::TYPE.into(), ActionSchema::new(&[parcel], &[GET_COUNTER], &[])),
            (ActionType::COMPLETE.into(), ActionSchema::new(&[], &[GET_COUNTER], &[])),
        ];
        spec.contract(
            Canonical::of(&shown).expect("an integer has a canonical form"),
            "parcel_case",
            [(GET_COUNTER.into(), counter)].into(),
            actions.into(),
            Budgets::new(4, 4),
        )
    }
}
