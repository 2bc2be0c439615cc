//! `pack.yaml`: what can happen in an operation, and what its agent may read and do.

use std::collections::{BTreeMap, BTreeSet};

use operatebench_ledger::{
    Digest,
    json::{self, Json},
};
use serde::Deserialize;

use super::Fields;
use crate::{
    ActionSchema, ActionType, AuthorityClass, Citation, EventType, FieldName, PackId, Payload,
    ReadTool, Status, Text, ToolName,
    input::{InputError, Place, Problem, Source},
};

/// The keys that only describe the pack to people.
const DESCRIPTIVE: [&str; 6] =
    ["name", "version", "aliases", "owner_id", "owner_display_name", "contribution_kind"];

/// A `pack.yaml` that has been checked.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// What episodes record.
    pub id: PackId,
    /// Its name for people.
    pub name: Option<Text>,
    /// Its own version.
    pub version: Option<Text>,
    /// Other names that `--pack` takes, once it is registered.
    #[serde(default)]
    pub aliases: Vec<Text>,
    /// Who looks after it.
    pub owner_id: Option<Text>,
    /// That owner's name for people.
    pub owner_display_name: Option<Text>,
    /// `maintainer` or `partner`.
    pub contribution_kind: Option<Text>,
    /// The ways in which the operation can end.
    pub terminals: Vec<Status>,
    /// The state with which each episode begins.
    pub state: Payload,
    /// What the world can do.
    pub events: BTreeMap<EventType, EventDeclaration>,
    /// What the agent can do, `complete` included.
    pub actions: BTreeMap<ActionType, Action>,
    /// What the agent can read.
    pub reads: BTreeMap<ToolName, Read>,
}

/// A type of event. Its sender must hold the authority of the same name.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EventDeclaration {
    /// Its payload.
    #[serde(default)]
    pub fields: Fields,
    /// Whether the operation's own clock sends it.
    #[serde(default)]
    pub timer: bool,
}

/// A type of action.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Action {
    /// Its payload.
    #[serde(default)]
    pub fields: Fields,
    #[serde(default)]
    guidance: BTreeMap<FieldName, String>,
    #[serde(default)]
    reads: Vec<ToolName>,
    #[serde(default)]
    cites: BTreeMap<FieldName, Citation>,
}

/// A read.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Read {
    /// The keys of its answer.
    pub shows: Vec<FieldName>,
    /// What it takes.
    #[serde(default)]
    pub arguments: Fields,
    source: Option<Text>,
    authority: Option<AuthorityClass>,
}

impl Manifest {
    /// What the runtime keeps beside the state. Rules may read each, and a read may show it.
    pub const BOOKS: [&str; 3] = ["obligations", "checkpoints", "messages"];

    /// Reads and checks the file.
    ///
    /// # Errors
    /// With the line and cause of what is wrong.
    pub fn load(source: &Source) -> Result<Self, InputError> {
        let (manifest, root): (Self, _) = (source.decode()?, source.root());
        let mut problems = manifest.name_problems(&root);
        for (name, action) in &manifest.actions {
            problems.extend(manifest.action_problems(&root.key("actions").key(name), action));
        }
        for (name, read) in &manifest.reads {
            problems.extend(untold(&root.key("reads").key(name).key("arguments"), &read.arguments));
        }
        match manifest.actions.get(ActionType::COMPLETE) {
            None => problems.push(root.key("actions").problem("it needs `complete`")),
            Some(complete) if !complete.fields.0.is_empty() => {
                let place = root.key("actions").key(ActionType::COMPLETE).key("fields");
                problems.push(place.problem("`complete` has no fields; it can only cite evidence"));
            }
            Some(_) => {}
        }
        source.unless(problems, manifest)
    }

    /// The digest of all in the file that bears on an episode.
    pub(super) fn digest(source: &Source) -> Result<Digest, InputError> {
        let mut content: json::Object = source.decode()?;
        content.retain(|key, _| !DESCRIPTIVE.contains(&key.as_str()));
        json::digest(&Json::Object(content))
            .map_err(|it| source.error(vec![source.root().problem(it)]))
    }

