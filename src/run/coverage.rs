//! Counting the trials of a plan that a file has no seal of.

use crate::ledger::Head;

/// How many positions of unsealed trials are kept.
const LISTED: usize = 100;

/// The trials of a plan that have no seal.
#[derive(Default)]
pub(crate) struct Unsealed {
    pub missing: u64,
    /// Of the missing, those that were begun.
    pub open: u64,
    /// The positions of the first hundred.
    pub first: Vec<u64>,
}

/// Counts the heads of a plan's trials, given in its order.
impl FromIterator<Option<Head>> for Unsealed {
    fn from_iter<I: IntoIterator<Item = Option<Head>>>(heads: I) -> Self {
        let mut unsealed = Self::default();
        for (position, head) in (0..).zip(heads) {
            if !head.is_some_and(|head| head.sealed) {
                unsealed.first.extend((unsealed.first.len() < LISTED).then_some(position));
                unsealed.missing += 1;
                unsealed.open += u64::from(head.is_some());
            }
        }
        unsealed
    }
}
