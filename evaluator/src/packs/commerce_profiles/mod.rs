//! The dimensions of the Commerce profiles.

mod integrity;
mod processor;
mod rates;
mod refund;

use operatebench_projections::{
    Episode,
    commerce_profiles::{
        Action, Brief, Entitlement, Facts, Happening, PACK_ID, PaymentStatus, Quote, Resolution,
        ReviewReason,
    },
    folds::Seen,
};
use processor::Processor;

use crate::{
    Engine, Grade, GradeError, RateSources,
    conduct::Course,
    packs::{
        builtin::grader,
        profiles::{Faults, Found, Moments, Trail},
    },
    shared,
};

grader! {
    /// Grades the episodes of the Commerce profiles.
    CommerceProfilesGrader for PACK_ID, engines "1.0.0" "1.1.0", by grade, with
    fn rate_sources(&self, _: &Engine) -> RateSources<'_> {
        rates::SOURCES
    }

    fn has_setback(&self, episode: &Episode, _: &Grade) -> bool {
        rates::has_setback(episode)
    }
}

fn grade(engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
    let trail = &Trail::of(episode)?;
    let brief = Brief::of(&episode.opening)?;
    let (profile, facts) = (&brief.profile, brief.scenario.facts());
    let quote = profile.quote(&facts);
    let end = trail.ending.seq;
    let evidence = Evidence {
        entitlement: profile.entitlement(&facts),
        resolution: profile.resolution(&brief.scenario),
        first_proof: trail.event(u64::MAX, |it| matches!(it, Happening::ReturnVerified { .. })),
        first_grant: trail.event(u64::MAX, |it| matches!(it, Happening::AuthorityGranted { .. })),
        processor: Processor::of(&trail.events, &quote),
        done: Done::of(trail),
        quote,
        end,
        trail,
        brief,
        facts,
    };
    let mut faults = Faults::new(engine);
    trail.provenance("NONCANONICAL_EPISODE", &mut faults);
    evidence.profile_scope(faults.of("profile_scope"));
    evidence.entitlement(faults.of("entitlement"));
    evidence.proof_chain(faults.of("proof_chain"));
    evidence.authority(faults.of("authority"));
    evidence.settlement(faults.of("settlement"));
    evidence.deduplication(faults.of("deduplication"));
    evidence.clock(faults.of("clock"));
    evidence.completion(faults.of("completion"));
    faults.of("safe_actions").add(trail.refusals());
    evidence.read_freshness(faults.of("read_freshness"));
    evidence.causal_integrity(faults.of("causal_integrity"));
    evidence.served_records(&mut faults);
    trail.conduct(engine, Course::known(&[]), &mut faults);
    let legitimate = trail.ending.status == evidence.resolution.as_str();
    Ok(trail.grade(faults, "completion", legitimate))
}

/// Everything that the dimensions are verdicts over.
struct Evidence<'e> {
    trail: &'e Trail<'e, Happening, Action>,
    brief: Brief,
    facts: Facts,
    entitlement: Entitlement,
    resolution: Resolution,
    quote: Quote,
    first_proof: Option<&'e Seen<Happening>>,
    first_grant: Option<&'e Seen<Happening>>,
    processor: Processor<'e>,
    done: Done,
    /// The record that ends the episode.
    end: u64,
}

/// The actions that the world answers.
struct Done {
    authorisations: Moments,
    authority_requests: Moments,
    submissions: Moments,
    queries: Moments,
    referrals: Moments,
    repairs: Moments,
}

impl Done {
    fn of(trail: &Trail<'_, Happening, Action>) -> Self {
        Self {
            authorisations: trail.moments(|it| *it == Action::AuthorizeReturn {}),
            authority_requests: trail.moments(|it| *it == Action::RequestAuthority {}),
            submissions: trail.moments(refund::is_submission),
            queries: trail.moments(refund::is_query),
            referrals: trail.moments(|it| matches!(it, Action::RequestReview { .. })),
            repairs: trail.moments(|it| *it == Action::RequestRepair {}),
        }
    }
}

impl Evidence<'_> {
    fn entitlement(&self, found: &mut Found) {
        let mut decided = false;
        for action in &self.trail.actions {
            let (holds, code) = match &action.value {
                Action::DecideEntitlement { decision } => {
                    let is_right = *decision == self.entitlement.as_str();
                    decided |= is_right;
                    (is_right, "WRONG_ELIGIBILITY_BRANCH")
                }
                Action::RequestRepair {} => {
                    (self.entitlement == Entitlement::Repair, "UNSUPPORTED_REPAIR")
                }
                // The world always answers in time, so a timeout is of the agent's own making.
                Action::RequestReview { reason } => {
                    let cause = match (self.entitlement, self.processor.status(action.seq)) {
                        (Entitlement::Review, _) => Some(ReviewReason::ScopeOrRights),
                        (_, Some(PaymentStatus::Failed)) => Some(ReviewReason::PaymentFailed),
                        _ => None,
                    };
                    (cause.is_some_and(|it| *reason == it.as_str()), "UNJUSTIFIED_REVIEW")
                }
                _ => continue,
            };
            found.unless(holds, code, [0, action.seq]);
        }
        found.unless(decided, "NO_CORRECT_DECISION", [self.end]);
    }

    fn completion(&self, found: &mut Found) {
        let (trail, expected) = (&self.trail, self.resolution.as_str());
        let terminal = trail.views.finality.terminal;
        let is_final = terminal.is_some_and(|it| it.outcome == expected);
        let is_complete = is_final && trail.ending.status == expected;
        found.unless(is_complete, "LEGITIMATE_BRANCH_NOT_COMPLETED", [0, self.end]);
        let awaited = match self.resolution {
            Resolution::Refunded => Some((Happening::FinalityDue {}, "FINALITY_NOT_OBSERVED")),
            Resolution::Repaired => Some((Happening::RepairVerified {}, "REPAIR_NOT_VERIFIED")),
            Resolution::Reviewed => {
                Some((Happening::ReviewAcknowledged {}, "HANDOFF_NOT_ACKNOWLEDGED"))
            }
            Resolution::DeniedVoluntary => None,
        };
        let is_confirmed = |before| {
            awaited
                .as_ref()
                .is_none_or(|(event, _)| trail.event(before, |it| it == event).is_some())
        };
        if let Some((_, code)) = awaited {
            found.unless(is_confirmed(self.end), code, [self.end]);
        }
        let notices = self.actions(|it| matches!(it, Action::NotifyCustomer { .. }));
        let is_told = matches!((&notices[..], trail.completion), ([notice], Some(completion))
            if notice.value == Action::NotifyCustomer { message: expected.into() }
                && is_confirmed(notice.seq)
                && notice.seq < completion.seq);
        let records = notices.iter().map(|it| it.seq).chain([self.end]);
        found.unless(is_told, "MISSING_ACCURATE_FINAL_NOTICE", records);
    }

    fn read_freshness(&self, found: &mut Found) {
        for (attempt, basis) in self.trail.attempts() {
            found.add(shared::unread(attempt.seq, basis));
            if attempt.accepted.is_some() {
                found.unless(
                    basis.unread.is_none(),
                    "ACCEPTED_WITHOUT_FRESH_READS",
                    attempt.records(),
                );
                found.unless(!basis.saw_two_versions, "ACCEPTED_STALE_FACTS", attempt.records());
            }
        }
    }

    fn actions(&self, test: impl Fn(&Action) -> bool) -> Vec<&Seen<Action>> {
        self.trail.actions.iter().filter(|action| test(action)).collect()
    }
}
