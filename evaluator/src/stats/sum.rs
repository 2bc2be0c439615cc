//! Adding floats in a stated way, because the way shows in the last bits.

/// How floats are added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Summation {
    /// One after another, as Python's `sum` does up to 3.11.
    #[default]
    Plain,
    /// With Neumaier's compensation, as it does from 3.12 on.
    Compensated,
}

impl Summation {
    /// The total of `values`, in their order.
    pub fn sum(self, values: impl IntoIterator<Item = f64>) -> f64 {
        let mut sums = Sums::new(self);
        values.into_iter().for_each(|value| sums.add(&[[value]]));
        sums.totals()[0]
    }

    /// Their mean, unless there are none.
    pub fn mean(self, values: impl IntoIterator<Item = f64>) -> Option<f64> {
        let mut count = 0usize;
        let total = self.sum(values.into_iter().inspect(|_| count += 1));
        (count > 0).then(|| total / count as f64)
    }
}

/// Several running totals. Each addition waits for the one before, so a few at once cost no more.
pub(super) struct Sums<const N: usize> {
    summation: Summation,
    totals: [f64; N],
    lost: [f64; N],
}

impl<const N: usize> Sums<N> {
    pub fn new(summation: Summation) -> Self {
        Self { summation, totals: [0.0; N], lost: [0.0; N] }
    }

    pub fn add(&mut self, rows: &[[f64; N]]) {
        if self.summation == Summation::Plain {
            let plus =
                |totals: [f64; N], row: &[f64; N]| std::array::from_fn(|it| totals[it] + row[it]);
            self.totals = rows.iter().fold(self.totals, plus);
            return;
        }
        for (lane, value) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            let (before, after) = (self.totals[lane], self.totals[lane] + value);
            let larger_first = before.abs() >= value.abs();
            self.lost[lane] +=
                if larger_first { before - after + value } else { value - after + before };
            self.totals[lane] = after;
        }
    }

    pub fn totals(&self) -> [f64; N] {
        std::array::from_fn(|lane| self.totals[lane] + self.lost[lane])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compensation_keeps_what_plain_addition_loses() {
        assert_eq!(Summation::Plain.sum([0.1; 10]), 0.999_999_999_999_999_9);
        assert_eq!(Summation::Compensated.sum([0.1; 10]), 1.0);
        assert_eq!(Summation::Compensated.sum([1.0, 1e100, 1.0, -1e100]), 2.0);
        assert_eq!(Summation::Plain.mean([]), None);
    }
}
