//! Signed corrections under the correction-digest contract.
