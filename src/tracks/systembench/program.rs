//! A system that is a program, asked in JSON Lines.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crate::{
    agents::child::{Child, CommandLine, NoAnswer, StartError},
    packs::suite::{Answer, SystemAdapter, SystemFault},
    projections::{
        pyjson,
        suite::{Request, SystemResult},
    },
};

/// How much of the programs' standard error is kept.
const KEPT_LOG: usize = 4 << 20;
/// How long a process is watched for another line after its first answer without an `id`. The time
/// halves with each answer, down to the second figure.
const WATCH: (Duration, Duration) = (Duration::from_millis(100), Duration::from_micros(250));

/// A program that reads a request on each line and writes an answer for each.
///
/// Each job has a process, which serves trial after trial. One that fails, talks nonsense or
/// speaks unasked is replaced, so that no later trial gets a line that was meant for an earlier one.
pub struct ProgramSystem {
    name: String,
    command: CommandLine,
    isolated: bool,
    pool: Mutex<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Process>,
    /// Those that are still to be watched or ended, which is no part of their trials' time.
    watched: Vec<Process>,
    spent: Vec<Process>,
    log: String,
    has_surplus: bool,
}

struct Process {
    child: Child,
    /// How many valid answers it has given in a row.
    answers: u32,
}

impl Process {
    fn start(command: &CommandLine) -> Result<Self, StartError> {
        Ok(Self { child: Child::start(command, Answer::MAX_BYTES)?, answers: 0 })
    }
}

impl ProgramSystem {
    /// Starts a first process of `command`. Trials record `name`, and never the command.
    ///
    /// # Errors
    /// If it cannot be started.
    pub fn start(name: &str, command: CommandLine) -> Result<Self, StartError> {
        let command = command.env("SYSTEMBENCH_PROTOCOL", "1");
        let idle = vec![Process::start(&command)?];
        let pool = Mutex::new(Pool { idle, ..Pool::default() });
        Ok(Self { name: name.into(), command, isolated: false, pool })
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
    fn dismiss(&self, mut process: Process) -> String {
        let said = process.child.finish();
        let mut pool = self.pool();
        // What follows an invalid answer has failed its trial already.
        pool.has_surplus |= process.answers > 0 && process.child.has_surplus();
        if pool.log.len() < KEPT_LOG {
            pool.log += &said;
        }
        said.trim_end().lines().next_back().unwrap_or_default().into()
    }

    fn ask(&self, request: &Request<'_>, idle: Option<Process>) -> Result<Answer, SystemFault> {
        let process = idle.map_or_else(|| Process::start(&self.command), Ok);
        let mut process = process.map_err(|why| SystemFault::new("StartError", why))?;
        let has_answered = process.answers > 0;
        if has_answered && process.child.speaks_unasked(Duration::ZERO) {
            self.pool().spent.push(process);
            return Err(SystemFault::new("InvalidAnswer", Child::SURPLUS));
        }
        let silence = match process.child.ask(&pyjson::compact(request), request.timeout()) {
            Ok(line) => {
                let id = request.id.as_str();
                let is_valid = SystemResult::parse(&line, id).is_ok();
                process.answers = if is_valid { process.answers.saturating_add(1) } else { 0 };
                let names_its_trial = line.contains(id) && SystemResult::parse(&line, "").is_err();
                let mut pool = self.pool();
                if self.isolated || !is_valid {
                    pool.spent.push(process)
                } else if names_its_trial {
                    pool.idle.push(process)
                } else {
                    pool.watched.push(process)
                }
                return Ok(Answer::verbatim(line));
            }
            Err(silence) => silence,
        };
        let last_words = self.dismiss(process);
        Err(match silence {
            // It is of the kind that answers once and exits.
            NoAnswer::Exited(Some(status)) if has_answered && status.success() => {
                return self.ask(request, None);
            }
            NoAnswer::Exited(_) if last_words.is_empty() => {
                SystemFault::new("ProcessExited", silence)
            }
            NoAnswer::Exited(_) => {
                SystemFault::new("ProcessExited", format_args!("{silence}: {last_words}"))
            }
            NoAnswer::TimedOut(limit) => SystemFault::timeout(limit),
            NoAnswer::TooLong(_) => SystemFault::too_large(),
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

    fn finish(&self) {
        let idle = std::mem::take(&mut self.pool().idle);
        idle.into_iter().for_each(|process| drop(self.dismiss(process)));
    }

    fn has_surplus(&self) -> bool {
        self.pool().has_surplus
    }

    fn tidy(&self) {
        let spent = self.pool().spent.pop();
        spent.into_iter().for_each(|process| drop(self.dismiss(process)));
        let watched = self.pool().watched.pop();
        if let Some(mut process) = watched {
            let (first, least) = WATCH;
            // A line that it hears is kept, and fails the process's next trial.
            process
                .child
                .speaks_unasked(least.max(first / 2u32.saturating_pow(process.answers - 1)));
            self.pool().idle.push(process);
        }
    }
}
