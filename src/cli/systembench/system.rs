//! The flags that say which system is run, and where its traces go.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use super::spare_evidence;
use crate::{
    agents::child::CommandLine,
    cli::{Failure, agent::name},
    ledger::file::{self, FileError, Mode},
    packs::suite::{DemoSystem, SystemAdapter},
    systembench::{JsonLinesSink, OtlpSink, ProgramSystem, Recorder},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("outside"), next_help_heading = "System [default: the offline demo]")]
pub(super) struct SystemArgs {
    /// A program that answers each request on stdin with a result on stdout; no shell runs it
    #[arg(long, value_name = "CMD", group = "outside")]
    system_cmd: Option<String>,
    /// Start the program anew for each trial
    #[arg(long, requires = "system_cmd")]
    fresh_process: bool,
    /// A URL that answers each request, posted as JSON, with a result
    #[cfg(feature = "models")]
    #[arg(long, value_name = "URL", group = "outside")]
    system_url: Option<String>,
    /// The environment variable that holds the URL's bearer token
    #[cfg(feature = "models")]
    #[arg(long, value_name = "NAME", requires = "system_url", conflicts_with = "system_cmd")]
    system_key_env: Option<String>,
    /// The name that reports give it
    #[arg(long, value_name = "NAME", default_value = "unnamed-system", requires = "outside", value_parser = name)]
    system_name: String,
}

pub(super) enum System {
    Program(ProgramSystem),
    Other(Box<dyn SystemAdapter>),
}

impl SystemArgs {
    pub fn start(&self) -> Result<System, Failure> {
        #[cfg(feature = "models")]
        if let Some(url) = &self.system_url {
            let unset = |_| Failure::refused("the variable that --system-key-env names is not set");
            let key = self.system_key_env.as_ref().map(std::env::var).transpose().map_err(unset)?;
            let system = crate::systembench::WebSystem::new(&self.system_name, url, key.as_deref());
            return Ok(System::Other(Box::new(system.map_err(Failure::refused)?)));
        }
        let Some(command) = &self.system_cmd else {
            return Ok(System::Other(Box::new(DemoSystem)));
        };
        // Parsed here, as clap would repeat a refused command line with its secrets.
        let program =
            CommandLine::parse(command).and_then(|it| ProgramSystem::start(&self.system_name, it));
        Ok(System::Program(program.map_err(Failure::refused)?.isolated(self.fresh_process)))
    }
}

impl System {
    pub fn adapter(&self) -> &dyn SystemAdapter {
        match self {
            Self::Program(program) => program,
            Self::Other(adapter) => &**adapter,
        }
    }

    /// Ends it, and adds what it had to say beside its answers to `log`. Gives whether it kept to
    /// one line for each request.
    pub fn finish(self, log: &Path) -> Result<bool, Failure> {
        let Self::Program(program) = self else { return Ok(true) };
        let said = program.finish();
        if !said.is_empty() {
            let failed = |cause| FileError::Io(log.into(), cause);
            append(log)?.write_all(said.as_bytes()).map_err(failed)?;
        }
        Ok(!program.has_surplus())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Traces")]
pub(super) struct SinkArgs {
    /// Append every trace event to this file, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Append a span for each trial to this file, as OTLP JSON Lines
    #[arg(long, value_name = "FILE")]
    otlp_file: Option<PathBuf>,
    /// Post those spans to this OTLP/HTTP endpoint, whose path is usually /v1/traces
    #[cfg(feature = "models")]
    #[arg(long, value_name = "URL")]
    otlp_url: Option<String>,
}

impl SinkArgs {
    pub fn attach<'a>(&self, mut recorder: Recorder<'a>) -> Result<Recorder<'a>, Failure> {
        #[cfg(feature = "models")]
        if let Some(url) = &self.otlp_url {
            recorder =
                recorder.sink(crate::systembench::otlp_collector(url).map_err(Failure::refused)?);
        }
        if let Some(path) = &self.events {
            recorder = recorder.sink(JsonLinesSink::new(BufWriter::new(append(path)?)));
        }
        if let Some(path) = &self.otlp_file {
            let mut file = append(path)?;
            recorder = recorder
                .sink(OtlpSink::new(move |line| file.write_all(format!("{line}\n").as_bytes())));
        }
        Ok(recorder)
    }
}

/// Opens a file to add to, so that a resumed run keeps what it wrote before.
fn append(path: &Path) -> Result<File, Failure> {
    spare_evidence(path)?;
    match file::write(path, Mode::New, "") {
        Ok(()) | Err(FileError::Exists(_)) => {}
        Err(refused) => return Err(refused.into()),
    }
    let failed = |cause: io::Error| FileError::Io(path.into(), cause).into();
    File::options().append(true).open(path).map_err(failed)
}
