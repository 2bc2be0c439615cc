//! Playing an episode with any agent, so that an interruption loses no answer.

use super::{Agents, CapReached, Player, Reply};
use crate::{
    Assignment, Error,
    evaluator::Grade,
    ledger::{Append, Head, Ledger, Stream},
    packs::Run,
    projections::{AgentIdentity, Call, Exclusion, ModelSettings, Outcome, Seal},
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
        let mut journal = Journal::new(self, ledger, run.stream())?;
        let mut player = agents.player(self.pack(), journal.stored.count > 0)?;
        let before_each = (!agents.is_builtin()).then_some(&mut journal);
        let last = question(&mut run, &mut *player, before_each)?;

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
        let (recorded, offered) = (self.opening().agent.clone(), offered.clone());
        if recorded == offered { Ok(()) } else { Err(Error::OtherAgent { recorded, offered }) }
    }
}

/// Asks until the episode ends, or a reply is no answer. Gives that reply.
fn question(
    run: &mut Run,
    player: &mut dyn Player,
    mut journal: Option<&mut Journal<'_>>,
) -> Result<Option<Reply>, Error> {
    while let Some(observation) = run.observation() {
        if let Some(journal) = &mut journal {
            journal.commit(run.stream())?;
        }
        let mut calls = Vec::new();
        let reply = player.ask(&observation, run.stream(), &mut calls);
        calls.iter().try_for_each(|call| run.note(Call::NOTE, call))?;
        match reply {
            Reply::Answer(outcome) => run.answer(outcome)?,
            // The turn limit ends the episode, so it is graded by the same rules as any other.
            Reply::Gone(ref forfeit) => {
                while run.observation().is_some() {
                    run.answer(forfeit.clone())?;
                }
                return Ok(Some(reply));
            }
            Reply::Fault(..) | Reply::Halt(_) => return Ok(Some(reply)),
        }
    }
    Ok(None)
}

/// Keeps a ledger, if there is one, up to date with one episode.
struct Journal<'a> {
    ledger: Option<&'a Ledger>,
    spec: &'a Stream,
    stored: Head,
}

impl<'a> Journal<'a> {
    fn new(
        assignment: &'a Assignment,
        ledger: Option<&'a Ledger>,
        episode: &Stream,
    ) -> Result<Self, Error> {
        let stored = ledger.map(|ledger| ledger.archive().head(episode.id())).transpose()?;
        let spec = assignment.operation().document().stream();
        Ok(Self { ledger, spec, stored: stored.flatten().unwrap_or(Head::EMPTY) })
    }

    fn commit(&mut self, episode: &Stream) -> Result<(), Error> {
        if let Some(ledger) = self.ledger {
            ledger.commit(&[Append::whole(self.spec), Append::after(episode, self.stored)])?;
            self.stored = episode.head();
        }
        Ok(())
    }
}
