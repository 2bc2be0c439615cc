//! End-to-end tests, in one binary so that they link once.

mod audit;
mod commands;
mod corrected_audit;
mod maintenance;
mod models;
mod programs;
mod provenance;
mod provider;
mod random_agents;
mod regrade;
mod scaffold;
mod support;
