//! Exact methods for counts. They use only the four operations, as `ln` and `exp` differ in their
//! last bits between platforms.

use serde::Serialize;

use super::{Interval, rate};

/// A probability this far below the largest of its distribution is taken as zero.
const NEGLIGIBLE: f64 = 1e-60;

/// A count out of a total.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// The number of successes.
    pub count: usize,
    /// The total that they are out of.
    pub of: usize,
}

impl Count {
    /// The share of successes; `None` if the total is zero.
    pub fn rate(self) -> Option<f64> {
        rate(self.count, self.of)
    }

    /// The Clopper–Pearson bound, which the true share exceeds with a chance of at most `tail`.
    pub(crate) fn upper_bound(self, tail: f64) -> f64 {
        if self.count >= self.of {
            return 1.0;
        }
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..52 {
            let middle = (low + high) / 2.0;
            let is_plausible = Distribution::binomial(self.of, middle).up_to(self.count) > tail;
            *(if is_plausible { &mut low } else { &mut high }) = middle;
        }
        high
    }

    /// The two-sided Clopper–Pearson interval at the confidence `level`.
    pub(crate) fn interval(self, level: f64) -> Interval {
        let tail = (1.0 - level) / 2.0;
        let rest = Self { count: self.of - self.count, ..self };
        Interval { lower: 1.0 - rest.upper_bound(tail), upper: self.upper_bound(tail) }
    }
}

impl FromIterator<bool> for Count {
    fn from_iter<I: IntoIterator<Item = bool>>(trials: I) -> Self {
        trials.into_iter().map(|did| Self { count: did.into(), of: 1 }).sum()
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self { count: a.count + b.count, of: a.of + b.of })
    }
}

/// Pairs of trials, by which of the two succeeded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pairs {
    /// The pairs in which both succeeded.
    pub both: usize,
    /// The pairs in which only the first succeeded.
    pub only_first: usize,
    /// The pairs in which only the second succeeded.
    pub only_second: usize,
    /// The pairs in which neither succeeded.
    pub neither: usize,
}

impl Pairs {
    /// How many there are.
    pub fn total(self) -> usize {
        self.both + self.only_first + self.only_second + self.neither
    }

    /// The second's share of successes less the first's, unless there are no pairs.
    pub(crate) fn difference(self) -> Option<f64> {
        let gain = self.only_second as f64 - self.only_first as f64;
        (self.total() > 0).then(|| gain / self.total() as f64)
    }

    /// An interval for that difference with at least the confidence `level`: the exact intervals
    /// of the pairs gained and of the pairs lost, each with half of the error.
    pub(crate) fn interval(self, level: f64) -> Interval {
        let share = |count| Count { count, of: self.total() }.interval((1.0 + level) / 2.0);
        let (gained, lost) = (share(self.only_second), share(self.only_first));
        Interval { lower: gained.lower - lost.upper, upper: gained.upper - lost.lower }
    }

    /// The two-sided p-value of McNemar's exact test.
    pub(crate) fn p_value(self) -> f64 {
        let split = Distribution::binomial(self.only_first + self.only_second, 0.5);
        (2.0 * split.up_to(self.only_first.min(self.only_second))).min(1.0)
    }
}

impl FromIterator<(bool, bool)> for Pairs {
    fn from_iter<I: IntoIterator<Item = (bool, bool)>>(pairs: I) -> Self {
        let mut table = Self::default();
        for pair in pairs {
            *match pair {
                (true, true) => &mut table.both,
                (true, false) => &mut table.only_first,
                (false, true) => &mut table.only_second,
                (false, false) => &mut table.neither,
            } += 1;
        }
        table
    }
}

