//! The tags of a ledger's index, by which searches pass over most streams unread.

use serde::{Deserialize, Serialize};

use crate::{
    ledger::{Archive, Document, ReadError, StreamId},
    projections::{AgentId, Arm, PackId, ScenarioId, track::Subject},
};

/// How many characters of a document's first payload its tag holds.
#[cfg(feature = "store")]
const START: usize = 32;

/// What a stream's first record says. The trials of suites have none, as their names tell their runs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tag {
    Episode(Facets),
    /// The start of its first payload.
    Document(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Facets {
    pub pack: PackId,
    pub scenario: ScenarioId,
    pub agent: AgentId,
    pub arm: Arm,
    pub plan: Option<StreamId>,
}

/// Indexes what a command has added, which is about `streams`, and a little of what was there.
/// An index only saves time, so a failure here is left for the next commit to report.
#[cfg(feature = "store")]
pub(crate) fn update(ledger: &crate::ledger::Ledger, streams: usize) {
    use crate::{ledger::Record, projections::Opening, read::audit::is_episode};
    let tag = |first: &Record<'_>| {
        if first.stream().starts_with(Document::PREFIX) {
            return Some(Tag::Document(first.payload().chars().take(START).collect()));
        }
        let Opening { pack, scenario, agent, arm, trial, .. } = Opening::decode(first).ok()?;
        let (scenario, plan) = (scenario.scenario_id, trial.map(|it| it.plan.stream));
        Some(Tag::Episode(Facets { pack, scenario, agent: agent.id, arm, plan }))
    };
    let tagged = |id: &StreamId| is_episode(id) || Document::digest_in(id).is_some();
    // A trial may add its spec, and a leaf both as it opens and as it ends.
    _ = ledger.update_index(3 * streams as u64 + 2048, tagged, tag);
}

/// The episodes and trials, oldest first, less any episode that is known not to be `wanted`.
pub(crate) fn subjects(
    archive: &Archive,
    wanted: impl Fn(&Facets) -> bool,
) -> Result<Vec<StreamId>, ReadError> {
    let may_be_wanted = |tag: &Tag| !matches!(tag, Tag::Episode(it) if !wanted(it));
    archive.candidates("", may_be_wanted, |id| Some(id).filter(Subject::is_named))
}

/// The documents whose digests start with `digits`, oldest first, less any whose text is known to
/// begin with none of `starts`.
pub(crate) fn documents(
    archive: &Archive,
    digits: &str,
    starts: &[&str],
) -> Result<impl Iterator<Item = StreamId> + use<>, ReadError> {
    let starts = Vec::from_iter(starts.iter().copied().map(Document::payload_start));
    let differs = |tag: &str| starts.iter().all(|it| !tag.starts_with(it) && !it.starts_with(tag));
    let prefix = format!("{}{digits}", Document::PREFIX);
    let may_be_wanted = |tag: &Tag| !matches!(tag, Tag::Document(it) if differs(it));
    // A digest takes a quarter of the memory that its name does.
    let digests = archive.candidates(&prefix, may_be_wanted, |id| Document::digest_in(&id))?;
    Ok(digests.into_iter().map(Document::stream_id))
}
