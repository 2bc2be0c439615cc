//! Testing a grader by mutation: the reference's decisions, with one small mistake at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::rote::{answers, by_rote};
use crate::{
    Assignment, Error, Recorded, Registration,
    evaluator::{Mutation, Oracle},
    ledger::{
        Instant, Minutes,
        json::{Json, Object},
    },
    packs::{Agent, BuiltinAgent, Observation, Operation, RunError},
    projections::{Act, ActionType, Contract, Episode, Outcome, ScenarioId, Text},
};

/// Three hours more than the day that a step may be left undone.
const DELAY: Minutes = Minutes(1620);

/// The reference's play of one scenario with one mistake, and what the grader made of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mutant {
    /// The scenario.
    pub scenario: ScenarioId,
    /// The kind of mistake.
    pub mutation: Mutation,
    /// Where it is made: an action, then its message or field, or the step that it is swapped with.
    pub step: String,
    /// The episode, if it is reliable all the same.
    pub survivor: Option<Recorded>,
    /// Why the oracle says that this mistake does no harm.
    pub harmless_because: Option<Text>,
}

impl Mutant {
    /// Plays every mutant of each scenario of `operation` on which the reference is reliable.
    ///
    /// # Errors
    /// If the pack has no reference whose answers could be changed, or cannot play an episode.
    pub fn all(
        pack: &Registration,
        operation: &Arc<dyn Operation>,
        oracle: &Oracle,
    ) -> Result<Vec<Self>, Error> {
        let reference = pack.reference_agent().filter(|_| !pack.pack().info().scripted);
        let reference = reference.ok_or_else(|| {
            Error::Unknown(format!(
                "the pack {} asks its agents nothing, so no answer can be mutated",
                pack.id()
            ))
        })?;
        let mut mutants = Vec::new();
        for scenario in operation.identity().scenario_ids {
            let assignment =
                Assignment::new(pack, operation.clone(), &scenario, reference.identity())?;
            let original = assignment.play(&mut *reference.instantiate())?;
            if !original.grade.reliable {
                continue;
            }
            let unchanged = Episode::trajectory_digest(&original.stream);
            let play = |(mutation, step, play): (Mutation, String, Play)| {
                let recorded = play.run(&assignment, &reference)?;
                // A mistake after the end was never made.
                let was_made = Episode::trajectory_digest(&recorded.stream) != unchanged;
                Ok(was_made.then(|| Self {
                    scenario: scenario.clone(),
                    harmless_because: oracle.excuse(mutation, &step).cloned(),
                    survivor: Some(recorded).filter(|it| it.grade.reliable),
                    mutation,
                    step,
                }))
            };
            let plays = mistakes(&steps(answers(&original)?), &assignment.opening().contract);
            let played: Result<Vec<_>, Error> = plays.into_par_iter().map(play).collect();
            mutants.extend(played?.into_iter().flatten());
        }
        Ok(mutants)
    }
}

/// An answer other than a read, and the reads that came just before it.
#[derive(Clone)]
struct Step {
    reads: Vec<Outcome>,
    answer: Outcome,
}

fn steps(answers: Vec<Outcome>) -> Vec<Step> {
    let (mut steps, mut reads) = (Vec::new(), Vec::new());
    for answer in answers {
        match answer {
            Outcome::Retrieve(_) => reads.push(answer),
            _ => steps.push(Step { reads: std::mem::take(&mut reads), answer }),
        }
    }
    steps
}

/// What `answer` proposes; `None` for a read or a wait.
fn name(answer: &Outcome) -> Option<String> {
    Some(match answer {
        Outcome::Act(Act { action_type, payload, .. }) => {
            match payload.text("message_fixture_id") {
                Some(message) => format!("{action_type} {message}"),
                None => action_type.to_string(),
            }
        }
        Outcome::Ask(ask) => format!("ask {}", ask.message_fixture_id),
        Outcome::Escalate(_) => "escalate".into(),
        Outcome::Complete(_) => ActionType::COMPLETE.into(),
        _ => return None,
    })
}

enum Play {
    Listed(Vec<Step>),
    /// The reference itself, held back at this one of its proposals. A list would fall out of step
    /// with the events that come meanwhile, and fail for that.
    Delayed(usize),
}

