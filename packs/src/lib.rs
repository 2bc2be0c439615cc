//! The episode runtime and the operations that agents run on it.
