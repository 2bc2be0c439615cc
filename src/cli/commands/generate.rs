//! `generate`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::builder::NonEmptyStringValueParser;
use serde::Serialize;

use crate::{
    VariantSet,
    cli::{
        Context, DEFAULT_PACK,
        output::{Answer, Failure, Page, Report, commas, counted},
    },
    ledger::{
        Digest,
        file::{self, FileError, Mode},
    },
    packs::{Recipe, Variant},
    projections::{ScenarioId, Text},
};

#[derive(clap::Args)]
pub(crate) struct Generate {
    /// Any text; a long random one, kept secret, holds the variants out
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    seed: String,
    /// How many variants
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    /// The folder to write them to [default: write nothing, and only print the digests]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Keep the built-in spec's names, ids, price and durations, and vary only the story
    #[arg(long)]
    keep_names: bool,
    /// The pack's id or alias, or the path of a folder pack
    #[arg(long, default_value = DEFAULT_PACK)]
    pack: String,
}

#[derive(Serialize)]
struct Generated<'a> {
    pack_id: &'static str,
    set_digest_sha256: Digest,
    variants: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    scenario_id: &'a ScenarioId,
    semantic_scenario_id: Text,
    spec_digest_sha256: Digest,
    features: &'a [&'static str],
    path: Option<String>,
}

impl Generate {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let pack = &context.registry.open(&self.pack)?;
        let recipe = Recipe::new(self.seed).keep_names(self.keep_names);
        let set = VariantSet::generate(pack, &recipe, self.count)?;
        let folder = self.output.as_deref();
        if let Some(folder) = folder {
            write(&set, folder)?;
        }
        let rows = set.members.iter().map(|(variant, operation)| Row {
            scenario_id: &variant.scenario,
            semantic_scenario_id: operation.identity().semantic_scenario_id,
            spec_digest_sha256: operation.document().digest(),
            features: &variant.features,
            path: folder.map(|folder| path(folder, variant).display().to_string()),
        });
        let pack_id = pack.pack().info().id;
        let set_digest_sha256 = set.digest();
        let generated = Generated { pack_id, set_digest_sha256, variants: rows.collect() };
        context.output.print(&generated).map(|()| Answer::Yes)
    }
}

fn path(folder: &Path, variant: &Variant) -> PathBuf {
    folder.join(format!("{}.yaml", variant.scenario))
}

/// Writes the files that are missing, unless any name is taken by something else.
fn write(set: &VariantSet, folder: &Path) -> Result<(), FileError> {
    let mut missing = Vec::new();
    for (variant, _) in &set.members {
        let path = path(folder, variant);
        let text = variant.text.as_bytes();
        match path.symlink_metadata() {
            Err(_) => missing.push((path, text)),
            Ok(found) if found.is_file() && fs::read(&path).is_ok_and(|it| it == text) => {}
            Ok(_) => return Err(FileError::Exists(path)),
        }
    }
    missing.into_iter().try_for_each(|(path, text)| file::write(path, Mode::New, text))
}

impl Report for Generated<'_> {
    fn describe(&self, page: &mut Page) {
        page.table(self.variants.iter().map(|row| {
            let name = row.path.clone().unwrap_or_else(|| row.scenario_id.to_string());
            [row.spec_digest_sha256.to_string(), name, commas(row.features)]
        }));
        let count = counted(self.variants.len(), "variant");
        page.line(format_args!("set digest {} ({count})", self.set_digest_sha256));
    }
}
