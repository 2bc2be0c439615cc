//! The specs, events and actions of each built-in pack.

pub mod commerce;
pub mod commerce_profiles;
pub mod compliance;
pub mod compliance_profiles;
pub mod maintenance;
pub mod profiles;
