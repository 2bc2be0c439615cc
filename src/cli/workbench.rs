//! The `systembench-web` command line, as a library.

use std::{net::Ipv4Addr, process::ExitCode};

use super::{
    commands::serve::listen,
    output::{self, Output},
};
use crate::web::workbench::Workbench;

/// Serve the workbench, where you design an evaluation and try its probes, on this machine only.
#[derive(clap::Parser)]
#[command(name = "systembench-web", version, infer_long_args = true)]
#[command(after_help = "Examples:\n  systembench-web\n  systembench-web --port 0 --json")]
pub(super) struct Cli {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 8765, allow_negative_numbers = true)]
    port: u16,
    /// Print the address as JSON
    #[arg(long)]
    json: bool,
}

/// Runs the command line of this process, and serves until it is stopped.
pub fn main() -> ExitCode {
    output::compatible_main(|Cli { port, json }| {
        listen(&Output::new(json), (Ipv4Addr::LOCALHOST, port).into(), Workbench)
    })
}
