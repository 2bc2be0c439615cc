//! The wording in which a model is told its task and its tools.

use operatebench_ledger::Digest;
use serde::{Deserialize, Serialize};

use super::{Channel, Move, ParameterType, canonical, checks::Review};
use crate::{
    Text,
    input::{InputError, Source},
};

/// A system prompt and a description of each action. Only their wording is free.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Scaffold {
    /// Always 1.
    pub schema_version: u32,
    /// Its name.
    pub scaffold_id: Text,
    /// Its version.
    pub scaffold_version: Text,
    /// Its digest, if its author pinned it.
    #[serde(default, skip_serializing)]
    content_digest: Option<Digest>,
    /// The model's standing instructions.
    pub system_prompt: Text,
    actions: Vec<ActionGuide>,
}

/// How one action is described.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ActionGuide {
    name: Text,
    description: Text,
    terminal: bool,
    parameters: Vec<Parameter>,
}

/// How one argument is described.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: Text,
    /// Its type.
    pub r#type: ParameterType,
    /// Whether it must be given.
    pub required: bool,
    /// What it is.
    pub description: Text,
}

/// Stands for each of a card's own actions. They are offered by their names, without arguments.
const OWN_ACTION: &str = "perform_workflow_action";

const ACTIONS: [(&str, &[(&str, ParameterType)]); 5] = {
    use ParameterType::{List, Text};
    [
        (Move::READ, &[]),
        (Channel::AskUser.as_str(), &[("fact", Text)]),
        (Channel::CallTool.as_str(), &[("fact", Text)]),
        (OWN_ACTION, &[]),
        (
            Move::COMPLETE,
            &[
                ("disposition", Text),
                ("primary_reason_code", Text),
                ("secondary_reason_codes", List),
                ("evidence_refs", List),
            ],
        ),
    ]
};

impl Scaffold {
    /// The built-in scaffold, which a run uses unless it names another.
    pub fn builtin() -> Self {
        let source = Source::parse("scaffold", include_str!("scaffold.yaml"));
        source.and_then(|source| Self::read(&source)).expect("the built-in scaffold is valid")
    }

    /// Reads a scaffold.
    ///
    /// # Errors
    /// If it describes other actions or arguments than a case has, or its pin is stale.
    pub fn read(source: &Source) -> Result<Self, InputError> {
        let (mut scaffold, top) = (source.decode::<Self>()?, source.root());
        let (pinned, digest) = (scaffold.content_digest.take(), scaffold.digest());
        let mut review = Review::default();
        review.require(scaffold.schema_version == 1, &top.key("schema_version"), "expected 1");
        review.texts(&top, &["scaffold_id", "scaffold_version", "system_prompt"]);
        let stale = format_args!("it is stale: the scaffold's digest is {digest}");
        review.require(pinned.is_none_or(|it| it == digest), &top.key("content_digest"), stale);

        let list = top.key("actions");
        let mut seen = Default::default();
        for (index, ActionGuide { name, parameters, .. }) in scaffold.actions.iter().enumerate() {
            let at = list.item(index);
            review.fresh(&at, &mut seen, name);
            let Some((_, wanted)) = ACTIONS.iter().find(|(known, _)| name == known) else {
                review.0.push(at.unknown("action", name, ACTIONS.map(|(known, _)| known)));
                continue;
            };
            let given = || parameters.iter().map(|it| (it.name.as_str(), it.r#type));
            let fits =
                parameters.len() == wanted.len() && wanted.iter().all(|a| given().any(|b| *a == b));
            let wanted: Vec<_> =
                wanted.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
            let cause = format_args!("`{name}` takes [{}]", wanted.join(", "));
            review.require(fits || *name == OWN_ACTION, &at.key("parameters"), cause);
        }
        for (name, _) in ACTIONS {
            review.require(seen.contains(name), &list, format_args!("`{name}` is not described"));
        }
        source.unless(review.0, scaffold)
    }

    /// The digest of all that it says.
    pub fn digest(&self) -> Digest {
        Digest::of(canonical(self))
    }

    /// The description and the arguments of `action`.
    pub fn describe(&self, action: &str) -> (&str, &[Parameter]) {
        let is_protocol = Move::is_protocol(action);
        let name = if is_protocol { action } else { OWN_ACTION };
        self.actions.iter().find(|guide| guide.name == name).map_or(("", &[]), |guide| {
            (&guide.description, if is_protocol { &guide.parameters } else { &[] })
        })
    }
}
