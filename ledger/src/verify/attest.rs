//! What checkpoints say about a file's leaves. Arithmetic and signatures only.

use std::cell::OnceCell;

use super::{Policy, Verdict};
use crate::{
    Checkpoint, Problem, ProblemCode, PublicKey, Witnessed,
    inventory::Inventory,
    merkle::{self, Tree},
};

/// A file's leaves, ready to be held against checkpoints.
pub(crate) struct Log<'a> {
    inventory: &'a Inventory,
    /// Built only if there is a checkpoint to hold to it.
    tree: OnceCell<Tree<'a>>,
}

impl<'a> Log<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        Self { inventory, tree: OnceCell::new() }
    }

    /// Checks that `checkpoint` describes this log, as it is or as it once was.
    pub(crate) fn check(&self, checkpoint: &Checkpoint) -> Result<(), Problem> {
        let Inventory { origin, checkpoints, proofs, .. } = self.inventory;
        let (own, tree) = (checkpoints.last(), self.tree.get_or_init(|| self.inventory.tree()));
        let size = checkpoint.size();
        let root = checkpoint.root();
        let origin = origin.as_deref().or(own.map(Checkpoint::origin));
        let present = own.filter(|_| proofs.is_some()).map_or(tree.size(), Checkpoint::size);
        is_within(checkpoint, origin, present)?;
        let forked = || forked(checkpoint);
        let Some(proofs) = proofs else {
            return if tree.root(size) == Some(root) { Ok(()) } else { Err(forked()) };
        };
        if size < present {
            let detail = "a bundle of proofs cannot show that it continues an older checkpoint";
            return Err(ProblemCode::Unprovable.because(detail));
        }
        for (position, proof) in proofs.iter().enumerate() {
            let leaf = self.inventory.leaf(position);
            if merkle::root_by_path(leaf.hash(), proof.index, size, &proof.path) != Some(root) {
                return Err(forked().in_stream(&leaf.stream));
            }
        }
        Ok(())
    }
}

/// Checks that `checkpoint` is of `origin`, and covers no more than the `present` leaves.
pub(crate) fn is_within(
    checkpoint: &Checkpoint,
    origin: Option<&str>,
    present: u64,
) -> Result<(), Problem> {
    if let Some(origin) = origin.filter(|origin| *origin != checkpoint.origin()) {
        let detail = format!("the checkpoint is of {}, not of {origin}", checkpoint.origin());
        return Err(ProblemCode::OtherLedger.because(detail));
    }
    let size = checkpoint.size();
    if size > present {
        let detail = format!("a checkpoint covers {size} leaves, and the file only {present}");
        return Err(ProblemCode::RolledBack.because(detail));
    }
    Ok(())
}

pub(crate) fn forked(checkpoint: &Checkpoint) -> Problem {
    let detail = format!("the leaves are not the {} that a checkpoint covers", checkpoint.size());
    ProblemCode::Forked.because(detail)
}

/// What the checkpoints showed.
pub(super) struct Attestation {
    /// The checkpoint that the file was measured against.
    pub checkpoint: Option<Checkpoint>,
    pub signed_by: Vec<PublicKey>,
    pub problems: Vec<Problem>,
}

