//! The typed vocabulary of an episode's log, and pure folds over it.
