//! Comparing two campaigns, which may be in different files, under the same engines.

use serde::Serialize;

use super::{PlayedSpecs, Reporter, notices};
use crate::{
    Error, Execute, Reader,
    evaluator::campaign::{Comparison, Criteria, Floor, PackEngines, Report},
    projections::{campaign::Plan, track::Label},
};

/// A comparison, and the answer.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Compared {
    /// Whether every one of [`Self::floors`] holds.
    pub ok: bool,
    /// The figures.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Whether the recorded decisions of both sides were executed again.
    pub executed: bool,
    /// What both sides played.
    #[serde(flatten)]
    pub played: PlayedSpecs,
    /// What the answer must not be taken for, in sentences whose wording may change.
    pub notices: Vec<String>,
    /// The candidate's floors, the gates, and the checks that always apply.
    pub floors: Vec<Floor>,
}

impl Compared {
    /// Compares two plans, each with the reporter of its file. The candidate's floors apply, and
    /// its limit on exclusions takes the place of the one in `criteria`.
    ///
    /// Each pack is folded on both sides under the newest engine that graded it on either, unless
    /// the reporters name one.
    ///
    /// # Errors
    /// As [`Reporter::report`] and [`Comparison::new`].
    pub fn new(
        (base, base_plan): (&Reporter<'_>, Plan),
        (candidate, plan): (&Reporter<'_>, Plan),
        criteria: &Criteria,
    ) -> Result<Self, Error> {
        let base_reader = base.reader()?;
        let reader = candidate.reader()?;
        let mut engines = PackEngines::default();
        base.raise_to_newest(&base_reader, &base_plan, &mut engines)?;
        candidate.raise_to_newest(&reader, &plan, &mut engines)?;
        let (before, _) = base.results(&base_reader, base_plan, engines.clone())?;
        let (after, _) = candidate.results(&reader, plan, engines)?;

        let mut criteria = criteria.clone();
        criteria.max_excluded = candidate.floors.max_excluded;
        let comparison = Comparison::new(&before, &after, &criteria)?;
        let mut report = Report::new(&after, criteria.max_excluded, |_, _| None)?;
        report.groups.retain(|group| group.agent_id == comparison.candidate.agent_id);
        let mut floors = candidate.floors.check(&report);
        floors.extend(candidate.check_file()?);
        floors.extend(base.check_file()?.into_iter().map(|check| {
            let name =
                if check.name == "attested" { "base_attested" } else { "base_shows_corrections" };
            Floor::new(name, check.ok, check.detail)
        }));
        floors.extend(comparison.check(&criteria));
        let compared = Self {
            ok: floors.iter().all(|floor| floor.ok),
            comparison,
            executed: [base, candidate].iter().all(|it| it.execute != Execute::Never),
            played: PlayedSpecs::of(candidate.registry, candidate.archive, after.plan()),
            notices: Vec::new(),
            floors,
        };
        let has_proofs = base.archive.is_proofs_only()? || candidate.archive.is_proofs_only()?;
        Ok(Self { notices: notices::of_comparison(&compared, &criteria, has_proofs), ..compared })
    }
}

impl Reporter<'_> {
    fn check_file(&self) -> Result<Vec<Floor>, Error> {
        Ok(self.trust.check(self.archive, self.trust.attestation(self.archive)?.as_ref())?)
    }

    /// Raises `engines` to those of `plan`, and of the corrections of its trials that count.
    fn raise_to_newest(
        &self,
        reader: &Reader<'_>,
        plan: &Plan,
        engines: &mut PackEngines,
    ) -> Result<(), Error> {
        for spec in &plan.design().specs {
            engines.raise(self.pack(spec)?.grader(), plan.design().engine_of(spec));
        }
        let gradebook = reader.gradebook();
        for (id, index) in
            plan.episode_ids().zip(0..).filter(|it| gradebook.lists_corrections(&it.0))
        {
            // What cannot be read here is refused when the trial is checked.
            let Some(ends) = self.archive.ends(&id)? else { continue };
            let Ok(label) = Label::decode(&ends.first()) else { continue };
            let Ok(Some(history)) = gradebook.history(&id, &label, &ends.last()) else { continue };
            let pack = self.pack(plan.case(plan.place(index).case).0)?;
            let counting = history.counting(&self.trust.keys);
            counting.for_each(|it| engines.raise(pack.grader(), it.engine_version));
        }
        Ok(())
    }
}
