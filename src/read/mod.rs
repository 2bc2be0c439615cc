//! Reading what is stored: choosing, replaying, auditing and regrading episodes and trials.

mod artifact;
pub(crate) mod audit;
pub(crate) mod filter;
#[cfg(feature = "cli")]
pub(crate) mod glossary;
pub(crate) mod origin;
#[cfg(feature = "cli")]
pub(crate) mod overview;
pub(crate) mod regrade;
pub(crate) mod replay;
pub(crate) mod selection;
