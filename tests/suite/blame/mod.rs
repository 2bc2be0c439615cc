//! Each failure is put down to the party that failed, and an outage costs no trial.
#![cfg(unix)]

#[cfg(feature = "models")]
mod providers;
mod runner;
