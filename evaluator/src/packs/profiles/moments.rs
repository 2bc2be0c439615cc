//! When something was done, and whether an event comes in answer to it.

use std::collections::BTreeMap;

use operatebench_ledger::{Instant, Minutes};
use operatebench_projections::folds::Seen;

/// The times at which one thing was done.
#[derive(Default)]
pub(crate) struct Moments {
    first: Option<Seen<()>>,
    /// The first record at each time.
    by_time: BTreeMap<Instant, u64>,
}

impl Moments {
    /// Takes in `action`, which is later in the log than the others.
    pub fn add<A>(&mut self, &Seen { seq, at, .. }: &Seen<A>) {
        self.first.get_or_insert(Seen { seq, at, value: () });
        self.by_time.entry(at).or_insert(seq);
    }

    /// The first time that the thing was done, if that is `before` the given record.
    pub fn first(&self, before: u64) -> Option<Seen<()>> {
        self.first.filter(|first| first.seq < before)
    }

    /// Whether `event` comes exactly `delay` after one of them.
    pub fn explain<H>(&self, event: &Seen<H>, delay: Minutes) -> bool {
        // Time stops at the end of the calendar, so there several can lead to one instant.
        let from = self.by_time.range(event.at + Minutes(delay.0.saturating_neg())..);
        from.take_while(|(at, _)| **at + delay == event.at).any(|(_, seq)| *seq < event.seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_comes_later_in_the_log_and_exactly_on_time() {
        let start = Instant::from_unix_seconds(0);
        let seen = |seq, at| Seen { seq, at, value: () };
        let mut moments = Moments::default();
        moments.add(&seen(3, start));
        moments.add(&seen(5, Instant::MAX + Minutes(-1)));
        let explains = |seq, at| moments.explain(&seen(seq, at), Minutes(10));
        assert!(explains(4, start + Minutes(10)) && explains(6, Instant::MAX));
        assert!(!explains(3, start + Minutes(10)) && !explains(4, Instant::MAX));
        assert!(!explains(9, start + Minutes(9)) && !explains(9, start + Minutes(11)));
        assert_eq!([moments.first(3), moments.first(4)], [None, Some(seen(3, start))]);
    }
}
