//! `match-arms`.

use std::path::PathBuf;

use serde::Serialize;

use crate::{
    Assignment, Error, MatchedPair,
    cli::{
        Context, DEFAULT_PACK,
        output::{Answer, Failure, Page, Report},
    },
    corrections::OutcomeStatus,
    ledger::Digest,
    projections::{AgentIdentity, AgentKind, ScenarioId},
};

#[derive(clap::Args)]
pub(crate) struct MatchArms {
    /// Only this scenario [default: each of the spec's]
    #[arg(long)]
    scenario: Option<String>,
    /// A spec file, or builtin:<version> [default: the pack's built-in spec]
    #[arg(long)]
    spec: Option<PathBuf>,
    /// The pack's id or alias, or the path of a folder pack
    #[arg(long, default_value = DEFAULT_PACK)]
    pack: String,
}

#[derive(Serialize)]
struct Proofs {
    spec_digest_sha256: Digest,
    scenarios: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    scenario_id: ScenarioId,
    eligible: bool,
    gap: Option<String>,
    proof: Option<Proof>,
}

#[derive(Serialize)]
struct Proof {
    steps: usize,
    projection_digest_sha256: Digest,
    full_lifecycle: Option<OutcomeStatus>,
    stateful_time_removed: Option<OutcomeStatus>,
}

impl MatchArms {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let pack = &context.registry.open(&self.pack)?;
        let operation = pack.spec(self.spec.as_deref())?;
        let spec = operation.identity();
        let nobody = AgentIdentity::new("none", AgentKind::External);
        let row = |scenario_id: ScenarioId| {
            let assignment = Assignment::new(pack, operation.clone(), &scenario_id, &nobody)?;
            let (proof, gap) = match MatchedPair::prove(&assignment) {
                Ok(pair) => (Some(Proof::of(&pair)), None),
                Err(Error::Ineligible { gap, .. }) => (None, Some(gap.to_string())),
                Err(other) => return Err(other),
            };
            Ok(Row { scenario_id, eligible: proof.is_some(), gap, proof })
        };
        let wanted = self.scenario.map_or(spec.scenario_ids, |id| vec![id.into()]);
        let scenarios: Vec<Row> = wanted.into_iter().map(row).collect::<Result<_, _>>()?;
        let all_eligible = scenarios.iter().all(|row| row.eligible);
        let proofs = Proofs { spec_digest_sha256: spec.spec_digest_sha256, scenarios };
        context.output.print(&proofs).map(|()| all_eligible.into())
    }
}

impl Proof {
    fn of(MatchedPair { full, untimed, matching }: &MatchedPair) -> Self {
        Self {
            steps: matching.steps,
            projection_digest_sha256: matching.digest,
            full_lifecycle: full.grade.outcome_status(),
            stateful_time_removed: untimed.grade.outcome_status(),
        }
    }
}

impl Report for Proofs {
    fn describe(&self, page: &mut Page) {
        let word =
            |status: Option<OutcomeStatus>| status.map_or("none".into(), |it| it.to_string());
        page.table(self.scenarios.iter().map(|Row { scenario_id, gap, proof, .. }| {
            let (verdict, detail) = match proof {
                Some(proof) => (
                    "matched",
                    format!(
                        "{} steps, projection {:.16}; the reference gets {} with time, {} without",
                        proof.steps,
                        proof.projection_digest_sha256,
                        word(proof.full_lifecycle),
                        word(proof.stateful_time_removed),
                    ),
                ),
                None => ("INELIGIBLE", gap.clone().unwrap_or_default()),
            };
            [scenario_id.to_string(), verdict.into(), detail]
        }));
    }
}
