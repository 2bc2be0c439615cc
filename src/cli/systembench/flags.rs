//! The flags that several commands share.

use crate::{
    cli::output::Failure,
    evaluator::{stats::Bootstrap, suite::Floors},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Intervals")]
pub(super) struct BootstrapArgs {
    /// How many resamples an interval takes; at least 100
    #[arg(long, value_name = "N", default_value_t = 2000)]
    bootstrap_samples: i64,
    /// Their seed [default: --seed in `run`, 0 in `compare`]
    #[arg(long, value_name = "N")]
    bootstrap_seed: Option<i128>,
    /// The level of the intervals
    #[arg(long, value_name = "LEVEL", default_value_t = 0.95)]
    confidence_level: f64,
}

impl BootstrapArgs {
    pub fn resolve(&self, default_seed: i128) -> Result<Bootstrap, Failure> {
        let samples = self.bootstrap_samples.try_into().unwrap_or(0);
        Bootstrap::new(samples, self.confidence_level, self.bootstrap_seed.unwrap_or(default_seed))
            .map_err(Failure::refused)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gates on one run")]
pub(super) struct FloorArgs {
    /// Fail if the pass rate is below this, from 0 to 1
    #[arg(long, value_name = "RATE")]
    min_pass_rate: Option<f64>,
    /// Fail if the pass rate of any tag is below this
    #[arg(long, value_name = "RATE")]
    min_slice_pass_rate: Option<f64>,
    /// Fail if the 95th percentile of latency is above this
    #[arg(long, value_name = "MS")]
    max_p95_latency_ms: Option<f64>,
    /// Fail if any trial of this scenario does; repeatable
    #[arg(long, value_name = "ID")]
    critical_scenario: Vec<String>,
    /// Fail if any trial of a scenario with this tag does; repeatable
    #[arg(long, value_name = "TAG")]
    critical_tag: Vec<String>,
}

impl FloorArgs {
    pub fn resolve(&self) -> Floors {
        let mut floors = Floors::default();
        floors.min_pass_rate = self.min_pass_rate;
        floors.min_slice_pass_rate = self.min_slice_pass_rate;
        floors.max_p95_latency_ms = self.max_p95_latency_ms;
        floors.critical_scenarios =
            self.critical_scenario.iter().map(|id| id.as_str().into()).collect();
        floors.critical_tags = self.critical_tag.iter().map(|tag| tag.as_str().into()).collect();
        floors
    }
}
