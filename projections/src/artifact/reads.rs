//! The rows of one batch of reads, which become one record.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::json::Canonical;

use super::{
    error::Checked,
    invocation::OFF_TAPE,
    row::{Body, Row, Served},
    walk::Walk,
};
use crate::{
    Fact, Payload, ReadBatch, ReadRequest, ReadResult, ReadTool, RecordVersion, ToolName,
    maintenance::tool,
};

/// What later engines serve in the case record and earlier ones do not.
pub(super) const REPORTER: &str = "issue_reporting_actor_id";

/// The schema of messages that say whether they arrived, as only late builds of 0.13 serve.
pub(super) const OBSERVABLE_MESSAGES: &str = "maintenance.list_communications.v2";

/// Every read of `rows`.
pub(super) fn all(rows: &[Row]) -> impl Iterator<Item = &Served> {
    rows.iter().filter_map(|row| match &row.body {
        Body::RetrievalServed(read) => Some(&**read),
        _ => None,
    })
}

/// Makes `catalogue` the one in force for `rows`: two tools have had two schemas each.
pub(super) fn adapt(catalogue: &mut BTreeMap<ToolName, ReadTool>, rows: &[Row]) {
    for (name, schema, lacks) in [
        (tool::CASE, "maintenance.get_case_record.v1", Some(REPORTER)),
        (tool::COMMUNICATIONS, OBSERVABLE_MESSAGES, None),
    ] {
        let used = all(rows).any(|read| read.schema_id == schema);
        if let Some(tool) = catalogue.get_mut(name).filter(|_| used) {
            tool.schema_id = schema.into();
            tool.roots.retain(|root| Some(root.as_str()) != lacks);
        }
    }
}

impl<'a> Walk<'a> {
    /// The invocation's batch number `index`, which answers the `taped` request of `turn`.
    pub(super) fn batch(&mut self, taped: &Payload, turn: u32, index: u32) -> Checked {
        let first = self.peek()?;
        let mut results = Vec::<ReadResult>::new();
        while let Body::RetrievalServed(read) = &self.peek()?.body
            && read.turn_index == turn
        {
            let row = self.take()?;
            self.check_position(row, read.invocation_index, true)?;
            let sorted = results.last().is_none_or(|last| last.tool < read.tool);
            for (holds, code, otherwise) in [
                (
                    read.batch_index == index,
                    "RETRIEVAL_TURN_ORDER_BROKEN",
                    "its batch is misnumbered",
                ),
                (
                    sorted,
                    "RETRIEVAL_BATCH_NOT_CANONICAL",
                    "the batch is unsorted, or repeats a tool",
                ),
                (
                    read.request_index == results.len(),
                    "RETRIEVAL_BATCH_ORDER_BROKEN",
                    "it is misnumbered",
                ),
                (
                    read.as_of == row.at,
                    "RETRIEVAL_AS_OF_NOT_ONE_INSTANT",
                    "it is as of another time",
                ),
                (
                    read.initiated_by == "agent",
                    "RETRIEVAL_INITIATOR_UNKNOWN",
                    "the agent did not ask",
                ),
            ] {
                row.ensure(holds, code, otherwise)?;
            }
            results.push(self.result(row, read)?);
        }
        let asked = taped.get("requests").filter(|_| taped.text("kind") == Some("RETRIEVE"));
        let requests: Vec<ReadRequest> = asked.and_then(|it| it.decode().ok()).unwrap_or_default();
        let (asked, served) =
            (|| requests.iter().map(|it| &it.tool), || results.iter().map(|it| &it.tool));
        let answers = asked().collect::<BTreeSet<_>>().into_iter().eq(served())
            && requests.iter().all(|request| request.arguments.is_empty());
        first.ensure(answers, OFF_TAPE, "`decisions` asks for other reads")?;
        let implied = asked().eq(served());
        self.emit(
            first,
            Fact::ReadsServed(ReadBatch { requests: (!implied).then_some(requests), results }),
        );
        Ok(())
    }

    fn result(&mut self, row: &Row, read: &'a Served) -> Checked<ReadResult> {
        let contract = &self.opening.contract;
        let tool = contract.reads.get(&read.tool).filter(|tool| {
            (&tool.source, tool.authority, &tool.schema_id, true)
                == (&read.source, read.authority, &read.schema_id, read.ok)
        });
        let tool = tool.ok_or_else(|| {
            row.fault("RETRIEVAL_RESULT_VOCABULARY_UNKNOWN", "the catalogue has no such read")
        })?;
        let is_the_case = read.record_id == format!("{}:{}", tool.source, contract.record_scope);
        row.ensure(is_the_case, "RETRIEVAL_RECORD_IDENTITY_UNKNOWN", "it is about another record")?;
        let has_its_roots =
            read.records.fields().map(|(root, _)| root).eq(tool.roots.iter().map(|it| &**it));
        row.ensure(
            has_its_roots,
            "RETRIEVAL_RECORDS_NOT_THE_PUBLISHED_PROJECTION",
            "it has other roots than its tool",
        )?;
        let records = Canonical::of(&read.records).ok();
        let records =
            records.filter(|it| RecordVersion::of(it) == read.record_version).ok_or_else(|| {
                row.fault(
                    "RETRIEVAL_RECORD_VERSION_MISMATCH",
                    "its version is not that of its records",
                )
            })?;

        self.served.insert(&read.tool);
        let earlier = self.recorded.insert(&read.record_version, records.clone());
        Ok(ReadResult {
            tool: read.tool.clone(),
            version: read.record_version.clone(),
            records: Some(records).filter(|records| earlier.as_ref() != Some(records)),
        })
    }
}
