//! Reading a campaign's trials, with nothing that they say taken on trust.

use rayon::prelude::*;
use serde::Serialize;

use super::{Elsewhere, assign};
use crate::{
    Depth, Error, Origin, Registry, Replayer,
    corrections::KeyId,
    evaluator::{
        Difference, GradeHistory, Gradebook, Grading,
        audit::Objection,
        campaign::{CampaignError, Reading, Report, Results},
        check_correction,
        track::Gradable,
    },
    ledger::{Archive, Document, Policy, PublicKey, StreamId, Verdict},
    origin::KnownSpecs,
    packs::runtime_version_in,
    projections::{Episode, EpisodeError, PackId, Text, Version, campaign::Plan},
};

/// How many trials are read before they are counted, which bounds the memory.
const BATCH: usize = 256;

/// Derives the figures of the campaigns of one ledger or bundle.
///
/// Each trial is checked as a chain, against its plan and against its spec, and the grade that
/// counts is folded again from its events.
pub struct Reporter<'a> {
    registry: &'a Registry,
    archive: &'a Archive,
    trusted: Vec<PublicKey>,
    engine: Option<Version>,
    depth: Depth,
    progress: Box<dyn Fn(u64) + Sync + 'a>,
}

/// A campaign's figures, and what else its file shows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Reported {
    /// The figures.
    #[serde(flatten)]
    pub report: Report,
    /// Where each spec of its plan comes from.
    pub specs: Vec<SpecOrigin>,
    /// What else the file shows of its agents and its scenarios.
    #[serde(flatten)]
    pub elsewhere: Elsewhere,
    /// Whether a trusted key signed the file, if any was trusted.
    pub attestation: Option<Attestation>,
}

/// Whether a spec ships with this build. Its content decides, as any spec can claim any name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SpecOrigin {
    /// Its pack.
    pub pack_id: PackId,
    /// The name that it gives itself.
    pub operation_id: Text,
    /// The version that it gives itself.
    pub operation_version: Version,
    /// Its document.
    pub stream: StreamId,
    /// Where that document comes from.
    #[serde(flatten)]
    pub origin: Origin,
}

impl SpecOrigin {
    /// Those of the specs of `plan`, in its order.
    pub fn all(registry: &Registry, plan: &Plan) -> Vec<Self> {
        let specs = &plan.design().specs;
        let known = KnownSpecs::of(registry, specs.iter().map(|it| it.pack.as_str()));
        let origins = specs.iter().map(|it| Self {
            pack_id: it.pack.clone(),
            operation_id: it.operation_id.clone(),
            operation_version: it.operation_version.clone(),
            stream: it.spec.stream.clone(),
            origin: known.origin(&it.pack, &it.spec.stream),
        });
        origins.collect()
    }
}

/// Whether a trusted key signed exactly what a file holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Attestation {
    /// Whether one did.
    pub attested: bool,
    /// Which.
    pub signed_by: Vec<KeyId>,
    /// Whether the file hides what else its ledger holds, later corrections included.
    pub proofs_only: bool,
    /// The first ten reasons why not.
    pub problems: Vec<Objection>,
}

impl<'a> Reporter<'a> {
    /// Takes packs from `registry`, and all else from `archive`.
    pub fn new(registry: &'a Registry, archive: &'a Archive) -> Self {
        let (trusted, progress) = (Vec::new(), Box::new(|_| {}));
        Self { registry, archive, trusted, engine: None, depth: Depth::Grade, progress }
    }

    /// Counts only the corrections that these keys signed, and asks whether one attests the file.
    #[must_use]
    pub fn trust(self, trusted: Vec<PublicKey>) -> Self {
        Self { trusted, ..self }
    }

    /// Counts each trial's grade under `engine`, in place of its effective grade.
    #[must_use]
    pub fn engine(self, engine: Option<Version>) -> Self {
        Self { engine, ..self }
    }

    /// Derives this much of each episode again.
    #[must_use]
    pub fn depth(self, depth: Depth) -> Self {
        Self { depth, ..self }
    }

