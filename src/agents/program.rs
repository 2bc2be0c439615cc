//! A program as an agent: one observation a line in, one outcome a line out.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use serde::Serialize;

use super::{
    Budget, Halt, Player, Reply,
    answer::{self, Answer, Asked},
    child::{Child, CommandLine, NoAnswer, StartError},
    clipped,
    clock::Stopwatch,
    millis, now_ms,
};
use crate::{
    ledger::Digest,
    packs::Observation,
    projections::{Call, MAX_ANSWER_BYTES, Outcome, Usage},
};

const STRAYED: &str = "the program wrote a line that is no answer; \
    stdout is only for answers, so print anything else to stderr";

/// A command that plays many episodes.
pub(super) struct Command {
    pub line: CommandLine,
    pub limit: Duration,
    /// Whether any of its processes has given an answer. Until then it may be mistyped.
    pub has_answered: AtomicBool,
}

/// One process of a [`Command`].
pub(super) struct Program<'a> {
    child: Child,
    command: &'a Command,
    budget: &'a Budget,
    has_strayed: bool,
}

impl<'a> Program<'a> {
    pub fn start(command: &'a Command, budget: &'a Budget) -> Result<Self, StartError> {
        let line = command.line.clone().env("OPERATEBENCH_PROTOCOL", "1");
        let child = Child::start(&line, MAX_ANSWER_BYTES)?;
        Ok(Self { child, command, budget, has_strayed: false })
    }

    /// Puts `question`, and waits no longer than `at_most` or its own limit.
    pub fn put<A: Answer>(
        &mut self,
        question: &impl Serialize,
        asked: &Asked<'_, A>,
        at_most: Duration,
        calls: &mut Vec<Call>,
    ) -> Reply<A> {
        let permit = match self.budget.reserve(None) {
            Ok(permit) => permit,
            Err(cap) => return Reply::Halt(Halt::Cap(cap)),
        };
        let question = serde_json::to_string(question).expect("a question is JSON");
        let mut call = Call::default();
        (call.sent_at_ms, call.request_digest) = (now_ms(), Some(Digest::of(&question)));
        let watch = Stopwatch::start();
        let is_stale = |line: &str| answer::echoes_other(line, asked.turn);
        let heard = self.child.ask(&question, self.command.limit.min(at_most), is_stale);
        call.latency_ms = millis(watch.elapsed());

        let reply = match heard {
            Ok(line) => self.read(&line, &question, asked, &mut call),
            Err(why @ NoAnswer::NotText) => Reply::Answer(A::malformed(None, why.to_string())),
            Err(why) => {
                let code = match why {
                    NoAnswer::TimedOut(_) => "AGENT_TIMED_OUT",
                    NoAnswer::TooLong(_) => "AGENT_ANSWER_TOO_LARGE",
                    _ => "AGENT_EXITED",
                };
                call.fault = Some(code.into());
                if self.has_answered() || matches!(why, NoAnswer::TooLong(_)) {
                    Reply::Gone(A::malformed(Some(code), why.to_string()))
                } else {
                    Reply::Halt(Halt::NeverAnswered(why.to_string()))
                }
            }
        };
        permit.settle(call.usage.cost_nano_usd.unwrap_or_default());
        calls.push(call);
        reply
    }

    fn read<A: Answer>(
        &mut self,
        heard: &str,
        question: &str,
        asked: &Asked<'_, A>,
        call: &mut Call,
    ) -> Reply<A> {
        let is_attempt = A::is_attempted_in(heard);
        self.has_strayed |= !is_attempt;
        self.command.has_answered.fetch_or(is_attempt, Relaxed);
        let line = self.child.secrets().scrub_answer(heard, question, asked, |line| {
            match answer::line(line, asked.read).0 {
                Reply::Answer(answer) => Some(answer),
                _ => None,
            }
        });
        let (reply, usage) = answer::line(&line, asked.read);
        (call.usage, call.self_reported) = (usage, usage != Usage::default());
        call.redacted = line != heard;
        if !matches!(&reply, Reply::Answer(answer) if !answer.is_malformed()) {
            call.raw = Some(clipped(&line, Call::KEPT_LINE_BYTES).into());
        }
        reply
    }
}

impl Player for Program<'_> {
    fn ask(
        &mut self,
        observation: &Observation<'_>,
        asked: &Asked<'_, Outcome>,
        calls: &mut Vec<Call>,
    ) -> Reply {
        self.put(observation, asked, Duration::MAX, calls)
    }

    fn has_answered(&self) -> bool {
        self.command.has_answered.load(Relaxed)
    }

    fn disqualify(&mut self) -> Option<Halt> {
        if self.has_answered() {
            return None;
        }
        self.dismiss();
        let status = self.child.failure()?;
        Some(Halt::NeverAnswered(format!("it wrote only other lines, and ended ({status})")))
    }

    fn dismiss(&mut self) -> String {
        // No question has the turn 0, so this drops every line that echoes one.
        self.child.finish(|line| answer::echoes_other(line, 0))
    }

    fn stray_output(&self) -> Option<&'static str> {
        let troubles = [
            (self.child.has_surplus(), Child::SURPLUS),
            (self.has_strayed, STRAYED),
            (self.child.has_dropped(), Child::DROPPED),
        ];
        troubles.into_iter().find_map(|(happened, words)| happened.then_some(words))
    }
}