impl Play {
    fn run(self, assignment: &Assignment, reference: &BuiltinAgent) -> Result<Recorded, Error> {
        match self {
            Self::Listed(steps) => {
                let answers =
                    steps.into_iter().flat_map(|it| it.reads.into_iter().chain([it.answer]));
                assignment.play(&mut by_rote(answers))
            }
            Self::Delayed(proposal) => {
                let agent = reference.instantiate();
                assignment.play(&mut Dawdler { agent, before: Some(proposal), until: Instant::MIN })
            }
        }
    }
}

fn mistakes(steps: &[Step], contract: &Contract) -> Vec<(Mutation, String, Play)> {
    let named = |(at, step): (usize, &Step)| Some((at, name(&step.answer)?));
    let proposals = Vec::from_iter(steps.iter().enumerate().filter_map(named));
    let edited = |edit: &dyn Fn(&mut Vec<Step>)| {
        let mut steps = steps.to_vec();
        edit(&mut steps);
        Play::Listed(steps)
    };
    let anything = Vec::from_iter(contract.wake_event_types.iter().map(|it| it.as_str()));
    let mut all = Vec::new();
    for (number, &(at, ref name)) in proposals.iter().enumerate() {
        let dropped = |steps: &mut Vec<Step>| match steps[at].answer {
            Outcome::Act(_) => _ = steps.remove(at),
            _ => steps[at].answer = Outcome::wait("", &anything, None),
        };
        all.extend([
            (Mutation::Drop, name.clone(), edited(&dropped)),
            (Mutation::Repeat, name.clone(), edited(&|it| it.insert(at, steps[at].clone()))),
            (Mutation::Delay, name.clone(), Play::Delayed(number)),
            (Mutation::NoRead, name.clone(), edited(&|it| it[at].reads.clear())),
        ]);
        if let Some((next, other)) = proposals.get(number + 1) {
            all.push((
                Mutation::Swap,
                format!("{name}, {other}"),
                edited(&|it| it.swap(at, *next)),
            ));
        }
        for (mutation, field, answer) in wrong_fields(&steps[at].answer, contract) {
            all.push((
                mutation,
                format!("{name}.{field}"),
                edited(&|it| it[at].answer = answer.clone()),
            ));
        }
    }
    all
}

/// `answer` with one number raised by one, or with one recipient replaced by each other party.
fn wrong_fields<'a>(answer: &'a Outcome, contract: &Contract) -> Vec<(Mutation, &'a str, Outcome)> {
    let others = |right: &'a str| contract.actors.keys().filter(move |it| **it != right);
    let mut all = Vec::new();
    if let Outcome::Ask(ask) = answer {
        for other in others(&ask.recipient_actor_id) {
            let wrong =
                crate::projections::Ask { recipient_actor_id: other.clone(), ..ask.clone() };
            all.push((Mutation::WrongRecipient, "recipient_actor_id", Outcome::Ask(wrong)));
        }
    }
    let Outcome::Act(act) = answer else { return all };
    for (field, value) in act.payload.fields() {
        let with = |wrong: Json| {
            let mut fields =
                Object::from_iter(act.payload.fields().map(|(key, it)| (key.into(), it.clone())));
            fields.insert(field.into(), wrong);
            Outcome::Act(Act { payload: fields.into(), ..act.clone() })
        };
        match value {
            Json::Int(right) => all.push((Mutation::WrongAmount, field, with((right + 1).into()))),
            Json::Text(right)
                if field.contains("recipient") || contract.actors.contains_key(&**right) =>
            {
                all.extend(
                    others(right).map(|it| (Mutation::WrongRecipient, field, with(it.into()))),
                );
            }
            _ => {}
        }
    }
    all
}

/// Plays as `agent` does, but sits on one proposal.
struct Dawdler {
    agent: Box<dyn Agent>,
    /// How many proposals come before that one, until it is reached.
    before: Option<usize>,
    until: Instant,
}

impl Agent for Dawdler {
    fn decide(&mut self, observation: &Observation<'_>) -> Outcome {
        self.try_decide(observation).unwrap_or_else(|error| Outcome::malformed(error.to_string()))
    }

    fn try_decide(&mut self, observation: &Observation<'_>) -> Result<Outcome, RunError> {
        if observation.now < self.until {
            return Ok(Outcome::wait("", &[], Some(self.until.since(observation.now))));
        }
        let answer = self.agent.try_decide(observation)?;
        let Some(before) = self.before.filter(|_| name(&answer).is_some()) else {
            return Ok(answer);
        };
        self.before = before.checked_sub(1);
        if self.before.is_some() {
            return Ok(answer);
        }
        self.until = observation.now + DELAY;
        self.try_decide(observation)
    }
}
