//! Gathering findings into the dimensions of an engine.

use crate::{Dimension, Engine, Finding};

/// The findings so far, by dimension.
pub(crate) struct Faults(Vec<Found>);

/// The findings of one dimension.
pub(crate) struct Found(Dimension);

impl Faults {
    pub fn new(engine: &Engine) -> Self {
        Self(engine.dimensions().iter().map(|name| Found(Dimension::new(name, []))).collect())
    }

    /// A dimension that the engine does not list comes last, so that no finding is lost.
    pub fn of(&mut self, dimension: &str) -> &mut Found {
        let known = self.0.iter().position(|found| found.0.name == dimension);
        let at = known.unwrap_or_else(|| {
            self.0.push(Found(Dimension::new(dimension, [])));
            self.0.len() - 1
        });
        &mut self.0[at]
    }

    pub fn into_dimensions(self) -> Vec<Dimension> {
        self.0.into_iter().map(|found| found.0).collect()
    }
}

impl Found {
    /// Finds `code`, as the records at `seqs` prove, unless the condition `holds`.
    pub fn unless(&mut self, holds: bool, code: &str, seqs: impl IntoIterator<Item = u64>) {
        self.add((!holds).then(|| Finding::new(code, seqs)));
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.0.findings.extend(findings);
        self.0.ok = self.0.findings.is_empty();
    }

    pub fn count(&mut self, name: &str, value: usize) {
        self.0.counts.insert(name.into(), value as u64);
    }

    pub fn count_as(&mut self, other: Dimension) {
        self.0.counts.extend(other.counts);
    }

    pub fn is_empty(&self) -> bool {
        self.0.ok
    }
}
