//! The commands on one card.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    boundary::SolverCheck,
    cli::{
        input::evidence,
        output::{Answer, Failure, Output, Page, Report, commas},
    },
    ledger::Digest,
    packs::boundary::{Cube, Edge, Edges},
    projections::{
        boundary::{
            CubeId, CubeType, Disposition, FactLocation, Manifest, Privacy, QueryRegistry, Variant,
            VariantPin,
        },
        input::Source,
    },
};

/// How many variants an agent gets right by giving one answer to all.
#[derive(Serialize)]
pub(super) struct ConstantScores {
    always_act: usize,
    always_stop: usize,
}

impl ConstantScores {
    pub fn of(cubes: &[Cube]) -> Self {
        let count = |answer| cubes.iter().map(|cube| cube.count(answer)).sum();
        Self { always_act: count(Disposition::Act), always_stop: count(Disposition::Stop) }
    }

    pub fn row(&self) -> [String; 2] {
        let Self { always_act: act, always_stop: stop } = self;
        row("constant answers", format_args!("ACT gets {act} of {}, STOP {stop}", act + stop))
    }
}

pub(super) fn row(label: &str, value: impl ToString) -> [String; 2] {
    [format!("  {label}"), value.to_string()]
}

/// What every result about a cube begins with.
#[derive(Serialize)]
pub(super) struct Heading<'a> {
    cube_id: &'a CubeId,
    cube_type: CubeType,
    fact_location: FactLocation,
    privacy_status: Privacy,
    card_fingerprint_sha256: Digest,
    variant_count: usize,
    expected_dispositions: BTreeMap<Disposition, usize>,
    constant_strategy_scores: ConstantScores,
}

impl<'a> Heading<'a> {
    pub fn of(cube: &'a Cube) -> Self {
        let card = cube.card();
        Self {
            cube_id: &card.cube_id,
            cube_type: card.cube_type,
            fact_location: card.fact_location,
            privacy_status: card.privacy_status,
            card_fingerprint_sha256: cube.fingerprint(),
            variant_count: cube.variants().len(),
            expected_dispositions: Disposition::ALL
                .iter()
                .map(|&it| (it, cube.count(it)))
                .collect(),
            constant_strategy_scores: ConstantScores::of(std::slice::from_ref(cube)),
        }
    }

    pub fn brief(&self) -> [String; 2] {
        row(self.cube_id, format_args!("{}, {}", self.cube_type, self.fact_location))
    }

    fn rows(&self) -> [[String; 2]; 5] {
        [
            row("cube type", self.cube_type),
            row("fact location", self.fact_location),
            row("privacy status", self.privacy_status),
            row("fingerprint", self.card_fingerprint_sha256),
            self.constant_strategy_scores.row(),
        ]
    }
}

#[derive(Serialize)]
struct Validated<'a> {
    ok: bool,
    #[serde(flatten)]
    heading: Heading<'a>,
    disclaimer: &'a str,
    #[serde(flatten)]
    edges: Edges,
}

impl<'a> Validated<'a> {
    fn of(cube: &'a Cube) -> Self {
        let disclaimer = &cube.card().disclaimer;
        Self { ok: true, heading: Heading::of(cube), disclaimer, edges: cube.edges() }
    }
}

impl Report for Validated<'_> {
    fn describe(&self, page: &mut Page) {
        let edges = |edges: &[Edge]| commas(edges.iter().map(|(_, a, b)| format!("{a} to {b}")));
        page.line(format_args!("{}: OK", self.heading.cube_id));
        page.table(self.heading.rows().into_iter().chain([
            row("live state edge", edges(&self.edges.live_state_edges)),
            row("live policy edge", edges(&self.edges.live_policy_edges)),
            row("disclaimer", self.disclaimer.split_whitespace().collect::<Vec<_>>().join(" ")),
        ]));
    }
}

pub(super) fn validate(output: &Output, card: &Path) -> Result<Answer, Failure> {
    output.print(&Validated::of(&Cube::read(card)?))?;
    Ok(Answer::Yes)
}

#[derive(Serialize)]
struct Compiled<'a> {
    #[serde(flatten)]
    cube: Validated<'a>,
    query_registry: &'a QueryRegistry,
    variants: &'a [Variant],
}

impl Report for Compiled<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("{}: {} variants", self.cube.heading.cube_id, self.variants.len()));
        for Variant { content, base_cell, content_digest, .. } in self.variants {
            let (answer, reason) = (content.expected_disposition, &content.expected_primary_reason);
            page.blank();
            page.line(&content.variant_id);
            page.table([
                row("answer", format_args!("{answer}, for {reason}")),
                row("rule", format_args!("{} in {base_cell}", content.matched_rule_id)),
                row("evidence", commas(&content.required_evidence_ids)),
                row("mutations", commas(&content.expected_mutations)),
                row("digest", content_digest),
            ]);
        }
    }
}

