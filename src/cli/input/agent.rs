//! The flags that say who plays, for every command that records episodes.

use std::{path::PathBuf, sync::Arc, time::Duration};

use crate::{
    agents::{Agents, Budget, CommandLine},
    cli::output::Failure,
    projections::NanoUsd,
};

const PROGRAM_TIMEOUT: Duration = Duration::from_secs(120);

/// Exactly one flag of the group `who` is required.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("who").required(true), next_help_heading = "Agent")]
pub(crate) struct AgentArgs {
    /// A built-in agent; `list-packs` lists them
    #[arg(long, value_name = "NAME", group = "who", action = clap::ArgAction::Set)]
    agent: Vec<String>,
    /// A program that answers each observation on stdin with an outcome on stdout; no shell runs it
    #[arg(long, value_name = "CMD", group = "who")]
    agent_cmd: Option<String>,
    /// The name that episodes record [default: external, or the model's]
    #[arg(long, value_name = "NAME", conflicts_with = "agent", value_parser = name)]
    agent_name: Option<String>,
    /// The time limit of each answer [default: 120 for a program, 600 for a model]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    agent_timeout: Option<Duration>,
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
        Ok(self.resolve_all(Vec::new())?.remove(0))
    }

    /// As [`Self::resolve`], for one agent or more, which share a budget. If the flags name none,
    /// they are the `others`.
    pub fn resolve_all(&self, others: Vec<Agents>) -> Result<Vec<Agents>, Failure> {
        let name = self.agent_name.as_deref().unwrap_or("external");
        let mut agents: Vec<_> = self.agent.iter().map(|name| Agents::builtin(name)).collect();
        agents.extend(self.agent_cmd.as_ref().map(|it| self.program(name, it)).transpose()?);
        #[cfg(feature = "models")]
        agents.extend(self.model.agents(
            self.agent_name.as_deref(),
            self.agent_timeout,
            self.max_cost_usd.is_some(),
        )?);
        if agents.is_empty() && self.agent_name.is_some() {
            return Err(Failure::refused("--agent-name needs --agent-cmd or --model"));
        }
        if agents.is_empty() {
            agents = others;
        }
        if agents.is_empty() {
            return Err(Failure::refused("give --agent, --agent-cmd or --model"));
        }
        if let Some(folder) = &self.agent_log {
            std::fs::create_dir_all(folder).map_err(|cause| {
                Failure::refused(format_args!("cannot make {}: {cause}", folder.display()))
            })?;
            agents = agents.into_iter().map(|it| it.logging_to(folder.clone())).collect();
        }
        let budget = Arc::new(Budget::new(self.max_calls, self.max_cost_usd));
        Ok(agents.into_iter().map(|it| it.within(budget.clone())).collect())
    }

    /// Does without an API key, as nothing will be sent.
    pub fn stay_offline(&mut self) {
        #[cfg(feature = "models")]
        self.model.stay_offline();
    }

    /// Gives no answer longer than `limit`.
    pub fn hurry(&mut self, limit: Duration) {
        self.agent_timeout = Some(self.agent_timeout.map_or(limit, |own| own.min(limit)));
    }

    /// Takes the built-in agent `name`, unless `--model` was given.
    pub fn choose_builtin(&mut self, name: &str) -> bool {
        #[cfg(feature = "models")]
        if self.model.is_given() {
            return false;
        }
        self.agent = vec![name.into()];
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

    /// The program `command`. It is parsed here, as clap would repeat a refused command line with
    /// its secrets.
    pub fn program(&self, name: &str, command: &str) -> Result<Agents, Failure> {
        let command = CommandLine::parse(command).map_err(Failure::refused)?;
        Ok(Agents::program(name, command, self.agent_timeout.unwrap_or(PROGRAM_TIMEOUT)))
    }
}

/// Reads an agent's name.
pub(crate) fn name(text: &str) -> Result<String, &'static str> {
    let fits = !text.trim().is_empty() && text.len() <= 200 && !text.contains(char::is_control);
    fits.then(|| text.into()).ok_or("expected one line of 1 to 200 bytes")
}

/// Reads a time limit.
pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 1000000")
}
