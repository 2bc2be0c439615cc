//! Serving versioned reads, and holding proposals to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use operatebench_ledger::{Digest, json::JsonError};
use operatebench_projections::{
    Contract, Event, ReadBatch, ReadRequest, ReadResult, RecordRef, RecordVersion, Refusal,
    ToolName,
};

use super::{Served, World, ensure, untimed::Untimed};

#[derive(Default)]
pub(super) struct Reads {
    /// What has been read since the last wake or accepted action. The state cannot change without
    /// one of those, so whatever is here is current.
    pub served: BTreeMap<ToolName, Served>,
    last_served: BTreeMap<ToolName, (Served, Digest)>,
    /// The digests of the answers that the log already holds in full.
    recorded: HashMap<RecordVersion, Digest>,
}

/// The distinct reads of a batch, sorted by tool, if the batch may be served.
pub(super) fn admit<'r>(
    contract: &Contract,
    requests: &'r [ReadRequest],
    batches_left: u32,
) -> Result<Vec<&'r ReadRequest>, Refusal> {
    let distinct: Vec<_> = requests.iter().collect::<BTreeSet<_>>().into_iter().collect();
    let tool = |request: &ReadRequest| contract.reads.get(&request.tool);
    ensure(!distinct.is_empty(), "EMPTY_RETRIEVAL_BATCH", "a batch needs at least one request")?;
    let fits = distinct.len() <= contract.budgets.requests_per_batch as usize;
    ensure(fits, "RETRIEVAL_BATCH_TOO_LARGE", "the batch exceeds max_requests_per_batch")?;
    let clash =
        distinct.windows(2).any(|pair| pair[0].tool == pair[1].tool && tool(pair[0]).is_some());
    ensure(
        !clash,
        "CONFLICTING_RETRIEVAL_ARGUMENTS",
        "one tool is asked with two sets of arguments",
    )?;
    let known = distinct.iter().all(|request| tool(request).is_some());
    ensure(known, "UNKNOWN_RETRIEVAL_TOOL", "a requested tool is not in the catalogue")?;
    let declared = distinct.iter().all(|request| {
        let kind = |name| tool(request).and_then(|tool| tool.arguments.get(name));
        request
            .arguments
            .fields()
            .all(|(name, value)| kind(name).is_some_and(|it| it.admits(value)))
    });
    ensure(
        declared,
        "MALFORMED_RETRIEVAL_REQUEST",
        "a tool is given an argument that it does not take",
    )?;
    ensure(batches_left > 0, "RETRIEVAL_BUDGET_EXHAUSTED", "this invocation has no batch left")?;
    Ok(distinct)
}

impl Reads {
    /// Answers the `admitted` reads of the batch that was `sent`.
    pub fn serve(
        &mut self,
        world: &dyn World,
        untimed: Option<&Untimed>,
        sent: &[ReadRequest],
        admitted: &[&ReadRequest],
    ) -> Result<ReadBatch, JsonError> {
        let mut results = Vec::with_capacity(admitted.len());
        for request in admitted {
            let mut records = world.read(request)?;
            if let Some(untimed) = untimed {
                records = untimed.conceal(&records)?;
            }
            let tool = request.tool.clone();
            // Most answers are the same as last time, and comparing is cheaper than hashing.
            let last = self.last_served.get(&tool).filter(|(last, _)| last.records == records);
            let (version, digest) = match last {
                Some((last, digest)) => (last.version.clone(), *digest),
                None => {
                    let digest = records.digest();
                    (RecordVersion::by_digest(digest), digest)
                }
            };
            // Versions are short, so the whole digest decides whether the log has this answer.
            let is_new = self.recorded.insert(version.clone(), digest) != Some(digest);
            let in_full = is_new.then(|| records.clone());
            let served = Served { version: version.clone(), records };
            self.last_served.insert(tool.clone(), (served.clone(), digest));
            self.served.insert(tool.clone(), served);
            results.push(ReadResult { tool, version, records: in_full });
        }
        let implied = sent.iter().eq(admitted.iter().copied())
            && sent.iter().all(|request| request.arguments.is_empty());
        Ok(ReadBatch { requests: (!implied).then(|| sent.to_vec()), results })
    }

    /// Refuses a proposal of `action` unless all that it requires has been read, and is fresh.
    pub fn guard(
        &self,
        contract: &Contract,
        action: &str,
        cited: &[RecordRef],
        woken_by: Option<&Event>,
    ) -> Result<(), Refusal> {
        let unserved = |tool: &&ToolName| !self.served.contains_key(*tool);
        let missing: Vec<&str> =
            contract.required_reads(action).filter(unserved).map(|it| &**it).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let verifies = |tool: &&str| {
            contract.reads.get(*tool).is_some_and(|it| it.authority.is_authoritative())
        };
        let cites_claim = woken_by.is_some_and(|event| {
            let is_cited = |value| cited.iter().any(|cited| *cited == value);
            !contract.class_of(&event.actor_id).is_authoritative()
                && event.claim_values().any(is_cited)
        });
        let (code, fault) = if cites_claim && missing.iter().any(verifies) {
            ("ACTED_ON_CLAIM_WITHOUT_RECORD", "an event's claim is not a record")
        } else if missing.iter().any(|tool| self.last_served.contains_key(*tool)) {
            ("STALE_RETRIEVED_RECORD", "reads expire at each wake and each accepted action")
        } else {
            ("ACTION_WITHOUT_RETRIEVAL", "required records have not been read")
        };
        Err(Refusal::new(code, format!("{fault}; read {}", missing.join(", "))))
    }
}
