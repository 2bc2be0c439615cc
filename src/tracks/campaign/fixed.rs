//! That a plan came first: witnesses cosigned a checkpoint which holds it, and none of its trials.

use std::{collections::HashSet, ops::RangeInclusive};

use serde::Serialize;

use crate::{
    ledger::{
        Archive, Checkpoint, Document, Instant, ReadError, StreamId, WitnessPolicy, Witnessed,
    },
    projections::{campaign::Plan, track::Label},
    read::selection::unless_damaged,
};

/// By how many seconds a witness's clock may be ahead of the player's.
const CLOCK_SKEW: i64 = 1;
/// How a document starts that holds a checkpoint.
const NOTE_START: &str = "operatebench/";

/// When a campaign's plan was fixed, by the word of a policy's witnesses.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlanFixed {
    /// Who cosigned, and by when.
    #[serde(flatten)]
    pub witnessed: Witnessed,
    /// The tree size of that checkpoint.
    pub size: u64,
}

impl PlanFixed {
    /// `None` also if a trial is dated earlier, as one that was played elsewhere and imported is.
    pub(super) fn of(
        plan: &Plan,
        archive: &Archive,
        policy: &WitnessPolicy,
    ) -> Result<Option<Self>, ReadError> {
        let leaves = if archive.is_proofs_only()? { Vec::new() } else { leaves(archive)? };
        let Some(sizes) = sizes_before_trials(plan, &leaves) else { return Ok(None) };
        let kept = kept_checkpoints(archive)?.into_iter().map(|(_, checkpoint)| checkpoint);
        let mut found = Vec::new();
        for checkpoint in kept.chain(archive.checkpoints()?).filter(|it| sizes.contains(&it.size()))
        {
            if let Ok(Some(witnessed)) = policy.check(&checkpoint)
                && archive.continues(&checkpoint)?
            {
                found.push(Self { witnessed, size: checkpoint.size() });
            }
        }
        let Some(fixed) = found.into_iter().min_by_key(|it| it.witnessed.by) else {
            return Ok(None);
        };
        let earliest = Instant::from_unix_seconds(fixed.witnessed.by.unix_seconds() - CLOCK_SKEW);
        for id in plan.episode_ids() {
            let label = archive.ends(&id)?.and_then(|ends| Label::decode(&ends.first()).ok());
            if label.and_then(|it| it.recorded_at).is_some_and(|at| at < earliest) {
                return Ok(None);
            }
        }
        Ok(Some(fixed))
    }
}

/// Stores as documents the cosigned checkpoints that show a plan to have come first, since a bundle
/// has room for only the latest as a checkpoint. Call it before signing the next.
///
/// # Errors
/// If the ledger cannot be read or written.
#[cfg(feature = "store")]
pub fn keep_witnessed_plans(ledger: &crate::ledger::Ledger) -> Result<(), crate::Error> {
    let archive = ledger.archive();
    let mut cosigned = archive.checkpoints()?;
    cosigned.retain(|it| !it.cosigners().is_empty());
    if cosigned.is_empty() {
        return Ok(());
    }
    let leaves = leaves(archive)?;
    let mut documents = Vec::new();
    for plan in super::plans(archive)?.flatten() {
        let Some(sizes) = sizes_before_trials(&plan, &leaves) else { continue };
        // Until a trial begins, the latest checkpoint shows it, and the ledger can stay as it is.
        if *sizes.end() < leaves.len() as u64 {
            // Readers have policies of their own, so the first by each set of witnesses is kept.
            let mut seen = HashSet::new();
            let first = cosigned
                .iter()
                .filter(|it| sizes.contains(&it.size()) && seen.insert(it.cosigners()));
            documents.extend(first.map(|checkpoint| Document::new(checkpoint.to_string())));
        }
    }
    let appends = documents.iter().map(|it| crate::ledger::Append::whole(it.stream()));
    Ok(ledger.commit(&Vec::from_iter(appends))?)
}

/// The checkpoints that `archive` holds as documents.
pub(crate) fn kept_checkpoints(
    archive: &Archive,
) -> Result<Vec<(StreamId, Checkpoint)>, ReadError> {
    let (mut kept, start) = (Vec::new(), Document::payload_start(NOTE_START));
    for id in crate::read::index::documents(archive, "", &[NOTE_START])? {
        let ends = unless_damaged(archive.ends(&id))?;
        if ends.is_some_and(|ends| ends.first().payload().starts_with(&start)) {
            let document =
                unless_damaged(archive.stream(&id))?.and_then(|it| Document::read(&it).ok());
            kept.extend(document.and_then(|it| it.text().parse().ok()).map(|it| (id, it)));
        }
    }
    Ok(kept)
}

fn leaves(archive: &Archive) -> Result<Vec<StreamId>, ReadError> {
    Ok(archive.leaves(0)?.into_iter().map(|(id, _)| id).collect())
}

/// The tree sizes at which the ledger held `plan` and none of its trials.
fn sizes_before_trials(plan: &Plan, leaves: &[StreamId]) -> Option<RangeInclusive<u64>> {
    let own = leaves.iter().position(|id| id == plan.document().stream().id())?;
    let trials: HashSet<_> = plan.episode_ids().collect();
    let first_trial = leaves.iter().position(|id| trials.contains(id)).unwrap_or(leaves.len());
    Some(own as u64 + 1..=first_trial as u64)
}
