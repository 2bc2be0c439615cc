//! A program as an agent: one observation a line in, one outcome a line out.

use std::time::{Duration, Instant};

use super::{
    Budget, Halt, Player, Reply, answer,
    child::{Child, CommandLine, Silence, StartError},
    clipped, millis, now_ms,
};
use crate::{
    ledger::{Digest, Stream},
    packs::Observation,
    projections::{Call, MAX_ANSWER_BYTES, Outcome, Usage},
};

/// How much is recorded of a line that is no outcome.
const KEPT_BYTES: usize = 16 << 10;

pub(super) struct Program<'a> {
    child: Child,
    limit: Duration,
    budget: &'a Budget,
}

impl<'a> Program<'a> {
    pub fn start(
        command: &CommandLine,
        limit: Duration,
        budget: &'a Budget,
    ) -> Result<Self, StartError> {
        let command = command.clone().env("OPERATEBENCH_PROTOCOL", "1");
        Ok(Self { child: Child::start(&command, MAX_ANSWER_BYTES)?, limit, budget })
    }
}

impl Player for Program<'_> {
    fn ask(&mut self, observation: &Observation<'_>, _: &Stream, calls: &mut Vec<Call>) -> Reply {
        let permit = match self.budget.reserve(None) {
            Ok(permit) => permit,
            Err(cap) => return Reply::Halt(Halt::Cap(cap)),
        };
        let question = serde_json::to_string(observation).expect("an observation is JSON");
        let (mut call, sent) = (Call::default(), Instant::now());
        (call.sent_at_ms, call.request_digest) = (now_ms(), Some(Digest::of(&question)));
        let heard = self.child.ask(&question, self.limit);
        call.latency_ms = millis(sent.elapsed());

        let reply = match heard {
            Ok(line) => {
                let (reply, usage) = answer::line(&line);
                (call.usage, call.self_reported) = (usage, usage != Usage::default());
                if matches!(reply, Reply::Answer(Outcome::Malformed(_)) | Reply::Fault(..)) {
                    call.raw = Some(clipped(&line, KEPT_BYTES).into());
                }
                reply
            }
            Err(why @ Silence::NotText) => Reply::Answer(Outcome::malformed(why.to_string())),
            Err(why) => {
                let code = match why {
                    Silence::TimedOut(_) => "AGENT_TIMED_OUT",
                    Silence::TooLong(_) => "AGENT_ANSWER_TOO_LARGE",
                    _ => "AGENT_EXITED",
                };
                call.fault = Some(code.into());
                Reply::Gone(answer::malformed(code, why))
            }
        };
        permit.settle(call.usage.cost_nano_usd.unwrap_or_default());
        calls.push(call);
        reply
    }

    fn dismiss(&mut self) -> String {
        self.child.finish()
    }
}
