//! A system that is a program, asked in JSON Lines.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{
    agents::child::{Child, CommandLine, Silence, StartError},
    packs::suite::{Answer, SystemAdapter, SystemFault},
    projections::{
        pyjson,
        suite::{Request, SystemResult},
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
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    /// Each with whether it has answered before.
    idle: Vec<(Child, bool)>,
    /// Those that are still to be ended, which is no part of their trials' time.
    spent: Vec<Child>,
    log: String,
}

impl ProgramSystem {
    /// Starts a first process of `command`. Trials record `name`, and never the command.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn start(name: &str, command: CommandLine) -> Result<Self, StartError> {
        let command = command.env("SYSTEMBENCH_PROTOCOL", "1");
        let idle = vec![(Child::start(&command, Answer::MAX_BYTES)?, false)];
        let pool = Mutex::new(Pool { idle, ..Pool::default() });
        Ok(Self { name: name.into(), command, isolated: false, pool })
    }

    /// Whether each trial gets a process of its own.
    #[must_use]
    pub fn isolated(self, isolated: bool) -> Self {
        Self { isolated, ..self }
    }

    /// Ends its processes, and gives what they wrote to standard error, without credentials.
    pub fn finish(&self) -> String {
        let idle = std::mem::take(&mut self.pool().idle);
        idle.into_iter().for_each(|(child, _)| drop(self.dismiss(child)));
        std::mem::take(&mut self.pool().log)
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends `child`, and gives the last line of its standard error.
    fn dismiss(&self, mut child: Child) -> String {
        let (said, mut pool) = (child.finish(), self.pool());
        if pool.log.len() < KEPT_LOG {
            pool.log += &said;
        }
        said.trim_end().lines().next_back().unwrap_or_default().into()
    }

    fn ask(
        &self,
        request: &Request<'_>,
        idle: Option<(Child, bool)>,
    ) -> Result<Answer, SystemFault> {
        let start = || Child::start(&self.command, Answer::MAX_BYTES).map(|child| (child, false));
        let (mut child, has_answered) =
            idle.map_or_else(start, Ok).map_err(|why| SystemFault::new("StartError", why))?;
        let silence = match child.ask(&pyjson::compact(request), request.timeout()) {
            Ok(line) => {
                let is_spent =
                    self.isolated || SystemResult::parse(&line, request.id.as_str()).is_err();
                let mut pool = self.pool();
                if is_spent {
                    pool.spent.push(child)
                } else {
                    pool.idle.push((child, true))
                }
                return Ok(Answer::verbatim(line));
            }
            Err(silence) => silence,
        };
        let last_words = self.dismiss(child);
        Err(match silence {
            // It is of the kind that answers once and exits.
            Silence::Exited(Some(status)) if has_answered && status.success() => {
                return self.ask(request, None);
            }
            Silence::Exited(_) if last_words.is_empty() => {
                SystemFault::new("ProcessExited", silence)
            }
            Silence::Exited(_) => {
                SystemFault::new("ProcessExited", format_args!("{silence}: {last_words}"))
            }
            Silence::TimedOut(limit) => SystemFault::timeout(limit),
            Silence::TooLong(_) => SystemFault::too_large(),
            other => SystemFault::new("InvalidAnswer", other),
        })
    }
}

impl SystemAdapter for ProgramSystem {
    fn name(&self) -> &str {
        &self.name
    }

    fn execute(&self, request: &Request<'_>) -> Result<Answer, SystemFault> {
        let idle = self.pool().idle.pop();
        self.ask(request, idle)
    }

    fn tidy(&self) {
        let spent = self.pool().spent.pop();
        spent.into_iter().for_each(|child| drop(self.dismiss(child)));
    }
}
