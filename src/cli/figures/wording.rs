//! How `report` and `compare` both put a figure.

use super::Sheet;
use crate::{
    campaign::Attestation,
    cli::output::commas,
    evaluator::{
        campaign::Floor,
        stats::{Count, Interval},
    },
    ledger::Digest,
    projections::Text,
};

/// A table of scenarios stops after this many. JSON and JUnit have them all.
pub(super) const LISTED: usize = 50;

/// Never rounds to all or to nothing.
pub(super) fn percent(share: f64) -> String {
    let shown = if share > 0.0 && share < 1.0 { share.clamp(0.001, 0.999) } else { share };
    format!("{:.1}%", shown * 100.0)
}

/// A difference of two shares, in percentage points.
pub(super) fn points(difference: f64) -> String {
    format!("{:+.1}", difference * 100.0 + 0.0)
}

pub(super) fn range(interval: Option<Interval>, bound: fn(f64) -> String) -> String {
    interval.map(|it| format!("{} to {}", bound(it.lower), bound(it.upper))).unwrap_or_default()
}

pub(super) fn out_of(Count { count, of }: Count) -> String {
    format!("{count} of {of}")
}

pub(super) fn p_value(p: f64) -> String {
    if p < 1e-4 { "<0.0001".into() } else { format!("{p:.4}") }
}

pub(super) fn campaign(id: Digest, label: Option<&Text>) -> String {
    format!("{id:.12}{}", label.map(|label| format!(" ({label})")).unwrap_or_default())
}

pub(super) fn attested(name: &'static str, found: &Attestation) -> Floor {
    let detail = match found.problems.first() {
        Some(problem) => format!("no trusted key vouches for the file: {problem}"),
        None if found.proofs_only => format!(
            "signed by {}; a bundle of proofs hides other plans and later corrections",
            commas(&found.signed_by)
        ),
        None => format!("signed by {}", commas(&found.signed_by)),
    };
    Floor::new(name, found.attested, detail)
}

pub(super) fn floors(sheet: &mut Sheet, floors: &[Floor]) {
    sheet.heading("Checks");
    let row =
        |it: &Floor| [it.name, if it.ok { "ok" } else { "FAILED" }, &it.detail].map(String::from);
    sheet.table(["Check", "Result", "Found"], floors.iter().map(row));
}
