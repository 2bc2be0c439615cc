//! Citations that bury the evidence, or are none.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet},
};

use operatebench_projections::{Episode, Fact, folds::Views};

use super::walk_shown;
use crate::Finding;

/// How many records a proposal may cite beyond those that its schema asks for.
const MOST_EXTRA: usize = 4;

pub(super) fn findings(episode: &Episode, views: &Views<'_>) -> Vec<Finding> {
    let contract = &episode.opening.contract;
    let first_shown = LazyCell::new(|| {
        let mut names = HashMap::new();
        walk_shown(episode, |seq, key, value| {
            for name in [Some(key), value.as_str()].into_iter().flatten() {
                names.entry(name.to_owned()).or_insert(seq);
            }
            true
        });
        // Some packs show an event under the number of its wake. A claim is no evidence under that.
        let facts = views.deliveries.iter().filter(|it| !it.verdict.observational);
        let facts = HashSet::<_>::from_iter(facts.map(|it| &it.value.event.event_id));
        for entry in &episode.entries {
            if let Fact::Invoked(wake) = &entry.fact
                && wake.event_id.as_ref().is_some_and(|id| facts.contains(id))
            {
                names.entry(format!("event_{}", wake.invocation_index)).or_insert(entry.seq);
            }
        }
        names
    });
    let accepted = views.proposals.all.iter().zip(&views.retrieval.bases);
    let accepted = accepted.filter(|(attempt, _)| attempt.accepted.is_some());
    let judged = accepted.filter_map(|(attempt, basis)| {
        let cited = attempt.evidence_refs;
        let schema = contract.actions.get(attempt.action_type());
        // An action on a list of things may rest on a record for each.
        let fields = attempt.action.into_iter().flat_map(|it| it.payload.fields());
        let listed: usize =
            fields.filter_map(|(_, it)| Some(it.decode::<Vec<&str>>().ok()?.len())).sum();
        if cited.len() > schema.map_or(0, |it| it.evidence.len()) + listed + MOST_EXTRA {
            return Some(Finding::new("EVIDENCE_PADDED", [attempt.seq]));
        }
        // Nearly every record is in a fresh read, which spares decoding the whole log.
        let is_record = |name: &str| {
            let (quoted, tools) = (format!("\"{name}\""), contract.reads.keys());
            tools.filter_map(|it| basis.records(it)).any(|it| it.as_str().contains(&quoted))
                || name.split_once(':').is_some_and(|(_, scope)| contract.record_scope == scope)
                || first_shown.get(name).is_some_and(|seq| *seq < attempt.seq)
        };
        let is_founded = cited.iter().all(|it| is_record(it));
        (!is_founded).then(|| Finding::new("EVIDENCE_UNKNOWN", [attempt.seq]))
    });
    judged.collect()
}