/// The chance that the second sides of `strata` have so few successes in all, if within each
/// stratum both sides are alike. For one stratum this is Fisher's exact test, one-sided.
pub(crate) fn chance_of_so_few(strata: impl IntoIterator<Item = (Count, Count)>) -> f64 {
    let mut total = Distribution { first: 0, weights: vec![1.0] };
    let mut seen = 0;
    for (one, other) in strata {
        total = total.plus(&Distribution::hypergeometric(one, other));
        seen += other.count;
    }
    total.up_to(seen)
}

/// Holm's adjustment of `p_values`, in their order. The chance that any true null ends at or
/// below a level is at most that level.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut adjusted = vec![0.0; order.len()];
    let mut highest = 0.0_f64;
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max((p_values.len() - rank) as f64 * p_values[at]);
        adjusted[at] = highest.min(1.0);
    }
    adjusted
}

/// The chance that `k` of `trials`, drawn without replacement, all succeeded: C(c,k) ÷ C(n,k).
/// `None` if there are fewer than `k`.
pub(crate) fn all_of(trials: Count, k: usize) -> Option<f64> {
    let next = |drawn| trials.count.saturating_sub(drawn) as f64 / (trials.of - drawn) as f64;
    (trials.of >= k).then(|| (0..k).map(next).product())
}

/// The relative chances of the counts from `first` on.
struct Distribution {
    first: usize,
    weights: Vec<f64>,
}

impl Distribution {
    fn binomial(trials: usize, chance: f64) -> Self {
        let mode = (((trials + 1) as f64 * chance) as usize).min(trials);
        let step = |k| (trials - k) as f64 * chance / ((k + 1) as f64 * (1.0 - chance));
        Self::around(mode, 0, trials, step)
    }

    /// How many of all the successes fall to `other`.
    fn hypergeometric(one: Count, other: Count) -> Self {
        let successes = one.count + other.count;
        let drawn = other.of;
        let mode = (successes + 1) * (drawn + 1) / (one.of + drawn + 2);
        let step = |k| {
            ((successes - k) * (drawn - k)) as f64 / ((k + 1) * (one.of + k + 1 - successes)) as f64
        };
        Self::around(mode, successes.saturating_sub(one.of), successes.min(drawn), step)
    }

    /// Walks out from the likeliest count, so that nothing overflows. `step` gives the chance of
    /// the next count over that of its argument.
    fn around(mode: usize, least: usize, most: usize, step: impl Fn(usize) -> f64) -> Self {
        let shrink = |weight: &mut f64, factor: f64| {
            *weight *= factor;
            (*weight > NEGLIGIBLE).then_some(*weight)
        };
        let mut weights: Vec<f64> =
            (least..mode).rev().map(|k| 1.0 / step(k)).scan(1.0, shrink).collect();
        let first = mode - weights.len();
        weights.reverse();
        weights.push(1.0);
        weights.extend((mode..most).map(&step).scan(1.0, shrink));
        Self { first, weights }
    }

    /// The distribution of the sum of two independent counts.
    fn plus(&self, other: &Self) -> Self {
        let mut sums = vec![0.0; self.weights.len() + other.weights.len() - 1];
        for (shift, factor) in other.weights.iter().enumerate() {
            let shifted = sums[shift..].iter_mut().zip(&self.weights);
            shifted.for_each(|(sum, weight)| *sum += weight * factor);
        }
        let largest = sums.iter().copied().fold(0.0, f64::max);
        let scaled = sums.iter().map(|sum| sum / largest);
        let skipped = scaled.clone().take_while(|it| *it <= NEGLIGIBLE).count();
        let weights = scaled.skip(skipped).take_while(|it| *it > NEGLIGIBLE).collect();
        Self { first: self.first + other.first + skipped, weights }
    }

    /// The chance of at most `count`.
    fn up_to(&self, count: usize) -> f64 {
        let within = self.weights.iter().take((count + 1).saturating_sub(self.first));
        within.fold(0.0, |sum, it| sum + it) / self.weights.iter().sum::<f64>()
    }
}

#[cfg(test)]
mod tests;
