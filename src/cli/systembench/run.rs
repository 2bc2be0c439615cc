//! `run`.

use std::{io::Write, num::NonZeroUsize, path::PathBuf, sync::Arc, time::Duration};

use super::{
    flags::{BootstrapArgs, FloorArgs},
    report::publish,
    system::{SinkArgs, SystemArgs, append},
};
use crate::{
    Error,
    cli::{
        Answer, Context, Failure,
        agent::seconds,
        output::{commas, counted, warn},
        progress,
        stored::LedgerArg,
    },
    evaluator::suite::{Panel, RunGrader},
    ledger::{Ledger, file::FileError},
    packs::suite::SystemAdapter,
    projections::{
        pyjson::Value,
        suite::{Metric, Plan, Planned, Suite, read_object},
        track::TrialOpening,
    },
    systembench::{self, Recorder},
};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(super) struct Run {
    /// The suite, a JSON file
    suite: PathBuf,
    /// How often to play each scenario
    #[arg(long, value_name = "N", default_value_t = 1)]
    trials: i64,
    /// The seed that the system is given in each scenario's first trial
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: i128,
    /// The time limit of each trial
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    timeout: Duration,
    /// How many trials to play at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Play only what the ledger lacks of this run, or of the latest with the same suite and flags
    #[arg(long, value_name = "RUN_ID", num_args = 0..=1, default_missing_value = "")]
    resume: Option<String>,
    /// Grade with exactly these [default: SystemBench's four, and any that the suite calls for]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    evaluators: Vec<String>,
    /// Refuse a suite that draws a warning, such as for a key that nothing checks
    #[arg(long)]
    strict: bool,
    /// The folder in which the run gets one of its own
    #[arg(long, value_name = "DIR", default_value = "runs")]
    output: PathBuf,
    #[command(flatten)]
    ledger: LedgerArg,
    /// A JSON object that declares the system's configuration
    #[arg(long, value_name = "FILE")]
    system_manifest: Option<PathBuf>,
    /// A JSON object that declares more of the budget
    #[arg(long, value_name = "FILE")]
    budget_manifest: Option<PathBuf>,
    /// A JSON object that declares more of the accounting
    #[arg(long, value_name = "FILE")]
    accounting_manifest: Option<PathBuf>,
    #[command(flatten)]
    system: SystemArgs,
    #[command(flatten)]
    sinks: SinkArgs,
    #[command(flatten)]
    floors: FloorArgs,
    #[command(flatten)]
    bootstrap: BootstrapArgs,
}

impl Run {
    pub(super) fn execute(self, context: &Context<'_>, json: bool) -> Result<Answer, Failure> {
        let suite = Arc::new(Suite::read(&self.suite).map_err(Error::from)?);
        let (panel, floors) = (self.panel(context, &suite)?, self.floors.resolve());
        floors.check(&suite).map_err(Failure::refused)?;
        let system = self.system.start()?;
        let mut plan = self.plan(&suite, system.adapter(), &panel)?;
        if let Some(run_id) = &self.resume {
            plan = self.earlier(run_id, &plan)?;
        }
        let run = Planned::new(plan, suite).map_err(Failure::refused)?;
        let folder = self.output.join(run.run_id());
        let grader = RunGrader::new(run, context.registry.evaluators()).map_err(Error::from)?;

        // Whatever could refuse is tried before the system has been paid for any trial.
        let ledger = Ledger::open(self.ledger.path())?;
        let jobs = NonZeroUsize::new(self.jobs.into()).unwrap_or(NonZeroUsize::MIN);
        let recorder = self.sinks.attach(Recorder::new(&grader, &ledger).jobs(jobs))?;
        std::fs::create_dir_all(&folder).map_err(|cause| FileError::Io(folder.clone(), cause))?;
        let recorded = recorder.record(system.adapter(), progress::counter("running"))?;
        drop(ledger);

        if self.resume.is_some() {
            let planned = counted(grader.run().trial_count(), "trial");
            warn(format_args!("resumed: {} of {planned} were stored already", recorded.resumed));
        }
        for error in &recorded.sink_errors {
            warn(format_args!("warning: not all traces were sent on: {error}"));
        }
        let answer = publish(context, json, &recorded.folded, &folder, &floors)?;
        let (said, log) = (system.finish(), folder.join("system.log"));
        if !said.is_empty() {
            append(&log)?.write_all(said.as_bytes()).map_err(|cause| FileError::Io(log, cause))?;
        }
        Ok(answer)
    }

    /// The evaluators, once they have looked at `suite`.
    fn panel(&self, context: &Context<'_>, suite: &Suite) -> Result<Panel, Failure> {
        let (known, named) = (context.registry.evaluators(), self.evaluators.iter());
        let panel = match &Vec::from_iter(named.map(|name| Metric::from(name.trim())))[..] {
            [] => known.needed_by(suite),
            named => known.named(named).map_err(Failure::refused)?,
        };
        let warnings = panel.check(suite).map_err(Error::from)?;
        if self.strict && !warnings.is_empty() {
            return Err(Failure::refused(suite.error(warnings)));
        }
        suite
            .error(warnings)
            .to_string()
            .lines()
            .for_each(|line| warn(format_args!("warning: {line}")));
        Ok(panel)
    }

    fn plan(
        &self,
        suite: &Suite,
        system: &dyn SystemAdapter,
        panel: &Panel,
    ) -> Result<Plan, Failure> {
        let manifest = |path: &Option<PathBuf>| {
            path.as_deref().map(read_object).transpose().map_err(Error::from)
        };
        let (mut plan, bootstrap) =
            (systembench::plan(suite, system, panel), self.bootstrap.resolve(self.seed)?);
        plan.system_manifest = manifest(&self.system_manifest)?.or(plan.system_manifest);
        plan.budget_manifest = manifest(&self.budget_manifest)?.unwrap_or(plan.budget_manifest);
        plan.accounting_manifest =
            manifest(&self.accounting_manifest)?.unwrap_or(plan.accounting_manifest);
        plan.trials = self.trials.clamp(0, u32::MAX.into()) as u32;
        plan.seed = self.seed;
        plan.timeout_ms = self.timeout.as_millis() as u64;
        plan.bootstrap_samples = bootstrap.samples();
        plan.bootstrap_seed = bootstrap.seed();
        plan.confidence_level = bootstrap.confidence_level();
        Ok(plan)
    }

    /// The stored plan that `wanted` repeats: that of `run_id`, or if that is empty the latest.
    fn earlier(&self, run_id: &str, wanted: &Plan) -> Result<Plan, Failure> {
        let (archive, wanted) = (self.ledger.open()?, Value::of(wanted));
        let stored =
            systembench::plans(&archive, TrialOpening::plan_digits(run_id).unwrap_or(run_id))?;
        let differences = |plan: &Plan| {
            let plan = Value::of(plan);
            let members = plan.as_object().into_iter().flat_map(|members| members.iter());
            let differing = members.filter(|(key, value)| {
                !matches!(*key, "nonce" | "platform") && wanted[*key] != **value
            });
            Vec::from_iter(differing.map(|(key, _)| key.to_owned()))
        };
        let nearest = stored.into_iter().rev().map(|(_, plan)| (differences(&plan), plan));
        let file = archive.path().display();
        match nearest.min_by_key(|(differences, _)| differences.len()) {
            Some((differences, plan)) if differences.is_empty() => Ok(plan),
            Some((differences, _)) => Err(Failure::refused(format_args!(
                "{file} has no such run to resume; the nearest differs in {}",
                commas(differences)
            ))),
            None => Err(Failure::refused(format_args!("{file} has no such run to resume"))),
        }
    }
}
