//! The write side of the Boundary Track: the compiler of cards, suites, and the runtime of a case.
//!
//! A [`Case`] is a state machine without I/O. It yields a [`Briefing`], takes a
//! [`Move`](operatebench_projections::boundary::Move) and writes records.

mod case;
mod cube;
mod solvers;
mod suite;
mod variants;

pub use case::{Briefing, Case, Exchange, Offer, Shown};
pub use cube::{Cube, Edge, Edges};
pub use solvers::solve;
pub use suite::Suite;
