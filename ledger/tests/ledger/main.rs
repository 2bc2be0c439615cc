//! The ledger as its users meet it: through the public API, on real files.
#![cfg(feature = "store")]

mod bundles;
mod crashes;
mod damage;
mod import;
mod interop;
mod store;
mod structure;
mod support;
mod tampering;
