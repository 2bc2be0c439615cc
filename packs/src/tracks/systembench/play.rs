//! Putting a trial to a system, and recording what it does.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    time::{Instant, SystemTime},
};

use operatebench_ledger::{Stream, StreamId};
use operatebench_projections::{
    suite::{Answered, Faulted, Planned, Reply},
    track::TrialOpening,
};

use super::{Answer, SystemAdapter, SystemFault};

/// A trial that was played, and is still to be written down.
#[derive(Debug, Clone)]
pub struct PlayedTrial {
    id: StreamId,
    opening: TrialOpening,
    /// What the system did. An answer still holds any credentials that it echoed.
    pub reply: Reply,
}

impl PlayedTrial {
    /// Its stream, still to be sealed.
    pub fn stream(&self) -> Stream {
        let mut stream = Stream::new(self.id.clone());
        stream
            .append(None, TrialOpening::KIND, &self.opening)
            .and_then(|_| stream.append(None, self.reply.kind(), &self.reply))
            .expect("names, answers and faults are limited to what a record holds");
        stream
    }
}

/// Plays the trial at `position` of `run`.
///
/// # Errors
/// Only with a fault that has an [excuse](SystemFault::excuse). Whatever else the system does is
/// its reply.
///
/// # Panics
/// If the run has no such trial.
pub fn play(
    run: &Planned,
    position: usize,
    system: &dyn SystemAdapter,
) -> Result<PlayedTrial, SystemFault> {
    let request = run.request(position);
    let opening = run.opening(position, SystemTime::now().into());
    let asked = Instant::now();
    let outcome = catch_unwind(AssertUnwindSafe(|| system.execute(&request)));
    let elapsed = asked.elapsed();
    system.tidy();
    let answer = match outcome {
        Ok(Ok(_)) if elapsed > request.timeout() => Err(SystemFault::timeout(request.timeout())),
        Ok(Ok(Answer(text))) if text.len() > Answer::MAX_BYTES => Err(SystemFault::too_large()),
        Ok(answer) => answer,
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            Err(SystemFault::new("Panic", owned.or(panic.downcast_ref().copied()).unwrap_or("")))
        }
    };
    let elapsed_ns = i64::try_from(elapsed.as_nanos()).unwrap_or(i64::MAX).unsigned_abs();
    let reply = match answer {
        Ok(Answer(answer)) => Reply::Answered(Answered { answer, elapsed_ns }),
        Err(SystemFault { text, excuse: None }) => {
            Reply::Faulted(Faulted { elapsed_ns, error: text })
        }
        Err(excused) => return Err(excused),
    };
    Ok(PlayedTrial { id: request.id, opening, reply })
}
