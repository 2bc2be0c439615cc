//! `check`.

use std::{collections::BTreeSet, path::PathBuf};

use serde::Serialize;

use super::mutate;
use crate::{
    Gate, Mutant, Recorded,
    cli::{
        Context,
        output::{Answer, Failure, Page, Report, commas, counted},
    },
    evaluator::DimensionName,
    ledger::{Append, Digest, Ledger, StreamId},
    projections::{AgentId, AgentKind, Code, ScenarioId, Text, Version},
};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// A spec file, or builtin:<version> [default: the pack's built-in spec]
    #[arg(long)]
    spec: Option<PathBuf>,
    /// How each negative agent must be graded [default: the pack's built-in oracle]
    #[arg(long, value_name = "FILE")]
    oracle: Option<PathBuf>,
    /// Check only this agent; may be repeated
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    /// Instead, put one small mistake at a time into the reference's decisions, and list those that stay reliable
    #[arg(long, conflicts_with = "agent")]
    mutate: bool,
    /// Store the episodes in this ledger; with --mutate, those that stay reliable [default: keep nothing]
    #[arg(long, value_name = "PATH")]
    ledger: Option<PathBuf>,
}

#[derive(Serialize)]
struct Checked<'a> {
    ok: bool,
    pack_id: &'a str,
    operation_id: Text,
    spec_digest_sha256: Digest,
    oracle_id: &'a Text,
    oracle_version: &'a Version,
    oracle_digest_sha256: Digest,
    checks: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    agent_id: &'a AgentId,
    scenario_id: &'a ScenarioId,
    kind: AgentKind,
    ok: bool,
    reliable: bool,
    failed_dimensions: Vec<&'a DimensionName>,
    passed_dimensions: Vec<&'a DimensionName>,
    finding_codes: BTreeSet<&'a Code>,
    expected_targets: &'a [DimensionName],
    expected_findings: &'a [Code],
    required_passing: Vec<&'a DimensionName>,
    problems: &'a [String],
    reference_expectation_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_instance_id: Option<&'a StreamId>,
}

impl Check {
    pub(crate) fn execute(self, context: &Context<'_>, pack: &str) -> Result<Answer, Failure> {
        let pack = &context.registry.open(pack)?;
        let (operation, oracle) =
            (pack.spec(self.spec.as_deref())?, pack.oracle(self.oracle.as_deref())?);
        let store = |episodes: &mut dyn Iterator<Item = &Recorded>| {
            let Some(path) = &self.ledger else { return Ok::<_, Failure>(()) };
            let mut streams = vec![Append::whole(operation.document().stream())];
            streams.extend(episodes.map(|it| Append::whole(&it.stream)));
            Ledger::open(path)?.commit(&streams)?;
            Ok(())
        };
        if self.mutate {
            let mutants = Mutant::all(pack, &operation, &oracle)?;
            store(&mut mutants.iter().filter_map(|it| it.survivor.as_ref()))?;
            return mutate::print(context, pack.id(), &mutants, self.ledger.is_some());
        }
        let checks = Gate::new(pack, &operation, &oracle, &self.agent)?.run()?;
        store(&mut checks.iter().map(|check| &check.recorded))?;
        let identity = operation.identity();
        let checked = Checked {
            ok: !checks.is_empty() && checks.iter().all(|check| check.problems.is_empty()),
            pack_id: pack.pack().info().id,
            operation_id: identity.operation_id,
            spec_digest_sha256: identity.spec_digest_sha256,
            oracle_id: &oracle.id,
            oracle_version: &oracle.version,
            oracle_digest_sha256: oracle.digest,
            checks: checks.iter().map(|check| Row::of(check, self.ledger.is_some())).collect(),
        };
        context.output.print(&checked)?;
        Ok(checked.ok.into())
    }
}

impl<'a> Row<'a> {
    fn of(check: &'a crate::Check, stored: bool) -> Self {
        let (grade, expected) = (&check.recorded.grade, &check.expectation);
        let names = grade.dimensions.iter().map(|dimension| &dimension.name);
        Self {
            agent_id: &check.agent.id,
            scenario_id: &check.scenario,
            kind: check.agent.kind,
            ok: check.problems.is_empty(),
            reliable: grade.reliable,
            failed_dimensions: grade.failed_dimensions(),
            passed_dimensions: grade
                .dimensions
                .iter()
                .filter(|it| it.ok)
                .map(|it| &it.name)
                .collect(),
            finding_codes: grade.finding_codes(),
            expected_targets: &expected.failed_dimensions,
            expected_findings: &expected.finding_codes,
            required_passing: names
                .filter(|name| !expected.failed_dimensions.contains(name))
                .filter(|name| !expected.unjudged.contains(name))
                .collect(),
            problems: &check.problems,
            reference_expectation_id: expected.id.as_deref(),
            operation_instance_id: stored.then(|| check.recorded.stream.id()),
        }
    }
}

impl Report for Checked<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("spec    {} {}", self.operation_id, self.spec_digest_sha256));
        page.line(format_args!(
            "oracle  {} {} {}",
            self.oracle_id, self.oracle_version, self.oracle_digest_sha256
        ));
        page.table(self.checks.iter().map(|row| {
            let forced = if row.reference_expectation_id.is_some() {
                " (the scenario's own fault)"
            } else {
                ""
            };
            let result = if row.reliable {
                "reliable".into()
            } else {
                format!("fails {}{forced}", commas(&row.failed_dimensions))
            };
            [
                if row.ok { "OK" } else { "FAILED" }.into(),
                row.agent_id.to_string(),
                row.scenario_id.to_string(),
                result,
            ]
        }));
        for row in &self.checks {
            for problem in row.problems {
                page.line(format_args!("! {} on {}: {problem}", row.agent_id, row.scenario_id));
            }
        }
        let passed = self.checks.iter().filter(|row| row.ok).count();
        page.line(format_args!("{passed} of {} as expected", counted(self.checks.len(), "check")));
        page.line(format_args!("causal acceptance: {}", if self.ok { "OK" } else { "FAILED" }));
    }
}
