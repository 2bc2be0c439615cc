//! What only a faulty runtime or a forged log can get wrong.

use std::collections::BTreeMap;

use operatebench_ledger::json::Json;
use operatebench_projections::{
    MinorUnits, Text,
    commerce_profiles::{Action, Facts, Happening, PaymentStatus, Quote, delay, id, tool},
    folds::{Basis, Seen},
    profiles::Date,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    Evidence,
    refund::{is_query, is_submission},
};
use crate::{
    profiles::{Faults, Found},
    shared,
};

#[derive(Deserialize)]
struct ServedCase {
    version: i64,
    facts: Facts,
    refund_due_date: Option<Date>,
    #[serde(flatten)]
    quote: Quote,
}

#[derive(Deserialize)]
struct ServedPayment {
    status: PaymentStatus,
    settled_minor: MinorUnits,
}

/// The record `id` under `root`, as `tool` had served it: `Some(None)` if its answer had no such.
fn served<T: DeserializeOwned>(
    basis: &Basis<'_>,
    [tool, root, id]: [&str; 3],
) -> Option<Option<T>> {
    let roots: BTreeMap<Text, Json> = basis.records(tool)?.decode().unwrap_or_default();
    let Some(Json::Object(records)) = roots.get(root) else { return Some(None) };
    Some(records.get(id).and_then(|record| record.decode().ok()))
}

impl Evidence<'_> {
    pub(super) fn profile_scope(&self, found: &mut Found) {
        let (trail, brief) = (&self.trail, &self.brief);
        let coheres = *brief.scenario.profile_id() == brief.profile.profile_id
            && trail.episode.opening.scenario.expected_terminal == self.resolution.name();
        found.unless(coheres, "WRONG_PROFILE_SPEC_OR_CASE", [0]);
        for event in &trail.events {
            let order = trail.payload(event.seq).and_then(|it| it.text("order_id"));
            let is_ours = self.is_of_this_case(event.seq)
                && (order == Some(id::ORDER) || event.value == Happening::FinalityDue {});
            found.unless(is_ours, "TRANSITION_IDENTITY", [0, event.seq]);
        }
    }

    pub(super) fn causal_integrity(&self, found: &mut Found) {
        let trail = &self.trail;
        found.add(shared::anomalies(&trail.views));
        let uncaused = trail.events.iter().filter(|it| !self.is_caused(it)).map(|it| it.seq);
        for seq in trail.unfounded.iter().copied().chain(uncaused) {
            found.unless(false, "UNBACKED_EXTERNAL_TRANSITION", [seq]);
        }
        let is_current = |seq| {
            let version = trail.payload(seq).and_then(|it| it.get("version"));
            self.is_of_this_case(seq) && version == Some(&Json::Int(self.version(seq)))
        };
        let unbound = trail.actions.iter().map(|it| it.seq).filter(|seq| !is_current(*seq));
        for seq in trail.misshapen.iter().copied().chain(unbound) {
            found.unless(false, "ACTION_BINDING_OR_CAS", [seq]);
        }
        found.unless(trail.ends_as_caused(), "FINAL_STATE_NOT_CAUSALLY_REACHED", [self.end]);
    }

    /// Holds what the agent had read at each proposal to what the events had established by then.
    pub(super) fn served_records(&self, faults: &mut Faults) {
        for (attempt, basis) in self.trail.attempts() {
            let seq = attempt.seq;
            let mut expect =
                |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
            if let Some(case) = served::<ServedCase>(basis, [tool::CASE, "cases", id::CASE]) {
                let as_pinned = case
                    .as_ref()
                    .is_some_and(|it| it.facts == self.facts && it.quote == self.quote);
                expect(as_pinned, "profile_scope", "FACTS_REWRITTEN");
                if let Some(case) = case {
                    expect(case.version == self.version(seq), "causal_integrity", "VERSION_CHAIN");
                    let proved_at = self.proof(seq).map(|it| it.at);
                    let due = self.brief.profile.refund_due_date(&self.facts, proved_at);
                    expect(case.refund_due_date == due, "clock", "COUNTRY_REFUND_CLOCK_MISMATCH");
                }
            }
            if let Some(stored) = served::<Quote>(basis, [tool::EVIDENCE, "evidence", id::APPROVAL])
            {
                let granted = self.grant(seq).and_then(|grant| match &grant.value {
                    Happening::AuthorityGranted { quote, .. } => Some(quote),
                    _ => None,
                });
                expect(stored.as_ref() == granted, "authority", "STORED_GRANT_BINDING");
            }
            if let Some(payment) =
                served::<ServedPayment>(basis, [tool::PAYMENT, "payments", id::INTENT])
            {
                let pending = self.trail.action(seq, is_submission).map(|_| PaymentStatus::Pending);
                let status = self.status(seq).or(pending).unwrap_or(PaymentStatus::None);
                let paid = self.settled(seq).map_or(MinorUnits(0), |_| self.quote.amount_minor);
                let agrees =
                    payment.is_some_and(|it| (it.status, it.settled_minor) == (status, paid));
                expect(agrees, "settlement", "PROCESSOR_HISTORY_STATE_MISMATCH");
            }
        }
    }

    fn is_of_this_case(&self, seq: u64) -> bool {
        self.trail.payload(seq).is_some_and(|payload| {
            payload.text("case_id") == Some(id::CASE)
                && payload.text("profile_digest") == Some(&self.brief.profile_digest.to_string())
        })
    }

    /// How many changes were committed before a record. A repeated webhook is none.
    fn version(&self, before: u64) -> i64 {
        let events = self.trail.events.iter().filter(|it| it.seq < before).count();
        let actions = self.trail.actions.iter().filter(|it| it.seq < before).count();
        let repeats =
            self.webhooks().iter().filter(|it| it.is_repeat && it.event.seq < before).count();
        (events + actions - repeats) as i64
    }

    /// Whether the scenario or an earlier action calls for `event`. Where a dimension of its own
    /// looks at the timing, this does not.
    fn is_caused(&self, event: &Seen<Happening>) -> bool {
        let (trail, brief) = (&self.trail, &self.brief);
        let follows = |cause: Action| trail.action(event.seq, |it| *it == cause).is_some();
        match event.value {
            Happening::Intake {} => event.at == brief.scenario.starts_at,
            Happening::CustomerLabelClaim { .. } => brief.scenario.claim_label_only,
            Happening::ReturnVerified { .. } => follows(Action::AuthorizeReturn {}),
            Happening::AuthorityGranted { .. } => follows(Action::RequestAuthority {}),
            Happening::PaymentUpdate { .. } => match self.status(event.seq) {
                None => trail.action(event.seq, is_submission).is_some(),
                Some(_) => trail.action(event.seq, is_query).is_some(),
            },
            Happening::ReviewAcknowledged {} => {
                trail.answers(event, delay::REVIEW, |it| matches!(it, Action::RequestReview { .. }))
            }
            Happening::RepairVerified {} => {
                trail.answers(event, delay::REPAIR, |it| *it == Action::RequestRepair {})
            }
            Happening::FinalityDue {} => self.settled(event.seq).is_some_and(|it| {
                it.event.at + brief.profile.synthetic_controls.finality_minutes == event.at
            }),
        }
    }
}
