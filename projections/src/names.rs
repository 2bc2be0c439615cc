//! Distinct types for the names that a log is made of, so that one cannot stand in for another.

use serde::{Deserialize, Deserializer, Serialize, de};

/// Declares name types: cheap to clone, never empty when read, and not interchangeable.
#[macro_export]
macro_rules! names {
    ($($(#[$doc:meta])* $vis:vis $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name($crate::__names::Str);

        impl $name {
            /// The name as text.
            #[inline]
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl ::std::ops::Deref for $name {
            type Target = str;

            #[inline]
            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl ::std::borrow::Borrow<str> for $name {
            #[inline]
            fn borrow(&self) -> &str {
                self
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl From<&$name> for $crate::__names::Json {
            fn from(name: &$name) -> Self {
                Self::Text(name.0.clone())
            }
        }

        impl PartialEq<&str> for $name {
            #[inline]
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Debug::fmt(self.as_str(), f)
            }
        }

        impl $crate::__names::serde::Serialize for $name {
            fn serialize<S>(&self, serializer: S) -> Result<S::Ok, S::Error>
            where
                S: $crate::__names::serde::Serializer,
            {
                serializer.serialize_str(self)
            }
        }

        impl<'de> $crate::__names::serde::Deserialize<'de> for $name {
            fn deserialize<D>(deserializer: D) -> Result<Self, D::Error>
            where
                D: $crate::__names::serde::Deserializer<'de>,
            {
                $crate::__names::non_empty(deserializer).map(Self)
            }
        }

        $crate::__schema!($name => {"type": "string", "minLength": 1});
    )*};
}

/// Gives a type whose serialisation is written by hand its JSON Schema.
#[doc(hidden)]
#[macro_export]
macro_rules! __schema {
    ($name:ident => $schema:tt) => {
        impl $crate::__names::schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                concat!(module_path!(), "::", stringify!($name)).into()
            }

            fn json_schema(
                _: &mut $crate::__names::schemars::SchemaGenerator,
            ) -> $crate::__names::schemars::Schema {
                $crate::__names::schemars::json_schema!($schema)
            }
        }
    };
}

#[doc(hidden)]
pub mod __names {
    pub use operatebench_ledger::json::{Json, Str};
    pub use schemars;
    pub use serde;

    use super::{Deserialize, Deserializer, de};

    pub fn non_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Str, D::Error> {
        match Str::deserialize(deserializer)? {
            text if text.is_empty() => {
                Err(de::Error::custom("expected text, found an empty string"))
            }
            text => Ok(text),
        }
    }
}

names! {
    /// What an agent may propose, such as `request_payment`.
    pub ActionType;
    /// A person or system that takes part in an operation.
    pub ActorId;
    /// An agent, as results name it.
    pub AgentId;
    /// Something that an actor is allowed to do.
    pub Authority;
    /// A decision put to a human.
    pub CheckpointId;
    /// The kind of decision that a checkpoint asks for.
    pub CheckpointType;
    /// The stable upper-case name of a verdict or a finding.
    pub Code;
    /// A currency, such as `GBP`.
    pub Currency;
    /// One round of work within an operation.
    pub CycleId;
    /// One event of an episode.
    pub EventId;
    /// What can happen, such as `supplier_quote_received`.
    pub EventType;
    /// A member of a payload.
    pub FieldName;
    /// A message that an agent can send.
    pub FixtureId;
    /// Something owed by a deadline.
    pub ObligationId;
    /// The kind of an obligation.
    pub ObligationKind;
    /// A pack, such as `lettings.maintenance.synthetic`.
    pub PackId;
    /// One proposed action of an episode.
    pub ProposalId;
    /// The id of a business record, cited as evidence.
    pub RecordRef;
    /// The first 16 hex digits of the digest of what a read returned.
    pub RecordVersion;
    /// What an actor is to the operation, such as `customer`.
    pub Role;
    /// One scenario of a spec.
    pub ScenarioId;
    /// How an episode ended: a terminal of its pack, or a halt of the runtime.
    pub Status;
    /// Text that must not be empty and has no narrower type.
    pub Text;
    /// A read that an agent can ask for.
    pub ToolName;
    /// The version of an engine, the runtime or a spec.
    pub Version;
}

impl ActionType {
    /// The name under which COMPLETE appears in schemas and triggers.
    pub const COMPLETE: &str = "complete";
}

impl Status {
    /// The agent used up a budget without yielding.
    pub const DEADLOCK: &str = "operation_deadlock";
    /// Time, or the events, ran out before the operation was final.
    pub const HORIZON_EXHAUSTED: &str = "operational_horizon_exhausted";

    /// Whether this is a business terminal rather than a halt.
    pub fn is_terminal(&self) -> bool {
        *self != Self::DEADLOCK && *self != Self::HORIZON_EXHAUSTED
    }
}

impl RecordVersion {
    /// How many hex digits a version has.
    pub const DIGITS: usize = 16;

    /// The version of `records`.
    pub fn of(records: &operatebench_ledger::json::Canonical) -> Self {
        Self::by_digest(records.digest())
    }

    /// The version of the records that have `digest`.
    pub fn by_digest(digest: operatebench_ledger::Digest) -> Self {
        format!("{digest:.*}", Self::DIGITS).into()
    }
}

/// An amount of money in its currency's smallest unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MinorUnits(pub i64);

__schema!(MinorUnits => {"type": "integer"});
