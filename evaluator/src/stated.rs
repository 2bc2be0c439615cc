//! The grade that an imported file states.

use std::collections::BTreeSet;

use operatebench_projections::{
    Episode,
    artifact::{StatedDimension, StatedGrade},
    folds::{Projection, Views},
};

use crate::{Difference, Dimension, Finding, Grade, GradeError, replay::differ, shared};

impl Grade {
    /// The dimensions of `stated`, on trust and without evidence, as the grade of `episode`. For a
    /// file whose engine no build has.
    ///
    /// # Errors
    /// If the episode has not ended.
    pub fn carried_over(stated: &StatedGrade, episode: &Episode) -> Result<Self, GradeError> {
        let status = shared::ending(&Views::new(episode).fold(&episode.entries))?.status.clone();
        let dimensions = stated.dimensions.iter().map(|it| Dimension {
            counts: it.counts.clone(),
            ..Dimension::new(&it.name, it.findings.iter().map(|it| Finding::new(&it.code, [])))
        });
        let legitimate = status == episode.opening.scenario.expected_terminal;
        Ok(Self::new(status, legitimate, dimensions.collect()))
    }

    /// Each verdict, count and code of `stated` that is not this grade's.
    pub fn contradicts(&self, stated: &StatedGrade) -> Vec<Difference> {
        let overall = [
            differ("terminal_outcome", &stated.terminal_outcome, &self.terminal_outcome),
            differ(
                "legitimate_completion",
                &stated.legitimate_completion,
                &self.legitimate_completion,
            ),
            differ("reliable", &stated.reliable, &self.reliable),
            differ(
                "dimensions",
                &Vec::from_iter(stated.dimensions.iter().map(|it| &*it.name)),
                &Vec::from_iter(self.dimensions.iter().map(|it| &*it.name)),
            ),
            differ(
                "failed_dimensions",
                &sorted(stated.failed_dimensions.iter().map(|it| &**it)),
                &sorted(self.failed_dimensions().into_iter().map(|it| &**it)),
            ),
            differ(
                "finding_codes",
                &sorted(stated.finding_codes.iter().map(|it| &**it)),
                &sorted(self.findings().map(|it| &*it.code)),
            ),
        ];
        let pairs = stated.dimensions.iter().filter_map(|it| Some((it, self.dimension(&it.name)?)));
        pairs.flat_map(compare).chain(overall.into_iter().flatten()).collect()
    }
}

fn compare((stated, given): (&StatedDimension, &Dimension)) -> Vec<Difference> {
    let field = |part: &str| format!("dimensions.{}.{part}", given.name);
    let counted: BTreeSet<_> = stated.counts.keys().chain(given.counts.keys()).collect();
    let counts = counted.into_iter().map(|name| {
        differ(&field(&format!("counts.{name}")), &stated.counts.get(name), &given.counts.get(name))
    });
    let findings = differ(
        &field("findings"),
        &sorted(stated.findings.iter().map(|it| &*it.code)),
        &sorted(given.findings.iter().map(|it| &*it.code)),
    );
    [differ(&field("ok"), &stated.ok, &given.ok), findings]
        .into_iter()
        .chain(counts)
        .flatten()
        .collect()
}

/// The order of findings is a matter of presentation.
fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}
