//! Which of a trial's grades counts, and under which engine each pack is counted.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use operatebench_ledger::{Digest, PublicKey};
use operatebench_projections::{Episode, PackId, Text, Version, campaign::Plan};
use serde::Serialize;

use super::CampaignError;
use crate::{Engine, Grade, GradeHistory, Grader, Grading};

/// An engine for each of some packs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct PackEngines(pub BTreeMap<PackId, Version>);

impl PackEngines {
    /// The engines that `plan` gives its packs.
    pub fn planned(plan: &Plan) -> Self {
        let design = plan.design();
        Self(
            design.specs.iter().map(|it| (it.pack.clone(), design.engine_of(it).clone())).collect(),
        )
    }

    /// The one version that they all have, if there is one.
    pub fn common(&self) -> Option<&Version> {
        let first = self.0.values().next()?;
        self.0.values().all(|it| it == first).then_some(first)
    }

    /// Takes the engine `version` for the pack of `grader`, unless it has a later one.
    pub fn raise(&mut self, grader: &dyn Grader, version: &Version) {
        let held = self.0.entry(grader.pack().into()).or_insert_with(|| version.clone());
        if release_order(grader, version) > release_order(grader, held) {
            held.clone_from(version);
        }
    }
}

impl fmt::Display for PackEngines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(version) = self.common() {
            return version.fmt(f);
        }
        let each = self.0.iter().map(|(pack, version)| format!("{version} for {pack}"));
        f.write_str(&each.collect::<Vec<_>>().join(", "))
    }
}

fn release_order(grader: &dyn Grader, version: &Version) -> Option<usize> {
    grader.engines().iter().position(|engine| engine.version() == version)
}

/// Which grade of each trial counts. By default that is its effective one.
#[derive(Debug, Clone, Default)]
pub struct GradeChoice {
    /// If there are any, only corrections that these keys signed count.
    pub trusted: Vec<PublicKey>,
    /// The engine that the user named. In a pack that has it, the stored grade under it counts.
    pub named: Option<Version>,
    /// The packs that are counted under an engine whether or not a grade under it is stored.
    pub folded: PackEngines,
}

/// The grade that counts, beside what other engines make of the same trial.
#[derive(Debug, Clone)]
pub(super) struct Counted {
    pub grade: Grade,
    pub engine: Version,
    /// The rule files behind the grade: the script of its engine, and those that a regrade added.
    pub rules: Vec<Digest>,
    /// Those of them that a correction brought in.
    pub new_rules: Vec<Digest>,
    /// The key of the correction that states the grade, if one does.
    pub signer: Option<Text>,
    /// A later correction is not counted.
    pub superseded: bool,
    /// The grade is a correction to an older engine or laxer rules, and nobody named its engine.
    pub downgraded: bool,
    pub passes_planned: bool,
    pub passes_default: bool,
    /// Under the newest engine that has graded it, unless the user named the one that counts.
    pub passes_newest: bool,
}

impl GradeChoice {
    /// Chooses among the grades in `history`, all of which the caller has derived again.
    pub(super) fn of(
        &self,
        grader: &dyn Grader,
        episode: &Episode,
        history: &GradeHistory,
    ) -> Result<Counted, CampaignError> {
        let order = |version: &Version| release_order(grader, version);
        let all = || std::iter::once(history.original()).chain(history.corrections());
        let under = |engine: &Engine| match all().find(|it| it.engine_version == engine.version()) {
            Some(stored) => Ok(Cow::Borrowed(stored.grade)),
            None => grader.grade(engine, episode).map(Cow::Owned),
        };
        let stored = self.stored(grader, history)?;
        let engine = stored.map_or_else(|| &self.folded.0[grader.pack()], |it| it.engine_version);
        let own = grader.engine(engine)?;
        let grade =
            stored.map_or_else(|| under(own), |it| Ok(Cow::Borrowed(it.grade)))?.into_owned();
        let evaluator = stored.map_or(own.identity(), |it| it.evaluator);
        let script = own.script().map(|_| evaluator.content_digest_sha256);
        let rules = Vec::from_iter(script.into_iter().chain(evaluator.rules()));
        let newest = all().max_by_key(|it| order(it.engine_version)).expect("there is an original");
        let is_named = self.named.as_ref() == Some(engine);
        let is_newer = |it: &Grading<'_>| order(it.engine_version) > order(engine);
        let earlier = stored.map_or(0, |it| it.position);
        // Other rules may mend the first grade, but undoing a correction's failure must be asked for.
        let was_stricter = |it: &Grading<'_>| {
            it.position > 0 && it.engine_version == engine && grade.passed() && !it.grade.passed()
        };
        Ok(Counted {
            engine: engine.clone(),
            new_rules: rules.iter().copied().filter(|it| *it != own.digest()).collect(),
            rules,
            signer: stored.and_then(|it| it.correction).map(|it| it.signer().key_id().into()),
            superseded: stored
                .map_or_else(|| history.corrections().any(|it| is_newer(&it)), |it| it.superseded),
            downgraded: !is_named
                && all().any(|it| it.position < earlier && (is_newer(&it) || was_stricter(&it))),
            passes_planned: history.original().grade.passed(),
            passes_default: under(grader.default_engine()?)?.passed(),
            passes_newest: if is_named || !is_newer(&newest) { &grade } else { newest.grade }
                .passed(),
            grade,
        })
    }

    /// `None` if the trial is to be folded under an engine that has not graded it.
    fn stored<'h>(
        &self,
        grader: &dyn Grader,
        history: &'h GradeHistory,
    ) -> Result<Option<Grading<'h>>, CampaignError> {
        if let Some(engine) = self.folded.0.get(grader.pack()) {
            return Ok(history.under(engine, &self.trusted));
        }
        let Some(engine) = self.named.as_ref().filter(|it| grader.engine(it).is_ok()) else {
            return Ok(Some(history.effective(&self.trusted)));
        };
        history.under(engine, &self.trusted).map(Some).ok_or_else(|| {
            let episode = history.episode();
            CampaignError::Incomparable(format!(
                "{episode} has no grade under {engine}; regrade it first"
            ))
        })
    }
}
