//! Telling a program's answers from lines that nobody asked for.
//!
//! A line does not say which question it answers. What is certain is that one which comes while
//! no question is open was not asked for, and that there should be as many lines as questions.

use std::{
    collections::VecDeque,
    sync::mpsc::RecvTimeoutError,
    time::{Duration, Instant},
};

use super::{Child, GRACE, NoAnswer, UNREAD_LINES};

/// How long the answer behind a stray line is waited for.
const PATIENCE: Duration = Duration::from_secs(3);
/// A program that is silent for this long after an answer is waiting for a question.
const QUIET: Duration = Duration::from_millis(200);

/// What is known of whether a program's lines keep step with its questions.
#[derive(Default)]
pub(super) struct Step {
    /// Lines that were heard, and not yet given as answers.
    pub early: VecDeque<Result<String, NoAnswer>>,
    /// The line that was last given as one.
    pub last: Option<String>,
    pub has_surplus: bool,
    /// Whether another line is known to be on its way from the reading thread.
    is_followed: bool,
    /// It prints prepared answers without waiting for questions, so none may be dropped.
    runs_ahead: bool,
    /// It was once waited for in vain, so its nonsense is all that it has to say.
    answers_nonsense: bool,
}

impl Child {
    /// What to tell people of a program that [has a surplus](Self::has_surplus).
    pub const SURPLUS: &str = "the program wrote more lines than it was asked for; \
        stdout is only for answers, one for each question, so print anything else to stderr";

    /// Whether it is known to have written more lines than it was asked for. Those that are left
    /// at the end count once it is [finished](Self::finish).
    pub fn has_surplus(&self) -> bool {
        self.step.has_surplus
    }

    /// Whether a line that no question has asked for is there, or comes within `wait`.
    pub fn speaks_unasked(&mut self, wait: Duration) -> bool {
        !self.step.early.is_empty() || self.overhear(wait).is_ok()
    }

    /// Before a question, drops what belongs to the last one: the answer behind a stray line that
    /// was taken for it, or a repeat. That is known when one answer comes unasked and then silence.
    pub fn catch_up(&mut self, is_answer: fn(&str) -> bool, limit: Duration) {
        let Some(last) = self.step.last.take() else { return };
        if self.step.runs_ahead || self.gone.is_some() {
            return;
        }
        if is_answer(&last) {
            if !self.speaks_unasked(Duration::ZERO) {
                return;
            }
            let next = self.step.early[0].as_deref().unwrap_or_default();
            if next != last {
                self.step.runs_ahead = is_answer(next);
                return;
            }
        }
        let patience =
            if self.step.answers_nonsense { Duration::ZERO } else { PATIENCE.min(limit) };
        let started = Instant::now();
        while self.step.early.len() < UNREAD_LINES {
            let answers = self.step.early.iter().flatten().filter(|line| is_answer(line)).count();
            let wait = match answers {
                0 => patience.saturating_sub(started.elapsed()),
                1 => QUIET,
                _ => break,
            };
            match self.overhear(wait) {
                Ok(()) => {}
                Err(RecvTimeoutError::Timeout) if answers == 0 => {
                    self.step.answers_nonsense = true;
                    return;
                }
                Err(RecvTimeoutError::Timeout) if matches!(self.process.try_wait(), Ok(None)) => {
                    self.step.early.clear();
                    self.step.has_surplus = true;
                    return;
                }
                Err(_) => break,
            }
        }
        self.step.runs_ahead = true;
    }

    /// Waits for one more line, and keeps it.
    pub(super) fn overhear(&mut self, wait: Duration) -> Result<(), RecvTimeoutError> {
        let wait = if std::mem::take(&mut self.step.is_followed) { wait.max(GRACE) } else { wait };
        let (line, is_followed) = self.answers.recv_timeout(wait)?;
        self.step.early.push_back(line);
        self.step.is_followed = is_followed;
        Ok(())
    }
}
