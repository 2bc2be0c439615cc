//! Choosing what to save from a damaged ledger, so that the bundle verifies and can be imported.

use std::collections::BTreeSet;

use crate::{
    Registration, Registry, Selection,
    evaluator::audit::corrected_stream,
    ledger::{Archive, Export, Exported, ReadError, StreamId},
    projections::track::Subject,
    read::selection::documents_of,
};

/// Narrows `export`, whose first `attempt` passed over damage, to episodes that are whole. Returns
/// those that are sound and lost a correction, their spec or their plan. One that `selection` names
/// stays in all the same, so that there is a way to save it.
pub(super) fn narrow(
    export: &mut Export,
    attempt: &Exported,
    archive: &Archive,
    selection: &Selection,
    registry: &Registry,
) -> Result<Vec<StreamId>, ReadError> {
    let mut kept: BTreeSet<StreamId> = attempt.streams.iter().cloned().collect();
    let damaged = attempt.skipped.iter().filter_map(|problem| problem.stream.clone());
    let mut lost: BTreeSet<StreamId> = damaged.filter(|id| !kept.contains(id)).collect();

    // A document is named by its content, so the copy that ships with this build is the same one.
    for (_, spec) in registry.packs().iter().flat_map(Registration::builtin_operations) {
        let stream = spec.document().stream();
        if lost.remove(stream.id()) {
            kept.insert(stream.id().clone());
            export.spares.push(stream.clone());
        }
    }

    let miscorrected: BTreeSet<StreamId> = lost.iter().filter_map(corrected_stream).collect();
    let mut stranded = Vec::new();
    for episode in attempt.streams.iter().filter(|id| Subject::is_named(id)) {
        if miscorrected.contains(episode)
            || documents_of(archive, episode)?.iter().any(|document| lost.contains(document))
        {
            stranded.push(episode.clone());
        }
    }
    if *selection == Selection::Everything {
        lost.extend(stranded.iter().cloned());
    }
    kept.retain(|id| !lost.contains(corrected_stream(id).as_ref().unwrap_or(id)));
    export.only = Some(kept);
    Ok(stranded)
}
