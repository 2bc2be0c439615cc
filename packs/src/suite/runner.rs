//! Putting trials to a system, and recording what it does.

use std::{
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
    time::{Instant, SystemTime},
};

use operatebench_ledger::Stream;
use operatebench_projections::{
    suite::{Answered, Faulted, Planned, Reply},
    track::TrialOpening,
};

use super::{Answer, SystemAdapter, SystemFault};

/// The most trials that wait to be stored.
const BACKLOG: usize = 1024;

/// Plays the trial at `position` of `run`, and gives its stream, still to be sealed. Whatever the
/// system does is recorded, and is no error.
///
/// # Panics
/// If the run has no such trial.
pub fn play(run: &Planned, position: usize, system: &dyn SystemAdapter) -> Stream {
    let request = run.request(position);
    let (opening, asked) = (run.opening(position, SystemTime::now().into()), Instant::now());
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
        Err(SystemFault(error)) => Reply::Faulted(Faulted { elapsed_ns, error }),
    };
    let mut stream = Stream::new(request.id);
    stream
        .append(None, TrialOpening::KIND, &opening)
        .and_then(|_| stream.append(None, reply.kind(), &reply))
        .expect("names, answers and faults are limited to what a record holds");
    stream
}

/// Plays the trials at `positions`, `jobs` at a time and begun in that order. Each goes through
/// `finish` on its own thread. `store` takes, on this one, all that have finished since its last call.
///
/// # Errors
/// The first of `store`, after which no job begins more than one trial.
pub fn play_all<T: Send, E>(
    run: &Planned,
    positions: &[usize],
    system: &dyn SystemAdapter,
    jobs: NonZeroUsize,
    finish: impl Fn(usize, Stream) -> T + Sync,
    mut store: impl FnMut(Vec<T>) -> Result<(), E>,
) -> Result<(), E> {
    let (next, finish) = (&AtomicUsize::new(0), &finish);
    thread::scope(|scope| {
        let (finished, waiting) = mpsc::sync_channel(BACKLOG);
        for finished in std::iter::repeat_n(finished, jobs.get().min(positions.len())) {
            scope.spawn(move || {
                std::iter::from_fn(|| positions.get(next.fetch_add(1, Ordering::Relaxed)))
                    .try_for_each(|at| finished.send(finish(*at, play(run, *at, system))).ok())
            });
        }
        waiting.iter().try_for_each(|first| {
            store(std::iter::once(first).chain(waiting.try_iter().take(BACKLOG)).collect())
        })
    })
}
