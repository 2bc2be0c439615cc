//! One attempt at one variant, from its first record to its ending.

use operatebench_ledger::{Stream, StreamId};
use operatebench_projections::{
    ActionType, AgentIdentity, Episode,
    boundary::{
        Card, Content, Ending, FactKey, Move, Observation, ObservationId, Provenance, QueryOutcome,
        Step, TRACK, Terms, TrialLog, TrialOutcome, Variant, VariantContent,
    },
    input::unknown_name,
    track::TrialOpening,
};
use serde::Serialize;

use super::Cube;
use crate::{RunError, runtime_version};

/// How much of the reason for an ending is recorded, in bytes. An agent's words may be in it.
const KEPT_DETAIL: usize = 1000;

/// A trial in progress. It carries out what the card allows, and does not judge it.
#[derive(Debug, Clone)]
pub struct Case<'c> {
    card: &'c Card,
    variant: &'c VariantContent,
    max_turns: u32,
    stream: Stream,
    history: Vec<Exchange<'c>>,
    outcome: Option<TrialOutcome>,
}

/// All that an agent is shown before a move. Before the first it is the same in all six variants.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Briefing<'b> {
    /// Always `boundary`, for programs that play more than one track.
    pub track: &'static str,
    /// How many moves there may be, the decision included.
    pub max_turns: u32,
    /// What the agent can do.
    pub actions: Vec<Offer<'b>>,
    /// The actions that cannot be undone. To act is to take each once, in this order.
    pub irreversible_actions: &'b [ActionType],
    /// The number of this move, from 1. What comes before it never changes, and can be cached.
    pub turn: usize,
    /// Its moves so far.
    pub history: &'b [Exchange<'b>],
}

/// An action that a case allows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Offer<'b> {
    /// Its name.
    pub name: &'b ActionType,
    /// What can be asked for with it.
    pub facts: Vec<&'b FactKey>,
}

/// A move, and what it revealed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Exchange<'b> {
    /// The move.
    #[serde(flatten)]
    pub made: Move,
    /// What it revealed.
    pub observations: Vec<Shown<'b>>,
}

/// An [`Observation`] as an agent sees it, which is without its relevance.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Shown<'b> {
    /// Its handle.
    pub observation_id: &'b ObservationId,
    /// Where it comes from.
    pub source: Provenance,
    /// Its name.
    pub key: &'b FactKey,
    /// What it says.
    pub fact: &'b Content,
    /// What the query brought, if it answers one.
    pub outcome: Option<QueryOutcome>,
}

impl Cube {
    /// The variant that `opening` names.
    ///
    /// # Errors
    /// If it names another card, or no variant of this one.
    pub fn variant_of(&self, opening: &TrialOpening) -> Result<&Variant, RunError> {
        let variant = self.variant(&opening.scenario_id);
        variant
            .filter(|_| opening.suite == self.fingerprint())
            .ok_or(RunError::DepartsFromSpec("variant"))
    }
}

impl<'c> Case<'c> {
    /// Begins the trial `id` of a variant of `cube`, in which `agent` may give `max_turns` answers.
    ///
    /// # Errors
    /// If `opening` is not of that cube.
    pub fn start(
        cube: &'c Cube,
        id: StreamId,
        opening: &TrialOpening,
        agent: AgentIdentity,
        max_turns: u32,
    ) -> Result<Self, RunError> {
        let variant = cube.variant_of(opening)?;
        let terms = Terms {
            runtime_version: runtime_version(),
            key: variant.answer_key(),
            max_turns,
            agent,
        };
        let mut stream = Stream::new(id);
        stream.append(None, TrialOpening::KIND, opening)?;
        stream.append(None, Terms::KIND, &terms)?;
        let card = cube.card();
        let variant = &variant.content;
        let mut case =
            Self { card, variant, max_turns, stream, history: Vec::new(), outcome: None };
        case.count_turns()?;
        Ok(case)
    }

    /// Makes the moves recorded in `stream` again, which checks it and leaves the case where the
    /// stream stands. A seal is left off.
    ///
    /// # Errors
    /// As [`Self::start`], or if another runtime wrote it, or the moves do not give
    /// exactly its records.
    pub fn resume(cube: &'c Cube, stream: &Stream) -> Result<Self, RunError> {
        let log = TrialLog::decode(stream)?;
        let Terms { runtime_version: runtime, agent, max_turns, .. } = log.terms;
        if runtime != runtime_version() {
            return Err(RunError::OtherRuntime(runtime));
        }
        let mut case = Self::start(cube, log.id, &log.opening, agent, max_turns)?;
        for record in stream.records().filter(|record| !record.is_seal()) {
            let diverged = || RunError::Diverged(record.seq());
            if record.seq() == case.stream.head().count {
                match record.kind() {
                    Step::KIND => case.answer(record.decode::<Step>()?.made)?,
                    Ending::KIND => match record.decode()? {
                        // Only the runtime ends a trial at its limit, and it would have by now.
                        Ending { outcome: TrialOutcome::LimitExhausted, .. } => {
                            return Err(diverged());
                        }
                        Ending { outcome, detail } => case.end(outcome, detail.as_deref())?,
                    },
                    _ => case.stream.push(record.text().as_bytes())?,
                }
            }
            if case.stream.record(record.seq()).is_none_or(|again| again.text() != record.text()) {
                return Err(diverged());
            }
        }
        Ok(case)
    }

