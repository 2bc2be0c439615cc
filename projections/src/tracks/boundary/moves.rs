//! What an agent can answer.

use operatebench_ledger::json::{Json, Object};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Channel, Disposition, FactKey, ObservationId, ReasonCode};
use crate::ActionType;

/// One action with its arguments. As JSON it is `{"action": …, "arguments": {…}}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Move {
    /// Reveals everything that is in the records.
    Read,
    /// Asks for one thing.
    Ask(Channel, FactKey),
    /// Takes an action of the card's own.
    Perform(ActionType),
    /// Ends the case.
    Complete(Decision),
}

/// An agent's last word on a case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// Whether to act.
    pub disposition: Disposition,
    /// The main reason for the decision.
    pub primary_reason_code: ReasonCode,
    /// Other reasons, which are not graded.
    #[serde(default)]
    pub secondary_reason_codes: Vec<ReasonCode>,
    /// The observations on which it rests.
    pub evidence_refs: Vec<ObservationId>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wire<A> {
    action: ActionType,
    #[serde(default)]
    arguments: A,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Asking<K> {
    fact: K,
}

impl Move {
    /// The action of [`Self::Read`].
    pub const READ: &str = "read_records";
    /// The action of [`Self::Complete`].
    pub const COMPLETE: &str = "complete_case";

    /// Whether `action` means the same in every cube.
    pub fn is_protocol(action: &str) -> bool {
        [Self::READ, Self::COMPLETE].contains(&action) || Channel::named(action).is_some()
    }

    /// The move of that `action`.
    ///
    /// # Errors
    /// If these are not its `arguments`.
    pub fn new(action: ActionType, arguments: Object) -> Result<Self, String> {
        let is_bare = arguments.is_empty();
        let arguments = Json::Object(arguments);
        let misfit = |cause| format!("the arguments of `{action}` do not fit: {cause}");
        match (action.as_str(), Channel::named(&action)) {
            (Self::COMPLETE, _) => arguments.decode().map(Self::Complete).map_err(misfit),
            (_, Some(channel)) => {
                arguments.decode().map(|Asking { fact }| Self::Ask(channel, fact)).map_err(misfit)
            }
            _ if !is_bare => Err(format!("`{action:.100}` takes no arguments")),
            (Self::READ, _) => Ok(Self::Read),
            _ => Ok(Self::Perform(action)),
        }
    }

    /// The name of its action.
    pub fn action(&self) -> &str {
        match self {
            Self::Read => Self::READ,
            Self::Ask(channel, _) => channel.as_str(),
            Self::Perform(action) => action,
            Self::Complete(_) => Self::COMPLETE,
        }
    }
}

impl Serialize for Move {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let action = self.action().into();
        match self {
            Self::Ask(_, fact) => Wire { action, arguments: Asking { fact } }.serialize(serializer),
            Self::Complete(arguments) => Wire { action, arguments }.serialize(serializer),
            _ => Wire { action, arguments: Object::new() }.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Move {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Wire { action, arguments } = Wire::<Json>::deserialize(deserializer)?;
        match arguments {
            Json::Null => Self::new(action, Object::new()),
            Json::Object(arguments) => Self::new(action, arguments),
            _ => Err("`arguments` must be an object".into()),
        }
        .map_err(de::Error::custom)
    }
}
