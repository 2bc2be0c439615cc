//! How `report` and `compare` both put a figure.

use super::Sheet;
use crate::{
    campaign::{Attestation, SpecOrigin},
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

pub(super) fn out_of(Count { count, of, .. }: Count) -> String {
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

/// The built-in specs come first, so that those left unlisted are custom.
pub(super) fn origins(sheet: &mut Sheet, specs: &[SpecOrigin]) {
    let (builtin, custom): (Vec<_>, Vec<_>) = specs.iter().partition(|it| !it.origin.is_custom());
    if !custom.is_empty() {
        sheet.note(format_args!(
            "CUSTOM specs: {} of {}. Whatever it calls itself, a custom spec may be as easy as its \
             author liked",
            custom.len(),
            specs.len()
        ));
    }
    let listed = builtin.len() + 10;
    let rows = builtin.into_iter().chain(custom).take(listed).map(|it| {
        [
            format!("{} {}", it.operation_id, it.operation_version),
            format!("{:.16}", it.stream.as_str()),
            it.origin.to_string(),
        ]
    });
    sheet.table(["Spec", "Document", "Origin"], rows);
    more(sheet, specs.len(), listed);
}

pub(super) fn more(sheet: &mut Sheet, all: usize, listed: usize) {
    if all > listed {
        sheet.note(format_args!("and {} more; see --json", all - listed));
    }
}

/// Says that `count` of the grades of `whose` are not the last word on their episodes.
pub(super) fn superseded(sheet: &mut Sheet, count: usize, whose: &str) {
    if count > 0 {
        sheet.note(format_args!(
            "SUPERSEDED: {count} of the {whose}'s grades have a later correction that is not \
             counted, as --trust lacks its key or --engine names another engine"
        ));
    }
}