    /// Calls `progress` after each trial, with the number that there are.
    #[must_use]
    pub fn progress(self, progress: impl Fn(u64) + Sync + 'a) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Everything about the campaign of `plan`.
    ///
    /// # Errors
    /// As [`Self::results`], or if its grades are of several engines.
    pub fn report(&self, plan: Plan) -> Result<Reported, Error> {
        let (results, elsewhere) = self.results(plan)?;
        let report = self.figures(&results)?;
        let specs = SpecOrigin::all(self.registry, results.plan());
        Ok(Reported { report, specs, elsewhere, attestation: self.attestation()? })
    }

    /// What became of each trial of `plan`, and what its agents did outside it.
    ///
    /// # Errors
    /// If an episode is not what it claims, or this build lacks its pack or engine.
    pub fn results(&self, plan: Plan) -> Result<(Results, Elsewhere), Error> {
        let elsewhere = Elsewhere::of(&plan, self.archive)?;
        let (gradebook, assigned) = (Gradebook::open(self.archive)?, plan.assigned());
        let replayer = Replayer::new(self.registry, self.archive);
        let mut results = Results::new(plan);
        for first in (0..assigned).step_by(BATCH) {
            let batch = (first..assigned.min(first + BATCH as u64)).into_par_iter();
            let read = |index| self.read(results.plan(), index, &gradebook, &replayer);
            let batch: Vec<_> = batch.map(read).inspect(|_| (self.progress)(assigned)).collect();
            for reading in batch.into_iter().filter_map(Result::transpose) {
                results.add(reading?)?;
            }
        }
        Ok((results, elsewhere))
    }

    /// The figures of `results`, beside those of the reference agents, which play each scenario once.
    ///
    /// # Errors
    /// If the grades are of several engines.
    pub fn figures(&self, results: &Results) -> Result<Report, Error> {
        let (plan, engine) = (results.plan(), results.engine()?);
        let arms = plan.design().arms.len();
        let passes = |at| self.reference_passes(plan, at / arms, at % arms, engine);
        let reference: Vec<_> =
            (0..plan.cases().len() * arms).into_par_iter().map(passes).collect();
        Ok(Report::new(results, |case, arm| reference[case * arms + arm])?)
    }

    /// Whether a trusted key signed the file; `None` if no key is trusted.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn attestation(&self) -> Result<Option<Attestation>, Error> {
        if self.trusted.is_empty() {
            return Ok(None);
        }
        let mut policy = Policy::default();
        policy.trusted.clone_from(&self.trusted);
        let found = self.archive.verify(&policy)?;
        Ok(Some(Attestation {
            attested: found.attested == Verdict::Pass && found.is_ok(),
            signed_by: found.signed_by.iter().map(KeyId::of).collect(),
            proofs_only: found.proofs_only,
            problems: found.problems.into_iter().take(10).map(Objection::from).collect(),
        }))
    }

    fn read(
        &self,
        plan: &Plan,
        index: u64,
        gradebook: &Gradebook<'_>,
        replayer: &Replayer<'_>,
    ) -> Result<Option<Reading>, Error> {
        let id = plan.episode_id(index);
        let unsound = |cause: String| Error::from(CampaignError::unsound(&id, cause));
        let Some(stream) = self.archive.stream(&id)? else { return Ok(None) };
        let episode = Episode::decode(&stream).map_err(|error| match error {
            EpisodeError::NewerFormat(_) => error.into(),
            _ => unsound(error.to_string()),
        })?;
        if let Some(cause) = Reading::misfit(plan, index, &stream, &episode) {
            return Err(unsound(cause));
        }
        if let Some(mismatch) = replayer.replay(&episode, self.depth)?.mismatches.into_iter().next()
        {
            return Err(unsound(Error::Replay(mismatch).to_string()));
        }
        let last = stream.records().next_back().expect("it has an opening");
        let history = gradebook.history(&id, &episode.opening, &last)?;
        let grading =
            history.as_ref().map(|history| self.grading(&episode, history)).transpose()?;
        Ok(Some(Reading::new(plan, index, &stream, &episode, grading)?))
    }

    /// The grade that counts, shown to follow from the events.
    fn grading<'h>(
        &self,
        episode: &Episode,
        history: &'h GradeHistory,
    ) -> Result<Grading<'h>, Error> {
        if let Some(fault) = history.faults().first() {
            return Err(CampaignError::unsound(&episode.id, fault).into());
        }
        let grading = match &self.engine {
            None => history.effective(&self.trusted),
            Some(engine) => history.under(engine, &self.trusted).ok_or_else(|| {
                let cause = format!("{} has no grade under {engine}; regrade it first", episode.id);
                CampaignError::Incomparable(cause)
            })?,
        };
        let Some(correction) = grading.correction else { return Ok(grading) };
        let grader = self.registry.find(&episode.opening.pack)?.grader();
        match check_correction(Gradable::Episode(grader, episode), correction.envelope())?.first() {
            None => Ok(grading),
            Some(Difference { field, .. }) => {
                let cause = format!("its correction's `{field}` does not follow from its events");
                Err(CampaignError::unsound(&episode.id, cause).into())
            }
        }
    }

    /// `None` if the file lacks the spec, or this build the reference agent or the runtime.
    fn reference_passes(&self, plan: &Plan, case: usize, arm: usize, engine: &str) -> Option<bool> {
        let ((spec, scenario), arm) = (plan.case(case), &plan.design().arms[arm]);
        let pack = self.registry.find(&spec.pack).ok()?;
        let agent = pack.reference_agent();
        let agent = agent.filter(|_| arm.runtime_version == runtime_version_in(arm.arm))?;
        let document = Document::read(&self.archive.stream(&spec.spec.stream).ok()??).ok()?;
        let operation = pack.pack().restore(document).ok()?;
        let assignment =
            assign(pack, operation, scenario, agent.identity(), arm.arm, engine).ok()?;
        Some(assignment.play(&mut *agent.instantiate()).ok()?.grade.passed())
    }
}
