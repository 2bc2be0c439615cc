//! The flags by which every command that reads is told what to demand of a file.

use std::path::PathBuf;

use super::evidence;
use crate::{
    Execute, Trust,
    cli::output::{Failure, counted},
};

#[derive(clap::Args)]
pub(crate) struct TrustArgs {
    /// A public key, which must attest the file; only its corrections then count. Repeatable
    #[arg(long, value_name = "KEY.pub")]
    trust: Vec<PathBuf>,
    /// Take a bundle of proofs, although it can hide corrections
    #[arg(long)]
    allow_partial: bool,
}

impl TrustArgs {
    pub fn resolve(&self) -> Result<Trust, Failure> {
        let mut trust = Trust::new(evidence::trusted(&self.trust)?);
        trust.allow_partial = self.allow_partial;
        Ok(trust)
    }
}

#[derive(clap::Args)]
pub(crate) struct ExecuteArgs {
    /// Do not execute the recorded decisions again, so that edited events go unnoticed
    #[arg(long)]
    no_execute: bool,
    /// Demand that every episode be executed again, even an imported one
    #[arg(long, conflicts_with = "no_execute")]
    execute: bool,
}

impl ExecuteArgs {
    pub fn resolve(&self) -> Execute {
        match (self.no_execute, self.execute) {
            (true, _) => Execute::Never,
            (_, true) => Execute::Always,
            _ => Execute::UnlessImported,
        }
    }
}

/// The end of a first line: what was not executed, given how many episodes were `imported`.
pub(crate) fn not_executed(execute: Execute, imported: usize) -> String {
    match (execute, imported) {
        (Execute::Never, _) => "; NOT EXECUTED, as --no-execute asks".into(),
        (_, 0) => String::new(),
        (_, imported) => format!("; {} NOT EXECUTED", counted(imported, "imported episode")),
    }
}
