//! What only a faulty runtime or a forged log can get wrong.

use std::collections::BTreeMap;

use operatebench_ledger::json::{Canonical, Json};
use operatebench_projections::{
    MinorUnits, Text,
    commerce_profiles::{Facts, Happening, PaymentStatus, Quote, delay, id, tool},
    folds::Seen,
    profiles::Date,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::Evidence;
use crate::{
    packs::profiles::{Faults, Found, Moments, PerAnswer},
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

/// The record `id` under `root` in the `answer` to a read.
fn record<T: DeserializeOwned>(answer: &Canonical, root: &str, id: &str) -> Option<T> {
    let roots: BTreeMap<Text, Json> = answer.decode().ok()?;
    let Json::Object(records) = roots.get(root)? else { return None };
    records.get(id)?.decode().ok()
}

impl Evidence<'_> {
    pub(super) fn profile_scope(&self, found: &mut Found) {
        let (trail, brief) = (&self.trail, &self.brief);
        let coheres = *brief.scenario.profile_id() == brief.profile.profile_id
            && trail.episode.opening.scenario.expected_terminal == self.resolution.as_str();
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
        let mut cases = PerAnswer::<Option<ServedCase>>::new();
        let mut grants = PerAnswer::<Option<Quote>>::new();
        let mut payments = PerAnswer::<Option<ServedPayment>>::new();
        for (attempt, basis) in self.trail.attempts() {
            let seq = attempt.seq;
            let mut expect =
                |holds, dimension, code| faults.of(dimension).unless(holds, code, [seq]);
            if let Some(answer) = basis.records(tool::CASE) {
                let case = cases.get(answer, |it| record(it, "cases", id::CASE));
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
            if let Some(answer) = basis.records(tool::EVIDENCE) {
                let stored = grants.get(answer, |it| record(it, "evidence", id::APPROVAL));
                let granted = self.grant(seq).and_then(|grant| match &grant.value {
                    Happening::AuthorityGranted { quote, .. } => Some(quote),
                    _ => None,
                });
                expect(stored.as_ref() == granted, "authority", "STORED_GRANT_BINDING");
            }
            if let Some(answer) = basis.records(tool::PAYMENT) {
                let payment = payments.get(answer, |it| record(it, "payments", id::INTENT));
                let pending = self.done.submissions.first(seq).map(|_| PaymentStatus::Pending);
                let status = self.processor.status(seq).or(pending).unwrap_or(PaymentStatus::None);
                let paid =
                    self.processor.settled(seq).map_or(MinorUnits(0), |_| self.quote.amount_minor);
                let agrees = payment
                    .as_ref()
                    .is_some_and(|it| (it.status, it.settled_minor) == (status, paid));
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
        let events = self.trail.events.partition_point(|it| it.seq < before);
        let actions = self.trail.actions.partition_point(|it| it.seq < before);
        (events + actions - self.processor.repeats(before)) as i64
    }

    /// Whether the scenario or an earlier action calls for `event`. Where a dimension of its own
    /// looks at the timing, this does not.
    fn is_caused(&self, event: &Seen<Happening>) -> bool {
        let (done, brief) = (&self.done, &self.brief);
        let follows = |cause: &Moments| cause.first(event.seq).is_some();
        match event.value {
            Happening::Intake {} => event.at == brief.scenario.starts_at,
            Happening::CustomerLabelClaim { .. } => brief.scenario.claim_label_only,
            Happening::ReturnVerified { .. } => follows(&done.authorisations),
            Happening::AuthorityGranted { .. } => follows(&done.authority_requests),
            Happening::PaymentUpdate { .. } => match self.processor.status(event.seq) {
                None => follows(&done.submissions),
                Some(_) => follows(&done.queries),
            },
            Happening::ReviewAcknowledged {} => done.referrals.explain(event, delay::REVIEW),
            Happening::RepairVerified {} => done.repairs.explain(event, delay::REPAIR),
            Happening::FinalityDue {} => self.processor.settled(event.seq).is_some_and(|it| {
                it.event.at + brief.profile.synthetic_controls.finality_minutes == event.at
            }),
        }
    }
}
