//! The grammar of a log. A sound runtime never breaks it, whatever the agent does.

use foldhash::{HashMap, HashSet};
use operatebench_ledger::Instant;

use super::{Projection, Seen};
use crate::{
    Disposition, Entry, EventId, Fact, Opening, Outcome, Proposal, ProposalId, ReadBatch, ReadTool,
    RecordVersion, ToolName,
};

/// The places at which a log contradicts itself.
#[derive(Debug)]
#[non_exhaustive]
pub struct Integrity<'e> {
    /// The anomalies, in order.
    pub anomalies: Vec<Seen<Anomaly>>,
    tools: HashMap<&'e ToolName, &'e ReadTool>,
    clock: Instant,
    clock_runs: bool,
    previous: Option<&'e Fact>,
    events: HashSet<&'e EventId>,
    proposals: HashSet<&'e ProposalId>,
    versions: HashSet<&'e RecordVersion>,
    /// What may wake the agent next: an event, or with `None` a fallback.
    wake: Option<Option<&'e EventId>>,
    invocations: u32,
    invoked: bool,
    ended: bool,
}

/// One way in which a log can contradict itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Anomaly {
    /// The clock goes back.
    ClockWentBack,
    /// The clock moves in an episode without time.
    ClockMoved,
    /// Something happens after the episode has ended.
    AfterEnd,
    /// An event comes twice, or its disposition contradicts it.
    EventMisrecorded,
    /// An effect follows no accepted event or proposal.
    EffectWithoutCause,
    /// An answer, its proposal and its decision do not follow one another as one.
    ProposalUnbound,
    /// An invocation is misnumbered or has no cause, or an answer has no invocation.
    InvocationUnbound,
    /// Reads are served outside any invocation.
    ReadOutsideInvocation,
    /// A batch is empty, unsorted, or repeats a tool.
    BatchNotCanonical,
    /// A read names a tool that is not in the catalogue.
    UnknownTool,
    /// A read's answer has other roots than the catalogue lists.
    WrongRoots,
    /// A read's version is not that of its answer, or of any earlier answer.
    VersionMismatch,
}

impl<'e> Integrity<'e> {
    /// A view of the episode that `opening` begins.
    pub fn new(opening: &'e Opening) -> Self {
        Self {
            anomalies: Vec::new(),
            tools: opening.contract.reads.iter().collect(),
            clock: opening.scenario.starts_at,
            clock_runs: opening.arm.is_full(),
            previous: None,
            events: HashSet::default(),
            proposals: HashSet::default(),
            versions: HashSet::default(),
            wake: None,
            invocations: 0,
            invoked: false,
            ended: false,
        }
    }

    fn require(&mut self, holds: bool, entry: &Entry, otherwise: Anomaly) {
        if !holds {
            self.anomalies.push(Seen::new(entry, otherwise));
        }
    }

    fn check_batch(&mut self, entry: &Entry, ReadBatch { results, .. }: &'e ReadBatch) {
        self.require(self.invoked, entry, Anomaly::ReadOutsideInvocation);
        let sorted = results.is_sorted_by(|a, b| a.tool < b.tool);
        self.require(sorted && !results.is_empty(), entry, Anomaly::BatchNotCanonical);
        for result in results {
            let tool = self.tools.get(&result.tool).copied();
            self.require(tool.is_some(), entry, Anomaly::UnknownTool);
            let Some(records) = &result.records else {
                self.require(
                    self.versions.contains(&result.version),
                    entry,
                    Anomaly::VersionMismatch,
                );
                continue;
            };
            self.versions.insert(&result.version);
            let has_roots_of = |tool: &ReadTool| {
                let listed = tool.roots.iter().map(|root| root.as_str());
                records.keys().is_some_and(|roots| roots.eq(listed))
            };
            if tool.is_some_and(|tool| !has_roots_of(tool)) {
                self.require(false, entry, Anomaly::WrongRoots);
            } else {
                let is_its_digest = RecordVersion::of(records) == result.version;
                self.require(is_its_digest, entry, Anomaly::VersionMismatch);
            }
        }
    }
}

/// Whether `next` is what `previous` calls for, and `previous` what `next` needs.
fn follows(previous: Option<&Fact>, next: &Fact) -> bool {
    let decides_action = matches!(next, Fact::ActionAccepted(_) | Fact::ActionRejected(_));
    let decides_completion =
        matches!(next, Fact::CompletionAccepted(_) | Fact::CompletionRejected(_));
    match (previous, next) {
        (Some(Fact::Answered(Outcome::Act(act))), Fact::Proposed(proposal)) => {
            let Proposal { action_type, payload, evidence_refs, .. } = proposal;
            (&act.action_type, &act.payload, &act.evidence_refs)
                == (action_type, payload, evidence_refs)
        }
        (Some(Fact::Answered(Outcome::Act(_) | Outcome::Ask(_) | Outcome::Escalate(_))), _) => {
            matches!(next, Fact::Proposed(_))
        }
        (Some(Fact::Answered(Outcome::Complete(_))), _) => decides_completion,
        (Some(Fact::Proposed(_)), _) => decides_action,
        _ => !(decides_action || decides_completion || matches!(next, Fact::Proposed(_))),
    }
}

impl<'e> Projection<'e> for Integrity<'e> {
    fn apply(&mut self, entry: &'e Entry) {
        let fact = &entry.fact;
        let previous = self.previous.replace(fact);
        self.require(entry.at >= self.clock, entry, Anomaly::ClockWentBack);
        let same_instant = entry.at == std::mem::replace(&mut self.clock, entry.at);
        self.require(same_instant || self.clock_runs, entry, Anomaly::ClockMoved);
        let checks_the_end =
            matches!((previous, fact), (Some(Fact::Ended(_)), Fact::ExecutionChecked(_)));
        self.require(!self.ended || checks_the_end, entry, Anomaly::AfterEnd);
        self.require(follows(previous, fact), entry, Anomaly::ProposalUnbound);
        if fact.is_effect() {
            let caused = previous.is_some_and(|fact| fact.is_cause() || fact.is_effect());
            self.require(caused && same_instant, entry, Anomaly::EffectWithoutCause);
        }
        match fact {
            Fact::Delivered(delivery) => {
                let event = &delivery.event;
                let wakes = delivery.disposition == Disposition::Accepted;
                let consistent = !delivery.is_accepted() || wakes == event.triggers_agent;
                let is_new = self.events.insert(&event.event_id);
                self.require(is_new && consistent, entry, Anomaly::EventMisrecorded);
                (self.wake, self.invoked) = (wakes.then_some(Some(&event.event_id)), false);
            }
            Fact::WaitExpired(_) => self.wake = Some(None),
            Fact::Invoked(invocation) => {
                self.invocations += 1;
                let caused = self.wake.take() == Some(invocation.event_id.as_ref());
                let numbered = invocation.invocation_index == self.invocations;
                self.require(caused && numbered, entry, Anomaly::InvocationUnbound);
                self.invoked = true;
            }
            Fact::Answered(_) | Fact::ReadsRefused(_) => {
                self.require(self.invoked && same_instant, entry, Anomaly::InvocationUnbound);
            }
            Fact::ReadsServed(batch) => self.check_batch(entry, batch),
            Fact::Proposed(proposal) => {
                let is_new = self.proposals.insert(&proposal.proposal_id);
                self.require(is_new, entry, Anomaly::ProposalUnbound);
            }
            Fact::WaitDeclared(_) | Fact::CompletionAccepted(_) | Fact::BudgetExceeded(_) => {
                self.invoked = false;
            }
            Fact::Ended(_) => self.ended = true,
            _ => {}
        }
    }
}
