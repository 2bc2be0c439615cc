//! `list`.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Answer, Context, Failure,
    grades::Lineage,
    output::{Page, Report, counted},
    stored::{self, LedgerArg, SignersArg},
    summary::State,
};
use crate::{
    corrections::OutcomeStatus,
    evaluator::{DimensionName, Grade, Gradebook},
    ledger::{Archive, Instant, PublicKey, StreamId},
    projections::{AgentId, Arm, Episode, Opening, PackId, ScenarioId, Seal, Status, Version},
};

#[derive(clap::Args)]
pub(super) struct List {
    /// Only this pack's episodes
    #[arg(long)]
    pack: Option<String>,
    /// Only this scenario's
    #[arg(long)]
    scenario: Option<String>,
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this arm's: full_lifecycle or stateful_time_removed
    #[arg(long)]
    arm: Option<Arm>,
    /// Only those whose effective grade is unreliable
    #[arg(long)]
    unreliable: bool,
    #[command(flatten)]
    signers: SignersArg,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Default, Serialize)]
struct Listing {
    episodes: Vec<Row>,
    refused: Vec<Refused>,
}

#[derive(Serialize)]
struct Row {
    operation_instance_id: StreamId,
    recorded_at: Option<Instant>,
    pack_id: PackId,
    scenario_id: ScenarioId,
    agent_id: AgentId,
    engine_version: Version,
    arm: Arm,
    state: State,
    #[serde(skip)]
    verdict: String,
    status: Option<Status>,
    reliable: Option<bool>,
    common_outcome: Option<OutcomeStatus>,
    failed_dimensions: Vec<DimensionName>,
    records: u64,
    #[serde(flatten)]
    lineage: Lineage,
}

/// An episode that a command over many had to pass over.
#[derive(Serialize)]
pub(super) struct Refused {
    pub operation_instance_id: StreamId,
    pub detail: String,
}

impl List {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let pack = self.pack.as_deref().map(|name| context.registry.find(name)).transpose()?;
        let pack = pack.map(|pack| pack.pack().info().id);
        let wanted = |row: &Row| {
            pack.is_none_or(|id| row.pack_id == id)
                && self.scenario.as_deref().is_none_or(|id| row.scenario_id == id)
                && self.agent.as_deref().is_none_or(|id| row.agent_id == id)
                && self.arm.is_none_or(|arm| row.arm == arm)
                && (!self.unreliable || row.reliable == Some(false))
        };
        let (trusted, archive) = (self.signers.keys()?, self.ledger.open()?);
        let gradebook = Gradebook::open(&archive)?;
        let mut listing = Listing::default();
        let episodes = archive.heads_in_order(Episode::PREFIX)?.into_par_iter();
        let read = |(id, _)| (Row::read(&archive, &gradebook, &id, &trusted), id);
        let mut sound = true;
        for (row, id) in episodes.map(read).collect::<Vec<_>>() {
            match row {
                Ok(row) => {
                    let row = row.filter(wanted);
                    sound &= row.as_ref().is_none_or(|it| it.lineage.correction_faults.is_empty());
                    listing.episodes.extend(row);
                }
                Err(failure) => listing
                    .refused
                    .push(Refused { operation_instance_id: id, detail: failure.to_string() }),
            }
        }
        context.output.print(&listing)?;
        Ok((sound && listing.refused.is_empty()).into())
    }
}

impl Row {
    fn read(
        archive: &Archive,
        gradebook: &Gradebook<'_>,
        id: &StreamId,
        trusted: &[PublicKey],
    ) -> Result<Option<Self>, Failure> {
        let Some(ends) = archive.ends(id)? else { return Ok(None) };
        let unreadable = |error| stored::unreadable(archive.path(), id, &error);
        let opening = Opening::decode(&ends.first()).map_err(unreadable)?;
        let seal = Seal::decode(&ends.last()).map_err(unreadable)?;
        let history = stored::history(gradebook, id, &opening, &ends.last())?;
        let effective = history.as_ref().map(|history| history.effective(trusted));
        let grade = effective.map(|effective| effective.grade);
        Ok(Some(Self {
            operation_instance_id: id.clone(),
            recorded_at: opening.recorded_at,
            pack_id: opening.pack,
            scenario_id: opening.scenario.scenario_id,
            agent_id: opening.agent.id,
            engine_version: effective
                .map_or(opening.engine_version, |it| it.engine_version.clone()),
            state: State::of(seal.as_ref()),
            arm: opening.arm,
            verdict: State::of(seal.as_ref()).result(grade),
            reliable: grade.and_then(Grade::reliability),
            common_outcome: grade.and_then(Grade::outcome_status),
            failed_dimensions: grade
                .iter()
                .flat_map(|it| it.failed_dimensions())
                .cloned()
                .collect(),
            status: grade.map(|grade| grade.terminal_outcome.clone()),
            records: ends.head().count,
            lineage: history.as_ref().map(|it| Lineage::new(it, trusted)).unwrap_or_default(),
        }))
    }
}

impl Report for Listing {
    fn describe(&self, page: &mut Page) {
        let heading = ["EPISODE", "RECORDED", "PACK", "SCENARIO", "AGENT", "ENGINE", "VERDICT", ""]
            .map(String::from);
        let rows = self.episodes.iter().map(|row| {
            [
                row.operation_instance_id.to_string(),
                row.recorded_at.map_or("imported".into(), |at| at.to_string()),
                row.pack_id.to_string(),
                row.scenario_id.to_string(),
                row.agent_id.to_string(),
                row.engine_version.to_string(),
                row.verdict.clone(),
                row.lineage.in_short(),
            ]
        });
        if !self.episodes.is_empty() {
            page.table(std::iter::once(heading).chain(rows));
        }
        let faults = self.episodes.iter().flat_map(|row| &row.lineage.correction_faults);
        faults.for_each(|fault| page.line(format_args!("! {fault}")));
        self.refused.iter().for_each(|refused| page.line(format_args!("! {}", refused.detail)));
        page.line(counted(self.episodes.len(), "episode"));
    }
}
