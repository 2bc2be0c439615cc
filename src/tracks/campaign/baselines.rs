//! What the reference agent and the trivial policies score on a plan's cases.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use crate::{
    Assignment, Recorded,
    evaluator::campaign::Baseline,
    ledger::{Digest, Minutes},
    packs::{Agent, Observation},
    projections::{Episode, Escalate, Fact, Outcome, campaign::Plan},
    run::rote::{answers, by_rote, idle},
};

/// The baselines of one arm of a plan.
pub(super) struct Baselines {
    /// Whether the reference passes each case, if it could play it.
    pub reference: Vec<Option<bool>>,
    /// The trivial policies over all its trials, best first. None unless every case could be played.
    pub trivial: Vec<Baseline>,
}

/// What is learnt of one case in the first pass.
struct Tried {
    /// The reference's course, if it passes.
    course: Option<Digest>,
    /// Whether always waiting and always escalating pass, if an outside agent can play.
    trivial: Option<[bool; 2]>,
}

impl Baselines {
    /// `assign` gives the reference agent's assignment on a case, if this build can play it.
    pub fn of(plan: &Plan, assign: impl Fn(usize) -> Option<Assignment> + Sync) -> Self {
        let cases = 0..plan.cases().len();
        let tried: Vec<_> =
            cases.clone().into_par_iter().map(|it| try_case(&assign(it)?)).collect();
        let reference = tried.iter().map(|it| Some(it.as_ref()?.course.is_some())).collect();
        let trivial = || {
            let tried: Vec<&Tried> = tried.iter().map(Option::as_ref).collect::<Option<_>>()?;
            let simple: Vec<_> = tried.iter().map(|it| it.trivial).collect::<Option<_>>()?;
            let mut by_pack = BTreeMap::<_, Vec<_>>::new();
            cases.clone().for_each(|it| by_pack.entry(&plan.case(it).0.pack).or_default().push(it));
            let (mut commonest, mut memorised) = (0, 0);
            for cases in by_pack.values() {
                let Some((count, first)) = commonest_course(cases, &tried) else { continue };
                let learnt = answers(&play_reference(&assign(first)?)?).ok()?;
                let passes = |case: &&usize| {
                    assign(**case).is_some_and(|it| passes(&it, &mut by_rote(learnt.clone())))
                };
                (commonest, memorised) =
                    (commonest + count, memorised + cases.par_iter().filter(passes).count());
            }
            let count = |policy: usize| simple.iter().filter(|it| it[policy]).count();
            let trials = plan.design().trials as usize;
            let scores = [
                ("commonest_decision", commonest),
                ("memorised_play", memorised),
                ("always_escalate", count(1)),
                ("always_wait", count(0)),
            ];
            let mut scores = scores
                .map(|(policy, count)| Baseline::new(policy, count * trials, cases.len() * trials));
            scores.sort_by_key(|it| std::cmp::Reverse(it.passes.count));
            Some(scores.into())
        };
        Self { reference, trivial: trivial().unwrap_or_default() }
    }
}

fn play_reference(assignment: &Assignment) -> Option<Recorded> {
    assignment.play(&mut *assignment.pack().reference_agent()?.instantiate()).ok()
}

fn passes(assignment: &Assignment, agent: &mut dyn Agent) -> bool {
    assignment.play(agent).is_ok_and(|it| it.grade.passed())
}

fn try_case(assignment: &Assignment) -> Option<Tried> {
    let played = play_reference(assignment)?;
    let episode = Episode::decode(&played.stream).ok()?;
    let trivial = || [passes(assignment, &mut idle), passes(assignment, &mut escalate)];
    Some(Tried {
        course: played.grade.passed().then(|| course(&episode)),
        trivial: (!assignment.pack().pack().info().scripted).then(trivial),
    })
}

/// Hands the case over at once, and calls it complete when it is next woken.
fn escalate(observation: &Observation<'_>) -> Outcome {
    let unread = observation.tools().filter(|tool| !observation.served.contains_key(*tool));
    let unread = Vec::from_iter(unread.map(|it| it.as_str()).take(8));
    match observation.invocation_index {
        _ if observation.last_rejection.is_some() => idle(observation),
        _ if !unread.is_empty() => Outcome::retrieve(unread),
        1 => Outcome::Escalate(Escalate {
            checkpoint_id: "checkpoint_1".into(),
            exception_type: "UNSURE".into(),
            evidence_refs: Vec::new(),
            deadline_after_minutes: Minutes(1440),
            rationale: String::new(),
        }),
        _ => Outcome::complete("", Vec::new()),
    }
}

/// The steps of `episode` and its choices among the contract's words, without ids, amounts or times.
fn course(episode: &Episode) -> Digest {
    let contract = &episode.opening.contract;
    let guidance = contract.actions.values().flat_map(|it| it.field_guidance.values());
    let told = Vec::from_iter(guidance.map(String::as_str).chain([contract.policy.as_str()]));
    let is_choice = |field: &str, value: &str| {
        field != "currency"
            && !contract.actors.contains_key(value)
            && told.iter().any(|text| text.contains(value))
    };
    let mut words = Vec::new();
    for entry in &episode.entries {
        match &entry.fact {
            Fact::Proposed(it) => {
                let texts =
                    it.payload.fields().filter_map(|(field, it)| Some((field, it.as_str()?)));
                words.push(it.action_type.as_str());
                words.extend(texts.filter(|(field, it)| is_choice(field, it)).map(|it| it.1));
            }
            Fact::Ended(it) => words.push(&it.status),
            _ => {}
        }
    }
    Digest::of(words.join("\n"))
}

/// How many of `cases` share the commonest course, and the first of them.
fn commonest_course(cases: &[usize], tried: &[&Tried]) -> Option<(usize, usize)> {
    let mut courses = HashMap::new();
    for &case in cases {
        if let Some(course) = tried[case].course {
            courses.entry(course).or_insert((0, case)).0 += 1;
        }
    }
    courses.into_values().max_by_key(|&(count, first)| (count, std::cmp::Reverse(first)))
}
