//! The Maintenance pack and its grader.

mod conformance;
mod forgery;
mod gate;
mod golden;
mod quirks;
mod specs;
mod variants;
