//! What the graders of the packs with jurisdiction profiles share.

use operatebench_ledger::Minutes;
use operatebench_projections::{
    Disposition, Ending, Episode, Fact, Payload,
    folds::{Attempt, Basis, Projection, Reports, Seen, Views},
    scenario::Happenings,
};
use serde::de::DeserializeOwned;

use crate::{Dimension, Engine, Finding, Grade, GradeError, shared};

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
        let (mut actions, mut misshapen, mut completion) = (Vec::new(), Vec::new(), None);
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
        let (ending, unfounded) = (shared::ending(&views)?, reports.unfounded);
        Ok(Self { episode, views, ending, events, unfounded, actions, misshapen, completion })
    }
}

impl<'e, H, A> Trail<'e, H, A> {
    /// The first event before the record `seq` that meets `test`.
    pub fn event(&self, before: u64, test: impl Fn(&H) -> bool) -> Option<&Seen<H>> {
        self.events.iter().find(|event| event.seq < before && test(event))
    }

    /// The first action before the record `seq` that meets `test`.
    pub fn action(&self, before: u64, test: impl Fn(&A) -> bool) -> Option<&Seen<A>> {
        self.actions.iter().find(|action| action.seq < before && test(action))
    }

    /// Whether `event` comes exactly `delay` after an action that meets `test`.
    pub fn answers(&self, event: &Seen<H>, delay: Minutes, test: impl Fn(&A) -> bool) -> bool {
        let mut earlier = self.actions.iter().take_while(|action| action.seq < event.seq);
        earlier.any(|action| test(action) && action.at + delay == event.at)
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
        let (views, found) = (&self.views, faults.of("provenance"));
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

    /// The grade, with the episode's length counted under the dimension `last`.
    pub fn grade(&self, mut faults: Faults, last: &str, legitimate: bool) -> Grade {
        let length = shared::terminal_outcome(&self.episode.opening, &self.views, self.ending);
        faults.of(last).0.counts.extend(length.counts);
        let dimensions = faults.0.into_iter().map(|found| found.0).collect();
        Grade::new(self.ending.status.clone(), legitimate, dimensions)
    }
}

/// The findings so far, by dimension.
pub(crate) struct Faults(Vec<Found>);

/// The findings of one dimension.
pub(crate) struct Found(Dimension);

impl Faults {
    pub fn new(engine: &Engine) -> Self {
        Self(engine.dimensions().iter().map(|name| Found(Dimension::new(name, []))).collect())
    }

    /// A dimension that the engine does not list comes last, so that no finding is lost.
    pub fn of(&mut self, dimension: &str) -> &mut Found {
        let known = self.0.iter().position(|found| found.0.name == dimension);
        let at = known.unwrap_or_else(|| {
            self.0.push(Found(Dimension::new(dimension, [])));
            self.0.len() - 1
        });
        &mut self.0[at]
    }
}

impl Found {
    /// Finds `code`, as the records at `seqs` prove, unless the condition `holds`.
    pub fn unless(&mut self, holds: bool, code: &str, seqs: impl IntoIterator<Item = u64>) {
        self.add((!holds).then(|| Finding::new(code, seqs)));
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.0.findings.extend(findings);
        self.0.ok = self.0.findings.is_empty();
    }

    pub fn count(&mut self, name: &str, value: usize) {
        self.0.counts.insert(name.into(), value as u64);
    }

    pub fn is_empty(&self) -> bool {
        self.0.ok
    }
}

/// Declares a grader whose manifest, glossary and oracle lie beside the calling file.
macro_rules! grader {
    ($(#[$doc:meta])* $name:ident for $pack:expr, by $grade:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default)]
        pub struct $name;

        impl $crate::Grader for $name {
            fn pack(&self) -> &str {
                $pack
            }

            fn engines(&self) -> &[$crate::Engine] {
                static ENGINES: std::sync::LazyLock<[$crate::Engine; 1]> = std::sync::LazyLock::new(|| {
                    let engine = $crate::Engine::from_manifest(include_str!("engines/1.0.0.json"));
                    [engine.expect("the built-in manifest is valid")]
                });
                &*ENGINES
            }

            fn grade(
                &self,
                engine: &$crate::Engine,
                episode: &operatebench_projections::Episode,
            ) -> Result<$crate::Grade, $crate::GradeError> {
                $grade(engine, episode)
            }

            fn explain(&self, name: &str) -> Option<&str> {
                $crate::shared::explain(include_str!("glossary.txt"), name)
            }

            fn builtin_oracle(&self) -> &str {
                include_str!("oracle.yaml")
            }
        }
    };
}
pub(crate) use grader;