pub(super) fn attest(inventory: &Inventory, policy: &Policy) -> Attestation {
    let log = Log::new(inventory);
    let mut problems = Vec::new();
    let signers = |checkpoint: &Checkpoint, valid: bool| -> Vec<PublicKey> {
        let trusted = policy.trusted.iter().copied();
        trusted.filter(|key| checkpoint.signed_by(key) == Some(valid)).collect()
    };

    // Every checkpoint must fit, whoever signed it.
    let own = &inventory.checkpoints;
    for checkpoint in own.iter().chain(&policy.checkpoint).chain(&policy.since) {
        let forged = signers(checkpoint, false).into_iter().map(|key| {
            let detail = format!("a checkpoint's signature by {} does not verify", key.key_id());
            ProblemCode::BadSignature.because(detail)
        });
        for problem in log.check(checkpoint).err().into_iter().chain(forged) {
            // Damage to one leaf shows in every later checkpoint; the first says it all.
            if !problems.iter().any(|known: &Problem| known.code == problem.code) {
                problems.push(problem);
            }
        }
    }
    if inventory.proofs.is_some() && own.is_empty() {
        let detail = "the bundle's proofs lead to a checkpoint that is not in it";
        problems.push(ProblemCode::NoCheckpoint.because(detail));
    }

    // One checkpoint must cover everything: the auditor's, or else the latest trusted one.
    let candidates = || policy.since.iter().chain(own);
    let pins = |key: PublicKey| policy.pinned.iter().filter(move |it| it.public_key() == key);
    let attesting = |checkpoint: &Checkpoint| {
        let mut keys = signers(checkpoint, true);
        keys.retain(|key| {
            pins(*key).next().is_none() || pins(*key).any(|it| it.name() == checkpoint.origin())
        });
        keys
    };
    let trusted = candidates().filter(|checkpoint| !attesting(checkpoint).is_empty());
    let anchor = policy.checkpoint.as_ref().or_else(|| trusted.max_by_key(|found| found.size()));
    let signed_by = anchor.map_or(Vec::new(), attesting);
    if !policy.trusted.is_empty() && signed_by.is_empty() {
        problems.push(match anchor.or(own.last()) {
            None => ProblemCode::NoCheckpoint.because("the file holds no checkpoint"),
            Some(found) => match signers(found, true).into_iter().flat_map(pins).next() {
                Some(pin) => ProblemCode::OtherLedger.because(format_args!(
                    "the key is trusted for {}, and signed this file as another ledger, {}",
                    pin.name(),
                    found.origin()
                )),
                None => ProblemCode::UntrustedCheckpoint
                    .because("none of the trusted keys signed the checkpoint"),
            },
        });
    }
    if let Some(anchor) = anchor.filter(|_| problems.is_empty() && inventory.proofs.is_none()) {
        for entry in inventory.in_order() {
            let covered = entry.head_within(anchor.size() as usize);
            if covered != entry.head {
                let problem = ProblemCode::Unattested.because("it is newer than the checkpoint");
                problems.push(problem.at(&entry.id, covered.count));
            }
        }
    }
    // The file's copy and the auditor's may have different cosignatures.
    let checkpoint = anchor.or(own.last()).cloned().map(|mut checkpoint| {
        candidates().for_each(|copy| checkpoint.merge(copy));
        checkpoint
    });
    Attestation { checkpoint, signed_by, problems }
}

/// Holds the checkpoint to the quorum. Cosignatures say nothing of a file that it does not cover.
pub(super) fn witness(
    policy: &Policy,
    checkpoint: Option<&Checkpoint>,
    attested: Verdict,
    problems: &mut Vec<Problem>,
) -> (Verdict, Option<Witnessed>) {
    let Some(witnesses) = &policy.witnesses else { return (Verdict::Unchecked, None) };
    let problem = match (checkpoint.map(|it| witnesses.check(it)), attested) {
        (Some(Err(problem)), _) => Some(problem),
        _ if !witnesses.has_quorum() => return (Verdict::Unchecked, None),
        (Some(Ok(cosigned)), Verdict::Pass) => return (Verdict::Pass, cosigned),
        (_, Verdict::Fail) => None,
        _ => Some(ProblemCode::UntrustedCheckpoint.because("no ledger's key is trusted")),
    };
    problems.extend(problem);
    (Verdict::Fail, None)
}

pub(super) fn unchecked(policy: &Policy, checkpoint: &Checkpoint) -> Vec<String> {
    let logs = policy.trusted.iter().map(|key| checkpoint.verifier_key(*key));
    let witnesses = policy.witnesses.iter().flat_map(|it| it.witnesses()).map(|it| it.key.clone());
    checkpoint.other_signers(&Vec::from_iter(logs.chain(witnesses)))
}
