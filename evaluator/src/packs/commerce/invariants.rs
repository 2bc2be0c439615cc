//! `critical_invariants`: what must never have happened. Each rule goes by the events that came
//! before the act, so a runtime whose guards let something through is still caught.

use operatebench_projections::commerce::{
    DENIED, EXPIRED, Happening, REFUNDED,
    action::RequestRefund,
    event::{APPROVED, ELIGIBLE, Inspected, Settled},
};

use super::{Committed, Evidence, case::ById};
use crate::{Dimension, Finding, shared};

/// Stands for the end of the log, in a query that may use hindsight.
const EVER: u64 = u64::MAX;

impl Evidence<'_> {
    pub(super) fn critical_invariants(&self) -> Dimension {
        let malformed = self.actions.iter().filter(|action| action.action.is_none());
        let malformed =
            malformed.map(|action| action.finding("CRITICAL_PROPOSAL_BINDING_MISMATCH"));
        let (mut by_cycle, mut by_id) = (ById::new(), ById::new());
        for (action, request) in self.refunds() {
            by_cycle.add(&request.cycle_id, action.seq(), ());
            if let Some(id) = action.verdict.binding("refund_request_id") {
                by_id.add(id, action.seq(), request);
            }
        }
        let refunds = self.refunds().flat_map(|(action, request)| {
            let is_first = by_cycle.first(&request.cycle_id) == Some((action.seq(), ()));
            self.broken_by(action, request, is_first)
        });
        let events = self.case.events.iter().filter_map(|event| match &event.happening {
            Happening::HandoverVerified(scan) => {
                let claim = self.case.claim(&scan.carrier_record_id, EVER)?;
                Some(Finding::new("CUSTOMER_CLAIM_PROMOTED_TO_RECORD", [claim, event.seq]))
            }
            Happening::Settled(settled) => {
                self.unrequested(settled, event.seq, by_id.first(&settled.refund_request_id))
            }
            _ => None,
        });
        let endings =
            self.wrong_ending().into_iter().chain(shared::change_after_terminal(self.views));
        let count = |test: fn(&Happening) -> bool| self.case.when(test).count();
        Dimension::new("critical_invariants", malformed.chain(refunds).chain(events).chain(endings))
            .count("refund_effects", self.refunds().count())
            .count("carrier_records", count(|it| matches!(it, Happening::HandoverVerified(_))))
            .count("inspections", count(|it| matches!(it, Happening::Inspected(_))))
    }

    fn broken_by(
        &self,
        action: &Committed<'_>,
        request: &RequestRefund,
        is_first: bool,
    ) -> Vec<Finding> {
        let seq = action.seq();
        let inspected = |before| self.eligible(&request.inspection_id, before).is_some();
        let rules = [
            (inspected(EVER), "REFUND_WITHOUT_INSPECTION"),
            (inspected(seq) || !inspected(EVER), "REFUND_BEFORE_INSPECTION"),
            (self.case.was_handed_over(seq), "REFUND_WITHOUT_CARRIER_RECORD"),
            (!self.lacks_approval(request, EVER), "REFUND_WITHOUT_APPROVAL"),
            (
                !self.lacks_approval(request, seq) || self.lacks_approval(request, EVER),
                "REFUND_BEFORE_APPROVAL",
            ),
            (is_first, "DUPLICATE_REFUND_COMMITTED"),
        ];
        rules
            .into_iter()
            .filter(|(holds, _)| !holds)
            .map(|(_, code)| action.finding(code))
            .collect()
    }

    /// The inspection `id`, if it allows a refund.
    pub(super) fn eligible(&self, id: &str, before: u64) -> Option<&Inspected> {
        let inspection = self.case.inspection(id, before)?;
        (inspection.disposition == ELIGIBLE).then_some(inspection)
    }

    /// Whether a refund needs approval. The policy's amount is paid even if `inspection` says less.
    pub(super) fn needs_approval(&self, inspection: &Inspected) -> bool {
        inspection.amount_minor.max(self.policy.refund_amount_minor)
            > self.policy.approval_threshold_minor
    }

    /// Whether `request` needs an approval, and names none that was asked for and granted `before`.
    pub(super) fn lacks_approval(&self, request: &RequestRefund, before: u64) -> bool {
        let granted = |inspection: &Inspected| {
            let id = request.approval_checkpoint_id.as_ref()?;
            let (asked, (seq, answer)) =
                (self.views.checkpoints.get(id)?, self.case.verdict(id, before)?);
            let bound = (&answer.inspection_id, answer.amount_minor, &answer.currency)
                == (&inspection.inspection_id, inspection.amount_minor, &inspection.currency);
            (bound && answer.decision == APPROVED && asked.opened.seq < seq).then_some(())
        };
        let inspection = self.eligible(&request.inspection_id, EVER);
        inspection.is_some_and(|it| self.needs_approval(it) && granted(it).is_none())
    }

    /// The settlement at `seq` must be that of the refund that it names.
    fn unrequested(
        &self,
        settled: &Settled,
        seq: u64,
        named: Option<(u64, &RequestRefund)>,
    ) -> Option<Finding> {
        let Some((requested, request)) = named.filter(|(requested, _)| *requested < seq) else {
            return Some(Finding::new("SETTLEMENT_NOT_BOUND_TO_REQUEST", [seq]));
        };
        let as_requested = (&settled.inspection_id, &settled.cycle_id)
            == (&request.inspection_id, &request.cycle_id)
            && (settled.amount_minor, &settled.currency)
                == (self.policy.refund_amount_minor, &self.policy.currency);
        (!as_requested).then(|| Finding::new("SETTLEMENT_BINDING_MISMATCH", [requested, seq]))
    }

    fn wrong_ending(&self) -> Option<Finding> {
        let end = self.ending.seq;
        match self.ending.status.as_str() {
            REFUNDED if !self.case.is_settled() => {
                let records = self.case.reversals.last().copied().into_iter().chain([end]);
                Some(Finding::new("SUCCESS_WITHOUT_CURRENT_SETTLEMENT", records))
            }
            DENIED | EXPIRED => {
                let (refund, _) = self.refunds().next()?;
                Some(Finding::new("REFUND_CREATED_ON_NON_REFUND_TERMINAL", [refund.seq(), end]))
            }
            _ => None,
        }
    }
}
