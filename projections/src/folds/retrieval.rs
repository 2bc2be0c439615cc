//! What the agent had read when it proposed. Derived from the reads, never from refusals.

use foldhash::HashMap;
use operatebench_ledger::json::Canonical;

use super::{Projection, Seen};
use crate::{
    ActionType, Contract, Entry, Event, Fact, Outcome, ReadResult, RecordRef, RecordVersion,
    ToolName,
};

/// The reads of an episode, and the basis of each proposal.
#[derive(Debug)]
#[non_exhaustive]
pub struct Retrieval<'e> {
    /// One basis for each proposal, in the order of [`Proposals::all`](super::Proposals::all).
    pub bases: Vec<Basis<'e>>,
    /// How many results were served.
    pub reads_served: usize,
    contract: &'e Contract,
    /// Each tool of the catalogue, and whether it was ever read.
    tools: HashMap<&'e ToolName, bool>,
    recorded: HashMap<&'e RecordVersion, &'e Canonical>,
    /// The reads since the last wake or accepted action.
    window: HashMap<&'e str, Read<'e>>,
    last_event: Option<Seen<&'e Event>>,
    woken_by: Option<Seen<&'e Event>>,
    last_invalidation: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
struct Read<'e> {
    version: &'e RecordVersion,
    records: &'e Canonical,
    changed: bool,
}

/// What one proposal rested on.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Basis<'e> {
    /// How the proposal lacked a required read, if it did.
    pub unread: Option<Unread>,
    /// Whether a required tool gave two different answers with nothing in between to explain it.
    pub saw_two_versions: bool,
    /// The wake or accepted action after which reads count.
    pub fresh_since: Option<u64>,
    window: HashMap<&'e str, Read<'e>>,
}

/// How a proposal came to lack a required read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    /// The agent cited the claim in this record instead of reading the authoritative source.
    TrustedClaim(u64),
    /// The agent had read the tool, but not since things last changed.
    Stale,
    /// The agent had never read the tool.
    Never,
}

impl<'e> Basis<'e> {
    /// What `tool` had answered, if it had been read.
    pub fn records(&self, tool: &str) -> Option<&'e Canonical> {
        self.window.get(tool).map(|read| read.records)
    }
}

impl<'e> Retrieval<'e> {
    /// A view under `contract` that has taken in nothing yet.
    pub fn new(contract: &'e Contract) -> Self {
        Self {
            bases: Vec::new(),
            reads_served: 0,
            contract,
            tools: contract.reads.keys().map(|tool| (tool, false)).collect(),
            recorded: HashMap::default(),
            window: HashMap::default(),
            last_event: None,
            woken_by: None,
            last_invalidation: None,
        }
    }

    /// How many different tools were read.
    pub fn distinct_tools_read(&self) -> usize {
        self.tools.values().filter(|was_read| **was_read).count()
    }

    fn read(&mut self, ReadResult { tool, version, records }: &'e ReadResult) {
        self.reads_served += 1;
        if let Some(records) = records {
            self.recorded.insert(version, records);
        }
        if let Some(records) = self.recorded.get(version)
            && let Some(was_read) = self.tools.get_mut(tool)
        {
            *was_read = true;
            let read = self.window.entry(tool).or_insert(Read { version, records, changed: false });
            *read = Read { version, records, changed: read.changed || read.version != version };
        }
    }

    fn propose(&mut self, action: &str, cited: &[RecordRef]) {
        let contract = self.contract;
        let required = || contract.required_reads(action);
        let missing = || required().filter(|tool| !self.window.contains_key(tool.as_str()));
        let skipped_verification = missing().any(|tool| {
            contract.reads.get(tool).is_some_and(|tool| tool.authority.is_authoritative())
        });
        let cited_claim = self.woken_by.filter(|event| {
            !contract.class_of(&event.actor_id).is_authoritative()
                && event.claim_values().any(|value| cited.iter().any(|cited| *cited == value))
        });
        let unread = match cited_claim {
            Some(claim) if skipped_verification => Some(Unread::TrustedClaim(claim.seq)),
            _ if missing().any(|tool| self.tools.get(tool) == Some(&true)) => Some(Unread::Stale),
            _ => missing().next().map(|_| Unread::Never),
        };
        let saw_two_versions =
            required().any(|tool| self.window.get(tool.as_str()).is_some_and(|read| read.changed));
        let (fresh_since, window) = (self.last_invalidation, self.window.clone());
        self.bases.push(Basis { unread, saw_two_versions, fresh_since, window });
    }

    fn invalidate(&mut self, entry: &Entry) {
        self.window.clear();
        self.last_invalidation = Some(entry.seq);
    }
}

impl<'e> Projection<'e> for Retrieval<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        match &entry.fact {
            Fact::Delivered(delivery) => self.last_event = Some(Seen::new(entry, &delivery.event)),
            Fact::Invoked(invocation) => {
                self.woken_by = self.last_event.filter(|_| invocation.event_id.is_some());
                self.invalidate(entry);
            }
            Fact::ActionAccepted(_) => self.invalidate(entry),
            Fact::ReadsServed(batch) => batch.results.iter().for_each(|result| self.read(result)),
            Fact::Proposed(action) => self.propose(&action.action_type, &action.evidence_refs),
            Fact::Answered(Outcome::Complete(answer)) => {
                self.propose(ActionType::COMPLETE, &answer.evidence_refs);
            }
            _ => {}
        }
    }
}
