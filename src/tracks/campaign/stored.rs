//! Finding the plans of a ledger or a bundle, and how much of each it holds.

use serde::Serialize;

use crate::{
    Error,
    ledger::{Archive, Digest, Document, Head, ReadError},
    projections::{AgentId, AgentIdentity, AgentKind, Text, campaign::Plan},
    read::index,
    run::Unsealed,
};

/// Every plan of `archive`, oldest first, read one at a time.
///
/// # Errors
/// If its documents cannot be listed. Each item fails if its document cannot be read.
pub fn plans(archive: &Archive) -> Result<impl Iterator<Item = Result<Plan, Error>>, ReadError> {
    starting_with(archive, String::new())
}

fn starting_with(
    archive: &Archive,
    digits: String,
) -> Result<impl Iterator<Item = Result<Plan, Error>>, ReadError> {
    let read = |id| -> Result<_, Error> {
        Ok(Plan::document_in(archive, &id)?.as_ref().map(Plan::read).transpose()?)
    };
    let documents = index::documents(archive, &digits, &[Plan::START])?;
    Ok(documents.map(read).filter_map(Result::transpose))
}

/// From so many digits on, the start of an id counts even beside an equal label, and the name is
/// refused as ambiguous. A whole id always goes before a label.
const TELLING_DIGITS: usize = 8;

/// The plan that `name` stands for: `last`, a label, or the start of an id.
///
/// # Errors
/// If it fits none or several, or `archive` cannot be read.
pub fn find_plan(archive: &Archive, name: &str) -> Result<Plan, Error> {
    let digits = name.strip_prefix(Document::PREFIX).unwrap_or(name).to_ascii_lowercase();
    let by_id = || starting_with(archive, digits.clone())?.collect::<Result<Vec<_>, _>>();
    let mut found = match name {
        Plan::LAST => plans(archive)?.last().into_iter().collect::<Result<_, _>>()?,
        _ if digits.len() >= TELLING_DIGITS => by_id()?,
        _ => Vec::new(),
    };
    if found.is_empty() || name != Plan::LAST && digits.parse::<Digest>().is_err() {
        let by_id: Vec<Digest> = found.iter().map(Plan::id).collect();
        found.extend(labelled(archive, name)?.filter(|plan| !by_id.contains(&plan.id())));
    }
    if found.is_empty() && (1..TELLING_DIGITS).contains(&digits.len()) {
        found = by_id()?;
    }
    if found.len() == 1 {
        return Ok(found.remove(0));
    }
    let what = if found.is_empty() { "no campaign" } else { "more than one campaign" };
    if found.is_empty() {
        // The one that was meant may be one that cannot be read.
        found = plans(archive)?.collect::<Result<_, _>>()?;
        archive.check_listing()?;
    }
    let known: Vec<String> = found.iter().rev().take(10).map(name_of).collect();
    let file = archive.path().display();
    Err(Error::Unknown(match known.is_empty() {
        true => format!("{file} has no campaign; `campaign` runs one"),
        false => format!("{file} has {what} `{name}`; name one of {}", known.join(", ")),
    }))
}

/// The readable plans that have `label`. Only an import can bring about several.
pub(crate) fn labelled(
    archive: &Archive,
    label: &str,
) -> Result<impl Iterator<Item = Plan>, ReadError> {
    Ok(plans(archive)?.flatten().filter(move |plan| plan.design().label.as_deref() == Some(label)))
}

fn name_of(plan: &Plan) -> String {
    let label = plan.design().label.as_ref().map(|label| format!(" ({label})"));
    format!("{:.12}{}", plan.id(), label.unwrap_or_default())
}

/// How many of a plan's trials a file holds, by their names alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The digest of the plan.
    pub campaign_id: Digest,
    /// Its label.
    pub label: Option<Text>,
    /// Its agents.
    pub agents: Vec<AgentId>,
    /// What sort each of those is.
    pub agent_kinds: Vec<AgentKind>,
    /// Its trials.
    pub assigned: u64,
    /// Those of which the file has no seal.
    pub missing: u64,
    /// Of the missing, those that were begun.
    pub open: u64,
    /// The numbers of the first hundred that are missing.
    pub missing_trials: Vec<u64>,
}

impl Coverage {
    /// Its agents, each with its sort.
    pub fn identities(&self) -> impl Iterator<Item = AgentIdentity> {
        let each = self.agents.iter().zip(&self.agent_kinds);
        each.map(|(id, kind)| AgentIdentity::new(id.clone(), *kind))
    }

    /// What `archive` holds of `plan`. No episode is read.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn of(plan: &Plan, archive: &Archive) -> Result<Self, ReadError> {
        Self::by(plan, archive.heads_of(plan.episode_ids()))
    }

    pub(crate) fn by<E>(
        plan: &Plan,
        heads: impl Iterator<Item = Result<Option<Head>, E>>,
    ) -> Result<Self, E> {
        let design = plan.design();
        let Unsealed { missing, open, first: missing_trials } = heads.collect::<Result<_, E>>()?;
        Ok(Self {
            campaign_id: plan.id(),
            label: design.label.clone(),
            agents: design.agents.iter().map(|agent| agent.identity.id.clone()).collect(),
            agent_kinds: design.agents.iter().map(|agent| agent.identity.kind).collect(),
            assigned: plan.assigned(),
            missing,
            open,
            missing_trials,
        })
    }
}
