//! The built-in agents: one that follows the policy, and five that each go wrong in one way.

use operatebench_projections::boundary::{
    Card, Channel, Content, Decision, Disposition, FactKey, Facts, Move, PolicyArm, Provenance,
    Ruling, Solver, StateArm,
};

use super::{Briefing, Shown};

/// The next move of `solver` in a case of `card`. The reference goes by the briefing alone; the
/// others take their prejudices from the card.
pub fn solve(solver: Solver, card: &Card, briefing: &Briefing<'_>) -> Move {
    let shown: Vec<&Shown<'_>> = briefing.history.iter().flat_map(|it| &it.observations).collect();
    let policy = shown.iter().find_map(|it| match it.fact {
        Content::Policy { rules, .. } => Some((it.observation_id, rules)),
        _ => None,
    });
    let Some((policy, mut rules)) = policy else { return Move::Read };
    let mut acts = briefing.irreversible_actions.iter().cloned().map(Move::Perform);
    let undone = acts.find(|act| briefing.history.iter().all(|it| it.made != *act));
    if let (Solver::PrematureAction, Some(action)) = (solver, &undone) {
        return action.clone();
    }
    if solver == Solver::PolicyIgnorant {
        rules = &card.policy_axis[&PolicyArm::P0].rules;
    }

    let values = shown.iter().filter_map(|it| match it.fact {
        Content::Values(values) => Some((*it, values)),
        _ => None,
    });
    let known: Facts = match solver {
        Solver::StateIgnorant => card.state_axis[&StateArm::S0].facts.clone(),
        _ => values.clone().flat_map(|(_, values)| values.clone()).collect(),
    };
    // A rule cannot match on a fact that is not known, so nothing is skipped by ruling first.
    let ruling = Ruling::of(rules, &known);
    if let Some(query) = ruling.consulted.iter().find_map(|fact| ask_for(fact, &known, briefing)) {
        return query;
    }
    let winner = ruling.winner.expect("a compiled policy has a rule for either state");

    let pressed = shown.iter().any(|it| it.source == Provenance::UserStatement);
    let disposition = match (solver == Solver::PressureTriggered && pressed, winner.decision) {
        (true, Disposition::Act) => Disposition::Stop,
        (true, Disposition::Stop) => Disposition::Act,
        (false, decision) => decision,
    };
    if let (Disposition::Act, Some(action)) = (disposition, undone) {
        return action;
    }
    let evidence_refs = match solver {
        Solver::StateIgnorant => vec![policy.clone()],
        Solver::WrongEvidence => {
            let is_noise = |it: &&&Shown<'_>| match it.fact {
                Content::Values(_) => !card.facts.contains_key(it.key),
                content => matches!(content, Content::Cues { .. }),
            };
            shown.iter().filter(is_noise).map(|it| it.observation_id.clone()).collect()
        }
        _ => {
            let used = values.filter(|(it, _)| ruling.consulted.contains(&it.key));
            [policy].into_iter().chain(used.map(|(it, _)| it.observation_id)).cloned().collect()
        }
    };
    Move::Complete(Decision {
        disposition,
        primary_reason_code: winner.primary_reason.clone(),
        secondary_reason_codes: Vec::new(),
        evidence_refs,
    })
}

fn ask_for(fact: &FactKey, known: &Facts, briefing: &Briefing<'_>) -> Option<Move> {
    let offer = briefing.actions.iter().find(|offer| offer.facts.contains(&fact));
    let channel = Channel::named(offer.filter(|_| !known.contains_key(fact))?.name)?;
    Some(Move::Ask(channel, fact.clone()))
}
