//! Where an episode's effective grade comes from, as `show` and `list` tell it.

use serde::Serialize;

use super::{Page, commas};
use crate::{
    corrections::{CorrectionId, Provenance, Reference, Timestamp},
    evaluator::{DimensionName, GradeHistory, Grading, HistoryFault},
    ledger::{Digest, PublicKey},
    projections::Version,
    read::{audit::NOT_FINAL, overview::State},
};

/// The signer of the effective grade, and every other grade that the episode has had.
#[derive(Default, Serialize)]
pub(crate) struct Lineage {
    /// None while the original grade counts.
    pub signer: Option<String>,
    /// Whether the effective grade was carried over from an engine that this build lacks.
    pub unverified: bool,
    /// Whether a later correction is not counted.
    pub superseded: bool,
    /// Whether the file can hide later corrections.
    pub provisional: bool,
    pub original: Option<Verdict>,
    corrections: Vec<Corrected>,
    pub correction_faults: Vec<HistoryFault>,
}

/// A grade in short.
#[derive(Serialize)]
pub(crate) struct Verdict {
    engine_version: Version,
    /// The suite that a trial was graded by, if not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    suite: Option<Digest>,
    /// The rule files that a correction grades by, beside the original's or in its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Digest>,
    reliable: Option<bool>,
    #[serde(skip)]
    result: String,
    failed_dimensions: Vec<DimensionName>,
    unverified: bool,
    effective: bool,
}

#[derive(Serialize)]
struct Corrected {
    position: usize,
    #[serde(flatten)]
    verdict: Verdict,
    signer: String,
    /// None unless keys were passed.
    trusted: Option<bool>,
    /// Whether it repeats the grade, and vouches for the corrections before it.
    endorsement: bool,
    correction_id: CorrectionId,
    envelope_digest: Digest,
    reason: Reference,
    created_at: Timestamp,
    provenance: Provenance,
}

impl Lineage {
    pub fn new(history: &GradeHistory, trusted: &[PublicKey]) -> Self {
        let effective = history.effective(trusted);
        let verdict = |it: Grading<'_>| Verdict {
            engine_version: it.engine_version.clone(),
            suite: it.evaluator.suite(),
            rules: {
                let (original, script) = (history.original(), it.evaluator.content_digest_sha256);
                let is_mended = it.engine_version == original.engine_version
                    && script != original.evaluator.content_digest_sha256;
                is_mended.then_some(script).into_iter().chain(it.evaluator.rules()).collect()
            },
            reliable: it.grade.reliability(),
            result: State::Graded.result(Some(it.grade)),
            failed_dimensions: it.grade.failed_dimensions().into_iter().cloned().collect(),
            unverified: it.unverified,
            effective: it.position == effective.position,
        };
        let corrections = history.corrections().filter_map(|grading| {
            let (signer, envelope) = grading.correction.map(|it| (it.signer(), it.envelope()))?;
            Some(Corrected {
                position: grading.position,
                verdict: verdict(grading),
                signer: signer.key_id(),
                trusted: history.is_trusted(&grading, trusted),
                endorsement: grading.correction.is_some_and(|it| it.is_endorsement()),
                correction_id: envelope.id().clone(),
                envelope_digest: envelope.digest(),
                reason: envelope.reference().clone(),
                created_at: envelope.created_at(),
                provenance: envelope.provenance().clone(),
            })
        });
        Self {
            signer: effective.correction.map(|correction| correction.signer().key_id()),
            unverified: effective.unverified,
            superseded: effective.superseded,
            provisional: effective.provisional,
            original: Some(verdict(history.original())),
            corrections: corrections.collect(),
            correction_faults: history.faults().to_vec(),
        }
    }

    /// What must follow the effective verdict in a first line.
    pub fn marks(&self) -> String {
        let marks = [
            (self.superseded, "SUPERSEDED"),
            (self.provisional, NOT_FINAL),
            (self.unverified, "UNVERIFIED"),
        ];
        marks.iter().filter(|it| it.0).flat_map(|it| ["; ", it.1]).collect()
    }

    /// A few words to follow the effective verdict in a listing.
    pub fn in_short(&self) -> String {
        match (&self.signer, &self.original) {
            _ if !self.correction_faults.is_empty() => "IN DOUBT: a correction is at fault".into(),
            _ if self.superseded => "SUPERSEDED by a correction that is not trusted".into(),
            _ if self.provisional => NOT_FINAL.into(),
            (Some(signer), Some(original)) => {
                format!("corrected by {signer:.19}, originally {}", original.in_short())
            }
            _ if self.unverified => "unverified".into(),
            _ => String::new(),
        }
    }

    /// Lists every grade, unless there is just the one.
    pub fn describe(&self, page: &mut Page) {
        let is_plain = self.corrections.is_empty() && self.correction_faults.is_empty();
        let Some(original) = self.original.as_ref().filter(|_| self.unverified || !is_plain) else {
            return;
        };
        page.blank();
        original.describe("original", page);
        for it in &self.corrections {
            it.verdict.describe(&format!("correction {}", it.position), page);
            let trust = match it.trusted {
                Some(true) => "trusted",
                Some(false) => "NOT TRUSTED",
                None => "not checked without --trust",
            };
            let act = if it.endorsement { "endorses those before it, signed" } else { "signed" };
            page.line(format_args!("{:13}{act} by {} ({trust})", "", it.signer));
            page.line(format_args!("{:13}at {} for {}", "", it.created_at, it.reason));
            page.line(format_args!("{:13}with {}", "", it.provenance));
        }
        self.correction_faults.iter().for_each(|fault| page.line(format_args!("! {fault}")));
    }
}

impl Verdict {
    fn in_short(&self) -> String {
        let (verdict, engine) = (&self.result, &self.engine_version);
        let suite = self.suite.map(|suite| format!(" and suite {suite:.12}")).unwrap_or_default();
        let rules = String::from_iter(self.rules.iter().map(|it| format!(" and rules {it:.12}")));
        format!(
            "{verdict} under {engine}{suite}{rules}{}",
            if self.unverified { " (unverified)" } else { "" }
        )
    }

    fn describe(&self, label: &str, page: &mut Page) {
        let mut line = format!("{label:<12} {}", self.in_short());
        if !self.failed_dimensions.is_empty() {
            line += &format!(", failing {}", commas(&self.failed_dimensions));
        }
        page.line(format_args!("{line}{}", if self.effective { "  <- effective" } else { "" }));
    }
}
