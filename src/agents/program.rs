//! A program as an agent: one observation a line in, one outcome a line out.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{
    Budget, Halt, Player, Reply,
    answer::{self, Answer},
    child::{Child, CommandLine, NoAnswer, StartError},
    clipped, millis, now_ms,
};
use crate::{
    ledger::{Digest, Stream},
    packs::Observation,
    projections::{Call, MAX_ANSWER_BYTES, Usage},
};

const STRAYED: &str = "the program wrote a line that is no answer; \
    stdout is only for answers, so print anything else to stderr";

pub(super) struct Program<'a> {
    child: Child,
    limit: Duration,
    budget: &'a Budget,
    /// It takes over from another process, and has yet to show that it runs at all.
    is_unproven: bool,
    has_strayed: bool,
}

impl<'a> Program<'a> {
    pub fn start(
        command: &CommandLine,
        limit: Duration,
        budget: &'a Budget,
        is_resumed: bool,
    ) -> Result<Self, StartError> {
        let command = command.clone().env("OPERATEBENCH_PROTOCOL", "1");
        let child = Child::start(&command, MAX_ANSWER_BYTES)?;
        Ok(Self { child, limit, budget, is_unproven: is_resumed, has_strayed: false })
    }

    /// Puts `question`, and waits no longer than `at_most` or its own limit.
    pub fn put<A: Answer>(
        &mut self,
        question: &impl Serialize,
        at_most: Duration,
        calls: &mut Vec<Call>,
    ) -> Reply<A> {
        let permit = match self.budget.reserve(None) {
            Ok(permit) => permit,
            Err(cap) => return Reply::Halt(Halt::Cap(cap)),
        };
        let question = serde_json::to_string(question).expect("a question is JSON");
        self.child.catch_up(A::is_attempted_in, self.limit.min(at_most));
        let mut call = Call::default();
        let sent = Instant::now();
        (call.sent_at_ms, call.request_digest) = (now_ms(), Some(Digest::of(&question)));
        let heard = self.child.ask(&question, self.limit.min(at_most));
        call.latency_ms = millis(sent.elapsed());

        let is_unproven = std::mem::take(&mut self.is_unproven);
        let reply = match heard {
            Ok(line) => {
                self.has_strayed |= !A::is_attempted_in(&line);
                let (reply, usage) = answer::line::<A>(&line);
                (call.usage, call.self_reported) = (usage, usage != Usage::default());
                if !matches!(&reply, Reply::Answer(answer) if !answer.is_malformed()) {
                    call.raw = Some(clipped(&line, Call::KEPT_LINE_BYTES).into());
                }
                reply
            }
            Err(why @ NoAnswer::NotText) => Reply::Answer(A::malformed(None, why.to_string())),
            Err(why) => {
                let code = match why {
                    NoAnswer::TimedOut(_) => "AGENT_TIMED_OUT",
                    NoAnswer::TooLong(_) => "AGENT_ANSWER_TOO_LARGE",
                    _ => "AGENT_EXITED",
                };
                call.fault = Some(code.into());
                if is_unproven && matches!(why, NoAnswer::Exited(_)) {
                    Reply::Halt(Halt::Refused(format!("the resumed program did not run: {why}")))
                } else {
                    Reply::Gone(A::malformed(Some(code), why.to_string()))
                }
            }
        };
        permit.settle(call.usage.cost_nano_usd.unwrap_or_default());
        calls.push(call);
        reply
    }
}

impl Player for Program<'_> {
    fn ask(&mut self, observation: &Observation<'_>, _: &Stream, calls: &mut Vec<Call>) -> Reply {
        self.put(observation, Duration::MAX, calls)
    }

    fn dismiss(&mut self) -> String {
        self.child.finish()
    }

    fn stray_output(&self) -> Option<&'static str> {
        self.child.has_surplus().then_some(Child::SURPLUS).or(self.has_strayed.then_some(STRAYED))
    }
}
