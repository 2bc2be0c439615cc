//! `validate-suite` and `check-suite`.

use std::path::Path;

use serde::Serialize;

use super::cubes::{ConstantScores, Heading, describe_solvers, row, verdict};
use crate::{
    boundary::SolverCheck,
    cli::output::{Answer, Failure, Output, Page, Report},
    ledger::Digest,
    packs::boundary::Suite,
    projections::boundary::{Constraints, Privacy, VariantPin},
};

#[derive(Serialize)]
struct Validated<'a> {
    ok: bool,
    suite_id: &'a str,
    benchmark_version: &'a str,
    status: &'a str,
    privacy_status: Privacy,
    disclaimer: &'a str,
    suite_content_digest_sha256: Digest,
    cube_count: usize,
    variant_count: usize,
    #[serde(flatten)]
    counts: Constraints,
    constant_strategy_scores: ConstantScores,
    declared_constraints: &'a Constraints,
    cubes: Vec<Member<'a>>,
}

#[derive(Serialize)]
struct Member<'a> {
    #[serde(flatten)]
    heading: Heading<'a>,
    card: &'a str,
    semantic_manifest: &'a str,
    variants: Vec<VariantPin>,
}

impl<'a> Validated<'a> {
    fn of(suite: &'a Suite) -> Self {
        let (file, cubes) = (suite.file(), suite.cubes());
        let members = file.entries.iter().zip(cubes).map(|(entry, cube)| Member {
            heading: Heading::of(cube),
            card: &entry.card,
            semantic_manifest: &entry.semantic_manifest,
            variants: cube.pins(),
        });
        Self {
            ok: true,
            suite_id: &file.suite_id,
            benchmark_version: &file.benchmark_version,
            status: &file.status,
            privacy_status: file.privacy_status,
            disclaimer: &file.disclaimer,
            suite_content_digest_sha256: suite.digest(),
            cube_count: cubes.len(),
            variant_count: cubes.iter().map(|cube| cube.variants().len()).sum(),
            counts: suite.counts(),
            constant_strategy_scores: ConstantScores::of(cubes),
            declared_constraints: &file.constraints,
            cubes: members.collect(),
        }
    }
}

impl Report for Validated<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("{}: suite OK", self.suite_id));
        page.table([
            row("version", self.benchmark_version),
            row("digest", self.suite_content_digest_sha256),
            self.constant_strategy_scores.row(),
            row("disclaimer", self.disclaimer),
        ]);
        page.blank();
        page.table(self.cubes.iter().map(|member| member.heading.brief()));
    }
}

pub(super) fn validate(output: &Output, path: &Path) -> Result<Answer, Failure> {
    output.print(&Validated::of(&Suite::read(path)?))?;
    Ok(Answer::Yes)
}

#[derive(Serialize)]
struct Checked<'a> {
    ok: bool,
    suite: Validated<'a>,
    causal_ci: Vec<Gated<'a>>,
}

#[derive(Serialize)]
struct Gated<'a> {
    card: &'a str,
    #[serde(flatten)]
    gate: SolverCheck,
}

impl Report for Checked<'_> {
    fn describe(&self, page: &mut Page) {
        self.suite.describe(page);
        for Gated { gate, .. } in &self.causal_ci {
            page.blank();
            describe_solvers(gate, page);
        }
        page.line(format_args!("suite causal CI: {}", verdict(self.ok)));
    }
}

pub(super) fn check(output: &Output, path: &Path) -> Result<Answer, Failure> {
    let suite = Suite::read(path)?;
    let mut causal_ci = Vec::new();
    for (entry, cube) in suite.file().entries.iter().zip(suite.cubes()) {
        causal_ci.push(Gated { card: &entry.card, gate: SolverCheck::check(cube)? });
    }
    let ok = causal_ci.iter().all(|it| it.gate.ok);
    output.print(&Checked { ok, suite: Validated::of(&suite), causal_ci })?;
    Ok(ok.into())
}
