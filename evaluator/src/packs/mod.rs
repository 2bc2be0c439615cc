//! The grader of each built-in pack.

mod builtin;
pub(crate) mod commerce;
pub(crate) mod commerce_profiles;
pub(crate) mod compliance;
pub(crate) mod compliance_profiles;
pub(crate) mod folder;
pub(crate) mod maintenance;
pub(crate) mod profiles;
