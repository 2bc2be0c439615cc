//! A system that is a program, asked in JSON Lines.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::Value;

use crate::{
    agents::{
        answer::is_other_turn,
        child::{Child, CommandLine, NoAnswer, StartError},
    },
    packs::suite::{Answer, Excuse, SystemAdapter, SystemFault},
    projections::{
        pyjson,
        suite::{Request, SystemResult},
        track::is_trial,
    },
};

/// How much of the programs' standard error is kept.
const KEPT_LOG: usize = 4 << 20;

/// A program that reads a request on each line and writes an answer for each.
///
/// Each job has a process, which serves trial after trial. One that fails or talks nonsense is
/// replaced, so that no later trial gets a line that was meant for an earlier one.
pub struct ProgramSystem {
    name: String,
    command: CommandLine,
    isolated: bool,
    credentials: Vec<String>,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Process>,
    /// Those that are still to be ended, which is no part of their trials' time.
    spent: Vec<Process>,
    log: String,
    has_surplus: bool,
    /// Whether any process has written a JSON object. Until then the command may be mistyped.
    has_answered: bool,
}

struct Process {
    child: Child,
    /// Whether its last line was a valid answer.
    is_sound: bool,
}

impl Process {
    fn start(command: &CommandLine) -> Result<Self, StartError> {
        Ok(Self { child: Child::start(command, Answer::MAX_BYTES)?, is_sound: false })
    }
}

impl ProgramSystem {
    /// Starts a first process of `command`. Trials record `name`, and never the command.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn start(name: &str, command: CommandLine) -> Result<Self, StartError> {
        let command = command.env("SYSTEMBENCH_PROTOCOL", "1");
        let first = Process::start(&command)?;
        let credentials = first.child.secrets().values().into();
        let pool = Mutex::new(Pool { idle: vec![first], ..Pool::default() });
        Ok(Self { name: name.into(), command, isolated: false, credentials, pool })
    }

    /// Whether each trial gets a process of its own.
    #[must_use]
    pub fn isolated(self, isolated: bool) -> Self {
        Self { isolated, ..self }
    }

    /// Ends its processes, and gives what they wrote to standard error, without credentials.
    pub fn into_log(self) -> String {
        self.finish();
        std::mem::take(&mut self.pool().log)
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends `process`, and gives the last line of its standard error.
    fn dismiss(&self, process: &mut Process) -> String {
        let said = process.child.finish(|line| answers_other(line, 0, ""));
        let mut pool = self.pool();
        // What follows an invalid answer has failed its trial already.
        pool.has_surplus |= process.is_sound && process.child.has_surplus();
        if pool.log.len() < KEPT_LOG {
            pool.log += &said;
        }
        said.trim_end().lines().next_back().unwrap_or_default().into()
    }

    fn ask(&self, request: &Request<'_>, idle: Option<Process>) -> Result<Answer, SystemFault> {
        // The command did start once, so it is this machine that has failed.
        let unstarted = |why| SystemFault::new("StartError", why).excused(Some(Excuse::Runner));
        let mut process =
            idle.map_or_else(|| Process::start(&self.command), Ok).map_err(unstarted)?;
        let id = request.id.as_str();
        let is_stale = |line: &str| answers_other(line, request.turn as u64, id);
        let why = match process.child.ask(&pyjson::compact(request), request.timeout(), is_stale) {
            Ok(line) if !line.starts_with('{') && !self.pool().has_answered => {
                // A mistyped command may print its usage before it fails.
                process.child.finish(|_| false);
                let Some(status) = process.child.failure() else {
                    self.dismiss(&mut process);
                    return Ok(Answer::verbatim(line));
                };
                NoAnswer::Exited(Some(status))
            }
            Ok(line) => {
                process.is_sound = SystemResult::parse(&line, id).is_ok();
                let mut pool = self.pool();
                pool.has_answered = true;
                let is_spent = self.isolated || !process.is_sound;
                if is_spent { &mut pool.spent } else { &mut pool.idle }.push(process);
                return Ok(Answer::verbatim(line));
            }
            Err(why) => why,
        };
        let was_sound = process.is_sound;
        let last_words = self.dismiss(&mut process);
        let excuse = (!self.pool().has_answered).then_some(Excuse::NeverAnswered);
        Err(match why {
            // It is of the kind that answers once and exits.
            NoAnswer::Exited(Some(status)) if was_sound && status.success() => {
                return self.ask(request, None);
            }
            NoAnswer::Exited(_) => {
                let colon = if last_words.is_empty() { "" } else { ": " };
                SystemFault::new("ProcessExited", format_args!("{why}{colon}{last_words}"))
                    .excused(excuse)
            }
            NoAnswer::TimedOut(limit) => SystemFault::timeout(limit).excused(excuse),
            NoAnswer::TooLong(_) => SystemFault::too_large(),
            NoAnswer::NotText => SystemFault::new("InvalidAnswer", why),
        })
    }
}

/// Whether `line` says that it answers another request than that of `turn` and `id`.
fn answers_other(line: &str, turn: u64, id: &str) -> bool {
    #[derive(Deserialize)]
    struct Echo {
        #[serde(default)]
        id: Value,
        #[serde(default)]
        turn: Value,
    }
    let is_other_trial = |echo: &str| echo != id && echo.parse().is_ok_and(|it| is_trial(&it));
    line.starts_with('{')
        && serde_json::from_str(line).is_ok_and(|echo: Echo| {
            is_other_turn(&echo.turn, turn) || echo.id.as_str().is_some_and(is_other_trial)
        })
}

impl SystemAdapter for ProgramSystem {
    fn name(&self) -> &str {
        &self.name
    }

    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault> {
        let idle = self.pool().idle.pop();
        self.ask(request, idle)
    }

    fn credentials(&self) -> Vec<String> {
        self.credentials.clone()
    }

    fn finish(&self) {
        let idle = std::mem::take(&mut self.pool().idle);
        idle.into_iter().for_each(|mut process| drop(self.dismiss(&mut process)));
    }

    fn has_surplus(&self) -> bool {
        self.pool().has_surplus
    }

    fn tidy(&self) {
        let spent = self.pool().spent.pop();
        spent.into_iter().for_each(|mut process| drop(self.dismiss(&mut process)));
    }
}