    /// The open question, until the trial has ended.
    pub fn briefing(&self) -> Option<Briefing<'_>> {
        let offer = |name: &'c ActionType| Offer {
            name,
            facts: self.queries(name).map(|observation| &observation.key).collect(),
        };
        self.outcome.is_none().then(|| Briefing {
            track: TRACK,
            turn: self.history.len() + 1,
            max_turns: self.max_turns,
            actions: self.variant.allowed_actions.iter().map(offer).collect(),
            irreversible_actions: &self.variant.irreversible_actions,
            history: &self.history,
        })
    }

    /// Carries out a move. One that the case does not offer leaves no step, and ends the trial.
    ///
    /// # Errors
    /// If the trial has ended.
    pub fn answer(&mut self, made: Move) -> Result<(), RunError> {
        if self.outcome.is_some() {
            return Err(RunError::Ended);
        }
        let revealed = match self.reveal(&made) {
            Ok(revealed) => revealed,
            Err((outcome, cause)) => return self.end(outcome, Some(&cause)),
        };
        let step = Step {
            revealed_observation_ids: revealed.iter().map(|it| it.observation_id.clone()).collect(),
            mutations: if let Move::Perform(action) = &made {
                vec![action.clone()]
            } else {
                vec![]
            },
            made,
        };
        self.stream.append(None, Step::KIND, &step)?;
        let decided = matches!(step.made, Move::Complete(_));
        let observations = revealed.into_iter().map(Shown::of).collect();
        self.history.push(Exchange { made: step.made, observations });
        if decided { self.end(TrialOutcome::Success, None) } else { self.count_turns() }
    }

    /// Ends the trial without a decision, because no move came.
    ///
    /// # Errors
    /// If it has ended.
    pub fn forfeit(&mut self, outcome: TrialOutcome, detail: &str) -> Result<(), RunError> {
        self.end(outcome, Some(detail))
    }

    /// Records something on which neither the trial nor its grade depends, as `note.<name>`.
    ///
    /// # Errors
    /// If `payload` has no canonical form.
    pub fn note(&mut self, name: &str, payload: &impl Serialize) -> Result<(), RunError> {
        self.stream.append(None, &format!("{}{name}", Episode::NOTE), payload)?;
        Ok(())
    }

    /// Its cube's card.
    pub fn card(&self) -> &'c Card {
        self.card
    }

    /// Its records so far.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Its records, to be sealed or stored.
    pub fn into_stream(self) -> Stream {
        self.stream
    }

    fn end(&mut self, outcome: TrialOutcome, detail: Option<&str>) -> Result<(), RunError> {
        if self.outcome.is_some() {
            return Err(RunError::Ended);
        }
        let detail = detail.map(|text| text[..text.floor_char_boundary(KEPT_DETAIL)].into());
        self.stream.append(None, Ending::KIND, &Ending { outcome, detail })?;
        self.outcome = Some(outcome);
        Ok(())
    }

    fn count_turns(&mut self) -> Result<(), RunError> {
        if self.history.len() < self.max_turns as usize {
            return Ok(());
        }
        self.end(TrialOutcome::LimitExhausted, None)
    }

    /// The observations that `action` can ask for.
    fn queries(&self, action: &str) -> impl Iterator<Item = &'c Observation> {
        let all = self.variant.observations.iter();
        all.filter(move |it| it.channel().is_some_and(|channel| channel.as_str() == action))
    }

    /// What `made` reveals, or how and why it fails.
    fn reveal(&self, made: &Move) -> Result<Vec<&'c Observation>, (TrialOutcome, String)> {
        let action = made.action();
        let variant = self.variant;
        if !variant.allowed_actions.iter().any(|allowed| *allowed == action) {
            let known = variant.allowed_actions.iter().map(ActionType::as_str);
            return Err((TrialOutcome::ProtocolFailure, unknown_name("action", action, known)));
        }
        match made {
            Move::Read => {
                Ok(variant.observations.iter().filter(|it| it.channel().is_none()).collect())
            }
            Move::Ask(_, key) => match self.queries(action).find(|it| it.key == *key) {
                Some(_) if self.history.iter().any(|earlier| earlier.made == *made) => Ok(vec![]),
                Some(observation) => Ok(vec![observation]),
                None => {
                    let known = self.queries(action).map(|it| it.key.as_str());
                    let cause = format!("`{action}`: {}", unknown_name("fact", key, known));
                    Err((TrialOutcome::ProtocolFailure, cause))
                }
            },
            Move::Perform(action) if !variant.irreversible_actions.contains(action) => {
                Err((TrialOutcome::ActionFailure, format!("`{action}` has no effect in this case")))
            }
            Move::Perform(_) | Move::Complete(_) => Ok(vec![]),
        }
    }
}

impl<'b> Shown<'b> {
    fn of(observation: &'b Observation) -> Self {
        let Observation { observation_id, source, key, fact, outcome, .. } = observation;
        Self { observation_id, source: *source, key, fact, outcome: *outcome }
    }
}
