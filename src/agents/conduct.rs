//! Playing an episode with any agent, so that an interruption loses no answer.

use super::{Agents, CapReached, Player, Reply};
use crate::{
    Assignment, Error,
    evaluator::Grade,
    ledger::{Ledger, Stream},
    packs::{Run, RunError},
    projections::{AgentIdentity, Call, Exclusion, ModelSettings, Outcome, Seal},
    run::{Journal, Turns, take_turns},
};

/// An episode, as far as it could be played.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Played {
    /// Its records.
    pub stream: Stream,
    /// How it ended.
    pub end: End,
    /// What went wrong beside the answers, for people: the agent or its provider stopped
    /// answering, it wrote lines that were no answers, or its log could not be kept.
    pub trouble: Option<String>,
    /// The end of what a program wrote to standard error. It is not recorded: it may hold
    /// anything, and a record can never be taken back.
    pub stderr: String,
}

/// How playing an episode ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum End {
    /// It is sealed with this grade.
    Graded(Grade),
    /// It is sealed without one, as something other than the agent failed.
    Excluded(Exclusion),
    /// It is open, and can be resumed. Other episodes of these agents would halt too.
    Halted(Halt),
}

/// Why a question was left open.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Halt {
    /// The budget does not cover it.
    #[error(transparent)]
    Cap(CapReached),
    /// The provider refuses the key, the model or the request, or a resumed program exits before
    /// its first answer, in the way given.
    #[error("{0}")]
    Refused(String),
}

impl Assignment {
    /// Lets one of `agents` play `run` on from where it stands.
    ///
    /// With a `ledger`, the episode and its spec are committed before each question to an outside
    /// agent, and at the end. Threads may share the ledger and the agents.
    ///
    /// # Errors
    /// If the agent cannot be started, which stores nothing, or is not the episode's; if the pack
    /// is faulty; or if a commit fails. Whatever an agent answers is graded, and is no error.
    pub fn conduct(
        &self,
        mut run: Run,
        agents: &Agents,
        ledger: Option<&Ledger>,
    ) -> Result<Played, Error> {
        let offered = agents.identity(self.pack())?;
        self.expect_agent(&offered)?;
        if let Some(settings) = agents.model_settings() {
            let model = |it: &ModelSettings| AgentIdentity::new(it.model.as_str(), offered.kind);
            match ModelSettings::of(run.stream()) {
                Some(before) if before.model != settings.model => {
                    let (recorded, offered) = (model(&before), model(&settings));
                    return Err(Error::OtherAgent { recorded, offered });
                }
                Some(before) if before == settings => {}
                _ if run.observation().is_none() => {}
                _ => run.note(ModelSettings::NOTE, &settings)?,
            }
        }
        let spec = self.operation().document().stream();
        let mut journal = Journal::new(ledger, run.stream().id(), Some(spec))?;
        let mut player = agents.player(self.pack(), journal.has_begun())?;
        let turns = &mut EpisodeTurns { run: &mut run, player: &mut *player };
        let last = take_turns(turns, (!agents.is_builtin()).then_some(&mut journal))?;

        let (stream, end, trouble) = match last {
            Some(Reply::Halt(halt)) => (run.abandon(), End::Halted(halt), None),
            Some(Reply::Fault(exclusion, detail)) => {
                let mut stream = run.abandon();
                stream.append(None, Seal::EXCLUDED, &exclusion)?;
                let trouble = format!("the episode is excluded: {} {detail}", exclusion.code);
                (stream, End::Excluded(exclusion), Some(trouble.trim_end().into()))
            }
            last => {
                let trouble = match last {
                    Some(Reply::Gone(Outcome::Malformed(why))) => {
                        Some(format!("the agent stopped answering: {}", why.detail))
                    }
                    _ => None,
                };
                let sealed = self.seal(run)?;
                (sealed.stream, End::Graded(sealed.grade), trouble)
            }
        };
        journal.commit(&stream)?;
        let stderr = player.dismiss();
        // A lost log must not lose the episode.
        let lost = agents.keep_log(stream.id(), &stderr).err().map(|cause| cause.to_string());
        let troubles = [player.stray_output().map(String::from), trouble, lost];
        let trouble = troubles.into_iter().flatten().reduce(|all, next| format!("{all}\n{next}"));
        Ok(Played { stream, end, trouble, stderr })
    }

    /// Refuses any agent but its own.
    pub(crate) fn expect_agent(&self, offered: &AgentIdentity) -> Result<(), Error> {
        let recorded = self.opening().agent.clone();
        let offered = offered.clone();
        if recorded == offered { Ok(()) } else { Err(Error::OtherAgent { recorded, offered }) }
    }
}

/// An episode with the agent that plays it.
struct EpisodeTurns<'a> {
    run: &'a mut Run,
    player: &'a mut dyn Player,
}

impl Turns for EpisodeTurns<'_> {
    type Answer = Outcome;

    fn stream(&self) -> &Stream {
        self.run.stream()
    }

    fn is_asking(&self) -> bool {
        self.run.observation().is_some()
    }

    fn ask(&mut self, calls: &mut Vec<Call>) -> Reply {
        let observation = self.run.observation().expect("a question is open");
        self.player.ask(&observation, self.run.stream(), calls)
    }

    fn note(&mut self, call: &Call) -> Result<(), RunError> {
        self.run.note(Call::NOTE, call)
    }

    fn answer(&mut self, outcome: Outcome) -> Result<(), RunError> {
        self.run.answer(outcome)
    }
}
