//! Reading a campaign's trials, with nothing that they say taken on trust.

use rayon::prelude::*;
use serde::Serialize;

use super::{Elsewhere, PlanFixed, PlayedSpecs, assign, baselines::Baselines, notices};
use crate::{
    Assignment, Attestation, Error, Execute, Reader, Registration, Registry, Trust,
    evaluator::{
        audit::Objection,
        campaign::{
            CampaignError, Floor, Floors, GradeChoice, PackEngines, Reading, Report, Results,
        },
        track::Documents,
    },
    ledger::{Archive, Digest, Document},
    packs::runtime_version_in,
    projections::{
        PackId, Version,
        campaign::{Plan, PlannedArm, PlannedSpec},
    },
};

/// How many trials are read before they are counted, which bounds the memory.
const BATCH: usize = 256;

/// Derives the figures of the campaigns of one ledger or bundle, and holds them to its checks.
///
/// Every trial goes through a [`Reader`], so it is held to its plan and its spec, executed again,
/// and graded again from its events.
pub struct Reporter<'a> {
    pub(super) registry: &'a Registry,
    pub(super) archive: &'a Archive,
    pub(super) trust: Trust,
    pub(super) execute: Execute,
    pub(super) floors: Floors,
    documents: Documents<'a>,
    engine: Option<Version>,
    expected_plan: Option<Digest>,
    progress: Box<dyn Fn(u64) + Sync + 'a>,
}

/// A campaign's figures, what else its file shows, and the answer.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Reported {
    /// Whether every one of [`Self::floors`] holds.
    pub ok: bool,
    /// The figures.
    #[serde(flatten)]
    pub report: Report,
    /// Whether the recorded decisions were executed again.
    pub executed: bool,
    /// The engine that this build gives each pack by default.
    pub default_engines: PackEngines,
    /// What was played.
    #[serde(flatten)]
    pub played: PlayedSpecs,
    /// What else the file shows of its agents and its scenarios.
    #[serde(flatten)]
    pub elsewhere: Elsewhere,
    /// Whether a trusted key signed the file, if any was trusted.
    pub attestation: Option<Attestation>,
    /// By when the trusted witnesses saw the plan without any of its trials, if they did.
    pub plan_fixed: Option<PlanFixed>,
    /// What the figures must not be taken for, in sentences whose wording may change.
    pub notices: Vec<String>,
    /// The floors that were asked for, and the checks that always apply.
    pub floors: Vec<Floor>,
}

impl<'a> Reporter<'a> {
    /// Takes packs from `registry`, and all else from `archive`.
    pub fn new(registry: &'a Registry, archive: &'a Archive) -> Self {
        Self {
            registry,
            archive,
            trust: Trust::default(),
            execute: Execute::default(),
            floors: Floors::default(),
            documents: Documents::new(archive),
            engine: None,
            expected_plan: None,
            progress: Box::new(|_| {}),
        }
    }

    /// Holds the file to `trust`, and counts only the corrections that it admits.
    #[must_use]
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    /// Counts the grades under `engine` in each pack that has it, in place of the effective ones.
    #[must_use]
    pub fn engine(self, engine: Option<Version>) -> Self {
        Self { engine, ..self }
    }

    /// Executes the recorded decisions again, as by default, or does not.
    #[must_use]
    pub fn execute(self, execute: Execute) -> Self {
        Self { execute, ..self }
    }

    /// Holds each agent to `floors`.
    #[must_use]
    pub fn floors(self, floors: Floors) -> Self {
        Self { floors, ..self }
    }

    /// Demands that the campaign have this id.
    #[must_use]
    pub fn expect_plan(self, expected_plan: Option<Digest>) -> Self {
        Self { expected_plan, ..self }
    }

    /// Calls `progress` after each trial, with the number that there are.
    #[must_use]
    pub fn progress(self, progress: impl Fn(u64) + Sync + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Everything about the campaign of `plan`.
    ///
    /// # Errors
    /// If an episode is not what it claims, this build lacks its pack or engine, or one pack's
    /// grades are of several engines.
    pub fn report(&self, plan: Plan) -> Result<Reported, Error> {
        let mut default_engines = PackEngines::default();
        for spec in &plan.design().specs {
            let Ok(pack) = self.pack(spec) else { continue };
            default_engines.raise(pack.grader(), pack.grader().default_engine()?.version());
        }
        let (results, elsewhere) = self.results(&self.reader()?, plan, PackEngines::default())?;
        let plan = results.plan();
        let report = self.figures(&results)?;
        let attestation = self.trust.attestation(self.archive)?;
        let mut floors = self.floors.check(&report);
        floors.extend(self.trust.check(self.archive, attestation.as_ref())?);
        floors.extend(self.expected_plan.map(|expected| {
            let detail = format!("the plan is {}, and {expected} is expected", plan.id());
            Floor::new("expected_plan", plan.id() == expected, detail)
        }));
        let witnesses = self.trust.witnesses.as_ref();
        let witnesses = witnesses.filter(|_| attestation.as_ref().is_some_and(|it| it.attested));
        let plan_fixed = witnesses.map(|it| PlanFixed::of(plan, self.archive, it)).transpose()?;
        let reported = Reported {
            plan_fixed: plan_fixed.flatten(),
            ok: floors.iter().all(|floor| floor.ok),
            report,
            executed: self.execute != Execute::Never,
            default_engines,
            played: PlayedSpecs::of(self.registry, self.archive, plan),
            elsewhere,
            attestation,
            notices: Vec::new(),
            floors,
        };
        let notices = notices::of_report(&reported, self.archive.is_proofs_only()?);
        Ok(Reported { notices, ..reported })
    }

    pub(super) fn pack(&self, spec: &PlannedSpec) -> Result<Registration, Error> {
        self.registry.stored(&self.documents, &spec.pack, &spec.spec.stream)
    }

    pub(crate) fn reader(&self) -> Result<Reader<'a>, Error> {
        Ok(Reader::new(self.registry, self.archive)?.execute(self.execute))
    }

