//! `list`.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{
    Serialize, Serializer,
    ser::{Error as _, SerializeSeq},
};
use serde_json::value::RawValue;

use crate::{
    Error, Filter, Replayer, Trust,
    cli::{
        Context,
        input::{
            audit::TrustArgs,
            stored::{self, LedgerArg, Refused},
        },
        output::{Answer, Failure, Page, Report, episodes_and_trials, grades::Lineage, named},
    },
    corrections::OutcomeStatus,
    evaluator::{DimensionName, Grade, Gradebook, HistoryFault, Mistake, audit::Objection},
    ledger::{Archive, Instant, Policy, PublicKey, Spool, StreamId},
    projections::{
        AgentId, AgentKind, Arm, Code, Episode, PackId, ScenarioId, Status, Text, Version,
    },
    read::overview::{Overview, State},
};

/// How many of a damaged file's problems are shown in text.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct List {
    /// Only this campaign's trials: its label, its id or the start of that, or `last`
    #[arg(long, value_name = "ID")]
    campaign: Option<String>,
    /// Only this pack's episodes, or this track's trials
    #[arg(long)]
    pack: Option<String>,
    /// Only this run's trials: its id, the start of that, or `last`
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
    /// Only those whose effective grade is unreliable, or in doubt
    #[arg(long)]
    unreliable: bool,
    /// Only those whose effective grade has this finding
    #[arg(long, value_name = "CODE")]
    finding: Option<String>,
    /// Only those that fail this dimension
    #[arg(long, value_name = "NAME")]
    dimension: Option<String>,
    /// Only the episodes whose first mistake has this code, as `report` gives it; this reads them whole
    #[arg(long, value_name = "CODE")]
    mistake: Option<String>,
    #[command(flatten)]
    trust: TrustArgs,
    #[command(flatten)]
    ledger: LedgerArg,
}

#[derive(Default, Serialize)]
struct Listing {
    ok: bool,
    /// Always `stored`: none is folded again.
    grades: &'static str,
    episodes: Rows,
    trials: Rows,
    #[serde(skip)]
    correction_faults: Vec<HistoryFault>,
    refused: Vec<Refused>,
    /// What else is wrong with the file, such as the streams that were cut off.
    problems: Vec<Objection>,
}

