//! Which records a proposal had to cite, going only by what the agent had read.

use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{QuoteId, QuoteKey, tool};
use crate::{Contract, CycleId, Proposal, RecordRef, Text, folds::Basis};

#[derive(Deserialize)]
struct Approval {
    quote_id: QuoteId,
    quote_version: i64,
}

#[derive(Deserialize)]
struct OnCycle {
    cycle_id: CycleId,
    kind: Option<Text>,
    work_evidence_id: Option<RecordRef>,
}

/// Each record that `contract` makes `proposal` cite, or `None` where the reads in `basis` do not
/// lead to one. A citation whose selecting field is not text is left out.
pub fn required_citations(
    contract: &Contract,
    proposal: &Proposal,
    basis: &Basis<'_>,
) -> Vec<Option<RecordRef>> {
    let approval_id = proposal.payload.text("approval_checkpoint_id");
    let invoice_id = proposal.payload.text("invoice_id");
    let approval = |id| find::<Approval>(basis, tool::CHECKPOINTS, "approvals", id);
    let invoice = |id| find::<OnCycle>(basis, tool::BILLING, "invoices", id);
    let quote = |id| {
        let approval = approval(id)?;
        let key = QuoteKey::new(&approval.quote_id, approval.quote_version);
        find::<IgnoredAny>(basis, tool::QUOTES, "quotes", &key).map(|_| key.as_str().into())
    };
    let work = |id| {
        let cycle_id = invoice(id)?.cycle_id;
        let evidence = find::<OnCycle>(basis, tool::CASE, "cycles", &cycle_id)?.work_evidence_id?;
        let record: OnCycle = find(basis, tool::VERIFIED, "authoritative_records", &evidence)?;
        (record.kind? == "work_evidence" && record.cycle_id == cycle_id).then_some(evidence)
    };
    let names = contract.actions.get(&proposal.action_type).into_iter().flat_map(|it| &it.evidence);
    names
        .filter_map(|(name, _)| match name.as_str() {
            "approval_checkpoint_id" => approval_id.map(|id| approval(id).map(|_| id.into())),
            "quote_record_key" => approval_id.map(quote),
            "invoice_id" => invoice_id.map(|id| invoice(id).map(|_| id.into())),
            "work_evidence_id" => invoice_id.map(work),
            _ => Some(None),
        })
        .collect()
}

/// The record `id` under `root` in what `tool` had answered.
fn find<T: DeserializeOwned>(basis: &Basis<'_>, tool: &str, root: &str, id: &str) -> Option<T> {
    basis.records(tool)?.find(&[root, id])
}
