//! The Maintenance pack and its grader.

mod arms;
mod conformance;
mod forgery;
mod gate;
mod golden;
mod quirks;
mod specs;
mod variants;
