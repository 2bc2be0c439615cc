//! The `systembench` command line, as a library.

mod compare;
mod flags;
mod report;
mod run;
mod system;
mod text;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::{
    Context,
    output::{self, Output},
};
use crate::Registry;

/// Run a suite of scenarios on a whole system again and again, and gate a release on the result.
#[derive(Parser)]
#[command(
    name = "systembench",
    version,
    infer_long_args = true,
    after_help = "Exit status: 0 yes, 1 a gate failed or input was refused, 2 bad command line.\n\
                  `operatebench` verifies, lists, shows, exports and regrades the stored trials."
)]
pub(super) struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a suite, seal each trial on the ledger, and write the report
    Run(Box<run::Run>),
    /// Pair the trials of two reports, and gate on the differences
    Compare(Box<compare::Compare>),
    /// Check a report, derive its summary again, and explain it
    Summary(Box<report::Summarise>),
    /// Write the report of a stored run again, with any corrections of its grades
    Report(Box<report::Refold>),
}

/// Runs the command line of this process with the evaluators of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    output::compatible_main(|Cli { json, command }| {
        let context = Context { registry, output: Output::new(json) };
        match command {
            Command::Run(command) => command.execute(&context, json),
            Command::Compare(command) => command.execute(&context),
            Command::Report(command) => command.execute(&context, json),
            Command::Summary(command) => command.execute(&context),
        }
    })
}
