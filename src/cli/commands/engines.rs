//! `engines`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    cli::{
        Context,
        output::{Answer, Failure, Page, Report},
    },
    evaluator::{DimensionName, Engine, track::Track},
    ledger::Digest,
    projections::{PackId, Version},
};

#[derive(clap::Args)]
pub(crate) struct Engines {
    /// Only this pack's engines, or this track's
    #[arg(long)]
    pack: Option<String>,
}

#[derive(Serialize)]
struct Listing<'a> {
    engines: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    engine_version: &'a Version,
    pack_id: &'a PackId,
    default: bool,
    digest: Digest,
    dimensions: &'a [DimensionName],
    rules: BTreeMap<&'a str, bool>,
    /// How it differs from the pack's engine before it.
    changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
struct Change<'a> {
    rule: &'a str,
    applies: bool,
    meaning: &'a str,
}

impl Engines {
    pub(crate) fn execute(self, context: &Context<'_>) -> Result<Answer, Failure> {
        let registry = context.registry;
        let pack;
        let engines = match &self.pack {
            Some(name) if let Ok(track) = registry.track(name) => Row::all(track),
            Some(name) => {
                pack = registry.open(name)?;
                Row::all(&pack)
            }
            None => registry.packs().iter().flat_map(|pack| Row::all(pack)).collect(),
        };
        context.output.print(&Listing { engines }).map(|()| Answer::Yes)
    }
}

impl<'a> Row<'a> {
    fn all(track: &'a dyn Track) -> Vec<Self> {
        let engines = track.engines();
        let default = track.default_engine().ok();
        let meaning = |rule: &str| track.meaning(rule);
        let earlier = std::iter::once(None).chain(engines.iter().map(Some));
        let row = |(it, earlier)| Self::new(meaning, it, earlier, default == Some(it));
        engines.iter().zip(earlier).map(row).collect()
    }

    fn new(
        meaning: impl Fn(&str) -> Option<&'a str>,
        engine: &'a Engine,
        earlier: Option<&'a Engine>,
        default: bool,
    ) -> Self {
        let named = engine.rules().chain(earlier.into_iter().flat_map(Engine::rules));
        let changes = (named.map(|(rule, _)| rule).collect::<BTreeSet<_>>().into_iter())
            .filter(|rule| engine.applies(rule) != earlier.is_some_and(|it| it.applies(rule)))
            .map(|rule| Change {
                rule,
                applies: engine.applies(rule),
                meaning: meaning(rule).unwrap_or_default(),
            });
        Self {
            engine_version: engine.version(),
            pack_id: engine.pack(),
            default,
            digest: engine.digest(),
            dimensions: engine.dimensions(),
            rules: engine.rules().collect(),
            changes: changes.collect(),
        }
    }
}

impl Report for Listing<'_> {
    fn describe(&self, page: &mut Page) {
        for engines in self.engines.chunk_by(|one, next| one.pack_id == next.pack_id) {
            page.line(engines[0].pack_id);
            for Row { engine_version, default, digest, changes, .. } in engines {
                let default = if *default { ", the default" } else { "" };
                page.line(format_args!("  {engine_version} (rules {digest:.12}){default}"));
                for Change { rule, applies, meaning } in changes {
                    let sign = if *applies { '+' } else { '-' };
                    page.line(format_args!("    {sign} {rule}: {meaning}"));
                }
            }
            page.blank();
        }
        page.line(
            "An engine has the rules of the one above it, with those marked + and without -.",
        );
    }
}