    /// What became of each trial of `plan`, and what its agents did outside it. The packs in
    /// `folded` are graded under those engines, unless they have the one that was named.
    pub(crate) fn results(
        &self,
        reader: &Reader<'_>,
        plan: Plan,
        folded: PackEngines,
    ) -> Result<(Results, Elsewhere), Error> {
        let choice = self.choice(&plan, folded)?;
        let elsewhere = Elsewhere::of(&plan, self.archive)?;
        let assigned = plan.assigned();
        let mut results = Results::new(plan);
        for first in (0..assigned).step_by(BATCH) {
            let (plan, indexes) = (results.plan(), first..assigned.min(first + BATCH as u64));
            let heads = self.archive.heads_of(indexes.clone().map(|index| plan.episode_id(index)));
            let mut stored = Vec::new();
            for (index, head) in indexes.zip(heads) {
                match head? {
                    Some(_) => stored.push(index),
                    None => (self.progress)(assigned),
                }
            }
            let batch = stored.par_iter().map(|index| self.read(reader, plan, *index, &choice));
            let batch: Vec<_> = batch.inspect(|_| (self.progress)(assigned)).collect();
            for (index, reading) in stored.into_iter().zip(batch) {
                reading?.map(|reading| results.add(index, reading)).transpose()?;
            }
        }
        Ok((results, elsewhere))
    }

    fn choice(&self, plan: &Plan, mut folded: PackEngines) -> Result<GradeChoice, Error> {
        if let Some(named) = &self.engine {
            let find = |spec| Ok::<_, Error>(self.pack(spec)?.grader().engine(named).map(drop)?);
            let specs = &plan.design().specs;
            if specs.iter().all(|spec| find(spec).is_err()) {
                find(&specs[0])?;
            }
            let has_it = |pack: &PackId| {
                specs.iter().find(|it| it.pack == *pack).is_some_and(|it| find(it).is_ok())
            };
            let with_it = folded.0.iter_mut().filter(|(pack, _)| has_it(pack));
            with_it.for_each(|(_, engine)| engine.clone_from(named));
        }
        Ok(GradeChoice { trusted: self.trust.keys.clone(), named: self.engine.clone(), folded })
    }

    fn read(
        &self,
        reader: &Reader<'_>,
        plan: &Plan,
        index: u64,
        choice: &GradeChoice,
    ) -> Result<Option<Reading>, Error> {
        let id = plan.episode_id(index);
        let Some(stream) = self.archive.stream(&id)? else { return Ok(None) };
        let checked = reader.check(&stream).map_err(|error| match error {
            Error::Unsound(Objection { code, detail, .. }) => {
                CampaignError::unsound(&id, format_args!("{code}: {detail}")).into()
            }
            other => other,
        })?;
        let episode = checked.subject.episode().expect("it has the name of one");
        let pack = reader.replayer().pack(&episode.opening)?;
        Ok(Some(Reading::new(pack.grader(), &stream, episode, checked.history.as_ref(), choice)?))
    }

    /// The figures of `results`, beside those of the reference agents and the trivial policies,
    /// which play each scenario once.
    fn figures(&self, results: &Results) -> Result<Report, Error> {
        let (plan, engines) = (results.plan(), results.engines()?);
        let arms = plan.design().arms.iter();
        let of_arm =
            |arm| Baselines::of(plan, |case| self.for_reference(plan, case, arm, &engines));
        let baselines = Vec::from_iter(arms.clone().map(of_arm));
        let reference = |case: usize, arm: usize| baselines[arm].reference[case];
        let mut report = Report::new(results, self.floors.max_excluded, reference)?;
        for group in report.groups.iter_mut().filter(|it| it.reference.is_some()) {
            let own = arms.clone().zip(&baselines).find(|(it, _)| it.arm == group.arm);
            group.trivial_policies.extend(own.into_iter().flat_map(|(_, it)| it.trivial.clone()));
        }
        Ok(report)
    }

    /// `None` if the file lacks the spec, or this build the reference agent or the runtime.
    fn for_reference(
        &self,
        plan: &Plan,
        case: usize,
        arm: &PlannedArm,
        engines: &PackEngines,
    ) -> Option<Assignment> {
        let (spec, scenario) = plan.case(case);
        let engine = engines.0.get(&spec.pack).unwrap_or(plan.design().engine_of(spec));
        let pack = &self.pack(spec).ok()?;
        let agent = pack.reference_agent();
        let agent = agent.filter(|_| arm.runtime_version == runtime_version_in(arm.arm))?;
        let document = Document::read(&self.archive.stream(&spec.spec.stream).ok()??).ok()?;
        let operation = pack.pack().restore(document).ok()?;
        assign(pack, operation, scenario, agent.identity(), arm.arm, engine).ok()
    }
}
