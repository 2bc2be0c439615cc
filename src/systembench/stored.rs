//! The runs that a ledger or a bundle holds.

use crate::{
    ledger::{Archive, Digest, Document, ReadError},
    projections::suite::Plan,
};

/// The plans in `archive` whose digests start with the hex `digits`, oldest first.
///
/// # Errors
/// If it cannot be read.
pub fn plans(archive: &Archive, digits: &str) -> Result<Vec<(Digest, Plan)>, ReadError> {
    let mut plans = Vec::new();
    for (id, _) in archive.heads_in_order(&format!("{}{digits}", Document::PREFIX))? {
        let document = archive.stream(&id)?.and_then(|stream| Document::read(&stream).ok());
        plans.extend(document.and_then(|it| Some((it.digest(), Plan::read(&it)?))));
    }
    Ok(plans)
}
