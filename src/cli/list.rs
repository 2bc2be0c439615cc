//! `list`.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Answer, Context, Failure,
    grades::Lineage,
    output::{Page, Report, episodes_and_trials},
    stored::{self, LedgerArg, SignersArg},
    summary::State,
};
use crate::{
    corrections::OutcomeStatus,
    evaluator::{DimensionName, Grade, Gradebook},
    ledger::{Archive, Instant, PublicKey, StreamId},
    projections::{AgentId, Arm, PackId, ScenarioId, Seal, Status, Text, Version, track::Label},
};

#[derive(clap::Args)]
pub(super) struct List {
    /// Only this campaign's trials: its label, its id or the start of that, or `last`
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    /// Only this pack's episodes, or this track's trials
    #[arg(long)]
    pack: Option<String>,
    /// Only this run's trials
    #[arg(long, value_name = "RUN_ID")]
    run: Option<String>,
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
    trials: Vec<Row>,
    refused: Vec<Refused>,
}

#[derive(Serialize)]
struct Row {
    operation_instance_id: StreamId,
    recorded_at: Option<Instant>,
    pack_id: PackId,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<Text>,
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
        let resolve = |name| match context.registry.track(name) {
            Ok(track) => Ok(track.name()),
            Err(_) => context.registry.find(name).map(|pack| pack.pack().info().id),
        };
        let pack = self.pack.as_deref().map(resolve).transpose()?;
        let wanted = |row: &Row| {
            pack.is_none_or(|id| row.pack_id == id)
                && self.run.as_deref().is_none_or(|id| row.run_id.as_deref() == Some(id))
                && self.scenario.as_deref().is_none_or(|id| row.scenario_id == id)
                && self.agent.as_deref().is_none_or(|id| row.agent_id == id)
                && self.arm.is_none_or(|arm| row.arm == arm)
                && (!self.unreliable || row.reliable == Some(false))
        };
        let (trusted, archive) = (self.signers.keys()?, self.ledger.open()?);
        let gradebook = Gradebook::open(&archive)?;
        let mut listing = Listing::default();
        let episodes = match &self.campaign {
            Some(name) => stored::campaign(&archive, name)?.episodes(&archive)?,
            None => stored::subjects(&archive)?,
        };
        let episodes = episodes.into_par_iter();
        let read = |id| (Row::read(&archive, &gradebook, &id, &trusted), id);
        let mut sound = true;
        for (row, id) in episodes.map(read).collect::<Vec<_>>() {
            match row {
                Ok(row) => {
                    let row = row.filter(wanted);
                    sound &= row.as_ref().is_none_or(|it| it.lineage.correction_faults.is_empty());
                    let is_trial = row.as_ref().is_some_and(|row| row.run_id.is_some());
                    (if is_trial { &mut listing.trials } else { &mut listing.episodes })
                        .extend(row);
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
        let label = Label::decode(&ends.first()).map_err(unreadable)?;
        let seal = Seal::decode(&ends.last()).map_err(unreadable)?;
        let history = stored::history(gradebook, id, &label, &ends.last())?;
        let effective = history.as_ref().map(|history| history.effective(trusted));
        let grade = effective.map(|effective| effective.grade);
        Ok(Some(Self {
            operation_instance_id: id.clone(),
            recorded_at: label.recorded_at,
            pack_id: label.pack,
            run_id: label.run_id,
            scenario_id: label.scenario_id,
            agent_id: label.agent_id,
            engine_version: effective.map_or(label.engine.version, |it| it.engine_version.clone()),
            state: State::of(seal.as_ref()),
            arm: label.arm,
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
        let cells = |row: &Row| {
            [
                row.operation_instance_id.to_string(),
                row.recorded_at.map_or("imported".into(), |at| at.to_string()),
                row.run_id.as_deref().unwrap_or(&row.pack_id).into(),
                row.scenario_id.to_string(),
                row.agent_id.to_string(),
                row.engine_version.to_string(),
                row.verdict.clone(),
                row.lineage.in_short(),
            ]
        };
        for (rows, [what, whose, who]) in [
            (&self.episodes, ["EPISODE", "PACK", "AGENT"]),
            (&self.trials, ["TRIAL", "RUN", "SYSTEM"]),
        ] {
            let heading = [what, "RECORDED", whose, "SCENARIO", who, "ENGINE", "VERDICT", ""];
            if !rows.is_empty() {
                page.table(
                    std::iter::once(heading.map(String::from)).chain(rows.iter().map(cells)),
                );
            }
        }
        let rows = self.episodes.iter().chain(&self.trials);
        let faults = rows.flat_map(|row| &row.lineage.correction_faults);
        faults.for_each(|fault| page.line(format_args!("! {fault}")));
        self.refused.iter().for_each(|refused| page.line(format_args!("! {}", refused.detail)));
        page.line(episodes_and_trials(self.episodes.len(), self.trials.len()));
    }
}
