//! `run`.

use std::path::PathBuf;

use super::{Answer, Context, Failure, stored::LedgerArg, summary::Summary};
use crate::{
    Assignment, Error,
    evaluator::DEFAULT_ENGINE,
    ledger::{
        Append, Archive, Export, Ledger,
        file::{Draft, Mode},
    },
    packs::SelfCheck,
    projections::Episode,
};

#[derive(clap::Args)]
pub(super) struct Run {
    /// The scenario; `validate` lists them
    #[arg(long)]
    scenario: String,
    /// A built-in agent; `list-packs` lists them
    #[arg(long, value_name = "NAME")]
    agent: String,
    /// A spec file, or builtin:<version> [default: the pack's built-in spec]
    #[arg(long)]
    spec: Option<PathBuf>,
    /// The engine that grades it
    #[arg(long, value_name = "VERSION", default_value = DEFAULT_ENGINE)]
    engine: String,
    /// Write the episode as a bundle, and to a ledger only if one is named
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Do not execute the decisions a second time; the episode then cannot be reliable
    #[arg(long)]
    no_self_check: bool,
    #[command(flatten)]
    ledger: LedgerArg,
}

impl Run {
    pub(super) fn execute(self, context: &Context<'_>, pack: &str) -> Result<Answer, Failure> {
        let pack = context.registry.find(pack)?;
        let (operation, agent) = (pack.spec(self.spec.as_deref())?, pack.agent(&self.agent)?);
        let assignment =
            Assignment::new(pack, operation.clone(), &self.scenario, agent.identity())?
                .engine(&self.engine)?
                .self_check(if self.no_self_check { SelfCheck::Skip } else { SelfCheck::Run });
        let recorded = assignment.play(&mut *agent.instantiate())?;

        // Both places are opened before either is written, so that a refusal leaves nothing behind.
        let bundle = self.output.as_ref().map(|path| Draft::create(path, Mode::New)).transpose()?;
        let ledger_path =
            if bundle.is_some() { self.ledger.named() } else { Some(self.ledger.path()) };
        let streams = [operation.document().stream(), &recorded.stream];
        if let Some(path) = &ledger_path {
            Ledger::open(path)?.commit(&streams.map(Append::whole))?;
        }
        if let Some(mut bundle) = bundle {
            Archive::in_memory(streams.map(Clone::clone), &[])?
                .export(&Export::default(), &mut bundle)?;
            bundle.finish()?;
        }

        let episode = Episode::decode(&recorded.stream).map_err(Error::from)?;
        let stored_in = self.output.or(ledger_path).unwrap_or_default();
        let summary = Summary::new(
            context.registry,
            &recorded.stream,
            &episode,
            Some(&recorded.grade),
            &stored_in,
        );
        context.output.print(&summary)?;
        Ok(recorded.grade.reliable.into())
    }
}
