//! `generate`.

use std::{fs, path::PathBuf};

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
    packs::Recipe,
    projections::{ScenarioId, Text, spec_set_digest},
    run::variants::{CORE, CORE_PACKS},
};

#[derive(clap::Args)]
pub(crate) struct Generate {
    /// Any text; a long random one, kept secret, holds the variants out
    #[arg(long, value_parser = NonEmptyStringValueParser::new(), required_unless_present = "set")]
    seed: Option<String>,
    /// The cases of this standard set, in a folder for each pack; without --seed, the public ones
    #[arg(long, value_name = "NAME", value_parser = [CORE], conflicts_with_all = ["pack", "count", "keep_names"])]
    set: Option<String>,
    /// How many variants
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    /// The folder to write them to [default: write nothing, and only print the digests]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Keep the built-in Maintenance spec's names, ids and policy, and vary only the story
    #[arg(long)]
    keep_names: bool,
    /// The pack's id or alias, or the path of a folder pack
    #[arg(long, default_value = DEFAULT_PACK)]
    pack: String,
}

#[derive(Serialize)]
struct Generated<'a> {
    /// `None` for a set of several packs.
    pack_id: Option<&'static str>,
    set_digest_sha256: Digest,
    variants: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    pack_id: &'static str,
    scenario_id: &'a ScenarioId,
    semantic_scenario_id: Text,
    spec_digest_sha256: Digest,
    features: &'a [&'static str],
    path: Option<String>,
}

impl Generate {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let seed = self.seed.as_deref().unwrap_or(CORE);
        let mut sets = Vec::new();
        if self.set.is_some() {
            for id in CORE_PACKS {
                let folder = self.output.as_ref().map(|it| it.join(id));
                sets.push((id, VariantSet::core(context.registry.find(id)?, seed)?, folder));
            }
        } else {
            let pack = &context.registry.open(&self.pack)?;
            let recipe = Recipe::new(seed).keep_names(self.keep_names);
            sets.push((
                pack.id(),
                VariantSet::generate(pack, &recipe, self.count)?,
                self.output.clone(),
            ));
        }
        let (mut variants, mut files) = (Vec::new(), Vec::new());
        for (pack_id, set, folder) in &sets {
            for (variant, operation) in &set.members {
                let path = folder.as_ref().map(|it| it.join(format!("{}.yaml", variant.scenario)));
                variants.push(Row {
                    pack_id,
                    scenario_id: &variant.scenario,
                    semantic_scenario_id: operation.identity().semantic_scenario_id,
                    spec_digest_sha256: operation.document().digest(),
                    features: &variant.features,
                    path: path.as_ref().map(|it| it.display().to_string()),
                });
                files.extend(path.map(|it| (it, variant.text.as_bytes())));
            }
        }
        write(files)?;
        let pack_id = self.set.is_none().then(|| sets[0].0);
        let set_digest_sha256 = spec_set_digest(variants.iter().map(|it| it.spec_digest_sha256));
        let generated = Generated { pack_id, set_digest_sha256, variants };
        context.output.print(&generated).map(|()| Answer::Yes)
    }
}

/// Writes the files that are missing, unless any name is taken by something else.
fn write(files: Vec<(PathBuf, &[u8])>) -> Result<(), FileError> {
    let mut missing = Vec::new();
    for (path, text) in files {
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
            let name = row.path.clone().unwrap_or_else(|| match self.pack_id {
                Some(_) => row.scenario_id.to_string(),
                None => format!("{} {}", row.pack_id, row.scenario_id),
            });
            [row.spec_digest_sha256.to_string(), name, commas(row.features)]
        }));
        let count = counted(self.variants.len(), "variant");
        page.line(format_args!("set digest {} ({count})", self.set_digest_sha256));
    }
}
