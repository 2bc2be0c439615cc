//! The assessment of a protocol. It follows from the type of target and the methods alone.

use operatebench_projections::pyjson::Fingerprint;
use serde::Serialize;

use super::{
    Catalog, Protocol,
    catalog::{Advice, Gap, Probe},
};

/// The score of a design with no method.
const BASE_SCORE: u32 = 12;
/// The position of each target's construct that only long runs can show.
const LONG_RUN_CONSTRUCT: u32 = 3;

/// How near a protocol comes to real use, and what it leaves out.
#[derive(Debug, Clone, Serialize)]
pub struct Analysis<'a> {
    analysis_version: &'static str,
    protocol: &'a Protocol,
    protocol_fingerprint: Fingerprint,
    /// From 12 to 100.
    pub realism_score: u32,
    /// The band of that score.
    pub readiness: Readiness,
    construct_coverage: Vec<Coverage>,
    gaps: Vec<&'static Gap>,
    recommended_probes: &'static [Probe],
    #[serde(flatten)]
    advice: &'static Advice,
    claim_boundary: &'static str,
}

/// A band of scores.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Readiness {
    /// Under 45.
    Foundation,
    /// From 45 to 74.
    Developing,
    /// From 75.
    ReviewReady,
}

#[derive(Debug, Clone, Serialize)]
struct Coverage {
    construct: &'static str,
    coverage: u32,
}

impl Protocol {
    /// Its assessment.
    pub fn analyze(&self) -> Analysis<'_> {
        let catalog = Catalog::builtin();
        let kind = self.target.kind;
        let (used, absent): (Vec<_>, Vec<_>) =
            catalog.methods.iter().partition(|method| self.methods.contains(&&method.id));
        let realism_score = 100.min(BASE_SCORE + used.iter().map(|it| it.weight).sum::<u32>());
        let breadth = 25 + 65.min(7 * used.len() as u32);
        let runs_long = used.iter().any(|method| method.id == "long_horizon");
        let coverage = (0u32..).zip(&kind.constructs).map(|(position, construct)| {
            let most = if position == LONG_RUN_CONSTRUCT && !runs_long { 25 } else { 100 };
            Coverage { construct, coverage: (breadth - 3 * position).min(most) }
        });
        Analysis {
            analysis_version: "1.0",
            protocol: self,
            protocol_fingerprint: self.fingerprint(),
            realism_score,
            readiness: match realism_score {
                ..45 => Readiness::Foundation,
                45..75 => Readiness::Developing,
                _ => Readiness::ReviewReady,
            },
            construct_coverage: coverage.collect(),
            gaps: absent.into_iter().filter_map(|method| method.gap.as_ref()).collect(),
            recommended_probes: &kind.probes,
            advice: &catalog.advice,
            claim_boundary: &catalog.claim_boundary,
        }
    }
}
