//! The percentile bootstrap over clusters.

use super::{Interval, Random, Summation, percentile, sum::Sums};

/// How many columns share one pass over the draws.
const LANES: usize = 4;

/// Intervals for a mean of values that come in clusters, such as the trials of one scenario.
/// Whole clusters are resampled, so repeating a scenario does not pass for more evidence.
///
/// The result depends on the order of the clusters: give them in one that does not change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bootstrap {
    samples: usize,
    confidence_level: f64,
    seed: i128,
    summation: Summation,
}

/// Why there is no such bootstrap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BootstrapError {
    /// Too few resamples, or too many.
    #[error("bootstrap samples must be an integer of at least 100, and at most 1000000")]
    Samples,
    /// The level is no probability.
    #[error("the confidence level must be above 0 and below 1, such as 0.95")]
    Level,
}

/// 2,000 resamples at 95%, from the seed 0.
impl Default for Bootstrap {
    fn default() -> Self {
        Self { samples: 2000, confidence_level: 0.95, seed: 0, summation: Summation::Plain }
    }
}

impl Bootstrap {
    /// `samples` resamples, drawn from `seed`.
    ///
    /// # Errors
    /// If `samples` is not 100 to 1,000,000, or `confidence_level` is not between 0 and 1.
    pub fn new(samples: usize, confidence_level: f64, seed: i128) -> Result<Self, BootstrapError> {
        if !(100..=1_000_000).contains(&samples) {
            Err(BootstrapError::Samples)
        } else if confidence_level > 0.0 && confidence_level < 1.0 {
            Ok(Self { samples, confidence_level, seed, ..Self::default() })
        } else {
            Err(BootstrapError::Level)
        }
    }

    /// The same bootstrap with another way of summing floats.
    #[must_use]
    pub(crate) fn adding(self, summation: Summation) -> Self {
        Self { summation, ..self }
    }

    /// How many resamples it takes.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The level of its intervals.
    pub fn confidence_level(&self) -> f64 {
        self.confidence_level
    }

    /// Its seed.
    pub fn seed(&self) -> i128 {
        self.seed
    }

    /// How the bootstrap sums floats.
    pub(crate) fn summation(&self) -> Summation {
        self.summation
    }

    /// The interval for the mean of all values. Clusters may differ in size; empty ones do not
    /// count, and without any other there is no interval.
    pub fn interval(&self, clusters: &[impl AsRef<[f64]>]) -> Option<Interval> {
        self.intervals(clusters, 1, |value, _| *value).pop()
    }

    /// As [`Self::interval`], for `columns` figures of each item, and quicker than one by one.
    /// `figure` gives an item's value in a column.
    pub(crate) fn intervals<T>(
        &self,
        clusters: &[impl AsRef<[T]>],
        columns: usize,
        figure: impl Fn(&T, usize) -> f64,
    ) -> Vec<Interval> {
        let mut intervals = Vec::with_capacity(columns);
        for first in (0..columns).step_by(LANES) {
            let lanes = LANES.min(columns - first);
            let row = |item| std::array::from_fn(|lane| figure(item, first + lane.min(lanes - 1)));
            let filled = clusters.iter().map(AsRef::as_ref).filter(|cluster| !cluster.is_empty());
            let rows: Vec<Vec<_>> =
                filled.map(|cluster| cluster.iter().map(row).collect()).collect();
            let estimates = self.estimates(rows);
            intervals.extend((0..lanes).filter_map(|lane| {
                self.bounds(estimates.iter().map(|estimate| estimate[lane]).collect())
            }));
        }
        intervals
    }

    /// As [`Self::interval`], from each cluster's sum and size, which must not be zero. Its time
    /// does not grow with those sizes.
    pub(crate) fn interval_of_totals(&self, clusters: &[(f64, usize)]) -> Option<Interval> {
        let mut random = Random::new(self.seed);
        let estimate = |_| {
            let drawn =
                clusters.iter().map(|_| clusters[random.below(clusters.len() as u32) as usize]);
            let (sum, size) = drawn.fold((0.0, 0), |all, it| (all.0 + it.0, all.1 + it.1));
            (size > 0).then(|| sum / size as f64)
        };
        self.bounds((0..self.samples).filter_map(estimate).collect())
    }

