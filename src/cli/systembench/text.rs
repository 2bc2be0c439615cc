//! A run in words.

use std::{cmp::Reverse, path::PathBuf};

use serde::Serialize;

use crate::{
    cli::output::{self, Failure, Page, commas, counted},
    evaluator::suite::{Bound, Bounds, Figures, Floors, ObservedGate, Report, Share, Summary},
    projections::suite::SystemIdentity,
};

/// How many slices, scenarios and errors are listed.
const SHOWN: usize = 12;

#[derive(Serialize)]
pub(super) struct Explained<'a> {
    run_id: &'a str,
    #[serde(flatten)]
    system: SystemIdentity<'a>,
    report: String,
    report_fingerprint: &'a str,
    summary: &'a Summary,
    bounds: Bounds,
    pub figures: Figures,
    gates: Vec<ObservedGate>,
    pub passed: bool,
}

impl<'a> Explained<'a> {
    pub fn new(
        report: &'a Report,
        summary: &'a Summary,
        file: PathBuf,
        floors: &Floors,
    ) -> Result<Self, Failure> {
        let gates = floors.apply(report).map_err(Failure::refused)?;
        Ok(Self {
            run_id: report.run_id(),
            system: report.system_identity(),
            report: file.display().to_string(),
            report_fingerprint: report.fingerprint(),
            summary,
            bounds: summary.bounds(),
            figures: report.figures(),
            passed: gates.iter().all(|gate| gate.passed),
            gates,
        })
    }

    pub fn failed_gates(&self) -> impl Iterator<Item = String> {
        self.gates.iter().filter(|gate| !gate.passed).map(describe_gate)
    }

    fn describe_figures(&self, page: &mut Page) {
        let Self { summary, bounds, figures, .. } = self;
        let (intervals, latency) = (&summary.confidence_intervals, summary.latency_percentiles_ms);
        let rate = |rate: f64, bound: Bound| {
            let level = figure(intervals.confidence_level * 100.0);
            format!("{} ({level}% {})", percent(rate), describe_bound(bound, percent))
        };
        let share = |it: Share| {
            it.rate.map(|rate| format!("{} ({} of {})", percent(rate), it.count, it.of))
        };
        let worst = figures.worst_slice.as_ref().zip(figures.worst_slice_pass_rate);
        let trials = summary.trial_count / summary.scenario_count;
        let per_success =
            figures.cost_per_success_usd.map(|cost| format!(", ${} per success", figure(cost)));
        let rows = [
            ("system", Some(self.system.to_string())),
            (
                "trials",
                Some(format!(
                    "{} of {} passed, in {}",
                    summary.passed_trials,
                    summary.trial_count,
                    counted(summary.scenario_count, "scenario")
                )),
            ),
            (
                "REGRADED",
                figures.passed_originally.map(|passed| {
                    format!("{passed} of {} passed as first graded", summary.trial_count)
                }),
            ),
            (
                "default engine",
                figures.passed_under_default_engine.map(|passed| {
                    format!(
                        "{passed} of {} would pass; `operatebench regrade` applies it",
                        summary.trial_count
                    )
                }),
            ),
            ("pass rate", Some(rate(summary.pass_rate, bounds.pass_rate))),
            (
                &format!("reliability@{trials}"),
                Some(rate(summary.reliability_at_n, bounds.reliability_at_n)),
            ),
            ("error rate", Some(rate(summary.error_rate, bounds.error_rate))),
            ("pass under fault", share(figures.pass_under_fault)),
            ("recovery rate", share(figures.recovery_rate)),
            ("worst slice", worst.map(|(tag, rate)| format!("{tag}, {}", percent(rate)))),
            (
                "latency",
                Some(format!(
                    "p50 {:.2} ms, p95 {:.2} ms, p99 {:.2} ms",
                    latency.p50, latency.p95, latency.p99
                )),
            ),
            (
                "cost",
                Some(format!(
                    "${} in all{}",
                    figure(summary.total_cost_usd),
                    per_success.unwrap_or_default()
                )),
            ),
            ("tokens", (figures.total_tokens > 0).then(|| figures.total_tokens.to_string())),
        ];
        page.table(rows.into_iter().filter_map(|(name, value)| Some([name.into(), value?])));
        intervals.support.warnings.iter().for_each(|warning| page.line(warning));
    }
}

