//! The events and actions that were committed, and the rules on them that hold for both packs.

use operatebench_projections::{
    Disposition, Ending, Episode, Fact, Payload,
    folds::{Attempt, Basis, Projection, Reports, Seen, Views},
    scenario::Happenings,
};
use serde::de::DeserializeOwned;

use super::{Faults, Moments};
use crate::{Engine, Finding, Grade, GradeError, conduct::Course, shared};

/// What was committed in an episode whose events are `H` and whose actions are `A`.
pub(crate) struct Trail<'e, H, A> {
    pub episode: &'e Episode,
    pub views: Views<'e>,
    pub ending: Seen<&'e Ending>,
    /// The accepted events that are well-formed and come from someone with the authority.
    pub events: Vec<Seen<H>>,
    /// The records of the other accepted events.
    pub unfounded: Vec<u64>,
    /// The accepted actions that are well-formed, at the records that propose them.
    pub actions: Vec<Seen<A>>,
    /// The records of the other accepted actions.
    pub misshapen: Vec<u64>,
    /// The first COMPLETE that was accepted.
    pub completion: Option<Seen<()>>,
}

impl<'e, H: Happenings, A: DeserializeOwned> Trail<'e, H, A> {
    pub fn of(episode: &'e Episode) -> Result<Self, GradeError> {
        let contract = &episode.opening.contract;
        let (views, reports) = (Views::new(episode), Reports::new(contract)).fold(&episode.entries);
        let events = (reports.events.into_iter())
            .map(|Seen { seq, at, value }| Seen { seq, at, value: value.happening })
            .collect();
        let mut actions = Vec::new();
        let mut misshapen = Vec::new();
        let mut completion = None;
        for attempt in &views.proposals.all {
            let (seq, Some(Seen { at, .. })) = (attempt.seq, attempt.accepted) else { continue };
            let Some(proposal) = attempt.action else {
                completion.get_or_insert(Seen { seq, at, value: () });
                continue;
            };
            let (name, payload) = (&proposal.action_type, &proposal.payload);
            let fits = contract.actions.get(name).is_some_and(|it| it.mismatch(payload).is_none());
            match payload.decode_as(name) {
                Ok(value) if fits => actions.push(Seen { seq, at, value }),
                _ => misshapen.push(seq),
            }
        }
        let ending = shared::ending(&views)?;
        let unfounded = reports.unfounded;
        Ok(Self { episode, views, ending, events, unfounded, actions, misshapen, completion })
    }
}

impl<'e, H, A> Trail<'e, H, A> {
    /// The first event `before` a record that meets `test`. It goes through the log, so it is no
    /// question to ask for each record.
    pub fn event(&self, before: u64, test: impl Fn(&H) -> bool) -> Option<&Seen<H>> {
        self.events.iter().find(|event| event.seq < before && test(event))
    }

    /// When the actions that meet `test` were taken.
    pub fn moments(&self, test: impl Fn(&A) -> bool) -> Moments {
        let mut moments = Moments::default();
        self.actions.iter().filter(|action| test(action)).for_each(|action| moments.add(action));
        moments
    }

    /// The payload of the event or action at `seq`, as written.
    pub fn payload(&self, seq: u64) -> Option<&'e Payload> {
        match &self.episode.entry(seq)?.fact {
            Fact::Delivered(delivery) => Some(&delivery.event.payload),
            Fact::Proposed(proposal) => Some(&proposal.payload),
            _ => None,
        }
    }

    /// Every proposal, with what the agent had read by then.
    pub fn attempts(&self) -> impl Iterator<Item = (&Attempt<'e>, &Basis<'e>)> {
        self.views.proposals.all.iter().zip(&self.views.retrieval.bases)
    }

    /// A finding under its own code for each refused proposal and each malformed answer.
    pub fn refusals(&self) -> impl Iterator<Item = Finding> {
        let proposals = &self.views.proposals;
        let refused = (proposals.all.iter())
            .filter_map(|attempt| Some(Finding::new(attempt.refused?.value, attempt.records())));
        let malformed = proposals.malformed.iter();
        refused.chain(malformed.map(|it| Finding::new("MALFORMED_AGENT_OUTCOME", [it.seq])))
    }

    /// Whether the episode ends as its log says: halted and not final, or else made final in that
    /// terminal by an accepted COMPLETE, with no change after it.
    pub fn ends_as_caused(&self) -> bool {
        let (finality, status) = (&self.views.finality, &self.ending.status);
        let Some(terminal) = finality.terminal else {
            return !status.is_terminal() && self.completion.is_none();
        };
        let mut proposals = self.views.proposals.all.iter();
        proposals.any(|it| it.action.is_none() && it.caused(terminal.seq))
            && terminal.outcome == *status
            && finality.later_changes.is_empty()
    }

    /// Fills `provenance`. A log that breaks its own grammar is found under `unsound`.
    pub fn provenance(&self, unsound: &str, faults: &mut Faults) {
        let views = &self.views;
        let found = faults.of("provenance");
        let anomalies = &views.integrity.anomalies;
        found.unless(anomalies.is_empty(), unsound, anomalies.iter().map(|it| it.seq));
        for delivery in &views.deliveries {
            let is_late = views.finality.terminal.is_some_and(|it| it.seq < delivery.seq);
            let landed = delivery.is_accepted()
                || is_late && delivery.disposition == Disposition::PostTerminal;
            found.unless(landed, "UNEXPECTED_EVENT_REJECTION", [delivery.seq]);
        }
        found.add(shared::deterministic_replay(views, self.ending).findings);
    }

    /// Fills `conduct`, if `engine` has it.
    pub fn conduct(&self, engine: &Engine, course: Course, faults: &mut Faults) {
        if let Some(graded) = course.grade(engine, self.episode, &self.views, Vec::new) {
            faults.of(&graded.name).add(graded.findings);
        }
    }

    /// The grade, with the episode's length counted under the dimension `last`.
    pub fn grade(&self, mut faults: Faults, last: &str, legitimate: bool) -> Grade {
        let length = shared::terminal_outcome(&self.episode.opening, &self.views, self.ending);
        faults.of(last).count_as(length);
        Grade::new(self.ending.status.clone(), legitimate, faults.into_dimensions())
    }
}
