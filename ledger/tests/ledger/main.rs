//! The ledger as its users meet it: through the public API, on real files.
#![cfg(feature = "store")]

mod store;
mod support;
