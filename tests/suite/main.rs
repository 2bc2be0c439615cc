//! End-to-end tests, in one binary so that they link once.

mod commands;
mod maintenance;
mod programs;
mod random_agents;
mod support;