    /// The names of its events and actions.
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.events.keys().map(|it| it.as_str()).chain(self.actions.keys().map(|it| it.as_str()))
    }

    /// The names of the fields of its events and actions.
    pub fn field_names(&self) -> BTreeSet<&str> {
        let all = self.events.values().map(|it| &it.fields);
        let all = all.chain(self.actions.values().map(|it| &it.fields));
        all.flat_map(|fields| fields.0.keys()).map(|name| name.as_str()).collect()
    }

    fn name_problems(&self, root: &Place<'_>) -> Vec<Problem> {
        let is_name = |name: &str, others: &str| {
            let is_allowed =
                |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || others.contains(it);
            name.len() <= 128
                && name.starts_with(|it: char| it.is_ascii_lowercase())
                && name.chars().all(is_allowed)
        };
        let mut problems = Vec::new();
        let mut require = |holds: bool, place: Place<'_>, cause: &str| {
            problems.extend((!holds).then(|| place.problem(cause)));
        };
        let rule = "it must be lower-case letters, digits, `.`, `_` and `-`, with a letter first";
        require(is_name(&self.id, "._-"), root.key("id"), rule);
        require(!self.terminals.is_empty(), root.key("terminals"), "it needs at least one");
        for (at, terminal) in self.terminals.iter().enumerate() {
            let cause = "this names a halt of the runtime";
            require(terminal.is_terminal(), root.key("terminals").item(at), cause);
        }
        for key in Self::BOOKS {
            let cause = "the runtime keeps this itself; choose another name";
            require(self.state.get(key).is_none(), root.key("state").key(key), cause);
        }
        let mut seen = BTreeSet::new();
        let events = self.events.keys().map(|it| ("events", it.as_str()));
        let actions = self.actions.keys().map(|it| ("actions", it.as_str()));
        let reads = self.reads.keys().map(|it| ("reads", it.as_str()));
        for (kind, name) in events.chain(actions).chain(reads) {
            let place = root.key(kind).key(name);
            let rule = "a name is up to 90 lower-case letters, digits and `_`, with a letter first";
            require(is_name(name, "_") && name.len() <= 90, place.clone(), rule);
            require(seen.insert(name), place, "another event, action or read has this name");
        }
        require(seen.len() <= 500, root.clone(), "it has more than 500 events, actions and reads");
        problems
    }

    fn action_problems(&self, place: &Place<'_>, action: &Action) -> Vec<Problem> {
        let mut problems = untold(&place.key("fields"), &action.fields);
        let tools = || self.reads.keys().map(|it| it.as_str());
        for name in action.guidance.keys().filter(|it| !action.fields.0.contains_key(*it)) {
            let fields = action.fields.0.keys().map(|it| it.as_str());
            problems.push(place.key("guidance").key(name).unknown("field", name, fields));
        }
        for (at, tool) in
            action.reads.iter().enumerate().filter(|it| !self.reads.contains_key(it.1))
        {
            problems.push(place.key("reads").item(at).unknown("read", tool, tools()));
        }
        for (name, Citation { from, .. }) in &action.cites {
            let (tool, key) = from.split_once('.').unwrap_or((from, ""));
            let place = place.key("cites").key(name).key("from");
            problems.extend(match self.reads.get(tool) {
                None => Some(place.unknown("read", tool, tools())),
                Some(read) if read.shows.iter().any(|it| *it == key) => None,
                Some(read) => {
                    Some(place.unknown("key", key, read.shows.iter().map(|it| it.as_str())))
                }
            });
        }
        problems
    }
}

/// The `fields` of which an agent cannot be told.
fn untold(place: &Place<'_>, fields: &Fields) -> Vec<Problem> {
    let untold = fields.0.iter().filter(|(_, field)| field.kind().is_none());
    untold
        .map(|(name, _)| place.key(name).problem("`list` and `map` are for events; use `strings`"))
        .collect()
}

impl Action {
    pub(super) fn schema(&self) -> ActionSchema {
        let mut schema = ActionSchema {
            reads: self.reads.iter().cloned().collect(),
            evidence: self.cites.clone(),
            field_guidance: self.guidance.clone(),
            ..ActionSchema::default()
        };
        for (name, field) in &self.fields.0 {
            let Some(kind) = field.kind() else { continue };
            let set =
                if kind.admits(&Json::Null) { &mut schema.optional } else { &mut schema.required };
            set.insert(name.clone(), kind);
            if let Some(demand) = field.demand() {
                let guidance = schema.field_guidance.entry(name.clone()).or_default();
                *guidance = format!("{guidance} It is {demand}.").trim_start().into();
            }
        }
        schema
    }
}

impl Read {
    pub(super) fn tool(&self, name: &str) -> ReadTool {
        let source = self.source.as_deref().unwrap_or(name);
        let authority = self.authority.unwrap_or(AuthorityClass::SystemOfRecord);
        let keys = self.shows.iter().map(|it| it.as_str());
        let arguments =
            self.arguments.0.iter().filter_map(|(name, it)| Some((name.clone(), it.kind()?)));
        ReadTool {
            arguments: arguments.collect(),
            ..ReadTool::new(source, authority, &format!("{name}.v1"), keys)
        }
    }
}
