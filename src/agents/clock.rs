//! Timing an agent without the time for which this process was suspended.

use std::{
    sync::{LazyLock, Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(100);
/// A gap between two ticks that is this long means that the process did not run.
const GAP: Duration = Duration::from_secs(1);

/// The last tick, and the sum of the gaps so far.
static CLOCK: LazyLock<Mutex<(Instant, Duration)>> =
    LazyLock::new(|| Mutex::new((Instant::now(), Duration::ZERO)));

/// Whether a thread keeps the clock ticking. Without one, every wait would look like a gap.
static IS_TICKING: LazyLock<bool> = LazyLock::new(|| {
    let ticker = || {
        loop {
            tick();
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().spawn(ticker).is_ok()
});

/// Whoever wakes first after a suspension books it, so the ticker need not win that race.
fn tick() -> Duration {
    let (last, suspended) = &mut *CLOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let gap = std::mem::replace(last, Instant::now()).elapsed();
    if gap > GAP {
        *suspended += gap;
    }
    *suspended
}

fn suspended() -> Duration {
    if *IS_TICKING { tick() } else { Duration::ZERO }
}

/// Measures how long this process has run.
pub(crate) struct Stopwatch {
    suspended_before: Duration,
    started: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { suspended_before: suspended(), started: Instant::now() }
    }

    /// Whether the process was suspended since the start.
    pub fn was_suspended(&self) -> bool {
        suspended() > self.suspended_before
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed().saturating_sub(suspended() - self.suspended_before)
    }
}
