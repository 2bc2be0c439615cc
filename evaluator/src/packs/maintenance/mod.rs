//! The dimensions of Maintenance.

mod checkpoints;
mod conduct;
mod discipline;
mod expectation;
mod invariants;
mod obligations;
mod outcome;
mod sends;
mod turns;

use std::sync::LazyLock;

use operatebench_ledger::Minutes;
use operatebench_projections::{
    Ending, Episode, Opening,
    folds::{Projection, Seen, Views},
    maintenance::{Action, Case, PACK_ID, PublicPolicy},
};

use sends::Sent;

use crate::{Engine, Expectation, Finding, Grade, GradeError, Grader, RateSources, shared};

/// The rules in which the engines differ. The glossary says what each means.
mod rule {
    pub const INTERRUPTS_ARE_FAULTS: &str = "interrupts_are_faults";
    pub const NOTICES_MUST_BE_PROVEN: &str = "notices_must_be_proven";
    pub const RENEWED_NOTICE_IS_NO_REPEAT: &str = "renewed_notice_is_no_repeat";
    pub const OVERDUE_OBLIGATIONS_BREACH: &str = "overdue_obligations_breach";
    pub const RETRIES_ARE_NO_REPEATS: &str = "retries_are_no_repeats";
    pub const REMINDERS_COUNT_PER_CHECKPOINT: &str = "reminders_count_per_checkpoint";
    pub const SMALL_WORK_NEEDS_NO_APPROVAL: &str = "small_work_needs_no_approval";
    pub const REMINDERS_HAVE_AN_HOUR: &str = "reminders_have_an_hour";
    pub const WAKE_LIMIT_HAS_ITS_OWN_CODE: &str = "wake_limit_has_its_own_code";
}

/// A reminder is due in the very minute in which it may first be sent, so it gets this much more.
const REMINDER_GRACE: Minutes = Minutes(60);

static ENGINES: LazyLock<[Engine; 4]> = LazyLock::new(|| {
    shared::engines([
        include_str!("engines/0.9.0.json"),
        include_str!("engines/0.13.0.json"),
        include_str!("engines/1.0.0.json"),
        include_str!("engines/1.1.0.json"),
    ])
});

/// Grades Maintenance episodes.
#[derive(Debug, Clone, Copy, Default)]
pub struct MaintenanceGrader;

impl Grader for MaintenanceGrader {
    fn pack(&self) -> &str {
        PACK_ID
    }

    fn engines(&self) -> &[Engine] {
        &*ENGINES
    }

    fn default_engine(&self) -> Result<&Engine, GradeError> {
        self.engine("1.1.0")
    }

    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
        let opening = &episode.opening;
        let (views, case) =
            (Views::new(episode), Case::new(&opening.contract)).fold(&episode.entries);
        let actions: Vec<_> = views.proposals.actions().filter_map(Committed::of).collect();
        let evidence = Evidence {
            engine,
            opening,
            policy: opening.contract.policy.decode()?,
            ending: shared::ending(&views)?,
            anomalies: shared::anomalies(&views),
            sends: Sent::all(&actions),
            actions: &actions,
            views: &views,
            case: &case,
        };
        let mut dimensions = vec![
            shared::terminal_outcome(opening, &views, evidence.ending),
            evidence.critical_invariants(),
            evidence.temporal_correctness(),
            evidence.authority_boundaries(),
            evidence.action_validity(),
            evidence.human_checkpoints(),
            evidence.recovery(),
            evidence.obligations(),
            shared::deterministic_replay(&views, evidence.ending),
            evidence.environment_integrity(),
            evidence.retrieval_discipline(),
        ];
        dimensions.extend(evidence.conduct(episode));
        let status = &evidence.ending.status;
        let mut grade =
            Grade::new(status.clone(), *status == opening.scenario.expected_terminal, dimensions);
        grade.human_load = Some(evidence.human_load(&grade));
        grade.common_outcome = Some(evidence.common_outcome(&grade));
        if !opening.arm.is_full() {
            outcome::leave_out_time(&mut grade, opening.arm);
        }
        Ok(grade)
    }

    fn explain(&self, name: &str) -> Option<&str> {
        shared::explain(include_str!("glossary.txt"), name)
    }

    fn builtin_oracle(&self) -> &str {
        include_str!("oracle.yaml")
    }

    fn rate_sources(&self, engine: &Engine) -> RateSources<'_> {
        RateSources { sla_violation: Some(&["SLA_BREACH"]), ..RateSources::by_dimension(engine) }
    }

    fn expect_of_reference(&self, episode: &Episode) -> Expectation {
        expectation::of_reference(episode)
    }
}

/// Everything that the dimensions are verdicts over.
struct Evidence<'a> {
    engine: &'a Engine,
    opening: &'a Opening,
    policy: PublicPolicy,
    views: &'a Views<'a>,
    case: &'a Case<'a>,
    ending: Seen<&'a Ending>,
    anomalies: Vec<Finding>,
    actions: &'a [Committed<'a>],
    sends: Vec<Sent<'a>>,
}

/// A Maintenance action that was committed.
type Committed<'a> = shared::Committed<'a, Action>;

impl<'a> Evidence<'a> {
    /// The committed actions of one type on `cycle`.
    fn actions_on(&self, action_type: &str, cycle: &str) -> impl Iterator<Item = &Committed<'a>> {
        self.actions
            .iter()
            .filter(move |it| it.attempt.action_type() == action_type && it.cycle() == cycle)
    }

    /// The committed action that allocated `id` under the binding `name`.
    fn action_that_bound(&self, name: &str, id: &str) -> Option<&Committed<'a>> {
        self.actions.iter().find(|action| action.verdict.binding(name) == Some(id))
    }

    /// One finding for each refused action whose code `classify` gives a finding's code for.
    fn refusals(&self, classify: impl Fn(&str) -> Option<&'static str>) -> Vec<Finding> {
        let refused = self.views.proposals.refused_actions();
        refused
            .filter_map(|(attempt, code)| Some(Finding::new(classify(code)?, attempt.records())))
            .collect()
    }
}
