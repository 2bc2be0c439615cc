//! One page of the episodes that fit a filter, newest first.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::index::{Index, Known, Row, Verdict};
use crate::ledger::{Digest, Document, StreamId};

const PAGE: usize = 50;
/// How many values a filter offers. The search finds the others.
const CHOICES: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Query {
    /// A part of the id, the agent, the scenario or the pack.
    search: Option<String>,
    pack: Option<String>,
    scenario: Option<String>,
    agent: Option<String>,
    verdict: Option<Verdict>,
    corrected: Option<bool>,
    campaign: Option<Digest>,
    /// The place of the page's newest episode. Unlike an offset, it stays put as episodes arrive.
    from: Option<usize>,
}

#[derive(Default, Serialize)]
pub(super) struct Listing<'a> {
    file: String,
    /// The episodes of the file, and those among them that no filter has seen yet.
    total: usize,
    unread: usize,
    matching: usize,
    /// How many of those are newer than this page.
    skipped: usize,
    /// The `from` of the pages beside it.
    newer: Option<usize>,
    older: Option<usize>,
    episodes: Vec<Listed<'a>>,
    packs: BTreeSet<&'a str>,
    scenarios: BTreeSet<&'a str>,
    agents: BTreeSet<&'a str>,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a StreamId,
    #[serde(flatten)]
    row: Option<&'a Row>,
    damage: Option<&'a str>,
}

impl<'a> Listing<'a> {
    pub fn new(index: &'a Index, query: &Query, file: &Path) -> Self {
        let mut listing = Self { file: file.display().to_string(), ..Self::default() };
        let fits = query.filter();
        let mut matching = Vec::new();
        for (place, (id, known)) in index.entries.iter().enumerate().rev() {
            listing.total += usize::from(!matches!(known, Known::Absent));
            listing.unread += usize::from(matches!(known, Known::Unread));
            let listed = match known {
                Known::Absent | Known::Unread => continue,
                Known::Damaged(cause) => Listed { id, row: None, damage: Some(cause) },
                Known::Read(row) => {
                    listing.offer(row);
                    Listed { id, row: Some(row), damage: None }
                }
            };
            matching.extend(fits(&listed).then_some((place, listed)));
        }
        let skipped = matching.partition_point(|it| query.from.is_some_and(|from| it.0 > from));
        let place = |at: usize| matching.get(at).map(|it| it.0);
        Self {
            matching: matching.len(),
            skipped,
            newer: place(skipped.saturating_sub(PAGE)).filter(|_| skipped > 0),
            older: place(skipped + PAGE),
            episodes: matching.into_iter().skip(skipped).take(PAGE).map(|it| it.1).collect(),
            ..listing
        }
    }

    fn offer(&mut self, row: &'a Row) {
        for (choices, value) in [
            (&mut self.packs, row.pack_id.as_str()),
            (&mut self.scenarios, row.scenario_id.as_str()),
            (&mut self.agents, row.agent_id.as_str()),
        ] {
            choices.extend((choices.len() < CHOICES).then_some(value));
        }
    }
}

impl Query {
    fn filter(&self) -> impl Fn(&Listed<'_>) -> bool {
        let search = self.search.as_ref().map(|text| text.trim().to_lowercase());
        let plan = self.campaign.map(Document::stream_id);
        move |Listed { id, row, .. }| {
            let names = row.map_or([""; 3], |it| {
                [it.pack_id.as_str(), it.scenario_id.as_str(), it.agent_id.as_str()]
            });
            let is_found = |part: &String| {
                id.as_str().contains(part)
                    || names.iter().any(|it| it.to_lowercase().contains(part))
            };
            let mut wanted = [&self.pack, &self.scenario, &self.agent].into_iter().zip(names);
            wanted.all(|(wanted, name)| wanted.as_ref().is_none_or(|it| it == name))
                && self
                    .verdict
                    .is_none_or(|it| it == row.map_or(Verdict::Damaged, |row| row.verdict))
                && self.corrected.is_none_or(|it| row.is_some_and(|row| row.corrected == it))
                && plan.as_ref().is_none_or(|it| row.is_some_and(|row| row.documents.contains(it)))
                && search.as_ref().is_none_or(is_found)
        }
    }
}
