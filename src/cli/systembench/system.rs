//! The flags that say which system is run, and where its traces go.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use crate::{
    agents::child::CommandLine,
    cli::{
        input::{agent::name, evidence},
        output::{Failure, unwritable},
    },
    packs::suite::{DemoSystem, SystemAdapter},
    systembench::{JsonLinesSink, OtlpSink, ProgramSystem, Recorder, check_name},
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
        check_name(&self.system_name).map_err(Failure::refused)?;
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

    /// Ends it, and adds what it had to say beside its answers to `log`.
    pub fn finish(self, log: &Path) -> Result<(), Failure> {
        let Self::Program(program) = self else { return Ok(()) };
        let said = program.into_log();
        if !said.is_empty() {
            append(log)?.write_all(said.as_bytes()).map_err(|cause| unwritable(log, cause))?;
        }
        Ok(())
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
    /// Refuses to add traces to `input`, which is `what`.
    pub fn spare(&self, input: &Path, what: &str) -> Result<(), Failure> {
        let mut files = self.events.iter().chain(&self.otlp_file);
        files.try_for_each(|file| evidence::spare(input, what, file))
    }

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
    // This refuses evidence, links and devices.
    let empty = evidence::derived(path)?;
    if !path.exists() {
        empty.finish()?;
    }
    File::options().append(true).open(path).map_err(|cause| unwritable(path, cause))
}
