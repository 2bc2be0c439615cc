//! `compare`.

use std::path::PathBuf;

use super::{
    flags::{BootstrapArgs, FloorArgs},
    report::{file, read},
    text::{describe_bound, describe_gate, figure},
};
use crate::{
    cli::{
        Context,
        input::evidence::{replace, spare},
        output::{Answer, Failure, Page, warn},
    },
    evaluator::suite::{Comparison, Policy},
};

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  systembench compare runs/BASE_RUN_ID runs/NEW_RUN_ID --text
  systembench compare baseline.json report.json --max-pass-rate-drop 0.02"
)]
pub(super) struct Compare {
    /// The report to hold to, or its run's folder
    baseline: PathBuf,
    /// The report to judge, or its run's folder
    candidate: PathBuf,
    /// Also write the comparison to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the gates in words, in place of the comparison's JSON
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// By how much the pass rate may fall
    #[arg(long, value_name = "RATE", default_value_t = 0.0)]
    max_pass_rate_drop: f64,
    /// By how much the error rate may rise
    #[arg(long, value_name = "RATE", default_value_t = 0.0)]
    max_error_rate_increase: f64,
    /// By how much the mean latency may rise
    #[arg(long, value_name = "MS")]
    max_mean_latency_increase_ms: Option<f64>,
    /// By how much the mean cost may rise
    #[arg(long, value_name = "USD")]
    max_mean_cost_increase_usd: Option<f64>,
    /// Fail those four gates unless the whole interval is within the tolerance
    #[arg(long)]
    fail_on_inconclusive: bool,
    /// By how much the observed pass rate of any tag may fall
    #[arg(long, value_name = "RATE")]
    max_slice_pass_rate_drop: Option<f64>,
    /// By how much the observed 95th percentile of latency may rise
    #[arg(long, value_name = "MS")]
    max_p95_latency_increase_ms: Option<f64>,
    #[command(flatten)]
    floors: FloorArgs,
    #[command(flatten)]
    bootstrap: BootstrapArgs,
}

impl Compare {
    pub(super) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let (policy, bootstrap) = (self.policy(), self.bootstrap.resolve(0)?);
        policy.check().map_err(Failure::refused)?;
        let (baseline, candidate) =
            rayon::join(|| read(&self.baseline, "baseline"), || read(&self.candidate, "candidate"));
        let baseline = baseline?;
        let candidate = candidate?;
        let comparison = Comparison::new(&baseline, &candidate, &policy, &bootstrap)
            .map_err(Failure::refused)?;
        if let Some(path) = &self.output {
            for input in [&self.baseline, &self.candidate] {
                spare(&file(input), "one of the reports", path)?;
            }
            replace(path, |out| comparison.write(out))?;
        }
        comparison.oddities.iter().for_each(|oddity| warn(format_args!("warning: {oddity}")));
        self.warn_of_percentages();
        let mut page = Page::default();
        page.line(format_args!(
            "compare {}: {} in {} against {} in {}",
            comparison.verdict(),
            candidate.system_identity(),
            candidate.run_id(),
            baseline.system_identity(),
            baseline.run_id(),
        ));
        describe(&comparison, &mut page);
        if self.text {
            context.output.write(|out| write!(out, "{page}"))?;
        } else {
            context.output.write(|out| comparison.write(out))?;
            if !comparison.passed || comparison.is_inconclusive() {
                warn(page);
            }
        }
        Ok(comparison.passed.into())
    }

    /// They are valid, as SystemBench takes any tolerance from 0 up.
    fn warn_of_percentages(&self) {
        let rates = [
            ("--max-pass-rate-drop", self.max_pass_rate_drop),
            ("--max-error-rate-increase", self.max_error_rate_increase),
            ("--max-slice-pass-rate-drop", self.max_slice_pass_rate_drop.unwrap_or(0.0)),
        ];
        for (flag, _) in rates.iter().filter(|(_, rate)| *rate >= 1.0) {
            warn(format_args!("warning: {flag} is 1 or more, so it CANNOT FAIL; write 5% as 0.05"));
        }
    }

    fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        policy.max_pass_rate_drop = self.max_pass_rate_drop;
        policy.max_error_rate_increase = self.max_error_rate_increase;
        policy.max_mean_latency_increase_ms = self.max_mean_latency_increase_ms;
        policy.max_mean_cost_increase_usd = self.max_mean_cost_increase_usd;
        policy.max_slice_pass_rate_drop = self.max_slice_pass_rate_drop;
        policy.max_p95_latency_increase_ms = self.max_p95_latency_increase_ms;
        policy.fail_on_inconclusive = self.fail_on_inconclusive;
        policy.floors = self.floors.resolve();
        policy
    }
}

fn describe(comparison: &Comparison, page: &mut Page) {
    page.table(comparison.paired_gates.iter().map(|gate| {
        [
            format!("  {}", gate.metric),
            gate.verdict().into(),
            format!("change {}", figure(gate.observed_delta)),
            describe_bound(gate.bound, |it| figure(it).to_string()),
            format!("limit {}", figure(gate.decision_boundary)),
        ]
    }));
    comparison
        .observed_gates
        .iter()
        .for_each(|gate| page.line(format_args!("  {}", describe_gate(gate))));
    comparison.caveats().iter().for_each(|caveat| page.line(caveat));
}
