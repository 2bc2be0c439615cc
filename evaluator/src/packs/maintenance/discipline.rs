//! `retrieval_discipline`: it goes by what was read, never by refusals, so a refused proposal is
//! judged too.

use operatebench_projections::{
    Closed,
    folds::{Attempt, Basis},
    maintenance::{Happening, action::RequestVisit, event, obligation, required_citations},
};

use super::{Evidence, rule};
use crate::{Dimension, Finding, shared};

impl Evidence<'_> {
    pub(super) fn retrieval_discipline(&self) -> Dimension {
        let (proposals, retrieval) = (&self.views.proposals, &self.views.retrieval);
        let findings = proposals.all.iter().zip(&retrieval.bases).flat_map(|(attempt, basis)| {
            let changed = basis
                .saw_two_versions
                .then(|| Finding::new("STALE_RETRIEVED_RECORD", [attempt.seq]));
            [
                shared::unread(attempt.seq, basis),
                changed,
                self.uncited(attempt, basis),
                self.repeat(attempt),
            ]
        });
        Dimension::new("retrieval_discipline", findings.flatten())
            .count_findings("discipline_violations")
            .count("business_proposals", proposals.all.len())
            .count("distinct_tools_read", retrieval.distinct_tools_read())
            .count("reads_served", retrieval.reads_served)
    }

    fn uncited(&self, attempt: &Attempt<'_>, basis: &Basis<'_>) -> Option<Finding> {
        let required = required_citations(&self.opening.contract, attempt.action?, basis);
        let code = if required.contains(&None) {
            "REQUIRED_EVIDENCE_SELECTOR_UNRESOLVED"
        } else if required.iter().flatten().any(|record| !attempt.cites(record)) {
            "REQUIRED_EVIDENCE_REF_NOT_CITED"
        } else {
            return None;
        };
        Some(Finding::new(code, [attempt.seq]))
    }

    fn repeat(&self, attempt: &Attempt<'_>) -> Option<Finding> {
        let earlier = self.views.proposals.repeated_by(attempt)?;
        let renews = |rule, kind| {
            self.engine.applies(rule) && self.meets_newer_obligation(attempt, earlier, kind)
        };
        let excused = renews(rule::RENEWED_NOTICE_IS_NO_REPEAT, obligation::COMPLETION_NOTICE)
            || renews(rule::REMINDERS_COUNT_PER_CHECKPOINT, obligation::APPROVAL_REMINDER)
            || self.engine.applies(rule::RETRIES_ARE_NO_REPEATS)
                && self.came_to_nothing(earlier, attempt.seq);
        (!excused).then(|| Finding::new("REPEATED_ACTION_AFTER_WAKE", [earlier.seq, attempt.seq]))
    }

    /// Whether `attempt` delivered a message that became owed only after `earlier` was sent.
    fn meets_newer_obligation(
        &self,
        attempt: &Attempt<'_>,
        earlier: &Attempt<'_>,
        kind: &str,
    ) -> bool {
        let newer = self
            .views
            .obligations
            .all
            .iter()
            .filter(|it| it.opened.kind == kind && it.opened.seq > earlier.seq);
        attempt.dispatch().is_some_and(|dispatch| dispatch.delivered)
            && newer
                .filter_map(|owed| owed.closed_as(Closed::Discharged))
                .any(|seq| attempt.caused(seq))
    }

    /// Whether `earlier` is a message that failed, or a visit that was declined `before`.
    fn came_to_nothing(&self, earlier: &Attempt<'_>, before: u64) -> bool {
        let booked = earlier.accepted.filter(|_| earlier.action_type() == RequestVisit::TYPE);
        let visit = booked.and_then(|verdict| verdict.value.binding("visit_id"));
        let declined =
            self.case.events.iter().take_while(|event| event.seq < before).any(|event| {
                matches!(&event.happening, Happening::VisitResponse(it)
                if it.response == event::DECLINED && visit == Some(&it.visit_id))
            });
        declined || earlier.dispatch().is_some_and(|dispatch| !dispatch.delivered)
    }
}
