//! What a reader demands of a file: execution, a trusted signature, and no hidden corrections.

use std::path::Path;

use serde::Serialize;

use crate::{
    Error,
    corrections::KeyId,
    evaluator::{audit::Objection, campaign::Floor},
    ledger::{
        Archive, Policy, ProblemCode, PublicKey, ReadError, Verdict, VerifierKey, WitnessPolicy,
        Witnessed,
    },
    packs::runtime_version_in,
    projections::Opening,
};

/// What stands beside every grade and figure that comes from a bundle of proofs.
pub(crate) const NOT_FINAL: &str = "NOT FINAL, as a bundle of proofs can hide corrections";

/// Whose recorded decisions are executed again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Execute {
    /// Nobody's, so that edited events go unnoticed.
    Never,
    /// Execute every episode but the imported ones, which no runtime here can execute.
    #[default]
    UnlessImported,
    /// Demand the execution of every episode, so that an imported one cannot be checked.
    Always,
}

impl Execute {
    /// Whether the episode of `opening` is executed.
    pub(crate) fn applies_to(self, opening: &Opening) -> bool {
        match self {
            Self::Never => false,
            // No real import names our runtime, so a log that does is executed whatever its source.
            Self::UnlessImported => {
                !opening.is_imported() || opening.runtime_version == runtime_version_in(opening.arm)
            }
            Self::Always => true,
        }
    }
}

/// Whose word a reader takes. By default it asks for nobody's, and counts every valid correction.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Trust {
    /// Trusted keys. If any are given, one must attest the file, and only their corrections count.
    pub keys: Vec<PublicKey>,
    /// Of those keys, each that is here attests only the ledgers that it is named with.
    pub pinned: Vec<VerifierKey>,
    /// Its quorum must have cosigned the checkpoint that attests the file.
    pub witnesses: Option<WitnessPolicy>,
    /// Whether to take a bundle of proofs, which can hide corrections.
    pub allow_partial: bool,
}

/// Whether a trusted key signed exactly what a file holds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Attestation {
    /// Whether a trusted key attests the file.
    pub attested: bool,
    /// The trusted keys that signed the file.
    pub signed_by: Vec<KeyId>,
    /// Whether the policy's quorum cosigned that checkpoint.
    pub witnessed: Verdict,
    /// Who did, and by when.
    pub cosigned: Option<Witnessed>,
    /// The `name+hint` of each signature line for which no key was given.
    pub unchecked_signatures: Vec<String>,
    /// Whether the file hides what else its ledger holds, later corrections included.
    pub proofs_only: bool,
    /// The first ten reasons why the file is not attested, or else not witnessed.
    pub problems: Vec<Objection>,
}

impl Trust {
    /// Trusts `keys`, and takes no bundle of proofs.
    pub fn new(keys: Vec<PublicKey>) -> Self {
        Self { keys, ..Self::default() }
    }

    /// Also trusts a key for one ledger alone.
    #[must_use]
    pub fn pin(mut self, ledger: VerifierKey) -> Self {
        self.keys.push(ledger.public_key());
        self.pinned.push(ledger);
        self
    }

    /// Also trusts the logs of `policy`, and demands its quorum.
    #[must_use]
    pub fn witnessed(self, policy: WitnessPolicy) -> Self {
        let pinned = policy.logs().iter().cloned().fold(self, Self::pin);
        Self { witnesses: Some(policy), ..pinned }
    }

    /// The same demands, as an [`Auditor`](crate::Auditor) takes them.
    pub fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        policy.trusted.clone_from(&self.keys);
        policy.pinned.clone_from(&self.pinned);
        policy.witnesses.clone_from(&self.witnesses);
        policy
    }

    fn asks_nothing(&self) -> bool {
        self.keys.is_empty() && self.witnesses.is_none()
    }

    /// Opens a ledger or a bundle. With any key, every checksum is read, and what a writer adds
    /// afterwards is not seen, as it would not be attested.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Archive, ReadError> {
        if self.asks_nothing() { Archive::open(path) } else { Archive::inspect(path)?.snapshot() }
    }

    /// Whether one of the keys signed `archive`; `None` if there is no key.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn attestation(&self, archive: &Archive) -> Result<Option<Attestation>, ReadError> {
        if self.asks_nothing() {
            return Ok(None);
        }
        let found = archive.verify(&self.policy())?;
        let of_witnesses = [ProblemCode::BadCosignature, ProblemCode::NoQuorum];
        let is_sound = found.problems.iter().all(|it| of_witnesses.contains(&it.code));
        Ok(Some(Attestation {
            attested: found.attested == Verdict::Pass && is_sound,
            witnessed: found.witnessed,
            cosigned: found.cosigned,
            unchecked_signatures: found.unchecked_signatures,
            signed_by: found.signed_by.iter().map(KeyId::of).collect(),
            proofs_only: found.proofs_only,
            problems: found.problems.into_iter().take(10).map(Objection::from).collect(),
        }))
    }

    /// Refuses `archive` unless a key attests it and it can hide no correction. Without any key,
    /// nothing is asked.
    ///
    /// # Errors
    /// [`Error::Untrusted`], or if it cannot be read.
    pub fn require(&self, archive: &Archive) -> Result<(), Error> {
        if self.asks_nothing() { Ok(()) } else { self.require_for_score(archive) }
    }

    /// Like [`Self::require`], but refuses a bundle of proofs even without a key. For scores.
    pub(crate) fn require_for_score(&self, archive: &Archive) -> Result<(), Error> {
        let checks = self.check(archive, self.attestation(archive)?.as_ref())?;
        match checks.into_iter().find(|check| !check.ok) {
            Some(failed) => {
                Err(Error::Untrusted { file: archive.path().into(), cause: failed.detail })
            }
            None => Ok(()),
        }
    }

    /// The checks `attested`, `witnessed` and `shows_corrections`, where they apply to `archive`.
    pub(crate) fn check(
        &self,
        archive: &Archive,
        attestation: Option<&Attestation>,
    ) -> Result<Vec<Floor>, ReadError> {
        let attested = attestation.map(|found| {
            let signers: Vec<_> = found.signed_by.iter().map(KeyId::to_string).collect();
            let detail = match found.problems.first().filter(|_| !found.attested) {
                Some(problem) => format!(
                    "no trusted key vouches for the file: {problem}; `checkpoint` signs a ledger as \
                     it stands"
                ),
                None => format!("signed by {}", signers.join(", ")),
            };
            Floor::new("attested", found.attested, detail)
        });
        let witnessed = attestation.filter(|it| it.witnessed != Verdict::Unchecked).map(|found| {
            let detail = match (&found.cosigned, found.problems.first()) {
                (Some(it), _) => {
                    format!("cosigned by {}; a quorum by {}", it.witnesses.join(", "), it.by)
                }
                (None, problem) => problem.map(ToString::to_string).unwrap_or_default(),
            };
            Floor::new("witnessed", found.witnessed == Verdict::Pass, detail)
        });
        let proofs = archive.is_proofs_only()?.then(|| {
            let advice = match self.allow_partial {
                true => "taken as --allow-partial asks",
                false => "ask for an export with its leaves, or pass --allow-partial",
            };
            let detail =
                format!("a bundle of proofs can hide corrections and other plans; {advice}");
            Floor::new("shows_corrections", self.allow_partial, detail)
        });
        Ok(attested.into_iter().chain(witnessed).chain(proofs).collect())
    }
}
