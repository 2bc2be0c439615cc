//! What is wrong with a file, and where.

use std::fmt;

/// One thing that is wrong with a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The line, from 1, unless it concerns the whole file.
    pub line: Option<usize>,
    /// The keys that lead to it, such as `scenarios.V1.events[2]`; empty at the top.
    pub path: String,
    /// What is wrong.
    pub cause: String,
}

impl Problem {
    pub(super) fn new(line: Option<usize>, cause: impl fmt::Display) -> Self {
        Self { line, path: String::new(), cause: cause.to_string() }
    }
}

/// Everything that was found wrong with a file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct InputError {
    /// The file.
    pub file: String,
    /// Its problems, in the order of their lines.
    pub problems: Vec<Problem>,
}

impl InputError {
    /// A problem with `file` as a whole.
    pub fn new(file: &str, cause: impl fmt::Display) -> Self {
        Self { file: file.into(), problems: vec![Problem::new(None, cause)] }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        for (index, Problem { line, path, cause }) in self.problems.iter().take(SHOWN).enumerate() {
            write!(f, "{}{}:", if index > 0 { "\n" } else { "" }, self.file)?;
            if let Some(line) = line {
                write!(f, "{line}:")?;
            }
            if !path.is_empty() {
                write!(f, " {path:.200}:")?;
            }
            write!(f, " {cause:.600}")?;
        }
        match self.problems.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n{}: and {more} more problems", self.file),
        }
    }
}

/// The path `inner`, taken from the end of the path `outer`.
pub(super) fn join(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() || inner.starts_with('[') { "" } else { "." };
    format!("{outer}{dot}{inner}")
}
