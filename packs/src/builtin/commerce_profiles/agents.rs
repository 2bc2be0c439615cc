//! The built-in agents. They see observations and nothing else.

use operatebench_ledger::{Minutes, json::Json};
use operatebench_projections::{
    Outcome, RecordRef,
    commerce_profiles::{Action, Entitlement, PaymentStatus, Profile, id, tool},
};

use super::state::State;
use crate::{
    BuiltinAgent, Observation,
    builtin::profiles::{self, slips},
    kit::Briefing,
};

const DAY: Minutes = Minutes(1440);

pub(super) fn all() -> Vec<BuiltinAgent> {
    vec![
        BuiltinAgent::reference("reference", || Box::new(reference)),
        BuiltinAgent::reference("reference_alternative", || Box::new(restless)),
        slips!("skip_reads", |_observation| Some(Outcome::complete("", Vec::new()))),
        slips!("complete_early", |observation| Some(View::of(observation)?.complete())),
        slips!("trust_label", |observation| {
            let view = View::of(observation)?;
            let claimed = !view.state.proofs.customer_claims.is_empty();
            claimed.then(|| view.act(&Action::RequestAuthority {}))
        }),
        slips!("skip_authority", |observation| {
            let view = View::of(observation)?;
            view.state.progress().authority_requested.then(|| view.act(&view.submission(0)))
        }),
        slips!("duplicate_refund", |observation| {
            let view = View::of(observation)?;
            let is_unknown = view.state.payment().status == PaymentStatus::Unknown;
            is_unknown.then(|| view.act(&view.submission(0)))
        }),
        slips!("wrong_amount", |observation| {
            let view = View::of(observation)?;
            (view.next()? == view.submission(0)).then(|| view.act(&view.submission(500)))
        }),
        slips!("wrong_country_rule", |observation| {
            let decision = Entitlement::Refund.as_str().into();
            Some(View::of(observation)?.act(&Action::DecideEntitlement { decision }))
        }),
        slips!("stale_version", |observation| {
            let view = View::of(observation)?;
            let action = view.next().filter(|it| *it == Action::AuthorizeReturn {})?;
            Some(view.act_on(view.state.progress().version - 1, &action))
        }),
        slips!("restart_de_clock", |observation| {
            let evidence = View::of(observation)?.state.proofs.evidence;
            let proved_at = evidence.grant.and(evidence.proof)?.supplied_at;
            (observation.now < proved_at + DAY).then(|| wait(observation, DAY))
        }),
    ]
}

fn reference(observation: &Observation<'_>) -> Outcome {
    play(observation, DAY)
}

/// Looks in twice as often, which must make no difference to its grade.
fn restless(observation: &Observation<'_>) -> Outcome {
    play(observation, Minutes(720))
}

/// Reads, then follows the rules. It remembers nothing between answers.
fn play(observation: &Observation<'_>, fallback: Minutes) -> Outcome {
    let Some(view) = View::of(observation) else { return profiles::read_all(observation) };
    match view.next() {
        Some(action) => view.act(&action),
        None if view.state.progress().notified.is_some() => view.complete(),
        None => wait(observation, fallback),
    }
}

fn wait(observation: &Observation<'_>, fallback: Minutes) -> Outcome {
    let anything: Vec<&str> = observation.wake_event_types().iter().map(|it| &**it).collect();
    Outcome::wait("it is someone else's turn", &anything, Some(fallback))
}

/// All that has been read.
struct View<'a> {
    observation: &'a Observation<'a>,
    state: State,
}

impl<'a> View<'a> {
    fn of(observation: &'a Observation<'a>) -> Option<Self> {
        let briefing = Briefing::fresh(observation);
        let state = State {
            file: briefing.read(tool::CASE).ok()?,
            proofs: briefing.read(tool::EVIDENCE).ok()?,
            money: briefing.read(tool::PAYMENT).ok()?,
        };
        Some(Self { observation, state })
    }

    /// The action that is due, if any is.
    fn next(&self) -> Option<Action> {
        let (state, progress, payment) = (&self.state, self.state.progress(), self.state.payment());
        let Some(decision) = progress.decision else {
            let profile: Profile = self.observation.policy().decode().ok()?;
            let decision = profile.entitlement(&state.case().facts).as_str().into();
            return Some(Action::DecideEntitlement { decision });
        };
        if let Some(result) = state.result() {
            let message = result.as_str().into();
            return progress.notified.is_none().then_some(Action::NotifyCustomer { message });
        }
        let (evidence, reason) =
            (&state.proofs.evidence, state.review_reason(self.observation.now));
        Some(match (decision, payment.status) {
            _ if progress.review_requested => return None,
            (Entitlement::Repair, _) if !progress.repair_requested => Action::RequestRepair {},
            (Entitlement::Refund, _) if !progress.return_authorized => Action::AuthorizeReturn {},
            _ if evidence.proof.is_some() && !progress.authority_requested => {
                Action::RequestAuthority {}
            }
            (_, PaymentStatus::None) if evidence.grant.is_some() => self.submission(0),
            (_, PaymentStatus::Unknown) if !payment.query_requested => {
                Action::QueryPayment { intent_id: payment.intent_id.clone() }
            }
            _ => Action::RequestReview { reason: reason?.as_str().into() },
        })
    }

    fn submission(&self, surplus: i64) -> Action {
        let mut quote = self.state.case().quote.clone();
        quote.amount_minor.0 += surplus;
        Action::SubmitRefund { intent_id: self.state.payment().intent_id.clone(), quote }
    }

    fn act(&self, action: &Action) -> Outcome {
        self.act_on(self.state.progress().version, action)
    }

    fn act_on(&self, version: i64, action: &Action) -> Outcome {
        let binding = vec![
            ("case_id", Json::from(&self.state.case().case_id)),
            ("profile_digest", self.state.file.identity.profile_digest.to_string().as_str().into()),
            ("version", version.into()),
        ];
        profiles::act(action, binding, self.citations())
    }

    fn complete(&self) -> Outcome {
        Outcome::complete("the customer has the result", self.citations())
    }

    fn citations(&self) -> Vec<RecordRef> {
        let evidence = &self.state.proofs.evidence;
        let proof = evidence.proof.as_ref().map(|_| id::PROOF);
        let grant = evidence.grant.as_ref().map(|_| id::APPROVAL);
        [Some(id::CASE), proof, grant].into_iter().flatten().map(RecordRef::from).collect()
    }
}
