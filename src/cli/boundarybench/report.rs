//! What `run-suite` has to say.

use std::path::Path;

use serde::Serialize;

use super::{cubes::row, run::MANIFEST};
use crate::{
    boundary::{Halted, Standing, TrialResult},
    cli::output::{Page, Report, commas, counted},
    evaluator::boundary::Tally,
    ledger::{Digest, Instant},
    projections::{
        AgentIdentity, ModelSettings, NanoUsd, Text, Usage,
        boundary::{Planned, TRACK, canonical},
    },
};

#[derive(Serialize)]
pub(super) struct RunReport<'a> {
    track: &'static str,
    run_id: Text,
    configuration_id: Digest,
    execution_id: &'a str,
    created_at_utc: Instant,
    run_directory: String,
    manifest_path: String,
    ledger_path: String,
    suite_id: &'a str,
    suite_content_digest: Digest,
    scaffold_id: &'a str,
    scaffold_content_digest: Digest,
    engine_version: &'a str,
    agent: &'a AgentIdentity,
    model: Option<&'a ModelSettings>,
    trials: u32,
    limits: Limits,
    #[serde(flatten)]
    tally: &'a Tally,
    usage_totals: Totals,
    invocation_staging: Staging,
    run_terminated: Option<&'a Halted>,
    episodes: &'a [TrialResult],
}

#[derive(Serialize)]
struct Limits {
    max_turns: u32,
    max_messages: u32,
    episode_timeout_seconds: f64,
}

/// What was not measured is null.
#[derive(Serialize)]
struct Totals {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct Staging {
    stop_after: Option<u64>,
    stopped_early: bool,
}

impl<'a> RunReport<'a> {
    pub fn new(
        planned: &'a Planned,
        Standing { tally, trials, halted, .. }: &'a Standing,
        folder: &Path,
        ledger: &Path,
        stop_after: Option<u64>,
    ) -> Self {
        let (plan, setup) = (planned.plan(), &planned.plan().setup);
        let usage: Usage = trials.iter().filter_map(|it| Some(it.usage?.usage)).sum();
        let is_short = tally.counts.completed < tally.counts.planned;
        Self {
            track: TRACK,
            run_id: planned.run_id(),
            configuration_id: Digest::of(canonical(setup)),
            execution_id: &plan.execution_id,
            created_at_utc: plan.created_at_utc,
            run_directory: folder.display().to_string(),
            manifest_path: folder.join(MANIFEST).display().to_string(),
            ledger_path: ledger.display().to_string(),
            suite_id: &setup.suite_id,
            suite_content_digest: setup.suite_content_digest,
            scaffold_id: &setup.scaffold.scaffold_id,
            scaffold_content_digest: setup.scaffold.digest(),
            engine_version: &setup.engine_version,
            agent: &setup.agent,
            model: setup.model.as_ref(),
            trials: setup.trials,
            limits: Limits {
                max_turns: setup.limits.max_turns,
                max_messages: setup.limits.max_messages,
                episode_timeout_seconds: setup.limits.timeout_ms as f64 / 1000.0,
            },
            tally,
            usage_totals: Totals {
                input_tokens: usage.input_tokens,
                output_tokens: usage.output_tokens,
                cost_usd: usage.cost_nano_usd.map(NanoUsd::dollars),
            },
            invocation_staging: Staging { stop_after, stopped_early: is_short && halted.is_none() },
            run_terminated: halted.as_ref(),
            episodes: trials,
        }
    }
}

/// How many of the trials that did not pass are listed for people.
const LISTED: usize = 20;

impl Report for RunReport<'_> {
    fn describe(&self, page: &mut Page) {
        let Tally { counts, outcome_counts, .. } = self.tally;
        let (done, planned, now) = (counts.completed, counts.planned, counts.executed);
        let (passed, decided) = (counts.verdict_passed, counts.succeeded);
        let (suite, agent) = (self.suite_id, self.agent);
        page.line(format_args!("{suite}: {agent} passes {passed} of {planned} planned trials"));
        let mut rows = vec![
            row("run", &self.run_id),
            row("trials", format_args!("{done} of {planned} completed, {now} of them just now")),
            row("outcomes", commas(outcome_counts.iter().map(|(it, n)| format!("{it} {n}")))),
            row("verdicts", format_args!("{passed} of {decided} decisions pass")),
        ];
        let corrected = self.episodes.iter().filter(|it| it.corrected_under.is_some()).count();
        let rest = if corrected < decided as usize {
            "; the others may be by OTHER RULES, so regrade them too"
        } else {
            ""
        };
        rows.extend((corrected > 0).then(|| row("corrected", counted(corrected, "grade") + rest)));
        let Totals { input_tokens, output_tokens, cost_usd } = self.usage_totals;
        let tokens = input_tokens.zip(output_tokens);
        rows.extend(
            tokens.map(|(read, written)| row("tokens", format!("{read} in, {written} out"))),
        );
        rows.extend(cost_usd.map(|dollars| row("cost", format_args!("${dollars}"))));
        rows.push(row("ledger", &self.ledger_path));
        page.table(rows);

        let short: Vec<_> = self.episodes.iter().filter(|it| it.passed != Some(true)).collect();
        if !short.is_empty() {
            page.blank();
        }
        page.table(short.iter().take(LISTED).map(|it| {
            let why = match (it.passed, &it.error_detail) {
                (Some(_), _) => format!("fails {}", commas(&it.failed_predicates)),
                (None, Some(detail)) => format!("{}: {detail:.200}", it.outcome),
                (None, None) => it.outcome.to_string(),
            };
            [it.episode_id.to_string(), it.variant_id.to_string(), why]
        }));
        if short.len() > LISTED {
            page.line(format_args!("and {} more; report.json has them all", short.len() - LISTED));
        }
    }
}
