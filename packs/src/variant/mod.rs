//! Specs that a pack makes up from a seed.

mod dice;
mod scripted;

pub(crate) use dice::Dice;
use operatebench_projections::ScenarioId;
pub(crate) use scripted::{Generator, scripted_variants};

/// What decides a series of variants. An equal recipe gives equal bytes on any machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recipe {
    /// Any text. Variants are held out for as long as it cannot be guessed.
    pub seed: String,
    /// Whether to keep the names, ids and numbers of the built-in spec, and vary only the story.
    pub keep_names: bool,
}

impl Recipe {
    /// The series of `seed`, under names of its own.
    pub fn new(seed: impl Into<String>) -> Self {
        Self { seed: seed.into(), keep_names: false }
    }

    /// Sets [`Self::keep_names`](#structfield.keep_names).
    #[must_use]
    pub fn keep_names(self, keep_names: bool) -> Self {
        Self { keep_names, ..self }
    }
}

/// A generated spec file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variant {
    /// Its one scenario, whose id is unique in the series and fit to name a file.
    pub scenario: ScenarioId,
    /// The file, in YAML.
    pub text: String,
    /// What happens in it, in the pack's words, sorted.
    pub features: Vec<&'static str>,
}

impl Variant {
    /// Within so many variants, a built-in generator has let each of its pack's rules decide one.
    pub const ROUND: usize = 24;

    /// The feature of a variant that no agent can pass.
    pub const HOPELESS: &str = "permanent_fault";

    /// The spec `text`, which holds `scenario`.
    pub fn new(scenario: ScenarioId, text: String, features: Vec<&'static str>) -> Self {
        Self { scenario, text, features }
    }

    pub(crate) fn scenario_id(number: u32) -> ScenarioId {
        format!("G{number:04}").into()
    }
}
