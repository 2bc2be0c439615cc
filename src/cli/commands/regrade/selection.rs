//! Which episodes and trials `regrade` takes.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::report::PassedOver;
use crate::{
    Registry,
    cli::{
        input::stored,
        output::{Failure, commas},
    },
    evaluator::Gradebook,
    ledger::{Archive, StreamId},
    projections::{PackId, track::is_trial},
    read::overview::Overview,
};

#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct Selection {
    /// The episodes or trials: each an id, the start of one, `last`, or a run's id
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every graded episode and trial of the ledger that the engine or --suite is for
    #[arg(long)]
    all: bool,
    /// Every graded trial of this campaign: its label, its id or the start of that, or `last`
    #[arg(long, value_name = "ID", conflicts_with = "suite")]
    campaign: Option<String>,
}

/// What narrows a selection.
pub(super) struct Filter<'a> {
    pub registry: &'a Registry,
    /// The ids of packs and tracks. If there are any, only theirs are taken.
    pub packs: Vec<PackId>,
    /// The engine, if only those are taken that have it.
    pub engine: Option<&'a str>,
    /// Whether trials are graded by a suite, which no episode can be.
    pub is_by_suite: bool,
}

/// An episode or a trial that might be taken.
struct Candidate {
    id: StreamId,
    /// `None` if it cannot be read. It is then taken, so that it is refused by name.
    pack: Option<PackId>,
    /// Whether it has a grade, and its latest is by another engine.
    is_due: bool,
}

impl Selection {
    /// Whether it says what to take.
    pub fn is_given(&self) -> bool {
        self.all || self.campaign.is_some() || self.is_by_name()
    }

    /// Whether each episode was asked for by name, so that passing one over is a refusal.
    pub fn is_by_name(&self) -> bool {
        !self.ids.is_empty()
    }

    /// What is taken, each once, and how much `filter` passes over.
    pub fn resolve(
        &self,
        archive: &Archive,
        filter: &Filter<'_>,
    ) -> Result<(Vec<StreamId>, PassedOver), Failure> {
        let ids = match &self.campaign {
            Some(name) => stored::campaign(archive, name)?.episodes(archive)?,
            None if self.is_by_name() => {
                return Ok((stored::find_all(archive, &self.ids)?, PassedOver::default()));
            }
            None => stored::subjects(archive)?,
        };
        if !filter.is_by_suite && filter.packs.is_empty() && !ids.iter().any(is_trial) {
            return Ok((ids, PassedOver::default()));
        }
        let gradebook = Gradebook::open(archive)?;
        let read = |id| Candidate::read(archive, &gradebook, id, filter.engine);
        let candidates: Vec<_> = ids.into_par_iter().map(read).collect();
        let is_for_episodes =
            candidates.iter().any(|it| !is_trial(&it.id) && filter.has_engine(it));
        let (taken, rest): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|it| filter.admits(it, is_for_episodes));
        filter.refuse_both_kinds(&taken)?;
        let trials = rest.iter().filter(|it| is_trial(&it.id)).count();
        let passed_over = PassedOver { episodes: rest.len() - trials, trials };
        Ok((taken.into_iter().map(|it| it.id).collect(), passed_over))
    }
}

impl Candidate {
    fn read(
        archive: &Archive,
        gradebook: &Gradebook<'_>,
        id: StreamId,
        engine: Option<&str>,
    ) -> Self {
        let overview = Overview::read(archive, gradebook, &id).ok().flatten();
        let latest = overview.as_ref().and_then(|it| Some(it.history.as_ref()?.effective(&[])));
        let is_due = latest.is_some_and(|it| Some(it.engine_version.as_str()) != engine);
        Self { id, pack: overview.map(|it| it.label.pack), is_due }
    }
}

impl Filter<'_> {
    fn has_engine(&self, Candidate { pack, .. }: &Candidate) -> bool {
        let (Some(pack), Some(engine)) = (pack, self.engine) else { return true };
        self.registry.pack_or_track(pack).is_ok_and(|it| it.find_engine(engine).is_ok())
    }

    /// Once any episode's pack has the engine, the other episodes are taken too, and are refused.
    fn admits(&self, it: &Candidate, is_for_episodes: bool) -> bool {
        let is_named = |pack: &PackId| self.packs.is_empty() || self.packs.contains(pack);
        it.pack.as_ref().is_none_or(is_named)
            && match is_trial(&it.id) {
                true => self.has_engine(it),
                false => !self.is_by_suite && is_for_episodes,
            }
    }

    /// One version names unrelated rules in a pack and in a track, and a correction is for good.
    /// Episodes count even if they are up to date, or a repeated command would turn on the trials.
    fn refuse_both_kinds(&self, taken: &[Candidate]) -> Result<(), Failure> {
        let owners = |is_meant: fn(&Candidate) -> bool| -> BTreeSet<_> {
            let those = taken.iter().filter(|it| is_meant(it) && self.has_engine(it));
            those.flat_map(|it| &it.pack).collect()
        };
        let packs = owners(|it| !is_trial(&it.id));
        let tracks = owners(|it| is_trial(&it.id) && it.is_due);
        match self.engine {
            Some(engine) if self.packs.is_empty() && !packs.is_empty() && !tracks.is_empty() => {
                Err(Failure::refused(format_args!(
                    "engine {engine} could mean the episodes of {} or the trials of {}; choose \
                     with --pack",
                    commas(packs),
                    commas(tracks)
                )))
            }
            _ => Ok(()),
        }
    }
}
