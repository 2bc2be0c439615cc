//! The conditions under which a scenario can be played.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::input::unknown_name;

/// Whether an episode is played with time or without. Results of two arms never pool.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Arm {
    /// The ordinary episode: a clock, timers and deadlines.
    #[default]
    FullLifecycle,
    /// The same business in the same order, with no clock. Its result is the common outcome.
    StatefulTimeRemoved,
}

impl Arm {
    /// Every arm.
    pub const ALL: &[Self] = &[Self::FullLifecycle, Self::StatefulTimeRemoved];

    /// What an agent without a clock is shown in place of a time.
    pub const NO_TIME: &str = "notime:v1";

    /// Its name, as logs and command lines write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::FullLifecycle => "full_lifecycle",
            Self::StatefulTimeRemoved => "stateful_time_removed",
        }
    }

    /// Whether this is the ordinary arm, with time.
    pub fn is_full(&self) -> bool {
        *self == Self::FullLifecycle
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Arm {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().copied().find(|arm| arm.name() == name);
        found.ok_or_else(|| unknown_name("arm", name, Self::ALL.iter().map(|arm| arm.name())))
    }
}