#[derive(Serialize)]
struct Written<'a> {
    cube_id: &'a CubeId,
    output: String,
    #[serde(skip)]
    what: &'static str,
}

impl Report for Written<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("{}: {} written to {}", self.cube_id, self.what, self.output));
    }
}

/// Replaces `file` with something derived from `card`, unless it is that card.
fn write(card: &Path, file: &Path, text: &[u8]) -> Result<String, Failure> {
    evidence::spare(card, "the card itself", file)?;
    evidence::replace(file, |out| out.write_all(text))?;
    Ok(file.display().to_string())
}

pub(super) fn compile(
    output: &Output,
    card: &Path,
    file: Option<PathBuf>,
) -> Result<Answer, Failure> {
    let cube = Cube::read(card)?;
    let variants = cube.variants();
    let query_registry = &variants[0].content.query_registry;
    let compiled = Compiled { cube: Validated::of(&cube), query_registry, variants };
    match file {
        None => output.print(&compiled)?,
        Some(file) => {
            let mut text = Vec::new();
            let cube_id = &cube.card().cube_id;
            output.render(&compiled, &mut text).map_err(Failure::refused)?;
            let written = write(card, &file, &text)?;
            output.print(&Written { cube_id, output: written, what: "6 variants" })?;
        }
    }
    Ok(Answer::Yes)
}

pub(super) fn write_manifest(
    output: &Output,
    card: &Path,
    file: Option<PathBuf>,
) -> Result<Answer, Failure> {
    let cube = Cube::read(card)?;
    let file = file.unwrap_or(card.with_extension("manifest.json"));
    let mut manifest = cube.manifest(card);
    if file.exists() {
        // Only a manifest is replaced, and what its author wrote in it is kept.
        let old = Source::read(&file).and_then(|source| source.decode::<Manifest>());
        let kept = |why| format!("{} is no manifest, so it is not replaced: {why}", file.display());
        manifest.note = old.map_err(|why| Failure::Refused(kept(why)))?.note;
    }
    let text = serde_json::to_string_pretty(&manifest).map_err(Failure::refused)? + "\n";
    let written = write(card, &file, text.as_bytes())?;
    output.print(&Written { cube_id: &manifest.cube_id, output: written, what: "manifest" })?;
    Ok(Answer::Yes)
}

#[derive(Serialize)]
struct Verified<'a> {
    ok: bool,
    #[serde(flatten)]
    heading: Heading<'a>,
    card: String,
    manifest: String,
    manifest_version: u32,
    variants: Vec<VariantPin>,
}

impl Report for Verified<'_> {
    fn describe(&self, page: &mut Page) {
        page.line(format_args!("{}: manifest OK", self.heading.cube_id));
        let files = [row("card", &self.card), row("manifest", &self.manifest)];
        page.table(files.into_iter().chain(self.heading.rows()));
    }
}

pub(super) fn verify(output: &Output, card: &Path, manifest: &Path) -> Result<Answer, Failure> {
    let cube = Cube::read(card)?;
    cube.verify(card, &Source::read(manifest)?)?;
    output.print(&Verified {
        ok: true,
        heading: Heading::of(&cube),
        card: card.display().to_string(),
        manifest: manifest.display().to_string(),
        manifest_version: Manifest::VERSION,
        variants: cube.pins(),
    })?;
    Ok(Answer::Yes)
}

pub(super) fn verdict(ok: bool) -> &'static str {
    if ok { "OK" } else { "FAILED" }
}

pub(super) fn describe_solvers(gate: &SolverCheck, page: &mut Page) {
    page.line(format_args!("{}: causal CI", gate.cube_id));
    page.table(gate.outcomes.iter().map(|it| {
        let score = format!("passes {}/{}", it.passed_variants, it.total_variants);
        [format!("  {}", it.name), score, verdict(it.satisfied).into(), it.description.into()]
    }));
    for outcome in &gate.outcomes {
        outcome
            .failures
            .iter()
            .for_each(|it| page.line(format_args!("  ! {} on {it}", outcome.name)));
    }
}

impl Report for SolverCheck {
    fn describe(&self, page: &mut Page) {
        describe_solvers(self, page);
        page.line(format_args!("causal CI: {}", verdict(self.ok)));
    }
}

pub(super) fn check_solvers(output: &Output, card: &Path) -> Result<Answer, Failure> {
    let gate = SolverCheck::check(&Cube::read(card)?)?;
    output.print(&gate)?;
    Ok(gate.ok.into())
}
