//! The servers and their pages.

pub mod harness;
mod transport;
mod workbench;
