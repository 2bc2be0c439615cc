//! What the graders of the packs with jurisdiction profiles share.

mod faults;
mod moments;
mod trail;

use std::collections::HashMap;

pub(crate) use faults::{Faults, Found};
pub(crate) use moments::Moments;
use operatebench_ledger::json::Canonical;
pub(crate) use trail::Trail;

/// What was made of each answer to a read. A log holds an answer once, however many proposals rest
/// on it, so its address tells it apart.
pub(crate) struct PerAnswer<T>(HashMap<*const Canonical, T>);

impl<T> PerAnswer<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn get(&mut self, answer: &Canonical, make: impl FnOnce(&Canonical) -> T) -> &T {
        self.0.entry(std::ptr::from_ref(answer)).or_insert_with(|| make(answer))
    }
}
