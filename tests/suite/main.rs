//! End-to-end tests, in one binary so that they link once.

mod artifacts;
mod audit;
mod boundary;
mod commands;
mod commerce;
mod commerce_profiles;
mod compliance;
mod compliance_profiles;
mod corrected_audit;
mod maintenance;
mod models;
mod pack_bench;
mod profiles;
mod programs;
mod provenance;
mod provider;
mod random_agents;
mod regrade;
mod scaffold;
mod support;
mod systembench;
#[cfg(feature = "web")]
mod web;