    /// Every value is added singly, in the order drawn, as subtotals would change the last bits.
    /// Zeros and ones add up exactly in any order, so those are added beforehand.
    fn estimates(&self, mut clusters: Vec<Vec<[f64; LANES]>>) -> Vec<[f64; LANES]> {
        let sizes = Vec::from_iter(clusters.iter().map(Vec::len));
        if clusters.iter().flatten().flatten().all(|value| *value == 0.0 || value.abs() == 1.0) {
            for cluster in &mut clusters {
                let total = |lane: usize| cluster.iter().map(|row| row[lane]).sum();
                *cluster = vec![std::array::from_fn(total)];
            }
        }
        let mut random = Random::new(self.seed);
        let estimate = |_| {
            let mut sums = Sums::new(self.summation);
            let mut count = 0;
            for _ in &clusters {
                let drawn = random.below(clusters.len() as u32) as usize;
                sums.add(&clusters[drawn]);
                count += sizes[drawn];
            }
            sums.totals().map(|total| total / count as f64)
        };
        (0..if clusters.is_empty() { 0 } else { self.samples }).map(estimate).collect()
    }

    fn bounds(&self, mut estimates: Vec<f64>) -> Option<Interval> {
        estimates.sort_unstable_by(f64::total_cmp);
        let tail = (1.0 - self.confidence_level) / 2.0;
        let (lower, upper) = (percentile(&estimates, tail)?, percentile(&estimates, 1.0 - tail)?);
        Some(Interval { lower, upper })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLUSTERS: [&[f64]; 6] =
        [&[0.1, 0.7], &[1.3], &[], &[0.2, 0.2, 9.1], &[4.4, 0.3], &[2.9, 0.01, 0.6, 5.0]];

    /// From the same procedure written in Python over `random.Random(-5).randrange`.
    #[test]
    fn uneven_clusters_give_the_interval_that_python_gives() {
        let interval = Bootstrap::new(300, 0.9, -5).unwrap().interval(&CLUSTERS);
        assert_eq!(
            interval,
            Some(Interval { lower: 1.300833333333333, upper: 2.6999999999999997 })
        );
    }

    #[test]
    fn columns_together_give_what_each_gives_alone() {
        let bootstrap = Bootstrap::new(100, 0.8, 3).unwrap();
        let figure = |value: &f64, column: usize| value / (column + 1) as f64;
        let alone = |column| bootstrap.intervals(&CLUSTERS, 1, |value, _| figure(value, column));
        assert_eq!(
            bootstrap.intervals(&CLUSTERS, 6, figure),
            Vec::from_iter((0..6).flat_map(alone))
        );
    }

    #[test]
    fn zeros_and_ones_give_the_same_bits_when_added_beforehand() {
        let bootstrap = Bootstrap::new(100, 0.8, 3).unwrap();
        let figure = |it: &f64, column| [(it - 1.0).signum() * f64::from(*it > 0.2), *it][column];
        let beside_fractions = bootstrap.intervals(&CLUSTERS, 2, figure);
        assert_eq!(bootstrap.intervals(&CLUSTERS, 1, figure), beside_fractions[..1]);
    }

    #[test]
    fn nothing_has_no_interval_and_bad_settings_are_refused() {
        assert_eq!(Bootstrap::default().interval(&[[0.0; 0]]), None);
        assert_eq!(Bootstrap::new(99, 0.9, 0), Err(BootstrapError::Samples));
        for level in [0.0, 1.0, f64::NAN] {
            assert_eq!(Bootstrap::new(100, level, 0), Err(BootstrapError::Level));
        }
    }
}
