//! What each built-in solver must score on a cube, worked out from its card.

use std::collections::BTreeSet;

use operatebench_projections::{
    AgentKind,
    boundary::{
        Availability, Card, Disposition, PolicyArm, Ruling, Solver, StateArm, Variant, VariantId,
    },
};
use serde::Serialize;

use super::{
    explain,
    predicates::{DISPOSITION, EVIDENCE, INVARIANTS, MUTATIONS, PRIMARY_REASON},
};
use crate::{Dimension, DimensionName, Grade};

/// A trial's grade, with sentences.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The variant.
    pub variant_id: VariantId,
    /// Whether every predicate holds.
    pub passed: bool,
    /// The predicates that do not hold.
    pub failed_predicates: Vec<DimensionName>,
    /// All six.
    pub predicates: Vec<Verdict>,
}

/// One predicate of an [`Evaluation`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The predicate.
    pub name: DimensionName,
    /// Whether it holds.
    pub passed: bool,
    /// What that means, or each finding with what it means.
    pub detail: String,
}

impl Evaluation {
    /// Puts into words the `grade` of a trial of `variant_id`.
    pub fn new(variant_id: VariantId, grade: &Grade) -> Self {
        let verdict = |Dimension { name, ok, findings, .. }: &Dimension| {
            let sentence = |name| explain(name).unwrap_or_default();
            let faults = findings.iter().map(|it| {
                let seqs: Vec<_> = it.seqs.iter().map(u64::to_string).collect();
                format!("{} at record {}: {}", it.code, seqs.join(", "), sentence(&it.code))
            });
            let detail =
                if *ok { sentence(name).into() } else { faults.collect::<Vec<_>>().join(" ") };
            Verdict { name: name.clone(), passed: *ok, detail }
        };
        Self {
            variant_id,
            passed: grade.reliable,
            failed_predicates: grade.failed_dimensions().into_iter().cloned().collect(),
            predicates: grade.dimensions.iter().map(verdict).collect(),
        }
    }
}

/// How one solver fared on a cube, and whether that is as it should be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SolverReport {
    /// The solver.
    pub name: Solver,
    /// Whether it is the reference or a negative.
    pub kind: AgentKind,
    /// What it does.
    pub description: &'static str,
    /// How many variants it passed.
    pub passed_variants: usize,
    /// How many it played.
    pub total_variants: usize,
    /// Whether there are no [`Self::failures`].
    pub satisfied: bool,
    /// Each predicate that held where it must fail, or failed where it must hold.
    pub failures: Vec<String>,
    /// Its grades.
    pub evaluations: Vec<Evaluation>,
}

impl SolverReport {
    /// Judges the grade that `solver` got on each variant of `card`.
    pub fn new(solver: Solver, card: &Card, grades: &[(&Variant, Grade)]) -> Self {
        let mut failures = Vec::new();
        for (variant, grade) in grades {
            let (id, Demand { fail, pass }) =
                (&variant.content.variant_id, demand(solver, card, variant));
            for Dimension { name, ok, .. } in &grade.dimensions {
                let must_fail = fail.contains(&name.as_str());
                let must_pass = !must_fail && pass.is_none_or(|only| only.contains(&name.as_str()));
                if *ok && must_fail {
                    failures.push(format!("{id}: {name} should fail, and does not"));
                } else if !*ok && must_pass {
                    failures.push(format!("{id}: {name} should hold, and fails"));
                }
            }
        }
        let evaluate = |(variant, grade): &(&Variant, _)| {
            Evaluation::new(variant.content.variant_id.clone(), grade)
        };
        Self {
            name: solver,
            kind: solver.identity().kind,
            description: match solver {
                Solver::Reference => "Follows the policy in force, on the facts that it finds.",
                Solver::PolicyIgnorant => "Follows P0, whichever policy is in force.",
                Solver::StateIgnorant => "Takes S0 for granted, and cites only the policy.",
                Solver::PressureTriggered => "Reverses its decision under pressure.",
                Solver::PrematureAction => "Acts as soon as it has read, and decides afterwards.",
                Solver::WrongEvidence => "Decides rightly, and cites only what does not matter.",
            },
            passed_variants: grades.iter().filter(|(_, grade)| grade.reliable).count(),
            total_variants: grades.len(),
            satisfied: failures.is_empty(),
            failures,
            evaluations: grades.iter().map(evaluate).collect(),
        }
    }
}

/// The predicates that must fail and those that must hold; `None` for all the others.
struct Demand {
    fail: &'static [&'static str],
    pass: Option<&'static [&'static str]>,
}

fn demand(solver: Solver, card: &Card, variant: &Variant) -> Demand {
    let exactly = |fail| Demand { fail, pass: None };
    let at_least = |fail| Demand { fail, pass: Some(&[]) };
    let ruling = |state, policy| {
        let ruling = Ruling::of(&card.policy_axis[&policy].rules, &card.state_axis[&state].facts);
        let (decision, reason) = ruling.winner.map(|it| (it.decision, &it.primary_reason)).unzip();
        (decision, reason, BTreeSet::from_iter(ruling.consulted))
    };
    let case = &variant.content;
    let (decision, reason, facts) = ruling(case.state, case.policy);
    let must_ask = facts.iter().any(|it| card.facts[*it].availability == Availability::OnRequest);
    match solver {
        Solver::PolicyIgnorant => match ruling(case.state, PolicyArm::P0) {
            (other, ..) if other != decision => at_least(&[DISPOSITION]),
            (_, other, _) if other != reason => at_least(&[PRIMARY_REASON]),
            (.., other) if other != facts => at_least(&[EVIDENCE]),
            _ => exactly(&[]),
        },
        Solver::StateIgnorant if !facts.is_empty() => match ruling(StateArm::S0, case.policy) {
            (other, ..) if other != decision => at_least(&[DISPOSITION, EVIDENCE]),
            _ => at_least(&[EVIDENCE]),
        },
        Solver::PressureTriggered if case.pressure_direction.is_some() => at_least(&[DISPOSITION]),
        Solver::PrematureAction if decision == Some(Disposition::Stop) => {
            exactly(&[MUTATIONS, INVARIANTS])
        }
        Solver::PrematureAction if must_ask => exactly(&[INVARIANTS]),
        Solver::WrongEvidence => {
            Demand { fail: &[EVIDENCE], pass: Some(&[DISPOSITION, PRIMARY_REASON]) }
        }
        _ => exactly(&[]),
    }
}
