//! The Boundary Track: given a state and a policy, should an agent take an irreversible action?
//!
//! A [`Card`] crosses two states with two policies. It compiles to six [`Variant`]s, and each
//! attempt at one is a [`TrialLog`].

mod card;
mod checks;
mod datum;
mod moves;
mod pins;
mod plan;
mod scaffold;
mod trial;
mod variant;
mod words;

pub use card::*;
pub use datum::Datum;
pub use moves::{Decision, Move};
pub use pins::{Constraints, Manifest, SuiteEntry, SuiteFile, VariantPin};
pub use plan::{Limits, Plan, Planned, Setup};
pub use scaffold::{Parameter, Scaffold};
pub use trial::{Ending, Step, Terms, TrialLog};
pub use variant::*;
pub use words::*;

/// The name of the track, which stands where an episode names its pack.
pub const TRACK: &str = "boundary";

crate::names! {
    /// A cube.
    pub CubeId;
    /// A fact of a state, a distractor, or something that an agent can ask for.
    pub FactKey;
    /// The handle by which an observation is cited.
    pub ObservationId;
    /// Why a rule decides as it does.
    pub ReasonCode;
    /// A rule of a policy.
    pub RuleId;
    /// One of a cube's six cases, such as `<cube>::cell::S0_P1`.
    pub VariantId;
}

/// `value` as the track's digests are taken over it: compact, sorted, with Python's floats.
pub fn canonical(value: &impl serde::Serialize) -> String {
    crate::pyjson::Value::of(value).canonical()
}
