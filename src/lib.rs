//! Evaluate AI agents on business operations, with results that can be proved.
