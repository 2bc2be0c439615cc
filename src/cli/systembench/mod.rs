//! The `systembench` command line, as a library.

mod compare;
mod flags;
mod report;
mod run;
mod system;
mod text;

use std::{
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clap::{Parser, Subcommand};

use super::{
    Context, Failure,
    output::{self, Output},
};
use crate::{
    Registry,
    ledger::{
        Archive,
        file::{Draft, FileError, Mode},
    },
};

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

/// Refuses to write a derived file where evidence is.
fn spare_evidence(path: &Path) -> Result<(), Failure> {
    let is_evidence = path.is_file()
        && Archive::open(path).map_or_else(|error| error.damage().is_some(), |_| true);
    if is_evidence { Err(FileError::Exists(path.into()).into()) } else { Ok(()) }
}

/// Writes a derived file, in place of any earlier one.
fn replace(
    path: &Path,
    body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    spare_evidence(path)?;
    let mut draft = Draft::create(path, Mode::Replace)?;
    body(&mut draft).map_err(|cause| FileError::Io(path.into(), cause))?;
    Ok(draft.finish()?)
}
