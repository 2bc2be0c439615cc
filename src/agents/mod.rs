//! Agents outside this process: programs, and models behind an API.
//!
//! [`Agents`] makes one agent for each episode that [`Assignment::conduct`](crate::Assignment::conduct)
//! records. An agent in the same process implements [`Agent`].

mod answer;
mod boundary;
mod budget;
pub(crate) mod child;
mod conduct;
mod group;
#[cfg(feature = "models")]
pub(crate) mod http;
#[cfg(feature = "models")]
pub mod model;
mod program;
#[cfg(feature = "models")]
mod prompt;
mod secrets;
#[cfg(feature = "mcp")]
pub(crate) mod session;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub(crate) use boundary::PlayedCase;
pub use budget::{Budget, CapReached};
pub use child::{CommandLine, StartError};
pub use conduct::{End, Halt, Played};

use crate::{
    Error, Registration,
    ledger::{
        Stream, StreamId,
        file::{self, Mode},
    },
    packs::{Agent, Observation},
    projections::{AgentId, AgentIdentity, AgentKind, Call, Exclusion, ModelSettings, Outcome},
};

/// The rules of the runtime, for an agent that reads English. They hold in every pack.
#[cfg(any(feature = "mcp", feature = "models"))]
pub(crate) const GUIDE: &str = include_str!("guide.txt");

/// Makes a fresh agent for each episode. Threads may share it, and then share its budget.
#[derive(Clone)]
pub struct Agents {
    name: AgentId,
    source: Source,
    budget: Arc<Budget>,
    log_folder: Option<PathBuf>,
}

#[derive(Clone)]
enum Source {
    Builtin,
    Program(CommandLine, Duration),
    #[cfg(feature = "models")]
    Model(Arc<model::Client>),
}

impl Agents {
    /// The agent `name` of whichever pack is played.
    pub fn builtin(name: &str) -> Self {
        Self::new(name, Source::Builtin)
    }

    /// One process of `command` an episode, which has `limit` for each answer. Episodes record
    /// `name`, and never the command.
    pub fn program(name: &str, command: CommandLine, limit: Duration) -> Self {
        Self::new(name, Source::Program(command, limit))
    }

    /// A model, which episodes record as `name`. Nothing is contacted yet.
    ///
    /// # Errors
    /// If the URL, the key or an option cannot be used.
    #[cfg(feature = "models")]
    pub fn model(name: &str, settings: model::Settings) -> Result<Self, model::SettingsError> {
        Ok(Self::new(name, Source::Model(model::Client::new(settings)?.into())))
    }

    fn new(name: &str, source: Source) -> Self {
        Self { name: name.into(), source, budget: Arc::default(), log_folder: None }
    }

    /// Holds all their calls together to `budget`. Built-in agents make none.
    #[must_use]
    pub fn within(self, budget: Arc<Budget>) -> Self {
        Self { budget, ..self }
    }

    /// Keeps what each program wrote to standard error as `<episode>.log` in `folder`.
    #[must_use]
    pub fn logging_to(self, folder: PathBuf) -> Self {
        Self { log_folder: Some(folder), ..self }
    }

    /// Who they are in an episode of `pack`. It holds no secret.
    ///
    /// # Errors
    /// If they are built in, but not into that pack.
    pub fn identity(&self, pack: &Registration) -> Result<AgentIdentity, Error> {
        match self.outside_kind() {
            Some(kind) => Ok(AgentIdentity::new(self.name.clone(), kind)),
            None => Ok(pack.agent(&self.name)?.identity().clone()),
        }
    }

    fn outside_kind(&self) -> Option<AgentKind> {
        match self.source {
            Source::Builtin => None,
            Source::Program(..) => Some(AgentKind::External),
            #[cfg(feature = "models")]
            Source::Model(_) => Some(AgentKind::Model),
        }
    }

    /// How their model is called, if they are one. It holds no secret.
    pub(crate) fn model_settings(&self) -> Option<ModelSettings> {
        match &self.source {
            #[cfg(feature = "models")]
            Source::Model(client) => Some(prompt::describe(client)),
            _ => None,
        }
    }

    /// Whether they run in this process, where an episode costs nothing to play again.
    pub(crate) fn is_builtin(&self) -> bool {
        matches!(self.source, Source::Builtin)
    }

    /// Keeps what the program of the episode `id` wrote to standard error, if that was asked for.
    fn keep_log(&self, id: &StreamId, stderr: &str) -> Result<(), Error> {
        if let Some(folder) = self.log_folder.as_ref().filter(|_| !stderr.is_empty()) {
            file::write(folder.join(format!("{id}.log")), Mode::Replace, stderr)?;
        }
        Ok(())
    }

    fn player(&self, pack: &Registration, is_resumed: bool) -> Result<Box<dyn Player + '_>, Error> {
        Ok(match &self.source {
            Source::Builtin => Box::new(pack.agent(&self.name)?.instantiate()),
            Source::Program(command, limit) => {
                Box::new(program::Program::start(command, *limit, &self.budget, is_resumed)?)
            }
            #[cfg(feature = "models")]
            Source::Model(client) => Box::new(prompt::Model::new(client, &self.budget)),
        })
    }
}

/// One agent in one episode.
trait Player {
    /// Puts the open question of the episode `log`, and adds to `calls` each request that it took.
    fn ask(&mut self, observation: &Observation<'_>, log: &Stream, calls: &mut Vec<Call>) -> Reply;

    /// Ends it, and gives what it had to say beside its answers.
    fn dismiss(&mut self) -> String {
        String::new()
    }

    /// Once it is dismissed, what was wrong with its use of standard output.
    fn stray_output(&self) -> Option<&'static str> {
        None
    }
}

/// What came of a question.
#[derive(Debug, PartialEq)]
pub(crate) enum Reply<A = Outcome> {
    Answer(A),
    /// The agent will never answer again, and this stands for each answer that it owes.
    Gone(A),
    /// Something other than the agent failed, in the way that the text says.
    Fault(Exclusion, String),
    /// The question stays open.
    Halt(Halt),
}

impl Player for Box<dyn Agent> {
    fn ask(&mut self, observation: &Observation<'_>, _: &Stream, _: &mut Vec<Call>) -> Reply {
        Reply::Answer(self.decide(observation))
    }
}

/// The wall clock, in milliseconds since 1970.
fn now_ms() -> u64 {
    u64::try_from(jiff::Timestamp::now().as_millisecond()).unwrap_or(0)
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// The start of `text`, at most `bytes` long.
fn clipped(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
