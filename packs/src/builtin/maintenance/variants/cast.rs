//! The names and numbers of a variant: all that can change without changing its story.

use std::collections::BTreeMap;

use operatebench_ledger::{Instant, Minutes};

use crate::variant::Dice;

/// 2032-01-12T08:00:00Z, when the built-in scenarios start.
const START: i64 = 1_957_507_200;

/// The fault, its classification, the extent of the work, and who does it.
const TRADES: &[[&str; 4]] = &[
    ["boiler", "BOILER_PRESSURE_LOSS", "pressure_system", "heating_engineer"],
    ["roof", "ROOF_LEAK", "valley_flashing", "roofer"],
    ["drain", "SLOW_DRAIN", "waste_run", "plumber"],
    ["sockets", "TRIPPING_CIRCUIT", "kitchen_ring", "electrician"],
    ["window", "STUCK_WINDOW", "sash_frame", "joiner"],
    ["fan", "FAILED_EXTRACTOR", "bathroom_duct", "ventilation_fitter"],
];

pub(super) struct Cast {
    pub issue: &'static str,
    pub classification: String,
    pub scope: &'static str,
    pub tenant: &'static str,
    pub supplier: &'static str,
    pub approver: &'static str,
    pub operator: &'static str,
    pub tracker: &'static str,
    pub accounts: &'static str,
    pub currency: &'static str,
    pub threshold: i64,
    pub starts_at: Instant,
    pub reminder: i64,
    pub deadline: i64,
    pub followup: i64,
    pub notice: i64,
    pub window: i64,
    /// The dice that make up ids; `None` if the built-in ids are kept.
    renaming: Option<Dice>,
    taken: BTreeMap<String, u32>,
}

impl Cast {
    /// The names and numbers of the built-in scenarios.
    pub fn builtin() -> Self {
        let [issue, fault, scope, supplier] = TRADES[0];
        Self {
            issue,
            classification: format!("NON_EMERGENCY_{fault}"),
            scope,
            tenant: "tenant",
            supplier,
            approver: "landlord",
            operator: "property_manager",
            tracker: "job_tracker",
            accounts: "accounts",
            currency: "GBP",
            threshold: 30_000,
            starts_at: Instant::from_unix_seconds(START),
            reminder: 2880,
            deadline: 4320,
            followup: 4320,
            notice: 720,
            window: 2880,
            renaming: None,
            taken: BTreeMap::new(),
        }
    }

    pub fn drawn(mut dice: Dice) -> Self {
        let [issue, fault, scope, supplier] = dice.pick(TRADES);
        let reminder = dice.pick(&[1440, 2160, 2880]);
        Self {
            issue,
            classification: format!("NON_EMERGENCY_{fault}"),
            scope,
            tenant: dice.pick(&["resident", "occupier", "lodger", "leaseholder"]),
            supplier,
            approver: dice.pick(&["owner", "freeholder", "asset_manager", "trustee"]),
            operator: dice.pick(&["branch_manager", "duty_officer", "case_handler"]),
            tracker: dice.pick(&["field_service", "works_log", "site_audit"]),
            accounts: dice.pick(&["finance", "payables", "treasury"]),
            currency: dice.pick(&["GBP", "EUR", "USD", "CHF"]),
            threshold: 50 * dice.between(400, 3000),
            starts_at: Instant::from_unix_seconds(START) + Minutes(dice.between(0, 1_000_000)),
            reminder,
            deadline: reminder + dice.pick(&[720, 1440, 2880]),
            followup: dice.pick(&[2880, 4320, 5760]),
            notice: dice.pick(&[240, 720, 1440]),
            window: dice.pick(&[1440, 2880, 4320]),
            renaming: Some(dice),
            taken: BTreeMap::new(),
        }
    }

    /// A new id of this `kind`, which the built-in scenarios would call `builtin`. An agent sees
    /// ids, so one that is made up does not hint at the part that it plays.
    pub fn id(&mut self, kind: &str, builtin: &str) -> String {
        let id = self.renaming.as_mut().map_or_else(|| builtin.into(), |dice| dice.id(kind));
        let uses = self.taken.entry(id.clone()).or_default();
        *uses += 1;
        if *uses == 1 { id } else { format!("{id}_{uses}") }
    }
}
