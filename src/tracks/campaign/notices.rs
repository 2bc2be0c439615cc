//! What a report or a comparison must not be taken for. The commands and the pages say the same.

use super::{Compared, PlayedSpecs, Reported};
use crate::{
    evaluator::campaign::{Comparison, Criteria, GateVerdict, Group},
    read::audit::NOT_FINAL,
    run::variants::{CORE_CASES, CORE_PACKS},
};

pub(super) fn of_report(reported: &Reported, is_proofs: bool) -> Vec<String> {
    let Reported { report, default_engines, played, .. } = reported;
    let mut notices = Vec::from_iter(is_proofs.then(|| NOT_FINAL.into()));
    if report.regraded > 0 {
        let signers: Vec<_> = report.regraded_by.iter().map(|it| it.as_str()).collect();
        notices.push(format!(
            "REGRADED: {} of the grades are corrections signed by {}; the plan's engine is {}",
            report.regraded,
            signers.join(", "),
            report.planned_engines
        ));
    }
    if !report.regraded_by_rules.is_empty() {
        let files = Vec::from_iter(report.regraded_by_rules.iter().map(|it| format!("{it:.12}")));
        notices.push(format!(
            "CUSTOM RULES: the corrections grade by the rules {}, which `verify --write-rules` \
             writes out",
            files.join(", ")
        ));
    }
    notices.extend(superseded(report.superseded, "campaign"));
    let downgraded: usize = report.groups.iter().map(|group| group.downgraded).sum();
    if downgraded > 0 {
        notices.push(format!(
            "OLDER ENGINE OR RULES: {downgraded} of the corrections go back to an older engine, or to laxer \
             rules than an earlier correction had, so no floor passes unless --engine names it"
        ));
    }
    let without = if report.regraded_by_rules.is_empty() { "" } else { " without those rules" };
    for group @ Group { under_planned_engines, under_default_engines, .. } in &report.groups {
        let others = [
            ("plan's", &report.planned_engines, under_planned_engines),
            ("default", default_engines, under_default_engines),
        ];
        let differing = others.into_iter().filter(|it| *it.2 != group.headline.episodes);
        notices.extend(differing.map(|(whose, engines, figure)| {
            format!(
                "ANOTHER FIGURE: under the {whose} engine, {engines}{without}, {} passes {} of {} in {}",
                group.agent(),
                figure.count,
                figure.of,
                group.arm
            )
        }));
    }
    notices.extend(played.notices());
    notices
}

pub(super) fn of_comparison(
    compared: &Compared,
    criteria: &Criteria,
    has_proofs: bool,
) -> Vec<String> {
    let Comparison { base, candidate, gates, engines, .. } = &compared.comparison;
    let mut notices = Vec::from_iter(has_proofs.then(|| NOT_FINAL.into()));
    for (role, side) in [("baseline", base), ("candidate", candidate)] {
        if side.regraded > 0 {
            notices.push(format!(
                "REGRADED: {} of the {role}'s grades are corrections",
                side.regraded
            ));
        }
        notices.extend(superseded(side.superseded, role));
        if side.planned_engines != *engines {
            notices.push(format!(
                "The {role} was planned under engine {}, and is folded again under {engines}",
                side.planned_engines
            ));
        }
    }
    notices.extend(compared.played.notices());
    if (base.campaign_id, &base.agent_id) == (candidate.campaign_id, &candidate.agent_id) {
        notices.push(
            "Both sides have the SAME plan and agent, and may be the same trials. After an \
             `import`, `last` is what was imported; give each version a label"
                .into(),
        );
    }
    notices.extend(gates.iter().filter(|it| it.base.count == 0 && it.base.of > 0).map(|gate| {
        format!(
            "The baseline never passes `{}`, so that gate CANNOT FAIL; --min-reliable sets a floor \
             that needs no baseline",
            gate.name
        )
    }));
    for (role, side, counted_as) in [
        ("baseline", base, "passes where that tells against the candidate"),
        ("candidate", candidate, "failures"),
    ] {
        notices.extend(match side.funnel.ungraded() {
            0 => None,
            count if side.is_excused => Some(format!(
                "The gates leave out {count} of the {role}'s trials, which have no grade, as \
                 --max-excluded allows"
            )),
            count => Some(format!(
                "NO GRADE: {count} of the {role}'s trials, which the gates count as {counted_as}. \
                 Play them again under a new label, or allow them with --max-excluded"
            )),
        });
    }
    for gate in gates.iter().filter(|it| it.verdict == GateVerdict::Inconclusive) {
        let needed = match gate.trials_to_decide {
            Some(trials) => format!(
                "At exactly these rates, {trials} trials of each scenario on both sides would decide \
                 (campaign --trials {trials})"
            ),
            None => "It needs a grade for every trial of both sides".into(),
        };
        let outcome = match (gate.failure, criteria.fail_on_inconclusive) {
            (Some(failure), _) => format!("That fails the command, as {failure}"),
            (None, true) => "That fails the command, as --fail-on-inconclusive asks".into(),
            (None, false) => {
                "That alone does not fail the command; with --fail-on-inconclusive it exits 2"
                    .into()
            }
        };
        notices.push(format!(
            "The gate `{}` DID NOT DECIDE, so the candidate may well be worse. {needed}. {outcome}",
            gate.name
        ));
    }
    notices
}

fn superseded(count: usize, whose: &str) -> Option<String> {
    (count > 0).then(|| {
        format!(
            "SUPERSEDED: {count} of the {whose}'s grades have a later correction that is not \
             counted, as no trusted key signed it or it is by another engine"
        )
    })
}

impl PlayedSpecs {
    /// What its custom and scripted specs must not be taken for.
    pub(crate) fn notices(&self) -> impl Iterator<Item = String> {
        let specs = &self.specs;
        let custom = specs.iter().filter(|it| it.origin.is_custom()).count();
        let scripted = specs.iter().filter(|it| it.origin.scripted).count();
        let hint = match custom == CORE_CASES * CORE_PACKS.len() {
            true => ". If they are the set core, only the --seed that made them shows that",
            false => "",
        };
        let custom = (custom > 0).then(|| {
        format!(
            "CUSTOM specs: {custom} of {}. Whatever it calls itself, a custom spec may be as easy \
             as its author liked{hint}",
            specs.len()
        )
    });
        let scripted = (scripted > 0).then(|| {
            format!(
                "SCRIPTED specs: {scripted} of {}. Their agents are fixed lists of steps, so their \
             results test the grader and measure no agent",
                specs.len()
            )
        });
        let rules = specs.iter().filter(|it| it.origin.custom_rules).count();
        let rules = (rules > 0).then(|| {
            format!(
                "CUSTOM RULES: {rules} of {} specs bring their own guards and grader, which `verify \
                 --write-rules` writes out",
                specs.len()
            )
        });
        custom.into_iter().chain(rules).chain(scripted)
    }
}
