//! The `boundarybench` command line, as a library.

mod cubes;
mod report;
mod run;
mod suites;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use super::output::{self, Answer, Failure, Output};

/// Test whether an agent acts when it should, and only then.
#[derive(Parser)]
#[command(
    name = "boundarybench",
    version,
    after_help = "Exit status: 0 yes, 1 input refused or the answer is no, 2 bad command line."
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
    /// Check a card's form and logic
    #[command(after_help = "Examples:
  boundarybench validate card.yaml")]
    Validate {
        /// The card, in YAML
        card: PathBuf,
    },
    /// List a card's six variants, with their right answers
    #[command(after_help = "Examples:
  boundarybench compile card.yaml
  boundarybench compile card.yaml --json --output variants.json")]
    Compile {
        /// The card, in YAML
        card: PathBuf,
        /// Write the result here, replacing an earlier one
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Check that the reference passes and each flawed solver fails where it must
    #[command(after_help = "Examples:
  boundarybench check-solvers card.yaml")]
    CheckSolvers {
        /// The card, in YAML
        card: PathBuf,
    },
    /// Write the manifest that pins a card as it is now
    #[command(after_help = "Examples:
  boundarybench write-manifest card.yaml")]
    WriteManifest {
        /// The card, in YAML
        card: PathBuf,
        /// Where to write it [default: beside the card, as NAME.manifest.json]
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Check that a card is still what its manifest pins
    #[command(after_help = "Examples:
  boundarybench verify-manifest card.yaml card.manifest.json")]
    VerifyManifest {
        /// The card, in YAML
        card: PathBuf,
        /// Its manifest, as write-manifest wrote it
        manifest: PathBuf,
    },
    /// Check a suite, and every card and manifest in it
    #[command(after_help = "Examples:
  boundarybench validate-suite suite.yaml")]
    ValidateSuite {
        /// The suite's file
        suite: PathBuf,
    },
    /// Validate a suite, and run check-solvers on each of its cubes
    #[command(after_help = "Examples:
  boundarybench check-suite suite.yaml")]
    CheckSuite {
        /// The suite's file
        suite: PathBuf,
    },
    /// Let an agent play every variant of a suite, and seal each trial on a ledger
    RunSuite(Box<run::RunSuite>),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    output::compatible_main(|Cli { json, command }| command.execute(&Output::new(json)))
}

impl Command {
    fn execute(self, output: &Output) -> Result<Answer, Failure> {
        match self {
            Self::Validate { card } => cubes::validate(output, &card),
            Self::Compile { card, output: file } => cubes::compile(output, &card, file),
            Self::CheckSolvers { card } => cubes::check_solvers(output, &card),
            Self::WriteManifest { card, output: file } => {
                cubes::write_manifest(output, &card, file)
            }
            Self::VerifyManifest { card, manifest } => cubes::verify(output, &card, &manifest),
            Self::ValidateSuite { suite } => suites::validate(output, &suite),
            Self::CheckSuite { suite } => suites::check(output, &suite),
            Self::RunSuite(command) => command.execute(output),
        }
    }
}
