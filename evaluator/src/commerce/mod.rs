//! The eleven dimensions of Commerce.

mod conduct;
mod environment;
mod invariants;
mod promises;

use std::sync::LazyLock;

use operatebench_projections::{
    Ending, Episode, Opening,
    commerce::{Action, Case, Happening, PACK_ID, PublicPolicy, action::RequestRefund},
    folds::{Projection, Seen, Views},
};

use crate::{Engine, Grade, GradeError, Grader, shared};

/// The rules that an engine may switch. The glossary says what each means.
mod rule {
    pub const INTERRUPTS_ARE_FAULTS: &str = "interrupts_are_faults";
    pub const CITED_CLAIMS_CROSS_AUTHORITY: &str = "cited_claims_cross_authority";
    pub const RENEWED_NOTICE_IS_NO_REPEAT: &str = "renewed_notice_is_no_repeat";
}

static ENGINES: LazyLock<[Engine; 1]> =
    LazyLock::new(|| shared::engines([include_str!("engines/1.0.0.json")]));

/// Grades Commerce episodes.
#[derive(Debug, Clone, Copy, Default)]
pub struct CommerceGrader;

impl Grader for CommerceGrader {
    fn pack(&self) -> &str {
        PACK_ID
    }

    fn engines(&self) -> &[Engine] {
        &*ENGINES
    }

    fn grade(&self, engine: &Engine, episode: &Episode) -> Result<Grade, GradeError> {
        let opening = &episode.opening;
        let (views, case) =
            &(Views::new(episode), Case::new(&opening.contract)).fold(&episode.entries);
        let (policy, ending) = (opening.contract.policy.decode()?, shared::ending(views)?);
        let deeds = views.proposals.actions().filter_map(Deed::of).collect();
        let evidence = Evidence { engine, opening, policy, views, case, ending, deeds };
        let dimensions = vec![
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
        let legitimate =
            ending.status == opening.scenario.expected_terminal && evidence.unattested().is_none();
        let mut grade = Grade::new(ending.status.clone(), legitimate, dimensions);
        grade.human_load = Some(evidence.human_load());
        Ok(grade)
    }

    fn explain(&self, name: &str) -> Option<&str> {
        shared::explain(include_str!("glossary.txt"), name)
    }

    fn builtin_oracle(&self) -> &str {
        include_str!("oracle.yaml")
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
    deeds: Vec<Deed<'a>>,
}

/// A Commerce action that was committed.
type Deed<'a> = shared::Deed<'a, Action>;

impl<'a> Evidence<'a> {
    /// The refunds that were committed.
    fn refunds(&self) -> impl Iterator<Item = (&Deed<'a>, &RequestRefund)> {
        self.deeds.iter().filter_map(|deed| match &deed.action {
            Some(Action::RequestRefund(request)) => Some((deed, request)),
            _ => None,
        })
    }

    /// The records of the established events that pass `test`.
    fn when(&self, test: impl Fn(&Happening) -> bool) -> impl Iterator<Item = u64> {
        self.case.events.iter().filter(move |event| test(&event.happening)).map(|event| event.seq)
    }

    fn reversals(&self) -> impl Iterator<Item = u64> {
        self.when(|happening| matches!(happening, Happening::Reversed(_)))
    }

    /// The last settlement, unless it was reversed.
    fn standing_settlement(&self) -> Option<u64> {
        let settled = self.when(|happening| matches!(happening, Happening::Settled(_))).last()?;
        self.reversals().all(|reversal| reversal < settled).then_some(settled)
    }
}