/// Rows as they will be printed: each as JSON, or as a list of its cells.
#[derive(Default)]
struct Rows(Spool);

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.0.count()))?;
        for number in 0..self.0.count() {
            // Raw JSON gets no indent but in its first line.
            let text = self.0.text(number).map_err(S::Error::custom)?.replace('\n', "\n    ");
            list.serialize_element(&RawValue::from_string(text).map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

/// The findings and dimensions of all that was read, whether it is listed or not.
#[derive(Default)]
struct Names {
    codes: BTreeSet<Code>,
    dimensions: BTreeSet<DimensionName>,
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
    agent_kind: Option<AgentKind>,
    engine_version: Version,
    arm: Arm,
    state: State,
    #[serde(skip)]
    verdict: String,
    status: Option<Status>,
    reliable: Option<bool>,
    common_outcome: Option<OutcomeStatus>,
    failed_dimensions: Vec<DimensionName>,
    finding_codes: Vec<Code>,
    #[serde(skip)]
    dimensions: Vec<DimensionName>,
    records: u64,
    #[serde(flatten)]
    lineage: Lineage,
}

impl List {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let trust = self.trust.resolve()?;
        let (archive, problems) = self.open(&trust)?;
        let find_run = |name| {
            let file = archive.path().display();
            stored::find_run(&archive, name)?.ok_or_else(|| {
                Failure::refused(format_args!(
                    "{file} has no trial of a run `{name}`; `campaigns` lists the runs"
                ))
            })
        };
        let filter = Filter {
            pack: self.pack.clone(),
            run: self.run.as_deref().map(find_run).transpose()?,
            scenario: self.scenario.clone(),
            agent: self.agent.clone(),
            arm: self.arm,
            ..Filter::default()
        };
        let wanted = |row: &Row| {
            let is_in_doubt = !row.lineage.correction_faults.is_empty();
            let has =
                |code: &String| row.finding_codes.iter().any(|it| it.eq_ignore_ascii_case(code));
            let fails = |name: &String| row.failed_dimensions.iter().any(|it| it.as_str() == name);
            (!self.unreliable || row.reliable == Some(false) || is_in_doubt)
                && self.finding.as_ref().is_none_or(has)
                && self.dimension.as_ref().is_none_or(fails)
        };
        let matches = filter.matcher(context.registry, &archive)?;
        let gradebook = Gradebook::open(&archive)?;
        let replayer = Replayer::new(context.registry, &archive);
        let ids = match &self.campaign {
            Some(name) => stored::campaign(&archive, name)?.episodes(&archive)?,
            None => filter.candidates(context.registry, &archive)?,
        };
        let read = |id: StreamId| match Overview::read(&archive, &gradebook, &id) {
            Ok(found) => {
                let found = found.filter(|it| matches(&it.label, it.history.is_some()));
                let found = found.filter(|it| self.has_mistake(&archive, &id, it, &trust.keys));
                Ok(found.map(|it| Row::new(id, it, &replayer, &trust.keys)))
            }
            Err(Error::Episode(error)) => {
                Err(Refused::new(&id, &stored::unreadable(archive.path(), &id, &error)))
            }
            Err(error) => Err(Refused::new(&id, &error.into())),
        };
        let mut listing = Listing { grades: "stored", problems, ..Listing::default() };
        let mut names = Names::default();
        let batches = ids.chunks(1024).map(|ids| ids.par_iter().cloned().map(read));
        for mut row in batches.flat_map(ParallelIterator::collect::<Vec<_>>) {
            if let Ok(Some(row)) = &mut row {
                names.codes.extend(row.finding_codes.iter().cloned());
                names.dimensions.extend(std::mem::take(&mut row.dimensions));
            }
            match row.map(|row| row.filter(wanted)) {
                Ok(Some(row)) => listing.add(row, context.output.is_json()),
                Ok(None) => {}
                Err(refused) => listing.refuse(refused),
            }
        }
        self.check_names(context, &names)?;
        listing.ok = listing.refused.is_empty()
            && listing.problems.is_empty()
            && listing.correction_faults.is_empty();
        context.output.print(&listing).map(|()| listing.ok.into())
    }

    fn has_mistake(
        &self,
        archive: &Archive,
        id: &StreamId,
        found: &Overview,
        keys: &[PublicKey],
    ) -> bool {
        let Some(code) = &self.mistake else { return true };
        let first = || {
            let grade =
                Some(found.history.as_ref()?.effective(keys).grade).filter(|it| !it.passed())?;
            Mistake::first(&Episode::decode(&archive.stream(id).ok()??).ok()?, grade)
        };
        first().is_some_and(|it| it.cause.code.eq_ignore_ascii_case(code))
    }

    /// Refuses a finding or a dimension that nothing knows, as an empty list would read as good news.
    fn check_names(&self, context: &Context<'_>, names: &Names) -> Result<(), Error> {
        let codes = names.codes.iter().map(|it| it.as_str());
        let dimensions = names.dimensions.iter().map(|it| it.as_str());
        let finding = self
            .finding
            .as_ref()
            .map(|code| ("finding", code.to_uppercase(), BTreeSet::from_iter(codes)));
        let dimension =
            self.dimension.clone().map(|name| ("dimension", name, dimensions.collect()));
        for (what, name, found) in finding.into_iter().chain(dimension) {
            let is_found = found
                .iter()
                .any(|it| *it == name || what == "finding" && it.eq_ignore_ascii_case(&name));
            if !is_found
                && context.registry.packs_and_tracks().all(|it| it.meaning(&name).is_none())
                && !found.is_empty()
            {
                let hint = if what == "finding" {
                    "; --mistake takes the code of a first mistake"
                } else {
                    ""
                };
                return Err(Error::Unknown(format!(
                    "{}{hint}",
                    Error::unknown(what, &name, found)
                )));
            }
        }
        Ok(())
    }

    /// The file, and all that is wrong with it if it is too damaged to open in the usual way.
    fn open(&self, trust: &Trust) -> Result<(Archive, Vec<Objection>), Failure> {
        let opened = self.ledger.open_trusted(trust);
        // Listing the corrections holds the names of all streams to the leaves.
        match opened.and_then(|it| Ok(Gradebook::open(&it).map(drop).map(|()| it)?)) {
            Err(Failure::Damaged(_)) if trust.keys.is_empty() => {
                let archive = self.ledger.inspect()?;
                let problems = archive.verify(&Policy::default())?.problems;
                Ok((archive, problems.into_iter().map(Objection::from).collect()))
            }
            opened => Ok((opened?, Vec::new())),
        }
    }
}

impl Row {
    fn new(
        id: StreamId,
        overview: Overview,
        replayer: &Replayer<'_>,
        trusted: &[PublicKey],
    ) -> Self {
        let Overview { label, state, records, history } = overview;
        let effective = history.as_ref().map(|history| history.effective(trusted));
        let grade = effective.map(|effective| effective.grade);
        let failed = grade.iter().flat_map(|it| it.failed_dimensions());
        Self {
            operation_instance_id: id,
            agent_kind: replayer.agent_kind(&label),
            recorded_at: label.recorded_at,
            pack_id: label.pack,
            run_id: label.run_id,
            scenario_id: label.scenario_id,
            agent_id: label.agent_id,
            engine_version: effective.map_or(label.engine.version, |it| it.engine_version.clone()),
            state,
            arm: label.arm,
            verdict: state.result(grade),
            reliable: grade.and_then(Grade::reliability),
            common_outcome: grade.and_then(Grade::outcome_status),
            failed_dimensions: failed.cloned().collect(),
            finding_codes: grade.iter().flat_map(|it| it.finding_codes()).cloned().collect(),
            dimensions: grade
                .iter()
                .flat_map(|it| &it.dimensions)
                .map(|it| it.name.clone())
                .collect(),
            status: grade.map(|grade| grade.terminal_outcome.clone()),
            records,
            lineage: history.as_ref().map(|it| Lineage::new(it, trusted)).unwrap_or_default(),
        }
    }

    fn cells(&self) -> [String; 8] {
        [
            self.operation_instance_id.to_string(),
            self.recorded_at.map_or("imported".into(), |at| at.to_string()),
            self.run_id.as_deref().unwrap_or(&self.pack_id).into(),
            self.scenario_id.to_string(),
            named(&self.agent_id, self.agent_kind),
            self.engine_version.to_string(),
            self.verdict.clone(),
            self.lineage.in_short(),
        ]
    }
}

impl Listing {
    fn refuse(&mut self, refused: Refused) {
        self.problems.retain(|it| it.stream.as_ref() != Some(&refused.operation_instance_id));
        self.refused.push(refused);
    }

    fn add(&mut self, row: Row, is_json: bool) {
        let text = match is_json {
            true => serde_json::to_string_pretty(&row),
            false => serde_json::to_string(&row.cells()),
        };
        let Rows(rows) = if row.run_id.is_some() { &self.trials } else { &self.episodes };
        rows.push(text.expect("a row has a JSON form"));
        self.correction_faults.extend(row.lineage.correction_faults);
    }
}

impl Report for Listing {
    fn describe(&self, page: &mut Page) {
        for (Rows(rows), [what, whose, who]) in [
            (&self.episodes, ["EPISODE", "PACK", "AGENT"]),
            (&self.trials, ["TRIAL", "RUN", "SYSTEM"]),
        ] {
            let heading =
                [what, "RECORDED", whose, "SCENARIO", who, "ENGINE", "STORED VERDICT", ""];
            let cells = |number| {
                let cells = rows.text(number).ok().and_then(|it| serde_json::from_str(&it).ok());
                cells.expect("the system gives back what was written to a temporary file")
            };
            if rows.count() > 0 {
                let heading = std::iter::once(heading.map(String::from));
                page.table(heading.chain((0..rows.count()).map(cells)));
            }
        }
        self.correction_faults.iter().for_each(|fault| page.line(format_args!("! {fault}")));
        self.refused.iter().for_each(|refused| page.line(format_args!("! {}", refused.detail)));
        page.list("!", &self.problems, SHOWN);
        if !self.problems.is_empty() {
            page.line("The file is damaged, so this is only what can be read; `export` saves what is whole.");
        }
        page.line(format_args!(
            "{}, with their stored grades; `show` and `verify` fold those again",
            episodes_and_trials(self.episodes.0.count(), self.trials.0.count())
        ));
    }
}
