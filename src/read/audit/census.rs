//! Counting what an audited file holds.

use std::collections::HashSet;

use serde::Serialize;

use super::{
    is_episode,
    specs::{self, Specs},
};
use crate::{
    Registry,
    campaign::{Coverage, SetCoverage},
    corrections::Slot,
    evaluator::audit::Findings,
    ledger::{Archive, Digest, Document, Family, Member, StreamId, Verification},
    projections::{
        Episode, Seal,
        suite::Trial,
        track::{Subject, is_trial},
    },
};

/// What a file carries, whether sound or damaged.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Census {
    /// Its episodes.
    pub episodes: usize,
    /// The episodes of its ledger, by the leaves. A bundle of proofs cannot tell.
    pub episodes_in_ledger: Option<usize>,
    /// Of its readable episodes, those sealed with a grade.
    pub graded: usize,
    /// The episodes sealed without a grade, because a provider or the infrastructure failed.
    pub excluded: usize,
    /// The episodes that were given up.
    pub aborted: usize,
    /// The episodes translated from another program's files, which no runtime here can execute.
    pub imported: usize,
    /// The episodes and trials that were opened and never sealed, also where only a leaf tells of them.
    pub open_episodes: Vec<StreamId>,
    /// Its trials of other tracks, which no count of episodes includes.
    pub trials: usize,
    /// The trials of its ledger, by the leaves.
    pub trials_in_ledger: Option<usize>,
    /// Of its readable trials, those sealed with a grade.
    pub graded_trials: usize,
    /// Its corrections.
    pub corrections: usize,
    /// Its documents.
    pub documents: usize,
    /// Its streams of any other kind, which are checked only as chains.
    pub other_streams: usize,
    /// The records of its sound streams.
    pub records: u64,
    /// The specs that its readable episodes name.
    pub specs: Specs,
    /// Its campaigns, each with the trials that it lacks.
    pub campaigns: Vec<CampaignCoverage>,
    /// The file's runs of other tracks, each with the trials that it lacks.
    pub runs: Vec<super::RunCoverage>,
    /// The documents that are rule files, by which a correction or a run grades.
    pub rule_files: Vec<Digest>,
}

/// What a campaign plays, and how much of it a file holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CampaignCoverage {
    /// Its trials. Missing ones are no damage: a shard has them, and so has a campaign under way.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The standard set of which it plays any scenario.
    pub standard_set: Option<SetCoverage>,
}

#[derive(Default)]
pub(super) struct Tally {
    census: Census,
    specs: specs::Counter,
    /// The plans of the runs in which a trial notes surplus answers.
    pub with_surplus: HashSet<Digest>,
    /// The findings that object to nothing, which need not be kept in order.
    pub left_open: Findings,
}

impl Tally {
    pub fn count(&mut self, family: &Family, subject: Option<&Subject<'_>>) {
        let census = &mut self.census;
        let members = std::iter::once(&family.owner).chain(&family.dependants);
        for member in members.filter(|member| !matches!(member, Member::Absent(_))) {
            *match member.id() {
                id if is_episode(id) => &mut census.episodes,
                id if is_trial(id) => &mut census.trials,
                id if id.as_str().starts_with(Slot::PREFIX) => &mut census.corrections,
                id if id.as_str().starts_with(Document::PREFIX) => &mut census.documents,
                _ => &mut census.other_streams,
            } += 1;
        }
        let Some(subject) = subject else { return };
        if let Some(opening) = subject.trial()
            && Trial::has_surplus_note(subject.stream)
        {
            self.with_surplus.insert(opening.plan);
        }
        let Some(Episode { opening, seal, .. }) = subject.episode() else {
            census.graded_trials += usize::from(matches!(subject.seal, Some(Seal::Graded(_))));
            return;
        };
        census.graded += usize::from(matches!(seal, Some(Seal::Graded(_))));
        census.excluded += usize::from(matches!(seal, Some(Seal::Excluded(_))));
        census.aborted += usize::from(matches!(seal, Some(Seal::Aborted(_))));
        census.imported += usize::from(opening.is_imported());
        self.specs.count(opening);
    }

    pub fn finish(
        self,
        registry: &Registry,
        archive: &Archive,
        verification: &Verification,
    ) -> Census {
        let in_ledger = |carried: usize, is: fn(&StreamId) -> bool| {
            let absent = verification.absent().filter(|(id, _)| is(id));
            (!verification.proofs_only).then(|| carried + absent.count())
        };
        let listed = verification.sound().chain(verification.absent());
        let open = listed.filter(|(id, head)| Subject::is_named(id) && !head.sealed);
        Census {
            episodes_in_ledger: in_ledger(self.census.episodes, is_episode),
            trials_in_ledger: in_ledger(self.census.trials, is_trial),
            open_episodes: open.map(|(id, _)| id).collect(),
            records: verification.records(),
            specs: self.specs.finish(registry, archive),
            ..self.census
        }
    }
}
