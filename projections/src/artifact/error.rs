//! Why a run file is refused.

use std::fmt;

/// What is wrong with a run file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {detail:.1000}")]
pub struct ArtifactError {
    code: &'static str,
    detail: String,
    unsound: bool,
}

pub(super) type Checked<T = ()> = Result<T, ArtifactError>;

impl ArtifactError {
    /// The file cannot be used, which says nothing against its content.
    pub(super) fn refused(code: &'static str, detail: impl fmt::Display) -> Self {
        Self { code, detail: detail.to_string(), unsound: false }
    }

    pub(super) fn malformed(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::refused("MALFORMED_ARTIFACT", format_args!("{place}: {cause}"))
    }

    /// The file contradicts itself or its spec.
    pub(super) fn unsound(code: &'static str, detail: impl fmt::Display) -> Self {
        Self { code, detail: detail.to_string(), unsound: true }
    }

    pub(super) fn in_row(index: u64, code: &'static str, detail: impl fmt::Display) -> Self {
        Self::unsound(code, format_args!("trajectory row {index}: {detail}"))
    }

    /// Its stable name, such as `DIGEST_MISMATCH`.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// Whether the file contradicts itself or its spec, as an edited one does. Otherwise it is of
    /// another kind or shape, or was given another spec.
    pub fn is_unsound(&self) -> bool {
        self.unsound
    }
}
