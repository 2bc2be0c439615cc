//! The contract, tested through the public API.

mod chain;
mod conformance;
mod envelope;
mod interop;
mod signature;
mod storage;
mod support;
