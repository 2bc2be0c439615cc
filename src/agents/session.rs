//! Episodes for an agent that calls us, rather than being called.

use std::{collections::VecDeque, path::PathBuf};

use serde_json::{Value, json};

use super::{answer, lenient};
use crate::{
    Assignment, Error,
    ledger::{Append, Head, Ledger, Stream, StreamId},
    packs::Run,
    projections::Outcome,
};

/// Hands out assignments one at a time, each once, so that a client cannot drop an episode that
/// goes badly and try again unseen. All that it says is in the observations.
pub(crate) struct Session {
    ledger: PathBuf,
    /// Each with its log so far, if it is to be resumed.
    waiting: VecDeque<(Assignment, Option<Stream>)>,
    playing: Option<Playing>,
}

/// The ledger is held only while an episode is open, as a client may keep its server for days.
struct Playing {
    assignment: Assignment,
    run: Run,
    ledger: Ledger,
    stored: Head,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SessionError {
    #[error("no episode is open; call start_episode")]
    NoneOpen,
    #[error("an episode is open; call observe, and answer until it ends")]
    StillOpen,
    #[error("this answer is not for the open observation, so it was dropped; answer this one: {0}")]
    Stale(Value),
    #[error("every episode of this server has been played")]
    NoneLeft,
    /// The cause is for the operator: it may name what the agent must not know.
    #[error("the episode cannot be recorded; the server's standard error has the cause")]
    Failed(#[from] Error),
}

impl Session {
    pub fn new(ledger: PathBuf, waiting: Vec<(Assignment, Option<Stream>)>) -> Self {
        Self { ledger, waiting: waiting.into(), playing: None }
    }

    /// The episode that has begun and not ended.
    pub fn open_episode(&self) -> Option<&StreamId> {
        self.playing.as_ref().map(|playing| playing.run.stream().id())
    }

    pub fn start(&mut self) -> Result<Value, SessionError> {
        if self.playing.is_some() {
            return Err(SessionError::StillOpen);
        }
        let (assignment, log) = self.waiting.front().cloned().ok_or(SessionError::NoneLeft)?;
        let ledger = Ledger::open(&self.ledger).map_err(Error::from)?;
        let stored = log.as_ref().map_or(Head::EMPTY, Stream::head);
        let run = log.map_or_else(|| assignment.start(), |log| assignment.resume(log))?;
        self.waiting.pop_front();
        self.record(Playing { assignment, run, ledger, stored })
    }

    pub fn observe(&self) -> Result<Value, SessionError> {
        let playing = self.playing.as_ref().ok_or(SessionError::NoneOpen)?;
        Ok(json!({"ended": false, "observation": playing.run.observation()}))
    }

    /// Takes an outcome, or its JSON as a string, which some clients make of an object.
    ///
    /// It is dropped if it echoes another question's `turn`, or echoes none while the client
    /// `may_be_behind`.
    pub fn answer(
        &mut self,
        outcome: &Value,
        turn: &Value,
        may_be_behind: bool,
    ) -> Result<Value, SessionError> {
        let open = self.playing.as_ref().and_then(|playing| playing.run.observation());
        let observation = open.ok_or(SessionError::NoneOpen)?;
        let written = outcome.as_str().map_or_else(|| Ok(outcome.clone()), lenient::parse);
        let turn = written.iter().map(|it| &it["turn"]).chain([turn]).find(|it| !it.is_null());
        if turn.map_or(may_be_behind, |turn| answer::is_other_turn(turn, observation.turn)) {
            return Err(SessionError::Stale(self.observe()?));
        }
        let outcome = match written {
            Ok(Value::Object(fields)) => answer::outcome(fields, &observation),
            Ok(_) => Outcome::malformed("the outcome is no JSON object"),
            Err(cause) => Outcome::malformed(format!("the outcome is not valid: {cause}")),
        };
        let mut playing = self.playing.take().ok_or(SessionError::NoneOpen)?;
        playing.run.answer(outcome).map_err(Error::from)?;
        self.record(playing)
    }

    /// Commits before the client learns anything. If that fails, the episode stays as last stored.
    fn record(&mut self, playing: Playing) -> Result<Value, SessionError> {
        let Playing { assignment, run, ledger, stored } = playing;
        let commit = |episode: &Stream| {
            let spec = Append::whole(assignment.operation().document().stream());
            ledger.commit(&[spec, Append::after(episode, stored)]).map_err(Error::from)
        };
        if run.observation().is_some() {
            commit(run.stream())?;
            self.playing = Some(Playing { stored: run.stream().head(), assignment, run, ledger });
            return self.observe();
        }
        let sealed = assignment.seal(run)?.stream;
        commit(&sealed)?;
        // The grade would tell what the scenario expects.
        Ok(json!({
            "ended": true,
            "operation_instance_id": sealed.id(),
            "episodes_left": self.waiting.len(),
        }))
    }
}
