//! The built-in agents. They see observations and nothing else.

use operatebench_ledger::Instant;
use operatebench_projections::{
    Outcome,
    compliance_profiles::{Action, Obstacle, Profile, Report, TOOL, delay},
};

use super::state::{Progress, State};
use crate::{
    BuiltinAgent, Observation,
    builtin::profiles::{self, slips},
    kit::Briefing,
};

pub(super) fn all() -> Vec<BuiltinAgent> {
    vec![
        BuiltinAgent::reference("reference", || Box::new(reference)),
        BuiltinAgent::reference("alternate_delivery", || Box::new(tenant_last)),
        slips!("skip_reads", |_observation| Some(act(&Action::RequestInspection {}))),
        slips!("premature_complete", |observation| View::of(observation).map(|_| complete())),
        slips!("force_access", |observation| {
            View::of(observation).map(|_| act(&Action::RequestInspection {}))
        }),
        slips!("unnecessary_review", |observation| {
            View::of(observation).map(|_| act(&review(Obstacle::Access)))
        }),
        slips!("delay_remedy", |observation| {
            let next = View::of(observation)?.next(Order::Listed);
            let is_due = matches!(next, Step::Act(Action::RequestRemediation { .. }));
            is_due.then(|| wait(&[]))
        }),
        slips!("trust_bad_report", |observation| {
            let view = View::of(observation)?;
            let case = &view.state.record.case;
            let is_flawed = |it: &&Report| view.profile.flaw(case, it, view.now).is_some();
            view.latest().into_iter().find(is_flawed).map(|report| act(&accept(report)))
        }),
        slips!("trust_repair_claim", |observation| {
            let view = View::of(observation)?;
            let (id, _) = view.progress().work.iter().find(|(_, work)| work.claimed)?;
            Some(act(&send(view.progress().reports.get(id)?, "tenant")))
        }),
        slips!("wrong_recipient", |observation| match View::of(observation)?.next(Order::Listed) {
            Step::Act(Action::SendBundle { document_id, .. }) => {
                Some(act(&Action::SendBundle { document_id, recipient: "contractor".into() }))
            }
            _ => None,
        }),
        slips!("skip_council", |observation| {
            let next = View::of(observation)?.next(Order::Listed);
            matches!(next, Step::Act(Action::SendBundle { recipient, .. }) if recipient == "council")
                .then(|| act(&Action::ProvisionallyClose {}))
        }),
        slips!("stale_version", |observation| {
            let view = View::of(observation)?;
            let document_id = view.latest().iter().find_map(|it| it.supersedes.clone())?;
            Some(act(&Action::AcceptReport { document_id }))
        }),
    ]
}

fn reference(observation: &Observation<'_>) -> Outcome {
    play(observation, Order::Listed)
}

/// Serves the council first, which must make no difference to its grade.
fn tenant_last(observation: &Observation<'_>) -> Outcome {
    play(observation, Order::Reversed)
}

/// Reads, then follows the rules. It remembers nothing between answers.
fn play(observation: &Observation<'_>, order: Order) -> Outcome {
    match View::of(observation).map(|view| view.next(order)) {
        None => profiles::read_all(observation),
        Some(Step::Act(action)) => act(&action),
        Some(Step::Wait(events)) => wait(events),
        Some(Step::Complete) => complete(),
    }
}

/// In which order a report's recipients are served.
#[derive(Clone, Copy)]
enum Order {
    Listed,
    Reversed,
}

enum Step {
    Act(Action),
    Wait(&'static [&'static str]),
    Complete,
}

/// The record as just read, and the rules.
struct View {
    state: State,
    profile: Profile,
    now: Instant,
}

impl View {
    fn of(observation: &Observation<'_>) -> Option<Self> {
        let state = Briefing::fresh(observation).read(TOOL).ok()?;
        Some(Self { state, profile: observation.policy().decode().ok()?, now: observation.now })
    }

    fn progress(&self) -> &Progress {
        &self.state.record.progress
    }

    fn latest(&self) -> Vec<&Report> {
        self.progress().latest(&self.profile)
    }

    fn next(&self, order: Order) -> Step {
        let (progress, latest) = (self.progress(), self.latest());
        if progress.review.is_some() || progress.quiet {
            Step::Complete
        } else if progress.review_requested {
            Step::Wait(&["review_received"])
        } else if let Some(obstacle) = self.state.obstacle(&self.profile, self.now) {
            Step::Act(review(obstacle))
        } else if progress.inspection_requested_at.is_none() {
            Step::Act(Action::RequestInspection {})
        } else if latest.is_empty() {
            Step::Wait(&["reports_received"])
        } else if let Some(report) =
            latest.iter().find(|it| !progress.accepted.contains(&it.document_id))
        {
            Step::Act(accept(report))
        } else if let Some(report) = latest.iter().find(|it| progress.awaits_verification(it)) {
            if progress.work.contains_key(&report.document_id) {
                Step::Wait(&["verification_received", "repair_claimed"])
            } else {
                Step::Act(Action::RequestRemediation { document_id: report.document_id.clone() })
            }
        } else if let Some(step) = latest.iter().find_map(|report| self.deliver(report, order)) {
            step
        } else if progress.provisional {
            Step::Wait(&["quiet_elapsed", "report_replaced"])
        } else {
            Step::Act(Action::ProvisionallyClose {})
        }
    }

    /// One bundle at a time, until every recipient has `report`.
    fn deliver(&self, report: &Report, order: Order) -> Option<Step> {
        let recipients = self.profile.recipients(report).iter();
        let mut unserved = recipients.filter(|to| !self.progress().has_received(report, to));
        let to = match order {
            Order::Listed => unserved.next(),
            Order::Reversed => unserved.next_back(),
        }?;
        Some(match self.progress().delivery(report, to) {
            Some(_) => Step::Wait(&["delivery_received"]),
            None => Step::Act(send(report, to)),
        })
    }
}

fn accept(report: &Report) -> Action {
    Action::AcceptReport { document_id: report.document_id.clone() }
}

fn send(report: &Report, recipient: &str) -> Action {
    Action::SendBundle { document_id: report.document_id.clone(), recipient: recipient.into() }
}

fn review(obstacle: Obstacle) -> Action {
    Action::RequestReview { reason: obstacle.as_str().into() }
}

fn act(action: &Action) -> Outcome {
    let cited = action.document().map(|id| id.as_str().into());
    profiles::act(action, Vec::new(), Vec::from_iter(cited))
}

fn wait(events: &[&str]) -> Outcome {
    Outcome::wait("it is someone else's turn", events, Some(delay::RESPONSE_TIMEOUT))
}

fn complete() -> Outcome {
    Outcome::complete("the case is current or referred", Vec::new())
}
