//! The flags that say who plays, for every command that records episodes.

use std::{path::PathBuf, sync::Arc, time::Duration};

use super::Failure;
use crate::{
    agents::{Agents, Budget, child::CommandLine},
    projections::NanoUsd,
};

/// Exactly one flag of the group `who` is required.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("who").required(true), next_help_heading = "Agent")]
pub(super) struct AgentArgs {
    /// A built-in agent; `list-packs` lists them
    #[arg(long, value_name = "NAME", group = "who")]
    agent: Option<String>,
    /// A program that answers each observation on stdin with an outcome on stdout; no shell runs it
    #[arg(long, value_name = "CMD", group = "who")]
    agent_cmd: Option<String>,
    /// The name that episodes record [default: external, or the model's]
    #[arg(long, value_name = "NAME", conflicts_with = "agent", value_parser = name)]
    agent_name: Option<String>,
    /// The time limit of each answer
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    agent_timeout: Duration,
    /// Keep each program's stderr in this folder, as <episode>.log
    #[arg(long, value_name = "DIR")]
    agent_log: Option<PathBuf>,
    /// Stop before a call beyond this many, retries included
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// Stop before a call that could take the cost above this
    #[arg(long, value_name = "USD")]
    max_cost_usd: Option<NanoUsd>,
    #[cfg(feature = "models")]
    #[command(flatten)]
    model: super::model::ModelArgs,
}

impl AgentArgs {
    /// The agents that the flags describe. Nothing is started or contacted yet.
    pub fn resolve(&self) -> Result<Agents, Failure> {
        let mut agents = match (&self.agent, &self.agent_cmd) {
            (Some(name), _) => Agents::builtin(name),
            // Parsed here, as clap would repeat a refused command line with its secrets.
            (_, Some(command)) => Agents::program(
                self.agent_name.as_deref().unwrap_or("external"),
                CommandLine::parse(command).map_err(Failure::refused)?,
                self.agent_timeout,
            ),
            _ => self.model()?,
        };
        if let Some(folder) = &self.agent_log {
            std::fs::create_dir_all(folder).map_err(|cause| {
                Failure::refused(format_args!("cannot make {}: {cause}", folder.display()))
            })?;
            agents = agents.logging_to(folder.clone());
        }
        Ok(agents.within(Arc::new(Budget::new(self.max_calls, self.max_cost_usd))))
    }

    /// Gives no answer longer than `limit`.
    pub fn hurry(&mut self, limit: Duration) {
        self.agent_timeout = self.agent_timeout.min(limit);
    }

    /// Takes the built-in agent `name`, unless `--model` was given.
    pub fn choose_builtin(&mut self, name: &str) -> bool {
        #[cfg(feature = "models")]
        if self.model.is_given() {
            return false;
        }
        self.agent = Some(name.into());
        true
    }

    /// Has `--model` be one of `vendor`.
    pub fn choose_vendor(&mut self, vendor: &str) -> Result<(), Failure> {
        #[cfg(feature = "models")]
        if self.model.is_given() {
            return self.model.choose_vendor(vendor);
        }
        Err(Failure::refused(format_args!("--adapter {vendor} needs --model")))
    }

    fn model(&self) -> Result<Agents, Failure> {
        #[cfg(feature = "models")]
        if let Some((model, client)) =
            self.model.client(self.agent_timeout, self.max_cost_usd.is_some())?
        {
            return Ok(Agents::model(self.agent_name.as_deref().unwrap_or(model), client));
        }
        Err(Failure::refused("give --agent, --agent-cmd or --model"))
    }
}

/// Reads an agent's name.
pub(super) fn name(text: &str) -> Result<String, &'static str> {
    let fits = !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);
    fits.then(|| text.into()).ok_or("expected one line of 1 to 200 bytes")
}

/// Reads a time limit.
pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 1000000")
}
