//! End-to-end tests, in one binary so that they link once.

mod audit;
mod commands;
mod corrected_audit;
mod maintenance;
mod programs;
mod provenance;
mod random_agents;
mod regrade;
mod scaffold;
mod support;