impl output::Report for Explained<'_> {
    fn describe(&self, page: &mut Page) {
        let Self { summary, figures, .. } = self;
        page.line(format_args!("Run: {}", self.run_id));
        page.line(format_args!("Pass rate: {}", percent(summary.pass_rate)));
        page.line(format_args!("Mean latency: {:.2} ms", summary.mean_latency_ms));
        page.line(format_args!("Report: {}", self.report));
        page.blank();
        self.describe_figures(page);

        let scores = summary.mean_metric_scores.iter();
        list(
            page,
            ["EVALUATOR", "MEAN SCORE"],
            scores.map(|(metric, score)| [metric.to_string(), format!("{score:.3}")]),
        );
        let mut slices = Vec::from_iter(&summary.slices);
        slices.sort_by(|a, b| a.1.pass_rate.total_cmp(&b.1.pass_rate));
        let slices = slices.iter().map(|(tag, it)| {
            [
                tag.to_string(),
                it.scenario_count.to_string(),
                percent(it.pass_rate),
                percent(it.reliability_at_n),
            ]
        });
        list(page, ["SLICE", "SCENARIOS", "PASS RATE", "RELIABILITY"], slices);
        let failing = figures.failing_scenarios.iter().map(|it| {
            let errors = (it.errors > 0).then(|| counted(it.errors, "error"));
            let causes =
                commas(it.failed_metrics.iter().map(|metric| metric.to_string()).chain(errors));
            [it.scenario_id.to_string(), format!("{} of {}", it.passed.count, it.passed.of), causes]
        });
        list(page, ["FAILING SCENARIO", "PASSED", "BECAUSE OF"], failing);
        let mut errors = Vec::from_iter(&figures.errors);
        errors.sort_by_key(|(_, count)| Reverse(**count));
        list(
            page,
            ["TRIALS", "ERROR"],
            errors.iter().map(|(error, count)| [count.to_string(), error.to_string()]),
        );

        if !self.gates.is_empty() {
            page.blank();
            self.failed_gates().for_each(|gate| page.line(gate));
            let open = self.gates.iter().filter(|gate| gate.passed).count();
            page.line(format_args!("{open} of {} passed", counted(self.gates.len(), "gate")));
        }
    }
}

fn list<const N: usize>(
    page: &mut Page,
    heading: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) {
    let count = rows.len();
    if count > 0 {
        page.blank();
        page.table(std::iter::once(heading.map(String::from)).chain(rows.take(SHOWN)));
    }
    if count > SHOWN {
        page.line(format_args!("and {} more, which `summary --json` lists", count - SHOWN));
    }
}

pub(super) fn describe_gate(gate: &ObservedGate) -> String {
    format!(
        "{}{}: {}, observed {}, limit {}",
        gate.metric,
        gate.subject.as_ref().map(|subject| format!(" ({subject})")).unwrap_or_default(),
        if gate.passed { "pass" } else { "FAIL" },
        figure(gate.observed),
        figure(gate.limit),
    )
}

/// `say` writes one end of it.
pub(super) fn describe_bound(bound: Bound, say: impl Fn(f64) -> String) -> String {
    match bound {
        Bound::Resampled(it) if say(it.lower) == say(it.upper) => {
            format!("interval {} to {}", it.lower, it.upper)
        }
        Bound::Resampled(it) => format!("interval {} to {}", say(it.lower), say(it.upper)),
        Bound::Exact(it) => format!("exact bound {} to {}", say(it.lower), say(it.upper)),
        Bound::Alike { others_at_most } => {
            format!(
                "alike in all; up to {} of other scenarios may differ",
                percent(others_at_most.max(0.001))
            )
        }
    }
}

fn percent(rate: f64) -> String {
    format!("{:.1}%", rate * 100.0)
}

/// At most five significant digits.
pub(super) fn figure(number: f64) -> f64 {
    format!("{number:.4e}").parse().unwrap_or(number) + 0.0
}
