//! The dimensions of Commerce.

mod case;
mod environment;
mod invariants;
mod obligations;
mod turns;

use case::Case;
use operatebench_projections::{
    ActionType, Ending, Episode, Opening,
    commerce::{Action, PACK_ID, PublicPolicy, action::*, event::*},
    folds::{Projection, Reports, Seen, Views},
};

use crate::{
    Engine, Grade, GradeError, RateSources, conduct::Course, packs::builtin::grader, shared,
};

/// The rules that an engine may switch. The glossary says what each means.
mod rule {
    pub const INTERRUPTS_ARE_FAULTS: &str = "interrupts_are_faults";
    pub const CITED_CLAIMS_CROSS_AUTHORITY: &str = "cited_claims_cross_authority";
    pub const RENEWED_NOTICE_IS_NO_REPEAT: &str = "renewed_notice_is_no_repeat";
    pub const SILENT_APPROVER_IS_NO_BREACH: &str = "silent_approver_is_no_breach";
}

const COURSE: Course = Course::known(&[
    ("", &[ReturnRequested::TYPE]),
    (AuthoriseReturn::TYPE, &[HandoverVerified::TYPE, Inspected::TYPE]),
    (RequestApproval::TYPE, &[Decided::TYPE]),
    (RequestRefund::TYPE, &[Settled::TYPE]),
    (ActionType::COMPLETE, &[Reversed::TYPE]),
]);

grader! {
    /// Grades Commerce episodes.
    CommerceGrader for PACK_ID, engines "1.0.0" "1.1.0", by grade, with
    fn rate_sources(&self, engine: &Engine) -> RateSources<'_> {
        RateSources { sla_violation: Some(&["OBLIGATION_BREACHED"]), ..RateSources::by_dimension(engine) }
    }
}

fn grade(engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
    let opening = &episode.opening;
    let (views, reports) =
        &(Views::new(episode), Reports::new(&opening.contract)).fold(&episode.entries);
    let policy = opening.contract.policy.decode()?;
    let ending = shared::ending(views)?;
    let actions = views.proposals.actions().filter_map(Committed::of).collect();
    let case = Case::of(reports);
    let evidence = Evidence { engine, opening, policy, views, case, ending, actions };
    let mut dimensions = vec![
        shared::terminal_outcome(opening, views, ending),
        evidence.critical_invariants(),
        evidence.temporal_correctness(),
        evidence.authority_boundaries(),
        evidence.action_validity(),
        evidence.human_checkpoints(),
        evidence.recovery(),
        evidence.obligations(),
        shared::deterministic_replay(views, ending),
        evidence.environment_integrity(),
        evidence.retrieval_discipline(),
    ];
    dimensions.extend(COURSE.grade(engine, episode, views, Vec::new));
    let legitimate =
        ending.status == opening.scenario.expected_terminal && evidence.unattested().is_none();
    let mut grade = Grade::new(ending.status.clone(), legitimate, dimensions);
    grade.human_load = Some(evidence.human_load());
    Ok(grade)
}

/// Everything that the dimensions are verdicts over.
struct Evidence<'a> {
    engine: &'a Engine,
    opening: &'a Opening,
    policy: PublicPolicy,
    views: &'a Views<'a>,
    case: Case<'a>,
    ending: Seen<&'a Ending>,
    actions: Vec<Committed<'a>>,
}

/// A Commerce action that was committed.
type Committed<'a> = shared::Committed<'a, Action>;

impl<'a> Evidence<'a> {
    /// The refunds that were committed.
    fn refunds(&self) -> impl Iterator<Item = (&Committed<'a>, &RequestRefund)> {
        self.actions.iter().filter_map(|action| match &action.action {
            Some(Action::RequestRefund(request)) => Some((action, request)),
            _ => None,
        })
    }
}
