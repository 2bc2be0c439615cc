//! What the packs with jurisdiction profiles share.
//!
//! Their episodes pin the scenario's facts and the profile in the first record, so the world and
//! the grader both start from a [`Brief`] and need no spec.

mod calendar;
mod problems;
mod spec;
mod tagged;

pub use calendar::Date;
pub(crate) use calendar::Zone;
use operatebench_ledger::{Digest, json::JsonError};
pub(crate) use problems::Problems;
use serde::{
    Deserialize,
    de::{DeserializeOwned, Error as _},
};
pub use spec::Spec;
pub(crate) use spec::{Case, Family, Guidance, spec_file};
pub(crate) use tagged::tagged;

use crate::{Opening, names};

names! {
    /// One jurisdiction's profile, such as `UK`.
    pub ProfileId;
}

/// One scenario, and the profile that it is played under.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Brief<S, P> {
    /// The scenario, hidden parts included.
    pub scenario: S,
    /// The profile.
    pub profile: P,
    /// The digest of the profile as written.
    pub profile_digest: Digest,
}

impl<S: DeserializeOwned, P: DeserializeOwned> Brief<S, P> {
    /// What `opening` pins.
    ///
    /// # Errors
    /// If it is another pack's.
    pub fn of(opening: &Opening) -> Result<Self, JsonError> {
        #[derive(Deserialize)]
        struct Pinned {
            profile_digest: Digest,
        }
        let facts = opening.scenario.facts.as_ref();
        let facts = facts.ok_or_else(|| JsonError::custom("the first record pins no facts"))?;
        let policy = &opening.contract.policy;
        let Pinned { profile_digest } = policy.decode()?;
        Ok(Self { scenario: facts.decode()?, profile: policy.decode()?, profile_digest })
    }
}
