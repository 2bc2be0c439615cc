//! One digest for a set of specs.

use std::collections::BTreeSet;

use operatebench_ledger::Digest;

/// The digest of the set of specs that have these `digests`, whatever their order.
///
/// It is the SHA-256 of the line `operatebench.spec-set.v1` and then each distinct digest in hex,
/// sorted, one a line. A plan that holds it is committed to the specs without showing them.
pub fn spec_set_digest(digests: impl IntoIterator<Item = Digest>) -> Digest {
    let lines: BTreeSet<String> = digests.into_iter().map(|digest| format!("{digest}\n")).collect();
    Digest::of_parts(std::iter::once("operatebench.spec-set.v1\n".to_owned()).chain(lines))
}
