//! Finding the campaigns and the runs of other tracks, and counting the trials that each lacks.

use std::{cell::LazyCell, collections::HashSet, convert::Infallible};

use serde::Serialize;

use super::{CampaignCoverage, Census};
use crate::{
    Registry,
    campaign::{Coverage, SetCoverage},
    evaluator::{
        Rules,
        track::{Documents, Outline},
    },
    ledger::{Archive, Digest, Document, ReadError, Verification},
    projections::{PackId, campaign::Plan, track::TrialOpening},
    read::selection::unless_damaged,
    run::Unsealed,
};

/// How much of a suite's run a file holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunCoverage {
    /// Its track.
    pub track: PackId,
    /// What its plan sets out.
    #[serde(flatten)]
    pub outline: Outline,
    /// The trials of which the file has no seal.
    pub missing: usize,
    /// Whether a trial in the file notes that its system gave more answers than it was asked for.
    pub surplus_answers: bool,
}

/// Adds to `census` the campaign or the run of every plan in `archive`, even one without a trial,
/// and its rule files. Its specs are known to be no plans, and are not read. Missing trials are no
/// damage, as a run under way has them.
pub(super) fn cover(
    census: Census,
    registry: &Registry,
    archive: &Archive,
    found: &Verification,
    with_surplus: &HashSet<Digest>,
) -> Result<Census, ReadError> {
    let specs = &census.specs;
    let mut known = Vec::with_capacity(specs.iter().len());
    known.extend(specs.iter().filter_map(|spec| Document::digest_in(&spec.stream)));
    known.sort_unstable();
    let may_be_plan =
        |id: &_| Document::digest_in(id).is_some_and(|it| known.binary_search(&it).is_err());
    let documents = Documents::new(archive);
    let sets = LazyCell::new(|| SetCoverage::known_specs(registry));
    let (mut campaigns, mut runs, mut rule_files) = (Vec::new(), Vec::new(), Vec::new());
    for id in found.sound().map(|it| it.0).filter(may_be_plan) {
        let stream = unless_damaged(archive.stream(&id))?;
        let Some(plan) = stream.and_then(|it| Document::read(&it).ok()) else { continue };
        if plan.text().starts_with(Plan::START)
            && let Ok(plan) = Plan::read(&plan)
        {
            let heads = plan.episode_ids().map(|id| Ok::<_, Infallible>(found.head(&id)));
            let Ok(coverage) = Coverage::by(&plan, heads);
            let standard_set = SetCoverage::of(&plan, &sets, registry);
            campaigns.push(CampaignCoverage { coverage, standard_set });
            continue;
        }
        rule_files.extend(Rules::text_in(&plan).map(|_| plan.digest()));
        runs.extend(registry.tracks().find_map(|track| {
            let outline = track.outline(&plan, &documents)?;
            let ids = (0..outline.planned).map(|at| TrialOpening::stream_id(plan.digest(), at));
            let unsealed: Unsealed = ids.map(|id| found.head(&id)).collect();
            Some(RunCoverage {
                track: track.name().into(),
                missing: unsealed.missing as usize,
                outline,
                surplus_answers: with_surplus.contains(&plan.digest()),
            })
        }));
    }
    Ok(Census { campaigns, runs, rule_files, ..census })
}
