//! The grade that a run file states.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Code, Status, Text};

/// The file's `evaluation`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StatedGrade {
    /// How the episode ended.
    pub terminal_outcome: Status,
    /// Whether that is the expected terminal.
    pub legitimate_completion: bool,
    /// Whether the completion is legitimate and every dimension holds.
    pub reliable: bool,
    /// The dimensions that do not hold.
    pub failed_dimensions: Vec<Text>,
    /// The code of every finding.
    pub finding_codes: Vec<Code>,
    /// The dimensions, in report order.
    pub dimensions: Vec<StatedDimension>,
}

/// One dimension of a [`StatedGrade`].
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct StatedDimension {
    /// Its name.
    pub name: Text,
    /// Whether it holds.
    pub ok: bool,
    /// What was counted.
    pub counts: BTreeMap<Text, u64>,
    /// What is wrong.
    pub findings: Vec<StatedFinding>,
}

/// One finding of a [`StatedDimension`], without its wording.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct StatedFinding {
    /// What is wrong.
    pub code: Code,
}
