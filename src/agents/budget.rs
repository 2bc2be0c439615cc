//! Caps on calls and cost, shared by every thread that makes calls.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::projections::{Call, NanoUsd};

/// How many calls may be made, and what they may cost together. The default has no caps.
#[derive(Debug, Default)]
pub struct Budget {
    max_calls: Option<u64>,
    max_cost: Option<NanoUsd>,
    account: Mutex<Account>,
    settled: Condvar,
}

#[derive(Debug, Default)]
struct Account {
    calls: u64,
    spent: NanoUsd,
    dearest: NanoUsd,
    /// What the calls under way may still cost.
    held: u128,
}

/// Why a call was not made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CapReached {
    /// Every call that the cap allows has been made.
    #[error("the cap of {0} calls is reached")]
    Calls(u64),
    /// The call could pass the cap.
    #[error(
        "${spent} is spent, and the next call could cost ${next}, which passes the cap of ${cap}"
    )]
    #[non_exhaustive]
    Cost {
        /// The cap.
        cap: NanoUsd,
        /// What earlier calls cost.
        spent: NanoUsd,
        /// The most that this one could cost.
        next: NanoUsd,
    },
}

/// Leave to make one call. Unless it is settled, the call is charged the most that it could cost.
#[derive(Debug)]
#[must_use]
pub(super) struct Permit<'a> {
    budget: &'a Budget,
    held: NanoUsd,
    charge: NanoUsd,
}

impl Budget {
    /// A budget with these caps.
    pub fn new(max_calls: Option<u64>, max_cost: Option<NanoUsd>) -> Self {
        Self { max_calls, max_cost, ..Self::default() }
    }

    /// Reserves a call that costs `at_most`, or with `None` as much as the dearest so far. If it
    /// fits only should others under way turn out cheap, this waits for them.
    pub(super) fn reserve(&self, at_most: Option<NanoUsd>) -> Result<Permit<'_>, CapReached> {
        let mut account = self.account();
        loop {
            let spent = account.spent;
            let next = at_most.unwrap_or(account.dearest);
            if let Some(cap) = self.max_calls.filter(|cap| account.calls >= *cap) {
                return Err(CapReached::Calls(cap));
            }
            if let Some(cap) = self.max_cost.filter(|cap| spent + next > *cap) {
                return Err(CapReached::Cost { cap, spent, next });
            }
            let exposure = account.held + u128::from((spent + next).0);
            if self.max_cost.is_none_or(|cap| exposure <= cap.0.into()) {
                account.calls += 1;
                account.held += u128::from(next.0);
                return Ok(Permit { budget: self, held: next, charge: next });
            }
            account = self.settled.wait(account).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Counts a call that an earlier process made.
    pub(super) fn carry_over(&self, call: &Call) {
        let mut account = self.account();
        let cost = call.usage.cost_nano_usd.unwrap_or_default();
        account.calls += 1;
        (account.spent, account.dearest) = (account.spent + cost, account.dearest.max(cost));
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Permit<'_> {
    /// Charges what the call did cost.
    pub fn settle(mut self, cost: NanoUsd) {
        self.charge = cost;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut account = self.budget.account();
        account.held -= u128::from(self.held.0);
        account.spent = account.spent + self.charge;
        account.dearest = account.dearest.max(self.charge);
        self.budget.settled.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many calls four threads make, each reserving 10 and costing `cost`.
    fn calls_within(budget: &Budget, cost: Option<u64>) -> usize {
        let spend = || {
            let mut calls = 0;
            while let Ok(permit) = budget.reserve(Some(NanoUsd(10))) {
                calls += 1;
                if let Some(cost) = cost {
                    permit.settle(NanoUsd(cost));
                }
            }
            calls
        };
        std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(spend)).map(|it| it.join().unwrap()).iter().sum()
        })
    }

    #[test]
    fn threads_together_use_a_cap_up_and_never_pass_it() {
        assert_eq!(calls_within(&Budget::new(Some(7), None), Some(1)), 7);
        assert_eq!(calls_within(&Budget::new(None, Some(NanoUsd(25))), Some(1)), 16);
        assert_eq!(calls_within(&Budget::new(None, Some(NanoUsd(25))), None), 2);
    }

    #[test]
    fn a_call_of_unknown_cost_is_taken_to_be_as_dear_as_the_dearest() {
        let budget = Budget::new(None, Some(NanoUsd(10)));
        [4, 3].into_iter().for_each(|cost| budget.reserve(None).unwrap().settle(NanoUsd(cost)));
        let [cap, spent, next] = [10, 7, 4].map(NanoUsd);
        assert_eq!(budget.reserve(None).unwrap_err(), CapReached::Cost { cap, spent, next });
    }
}
